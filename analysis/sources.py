"""Trace sources made from other ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from leaklab._batch import TraceBatch, TraceSource
from leaklab.analysis.columns import joined


@dataclass(frozen=True)
class Mapped:
    source: TraceSource
    change: Callable[[TraceBatch], TraceBatch]

    @property
    def batch_size(self) -> int:
        return self.source.batch_size

    def batch(self, traces: range) -> TraceBatch:
        return self.change(self.source.batch(traces))


def cropped(source: TraceSource, samples: range) -> TraceSource:
    def crop(batch: TraceBatch) -> TraceBatch:
        kept = batch.samples[:, samples.start : samples.stop]
        # A view of a small part would keep the whole batch in memory.
        return replace(batch, samples=kept.copy() if 2 * kept.size <= batch.samples.size else kept)

    return Mapped(source, crop)


@dataclass(frozen=True)
class Interleaved:
    """Two runs of traces, read in step, so that any part of the whole has its share of each."""

    first: TraceSource
    first_traces: range
    second: TraceSource
    second_traces: range

    def __len__(self) -> int:
        return len(self.first_traces) + len(self.second_traces)

    @property
    def batch_size(self) -> int:
        return 2 * min(self.first.batch_size, self.second.batch_size)

    def batch(self, traces: range) -> TraceBatch:
        start, stop = (n * len(self.first_traces) // len(self) for n in (traces.start, traces.stop))
        parts = (
            (self.first, self.first_traces[start:stop]),
            (self.second, self.second_traces[traces.start - start : traces.stop - stop]),
        )
        whole = joined([source.batch(numbers) for source, numbers in parts if numbers])
        return replace(whole, first=traces.start)
