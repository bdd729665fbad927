"""A test first asks for a few traces at a time, and a timed engine takes as long for thousands."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial

from leaklab._batch import TraceBatch, TraceSource


class WholeBatches:
    """Makes each batch of a source once, however it is asked for in parts."""

    def __init__(self, source: TraceSource, traces: int) -> None:
        self._source, self._traces, self.batch_size = source, traces, source.batch_size
        self._lock, self._recent = threading.Lock(), lru_cache(2)(partial(_promise, source))

    def __reduce__(self) -> tuple[object, ...]:
        return WholeBatches, (self._source, self._traces)

    def batch(self, traces: range) -> TraceBatch:
        first = traces.start // self.batch_size * self.batch_size
        whole = range(first, min(first + self.batch_size, self._traces))
        if traces == whole or traces.stop > whole.stop:
            return self._source.batch(traces)
        with self._lock:
            lock, make = self._recent(whole)
        with lock:
            batch = make()
        part = slice(traces.start - first, traces.stop - first)
        return replace(
            batch,
            first=traces.start,
            samples=batch.samples[part],
            classes=None if batch.classes is None else batch.classes[part],
            inputs={name: value[part] for name, value in batch.inputs.items()},
            outputs={name: value[part] for name, value in batch.outputs.items()},
        )


def _promise(source: TraceSource, whole: range) -> tuple[threading.Lock, Callable[[], TraceBatch]]:
    return threading.Lock(), cache(lambda: source.batch(whole))
