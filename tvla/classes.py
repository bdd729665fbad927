"""Finds the classes of a stored set that does not list them, and reads a sorted set in step."""

import bisect
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch, TraceSource
from leaklab.analysis.intermediates import values_of
from leaklab.analysis.sources import Interleaved

Reader = Callable[[range], NDArray[np.uint8]]

_PILOT_TRACES = 1000
_SMALLEST_FIXED_SHARE = 0.1


@dataclass(frozen=True)
class FixedValue:
    """Class 1 holds the traces with this value of an input, and class 0 all others."""

    name: str
    value: bytes

    @staticmethod
    def find(name: str, read: Reader, traces: int) -> "FixedValue | None":
        """The commonest value at both ends of a set, if many traces have it and some do not."""
        head = range(min(traces, _PILOT_TRACES))
        tail = range(max(head.stop, traces - _PILOT_TRACES), traces)
        pilot = np.concatenate([read(part) for part in (head, tail) if part])
        values, counts = np.unique(pilot, axis=0, return_counts=True)
        if len(values) == 1 or counts.max() < max(2, _SMALLEST_FIXED_SHARE * len(pilot)):
            return None
        return FixedValue(name, values[counts.argmax()].tobytes())

    def classes_of(self, values: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return np.asarray((values == np.frombuffer(self.value, np.uint8)).all(axis=1), np.uint8)

    def classify(self, batch: TraceBatch) -> TraceBatch:
        return replace(batch, classes=self.classes_of(values_of(batch)[self.name]))


def in_step(source: TraceSource, classes: Reader, traces: int) -> TraceSource:
    """If a set starts with one class and ends with another, reads its two runs side by side.

    Its first half would otherwise lack a class. Any cut gives the same final result.
    """
    head, last = classes(range(min(traces // 4 + 1, 64))), classes(range(traces - 1, traces))[0]
    if traces < 64 or (head != head[0]).any() or last == head[0]:
        return source
    cut = bisect.bisect(range(traces), False, key=lambda n: classes(range(n, n + 1))[0] != head[0])
    return Interleaved(source, range(cut), source, range(cut, traces))
