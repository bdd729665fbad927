"""Reorders straight-line code so that certain instructions do not follow each other."""

from collections.abc import Container, Iterator, Mapping
from itertools import pairwise

from leaklab.kernels.isa import SP, ZERO, Instruction, Kind
from leaklab.kernels.rewrite.lifter import LiftedKernel

Pair = tuple[int, int]

_MOVABLE = (Kind.REGISTER, Kind.IMMEDIATE, Kind.UPPER, Kind.LOAD, Kind.STORE)
_LOOK_AHEAD = 24


class Schedule:
    def __init__(self, lifted: LiftedKernel) -> None:
        self._code = lifted.instructions
        self._places = list(_blocks(lifted))
        self._blocks = [list(block) for block in self._places]

    def order(self) -> dict[int, int]:
        """The instruction at each address whose own has moved."""
        places = (
            pair
            for both in zip(self._places, self._blocks, strict=True)
            for pair in zip(*both, strict=True)
        )
        return {place: pc for place, pc in places if place != pc}

    def hoisted(self) -> Iterator[int]:
        """The instructions that now come before one that they followed."""
        for block in self._blocks:
            lowest_after = block[-1]
            for pc in reversed(block):
                if pc > lowest_after:
                    yield pc
                lowest_after = min(lowest_after, pc)

    def neighbours(self) -> set[Pair]:
        """The instructions that follow each other in memory."""
        sequence = [pc for block in self._blocks for pc in block]
        return set(pairwise(sequence))

    def avoid(self, bad: Container[Pair], good: Container[Pair]) -> None:
        """Moves as little as it can. Where it has the choice, it makes pairs known to be good."""
        previous = -1
        for number, block in enumerate(self._blocks):
            if any(pair in bad for pair in pairwise([previous, *block])):
                self._blocks[number] = self._reorder(previous, block, bad, good)
            previous = self._blocks[number][-1]

    def _reorder(
        self, previous: int, block: list[int], bad: Container[Pair], good: Container[Pair]
    ) -> list[int]:
        waiting, placed = list(block), []
        while waiting:
            chosen = waiting[0]
            if (previous, chosen) in bad:
                options = [pc for pc in self._ready(waiting) if (previous, pc) not in bad]
                # Best is one that can stand between the two.
                chosen = min(
                    options,
                    key=lambda pc: (
                        (pc, waiting[0]) in bad,
                        ((previous, pc) not in good) + ((pc, waiting[0]) not in good),
                    ),
                    default=chosen,
                )
            waiting.remove(chosen)
            placed.append(previous := chosen)
        return placed

    def _ready(self, waiting: list[int]) -> Iterator[int]:
        for position, pc in enumerate(waiting[:_LOOK_AHEAD]):
            if not any(_depends(self._code, pc, earlier) for earlier in waiting[:position]):
                yield pc


def _blocks(lifted: LiftedKernel) -> Iterator[list[int]]:
    """Runs that are entered only at their start. What must stay in place is a run of its own."""
    block: list[int] = []
    end, was_movable = -1, False
    for pc, one in lifted.instructions.items():
        movable = one.kind in _MOVABLE and one.mnemonic != "auipc" and one.rd != SP
        if block and (pc != end or lifted.is_labelled(pc) or not (movable and was_movable)):
            yield block
            block = []
        block.append(pc)
        end, was_movable = pc + one.size, movable
    if block:
        yield block


def _depends(code: Mapping[int, Instruction], pc: int, earlier: int) -> bool:
    second, first = code[pc], code[earlier]
    if first.rd != ZERO and first.rd in (second.rd, second.rs1, second.rs2):
        return True
    if second.rd != ZERO and second.rd in (first.rs1, first.rs2):
        return True
    kinds = {first.kind, second.kind}
    if Kind.STORE not in kinds or not kinds <= {Kind.LOAD, Kind.STORE}:
        return False
    # Both are accesses, and one writes. Only offsets from one base tell them apart. If the base
    # changes between them, that instruction already holds them in order.
    apart = abs(first.immediate - second.immediate) >= 4 and not (first.symbol or second.symbol)
    return not (apart and first.rs1 == second.rs1)
