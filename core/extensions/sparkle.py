"""Sparkle's ARX-box Alzette, its constants, and the function of its linear layer."""

import numpy as np

from leaklab.core.compute.table import Operation, Words, rotate_right

_CONSTANTS = (
    *(0xB7E15162, 0xBF715880, 0x38B4DA56, 0x324E7738),
    *(0xBB1185EB, 0x4F7C7B57, 0xCFBFA1C8, 0xC2B3293D),
)


def ell(a: Words, b: Words, immediate: int) -> Words:
    x = a ^ b
    return rotate_right(x ^ x << np.uint32(16), 16)


def rcon(a: Words, b: Words, immediate: int) -> Words:
    return a ^ np.uint32(_CONSTANTS[immediate])


def _alzette(x: Words, y: Words, constant: int) -> tuple[Words, Words]:
    for y_rotation, x_rotation in ((31, 24), (17, 17), (0, 31), (24, 16)):
        x = x + rotate_right(y, y_rotation)
        y = y ^ rotate_right(x, x_rotation)
        x = x ^ np.uint32(constant)
    return x, y


def enci_x(a: Words, b: Words, immediate: int) -> Words:
    return _alzette(a, b, _CONSTANTS[immediate])[0]


def enci_y(a: Words, b: Words, immediate: int) -> Words:
    return _alzette(a, b, _CONSTANTS[immediate])[1]


INSTRUCTIONS = (
    Operation("sparkle.ell", ell, linear=True),
    Operation("sparkle.rcon", rcon, registers=1, immediates=len(_CONSTANTS), linear=True),
    Operation("sparkle.whole.enci.x", enci_x, immediates=len(_CONSTANTS)),
    Operation("sparkle.whole.enci.y", enci_y, immediates=len(_CONSTANTS)),
)
