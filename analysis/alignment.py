"""Shifts each trace to where it best matches a stretch of a reference trace."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from leaklab._batch import TraceBatch
from leaklab._errors import InputError
from leaklab.analysis.arrays import Doubles, ratio

POOR_MATCH = 0.5

_VALUES_AT_ONCE = 1 << 19


class Matches(NamedTuple):
    shifts: NDArray[np.int64]
    """How much later the pattern lies in each trace than in the reference."""
    correlations: Doubles


class Aligner:
    """The match is Pearson's correlation, so a trace's offset and gain do not sway it."""

    def __init__(self, reference: NDArray[Any], pattern: range, max_shift: int) -> None:
        values = reference[pattern.start : pattern.stop].astype(np.float64)
        if values.min() == values.max():
            raise InputError(
                f"The reference trace is constant in samples {pattern.start}:{pattern.stop}, so "
                "there is nothing to align on. Choose other samples."
            )
        values -= values.mean()
        self._pattern, self.max_shift = pattern, max_shift
        self._search = slice(
            max(0, pattern.start - max_shift), min(len(reference), pattern.stop + max_shift)
        )
        self._length = fft.next_fast_len(self._search.stop - self._search.start, real=True)
        self._spectrum = fft.rfft(values / np.linalg.norm(values), self._length).conj()

    def match(self, samples: NDArray[Any]) -> Matches:
        step = max(1, _VALUES_AT_ONCE // self._length)
        found = [self._match(samples[i : i + step]) for i in range(0, len(samples), step)]
        return Matches(*map(np.concatenate, zip(*found, strict=True)))

    def _match(self, samples: NDArray[Any]) -> Matches:
        region = samples[:, self._search].astype(np.float64)
        region -= region.mean(axis=1, keepdims=True)
        size = len(self._pattern)
        places = region.shape[1] - size + 1
        products = fft.irfft(fft.rfft(region, self._length) * self._spectrum, self._length)
        squares = _running_sums(region**2, size)
        spread = squares - _running_sums(region, size) ** 2 / size
        spread[spread <= 1e-10 * squares.max(axis=1, keepdims=True)] = 0  # a flat stretch
        correlations = ratio(products[:, :places], np.sqrt(spread))

        shifts = np.arange(places) + self._search.start - self._pattern.start
        # Of equal matches, as in a flat or periodic trace, the smallest shift wins.
        best = (correlations - 1e-9 * np.abs(shifts)).argmax(axis=1)
        return Matches(shifts[best], correlations[np.arange(len(best)), best])


def shifted(batch: TraceBatch, shifts: NDArray[np.int64]) -> TraceBatch:
    """Undoes the shifts. Each trace's end value fills the gap, which keeps its type and level."""
    moved = np.empty(batch.samples.shape, batch.samples.dtype)
    for new, old, shift in zip(moved, batch.samples, shifts.tolist(), strict=True):
        if shift >= 0:
            new[: len(old) - shift], new[len(old) - shift :] = old[shift:], old[-1]
        else:
            new[-shift:], new[:-shift] = old[:shift], old[0]
    return replace(batch, samples=moved)


def _running_sums(values: Doubles, size: int) -> Doubles:
    totals = np.cumsum(np.pad(values, ((0, 0), (1, 0))), axis=1)
    return np.asarray(totals[:, size:] - totals[:, :-size])
