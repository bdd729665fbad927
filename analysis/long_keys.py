"""Carries an attack on AES into a second round, where the key has more than 128 bits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from leaklab.analysis.aes import BLOCK
from leaklab.analysis.standing import Attacks, Standing
from leaklab.analysis.targets.aes import AesRound
from leaklab.analysis.targets.base import AttackTarget, Values

# Noise lifts one part in a hundred, and a key schedule predicts one in 256.
_PARTS_BY_CHANCE = 1


class Rounds(NamedTuple):
    attacks: Attacks
    has_whole_key: bool = True
    """If not, the traces give no more than the outer round's key."""


def attack_rounds(
    target: AttackTarget, distinguish: Callable[[AttackTarget], Attacks], example: Values
) -> Rounds:
    """A key of unknown length has 128 bits, unless clear guesses do not fit the known texts."""
    outer = distinguish(target)
    if not isinstance(target, AesRound):
        return Rounds(outer)
    last, sizes = outer[0][-1], target.key_sizes
    if BLOCK in sizes:
        is_refuted = target.explains(target.key_of(last.fits), example) is False
        if len(sizes) == 1 or not (is_refuted and last.clear.all()):
            return Rounds(outer)

    inner = distinguish(target.inner_round(last.best.astype(np.uint8)))
    inner_last = inner[0][-1]

    def key_with(size: int) -> bytes:
        return target.key_of(last.extended(inner_last, target.inner_parts(size)).fits)

    def follows_schedule(size: int) -> bool:
        """Whether it predicts the guesses of the inner round that it was not made from."""
        _, predicted = target.round_guesses(np.frombuffer(key_with(size), np.uint8))
        return int((predicted == inner_last.best).sum()) - (size - BLOCK) > _PARTS_BY_CHANCE

    proven = [size for size in sizes if target.explains(key_with(size), example)]
    has_whole_key = bool(proven) or int(inner_last.clear.sum()) > _PARTS_BY_CHANCE
    if len(sizes) > 1 and not has_whole_key:
        return Rounds(outer, has_whole_key=False)
    size = next(iter([*proven, *filter(follows_schedule, sizes), sizes[-1]]))

    def whole(first: Standing, second: Standing) -> Standing:
        """The inner round rests on the final guesses, which an earlier attack may have lacked."""
        second = second if (first.best == last.best).all() else second.knowing_nothing()
        return first.extended(second, target.inner_parts(size))

    pairs = zip(outer, inner, strict=True)
    return Rounds([list(map(whole, firsts, seconds)) for firsts, seconds in pairs], has_whole_key)
