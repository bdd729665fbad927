"""Grain-128AEAD: 32 clocks of the taps that lie in two neighbouring words of a shift register."""

from functools import partial

import numpy as np

from leaklab.core.compute.table import Operation, Words

# Each is a sum of products of taps, counted from the lowest bit of the two words.
_SUMS = {
    "fln0": ((0,), (7,)),
    "fln2": ((6,), (17,), (32,)),
    "gnn0": ((0,), (26,), (11, 13), (17, 18), (22, 24, 25)),
    "gnn1": ((24,), (8, 16)),
    "gnn2": ((27,), (32,), (4, 20), (6, 14, 18), (24, 28, 29, 31)),
    "hnn0": ((2,), (15,)),
    "hnn1": ((4,), (13,)),
    "hnn2": ((0,), (9,), (25,)),
    "hln0": ((13, 20),),
}


def extr(high: Words, low: Words, tap: int) -> Words:
    return ((high.astype(np.uint64) << 32 | low) >> tap).astype(np.uint32)


def _sum(products: tuple[tuple[int, ...], ...], high: Words, low: Words, immediate: int) -> Words:
    total = np.zeros_like(low)
    for taps in products:
        total ^= np.bitwise_and.reduce([extr(high, low, tap) for tap in taps])
    return total


INSTRUCTIONS = (
    Operation("grain.extr", extr, immediates=32, linear=True),
    *(
        Operation(f"grain.{name}", partial(_sum, products), linear=max(map(len, products)) == 1)
        for name, products in _SUMS.items()
    ),
)
