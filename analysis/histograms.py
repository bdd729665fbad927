"""A histogram of every sample, for each class of traces."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch
from leaklab.analysis.arrays import Doubles, grown, members, trace_major

BINS = 32

_VALUES_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Bins:
    """Equal bins for each sample. The outer two take everything beyond them."""

    centres: Doubles
    widths: Doubles

    @staticmethod
    def covering(pilot: NDArray[Any]) -> "Bins":
        """About four standard deviations each way. Integers get bins of whole numbers."""
        pilot = grown(pilot, 1)
        centres = np.sort(pilot, axis=0)[len(pilot) // 2].astype(np.float64)
        widths = 8 * pilot.std(axis=0, dtype=np.float64) / BINS
        if pilot.dtype.kind != "f":
            return Bins(centres, np.maximum(np.round(widths), 1))
        return Bins(centres, np.maximum(widths, 1e-9 * np.abs(centres) + 1e-30))

    def of(self, samples: NDArray[Any], start: int) -> NDArray[np.intp]:
        """The bin of each value. The first column is sample `start`."""
        span = slice(start, start + samples.shape[1])
        centres = grown(self.centres[span], samples.shape[1])
        widths = grown(self.widths[span], samples.shape[1])
        places = (samples - centres) / np.where(widths > 0, widths, 1) + (BINS + 1) / 2
        return np.asarray(np.clip(places, 0, BINS - 1, out=places), np.intp)


class Histograms:
    """Counts, so merging is exact. A sample that a trace lacks counts as zero."""

    def __init__(self, classes: int, bins: Bins) -> None:
        self._bins = bins
        self._traces = np.zeros(classes, np.int64)
        self.counts = np.zeros((classes, BINS, 0), np.int64)

    def add(self, batch: TraceBatch) -> None:
        if batch.classes is None:
            raise TypeError("expected a batch with classes")
        self._grow(int(batch.classes.max(initial=0)) + 1, batch.samples.shape[1])
        samples = grown(trace_major(batch.samples), 0, self.counts.shape[2])
        for number, rows in members(batch.classes):
            self._traces[number] += len(rows)
            step = max(1, _VALUES_AT_ONCE // len(rows))
            for start in range(0, samples.shape[1], step):
                cells = self._bins.of(samples[rows, start : start + step], start)
                width = cells.shape[1]
                cells += np.arange(width) * BINS
                found = np.bincount(cells.ravel("K"), minlength=width * BINS)
                self.counts[number, :, start : start + step] += found.reshape(width, BINS).T

    def merge(self, other: "Histograms") -> None:
        """Both must have the same bins."""
        self._grow(len(other.counts), other.counts.shape[2])
        other._grow(len(self.counts), self.counts.shape[2])
        self._traces += other._traces
        self.counts += other.counts

    def _grow(self, classes: int, samples: int) -> None:
        known = self.counts.shape[2]
        self._traces, self.counts = (
            grown(self._traces, classes),
            grown(self.counts, classes, samples),
        )
        if samples > known:
            bins_of_zero = self._bins.of(np.zeros((1, samples - known)), known)[0]
            self.counts[:, bins_of_zero, np.arange(known, samples)] = self._traces[:, None]
