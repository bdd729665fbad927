"""Memory that knows which of its bytes a caller may have left a share in."""

import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from leaklab.kernels.rewrite.emulation.arithmetic import apply
from leaklab.kernels.rewrite.emulation.values import WORD, Sampled, Unknown, Value


class UndefinedError(Exception):
    """The run cannot go on: it left memory, or its path is not the same in all its calls."""


class Word(NamedTuple):
    value: int | Sampled
    stale: int = 0
    """The bits that may hold a share from before the call."""
    undefined: int = 0
    """Those of them that nothing should read."""

    def bits(self, mask: int) -> Value:
        return Unknown() if self.stale & mask else select(self.value, mask)

    def read(self, mask: int) -> Value:
        return Unknown() if self.undefined & mask else self.value

    def written(self, value: Value, mask: int) -> "Word":
        if isinstance(value, Unknown):
            return Word(self.value, self.stale | mask, self.undefined | mask)
        merged = (
            value
            if mask == WORD
            else apply(lambda a, b: a & (mask ^ WORD) | b & mask, self.value, value)
        )
        assert not isinstance(merged, Unknown)
        return Word(merged, self.stale & ~mask, self.undefined & ~mask)


UNDEFINED = Word(0, WORD, WORD)


def select(value: Value, mask: int) -> Value:
    return value if mask == WORD else apply(lambda a, b: a & b, value, mask)


class Memory:
    def __init__(self, initial: Callable[[int], Word]) -> None:
        self.initial = initial
        self.written: dict[int, Word] = {}

    def __getitem__(self, address: int) -> Word:
        return self.written.get(address) or self.initial(address)

    def copy(self) -> "Memory":
        other = Memory(self.initial)
        other.written = dict(self.written)
        return other

    def layered(self) -> "Memory":
        """A copy that is cheap to copy again, for as long as this one stays as it is."""
        return Memory(self.__getitem__)

    def gather(self, addresses: Sampled) -> Value:
        """Each call's own word, as for a table."""
        words, places = addresses.words & np.uint32(WORD - 3), np.empty_like(addresses.words)
        for address in np.unique(words).tolist():
            value, chosen = self[address].value, words == address
            places[chosen] = value if isinstance(value, int) else value.words[chosen]
        return Sampled(places, is_share=True)

    def scatter(self, addresses: Sampled, values: Value, masks: Value) -> None:
        words = addresses.words & np.uint32(WORD - 3)
        if isinstance(values, Unknown):
            raise UndefinedError
        for address in np.unique(words).tolist():
            here = apply(
                np.multiply, masks, Sampled((words == address).astype(np.uint32), is_share=True)
            )
            old = self[address].value
            change = apply(operator.and_, apply(operator.xor, old, values), here)
            new = apply(operator.xor, old, change)
            assert isinstance(new, Sampled)
            self.written[address] = Word(new)
