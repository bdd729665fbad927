"""The standard extensions Zbb, Zbkb and Zbkx, each instruction with a protected form."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from leaklab.core.compute.table import Compute, Operation, Words, rotate_left, rotate_right

_OP, _OP_IMM, _SEC_OP, _SEC_OP_IMM = 0x33, 0x13, 0x5B, 0x0B
_PLACES = np.arange(32, dtype=np.uint32)

BITWISE = ("andn", "orn", "xnor")
"""In these, a bit meets only the same bit of the other operand."""


def _binary(
    mnemonic: str,
    funct7: int,
    funct3: int,
    model: Callable[[Words, Words], ArrayLike],
    *,
    registers: int = 2,
    linear: bool = False,
) -> Operation:
    """The protected form has the opcode of sec.add."""
    fields = funct7 << 25 | funct3 << 12
    return Operation(
        mnemonic,
        lambda a, b, _: model(a, b),
        registers=registers,
        linear=linear,
        word=fields | _OP,
        secure_word=fields | _SEC_OP,
    )


def _unary(
    mnemonic: str,
    top: int,
    funct3: int,
    model: Callable[[Words, int], Words],
    *,
    immediates: int = 0,
    linear: bool = False,
) -> Operation:
    """These stand among the shifts, and their protected forms among sec.slli and sec.srli."""
    return Operation(
        mnemonic,
        lambda a, _, immediate: model(a, immediate),
        registers=1,
        immediates=immediates,
        linear=linear,
        word=top << 20 | funct3 << 12 | _OP_IMM,
        secure_word=top << 20 | (6 | funct3 >> 2) << 12 | _SEC_OP_IMM,
        immediate_at=20,
    )


def _bits(words: Words) -> Words:
    return np.asarray(words[:, None] >> _PLACES & 1, np.uint32)


def _wiring(mnemonic: str, top: int, funct3: int, sources: Sequence[int]) -> Operation:
    """Each bit of the result is the one of the operand that `sources` names."""

    def model(a: Words, _: int) -> Words:
        return np.asarray((_bits(a)[:, sources] << _PLACES).sum(axis=1), np.uint32)

    return _unary(mnemonic, top, funct3, model, linear=True)


def _leading_zeros(bits: Words) -> Words:
    return np.asarray((bits.cumsum(axis=1) == 0).sum(axis=1), np.uint32)


def _spread_in_bytes(a: Words, _: int) -> Words:
    return np.asarray((a.view(np.uint8) != 0) * 0xFF, np.uint8).view(np.uint32)


def _looked_up(table: Words, indices: Words, width: int) -> Words:
    result, mask = np.zeros_like(table), (1 << width) - 1
    for place in range(0, 32, width):
        start = (indices >> place & mask) * width
        result |= (table >> (start & 31) & mask) * (start < 32) << place
    return result


def _signed(choose: Callable[..., Words]) -> Callable[[Words, Words], Words]:
    return lambda a, b: choose(a.view(np.int32), b.view(np.int32)).view(np.uint32)


_IN_BOTH = (
    _binary("andn", 0x20, 7, lambda a, b: a & ~b),
    _binary("orn", 0x20, 6, lambda a, b: a | ~b),
    _binary("xnor", 0x20, 4, lambda a, b: a ^ ~b, linear=True),
    _binary("rol", 0x30, 1, rotate_left),
    _binary("ror", 0x30, 5, rotate_right),
    _unary("rori", 0x600, 5, rotate_right, immediates=32, linear=True),
    _wiring("rev8", 0x698, 5, [place ^ 24 for place in range(32)]),
)
ZBB = Compute(
    "zbb",
    ("zbb",),
    (
        *_IN_BOTH,
        _unary("clz", 0x600, 1, lambda a, _: _leading_zeros(_bits(a)[:, ::-1])),
        _unary("ctz", 0x601, 1, lambda a, _: _leading_zeros(_bits(a))),
        _unary("cpop", 0x602, 1, lambda a, _: _bits(a).sum(axis=1)),
        _wiring("sext.b", 0x604, 1, [min(place, 7) for place in range(32)]),
        _wiring("sext.h", 0x605, 1, [min(place, 15) for place in range(32)]),
        _binary("zext.h", 0x04, 4, lambda a, _: a & 0xFFFF, registers=1, linear=True),
        _unary("orc.b", 0x287, 5, _spread_in_bytes),
        _binary("min", 0x05, 4, _signed(np.minimum)),
        _binary("minu", 0x05, 5, np.minimum),
        _binary("max", 0x05, 6, _signed(np.maximum)),
        _binary("maxu", 0x05, 7, np.maximum),
    ),
)
ZBKB = Compute(
    "zbkb",
    ("zbkb", "zbkx"),
    (
        *_IN_BOTH,
        _binary("pack", 0x04, 4, lambda a, b: a & 0xFFFF | b << 16, linear=True),
        _binary("packh", 0x04, 7, lambda a, b: a & 0xFF | (b & 0xFF) << 8, linear=True),
        _wiring("brev8", 0x687, 5, [place ^ 7 for place in range(32)]),
        _wiring("zip", 0x08F, 1, [place // 2 + 16 * (place % 2) for place in range(32)]),
        _wiring("unzip", 0x08F, 5, [2 * (place % 16) + place // 16 for place in range(32)]),
        _binary("xperm4", 0x14, 2, lambda a, b: _looked_up(a, b, 4)),
        _binary("xperm8", 0x14, 4, lambda a, b: _looked_up(a, b, 8)),
    ),
)
