"""What a register may hold: a public number, a word for each of many calls, or anything at all."""

import hashlib
from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from leaklab import _native

Words = NDArray[np.uint32]

CLASSES = 8
"""The calls of one class have the same secrets."""
CALLS = 4096
COLUMNS = CALLS // 32
WORD = 0xFFFF_FFFF

# Chi-squared with seven degrees of freedom for one bit, and summed over a word. A false alarm,
# one in 100,000, costs a cycle. What goes unnoticed is left to the prover.
_ONE_BIT, _ALL_BITS = 42.0, 350.0
_ONES_IN_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).sum(1, np.uint8)


class Unknown:
    """Possibly any share of anything, such as what a caller left behind."""

    origin: int | None = None


class Sampled:
    """A value that depends on a share or a mask."""

    def __init__(self, words: Words, *, is_share: bool) -> None:
        self.words, self.is_share = words, is_share
        self.origin: int | None = None
        """The instruction as written that made it."""

    @cached_property
    def key(self) -> bytes:
        """The same for equal values, and all but never for others."""
        return hashlib.blake2b(self.words[::17].tobytes(), digest_size=8).digest()

    @cached_property
    def planes(self) -> Words:
        """(32, COLUMNS): row i has bit i of every call."""
        matrix = self.words.reshape(32, COLUMNS).copy()
        half, mask = 16, 0x0000_FFFF
        while half:
            pairs = matrix.reshape(-1, 2, half * COLUMNS)
            swapped = (pairs[:, 0] >> half ^ pairs[:, 1]) & mask
            pairs[:, 1] ^= swapped
            pairs[:, 0] ^= swapped << half
            half >>= 1
            mask ^= mask << half & WORD
        return matrix

    def or_unmasked(self) -> "int | Sampled":
        """Its number in the last class, if it depends on the secrets and not on the masks."""
        if self.words[0] != self.words[1] or self.common_value() is not None:
            return self
        firsts = self.words[: COLUMNS : COLUMNS // CLASSES]
        return int(firsts[-1]) if np.array_equal(by_class(firsts), self.words) else self

    def common_value(self) -> int | None:
        first = self.words[0]
        return int(first) if (self.words == first).all() else None


Value = int | Sampled | Unknown


def by_class(words: Words) -> Words:
    """From a word for each class to one for each call."""
    return np.tile(np.repeat(words, COLUMNS // CLASSES), 32)


def planes_of(value: int | Sampled) -> Words:
    if isinstance(value, Sampled):
        return value.planes
    return _constant_planes(value)


@lru_cache(maxsize=256)
def _constant_planes(value: int) -> Words:
    bits = np.array([WORD * (value >> bit & 1) for bit in range(32)], np.uint32)
    return np.repeat(bits[:, None], COLUMNS, axis=1)


def depends_on_secrets(planes: Words) -> bool:
    if hasattr(np, "bitwise_count"):
        ones = np.bitwise_count(planes.view(np.uint64))
    else:
        ones = _ONES_IN_BYTE[planes.view(np.uint8)]
    counts = ones.astype(np.float32) @ _sums(ones.shape[1])
    mean, deviations = counts[:, CLASSES], counts[:, :CLASSES]
    variance = mean * (1 - mean * (CLASSES / CALLS)) + 0.5
    spread = np.einsum("ij,ij->i", deviations, deviations) / variance
    return bool(spread.max() > _ONE_BIT or spread.sum() > _ALL_BITS)


def depend_together(values: Iterable[Sampled], *, as_words: bool) -> bool:
    """The same bit of each, and `as_words` also any XOR of their bits."""
    planes = [value.planes.view(np.uint64) for value in values]
    return _native.jointly_dependent(planes, as_words, _ONE_BIT, _ALL_BITS)


@lru_cache
def _sums(columns: int) -> NDArray[np.float32]:
    """Gives how far each class's count lies from the mean, and then that mean."""
    members = np.repeat(np.eye(CLASSES, CLASSES + 1), columns // CLASSES, axis=0)
    return np.asarray(members + np.append(np.full(CLASSES, -1), 1) / CLASSES, np.float32)
