"""Which steps of a block may change places, and which may take another register."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from leaklab.kernels.isa.instructions import RA, SP, Instruction, Kind
from leaklab.kernels.rewrite.library.flow import (
    ARGUMENTS,
    RESERVED,
    SAVED,
    TEMPORARIES,
    reads,
    writes,
)
from leaklab.kernels.rewrite.library.program import Reason, Step

REGISTERS = (*reversed(ARGUMENTS[:6]), *ARGUMENTS[6:], *TEMPORARIES, *SAVED, RA)
"""Those that a repair may take. a0 to a5 come first, since short instructions can name them."""

_MOVABLE = (Kind.REGISTER, Kind.IMMEDIATE, Kind.UPPER, Kind.LOAD, Kind.STORE, Kind.FENCE)
_LOOK_AHEAD = 40


def is_movable(instruction: Instruction) -> bool:
    return instruction.kind in _MOVABLE and instruction.rd != SP and not instruction.is_stateful


def ready(waiting: Sequence[Step]) -> Iterator[int]:
    """The places of the later steps that may go first."""
    read = written = 0
    accesses: list[Instruction] = []
    for place, step in enumerate(waiting[:_LOOK_AHEAD]):
        instruction = step.instruction
        if not is_movable(instruction):
            return
        is_free = not (reads(instruction) & written or writes(instruction) & (read | written))
        if instruction.kind in (Kind.LOAD, Kind.STORE):
            is_free &= all(are_apart(instruction, earlier) for earlier in accesses)
            accesses.append(instruction)
        # What clears a register, a word or a buffer is of use only where it stands.
        has_effect = instruction.kind is not Kind.FENCE and (writes(instruction) or instruction.rs2)
        if place and is_free and has_effect:
            yield place
        read, written = read | reads(instruction), written | writes(instruction)


def are_apart(first: Instruction, other: Instruction) -> bool:
    """Any access off the stack may be volatile, so two of those keep their order."""
    if first.kind is other.kind is Kind.LOAD:
        return SP in (first.rs1, other.rs1)
    is_plain = first.rs1 == other.rs1 == SP and not (first.symbol or other.symbol)
    return is_plain and abs(first.immediate - other.immediate) >= 4


def dead_before(waiting: Sequence[Step], live_out: int) -> int:
    live = decided = 0
    for step in waiting:
        live |= reads(step.instruction) & ~decided
        decided |= live | writes(step.instruction)
    return ~(live | live_out & ~decided | RESERVED) & 0xFFFF_FFFF


def renamings(
    waiting: Sequence[Step], live_out: int, preferred: Sequence[int], reason: Reason
) -> Iterator[list[Step]]:
    """The same steps, with the first one's result in another register."""
    first = waiting[0].instruction
    if not (is_movable(first) and writes(first) & ~RESERVED):
        return
    last_use, old = 0, writes(first)
    for place, step in enumerate(waiting[1:], start=1):
        if reads(step.instruction) & old:
            if step.instruction.kind not in _MOVABLE:
                return
            last_use = place
        if writes(step.instruction) & old:
            break
    else:
        if live_out & old:
            return
    # The last use may itself write the new register.
    free = dead_before(waiting[1:], live_out) & ~old
    for step in waiting[1:last_use]:
        free &= ~writes(step.instruction)
    for new in preferred:
        if free >> new & 1:
            uses = (_reading(step, first.rd, new) for step in waiting[1 : last_use + 1])
            head = waiting[0].changed(replace(first, rd=new), reason)
            yield [head, *uses, *waiting[last_use + 1 :]]


def _reading(step: Step, old: int, new: int) -> Step:
    instruction = step.instruction
    rs1, rs2 = (new if number == old else number for number in (instruction.rs1, instruction.rs2))
    is_same = (rs1, rs2) == (instruction.rs1, instruction.rs2)
    return step if is_same else step.changed(replace(instruction, rs1=rs1, rs2=rs2))
