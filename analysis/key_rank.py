"""How many keys rank before the right one, without listing them.

A key's cost is the sum of its pieces' costs, so the histogram of all keys' costs is the convolution
of the pieces' histograms (Glowacz, Grosso, Poussier, Schüth and Standaert, FSE 2015).
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab.analysis.arrays import Doubles

_WANTED_BITS = 1.0
_FIRST_BINS, _MOST_BINS = 256, 1 << 16
_MOST_WORK = 1 << 31


class Bits(NamedTuple):
    """Logarithms to base 2 of a number of keys."""

    lower: float
    estimate: float
    upper: float


def rank_of(fits: Doubles, right: NDArray[Any]) -> Bits:
    """Certain bounds on how many keys fit at least as well as the right one, itself included.

    `fits` are (pieces, guesses). The bounds close in until they are a bit apart.
    """
    costs = fits[np.arange(len(fits)), right][:, None] - fits
    budget = -costs.min(axis=1).sum()
    if budget == 0:
        tied = float(np.log2((costs == 0).sum(axis=1)).sum())
        return Bits(tied, tied, tied)
    # A guess that costs more than all the others can save is in no better key.
    scaled = np.minimum(costs / budget, 2)
    most = min(_MOST_BINS, _MOST_WORK // fits.size)
    bins = min(most, max(_FIRST_BINS, 16 * len(fits)))
    while True:
        lower, upper = (_count(rounded(scaled * bins)) for rounded in (np.ceil, np.floor))
        if upper - lower <= _WANTED_BITS or bins == most:
            return Bits(lower, (lower + upper) / 2, upper)
        bins = min(most, int(1.2 * bins * (upper - lower) / _WANTED_BITS))


def _count(steps: Doubles) -> float:
    """Of the keys whose pieces' steps add up to at most zero."""
    bins = (steps - steps.min(axis=1, keepdims=True)).astype(np.intp)
    length, kind = 1 - int(steps.min(axis=1).sum()), _counting_type(steps)
    histograms = (np.bincount(row[row < length]).astype(kind) for row in bins)
    return float(np.log2(_convolved(histograms, length).sum()))


def _counting_type(fits: Doubles) -> type[np.floating[Any]]:
    bits = len(fits) * np.log2(fits.shape[1])
    return np.float64 if bits < np.finfo(np.float64).maxexp - 1 else np.longdouble


def _convolved(histograms: Iterable[NDArray[Any]], length: int) -> NDArray[Any]:
    """Term by term: a Fourier transform would drown the few best keys in the rounding of all."""
    counts = np.ones(1)
    for histogram in histograms:
        filled = np.flatnonzero(histogram)
        if len(histogram) * len(counts) < len(filled) * (4 * len(counts) + 8000):
            counts = np.convolve(counts, histogram)[:length]
            continue
        sums = np.zeros(len(counts) + len(histogram) - 1, histogram.dtype)[:length]
        for place in filled.tolist():
            part = counts[: len(sums) - place]
            sums[place : place + len(part)] += histogram[place] * part
        counts = sums
    return counts
