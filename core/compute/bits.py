"""Moves of bits within and between words, for the models of instructions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from leaklab.core.compute.table import Words


def as_words(value: ArrayLike) -> Words:
    """numpy's annotations take a word and a Python integer to give a signed one."""
    return np.asarray(value, np.uint32)


def gather(words: Words, sources: Sequence[int], width: int = 1) -> Words:
    """Field i of the result is field `sources[i]` of the word. Fields have `width` bits."""
    result = np.zeros_like(words)
    for field, source in enumerate(sources):
        result |= (words >> width * source & (1 << width) - 1) << width * field
    return result


def look_up(words: Words, table: Sequence[int]) -> Words:
    """Substitutes each nibble, for a table of 16, or each byte, for one of 256."""
    entries, result = np.array(table, np.uint32), np.zeros_like(words)
    for low in range(0, 32, (len(table) - 1).bit_length()):
        result |= entries[words >> low & len(table) - 1] << low
    return result


def rotate_fields(words: Words, width: int, bits: int) -> Words:
    """Rotates each field of `width` bits right."""
    return gather(words, [bit - bit % width + (bit + bits) % width for bit in range(32)])


def swap_between(high: Words, low: Words, mask: Words | int, distance: int) -> tuple[Words, Words]:
    """Exchanges the bits of `low` under `mask` with those of `high` under `mask << distance`."""
    difference = (high >> distance ^ low) & mask
    return as_words(high ^ difference << distance), as_words(low ^ difference)


def swap_within(words: Words, mask: Words | int, distance: int) -> Words:
    high, low = swap_between(words, words, mask, distance)
    return high ^ low ^ words
