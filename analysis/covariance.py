"""The covariance of any hypotheses with every sample, for attacks that label sums cannot serve."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab.analysis.arrays import Doubles, ratio, require_single_precision
from leaklab.analysis.curves import Strengths

_STRIP, _ROWS = 512, 64


class _Side:
    """The means and the sums of squared deviations of some columns."""

    def __init__(self, columns: int) -> None:
        self.means, self.spread = np.zeros(columns), np.zeros(columns)

    def centre(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """Takes these values as its own. The result has a spare row at its end."""
        centred = np.empty((len(values) + 1, values.shape[1]), np.float32)
        for start in range(0, values.shape[1], _STRIP):
            span = slice(start, start + _STRIP)
            # From the first trace, so that a constant is exactly zero.
            part = np.subtract(values[:, span], values[0, span], dtype=np.float64)
            offset = part.mean(axis=0)
            part -= offset
            self.means[span] = values[0, span] + offset
            self.spread[span] = np.einsum("ij,ij->j", part, part)
            require_single_precision(self.spread[span])
            centred[:-1, span] = part
        return centred

    def merge(self, other: "_Side", mine: int, theirs: int) -> Doubles:
        """Returns the step between the means, scaled so that its square joins the spreads."""
        step = other.means - self.means
        self.means += step * (theirs / (mine + theirs))
        step *= np.sqrt(mine * theirs / (mine + theirs))
        self.spread += other.spread + step**2
        return step


class Covariance:
    """Each batch is centred in double precision, so its product can run in single precision."""

    def __init__(self, hypotheses: int, samples: int) -> None:
        self.traces = 0
        self._hypotheses, self._samples = _Side(hypotheses), _Side(samples)
        self._products = np.zeros((hypotheses, samples))

    def add(self, samples: NDArray[Any], hypotheses: NDArray[Any]) -> None:
        """(traces, samples) and (traces, hypotheses)."""
        if not len(samples):
            return
        factors = []
        for side, values in ((self._hypotheses, hypotheses), (self._samples, samples)):
            batch = _Side(values.shape[1])
            centred = batch.centre(values)
            centred[-1] = side.merge(batch, self.traces, len(values))
            factors.append(centred)
        for start in range(0, len(self._products), _STRIP):
            span = slice(start, start + _STRIP)
            self._products[span] += factors[0][:, span].T @ factors[1]
        self.traces += len(samples)

    def merge(self, other: "Covariance") -> None:
        sides = ((self._hypotheses, other._hypotheses), (self._samples, other._samples))
        steps, sample_steps = (
            ours.merge(theirs, self.traces, other.traces) for ours, theirs in sides
        )
        for row, added, step in zip(self._products, other._products, steps, strict=True):
            row += added + step * sample_steps
        self.traces += other.traces

    def peaks(self) -> tuple[Doubles, NDArray[np.int64]]:
        """Each hypothesis's correlation furthest from zero, and its sample."""
        weights = ratio(np.ones(1), np.sqrt(self._samples.spread))
        strips = np.split(self._products, range(_ROWS, len(self._products), _ROWS))
        columns = np.concatenate([np.abs(strip * weights).argmax(axis=1) for strip in strips])
        peaks = self._products[np.arange(len(columns)), columns] * weights[columns]
        return ratio(peaks, np.sqrt(self._hypotheses.spread)), columns

    def strengths(self, shape: tuple[int, int, int]) -> Iterator[Strengths]:
        """The hypotheses are (parts, models, guesses)."""
        weights = ratio(np.ones(1), np.sqrt(self._samples.spread))
        scales = ratio(np.ones(1), np.sqrt(self._hypotheses.spread)).reshape(*shape, 1)
        for products, scale in zip(self._products.reshape(*shape, -1), scales, strict=True):
            yield (np.abs(products * scale).max(axis=0) * weights).astype(np.float32)
