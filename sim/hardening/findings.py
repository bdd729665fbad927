"""Between a judge's leaks, which name probes and addresses, and the repairs' own terms."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace

import numpy as np

from leaklab._results.diagnostics import UNDECIDED, UNMASKED_VALUE, Leak, Place
from leaklab._results.proofs import ProvedLeak
from leaklab.core.configs import Core, Registers
from leaklab.core.signals import Group, Probe, Writer
from leaklab.kernels.compile.image import Image
from leaklab.kernels.compile.places import places_in
from leaklab.kernels.execution.call_stacks import Callers
from leaklab.kernels.isa.instructions import Kind
from leaklab.kernels.rewrite.library.linking import Linked
from leaklab.kernels.rewrite.library.program import NOP, Step
from leaklab.kernels.rewrite.repairs.caution import LeakSite
from leaklab.kernels.rewrite.repairs.glitch_hazards import GlitchDetector
from leaklab.kernels.rewrite.repairs.hazards import ON_WIRES, Detector, Hazard
from leaklab.kernels.rewrite.repairs.pipeline_hazards import PipelineDetector
from leaklab.sim.hardening.in_pipelines import sites_in_pipeline
from leaklab.sim.probes import LeakageModel, Measure
from leaklab.sim.prover.observations import AFTER
from leaklab.sim.prover.proof import Attempt
from leaklab.sim.target import Target

_BY_GROUP = {Group.REGISTERS: Hazard.REGISTER, Group.MEMORY: Hazard.MEMORY}
_BY_NAME = {"misaligned load register": Hazard.MISALIGNED}
_BY_NAME |= dict.fromkeys(("dividend", "divisor", "quotient"), Hazard.DIVIDER)
_BY_WRITER = {
    Writer.LOAD: Hazard.READ_BUFFER,
    Writer.STORE: Hazard.WRITE_BUFFER,
    Writer.ACCESS: Hazard.ADDRESS,
    Writer.PRODUCT: Hazard.MULTIPLIER,
    Writer.QUOTIENT: Hazard.DIVIDER,
    Writer.EVERY_CYCLE: Hazard.WIRES,
    Writer.INSTRUCTION: Hazard.WIRES,
}
_STORAGE_OF = {
    Kind.LOAD: (Hazard.READ_BUFFER, Hazard.REGISTER, Hazard.MISALIGNED),
    Kind.STORE: (Hazard.WRITE_BUFFER, Hazard.MEMORY, Hazard.READ_BUFFER, Hazard.MISALIGNED),
}


def _hazard_of(probe: Probe) -> Hazard | None:
    return _BY_GROUP.get(probe.group) or _BY_NAME.get(probe.name) or _BY_WRITER.get(probe.writer)


def detector_for(model: LeakageModel, core: Core) -> Detector:
    """The isolated core's contract is one for all models that see its wires."""
    watched = _hazards_of(model, core)
    if core.pipeline:
        sees_wires = any(group.is_combinational for group in model.groups)
        return PipelineDetector(core, watched, sees_wires=sees_wires)
    if core.registers is Registers.ISOLATED and Hazard.WIRES in watched:
        return GlitchDetector(core, watched - {Hazard.NAMED, Hazard.OPERANDS})
    return Detector(core, watched)


def _hazards_of(model: LeakageModel, core: Core) -> frozenset[Hazard]:
    """Those that the model can see."""
    if model.measure is Measure.VALUES:
        return frozenset()
    pairs = zip(model.probes(core), model.probe_weights(core), strict=True)
    found = frozenset(filter(None, (_hazard_of(probe) for probe, weight in pairs if weight)))
    return found | ON_WIRES if Hazard.WIRES in found else found


def undecided_values(attempt: Attempt, target: Target) -> set[int]:
    """The instructions in which a wire's value is undecided, and not just its flips."""
    if attempt.goal is None or attempt.undecided is None or target.model.glitches:
        return set()
    events, pcs = attempt.goal.events, target.triggered.pc
    is_wire = np.array(
        [probe.writer is Writer.EVERY_CYCLE for probe in target.model.probes(target.image.core)]
    )
    is_open = attempt.undecided[events.seen[:, AFTER]] & is_wire[events.probes]
    return set(pcs.take(events.cycles[is_open] + 1, mode="clip").tolist())


def findings_of(
    leaks: Iterable[Leak], linked: Linked, target: Target, alone: Container[int] = ()
) -> Iterator[LeakSite]:
    """In the instructions that are `alone`, the fault is known to lie in no pair."""
    if linked.image.core.pipeline:
        yield from sites_in_pipeline(leaks, linked, target, alone)
        return
    hazards = {probe.name: _hazard_of(probe) for probe in target.model.probes(linked.image.core)}
    pcs = target.triggered.pc
    starts, tested = np.flatnonzero(np.diff(pcs, prepend=0)), np.arange(len(pcs))[target.tested]
    for leak in leaks:
        hazard = _BY_GROUP.get(Group(leak.group)) if leak.group else None
        hazard = hazard or hazards.get(leak.signal)
        step, is_certain = linked.steps.get(leak.pc), leak.kind != UNDECIDED
        begun = starts[starts <= tested.take(leak.cycle, mode="clip") + 1]
        turn = int((pcs[begun] == leak.pc).sum())
        if target.model.glitches and leak.group == Group.LOGIC.value:
            before = linked.steps.get(leak.earlier.pc) if leak.earlier else None
            yield from _on_a_net(before, step, is_certain, turn)
        elif hazard is Hazard.WIRES and leak.earlier:
            before = linked.steps.get(leak.earlier.pc)
            pair = [s for s in (before, step) if s and str(s.instruction) != str(NOP)]
            is_alone = leak.kind == UNMASKED_VALUE or before is step or len(pair) < 2
            both = (leak.earlier.pc, leak.pc)
            if culprits := [linked.steps[pc] for pc in both if pc in alone and pc in linked.steps]:
                yield from (
                    LeakSite(hazard, found.origin, found.origin, True) for found in culprits
                )
            elif pair:
                yield LeakSite(hazard, pair[-1].origin, pair[0].origin, is_alone, is_certain, turn)
        elif hazard and step:
            yield LeakSite(hazard, step.origin, is_certain=is_certain, turn=turn)


def _on_a_net(
    before: Step | None, step: Step | None, is_certain: bool, turn: int
) -> Iterator[LeakSite]:
    """Neighbours get a nop first. What then remains is met in a register or a buffer.

    So do undecided ones, since other neighbours would be as hard to decide.
    """
    pair = [found for found in (before, step) if found and str(found.instruction) != str(NOP)]
    if len(pair) == 2 and before is not step:
        yield LeakSite(Hazard.WIRES, pair[1].origin, pair[0].origin, False, True, turn)
    elif pair:
        for hazard in _STORAGE_OF.get(pair[0].instruction.kind, (Hazard.REGISTER,)):
            yield LeakSite(hazard, pair[0].origin, is_certain=is_certain, turn=turn)


def as_written(leaks: Iterable[Leak], linked: Linked, written: Image) -> tuple[Leak, ...]:
    """With the user's own lines."""
    leaks, origins = list(leaks), {pc: step.origin for pc, step in linked.steps.items()}

    def call_of(place: Place) -> tuple[int, Callers]:
        # A guard stands for its function's first instruction, which is no call.
        pcs = dict.fromkeys(origins.get(frame.pc) for frame in place.stack if frame.pc != place.pc)
        jumps = (Kind.JUMP, Kind.JUMP_REGISTER)
        return origins[place.pc], tuple(
            pc for pc in pcs if pc and written.instruction(pc).kind in jumps
        )

    def writers(leak: Leak) -> list[Place | None]:
        return [value.writer for value in leak.values] if isinstance(leak, ProvedLeak) else []

    wanted = (place for leak in leaks for place in (leak, leak.earlier, *writers(leak)) if place)
    places = places_in(written, {call_of(place) for place in wanted if place.pc in origins})

    def moved(place: Place | None) -> Place | None:
        return places[call_of(place)] if place and place.pc in origins else place

    def translated(leak: Leak) -> Leak:
        if isinstance(leak, ProvedLeak):
            values = (replace(value, writer=moved(value.writer)) for value in leak.values)
            leak = replace(leak, values=tuple(values))
        own = vars(places[call_of(leak)]) if leak.pc in origins else {}
        return replace(leak, **own, earlier=moved(leak.earlier))

    return tuple(map(translated, leaks))
