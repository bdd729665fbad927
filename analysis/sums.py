"""Exact first and second moments of integer samples, for each class of traces."""

from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from leaklab import _native
from leaklab._batch import TraceBatch
from leaklab.analysis.arrays import ALL, Doubles, grown


class Sums(Protocol):
    """What a first-order t-test needs of an accumulator."""

    counts: NDArray[np.int64]

    @property
    def samples(self) -> int: ...
    def add(self, batch: TraceBatch) -> None: ...
    def merge(self, other: Self) -> None: ...
    def means_and_variances(self, part: slice = ..., /) -> tuple[Doubles, Doubles]: ...


class StreamedSums(Protocol):
    def sink(self, classes: NDArray[np.uint8], first_lane: int, samples: int) -> _native.RowSink:
        """Counts these traces, and returns what takes their samples."""


class ClassSums:
    """Counts, sums and sums of squares. They are integers, so merging is exact in any order.

    Batches may differ in width: a sample that a trace lacks counts as zero. Squares may wrap
    around 2^64 and still give the exact variance, for any samples up to 1.7e10 traces a class.
    """

    def __init__(self, classes: int) -> None:
        self.counts = np.zeros(classes, np.int64)
        self._sums = np.zeros((classes, 0), np.uint64)
        self._squares = np.zeros((classes, 0), np.uint64)

    @property
    def samples(self) -> int:
        return int(self._sums.shape[1])

    def add(self, batch: TraceBatch) -> None:
        if batch.classes is None or batch.samples.dtype not in (np.uint8, np.uint16):
            raise TypeError(f"expected classes and 8- or 16-bit samples, got {batch.samples.dtype}")
        rows = batch.samples.T
        if rows.strides[1] != rows.itemsize:
            rows = np.ascontiguousarray(rows)
        self.sink(batch.classes, 0, len(rows)).pour(rows)

    def sink(self, classes: NDArray[np.uint8], first_lane: int, samples: int) -> _native.RowSink:
        self._widen(samples)
        sink = _native.SumSink(classes, first_lane, self._sums, self._squares)
        self.counts += np.bincount(classes, minlength=len(self.counts))
        return sink

    def merge(self, other: "ClassSums") -> None:
        self._widen(other.samples)
        self.counts += other.counts
        self._sums[:, : other.samples] += other._sums
        self._squares[:, : other.samples] += other._squares

    def means_and_variances(self, part: slice = ALL, /) -> tuple[Doubles, Doubles]:
        """Each (classes, samples). Variances divide by n - 1, so each class needs two traces."""
        counts = self.counts.astype(np.uint64)[:, None]
        # Moving the origin next to the mean, in integers, leaves nothing to cancel in floats.
        sums = self._sums[:, part]
        origin = np.array([row // count for row, count in zip(sums, counts.flat, strict=True)])
        rest = sums - origin * counts
        squares = self._squares[:, part] - origin * (sums + rest)
        offset = rest / counts
        return origin + offset, (squares - rest * offset) / (counts - 1)

    def _widen(self, samples: int) -> None:
        self._sums, self._squares = grown(self._sums, 0, samples), grown(self._squares, 0, samples)
