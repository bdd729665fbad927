"""The two rotations of Xoodoo's theta, and their sum."""

from leaklab.core.compute.table import Operation, Words, rotate_right


def xorrol(a: Words, b: Words, immediate: int) -> Words:
    return rotate_right(a, 32 - 5) ^ rotate_right(b, 32 - 14)


INSTRUCTIONS = (Operation("xoodyak.xorrol", xorrol, linear=True),)
