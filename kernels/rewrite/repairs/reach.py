"""The isolated core's contract: which values a glitch on one net can show together.

The values may be the emulator's or the scheduler's numbers for them. A public one is 0.
"""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Generic, NamedTuple, TypeVar

from leaklab.core.compute import bitmanip
from leaklab.kernels.isa.instructions import ZERO, Instruction, Kind
from leaklab.kernels.rewrite.repairs.hazards import Hazard

T = TypeVar("T")

_BITWISE = frozenset({"and", "or", "xor", "andi", "ori", "xori", *bitmanip.BITWISE})
_SHIFTS = frozenset({"sll", "srl", "sra", "slli", "srli", "srai"})


class Unit(Enum):
    NONE = auto()
    """It reads no register but x0."""
    BITWISE = auto()
    SHIFTER = auto()
    ADDER = auto()
    """And all else of Ibex's own, and the compute units, which are behind the same gates."""
    LOAD = auto()
    STORE = auto()


def unit_of(instruction: Instruction) -> Unit:
    name = instruction.mnemonic.removeprefix("sec.")
    if instruction.kind in (Kind.LOAD, Kind.STORE):
        return Unit.LOAD if instruction.kind is Kind.LOAD else Unit.STORE
    if instruction.rs1 == instruction.rs2 == ZERO and not instruction.is_stateful:
        return Unit.NONE
    return Unit.BITWISE if name in _BITWISE else Unit.SHIFTER if name in _SHIFTS else Unit.ADDER


class Use(NamedTuple, Generic[T]):
    """What one instruction handles."""

    unit: Unit
    is_secure: bool
    a: T | int
    b: T | int
    replaced: T | int
    """What its destination held."""
    result: T | int
    """For a load, the whole word."""
    read_buffer: T | int
    write_buffer: T | int
    """Both as it finds them."""
    is_narrow: bool = False
    """A load that moves bits to other places."""
    replaces_a: bool = False
    """Port A then shows the result as it closes."""
    is_dependent: bool = False
    """It reads the last instruction's destination, so a port shows what that held before."""


class Wake(NamedTuple, Generic[T]):
    """What an instruction leaves in reach during the next one's first cycle."""

    a: T | int = 0
    b: T | int = 0
    result: T | int = 0
    """Where that is not made of `a` and `b`."""
    replaced: T | int = 0
    as_words: bool = False
    is_staged: bool = False
    shows_b: bool = False
    """The adder can see `b` too."""


class Meeting(NamedTuple, Generic[T]):
    hazard: Hazard
    old: tuple[T | int, ...]
    new: tuple[T | int, ...]
    as_words: bool
    """Any of their bits meet, and not just those in the same place."""


def wake_of(use: Use[T]) -> Wake[T]:
    if use.unit is Unit.STORE:
        return Wake()
    if use.is_secure:
        return Wake(result=use.result, is_staged=True)
    if use.unit is Unit.LOAD:
        return Wake(0, 0, use.result, use.replaced, use.is_narrow)
    as_words = use.unit in (Unit.SHIFTER, Unit.ADDER)
    return Wake(use.a, use.b, 0, use.replaced, as_words, shows_b=as_words or use.replaces_a)


def within(use: Use[T]) -> Iterator[Meeting[T]]:
    """These meet even after a nop."""
    unit, is_secure, a, b, replaced, result, read_buffer, write_buffer, is_narrow = use[:9]
    if is_secure:
        replaced = result = 0
    if unit is Unit.STORE:
        yield Meeting(Hazard.WRITE_BUFFER, (write_buffer,), (a, 0 if is_secure else b), True)
        yield Meeting(Hazard.READ_BUFFER, (read_buffer,), (a,), True)
    elif unit is Unit.LOAD:
        yield Meeting(Hazard.READ_BUFFER, (read_buffer,), (a, result), is_narrow or a != 0)
        if is_secure:
            yield Meeting(Hazard.WRITE_BUFFER, (write_buffer,), (a,), True)
        else:
            yield Meeting(
                Hazard.REGISTER, (replaced,), (a, result, read_buffer), is_narrow or a != 0
            )
    else:
        yield Meeting(Hazard.REGISTER, (replaced,), (a, b), unit is not Unit.BITWISE)


def across(wake: Wake[T], use: Use[T]) -> Iterator[Meeting[T]]:
    """A nop between the two parts these."""
    unit, is_secure, a, b, replaced, result, read_buffer, write_buffer = use[:8]
    forwarded = wake.replaced if use.is_dependent else 0
    lingering = (wake.a, wake.b, wake.result)
    if unit is Unit.LOAD or unit is Unit.STORE:
        # The adder's glitches reach both buffers' enables, and the store data's rotation.
        added = (wake.a, wake.b if wake.shows_b else 0, forwarded)
        loaded = result if unit is Unit.LOAD and not is_secure else 0
        yield Meeting(Hazard.WIRES, added, (a, read_buffer, loaded), True)
        if unit is Unit.STORE:
            yield Meeting(Hazard.WIRES, (wake.a, wake.b, forwarded), (a, b, write_buffer), True)
            if wake.as_words:  # the adder's gates are still closing, so it gets the data too
                yield Meeting(Hazard.WIRES, (read_buffer,), (*added, b), True)
                yield Meeting(Hazard.WIRES, (write_buffer,), (b,), True)
        elif is_secure:
            yield Meeting(Hazard.WIRES, added, (a, write_buffer), True)
        if not wake.is_staged:
            as_words = wake.as_words or a != 0
            yield Meeting(Hazard.WIRES, (*lingering, wake.replaced), (a, b), as_words)
    elif not (is_secure and wake.is_staged):
        as_words = wake.as_words or unit in (Unit.SHIFTER, Unit.ADDER)
        overwrites = replaced != 0 and not is_secure
        if wake.as_words and unit is Unit.BITWISE:  # a unit that is still closing gets its operands
            yield Meeting(Hazard.WIRES, (a, replaced if overwrites else 0), (b,), True)
        if wake.replaced != forwarded or not overwrites:
            yield Meeting(Hazard.WIRES, (*lingering, wake.replaced), (a, b), as_words)
        if overwrites:
            yield Meeting(Hazard.WIRES, (*lingering, forwarded), (a, b, replaced), as_words)
