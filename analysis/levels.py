"""Brings attacked traces to the gain and offset of the profiling traces.

Templates match absolute values, so another vertical setting would make a wrong key a clear winner.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from leaklab._batch import TraceBatch, TraceSource, split
from leaklab.analysis.arrays import Doubles

_TRACES = 1000
_FEWEST_SAMPLES = 8
_SIGMAS = 5
_SAME_SHAPE = 0.95
_HARMLESS_GAIN, _HARMLESS_OFFSET = 0.05, 0.2  # the offset in standard deviations of a sample


@dataclass(frozen=True)
class Levels:
    """An attacked sample is `gain` times a profiled one, plus `offset`."""

    gain: float
    offset: float

    @staticmethod
    def between(profiled: "MeanTrace", attacked: "MeanTrace") -> "Levels | None":
        """None unless the whole trace differs: a fixed key also moves the mean of some samples."""
        ours, theirs, gain = profiled.means, attacked.means, 1.0
        if len(ours) < _FEWEST_SAMPLES:
            return None
        if np.ptp(ours) and np.ptp(theirs):
            line = stats.linregress(ours, theirs)
            differs = abs(line.slope - 1) > max(_HARMLESS_GAIN, _SIGMAS * line.stderr)
            if differs and abs(line.rvalue) > _SAME_SHAPE:
                gain = float(line.slope)
        steps = theirs - gain * ours
        offset = float(np.median(steps))
        chance = _SIGMAS * np.sqrt(1 / profiled.traces + 1 / attacked.traces)
        least = profiled.deviation * max(_HARMLESS_OFFSET, chance)
        is_moved = abs(offset) > max(least, _SIGMAS * stats.median_abs_deviation(steps))
        return Levels(gain, offset) if gain != 1 or is_moved else None

    def undo(self, batch: TraceBatch) -> TraceBatch:
        samples = np.subtract(batch.samples, self.offset, dtype=np.float64)
        return replace(batch, samples=samples / self.gain)

    @property
    def note(self) -> str:
        return (
            f"The attacked traces have {self.gain:.3g} times the gain of the profiling traces and "
            f"an offset of {self.offset:.3g}. That was undone before matching."
        )


@dataclass(frozen=True)
class MeanTrace:
    traces: int
    means: Doubles
    deviation: float
    """Of a typical sample."""

    @staticmethod
    def of(source: TraceSource, traces: int) -> "MeanTrace":
        """Of the first ones."""
        traces = min(traces, _TRACES)
        origin = source.batch(range(1)).samples[0].astype(np.float64)
        sums, squares = np.zeros((2, len(origin)))
        with np.errstate(over="ignore", invalid="ignore"):  # profiling refuses such samples
            for part in split(range(traces), source.batch_size):
                centred = source.batch(part).samples - origin
                sums += centred.sum(axis=0)
                squares += np.square(centred).sum(axis=0)
            variance = np.median(squares / traces - (sums / traces) ** 2)
        return MeanTrace(traces, origin + sums / traces, float(np.sqrt(max(variance, 0))))
