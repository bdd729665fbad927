"""Ascon's linear layer, half a 64-bit word at a time. ISAP uses it too."""

import numpy as np

from leaklab.core.compute.table import Operation, Words

_ROTATIONS = ((19, 28), (61, 39), (1, 6), (10, 17), (7, 41))


def _sigma(low: Words, high: Words, word: int, half: int) -> Words:
    x = high.astype(np.uint64) << 32 | low
    first, second = (x >> bits | x << 64 - bits for bits in _ROTATIONS[word])
    return ((x ^ first ^ second) >> 32 * half).astype(np.uint32)


def sigma_lo(a: Words, b: Words, immediate: int) -> Words:
    return _sigma(a, b, immediate, half=0)


def sigma_hi(a: Words, b: Words, immediate: int) -> Words:
    return _sigma(a, b, immediate, half=1)


INSTRUCTIONS = (
    Operation("ascon.sigma.lo", sigma_lo, immediates=len(_ROTATIONS), linear=True),
    Operation("ascon.sigma.hi", sigma_hi, immediates=len(_ROTATIONS), linear=True),
)
