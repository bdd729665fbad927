"""Tests sets of bits that one probe sees together, from how often each of their values occurs.

The parities of a set's bits decide its distribution, so each is tested like a single bit. What is
spread thinly over many parities is left to a chi-squared test.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from leaklab import _native, _progress
from leaklab._batch import map_in_order, split
from leaklab._random import BLOCK
from leaklab._results.diagnostics import Leak
from leaklab.sim.causes.of_glitches import GlitchCauses
from leaklab.sim.graph import Words
from leaklab.sim.prover.glitches.of_soc import GlitchGoal
from leaklab.sim.prover.goal import ProofGoal
from leaklab.sim.source import Buffers, share
from leaklab.sim.target import Target
from leaklab.tvla.bit_tests import BitStatistics, BitTest, Classes, pooled_t
from leaklab.tvla.chi_squared import chi_squared_test

_MOST_BITS = 12
# With so many traces of a class for each value, half of the values cannot go missing unseen: by
# the chi-squared test, and by the parities alone.
_TRACES_PER_VALUE, _TRACES_PER_PARITY = 4, 256
_VALUES_AT_ONCE = 1 << 20
_BLOCKS_AT_ONCE = 16


class JointProbes:
    def __init__(
        self, nodes: Words, layout: Buffers, goal: ProofGoal, chosen: NDArray[np.intp], jobs: int
    ) -> None:
        """`chosen` are some of the goal's observations, whose bits are plain values."""
        self._nodes, self._layout, self._goal, self._jobs = nodes, layout, goal, jobs
        self._bounds = goal.events.observations.bounds
        self._sizes = np.diff(self._bounds)[chosen]
        self._chosen = chosen

    def count(self, classes: Classes) -> BitStatistics:
        widest = min((classes.traces // _TRACES_PER_VALUE).bit_length() - 1, _MOST_BITS)
        parts, traces = list(self._parts(widest)), len(classes) * classes.traces
        found = BitStatistics(traces, sum(len(sets) for _, sets in parts))
        if left := int((self._sizes > widest).sum()):
            found.blind_spot = _too_wide(left, widest, int(self._sizes.max()))
        counted = map_in_order(lambda part: self._histograms(classes, *part), parts, self._jobs)
        with (
            _progress.task(f"Testing {found.bits:,} sets of bits jointly", found.bits) as advance,
            closing(counted),
        ):
            for (_, sets), counts in zip(parts, counted, strict=True):
                t = _tests(counts)
                found.tests += t.size
                found.add(t, lambda *at, sets=sets: np.array([sets[at[2]], *at[:2]], np.uint64).T)
                advance(len(sets))
        return found

    def _parts(self, widest: int) -> Iterator[tuple[int, NDArray[np.intp]]]:
        for size in range(1, widest + 1):
            sets = self._chosen[self._sizes == size]
            for part in split(range(len(sets)), _VALUES_AT_ONCE >> size):
                yield size, sets[part.start : part.stop]

    def _histograms(self, classes: Classes, size: int, sets: NDArray[np.intp]) -> Words:
        """(classes, sets, values)"""
        rows = self._bounds[sets, None] + np.arange(size)
        literals = self._goal.real.in_circuit(self._goal.events.observations.bits[rows.ravel(), 0])
        ends = size * np.arange(1, len(sets) + 1, dtype=np.uint32)
        feeds = _native.lower_feeds(self._nodes, literals, ends)
        counts = np.zeros((len(classes), len(sets), 1 << size), np.uint32)
        for number, of_class in enumerate(counts):
            for blocks in split(range(classes.traces // BLOCK), _BLOCKS_AT_ONCE):
                planes = share(self._layout, *classes.draw(number, blocks), blocks)
                _native.count_values(feeds, planes, of_class)
        return counts

    def strengths(self, test: BitTest) -> NDArray[np.float64]:
        """For each observation: its largest |t| if it leaks, and else 0."""
        strength = np.zeros(len(self._bounds) - 1)
        np.maximum.at(strength, test.leaking[:, 0].astype(np.intp), np.abs(test.t))
        return strength


class GlitchProbes(JointProbes):
    """For a program on a core."""

    def __init__(
        self, target: Target, goal: GlitchGoal, chosen: NDArray[np.intp], jobs: int
    ) -> None:
        assert target.circuit is not None
        super().__init__(target.circuit.nodes, target.image.layout, goal, chosen, jobs)
        self._target, self._glitches = target, goal

    def leaks(self, test: BitTest, _classes: Classes, most_sites: int) -> Sequence[Leak]:
        strength = self.strengths(test)
        found = GlitchCauses(self._target, self._glitches, most_sites).of_sets(strength > 0)
        return [replace(leak, t=float(strength[number])) for leak, number in found]


def _tests(counts: Words) -> NDArray[np.float64]:
    """From (classes, sets, values): t for (fixed classes, tests, sets)."""
    histograms = np.ascontiguousarray(counts.transpose(0, 2, 1), np.int64)
    classes, values, sets = histograms.shape
    sums = histograms.copy()
    for bit in range(values.bit_length() - 1):  # the Walsh-Hadamard transform
        even, odd = np.moveaxis(sums.reshape(classes, -1, 2, sets << bit), 2, 0)
        even += odd
        odd[:] = even - 2 * odd
    traces = sums[0, 0, 0]
    ones = (traces - sums[:, 1:]) / 2
    t = pooled_t((ones[:1], ones[1:]), (ones[:1], ones[1:]), (traces, traces))
    if values * _TRACES_PER_PARITY <= traces:
        return t
    return np.concatenate([t, chi_squared_test(histograms)[:, None]], axis=1)


def _too_wide(sets: int, widest: int, largest: int) -> str:
    remedy = "Use more traces, or" if largest <= _MOST_BITS else "No test can cover those:"
    return (
        f"In {sets:,} places a net sees more than {widest} bits at once, up to {largest:,}, and no "
        f"proof covers them. {remedy} run `leaklab prove`, which searches for longer."
    )
