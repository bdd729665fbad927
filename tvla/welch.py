"""Welch's t-test of each fixed class against the random class, corrected for its many tests."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from leaklab.analysis.arrays import Doubles, in_parts
from leaklab.analysis.sums import Sums

FALSE_ALARM_RATE = 1e-5
"""For a whole test, over all its samples, fixed inputs and looks."""

# A leak of the smallest detectable size crosses the threshold nine times in ten.
_POWER_MARGIN = float(special.ndtri(0.9))


def corrected_threshold(tests: int, degrees_of_freedom: float = math.inf) -> float:
    """The |t| that any of `tests` statistics passes by chance at the false-alarm rate.

    Šidák's correction, as in Ding et al., ePrint 2017/287.

    >>> round(corrected_threshold(5000), 2)
    6.0
    """
    each = -math.expm1(math.log1p(-FALSE_ALARM_RATE) / max(tests, 1))
    return -float(special.stdtrit(min(degrees_of_freedom, 1e10), each / 2))


@dataclass(frozen=True)
class Welch:
    t: NDArray[np.float64]
    """(fixed classes, samples): (fixed mean - random mean) / standard error.

    Where both classes are constant it is 0 if they agree and infinite if not.
    """
    degrees_of_freedom: float
    """The fewest of any sample, so that one threshold serves all."""
    largest_error: float
    """The largest standard error."""

    def threshold(self, tests: int) -> float:
        return corrected_threshold(tests, self.degrees_of_freedom)

    @property
    def max_t(self) -> float:
        return float(max(self.t.max(initial=0), -self.t.min(initial=0)))

    def strongest(self) -> NDArray[np.float64]:
        """(samples,): the t furthest from zero over the fixed classes."""
        chosen: NDArray[np.float64] = self.t[np.abs(self.t).argmax(axis=0), range(self.t.shape[1])]
        return chosen

    def detectable_effect(self, threshold: float) -> float:
        """The difference of means that would probably be found even at the noisiest sample."""
        return (threshold + _POWER_MARGIN) * self.largest_error


def welch(sums: Sums) -> Welch | None:
    """None while any class has fewer than two traces."""
    if sums.counts.min() < 2:
        return None
    t, freedom, error = np.empty((len(sums.counts) - 1, sums.samples)), math.inf, 0.0
    for part in in_parts(sums.samples):
        found = _welch_of(*sums.means_and_variances(part), sums.counts[:, None])
        t[:, part], freedom = found.t, min(freedom, found.degrees_of_freedom)
        error = max(error, found.largest_error)
    return Welch(t, freedom, error)


def _welch_of(means: Doubles, variances: Doubles, counts: NDArray[np.int64]) -> Welch:
    parts = variances / counts
    difference, squared_error = means[1:] - means[0], parts[1:] + parts[0]
    varies = squared_error > 0

    t = np.where(difference == 0, 0.0, np.copysign(np.inf, difference))
    np.divide(difference, np.sqrt(squared_error), out=t, where=varies)
    spread = parts**2 / (counts - 1)
    freedom = squared_error[varies] ** 2 / (spread[1:] + spread[0])[varies]
    return Welch(t, float(freedom.min(initial=np.inf)), math.sqrt(squared_error.max(initial=0)))
