"""Skinny-128-384+ for Romulus: six instructions on rows of cells, and eight for fix-slicing.

A row has column c in byte c. A slice has two bits of every cell: column c in byte c, and the top
row in each byte's top two bits.
"""

import numpy as np

from leaklab.core.compute.bits import as_words, gather, rotate_fields, swap_between, swap_within
from leaklab.core.compute.table import Operation, Words, rotate_right

_EACH_BYTE = 0x0101_0101
_TWEAKEY_PERMUTATION = (9, 15, 8, 13, 10, 14, 12, 11, 0, 1, 2, 3, 4, 5, 6, 7)

# The mask of a byte, and the distance. The first serves the S-box, and the others make slices.
_SWAPS = ((0x55, 1), (0x30, 2), (0x0C, 4), (0x03, 6), (0x0C, 2), (0x03, 4), (0x03, 2))

# Each pair below is a rotation to the right, and the bits of each byte to keep after it.
_MIXING = (
    ((22, 0x30), (20, 0x0C), (10, 0x03)),
    ((14, 0xC0), (28, 0x30), (18, 0x0C)),
    ((14, 0x03), (12, 0xC0), (26, 0x30)),
    ((30, 0x0C), (4, 0x03), (26, 0xC0)),
)
_PLACINGS_0 = (((26, 0xC3),), ((16, 0xF0),), ((10, 0xC3),))
_PLACINGS_1 = (
    ((28, 0x03), (12, 0x0C)),
    ((14, 0x30), (6, 0x0C)),
    ((12, 0x03), (28, 0x0C)),
    ((30, 0x30), (22, 0x0C)),
)


def _moved(words: Words, *moves: tuple[int, int]) -> Words:
    result = np.zeros_like(words)
    for rotation, kept in moves:
        result |= rotate_right(words, rotation) & kept * _EACH_BYTE
    return result


def _within_bytes(words: Words, sources: tuple[int, ...]) -> Words:
    return gather(words, [low + source for low in range(0, 32, 8) for source in sources])


def _sub_cells(row: Words) -> Words:
    for order in (*[(5, 3, 0, 4, 6, 7, 1, 2)] * 3, (0, 2, 1, 3, 4, 5, 6, 7)):
        row = _within_bytes(as_words(row ^ ~(row >> 2 | row >> 3) & 0x11 * _EACH_BYTE), order)
    return row


def rstep(a: Words, b: Words, row: int) -> Words:
    """SubCells, the round's key `b` or the row's constant, and ShiftRows."""
    return rotate_right(as_words(_sub_cells(a) ^ (b, b, 2, 0)[row]), -8 * row % 32)


def rc_upd(a: Words, b: Words, immediate: int) -> Words:
    return as_words(a << 1 & 0x3F | ~(a >> 5 ^ a >> 4) & 1)


def rc_use_0(a: Words, b: Words, immediate: int) -> Words:
    return as_words(b ^ a & 0xF)


def rc_use_1(a: Words, b: Words, immediate: int) -> Words:
    return as_words(b ^ a >> 4 & 7)


def _risen(top_row: int, third: Words, fourth: Words, lane: int) -> Words:
    """A top row of the next round's TK1, TK2 or TK3, for `lane` 0 to 2."""
    row = np.zeros_like(third)
    for column in range(4):
        source_row, source = divmod(_TWEAKEY_PERMUTATION[4 * top_row + column] - 8, 4)
        row |= ((third, fourth)[source_row] >> 8 * source & 0xFF) << 8 * column
    by_lfsr2 = rotate_fields(row, 8, 7) ^ row >> 5 & _EACH_BYTE
    by_lfsr3 = rotate_fields(row, 8, 1) ^ row << 1 & 0x80 * _EACH_BYTE
    return as_words((row, by_lfsr2, by_lfsr3)[lane])


def tk_upd_0(a: Words, b: Words, lane: int) -> Words:
    return _risen(0, a, b, lane)


def tk_upd_1(a: Words, b: Words, lane: int) -> Words:
    return _risen(1, a, b, lane)


def mixcolumns(a: Words, b: Words, phase: int) -> Words:
    """MixColumns on a slice, after `phase` + 1 ShiftRows that were left undone."""
    for move in _MIXING[phase]:
        a = a ^ _moved(a, move)
    return a


def swapmove_x(a: Words, b: Words, immediate: int) -> Words:
    if immediate == len(_SWAPS):
        return swap_within(a, 0x0A * _EACH_BYTE, 3)
    mask, distance = _SWAPS[immediate]
    return swap_between(a, b, mask * _EACH_BYTE, distance)[0]


def swapmove_y(a: Words, b: Words, immediate: int) -> Words:
    mask, distance = _SWAPS[immediate]
    return swap_between(a, b, mask * _EACH_BYTE, distance)[1]


def permtk(a: Words, b: Words, immediate: int) -> Words:
    """The tweakey permutation on a slice, 2 * (immediate + 1) times."""
    cells = [4 * row + column for column in range(4) for row in (3, 2, 1, 0)]
    sources = [cells.index(_TWEAKEY_PERMUTATION[cell]) for cell in cells]
    for _ in range(2 * (immediate + 1)):
        a = gather(a, sources, width=2)
    return a


def tkupd_0(a: Words, b: Words, immediate: int) -> Words:
    """Moves half of a tweakey's slice to where the top rows are in round 1, 4 or 5 of eight."""
    return _moved(a, *_PLACINGS_0[immediate])


def tkupd_1(a: Words, b: Words, immediate: int) -> Words:
    """Likewise for round 2, 3, 6 or 7."""
    return _moved(a, *_PLACINGS_1[immediate])


def lfsr2(a: Words, b: Words, immediate: int) -> Words:
    """The one slice that TK2's LFSR changes, from the slices of bits 3 and 7 and of 1 and 5."""
    return rotate_fields(as_words(a ^ b & 0xAAAA_AAAA), 2, 1)


def lfsr3(a: Words, b: Words, immediate: int) -> Words:
    """Likewise for TK3, from the slices of bits 0 and 4 and of 2 and 6."""
    return rotate_fields(as_words(a ^ b >> 1 & 0x5555_5555), 2, 1)


INSTRUCTIONS = (
    Operation("romulus.rc.upd.enc", rc_upd, registers=1, linear=True),
    Operation("romulus.rstep.enc", rstep, immediates=4),
    Operation("romulus.rc.use.enc.0", rc_use_0, linear=True),
    Operation("romulus.rc.use.enc.1", rc_use_1, linear=True),
    Operation("romulus.tk.upd.enc.0", tk_upd_0, immediates=3, linear=True),
    Operation("romulus.tk.upd.enc.1", tk_upd_1, immediates=3, linear=True),
    Operation("romulus.swapmove.x", swapmove_x, immediates=len(_SWAPS) + 1, linear=True),
    Operation("romulus.swapmove.y", swapmove_y, immediates=len(_SWAPS), linear=True),
    Operation("romulus.tkupd.0", tkupd_0, registers=1, immediates=len(_PLACINGS_0), linear=True),
    Operation("romulus.tkupd.1", tkupd_1, registers=1, immediates=len(_PLACINGS_1), linear=True),
    Operation("romulus.lfsr2", lfsr2, linear=True),
    Operation("romulus.lfsr3", lfsr3, linear=True),
    Operation("romulus.mixcolumns", mixcolumns, registers=1, immediates=len(_MIXING), linear=True),
    Operation("romulus.permtk", permtk, registers=1, immediates=7, linear=True),
)
