"""Says where two shares would meet in Ibex, from what an instruction does in the emulator."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leaklab.core.configs import Bus, Core, Registers
from leaklab.kernels.isa.instructions import ZERO, Kind
from leaklab.kernels.rewrite.emulation.machine import Decoded, Executed, Machine
from leaklab.kernels.rewrite.emulation.values import (
    COLUMNS,
    Sampled,
    Unknown,
    Value,
    Words,
    depends_on_secrets,
    planes_of,
)
from leaklab.kernels.rewrite.library.program import NOP, Step
from leaklab.kernels.rewrite.library.scrubs import DIVISIONS


class Hazard(StrEnum):
    DIVIDER = "shares meet in the divider"
    MULTIPLIER = "shares meet in the multiplier"
    MISALIGNED = "shares meet in the misaligned load register"
    ADDRESS = "shares meet in the data address register"
    READ_BUFFER = "shares meet in the read buffer"
    MEMORY = "shares meet in a memory word"
    WRITE_BUFFER = "shares meet in the write buffer"
    REGISTER = "shares meet in a register"
    NAMED = "the immediate names a register, whose share meets another on the store data bus"
    OPERANDS = "the operands meet on the store data bus"
    WIRES = "shares follow each other on the data path"


ON_WIRES = frozenset({Hazard.NAMED, Hazard.OPERANDS, Hazard.WIRES})

Found = dict[Hazard, int | None]
"""Each with the instruction that made the earlier value."""

_SUBTRACTS = ("sub", "slt", "sltu", "beq", "bne", "blt", "bge", "bltu", "bgeu")
_ROTATED = {bits: np.roll(np.arange(32), bits) for bits in (8, 16)}


@dataclass(eq=False)
class StoreBus:
    """In every cycle, port B rotated by as many bytes as the adder's two lowest bits say."""

    data: int | Sampled
    first: int | Sampled
    second: int | Sampled
    subtracts: bool
    origin: int | None = None

    @cached_property
    def key(self) -> Hashable:
        values = (self.data, self.first, self.second)
        return *(value if isinstance(value, int) else value.key for value in values), self.subtracts

    @cached_property
    def planes(self) -> Words:
        a, b = planes_of(self.first), planes_of(self.second)
        carry = (~a[0] if self.subtracts else a[0]) & b[0]
        planes = planes_of(self.data)
        for bits, select in ((8, a[0] ^ b[0]), (16, a[1] ^ b[1] ^ carry)):
            planes = planes ^ (planes ^ planes[_ROTATED[bits]]) & select
        return planes

    @cached_property
    def low_bits(self) -> Words:
        """(3, 2, COLUMNS): the bits that choose the rotation, of each port and of their XOR."""
        a, b = planes_of(self.first)[:2], planes_of(self.data)[:2]
        return np.array([a, b, a ^ b])


Signal = Value | StoreBus


class Wires(NamedTuple):
    """The ALU's operands are the read ports or public, so they need no place of their own."""

    port_a: Signal
    port_b: Signal
    result: Signal
    write_back: Signal
    store_bus: Signal


def unknown_wires() -> Wires:
    return Wires(*(Unknown() for _ in Wires._fields))


def cycles_of(executed: Executed, core: Core) -> list[Wires]:
    """Its first cycle and, if that differs, its last."""
    decoded, a, b, result, written, _ = executed
    kind, instruction = decoded.kind, decoded.instruction
    has_two = kind in (Kind.REGISTER, Kind.BRANCH)
    first = 0 if kind in (Kind.UPPER, Kind.JUMP) else a
    bus = _store_bus(b, first, b if has_two else decoded.immediate, decoded.name in _SUBTRACTS)
    if instruction.uses_multiplier or decoded.name in DIVISIONS:
        partial = 0 if isinstance(result, int) else Unknown()
        return [Wires(a, b, partial, partial, partial)]
    if kind is Kind.LOAD:
        return [Wires(a, b, result, 0, bus), Wires(a, b, result, written, bus)]
    cycle = Wires(a, b, result, written, bus)
    if instruction.secure and kind is not Kind.STORE and core.registers is Registers.CLEARED:
        # The core then runs a lui with the same bits, while the destination is cleared.
        a, b = (
            0 if port == instruction.rd else v
            for port, v in zip(decoded.ports, (a, b), strict=True)
        )
        return [cycle, Wires(a, b, 0, 0, b)]
    return [cycle]


def _store_bus(data: Value, first: Value, second: Value, subtracts: bool) -> Signal:
    if data == 0 or all(isinstance(value, int) for value in (data, first, second)):
        return 0
    if isinstance(data, Unknown) or isinstance(first, Unknown) or isinstance(second, Unknown):
        return Unknown()
    return StoreBus(data, first, second, subtracts)


class State(NamedTuple):
    """One occurrence of a place in the code."""

    machine: Machine
    wires: Wires


class Detector:
    """Remembers its tests, since a search meets the same values again and again."""

    reads_skipped = True
    """After a taken branch, the core reads the operands of the instruction that it skips."""
    shows_units = False
    """What the multiplier and the divider keep is in reach of other instructions."""

    def __init__(self, core: Core, watched: frozenset[Hazard]) -> None:
        self.core, self.watched = core, watched
        self._known: dict[Hashable, bool] = {}

    def run(self, state: State, decoded: Decoded, step: Step, found: Found) -> State:
        """Adds to `found`. Where the step is suspect, any two values that are not public meet."""
        machine = state.machine.copy()
        machine.execute(decoded)
        last, suspect = state.machine.last, step.suspect
        if last and last.decoded.origin in step.not_after:
            suspect |= {Hazard.WIRES}
        if step.follows_nop and not (last and str(last.decoded.instruction) == str(NOP)):
            found.setdefault(Hazard.WIRES, None)
        return State(machine, self._look(state, machine, suspect, found))

    def _look(self, state: State, machine: Machine, suspect: frozenset[str], found: Found) -> Wires:
        """At the instruction that `machine` has just run. Returns the wires of its last cycle."""
        assert machine.last is not None
        decoded, cycles = machine.last.decoded, cycles_of(machine.last, self.core)
        pairs = replaced_values(state.machine, machine, decoded, self.core)
        pairs += [(Hazard.WIRES, *pair) for pair in zip(state.wires, cycles[0], strict=True)]
        if len(cycles) > 1 and decoded.kind is not Kind.LOAD:
            pairs.append((Hazard.OPERANDS, cycles[0].store_bus, cycles[1].store_bus))
        for hazard, old, new in pairs:
            if old is new or isinstance(old, int) or isinstance(new, int) or hazard in found:
                continue
            if hazard in self.watched and (hazard in suspect or self._meet(old, new)):
                found[hazard] = old.origin
        if hazard_within := self._within(machine.last, cycles[0].store_bus, suspect):
            found[hazard_within] = None
        return cycles[-1]

    def _meet(self, old: Sampled | Unknown | StoreBus, new: Sampled | Unknown | StoreBus) -> bool:
        if isinstance(old, Unknown) or isinstance(new, Unknown):
            return True
        key = old.key, new.key
        if key not in self._known:
            self._known[key] = _have_related_rotations(old, new) or depends_on_secrets(
                old.planes ^ new.planes
            )
        return self._known[key]

    def _within(self, executed: Executed, bus: Signal, suspect: frozenset[str]) -> Hazard | None:
        """The store data bus combines both ports, so it can unmask a value within one cycle."""
        decoded, a, b = executed[:3]
        is_named = decoded.kind in (Kind.IMMEDIATE, Kind.LOAD)
        hazard = Hazard.NAMED if is_named else Hazard.OPERANDS
        if isinstance(a, int) or isinstance(b, int) or a is b or hazard not in self.watched:
            return None
        if is_named and hazard in suspect:
            return hazard
        if not isinstance(bus, StoreBus):  # two operands that nothing is known of have no remedy
            return hazard if is_named else None
        if bus.key not in self._known:
            self._known[bus.key] = depends_on_secrets(bus.planes)
        return hazard if self._known[bus.key] else None


def _have_related_rotations(old: Sampled | StoreBus, new: Sampled | StoreBus) -> bool:
    """The rotations dilute such a leak too much for so few calls, so its cause is looked for."""
    if not (isinstance(old, StoreBus) and isinstance(new, StoreBus)):
        return False
    return depends_on_secrets((old.low_bits[:, None] ^ new.low_bits).reshape(-1, COLUMNS))


def replaced_values(
    old: Machine, new: Machine, decoded: Decoded, core: Core
) -> list[tuple[Hazard, Signal, Signal]]:
    instruction, kind = decoded.instruction, decoded.kind
    is_scrubbed = instruction.secure and core.bus is Bus.SCRUBBED
    is_cleared = core.registers is Registers.RENAMED or (
        instruction.secure and core.registers.staging_cycles
    )
    pairs: list[tuple[Hazard, Signal, Signal]] = [
        (Hazard.DIVIDER, old.quotient, new.quotient),
        (Hazard.MULTIPLIER, old.product, new.product),
        (Hazard.MISALIGNED, old.first_half, new.first_half),
        (Hazard.ADDRESS, old.address, new.address),
    ]
    if kind is Kind.LOAD and not is_scrubbed:
        is_split = new.first_half is not old.first_half
        pairs.append(
            (Hazard.READ_BUFFER, old.read_buffer, new.first_half if is_split else new.read_buffer)
        )
    elif kind is Kind.STORE and not is_scrubbed:
        pairs.append((Hazard.WRITE_BUFFER, old.write_buffer, new.write_buffer))
        pairs += [(Hazard.MEMORY, before, after) for before, after in new.overwritten]
    # In place, an XOR flips just the bits of its other operand.
    flips_operand = decoded.name == "xor" and instruction.rd in (instruction.rs1, instruction.rs2)
    if instruction.rd != ZERO and not (is_cleared or flips_operand):
        pairs.append(
            (Hazard.REGISTER, old.registers[instruction.rd], new.registers[instruction.rd])
        )
    return pairs
