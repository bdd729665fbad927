"""The samples that crossed the threshold, and whether a second run confirms them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from leaklab.tvla.design import FixedVersusRandom
from leaklab.tvla.welch import Welch

_Run = TypeVar("_Run", bound=Welch)

CONFIRMING_LENGTHS = (1, 4)
"""A leak that barely crossed often fails a run of the same length. Four times as many double t."""


@dataclass(frozen=True)
class Crossings:
    """The samples at which a test passed its threshold, for some fixed input."""

    samples: NDArray[np.intp]
    t: NDArray[np.float64]
    """(fixed classes, those samples), and zero where that class did not cross."""

    @staticmethod
    def of(statistic: Welch, threshold: float) -> "Crossings":
        crossed = np.abs(statistic.t) > threshold
        samples = np.flatnonzero(crossed.any(axis=0))
        return Crossings(samples, np.where(crossed, statistic.t, 0)[:, samples])

    def without(self, samples: NDArray[np.intp]) -> "Crossings":
        kept = ~np.isin(self.samples, samples)
        return Crossings(self.samples[kept], self.t[:, kept])

    def threshold_again(self, again: Welch) -> float:
        """A second run repeats only the tests that crossed, so it is corrected for those."""
        return again.threshold(int(np.count_nonzero(self.t)))

    def confirmed(self, again: Welch) -> NDArray[np.bool_]:
        """Where an independent run crosses for the same input with the same sign.

        Its first columns are these samples.
        """
        t = again.t[:, : len(self.samples)]
        agrees = (np.sign(t) == np.sign(self.t)) & (np.abs(t) > self.threshold_again(again))
        return np.asarray(agrees.any(axis=0))


def confirm(
    crossings: Crossings,
    repeat: Callable[[FixedVersusRandom, int], _Run | None],
    design: FixedVersusRandom,
    lengths: Sequence[int] = CONFIRMING_LENGTHS,
) -> tuple[NDArray[np.bool_], _Run | None]:
    """Which crossings are confirmed, and the run that did so.

    `repeat` tests new traces of a design, so many times as many. If a rare class falls short there
    is no statistic, and so nothing speaks against the crossings.
    """
    for length in lengths:
        design = design.repeated()
        if (again := repeat(design, length)) is None:
            return np.ones(len(crossings.samples), np.bool_), None
        if (confirmed := crossings.confirmed(again)).any():
            return confirmed, again
    return np.zeros(len(crossings.samples), np.bool_), None
