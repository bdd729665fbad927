"""One stretch of a measurement's traces, summed. It may run on another thread or machine."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np

from leaklab._batch import StreamingSource, TraceBatch, TraceSource, split
from leaklab.analysis.arrays import trace_major
from leaklab.analysis.histograms import Bins
from leaklab.analysis.sums import StreamedSums, Sums
from leaklab.tvla.battery import Battery, Tally
from leaklab.tvla.outputs import Witness

# Enough to make the cost of fresh sums small.
_BATCHES_PER_PART = 16


class Summed(NamedTuple):
    part: range
    tally: Tally
    witnesses: list[Witness]
    unpaired: TraceBatch | None = None
    """Its traces, if the tally lacks their pairs."""


@dataclass(frozen=True)
class Work:
    source: TraceSource
    battery: Battery
    classes: int
    dtype: np.dtype[Any]
    bins: Bins | None
    make_sums: Callable[[Battery], Sums] | None
    find_witnesses: Callable[[TraceBatch], list[Witness]] | None

    def empty(self, tests: Battery) -> Tally:
        make = self.make_sums or partial(self.battery.sums, self.classes, self.dtype)
        return Tally.empty(tests, make(tests), self.bins if tests.chi_squared else None)

    @property
    def part_size(self) -> int:
        return _BATCHES_PER_PART * (self._stream_size or self.source.batch_size)

    @cached_property
    def _stream_size(self) -> int:
        """Zero where the tests need whole traces, or the source gives no others."""
        if self.battery.window or self.bins or self.make_sums:
            return 0
        return self.source.stream_size if isinstance(self.source, StreamingSource) else 0

    def __call__(self, part: range, stopped: Callable[[], bool] = bool) -> Summed:
        tally, witnesses = self.empty(self.battery), []
        for numbers in split(part, self._stream_size or self.source.batch_size):
            if stopped():
                break
            batch = self._add(numbers, tally)
            if self.find_witnesses:
                witnesses += self.find_witnesses(batch)
        return Summed(part, tally, witnesses)

    def without_pairs(self, part: range) -> Summed:
        """For one batch. The sums of pairs are large, so they go straight into the total."""
        tally, batch = self.empty(self.battery.unpaired), self.source.batch(part)
        batch = replace(batch, samples=trace_major(batch.samples))
        tally.add(batch)
        return Summed(part, tally, self.find_witnesses(batch) if self.find_witnesses else [], batch)

    def _add(self, traces: range, tally: Tally) -> TraceBatch:
        if self._stream_size:
            source, sums = cast(StreamingSource, self.source), cast(StreamedSums, tally.sums)
            return source.stream(traces, sums.sink)
        batch = self.source.batch(traces)
        tally.add(batch)
        return batch
