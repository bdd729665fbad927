"""Matches traces against a profile, and adds up the evidence for each guess."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leaklab import _progress
from leaklab._batch import TraceBatch, map_in_order
from leaklab._errors import InputError
from leaklab.analysis import masks
from leaklab.analysis.arrays import Doubles
from leaklab.analysis.columns import Cropper, Pass, PassReader, selected
from leaklab.analysis.intermediates import values_of
from leaklab.analysis.key_recovery import CHANCE_OF_NOISE, checkpoints
from leaklab.analysis.profiling import Profile
from leaklab.analysis.standing import Attacks, Standing
from leaklab.analysis.targets.base import AttackTarget

_VALUES_AT_ONCE = 1 << 20
_FEWEST_AT_ONCE = 32
_STEPS, _MOST_STEPS = (1, 2, 3, 5, 7), 30
# Below it lies the rounding of joined shares; and one wild trace must not rule a guess out.
_SMALLEST_PROBABILITY = 1e-12


def noise_level(guesses: int) -> float:
    """The score, in bits, that traces of something else seldom give any guess of a part.

    A guess's likelihood ratio then has the mean 1, however wrong the templates are, so Markov's
    inequality bounds it.
    """
    return float(np.log2(guesses / CHANCE_OF_NOISE))


@dataclass(frozen=True)
class TemplateAttack:
    target: AttackTarget
    profile: Profile
    jobs: int

    def run(
        self, crop: Cropper, runs: Sequence[range], description: str, *, keep_history: bool
    ) -> Attacks:
        samples, (parts, _, guesses) = self.profile.samples, self.target.shape
        reader = PassReader(crop, Pass(samples, None, samples.start), len(runs[0]), self.jobs)
        step = max(_FEWEST_AT_ONCE, _VALUES_AT_ONCE // (parts * max(guesses, self.target.classes)))
        attacks: Attacks = []
        with _progress.task(description, sum(map(len, runs))) as advance:
            for run in runs:
                fits = np.zeros((parts, guesses))
                stops = checkpoints(len(run), _STEPS, _MOST_STEPS) if keep_history else [len(run)]
                attacks.append([])
                for start, stop in itertools.pairwise([0, *stops]):
                    for block in reader.blocks(run[start:stop]):
                        starts = range(0, len(block), step)
                        pieces = (selected(block, slice(first, first + step)) for first in starts)
                        fits = sum(map_in_order(self._fits, pieces, self.jobs), fits)
                        advance(len(block))
                    attacks[-1].append(self._standing(stop, fits))
        return attacks

    def _fits(self, batch: TraceBatch) -> Doubles:
        """(parts, guesses): the logarithm of each guess's likelihood over the mean of them all."""
        guessed = self.target.intermediates(values_of(batch))
        rows = np.arange(len(batch))[:, None] * self.target.classes
        fits = np.empty(guessed.shape[1:])
        for part, numbers in enumerate(self.profile.shares):
            with np.errstate(over="ignore", invalid="ignore"):  # refused below
                shares = [self.profile.templates[n].probabilities(batch.samples) for n in numbers]
            value = masks.joined(shares, add=self.target.shares_add) if shares[1:] else shares[0]
            likelihoods = np.maximum(value.take(rows + guessed[:, part]), _SMALLEST_PROBABILITY)
            of_means = np.log(likelihoods.mean(axis=1)).sum()
            fits[part] = np.log(likelihoods, out=likelihoods).sum(axis=0) - of_means
        if not np.isfinite(fits).all():
            raise InputError("The samples are too large to match. Record both sets alike.")
        return fits

    def _standing(self, traces: int, fits: Doubles) -> Standing:
        scores, profile = fits / np.log(2), self.profile
        peaks = profile.samples.start + profile.snr[profile.shares[:, 0]].argmax(axis=1)
        samples = np.repeat(peaks[:, None], fits.shape[1], axis=1)
        above_noise = scores > noise_level(fits.shape[1])
        return Standing(traces, scores, fits, above_noise, samples, np.zeros_like(samples))
