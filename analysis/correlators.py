"""The sums from which every guess's correlation with some columns follows."""

from collections.abc import Iterator
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch
from leaklab.analysis.columns import selected
from leaklab.analysis.covariance import Covariance
from leaklab.analysis.curves import Strengths
from leaklab.analysis.intermediates import values_of
from leaklab.analysis.label_sums import LabelSums, Peaks
from leaklab.analysis.targets.base import AttackTarget

_HYPOTHESES_AT_ONCE = 1 << 22


class Correlator(Protocol):
    def add(self, batch: TraceBatch) -> None: ...
    def peaks(self) -> Peaks: ...


class XorCorrelator:
    def __init__(self, target: AttackTarget, width: int, jobs: int) -> None:
        assert target.xor_tables is not None
        self._target, self._tables = target, target.xor_tables.astype(np.float64)
        self._sums = LabelSums(target.shape[0], width, jobs)

    def add(self, batch: TraceBatch) -> None:
        self._sums.add(batch.samples, self._target.labels(values_of(batch)))

    def merge(self, other: Self) -> None:
        self._sums.merge(other._sums)

    def peaks(self) -> Peaks:
        return self._sums.xor_peaks(self._tables)

    def strengths(self) -> Iterator[Strengths]:
        return self._sums.xor_strengths(self._tables)


class GeneralCorrelator:
    def __init__(self, target: AttackTarget, width: int) -> None:
        self._target = target
        self._covariance = Covariance(int(np.prod(target.shape)), width)

    def add(self, batch: TraceBatch) -> None:
        for samples, hypotheses in with_hypotheses(self._target, batch):
            self._covariance.add(samples, hypotheses)

    def merge(self, other: Self) -> None:
        self._covariance.merge(other._covariance)

    def peaks(self) -> Peaks:
        correlations, columns = self._covariance.peaks()
        return Peaks(correlations.reshape(self._target.shape), columns.reshape(self._target.shape))

    def strengths(self) -> Iterator[Strengths]:
        return self._covariance.strengths(self._target.shape)


def correlator_for(target: AttackTarget, width: int, jobs: int) -> Correlator:
    if target.xor_tables is None:
        return GeneralCorrelator(target, width)
    return XorCorrelator(target, width, jobs)


def with_hypotheses(
    target: AttackTarget, batch: TraceBatch
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """The batch in pieces: their samples, and their (traces, hypotheses)."""
    step = max(256, _HYPOTHESES_AT_ONCE // int(np.prod(target.shape)))
    for start in range(0, len(batch), step):
        piece = selected(batch, slice(start, start + step))
        yield piece.samples, target.hypotheses(values_of(piece)).reshape(len(piece), -1)
