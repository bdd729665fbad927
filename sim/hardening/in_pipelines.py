"""What a judge's leaks on a described core ask of the repairs."""

from collections.abc import Container, Iterable, Iterator

import numpy as np

from leaklab._results.diagnostics import UNDECIDED, UNMASKED_VALUE, Leak
from leaklab.core.signals import Group, Writer
from leaklab.kernels.rewrite.library.linking import Linked
from leaklab.kernels.rewrite.repairs.caution import LeakSite
from leaklab.kernels.rewrite.repairs.hazards import Hazard
from leaklab.sim.causes.in_flight import IS_OF_KIND, InFlight
from leaklab.sim.target import Target

_BY_GROUP = {Group.REGISTERS.value: Hazard.REGISTER, Group.MEMORY.value: Hazard.MEMORY}
_BY_FEEDER = {
    Writer.LOAD: Hazard.READ_BUFFER,
    Writer.STORE: Hazard.WRITE_BUFFER,
    Writer.ACCESS: Hazard.ADDRESS,
    Writer.PRODUCT: Hazard.MULTIPLIER,
    Writer.QUOTIENT: Hazard.DIVIDER,
}


def sites_in_pipeline(
    leaks: Iterable[Leak], linked: Linked, target: Target, alone: Container[int]
) -> Iterator[LeakSite]:
    """Those that are `alone` have an undecided value on a wire, which no parting changes."""
    pipeline = linked.image.core.pipeline
    assert pipeline is not None
    flight = InFlight(target.image, target.triggered, pipeline)
    pcs = target.triggered.pc[flight.retired]
    feeders = {role.probe: role.feeders for role in pipeline.roles}

    def origin_of(pc: int) -> int | None:
        return linked.steps[pc].origin if pc in linked.steps else None

    for leak in leaks:
        if leak.pc in alone or (leak.earlier and leak.earlier.pc in alone):
            continue
        now = flight.step_at(int(target.tested.take(leak.cycle, mode="clip")))
        near = np.arange(max(0, now - pipeline.behind), min(now + pipeline.ahead + 1, len(pcs)))
        hazard, fed_by = _BY_GROUP.get(leak.group or ""), feeders.get(leak.signal)
        # Nothing says which stage a gate is in, so each instruction in flight is a suspect.
        culprits = [leak.pc] if hazard or fed_by else pcs[near].tolist()
        if fed_by and Writer.INSTRUCTION not in fed_by:
            old = target.image.instruction(leak.earlier.pc) if leak.earlier else None
            hazard = _BY_FEEDER[next((k for k in fed_by if old and IS_OF_KIND[k](old)), fed_by[0])]
        earlier = origin_of(leak.earlier.pc) if leak.earlier and not hazard else None
        for pc in culprits:
            if (origin := origin_of(pc) or earlier) is not None:
                yield LeakSite(
                    hazard or Hazard.WIRES,
                    origin,
                    earlier,
                    is_within_one=leak.kind == UNMASKED_VALUE,
                    is_certain=leak.kind != UNDECIDED,
                    turn=int((pcs[: near[-1] + 1] == pc).sum()),
                )
