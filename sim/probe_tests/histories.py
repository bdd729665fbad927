"""Tells apart the ways in which paths that have joined left shares for an instruction to meet."""

import numpy as np
from numpy.typing import NDArray

from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.taint import Tracker, Transfer, steps_of
from leaklab.kernels.isa.instructions import Instruction, Kind


def histories(image: Image, timeline: Timeline) -> NDArray[np.uint64]:
    """For each instruction that completed, a hash of who wrote the shares and masks in its way.

    Those are its operands, what it overwrites, and what the one before it left on the wires,
    and the ways that branches on their masks went. It is zero for an instruction that handles none.
    """
    tracker, writers, found = Tracker(image), [0] * 32, []
    on_wires, buffers = 0, {Kind.LOAD: 0, Kind.STORE: 0}
    words: dict[int, int] = {}
    before: Instruction | None = None
    steering = _Steering(image)
    for pc, instruction, transfers in steps_of(image, timeline):
        tracker.arrive(pc)
        if before and before.kind is Kind.BRANCH and not _reads_one(tracker, before):
            on_wires = 0
        registers = (instruction.rs1, instruction.rs2, instruction.rd)
        history = [writers[number] if tracker.is_sensitive(number) else 0 for number in registers]
        handles = _reads_one(tracker, instruction)
        at_one_address = not tracker.is_sensitive(instruction.rs1)
        tracker.step(pc, instruction, transfers)
        handles |= tracker.is_sensitive(instruction.rd)
        own = pc if handles else 0
        history.append(on_wires)
        ways = steering.step(pc, instruction, transfers)
        history.append(ways if pc in tracker.result.handling_shares else 0)
        if transfers:
            history.append(buffers[instruction.kind])
            buffers[instruction.kind] = own
        for word, _ in transfers if at_one_address else ():
            history.append(words.get(word, 0))
            if instruction.kind is Kind.STORE:
                words[word] = own
        found.append(hash(tuple(history)) if handles else 0)
        writers[instruction.rd], on_wires, before = pc, own, instruction
    return np.array(found, np.int64).view(np.uint64)


class _Steering:
    """Follows each word of randomness, since a branch on a mask gives some of it away."""

    def __init__(self, image: Image) -> None:
        random = (buffer for buffer in image.layout.inputs if buffer.argument.role == "random")
        words = sorted({address & ~3 for buffer in random for address in buffer.addresses})
        self._unread, self._fresh, self._count = set(words), image.fresh_words, 0
        # A set of random words is an integer, with a bit for each.
        self._registers, self._memory = [0] * 32, dict[int, int]()
        self._ways: dict[tuple[int, int], int] = {}
        """For a branch and the place that it led to, the words for which it last did so."""
        self._branch: tuple[int, int] | None = None

    def step(self, pc: int, instruction: Instruction, transfers: list[Transfer]) -> int:
        """A hash of the ways that the masks in its operands and its destination have decided."""
        if self._branch:
            (at, words), self._branch = self._branch, None
            self._ways |= {way: old & ~words for way, old in self._ways.items() if way[0] == at}
            self._ways[at, pc] = self._ways.get((at, pc), 0) | words
        words = self._registers[instruction.rs1] | self._registers[instruction.rs2]
        for address, enables in transfers:
            if instruction.kind is Kind.STORE:
                self._unread.discard(address)
                kept = 0 if enables == 0b1111 else self._memory.get(address, 0)
                self._memory[address] = kept | words
                continue
            if address in self._unread or address in self._fresh:
                self._unread.discard(address)
                self._memory[address], self._count = 1 << self._count, self._count + 1
            words |= self._memory.get(address, 0)
        met = words | self._registers[instruction.rd]
        if instruction.kind in (Kind.BRANCH, Kind.JUMP_REGISTER):
            self._branch, words = (pc, words) if words else None, 0
        if instruction.rd:
            self._registers[instruction.rd] = words
        return hash(tuple(sorted(way for way, decided in self._ways.items() if decided & met)))


def _reads_one(tracker: Tracker, instruction: Instruction) -> bool:
    return tracker.is_sensitive(instruction.rs1) or tracker.is_sensitive(instruction.rs2)
