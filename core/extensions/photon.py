"""PHOTON-256 for PHOTON-Beetle: one cell's part in SubCells and MixColumnSerial."""

import numpy as np

from leaklab.core.compute.table import Operation, Words

_SBOX = (0xC, 0x5, 0x6, 0xB, 0x9, 0x0, 0xA, 0xD, 0x3, 0xE, 0xF, 0x8, 0x4, 0x7, 0x1, 0x2)
_SERIAL_FACTORS = (2, 4, 2, 11, 2, 8, 5, 6)
_ROWS = len(_SERIAL_FACTORS)


def _times(cell: int, factor: int) -> int:
    """Modulo x^4 + x + 1."""
    product = 0
    for bit in (3, 2, 1, 0):
        product = product << 1 ^ 0x13 * (product >> 3) ^ cell * (factor >> bit & 1)
    return product


def _mixed(row: int, cell: int) -> int:
    """MixColumnSerial of a column that is zero but for this cell, with row r in nibble r."""
    column = [cell if other == row else 0 for other in range(_ROWS)]
    for _ in range(_ROWS):
        last = 0
        for value, factor in zip(column, _SERIAL_FACTORS, strict=True):
            last ^= _times(value, factor)
        column = [*column[1:], last]
    return sum(value << 4 * place for place, value in enumerate(column))


_TABLES = np.array([[_mixed(row, cell) for cell in _SBOX] for row in range(_ROWS)], np.uint32)


def step(a: Words, b: Words, row: int) -> Words:
    """Adds to `a` what that row's cell of column `b` gives to a column of the next round."""
    contribution: Words = _TABLES[row][b >> 4 * row & 0xF]
    return a ^ contribution


INSTRUCTIONS = (Operation("photon.step", step, immediates=_ROWS),)
