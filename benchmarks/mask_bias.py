"""Searches for addresses whose masks, under one seed, are correlated.

When share 0 under one mask is replaced by share 1 under another, the bits that flip are those of
secret ^ mask ^ other mask. If bit i of mask ^ other mask has the correlation c[i] with zero, a
secret moves the mean number of flips by at most the sum of |c[i]|, and by half that from random.
"""

import ctypes
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leaklab import _progress, _tools
from leaklab._tools import CXX
from leaklab.core.configs import RAM_BASE
from leaklab.core.ram import BANK_BYTES

Addresses = NDArray[np.uint32]

_SEEDS_PER_BLOCK = 256
_ADDRESS_BITS = [1 << bit for bit in range(2, BANK_BYTES.bit_length() - 1)]


@dataclass(frozen=True)
class Biases:
    addresses: Addresses
    """Each row's masks are XORed together."""
    seeds: int
    correlations: NDArray[np.float64]
    """By row and bit."""

    @property
    def largest(self) -> float:
        return float(np.abs(self.correlations).max())

    @property
    def largest_by_chance(self) -> float:
        """What perfect masks would stay under, 99 times in 100."""
        from scipy.stats import norm

        return float(norm.isf(0.005 / self.correlations.size) / np.sqrt(self.seeds))

    def suspects(self, count: int) -> Addresses:
        """The rows with the worst single bit, and those worst over all bits."""
        scores = np.abs(self.correlations).max(axis=1), np.square(self.correlations).sum(axis=1)
        return self.addresses[np.unique([np.argsort(-score)[: count // 2] for score in scores])]


class MaskModel:
    def __init__(self, folder: Path) -> None:
        source, library = Path(__file__).with_suffix(".cpp"), folder / "mask_bias.so"
        flags = ("-O2", "-march=native", "-Wall", "-Wextra", "-Wno-psabi", "-Werror")
        _tools.run([CXX.find(), *flags, "-shared", "-fPIC", source, "-o", library], "Compiling")
        self._library = ctypes.CDLL(str(library))
        self._library.mask_of.argtypes = [ctypes.c_uint32, ctypes.c_uint32, ctypes.c_int]
        self._library.mask_of.restype = ctypes.c_uint32
        pointer, size = ctypes.c_void_p, ctypes.c_size_t
        self._library.count_ones.argtypes = [pointer, size, size, ctypes.c_int, size, size, pointer]
        self._stream = 0

    def mask(self, seed: int, address: int, rounds: int) -> int:
        return int(self._library.mask_of(seed, address, rounds))

    def biases(self, addresses: Addresses, rounds: int, seeds: int) -> Biases:
        """Each call draws new seeds, so a second look is independent of the first."""
        rows = np.ascontiguousarray(addresses, np.uint32)
        ones = np.zeros((len(rows), 32), np.uint64)
        blocks = seeds // _SEEDS_PER_BLOCK
        step = min(blocks, 256)
        with _progress.task(f"Masks of {len(rows):,} sets of addresses", blocks) as advance:
            for _ in range(blocks // step):
                self._stream += 1
                self._library.count_ones(
                    rows.ctypes.data, *rows.shape, rounds, step, self._stream, ones.ctypes.data
                )
                advance(step)
        return Biases(rows, seeds, 1 - 2 * ones / seeds)


def _words(count: int) -> NDArray[np.int64]:
    return RAM_BASE + 4 * np.random.default_rng(count).integers(0, BANK_BYTES // 4, count)


def single_addresses(count: int) -> Addresses:
    """For a masked share that meets an unmasked one, or one under another seed."""
    return _words(count)[:, None].astype(np.uint32)


def near_pairs(each: int) -> Addresses:
    """Every distance up to 1,024 bytes."""
    distances = np.repeat(np.arange(4, 1025, 4), each)
    first = _words(len(distances))
    return np.stack([first, first + distances], axis=1).astype(np.uint32)


def similar_pairs(each: int) -> Addresses:
    """Addresses that differ in one bit or two, which Keccak has the least time to spread."""
    patterns = [*_ADDRESS_BITS * 8, *(a | b for a, b in combinations(_ADDRESS_BITS, 2))]
    differences = np.repeat(patterns, each)
    first = _words(len(differences))
    return np.stack([first, first ^ differences], axis=1).astype(np.uint32)
