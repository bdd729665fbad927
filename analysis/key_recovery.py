"""From how an attack's guesses stood, to the key, its rank and the fields of a result."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from leaklab._errors import InputError
from leaklab._results.attacks import KeyPart, KeysLeft, Ranking
from leaklab.analysis.aes import BLOCK
from leaklab.analysis.arrays import Doubles
from leaklab.analysis.key_rank import Bits, rank_of
from leaklab.analysis.long_keys import attack_rounds
from leaklab.analysis.standing import Attacks, Standing
from leaklab.analysis.targets.aes import AesRound
from leaklab.analysis.targets.base import AttackTarget, Values

CHANCE_OF_NOISE = 0.01
"""How often noise alone may lift one of a part's guesses over the noise level."""
MAX_REPEATS = 1000


def checkpoints(traces: int, steps: Sequence[int], most: int) -> list[int]:
    """The last `most` of the steps times powers of ten, which end at `traces`."""
    numbers = (step * 10**power for power in itertools.count() for step in steps)
    return [*itertools.takewhile(lambda n: n < traces, numbers), traces][-most:]


class Recovered(TypedDict):
    """The fields that the results of all attacks have."""

    traces: int
    target: str
    key: bytes
    round_key: str | None
    key_correct: bool | None
    known_key: bytes | None
    keys_left: KeysLeft | None
    traces_to_disclosure: int | None
    parts: tuple[KeyPart, ...]
    ranks: tuple[Ranking, ...]
    repeats: int
    repeated_ranks: tuple[Ranking, ...]
    scores: Doubles
    correlations: Doubles | None


@dataclass(frozen=True)
class KeyRecovery:
    target: AttackTarget
    traces: int
    known_key: bytes | None
    repeats: int = 1

    def runs(self, fewest: int, source: str) -> list[range]:
        """The traces of the whole attack, and of each repeat."""
        if self.repeats > 1 and self.known_key is None:
            raise InputError("--repeats ranks the right key, so it needs --key HEX.")
        each = self.traces // self.repeats
        if each < fewest:
            fewer = " or fewer --repeats" if self.repeats > 1 else ""
            raise InputError(
                f"An attack needs at least {fewest} traces, and {source} gives it {each}. Use "
                f"more traces{fewer}."
            )
        pieces = [range(k * each, (k + 1) * each) for k in range(self.repeats) if self.repeats > 1]
        return [range(self.traces), *pieces]

    def run(
        self, distinguish: Callable[[AttackTarget], Attacks], example: Values, *, pairs: bool
    ) -> tuple[Recovered, Standing]:
        """`example` has some inputs and outputs to try the key on."""
        target = self.target
        (whole, *repeated), has_whole_key = attack_rounds(target, distinguish, example)
        last, ranks = whole[-1], self._rankings([whole])
        key, round_key = target.key_of(last.fits), None
        correct = self._is_known_key(last) if self.known_key else target.explains(key, example)
        if not has_whole_key and not correct:
            assert isinstance(target, AesRound)
            key = last.best[:BLOCK].astype(np.uint8).tobytes()
            round_key = "first" if target.at_plaintext else "last"
            if self.known_key:
                may_be_right = (last.ranks(target.guesses_of(self.known_key))[:BLOCK] == 1).all()
            else:
                may_be_right = correct is None or last.clear[:BLOCK].all()
            correct = None if may_be_right else False
        failures = [rank.traces for rank in ranks if not rank.success_rate]
        lasting = [rank.traces for rank in ranks if rank.traces > max(failures, default=0)]
        has_length = round_key is None or len(last.scores) > BLOCK
        recovered = Recovered(
            traces=self.traces,
            target=target.name,
            key=key,
            round_key=round_key,
            key_correct=correct,
            known_key=self.known_key,
            keys_left=self._keys_left(last, correct) if has_length else None,
            traces_to_disclosure=min(lasting, default=None),
            parts=self._parts(last, pairs),
            ranks=ranks,
            repeats=self.repeats,
            repeated_ranks=self._rankings(repeated),
            scores=last.scores,
            correlations=self._right_and_best_other(whole),
        )
        return recovered, last

    def _is_known_key(self, standing: Standing) -> bool:
        """To win a tie is luck."""
        assert self.known_key
        fits = self.target.piece_fits(standing.level_fits(standing.best))
        is_best = fits == fits.max(axis=1, keepdims=True)
        right = self.target.pieces_of(self.known_key)
        return bool(is_best[np.arange(len(fits)), right].all() and is_best.sum() == len(fits))

    def _key_rank(self, standing: Standing) -> Bits:
        assert self.known_key
        fits = standing.level_fits(self.target.guesses_of(self.known_key))
        return rank_of(self.target.piece_fits(fits), self.target.pieces_of(self.known_key))

    def _keys_left(self, last: Standing, correct: bool | None) -> KeysLeft | None:
        if self.known_key or correct:
            bits = self._key_rank(last) if self.known_key else Bits(0, 0, 0)
            return KeysLeft(bits=bits.estimate, lower=bits.lower, upper=bits.upper, certain=True)
        # Estimates from the attack's own probabilities were up to 80 bits high on smooth traces.
        fits = self.target.piece_fits(np.where(last.ruled_out, -1.0, 0.0))
        most = float(np.log2((fits == fits.max(axis=1, keepdims=True)).sum(axis=1)).sum())
        if correct is False and most == 0:  # sure of a wrong key: the model does not fit
            return None
        return KeysLeft(bits=None, lower=0.0, upper=most, certain=False)

    def _right_and_best_other(self, standings: list[Standing]) -> Doubles | None:
        if not self.known_key:
            return None
        scores = np.array([standing.scores for standing in standings])
        is_right = np.arange(scores.shape[2]) == self.target.guesses_of(self.known_key)[:, None]
        sides = (is_right, ~is_right)
        return np.stack([scores.max(axis=2, where=side, initial=-np.inf) for side in sides], axis=2)

    def _parts(self, last: Standing, pairs: bool) -> tuple[KeyPart, ...]:
        ranks = last.ranks(self.target.guesses_of(self.known_key)) if self.known_key else None
        parts, clear, undetermined = [], last.clear, last.undetermined
        for part, guess in enumerate(last.best.tolist()):
            sample = int(last.samples[part, guess])
            parts.append(
                KeyPart(
                    guess=guess,
                    undetermined=bool(undetermined[part]),
                    score=float(last.scores[part, guess]),
                    runner_up=float(np.sort(last.scores[part])[-2]),
                    sample=sample,
                    paired_sample=sample - int(last.lags[part, guess]) if pairs else None,
                    above_noise=bool(clear[part]),
                    rank=None if ranks is None else int(ranks[part]),
                )
            )
        return tuple(parts)

    def _rankings(self, attacks: Attacks) -> tuple[Ranking, ...]:
        if not self.known_key:
            return ()
        right, rankings = self.target.guesses_of(self.known_key), []
        for standings in zip(*attacks, strict=True):
            ranks = np.array([standing.ranks(right) for standing in standings])
            key_ranks = [self._key_rank(standing).estimate for standing in standings]
            rankings.append(
                Ranking(
                    traces=standings[0].traces,
                    guessing_entropy=float(ranks.mean()),
                    worst_rank=float(ranks.max(axis=1).mean()),
                    parts_found=float((ranks == 1).sum(axis=1).mean()),
                    success_rate=float(np.mean(list(map(self._is_known_key, standings)))),
                    bits_left=float(np.mean(key_ranks)),
                )
            )
        return tuple(rankings)
