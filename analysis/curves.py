"""Every guess's correlation against time, for the plot of an attack."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Strengths = NDArray[np.float32]
"""(guesses, columns): of one part, the largest |correlation| over the models."""

_MOST_VALUES = 1 << 23


class Curves:
    """The best guess is known only after the last pass, so all are kept, at a bounded size."""

    def __init__(self, parts: int, guesses: int, samples: range, most_curves: int) -> None:
        self._first = samples.start
        self.samples_per_point = -(-len(samples) // max(1, _MOST_VALUES // most_curves))
        points = -(-len(samples) // self.samples_per_point)
        self._values = np.zeros((parts, guesses, points), np.float32)

    def add(self, samples: range, parts: Iterable[Strengths]) -> None:
        """At second order, the columns hold these samples once for each distance."""
        points = (np.arange(samples.start, samples.stop) - self._first) // self.samples_per_point
        starts = np.flatnonzero(np.diff(points, prepend=-1))
        for kept, part in zip(self._values[..., points[0] : points[-1] + 1], parts, strict=True):
            by_sample = part.reshape(len(part), -1, len(samples)).max(axis=1)
            np.maximum(kept, np.maximum.reduceat(by_sample, starts, axis=1), out=kept)

    def split(self, guesses: NDArray[np.intp]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Each (parts, points): the curves of these guesses, and the envelopes of the others."""
        is_other = np.arange(self._values.shape[1]) != guesses[:, None]
        others = self._values.max(axis=1, where=is_other[:, :, None], initial=0)
        return self._values[np.arange(len(guesses)), guesses], others
