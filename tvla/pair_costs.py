"""The memory and the time that a test of pairs takes, and that it says it will."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from leaklab import _progress
from leaklab.analysis.histograms import BINS
from leaklab.tvla.battery import MAX_BYTES, Battery

# Of the limit, the rest is left for Python and the source.
_BYTES_TO_FILL = MAX_BYTES * 5 // 8
_BYTES_TO_SPARE = 48 << 20
_SMALL_SUMS = 4 << 20
# The arrays that computing the statistic holds, each with a double for each class and sample.
_ARRAYS, _ARRAYS_PER_ORDER, _ARRAYS_FOR_CHI_SQUARED = 16, 12, 6 * BINS
# As it is read, joined or transposed, and what the allocator keeps of those.
_COPIES_OF_A_BATCH = 3
_SECONDS_TO_TIME = 2.0


class Room(NamedTuple):
    batches: int
    """That are made side by side."""
    most_bytes: int
    shares_sums: bool
    """The threads add to one set of sums, as it is too large for each to have its own."""

    @staticmethod
    def of(battery: Battery, classes: int, samples: int, batch_bytes: int, jobs: int) -> "Room":
        arrays = _ARRAYS + _ARRAYS_PER_ORDER * battery.order
        arrays += _ARRAYS_FOR_CHI_SQUARED * battery.chi_squared
        sums = battery.bytes_needed(classes, samples)
        held, is_large = _BYTES_TO_SPARE + sums + 8 * classes * samples * arrays, sums > _SMALL_SUMS
        own = battery.unpaired.bytes_needed(classes, samples) if is_large else 2 * sums
        each = _COPIES_OF_A_BATCH * batch_bytes + own
        batches = max(1, min(jobs, (_BYTES_TO_FILL - held) // max(each, 1)))
        return Room(batches, held + batches * each, is_large)


class Forecast:
    """Times the start of a test, and says once how long all of it will take.

    The first traces come in small parts and touch new memory, so `unusual` ones are not timed.
    """

    def __init__(self, description: str, stops: list[int], unusual: int) -> None:
        self._description, self._stops, self._unusual = description, stops, unusual
        self._began, self._look_seconds = time.monotonic(), 0.0
        self._first: tuple[int, float] | None = None
        self._in_looks, self._has_spoken = 0.0, False

    @contextmanager
    def looking(self) -> Iterator[None]:
        start = time.monotonic()
        yield
        self._look_seconds = time.monotonic() - start
        self._in_looks += self._look_seconds

    def reached(self, traces: int) -> None:
        if self._has_spoken or traces < self._unusual:
            return
        spent = time.monotonic() - self._began
        first_traces, first_seconds = self._first = self._first or (traces, spent - self._in_looks)
        timed = spent - self._in_looks - first_seconds
        if timed < _SECONDS_TO_TIME or traces == self._stops[-1]:
            return
        seconds = spent + timed * (self._stops[-1] - traces) / (traces - first_traces)
        seconds += self._look_seconds * sum(stop > traces for stop in self._stops)
        length = f"{seconds:,.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
        _progress.announce(f"{self._description} takes about {length} in all.")
        self._has_spoken = True
