"""The chi-squared test, which compares whole distributions and not one moment."""

import numpy as np
import scipy
from numpy.typing import NDArray

from leaklab.analysis.arrays import Doubles, ratio

FEWEST_EXPECTED = 5
"""Neighbouring bins are joined until the smaller class expects so many traces in each."""


def chi_squared_test(counts: NDArray[np.int64]) -> Doubles:
    """From (classes, bins, samples), the |t| that is as unlikely: (fixed classes, samples)."""
    return np.array([_as_t(*statistic(counts[[0, k]])) for k in range(1, len(counts))])


def statistic(table: NDArray[np.int64]) -> tuple[Doubles, NDArray[np.int64]]:
    """Of two classes' (2, bins, samples): each sample's statistic and degrees of freedom.

    It is the smaller of Pearson's and the likelihood ratio's. Far out in the tail, the first
    overstates a bin that is too full and the second one that is too empty.
    """
    sizes = table.sum(axis=1, keepdims=True)
    shares = sizes / sizes.sum(axis=0)
    observed = _joined(table, FEWEST_EXPECTED / shares.min(axis=0)[0])
    totals = observed.sum(axis=0)
    expected = shares * totals
    pearson = ratio((observed - expected) ** 2, expected).sum(axis=(0, 1))
    likelihood = 2 * scipy.special.xlogy(observed, ratio(observed, expected)).sum(axis=(0, 1))
    return np.maximum(np.minimum(pearson, likelihood), 0), (totals > 0).sum(axis=0) - 1


def _joined(table: NDArray[np.int64], fewest: Doubles) -> Doubles:
    """Fills groups from the left. One is closed when it and all the rest are both large enough."""
    joined = np.zeros(table.shape)
    remaining = table.sum(axis=(0, 1))
    waiting = np.zeros_like(table[:, 0])
    for number in range(table.shape[1]):
        waiting += table[:, number]
        remaining -= table[:, number].sum(axis=0)
        closed = (remaining == 0) | (np.minimum(waiting.sum(axis=0), remaining) >= fewest)
        joined[:, number] = waiting * closed
        waiting *= ~closed
    return joined


def _as_t(value: Doubles, freedom: NDArray[np.int64]) -> Doubles:
    k = np.maximum(freedom, 1)
    p = scipy.special.chdtrc(k, value)
    # Where p underflows, the leading term of its logarithm takes over.
    half = np.maximum(value, 1) / 2
    far = (k / 2 - 1) * np.log(half) - half - scipy.special.gammaln(k / 2)
    log_p = np.where(p > 1e-300, np.log(np.maximum(p, 1e-300)), far)
    return np.where(freedom > 0, np.abs(scipy.special.ndtri_exp(log_p - np.log(2))), 0)
