"""One instruction of each kind that the frame knows."""

import numpy as np

from leaklab.core.compute.table import Operation, rotate_right

STATE_WORDS = 1


def xor_rotated(a, b, immediate):
    return a ^ rotate_right(b, immediate)


def spread(a, _b, immediate):
    return a ^ rotate_right(a, 4 * immediate + 1) ^ rotate_right(a, 7)


def chi(a, _b, _immediate):
    return a ^ ~rotate_right(a, 1) & rotate_right(a, 2)


def add_twice(a, b, _immediate):
    return a + b + b


def accumulate(a, _b, _immediate, kept):
    return kept ^ a, kept ^ a


def take(_a, _b, _immediate, kept):
    return kept, np.zeros_like(kept)


INSTRUCTIONS = (
    Operation("demo.xorror", xor_rotated, immediates=32, linear=True),
    Operation("demo.chi", chi, registers=1),
    Operation("demo.spread", spread, registers=1, immediates=5, linear=True),
    Operation("demo.add2", add_twice, protected=True, cycles=3),
    Operation("demo.put", accumulate, registers=1, linear=True, stateful=True),
    Operation("demo.take", take, registers=1, linear=True, stateful=True, cycles=2),
)
