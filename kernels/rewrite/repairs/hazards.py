"""Says where two shares would meet in Ibex, from what an instruction does in the emulator."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leaklab.core.configs import Core
from leaklab.kernels.isa import ZERO, Kind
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
    def planes(self) -> Words:
        a, b = planes_of(self.first), planes_of(self.second)
        carry = (~a[0] if self.subtracts else a[0]) & b[0]
        planes = planes_of(self.data)
        for bits, select in ((8, a[0] ^ b[0]), (16, a[1] ^ b[1] ^ carry)):
            planes = planes ^ (planes ^ planes[_ROTATED[bits]]) & select
        return np.ascontiguousarray(np.broadcast_to(planes, (32, COLUMNS)))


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
    decoded, a, b, result, written = executed
    kind, instruction = decoded.kind, decoded.instruction
    has_two = kind in (Kind.REGISTER, Kind.BRANCH)
    first = 0 if kind in (Kind.UPPER, Kind.JUMP) else a
    bus = _store_bus(b, first, b if has_two else decoded.immediate, decoded.name in _SUBTRACTS)
    if decoded.name.startswith("mul") or decoded.name in DIVISIONS:
        partial = 0 if isinstance(result, int) else Unknown()
        return [Wires(a, b, partial, partial, partial)]
    if kind is Kind.LOAD:
        return [Wires(a, b, result, 0, bus), Wires(a, b, result, written, bus)]
    cycle = Wires(a, b, result, written, bus)
    if instruction.secure and kind is not Kind.STORE and not core.has_seeds:
        # The area core then runs a lui with the same bits, while the destination is cleared.
        a, b = (0 if port == instruction.rd else v for port, v in zip(decoded.ports, (a, b), strict=True))
        return [cycle, Wires(a, b, 0, 0, b)]
    return [cycle]


def _store_bus(data: Value, first: Value, second: Value, subtracts: bool) -> Signal:
    if data == 0 or all(isinstance(value, int) for value in (data, first, second)):
        return 0
    if isinstance(data, Unknown) or isinstance(first, Unknown) or isinstance(second, Unknown):
        return Unknown()
    return StoreBus(data, first, second, subtracts)


def _meet(old: Signal, new: Signal, *, always: bool) -> bool:
    if isinstance(old, int) or isinstance(new, int) or old is new:
        return False
    if always or isinstance(old, Unknown) or isinstance(new, Unknown):
        return True
    return depends_on_secrets(old.planes ^ new.planes)


@dataclass(frozen=True)
class State:
    """One occurrence of a place in the code."""

    machine: Machine
    wires: Wires

    def after(
        self, decoded: Decoded, core: Core, watched: frozenset[Hazard], suspect: frozenset[str]
    ) -> tuple["State", Found]:
        """On the `suspect` signals, any two values that are not public count as meeting."""
        machine, found = self.machine.copy(), Found()
        machine.execute(decoded)
        assert machine.last is not None
        cycles = cycles_of(machine.last, core)
        pairs = _replaced(self.machine, machine, decoded, core)
        pairs += [(Hazard.WIRES, *pair) for pair in zip(self.wires, cycles[0], strict=True)]
        if len(cycles) > 1 and decoded.kind is not Kind.LOAD:
            pairs.append((Hazard.OPERANDS, cycles[0].store_bus, cycles[1].store_bus))
        for hazard, old, new in pairs:
            if hazard in watched and hazard not in found and _meet(old, new, always=hazard in suspect):
                found[hazard] = None if isinstance(old, int) else old.origin
        within = _within(machine.last, cycles[0].store_bus, suspect) if Hazard.NAMED in watched else None
        if within in watched and within:
            found[within] = None
        return State(machine, cycles[-1]), found


def _replaced(
    old: Machine, new: Machine, decoded: Decoded, core: Core
) -> list[tuple[Hazard, Signal, Signal]]:
    instruction, kind = decoded.instruction, decoded.kind
    is_scrubbed = instruction.secure and not core.has_seeds
    pairs: list[tuple[Hazard, Signal, Signal]] = [
        (Hazard.DIVIDER, old.quotient, new.quotient),
        (Hazard.MULTIPLIER, old.product, new.product),
        (Hazard.MISALIGNED, old.first_half, new.first_half),
        (Hazard.ADDRESS, old.address, new.address),
    ]
    if is_scrubbed:
        return pairs
    if kind is Kind.LOAD:
        is_split = new.first_half is not old.first_half
        pairs.append((Hazard.READ_BUFFER, old.read_buffer, new.first_half if is_split else new.read_buffer))
    elif kind is Kind.STORE:
        pairs.append((Hazard.WRITE_BUFFER, old.write_buffer, new.write_buffer))
        pairs += [(Hazard.MEMORY, before, after) for before, after in new.overwritten]
    # In place, an XOR flips just the bits of its other operand.
    flips_operand = decoded.name == "xor" and instruction.rd in (instruction.rs1, instruction.rs2)
    if instruction.rd != ZERO and not (core.has_seeds or flips_operand):
        pairs.append((Hazard.REGISTER, old.registers[instruction.rd], new.registers[instruction.rd]))
    return pairs


def _within(executed: Executed, bus: Signal, suspect: frozenset[str]) -> Hazard | None:
    """The store data bus combines both ports, so it can unmask a value within one cycle."""
    decoded, a, b = executed[:3]
    if isinstance(a, int) or isinstance(b, int) or a is b:
        return None
    if decoded.kind in (Kind.IMMEDIATE, Kind.LOAD):
        is_unsafe = Hazard.NAMED in suspect or not isinstance(bus, StoreBus) or depends_on_secrets(bus.planes)
        return Hazard.NAMED if is_unsafe else None
    return Hazard.OPERANDS if isinstance(bus, StoreBus) and depends_on_secrets(bus.planes) else None
