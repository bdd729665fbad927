"""The four words that TinyJAMBU's feedback cuts from two neighbours in its shift register."""

from functools import partial

import numpy as np

from leaklab.core.compute.table import Operation, Words


def funnel_shift(bits: int, a: Words, b: Words, immediate: int) -> Words:
    return (a >> bits | b << 32 - bits).astype(np.uint32)


INSTRUCTIONS = tuple(
    Operation(f"jambu.fsr.{bits}", partial(funnel_shift, bits), linear=True)
    for bits in (15, 6, 21, 27)
)
