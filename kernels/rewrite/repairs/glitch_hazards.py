"""Says where code would break the isolated core's contract, from what it does in the emulator."""

from collections.abc import Iterable, Iterator

from leaklab.kernels.isa.instructions import ZERO, Kind
from leaklab.kernels.rewrite.emulation.machine import Machine
from leaklab.kernels.rewrite.emulation.values import Sampled, Unknown, Value, depend_together
from leaklab.kernels.rewrite.repairs.hazards import Detector, Found, Hazard, State, Wires
from leaklab.kernels.rewrite.repairs.reach import (
    Meeting,
    Unit,
    Use,
    Wake,
    across,
    unit_of,
    wake_of,
    within,
)

Hidden = Sampled | Unknown


def use_of(before: Machine, after: Machine) -> Use[Hidden]:
    """Of the instruction that `after` has just run."""
    executed = after.last
    assert executed is not None
    instruction = executed.decoded.instruction
    is_load, address = instruction.kind is Kind.LOAD, executed.result
    is_whole = executed.decoded.name == "lw" and not (isinstance(address, int) and address % 4)
    operands = instruction.rs1, instruction.rs2
    values = (
        executed.port_a if instruction.rs1 != ZERO else 0,
        executed.port_b if instruction.rs2 != ZERO else 0,
        executed.replaced,
        after.read_buffer if is_load and not instruction.secure else executed.written,
        before.read_buffer,
        before.write_buffer,
    )
    a, b, replaced, result, read_buffer, write_buffer = map(_hidden, values)
    return Use(
        unit_of(instruction),
        instruction.secure,
        a,
        b,
        0 if replaced is a or replaced is b else replaced,
        result,
        read_buffer,
        write_buffer,
        is_load and not is_whole,
        instruction.rd == instruction.rs1,
        before.last is None or before.last.decoded.instruction.rd in operands,
    )


def wake_after(machine: Machine) -> Wake[Hidden]:
    if machine.last is None:
        return Wake(Unknown(), Unknown(), as_words=True)
    return wake_of(use_of(machine, machine))


def left_in_units(machine: Machine) -> dict[Hazard, Hidden]:
    """These meet whatever the adder gets, so they may not stay at all."""
    for hazard, value in ((Hazard.DIVIDER, machine.quotient), (Hazard.MULTIPLIER, machine.product)):
        if not isinstance(value, int):
            return {hazard: value}  # a division clears both
    return {}


def _hidden(value: Value) -> Hidden | int:
    return 0 if isinstance(value, int) else value


class GlitchDetector(Detector):
    reads_skipped, shows_units = False, True

    def meet(self, values: Iterable[Value], *, as_words: bool) -> bool:
        """What nothing is known of meets any other."""
        hidden = {id(value): value for value in values if not isinstance(value, int)}
        sampled = {value.key: value for value in hidden.values() if isinstance(value, Sampled)}
        if any(isinstance(value, Unknown) for value in hidden.values()):
            return len(hidden) > 1
        if len(sampled) < 2:
            return False
        key = frozenset(sampled), as_words
        if key not in self._known:
            self._known[key] = depend_together(sampled.values(), as_words=as_words)
        return self._known[key]

    def _look(self, state: State, machine: Machine, suspect: frozenset[str], found: Found) -> Wires:
        use, wake = use_of(state.machine, machine), wake_after(state.machine)
        own = [*within(use), *_in_storage(state.machine, machine, wake, use)]
        is_parted = use.unit is Unit.NONE and use.replaced == 0
        # What meets within an instruction would seem to meet across it as well.
        if not self._note(own, suspect, found) and not is_parted:
            self._note(across(wake, use), suspect, found)
        return state.wires

    def _note(
        self, meetings: Iterable[Meeting[Hidden]], suspect: frozenset[str], found: Found
    ) -> bool:
        any_found = False
        for hazard, old, new, as_words in meetings:
            earlier = [value for value in old if not isinstance(value, int)]
            if not earlier or hazard not in self.watched:
                continue
            values = (*old, *new)
            is_vague = hazard in suspect or any(isinstance(value, Unknown) for value in values)
            if is_vague:
                strangers = [value for value in earlier if all(value is not own for own in new)]
                adds = any(not isinstance(value, int) for value in new)
                meets = bool(strangers) and (adds or (as_words and len(strangers) > 1))
            else:
                meets = self.meet(values, as_words=as_words)
            if meets:
                found.setdefault(hazard, earlier[0].origin)
                any_found = True
        return any_found


def _in_storage(
    before: Machine, after: Machine, wake: Wake[Hidden], use: Use[Hidden]
) -> Iterator[Meeting[Hidden]]:
    assert after.last is not None
    decoded = after.last.decoded
    if use.unit is Unit.STORE and not use.is_secure:
        for old, new in after.overwritten:
            yield Meeting(Hazard.MEMORY, (_hidden(old),), (_hidden(new),), False)
    if use.a != 0 or use.b != 0 or decoded.name not in ("mul", "divu"):  # or else it clears them
        for hazard, left in left_in_units(before).items():
            yield Meeting(hazard, (left,), (Unknown(),), True)
    elif decoded.name == "mul":
        yield Meeting(Hazard.DIVIDER, (_hidden(before.quotient),), (Unknown(),), True)
    if use.unit in (Unit.ADDER, Unit.LOAD, Unit.STORE):
        yield Meeting(Hazard.ADDRESS, (_hidden(before.address),), (wake.a, use.a, use.b), True)
    if use.unit in (Unit.LOAD, Unit.STORE) and isinstance(before.first_half, Sampled):
        # A glitch may open that register to the read buffer in any later access.
        yield Meeting(Hazard.MISALIGNED, (before.first_half,), (use.read_buffer, use.result), True)
    if after.first_half is not before.first_half:
        halves = (_hidden(after.first_half), use.result)
        yield Meeting(Hazard.MISALIGNED, (_hidden(before.first_half),), halves, True)
        yield Meeting(Hazard.READ_BUFFER, (use.read_buffer,), halves, True)
