"""Follows each word of randomness through one trace, since a branch on a mask gives some away."""

from collections.abc import Container
from typing import NamedTuple
from zlib import crc32

from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.taint import Transfer
from leaklab.kernels.isa.instructions import Instruction, Kind


class _Origin(NamedTuple):
    words: int = 0
    """A bit for each random word that a value was computed from."""
    choice: int = 0
    """A hash of the constants in it that the path has chosen, as in `if (random) mask = 1`."""


_NOTHING = _Origin()


class Steering:
    def __init__(self, image: Image, anchors: Container[int]) -> None:
        """The `anchors` are the instructions that run equally often in every trace."""
        self._unread = {
            address & ~3: buffer.argument.role == "random"
            for buffer in image.layout.inputs
            if buffer.argument.role != "secret" and not buffer.argument.is_in_clear
            for address in buffer.addresses
        }
        """Whether each is random, and not a share of a public input."""
        self._fresh, self._anchors, self._count = image.fresh_words, anchors, 0
        self._registers, self._memory = [_NOTHING] * 32, dict[int, _Origin]()
        self._decided: dict[int, int] = {}
        """For each word's bit, a hash of all the ways that it has decided."""
        self._deciding = self._random = 0
        self._unit_state = _NOTHING
        self._branch: tuple[int, int] | None = None
        self.ways: set[tuple[int, int]] = set()
        """Each branch on randomness, and where it led."""

    def step(
        self, pc: int, instruction: Instruction, transfers: list[Transfer], *, handles: bool
    ) -> int:
        """A hash of what the path says of the masks in its operands and its destination.

        Unless it `handles` a share or mask, it has no random words: they may be declassified.
        """
        if self._branch:
            (at, words), self._branch = self._branch, None
            if words & self._random:
                self.ways.add((at, pc))
            self._deciding |= words
            for word in _bits(words):
                self._decided[word] = hash((self._decided.get(word, 0), at, pc))
        first, second = self._registers[instruction.rs1], self._registers[instruction.rs2]
        if transfers:
            origin = self._moved(instruction, transfers, first.words | second.words, second.choice)
        else:
            origin = _joined(first, second)
        if (row := instruction.operation) and row.stateful:
            origin = _joined(origin, self._unit_state)
            self._unit_state = _NOTHING if row.clears_state else origin
        words, choice = origin.words if handles else 0, origin.choice
        if not (handles or transfers or pc in self._anchors):
            choice = hash((choice, crc32(instruction.mnemonic.encode()), instruction.immediate))
        met = (words | self._registers[instruction.rd].words) & self._deciding
        if instruction.kind in (Kind.BRANCH, Kind.JUMP_REGISTER):
            self._branch, words = (pc, words) if words else None, 0
        if instruction.rd:
            self._registers[instruction.rd] = _Origin(words, choice)
        return hash((choice, *(self._decided[word] for word in _bits(met))))

    def _moved(
        self, instruction: Instruction, transfers: list[Transfer], words: int, choice: int
    ) -> _Origin:
        for address, enables in transfers:
            if instruction.kind is Kind.STORE:
                kept = _NOTHING if enables == 0b1111 else self._held(address)
                self._unread.pop(address, None)
                self._memory[address] = _Origin(kept.words | words, _both(kept.choice, choice))
            else:
                held = self._held(address)
                words, choice = words | held.words, _both(choice, held.choice)
        return _Origin(words, choice)

    def _held(self, address: int) -> _Origin:
        if address in self._unread or address in self._fresh:
            self._random |= self._unread.pop(address, True) << self._count
            self._memory[address], self._count = _Origin(1 << self._count), self._count + 1
        return self._memory.get(address, _NOTHING)


def _joined(first: _Origin, second: _Origin) -> _Origin:
    return _Origin(first.words | second.words, _both(first.choice, second.choice))


def _both(first: int, second: int) -> int:
    return hash((first, second)) if first and second and first != second else first or second


def _bits(words: int) -> list[int]:
    found = []
    while words:
        found.append((words & -words).bit_length())
        words &= words - 1
    return found
