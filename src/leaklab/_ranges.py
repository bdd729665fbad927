"""Inputs whose words take only some values, such as small coefficients or residues."""

from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._random import derive_key, random_bytes

Rows = NDArray[np.uint8]
"""(traces, bytes)"""


@dataclass(frozen=True)
class WordRange:
    """Its values are numbered upwards from zero, or else from the lowest, and then wrap around."""

    low: int
    high: int
    word_bytes: int
    modulus: int
    """What is added to a negative value to store it."""

    def __str__(self) -> str:
        return f"{self.low} to {self.high}"

    @property
    def count(self) -> int:
        return self.high - self.low + 1

    @property
    def number_bits(self) -> int:
        return (self.count - 1).bit_length()

    @property
    def stored_bits(self) -> int:
        """All higher ones are zero."""
        return (self.modulus - 1 if self.low < 0 else self.high).bit_length()

    @property
    def runs(self) -> tuple[int, int, int]:
        """The number at which the values wrap, and what to add to a number before and after it."""
        start = 0 if self.low <= 0 <= self.high else self.low
        return self.high - start + 1, start % self.modulus, (start - self.count) % self.modulus

    def draw(self, key: bytes, blocks: range, size: int) -> Rows:
        """Exactly uniform: a biased mask would be a leak of our own making."""
        width = 4 if self.count <= 1 << 16 else 8
        highest = (1 << 8 * width) // self.count * self.count - 1
        drawn_bytes = size // self.word_bytes * width
        numbers = words_of(random_bytes(key, blocks, drawn_bytes), width)
        for attempt in count():
            if not (rejected := numbers > highest).any():
                break
            again = random_bytes(derive_key(attempt, key.hex()), blocks, drawn_bytes)
            numbers = np.where(rejected, words_of(again, width), numbers)
        return self._numbered(numbers % numbers.dtype.type(self.count))

    def pick(self, bits: bytes) -> bytes:
        """Some value for any bits, and each value for some. Zeros give the first, ones the last."""
        numbers = np.frombuffer(bits, f"<u{self.word_bytes}") & (1 << self.number_bits) - 1
        return self._numbered(np.minimum(numbers, self.count - 1)).tobytes()

    def stray_word(self, value: bytes) -> int | None:
        """The first that is not in the range."""
        for word in np.frombuffer(value, f"<u{self.word_bytes}").tolist():
            if word >= self.modulus or (word - self.low) % self.modulus >= self.count:
                return int(word)
        return None

    def _numbered(self, numbers: NDArray[Any]) -> Rows:
        turn, before, after = self.runs
        words = numbers.astype(f"<u{self.word_bytes}")
        word = words.dtype.type
        words += np.where(numbers < turn, word(before), word(after))
        return words.view(np.uint8)


def words_of(rows: Rows, word_bytes: int) -> NDArray[Any]:
    return np.ascontiguousarray(rows).view(f"<u{word_bytes}")


def random_values(key: bytes, blocks: range, size: int, within: WordRange | None) -> Rows:
    return within.draw(key, blocks, size) if within else random_bytes(key, blocks, size)


def picked(bits: bytes, within: WordRange | None) -> bytes:
    return within.pick(bits) if within else bits
