"""Between a judge's leaks, which name probes and addresses, and the repairs' own terms."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from leaklab._results.diagnostics import UNMASKED_VALUE, Leak
from leaklab.core.configs import Core
from leaklab.kernels.image import Image
from leaklab.kernels.places import places_of
from leaklab.kernels.rewrite.library.linking import Linked
from leaklab.kernels.rewrite.library.program import NOP
from leaklab.kernels.rewrite.repairs.caution import Finding
from leaklab.kernels.rewrite.repairs.hazards import ON_WIRES, Hazard
from leaklab.sim.probes import Group, LeakageModel, Probe, Writer

_BY_GROUP = {Group.REGISTERS: Hazard.REGISTER, Group.MEMORY: Hazard.MEMORY}
_BY_NAME = {"misaligned load register": Hazard.MISALIGNED}
_BY_NAME |= dict.fromkeys(("dividend", "divisor", "quotient"), Hazard.DIVIDER)
_BY_WRITER = {
    Writer.LOAD: Hazard.READ_BUFFER,
    Writer.STORE: Hazard.WRITE_BUFFER,
    Writer.ACCESS: Hazard.ADDRESS,
    Writer.PRODUCT: Hazard.MULTIPLIER,
    Writer.EVERY_CYCLE: Hazard.WIRES,
}


def _hazard_of(probe: Probe) -> Hazard | None:
    return _BY_GROUP.get(probe.group) or _BY_NAME.get(probe.name) or _BY_WRITER.get(probe.writer)


def hazards_of(model: LeakageModel, core: Core) -> frozenset[Hazard]:
    """Those that the model can see."""
    if model.counts_values:
        return frozenset()
    pairs = zip(model.probes(core), model.probe_weights(core), strict=True)
    found = frozenset(filter(None, (_hazard_of(probe) for probe, weight in pairs if weight)))
    return found | ON_WIRES if Hazard.WIRES in found else found


def findings_of(leaks: Iterable[Leak], linked: Linked, model: LeakageModel) -> Iterator[Finding]:
    hazards = {probe.name: _hazard_of(probe) for probe in model.probes(linked.image.core)}
    for leak in leaks:
        hazard = _BY_GROUP.get(Group(leak.group)) if leak.group else None
        hazard = hazard or hazards.get(leak.signal)
        step = linked.steps.get(leak.pc)
        if hazard is Hazard.WIRES and leak.earlier:
            before = linked.steps.get(leak.earlier.pc)
            pair = [s for s in (before, step) if s and str(s.instruction) != str(NOP)]
            is_alone = leak.kind == UNMASKED_VALUE or before is step or len(pair) < 2
            if pair:
                yield Finding(hazard, pair[-1].origin, pair[0].origin, is_alone)
        elif hazard and step:
            yield Finding(hazard, step.origin)


def as_written(leaks: Iterable[Leak], linked: Linked, written: Image) -> tuple[Leak, ...]:
    """With the user's own lines."""
    places = places_of(written, {step.origin for step in linked.steps.values()})

    def translated(leak: Leak) -> Leak:
        earlier, step = leak.earlier, linked.steps.get(leak.pc)
        if earlier and earlier.pc in linked.steps:
            earlier = places[linked.steps[earlier.pc].origin]
        return replace(leak, **(vars(places[step.origin]) if step else {}), earlier=earlier)

    return tuple(map(translated, leaks))
