"""Sums of samples for each value of some one-byte variables: all that SNR and most CPA need."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab import _native
from leaklab._batch import map_in_order
from leaklab.analysis.arrays import Doubles, ratio, require_single_precision, trace_major
from leaklab.analysis.curves import Strengths

LABELS = 256

_TILE = 16
_TILES_PER_TASK = 16
_ROWS_FOR_ORIGIN = 15
# The sums pass through single precision, so a noise below this share of the variance is rounding.
_SMALLEST_NOISE = 1e-6


class Peaks(NamedTuple):
    correlations: Doubles
    """(parts, models, guesses): the correlation furthest from zero over all columns."""
    columns: NDArray[np.int64]


class LabelSums:
    """Threads share one set of sums, each on its own samples, so `jobs` changes no result."""

    def __init__(self, variables: int, samples: int, jobs: int = 1) -> None:
        self.samples, self._jobs = samples, jobs
        tiles = -(-samples // _TILE)
        self.counts = np.zeros((variables, LABELS))
        self._origin = np.zeros(tiles * _TILE)
        self._sums = np.zeros((tiles, variables, LABELS, _TILE))
        self._totals = np.zeros((tiles, 2, _TILE))

    @property
    def traces(self) -> int:
        return int(self.counts[0].sum())

    def add(self, samples: NDArray[Any], labels: NDArray[np.uint8]) -> None:
        """(traces, samples) and (traces, variables). Thousands of traces at once are fastest."""
        if not len(samples):
            return
        samples, by_variable = trace_major(samples), np.ascontiguousarray(labels.T)
        if not self.traces:  # a median, so that one wild trace costs the others no precision
            first = np.sort(samples[:_ROWS_FOR_ORIGIN], axis=0)
            self._origin[: self.samples] = first[len(first) // 2]

        def add_tiles(tiles: slice) -> None:
            span = slice(tiles.start * _TILE, min(tiles.stop * _TILE, self.samples))
            origin, sums, totals = self._origin[span], self._sums[tiles], self._totals[tiles]
            _native.add_labelled(samples[:, span], by_variable, origin, sums, totals)

        self._on_all_tiles(add_tiles)
        self.counts += [np.bincount(row, minlength=LABELS) for row in by_variable]

    def merge(self, other: "LabelSums") -> None:
        step = (other._origin - self._origin).reshape(-1, _TILE)
        for ours, theirs, tile_step in zip(self._sums, other._sums, step, strict=True):
            ours += theirs + other.counts[:, :, None] * tile_step
        sums, squares = other._totals.swapaxes(0, 1)
        self._totals[:, 0] += sums + other.traces * step
        self._totals[:, 1] += squares + step * (2 * sums + other.traces * step)
        self.counts += other.counts

    def snr(self) -> Doubles:
        """(variables, samples): the variance between the labels' means over that within them."""
        means, spread = self._means_and_spread()
        weights = ratio(np.ones(1), self.counts)[:, None, :]
        between = np.empty((len(self._sums), len(self.counts), 1, _TILE))

        def weigh_tiles(tiles: slice) -> None:
            for tile in range(tiles.start, tiles.stop):
                np.matmul(weights, np.square(self._sums[tile]), out=between[tile])

        self._on_all_tiles(weigh_tiles)
        signal = between.swapaxes(0, 1).reshape(len(self.counts), -1)
        signal -= self.traces * means.ravel() ** 2
        return signal_to_noise(signal, spread.ravel(), self.counts)[:, : self.samples]

    def xor_peaks(self, tables: Doubles) -> Peaks:
        """Correlates with tables[model, label ^ guess], for every variable, model and guess."""
        means, spread = self._means_and_spread()
        weights = ratio(np.ones(1), np.sqrt(spread))
        tables = tables - tables.mean(axis=1, keepdims=True)
        spectra = tables @ _hadamard() / LABELS
        shape = (len(self.counts), len(tables), LABELS)
        found: dict[int, Peaks] = {}

        def search_tiles(tiles: slice) -> None:
            peaks = Peaks(np.zeros(shape), np.zeros(shape, np.int64))
            sums = self._sums[tiles]
            _native.find_peaks(sums, self.counts, means[tiles], weights[tiles], spectra, *peaks)
            found[tiles.start] = peaks._replace(columns=peaks.columns + tiles.start * _TILE)

        self._on_all_tiles(search_tiles, -(-len(self._sums) // self._jobs))
        best = found[0]
        for start in sorted(found)[1:]:
            best = stronger(best, found[start])
        model_spread = np.stack([self._model_spread(table) for table in tables], axis=1)
        return best._replace(correlations=ratio(best.correlations, np.sqrt(model_spread)))

    def xor_strengths(self, tables: Doubles) -> Iterator[Strengths]:
        """What `xor_peaks` searches without keeping it."""
        means, spread = self._means_and_spread()
        weights = ratio(np.ones(1), np.sqrt(spread))
        tables = tables - tables.mean(axis=1, keepdims=True)
        scales = ratio(np.ones(1), np.sqrt([self._model_spread(table) for table in tables]))
        by_guess = tables[:, np.arange(LABELS)[:, None] ^ np.arange(LABELS)]
        for part, counts in enumerate(self.counts):
            centred = self._sums[:, part].swapaxes(0, 1) - counts[:, None, None] * means
            columns = (centred * weights).reshape(LABELS, -1)[:, : self.samples].astype(np.float32)
            hypotheses = (by_guess * scales[:, part, :, None]).astype(np.float32)
            found = hypotheses.reshape(-1, LABELS) @ columns
            yield np.abs(found, out=found).reshape(len(tables), LABELS, -1).max(axis=0)

    def _model_spread(self, table: Doubles) -> Doubles:
        """(variables, guesses): the sum of squared deviations of the hypothesis."""
        values = table[np.arange(LABELS)[:, None] ^ np.arange(LABELS)]
        # Not by BLAS, whose threads take a hundred times as long over this on a busy machine.
        sums, squares = (
            np.einsum("vl,lg->vg", self.counts, power) for power in (values, values**2)
        )
        spread = squares - sums**2 / self.traces
        return np.where(spread > 1e-12 * squares, spread, 0)

    def _means_and_spread(self) -> tuple[Doubles, Doubles]:
        """Each (tiles, 16): the mean from the origin, and the sum of squared deviations."""
        sums, squares = self._totals.swapaxes(0, 1)
        require_single_precision(squares)
        means = sums / self.traces
        return means, np.maximum(squares - sums * means, 0)

    def _on_all_tiles(self, work: Callable[[slice], None], step: int = _TILES_PER_TASK) -> None:
        tiles = len(self._sums)
        parts = [slice(start, min(start + step, tiles)) for start in range(0, tiles, step)]
        for _ in map_in_order(work, parts, min(self._jobs, len(parts))):
            pass


def signal_to_noise(signal: Doubles, spread: Doubles, counts: Doubles) -> Doubles:
    """From the sums of squares between each variable's labels, and in all."""
    signal = np.maximum(signal, 0)
    signal[np.count_nonzero(counts, axis=1) < 2] = 0
    return ratio(signal, np.maximum(spread - signal, _SMALLEST_NOISE * spread))


def stronger(first: Peaks, second: Peaks) -> Peaks:
    later = np.abs(second.correlations) > np.abs(first.correlations)
    return Peaks(
        np.where(later, second.correlations, first.correlations),
        np.where(later, second.columns, first.columns),
    )


def _hadamard() -> Doubles:
    matrix = np.ones((1, 1))
    while len(matrix) < LABELS:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    return matrix
