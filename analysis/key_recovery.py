"""One attack on one source of traces, from correlations to a result."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leaklab._errors import InputError
from leaklab._results.analysis import CpaResult, KeyPart, Ranking
from leaklab._results.details import CorrelationCurves
from leaklab.analysis.arrays import Doubles
from leaklab.analysis.columns import Cropper
from leaklab.analysis.cpa import Attack, Correlations
from leaklab.analysis.curves import Curves
from leaklab.analysis.stored import TraceOrigin
from leaklab.analysis.targets.base import Values

FEWEST_TRACES = 3


@dataclass(frozen=True)
class KeyRecovery:
    attack: Attack
    traces: int
    known_key: bytes | None
    repeats: int = 1
    backend: str = "leaklab"
    will_be_drawn: bool = True

    def run(
        self,
        crop: Cropper,
        example: Values,
        origin: TraceOrigin,
        notes: Callable[[], tuple[str, ...]] = tuple,
    ) -> CpaResult:
        """`example` has some inputs and outputs to try the key on. `notes` is asked at the end."""
        attack, target, source = self.attack, self.attack.target, origin["source"]
        if self.traces < FEWEST_TRACES * self.repeats:
            fewer = " or fewer --repeats" if self.repeats > 1 else ""
            raise InputError(
                f"An attack needs at least {FEWEST_TRACES} traces, and {source} gives it "
                f"{self.traces // self.repeats}. Use more traces{fewer}."
            )
        each = self.traces // self.repeats
        pieces = [range(k * each, (k + 1) * each) for k in range(self.repeats) if self.repeats > 1]
        runs = [range(self.traces), *pieces]
        curves = attack.new_curves(at_any_cost=self.will_be_drawn)
        whole, *repeated = attack.run(
            crop, runs, f"Attacking {source}", keep_history=bool(self.known_key), curves=curves
        )

        scores = whole[-1].scores
        if not scores.any():
            raise InputError(
                f"Nothing in {source} can correlate: its samples, or the values that {target.name} "
                "predicts, are the same in every trace. Check the capture and --samples."
            )
        key, ranks = target.key_of(scores), self._rankings([whole])
        correct = key == self.known_key if self.known_key else target.explains(key, example)
        failures = [rank.traces for rank in ranks if not rank.success_rate]
        lasting = [rank.traces for rank in ranks if rank.traces > max(failures, default=0)]
        parts = self._parts(whole[-1])
        return CpaResult(
            **origin,
            traces=self.traces,
            samples=len(attack.samples),
            first_sample=attack.samples.start,
            notes=notes(),
            key=key,
            key_correct=correct,
            known_key=self.known_key,
            traces_to_disclosure=min(lasting, default=None),
            parts=parts,
            noise_level=attack.noise_level(self.traces),
            ranks=ranks,
            repeats=self.repeats,
            repeated_ranks=self._rankings(repeated),
            target=target.name,
            model=target.model,
            order=1 if attack.window is None else 2,
            window=attack.window,
            backend=self.backend,
            scores=scores,
            peak_samples=np.take_along_axis(
                whole[-1].samples, np.abs(whole[-1].correlations).argmax(axis=1)[:, None], axis=1
            )[:, 0],
            correlations=self._right_and_best_other(whole),
            curves=_of_the_best(curves, scores) if curves else None,
        )

    def _right_and_best_other(self, standings: list[Correlations]) -> Doubles | None:
        if not self.known_key:
            return None
        scores = np.array([standing.scores for standing in standings])
        right = self.attack.target.guesses_of(self.known_key)
        is_right = np.arange(scores.shape[2]) == right[:, None]
        return np.stack([(scores * chosen).max(axis=2) for chosen in (is_right, ~is_right)], axis=2)

    def _parts(self, last: Correlations) -> tuple[KeyPart, ...]:
        target, noise = self.attack.target, self.attack.noise_level(last.traces)
        ranks = last.ranks(target.guesses_of(self.known_key)) if self.known_key else None
        parts = []
        for part, scores in enumerate(last.scores):
            guess = int(scores.argmax())
            place = part, int(np.abs(last.correlations[part, :, guess]).argmax()), guess
            sample, lag = int(last.samples[place]), int(last.lags[place])
            parts.append(
                KeyPart(
                    guess=guess,
                    score=float(scores[guess]),
                    runner_up=float(np.sort(scores)[-2]),
                    sample=sample,
                    paired_sample=None if self.attack.window is None else sample - lag,
                    above_noise=bool(abs(last.correlations[place]) > noise),
                    rank=None if ranks is None else int(ranks[part]),
                )
            )
        return tuple(parts)

    def _rankings(self, attacks: list[list[Correlations]]) -> tuple[Ranking, ...]:
        if not self.known_key:
            return ()
        target, rankings = self.attack.target, []
        right = target.guesses_of(self.known_key)
        for standings in zip(*attacks, strict=True):
            ranks = np.array([standing.ranks(right) for standing in standings])
            successes = [target.key_of(standing.scores) == self.known_key for standing in standings]
            rankings.append(
                Ranking(
                    traces=standings[0].traces,
                    guessing_entropy=float(ranks.mean()),
                    worst_rank=float(ranks.max(axis=1).mean()),
                    parts_found=float((ranks == 1).sum(axis=1).mean()),
                    success_rate=float(np.mean(successes)),
                )
            )
        return tuple(rankings)


def _of_the_best(curves: Curves, scores: Doubles) -> CorrelationCurves:
    best, others = curves.split(scores.argmax(axis=1))
    return CorrelationCurves(best=best, others=others, samples_per_point=curves.samples_per_point)
