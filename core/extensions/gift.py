"""GIFT-128 for GIFT-COFB: two instructions for the bit-sliced form, and six for the fix-sliced."""

from functools import partial

from leaklab.core.compute.bits import as_words, gather, rotate_fields, swap_within
from leaklab.core.compute.table import Operation, Words, rotate_right

_PHASES = 5


def _perm_bits(words: Words, times: int = 1) -> Words:
    """PermBits on slice 3. Five of them change nothing."""
    for _ in range(times % _PHASES):
        words = gather(words, [4 * cell + bit for bit in (3, 2, 1, 0) for cell in range(8)])
    return words


def permbits_step(a: Words, b: Words, immediate: int) -> Words:
    return rotate_right(_perm_bits(a), immediate)


def key_updstd(a: Words, b: Words, immediate: int) -> Words:
    """The key schedule's update of one word."""
    return as_words(rotate_fields(a, 16, 2) & 0xFFFF_0000 | rotate_fields(a, 16, 12) & 0xFFFF)


def key_reorg(a: Words, b: Words, immediate: int) -> Words:
    """Moves a round key to where the state is after the round of that phase."""
    return _perm_bits(a, -1 - immediate)


def key_updfix(a: Words, b: Words, immediate: int) -> Words:
    """Two updates, or three for an odd immediate, of a key in the layout of phase immediate / 2."""
    phase, is_odd = divmod(immediate, 2)
    word = _perm_bits(a, 1 + phase)
    for _ in range(2 + is_odd):
        word = key_updstd(word, b, 0)
    return key_reorg(word, b, phase)


def swapmove(a: Words, b: Words, immediate: int) -> Words:
    """`b` is a mask. While it is public, this is linear in `a`."""
    return swap_within(a, b, immediate)


def _rori(width: int, a: Words, b: Words, immediate: int) -> Words:
    return rotate_fields(a, width, immediate)


INSTRUCTIONS = (
    Operation("gift.rori.n", partial(_rori, 4), registers=1, immediates=4, linear=True),
    Operation("gift.rori.b", partial(_rori, 8), registers=1, immediates=8, linear=True),
    Operation("gift.rori.h", partial(_rori, 16), registers=1, immediates=16, linear=True),
    Operation("gift.permbits.step", permbits_step, registers=1, immediates=32, linear=True),
    Operation("gift.swapmove", swapmove, immediates=32, protected=True),
    Operation("gift.key.updstd", key_updstd, registers=1, linear=True),
    Operation("gift.key.reorg", key_reorg, registers=1, immediates=_PHASES - 1, linear=True),
    Operation("gift.key.updfix", key_updfix, registers=1, immediates=2 * _PHASES, linear=True),
)
