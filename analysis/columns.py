"""Cuts the columns of a set into passes, so that the sums of a pass fit in memory."""

import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch, TraceSource, map_in_order, split
from leaklab.analysis.arrays import Doubles, trace_major
from leaklab.analysis.intermediates import values_of

Cropper = Callable[[range], TraceSource]
"""Gives a source that has only these samples."""

_PASS_BYTES = 170 << 20
_MAX_PASS_COLUMNS = 5440
_SHORTEST_STRETCH = 1 << 15
_BLOCK_TRACES = 4096
_BLOCK_BYTES = 40 << 20
# The error of a mean enters a centred product only beside the noise of the other sample.
_TRACES_FOR_MEANS = 10_000


@dataclass(frozen=True)
class Pass:
    """Some samples, or with a window their centred products with themselves and earlier ones."""

    samples: range
    window: int | None
    lowest: int
    """No product reaches before this sample."""

    @property
    def width(self) -> int:
        return len(self.samples) * (1 + (self.window or 0))

    @property
    def needs(self) -> range:
        return range(max(self.lowest, self.samples.start - (self.window or 0)), self.samples.stop)

    def locate(self, columns: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each column's sample, and how much earlier its other factor lies."""
        lags, offsets = np.divmod(columns, len(self.samples))
        return self.samples.start + offsets, lags


def passes(samples: range, window: int | None, bytes_per_column: int) -> list[Pass]:
    if window is not None:
        window = min(window, len(samples) - 1)
    columns = min(_MAX_PASS_COLUMNS, _PASS_BYTES // bytes_per_column)
    count = -(-len(samples) // max(1, columns // (1 + (window or 0))))
    step = -(-len(samples) // count)
    return [
        Pass(samples[i : i + step], window, samples.start) for i in range(0, len(samples), step)
    ]


def stretches(traces: int, workers: int, stops: Sequence[int] = ()) -> list[range]:
    """Shares out the traces of a pass. After the first stretch, each of `stops` ends one too.

    Sums are large beside their traces, so a stretch is long.
    """
    length = max(_SHORTEST_STRETCH, -(-traces // workers))
    edges = {*range(0, traces, length), *(stop for stop in stops if stop > length), traces}
    return [range(start, stop) for start, stop in itertools.pairwise(sorted(edges))]


class PassReader:
    """Gives the columns of one pass in blocks of many traces, with their inputs and outputs."""

    def __init__(self, crop: Cropper, planned_pass: Pass, traces: int, jobs: int) -> None:
        self._source, self._pass, self._jobs = crop(planned_pass.needs), planned_pass, jobs
        self._means: Doubles | None = None
        if planned_pass.window is not None:
            first = range(min(traces, _TRACES_FOR_MEANS))
            sums = (part.samples.sum(axis=0, dtype=np.float64) for part in self._batches(first))
            self._means = np.sum(list(sums), axis=0) / len(first)

    def blocks(self, traces: range) -> Iterator[TraceBatch]:
        waiting: list[TraceBatch] = []
        with closing(self._batches(traces)) as batches:
            for batch in batches:
                each = batch.samples.itemsize if self._means is None else np.float32().itemsize
                size = max(1, min(_BLOCK_TRACES, _BLOCK_BYTES // (each * self._pass.width)))
                if waiting and sum(map(len, waiting)) + len(batch) > size:
                    yield from self._columns(waiting, size)
                waiting.append(batch)
        if waiting:
            yield from self._columns(waiting, size)

    def _batches(self, traces: range) -> Generator[TraceBatch, None, None]:
        def read(part: range) -> TraceBatch:
            batch = self._source.batch(part)
            return replace(batch, samples=trace_major(batch.samples))

        return map_in_order(read, split(traces, self._source.batch_size), self._jobs)

    def _columns(self, waiting: list[TraceBatch], size: int) -> Iterator[TraceBatch]:
        """Empties the list."""
        whole = joined(waiting)
        waiting.clear()
        for start in range(0, len(whole), size):
            block = selected(whole, slice(start, start + size))
            yield block if self._means is None else replace(block, samples=self._products(block))

    def _products(self, block: TraceBatch) -> NDArray[np.float32]:
        window, own = self._pass.window or 0, len(self._pass.samples)
        centred = np.zeros((len(block), window + own), np.float32)
        with np.errstate(over="ignore", invalid="ignore"):  # the sums refuse what overflowed
            centred[:, -len(self._pass.needs) :] = block.samples - self._means
            earlier = np.lib.stride_tricks.sliding_window_view(centred, own, axis=1)[:, ::-1]
            products = np.multiply(earlier, centred[:, None, window:], order="C")
        return np.asarray(products).reshape(len(block), -1)


def joined(batches: list[TraceBatch]) -> TraceBatch:
    """Keeps what all of them have."""
    if len(batches) == 1:
        return batches[0]

    def common(name: str) -> bool:
        widths = {
            values_of(batch)[name].shape[1] if name in values_of(batch) else 0 for batch in batches
        }
        return len(widths) == 1

    classes = [batch.classes for batch in batches if batch.classes is not None]
    values = {
        name: np.concatenate([values_of(batch)[name] for batch in batches])
        for name in filter(common, values_of(batches[0]))
    }
    return TraceBatch(
        batches[0].first,
        np.concatenate([batch.samples for batch in batches]),
        np.concatenate(classes) if len(classes) == len(batches) else None,
        {name: values[name] for name in batches[0].inputs if name in values},
        {name: values[name] for name in batches[0].outputs if name in values},
    )


def selected(batch: TraceBatch, rows: slice | NDArray[Any]) -> TraceBatch:
    return TraceBatch(
        batch.first,
        batch.samples[rows],
        None if batch.classes is None else batch.classes[rows],
        {name: values[rows] for name, values in batch.inputs.items()},
        {name: values[rows] for name, values in batch.outputs.items()},
    )


def random_class(batch: TraceBatch) -> TraceBatch:
    if batch.classes is None or not batch.classes.any():
        return batch
    return selected(batch, batch.classes == 0)
