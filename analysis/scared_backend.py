"""A second opinion: the same analyses on scared's accumulators, in float64.

They sum raw squares, so they get the samples measured from a first trace. No statistic changes by
that, and a constant sample then stays exactly constant.
"""

import importlib
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch
from leaklab._errors import ToolError
from leaklab.analysis.arrays import ALL, Doubles, grown, members
from leaklab.analysis.correlators import with_hypotheses
from leaklab.analysis.label_sums import Peaks
from leaklab.analysis.targets.base import AttackTarget


def load_scared() -> ModuleType:
    try:
        return importlib.import_module("scared")
    except ImportError as error:
        raise ToolError(
            f"--backend scared cannot import scared ({error}). Install it with: pip install scared"
        ) from None


class ScaredSums:
    """Its loops have threads of their own, and must be called from one thread at a time."""

    def __init__(self, origin: NDArray[Any]) -> None:
        self._origin = origin.astype(np.float64)
        self._accumulators: list[Any] = []
        self.counts = np.zeros(0, np.int64)
        self._grow(2)

    @property
    def samples(self) -> int:
        return len(self._origin)

    def add(self, batch: TraceBatch) -> None:
        assert batch.classes is not None
        self._grow(int(batch.classes.max(initial=0)) + 1)
        for number, rows in members(batch.classes):
            self._accumulators[number].update(batch.samples[rows] - self._origin)
            self.counts[number] += len(rows)

    def merge(self, other: "ScaredSums") -> None:
        self._grow(len(other.counts))
        self.counts += grown(other.counts, len(self.counts))
        for mine, theirs in zip(self._accumulators, other._accumulators, strict=False):
            mine.sum += theirs.sum
            mine.sum_squared += theirs.sum_squared
            mine.processed_traces += theirs.processed_traces

    def means_and_variances(self, part: slice = ALL, /) -> tuple[Doubles, Doubles]:
        """scared divides by n, which is corrected here."""
        for accumulator in self._accumulators:
            accumulator.compute()
        means = np.array([accumulator.mean for accumulator in self._accumulators])
        variances = np.maximum([accumulator.var for accumulator in self._accumulators], 0)
        correction = (self.counts / (self.counts - 1))[:, None]
        return (self._origin + means)[:, part], variances[:, part] * correction

    def _grow(self, classes: int) -> None:
        self.counts = grown(self.counts, classes)
        while len(self._accumulators) < classes:
            accumulator = load_scared().ttest.TTestThreadAccumulator(precision="float64")
            accumulator.sum, accumulator.sum_squared = np.zeros((2, self.samples))
            self._accumulators.append(accumulator)


class ScaredCorrelator:
    def __init__(self, target: AttackTarget, _width: int, _jobs: int) -> None:
        self._target = target
        self._distinguisher = load_scared().CPADistinguisher(precision="float64")
        self._origin: Doubles | None = None

    def add(self, batch: TraceBatch) -> None:
        if self._origin is None:
            self._origin = batch.samples[0].astype(np.float64)
        for samples, hypotheses in with_hypotheses(self._target, batch):
            self._distinguisher.update(samples - self._origin, hypotheses.astype(np.float64))

    def peaks(self) -> Peaks:
        with np.errstate(divide="ignore", invalid="ignore"):
            correlations = self._distinguisher.compute()
        np.nan_to_num(correlations, copy=False)  # of a constant sample or hypothesis
        columns = np.array([np.abs(row).argmax() for row in correlations])
        peaks = correlations[np.arange(len(columns)), columns]
        return Peaks(peaks.reshape(self._target.shape), columns.reshape(self._target.shape))
