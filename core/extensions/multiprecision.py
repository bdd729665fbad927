"""Multiply-add on limbs of 32 bits. Ibex reads two registers, so the unit keeps the third operand.

That one word of state is the carry: what goes on to the next limb.
"""

import numpy as np

from leaklab.core.compute.table import Operation, Words

STATE_WORDS = 1


def multiply_add(a: Words, b: Words, immediate: int, carry: Words) -> tuple[Words, Words]:
    """The low word of a * b + carry. Its high word is the next carry."""
    total = a.astype(np.uint64) * b + carry
    return total.astype(np.uint32), (total >> 32).astype(np.uint32)


def carry_add(a: Words, b: Words, immediate: int, carry: Words) -> tuple[Words, Words]:
    """The low word of a + b. What overflows is added to the carry."""
    total = a + b
    return total, carry + (total < a)


def take(a: Words, b: Words, immediate: int, carry: Words) -> tuple[Words, Words]:
    return carry, np.zeros_like(carry)


INSTRUCTIONS = (
    Operation("mp.madd", multiply_add, cycles=4, stateful=True),
    Operation("mp.cadd", carry_add, stateful=True),
    Operation("mp.take", take, registers=1, stateful=True),
)
