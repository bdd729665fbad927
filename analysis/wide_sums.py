"""Sums of samples for each value of variables that are wider than a byte."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab import _native
from leaklab.analysis.arrays import Doubles, ratio, require_single_precision, trace_major
from leaklab.analysis.label_sums import signal_to_noise


def gathered(
    samples: NDArray[Any],
    points: NDArray[np.intp],
    origin: Doubles,
    labels: NDArray[Any],
    sums: Doubles,
) -> NDArray[np.float32]:
    """Some points of each trace, from their origins. It also adds them to their label's `sums`."""
    chosen = np.empty((len(samples), len(points)), np.float32)
    wide = np.ascontiguousarray(labels, np.uint16)
    _native.gather_labelled(trace_major(samples), points, origin, wide, sums, chosen)
    return chosen


class WideSums:
    """What `LabelSums` is for the SNR of bytes."""

    def __init__(self, variables: int, samples: int, classes: int, origin: Doubles) -> None:
        self.counts, self._origin = np.zeros((variables, classes)), origin.astype(np.float64)
        self._sums, self._squares = np.zeros((variables, classes, samples)), np.zeros(samples)

    def add(self, samples: NDArray[Any], labels: NDArray[Any]) -> None:
        centred = samples - self._origin
        self._squares += np.einsum("ij,ij->j", centred, centred)
        for sums, counts, column in zip(self._sums, self.counts, labels.T, strict=True):
            gathered(samples, np.arange(len(self._origin)), self._origin, column, sums)
            counts += np.bincount(column, minlength=len(counts))

    def merge(self, other: "WideSums") -> None:
        """Of sums from the same origin."""
        self._sums += other._sums
        self._squares += other._squares
        self.counts += other.counts

    def snr(self) -> Doubles:
        require_single_precision(self._squares)
        between = np.einsum("vl,vls,vls->vs", ratio(np.ones(1), self.counts), *[self._sums] * 2)
        of_mean = self._sums[0].sum(axis=0) ** 2 / self.counts[0].sum()
        return signal_to_noise(between - of_mean, self._squares - of_mean, self.counts)
