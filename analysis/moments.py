"""Moments of samples of any type, and of pairs of nearby samples, for each class of traces."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab import _native
from leaklab._batch import TraceBatch, map_in_order, split
from leaklab.analysis.arrays import ALL, Doubles, grown, in_parts, members, trace_major

# Enough for a thread's turn to cost little, in whole blocks of the native loop.
_PRODUCTS_PER_STRIP, _BLOCK_COLUMNS = 1 << 24, 64


class Moments:
    """Sums of powers up to twice `order`, and of products of samples up to `window` apart.

    Each class is measured from its first trace, or the rounded mean of its first few. So an offset
    costs no precision, a constant sample has a variance of exactly zero, and the first two powers
    of 16-bit samples are exact integers.

    Classes are added as they turn up. A sample that a trace lacks counts as zero.
    """

    def __init__(self, classes: int, order: int = 1, window: int = 0) -> None:
        self.order, self.window = order, window
        self.counts = np.zeros(classes, np.int64)
        self._origins = np.zeros((classes, 0))
        self._powers = np.zeros((classes, 2 * order, 0))
        self._pairs = np.zeros((classes, window, 4, 0))

    @property
    def samples(self) -> int:
        return int(self._origins.shape[1])

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self._powers).all())

    def add(self, batch: TraceBatch) -> None:
        if batch.classes is None:
            raise TypeError("expected a batch with classes")
        self._grow(int(batch.classes.max(initial=0)) + 1, batch.samples.shape[1])
        samples = grown(trace_major(batch.samples), 0, self.samples)
        for number, rows in members(batch.classes):
            if not self.counts[number]:
                self._origins[number] = samples[rows[0]]
            _native.add_powers(samples, rows, self._origins[number], self._powers[number])
            self.counts[number] += len(rows)
        if self.window:
            self.add_pairs(samples, batch.classes)

    def add_pairs(self, samples: NDArray[Any], classes: NDArray[np.uint8], jobs: int = 1) -> None:
        """Of traces whose powers it has. Threads take different columns of the one set of sums."""
        samples = grown(trace_major(samples), 0, self.samples)
        blocks = 1 + _PRODUCTS_PER_STRIP // (_BLOCK_COLUMNS * self.window * max(len(samples), 1))
        strips = split(range(self.samples), _BLOCK_COLUMNS * blocks)

        def add(item: tuple[tuple[int, NDArray[np.int64]], range]) -> None:
            (number, rows), strip = item
            origins, pairs = self._origins[number], self._pairs[number]
            _native.add_pairs(samples, rows, origins, pairs, strip.start, strip.stop)

        list(map_in_order(add, itertools.product(members(classes), strips), jobs))

    def sink(self, classes: NDArray[np.uint8], first_lane: int, samples: int) -> _native.RowSink:
        """For integer samples, and without pairs."""
        assert not self.window
        self._grow(int(classes.max(initial=0)) + 1, samples)
        sink = _native.PowerSink(classes, first_lane, self.counts, self._origins, self._powers)
        self.counts += np.bincount(classes, minlength=len(self.counts))
        return sink

    def merge(self, other: "Moments") -> None:
        """Only the pairs within both windows are merged."""
        self._grow(len(other.counts), other.samples)
        other._grow(len(self.counts), self.samples)
        empty = self.counts == 0
        self._origins[empty] = other._origins[empty]
        shift = other._origins - self._origins
        self._powers += other._shifted_powers(shift)
        for lag in range(1, min(self.window + 1, other.window + 1, self.samples)):
            self._pairs[:, lag - 1, :, lag:] += np.stack(other._shifted_pairs(shift, lag), axis=1)
        self.counts += other.counts

    def means_and_variances(self, part: slice = ALL, /) -> tuple[Doubles, Doubles]:
        """Each (classes, samples). Variances divide by n - 1, so each class needs two traces."""
        offsets = self._offsets(part)
        squares = np.maximum(self._powers[:, 1, part] - self._powers[:, 0, part] * offsets, 0)
        return self._origins[:, part] + offsets, squares / (self.counts[:, None] - 1)

    def central(self) -> list[Doubles]:
        """Item p is the mean of (x - its mean)^p, as (classes, samples)."""
        means = self._shifted_powers(-self._offsets()) / self.counts[:, None, None]
        return [np.ones_like(self._origins), *means.swapaxes(0, 1)]

    def centred_products(self, lag: int) -> tuple[Doubles, Doubles]:
        """The mean and the mean square of (x - its mean)(y - its mean), with y `lag` after x.

        Each is (classes, samples - lag).
        """
        products, _, _, squares = self._shifted_pairs(-self._offsets(), lag)
        return products / self.counts[:, None], squares / self.counts[:, None]

    def _offsets(self, part: slice = ALL) -> Doubles:
        return self._powers[:, 0, part] / self.counts[:, None]

    def _shifted_powers(self, shift: Doubles) -> Doubles:
        """The sums that x + shift would have given. Each pass turns one factor x into x + shift."""
        shifted, counts = self._powers.copy(), self.counts[:, None]
        for part in in_parts(self.samples):
            sums, by = [counts, *shifted[:, :, part].swapaxes(0, 1)], shift[:, part]
            for lowest in range(2 * self.order):
                for power in range(2 * self.order, lowest, -1):
                    sums[power] += by * sums[power - 1]
        return shifted

    def _shifted_pairs(self, shift: Doubles, lag: int) -> tuple[Doubles, ...]:
        """The sums that x + a and y + b would have given."""
        n, a, b = self.counts[:, None], shift[:, :-lag], shift[:, lag:]
        x, xx = self._powers[:, 0, :-lag], self._powers[:, 1, :-lag]
        y, yy = self._powers[:, 0, lag:], self._powers[:, 1, lag:]
        xy, xxy, xyy, xxyy = self._pairs[:, lag - 1, :, lag:].swapaxes(0, 1)
        # With u = x + a first, and then b.
        u, uy, uyy = x + n * a, xy + a * y, xyy + a * yy
        uu, uuy, uuyy = xx + a * (x + u), xxy + a * (xy + uy), xxyy + a * (xyy + uyy)
        uv, uuv = uy + b * u, uuy + b * uu
        return uv, uuv, uyy + b * (uy + uv), uuyy + b * (uuy + uuv)

    def _grow(self, classes: int, samples: int) -> None:
        self.counts = grown(self.counts, classes)
        self._origins = grown(self._origins, classes, samples)
        self._powers = grown(self._powers, classes, samples)
        self._pairs = grown(self._pairs, classes, samples)
