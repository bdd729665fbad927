"""Says where shares would meet in a described core, from what the lab has learnt of its pipeline.

That is less than is known of Ibex, so the judge finds more. What it finds becomes a `Demand` on an
instruction, which is met whatever the emulator thinks of the values there.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from leaklab.core.configs import Core
from leaklab.core.signals import Writer
from leaklab.kernels.isa.instructions import SP, ZERO, Kind
from leaklab.kernels.rewrite.emulation.machine import Decoded, Executed, Machine
from leaklab.kernels.rewrite.emulation.values import Value
from leaklab.kernels.rewrite.library.program import NOP, Library, Reason, Step
from leaklab.kernels.rewrite.repairs import forms
from leaklab.kernels.rewrite.repairs.caution import BLIND, Caution, LeakSite
from leaklab.kernels.rewrite.repairs.hazards import (
    Detector,
    Found,
    Hazard,
    Signal,
    State,
    Wires,
    cycles_of,
    replaced_values,
)

_PARTED, _ISOLATED, _CLEARED, _SWAPPED, _BLIND = range(5)
_KEPT_IN = {
    Hazard.READ_BUFFER: "read_buffer",
    Hazard.WRITE_BUFFER: "write_buffer",
    Hazard.ADDRESS: "address",
    Hazard.MULTIPLIER: "product",
    Hazard.DIVIDER: "quotient",
}


@dataclass
class Demand:
    """On an instruction as written."""

    is_parted: bool = False
    """The one before it handles only public values."""
    nops: int = 0
    """On either side of it."""
    cleared: set[Hazard] = field(default_factory=set)
    """The places that must hold something public before it."""


class _Stages(Wires):
    """With what earlier instructions have left in other stages."""

    stale: tuple[Value, Value] = (0, 0)
    """What each read port showed while its operand was forwarded."""
    in_flight: tuple[Executed, ...] = ()
    """The last few instructions, the latest first."""
    loaded: Value = 0
    """The last load's result, as it went to its register."""
    nops: int = 0
    owed_nops: int = 0


class PipelineDetector(Detector):
    def __init__(self, core: Core, watched: frozenset[Hazard], *, sees_wires: bool) -> None:
        super().__init__(core, watched)
        assert core.pipeline is not None
        self.demands: dict[int | None, Demand] = defaultdict(Demand)
        self._stale_reads = core.pipeline.stale_reads if sees_wires else 0
        self._sees_wires = sees_wires
        computing = {r.probe for r in core.pipeline.roles if Writer.INSTRUCTION in r.feeders}
        self._has_open_store_bus = sees_wires and "store data bus" in computing
        self.shows_units = any(
            role.writer in (Writer.PRODUCT, Writer.QUOTIENT)
            and set(role.feeders) - {Writer.PRODUCT, Writer.QUOTIENT}
            for role in core.pipeline.roles
        )

    def _look(self, state: State, machine: Machine, suspect: frozenset[str], found: Found) -> Wires:
        executed, before = machine.last, _stages_of(state)
        assert executed is not None
        cycles = [self._seen(wires, executed) for wires in cycles_of(executed, self.core)]
        after = self._after(before, executed, cycles[-1])
        pairs = replaced_values(state.machine, machine, executed.decoded, self.core)
        pairs += [(Hazard.WIRES, *pair) for pair in self._in_a_row(before, cycles[0], after)]
        if executed.decoded.kind is Kind.LOAD:
            pairs.append((Hazard.READ_BUFFER, before.loaded, after.loaded))
        for hazard, old, new in pairs:
            if old is new or isinstance(old, int) or isinstance(new, int) or hazard in found:
                continue
            if hazard in self.watched and (hazard in suspect or self._meet(old, new)):
                found[hazard] = old.origin
        mixes_ports = self._has_open_store_bus or Hazard.NAMED in suspect
        if mixes_ports and (within := self._within(executed, cycles[0].store_bus, suspect)):
            found[within] = None
        for hazard in self._unmet(state.machine, before, executed):
            found.setdefault(hazard, None)
        return after

    def _seen(self, wires: Wires, executed: Executed) -> Wires:
        """Flip-flops take only the operands that an instruction has."""
        if not self._sees_wires and executed.decoded.instruction.rs2 == ZERO:
            wires = wires._replace(port_b=0)
        return wires if self._has_open_store_bus else wires._replace(store_bus=0)

    def _after(self, before: _Stages, executed: Executed, wires: Wires) -> _Stages:
        after, decoded = _Stages(*wires), executed.decoded
        # A load reaches the register file last, and any other result at most a step sooner.
        pending = {
            writer.decoded.instruction.rd: writer.replaced
            for distance, writer in enumerate(before.in_flight)
            if distance < self._stale_reads - (distance and writer.decoded.kind is not Kind.LOAD)
        }
        first, second = (pending.get(port, 0) if port else 0 for port in decoded.ports)
        after.stale, after.in_flight = (first, second), (executed, *before.in_flight[:2])
        after.loaded = executed.written if decoded.kind is Kind.LOAD else before.loaded
        if _is_nop(decoded):
            after.nops, after.owed_nops = before.nops + 1, max(0, before.owed_nops - 1)
        elif demand := self.demands.get(decoded.origin):
            after.owed_nops = demand.nops
        return after

    def _in_a_row(
        self, before: _Stages, first: Wires, after: _Stages
    ) -> Iterator[tuple[Signal, Signal]]:
        yield from zip(before, first, strict=True)
        for port in range(2):
            yield before.stale[port], first[port]
            yield before[port], after.stale[port]
            yield before.stale[port], after.stale[port]

    def _unmet(self, machine: Machine, before: _Stages, executed: Executed) -> Iterator[Hazard]:
        decoded = executed.decoded
        if _is_nop(decoded):
            return
        demand = self.demands.get(decoded.origin) or Demand()
        if before.owed_nops or before.nops < demand.nops:
            yield Hazard.WIRES
        if _is_a_scrub(decoded):
            return
        if demand.is_parted and not all(isinstance(w, int) for w in (*before, *before.stale)):
            yield Hazard.WIRES
        yield from (h for h in demand.cleared if not isinstance(getattr(machine, _KEPT_IN[h]), int))


def _is_nop(decoded: Decoded) -> bool:
    return str(decoded.instruction) == str(NOP)


def _is_a_scrub(decoded: Decoded) -> bool:
    """It serves the instruction whose origin it has, and needs no scrub itself."""
    instruction = decoded.instruction
    if instruction.kind is Kind.STORE:
        return instruction.rs2 == ZERO
    is_clearing = instruction.mnemonic == "addi" and (
        instruction.rs1 == ZERO or instruction.rd == SP
    )
    return is_clearing or (
        instruction.rd == ZERO and instruction.kind in (Kind.LOAD, Kind.REGISTER)
    )


def _stages_of(state: State) -> _Stages:
    """At the start of a block, only the last instruction is known."""
    if isinstance(state.wires, _Stages):
        return state.wires
    stages, last = _Stages(*state.wires), state.machine.last
    stages.in_flight = (last,) if last else ()
    stages.loaded = state.machine.read_buffer
    stages.nops = bool(last and _is_nop(last.decoded))
    return stages


class PipelineCaution(Caution):
    """Each time that a leak comes back, its two instructions are kept further from all others."""

    def __init__(self, detector: PipelineDetector) -> None:
        self._detector, self._tried = detector, Counter[int]()

    def raise_for(self, findings: Iterable[LeakSite], library: Library) -> bool:
        degrees: dict[int, int] = {}
        changes: dict[int, list[tuple[LeakSite, int]]] = defaultdict(list)
        for finding in findings:
            degree = max(
                self._tried[finding.origin], _CLEARED if finding.is_within_one else _PARTED
            )
            # What is still undecided once it is parted lies within one instruction, and is tested.
            if degree > (_BLIND if finding.is_certain else _PARTED):
                continue
            degrees[finding.origin] = max(degree, degrees.get(finding.origin, 0))
            changes[finding.origin].append((finding, degree))
            if degree > _PARTED and finding.earlier is not None:
                changes[finding.earlier].append((finding, degree))
        for origin, degree in degrees.items():
            self._tried[origin] = degree + 1
        for block in library.blocks():
            block.steps = [
                self._raised(step, changes[step.origin]) if step.origin in changes else step
                for step in block.steps
            ]
        return bool(changes)

    def _raised(self, step: Step, findings: list[tuple[LeakSite, int]]) -> Step:
        core, demand = self._detector.core, self._detector.demands[step.origin]
        assert core.pipeline is not None
        hazards = {finding.hazard for finding, _ in findings}
        degree, suspect = max(degree for _, degree in findings), set[str](hazards - {Hazard.WIRES})
        demand.is_parted |= Hazard.WIRES in hazards
        demand.cleared |= hazards & _KEPT_IN.keys()
        if degree >= _ISOLATED:
            demand.nops = 1
        if degree >= _CLEARED:
            demand.nops = max(1, core.pipeline.stale_reads)
            demand.cleared |= {Hazard.READ_BUFFER, Hazard.WRITE_BUFFER}
            suspect |= {Hazard.NAMED, Hazard.REGISTER, Hazard.MEMORY}
        if degree == _SWAPPED and (other := forms.swapped(step.instruction)):
            step = step.changed(other, Reason(f"prevents: {Hazard.WIRES}"))
        if degree == _BLIND:
            suspect.add(BLIND)
        return replace(step, suspect=step.suspect | suspect)
