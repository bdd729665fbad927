"""Which of a kernel's cycles a trace holds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

# An ADC's samples lag the trigger by a few, so a trace runs on for so many. The firmware moves no
# data in that time.
TAIL_SAMPLES = 16


@dataclass(frozen=True)
class CaptureWindow:
    samples_per_cycle: int
    kernel_cycles: int
    """With the trigger high. If that varies, the most seen at first."""
    ranges: tuple[tuple[int, int], ...]
    """The cycles that are kept, counted from the trigger."""
    delay: int = 0
    constant_time: bool = True

    @cached_property
    def cycles(self) -> NDArray[np.intp]:
        return np.concatenate([np.arange(*bounds) for bounds in self.ranges])

    @property
    def offset(self) -> int:
        """The first sample that the scope takes."""
        return self.ranges[0][0] * self.samples_per_cycle + self.delay

    @property
    def span(self) -> int:
        """How many it takes."""
        return (self.ranges[-1][1] - self.ranges[0][0]) * self.samples_per_cycle

    @cached_property
    def columns(self) -> NDArray[np.intp]:
        """Those that are kept."""
        starts = (self.cycles - self.cycles[0]) * self.samples_per_cycle
        return np.ravel(starts[:, None] + np.arange(self.samples_per_cycle))

    @property
    def sample_cycles(self) -> NDArray[np.intp]:
        return self.cycles.repeat(self.samples_per_cycle)

    @property
    def reaches_the_end(self) -> bool:
        return self.ranges[-1][1] > self.kernel_cycles

    def cuts(self, cycles: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which runs of these lengths go on past a window that was meant to reach the end."""
        return (cycles > self.ranges[-1][1]) & self.reaches_the_end


def tail_cycles(samples_per_cycle: int) -> int:
    return -(-TAIL_SAMPLES // samples_per_cycle)
