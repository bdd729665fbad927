"""Spongent-160 for Elephant: the S-box on a word, and the exchanges of bytes in pLayer."""

from leaklab.core.compute.bits import gather, look_up, swap_between
from leaklab.core.compute.table import Operation, Words, rotate_right

_SBOX = (0xE, 0xD, 0xB, 0x0, 0x2, 0x1, 0x4, 0xF, 0x7, 0xA, 0x8, 0x5, 0x9, 0xC, 0x3, 0x6)

# For each immediate: the byte of x and the byte of y that trade places, and x's last rotation.
_EXCHANGES = ((1, 0, 0), (2, 0, 0), (3, 0, 0), (2, 1, 0), (3, 0, 24), (3, 1, 16), (3, 2, 8))


def _exchange(x: Words, y: Words, immediate: int) -> tuple[Words, Words]:
    of_x, of_y, rotation = _EXCHANGES[immediate]
    x, y = swap_between(x, y, 0xFF << 8 * of_y, 8 * (of_x - of_y))
    return rotate_right(x, rotation), y


def pstep_x(a: Words, b: Words, immediate: int) -> Words:
    return _exchange(a, b, immediate)[0]


def pstep_y(a: Words, b: Words, immediate: int) -> Words:
    return _exchange(a, b, immediate)[1]


def sstep(a: Words, b: Words, immediate: int) -> Words:
    """Eight S-boxes. Byte k of the result has bit k of each."""
    return gather(look_up(a, _SBOX), [4 * cell + bit for bit in range(4) for cell in range(8)])


INSTRUCTIONS = (
    Operation("elephant.pstep.x", pstep_x, immediates=len(_EXCHANGES), linear=True),
    Operation("elephant.pstep.y", pstep_y, immediates=len(_EXCHANGES), linear=True),
    Operation("elephant.sstep", sstep, registers=1),
)
