"""Tests single values and flips of a circuit."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from leaklab import _native, _progress
from leaklab._batch import map_in_order, split
from leaklab._random import BLOCK, PLANE_BYTES
from leaklab._results.diagnostics import Leak
from leaklab.sim.causes.of_events import ProbeEventCauses
from leaklab.sim.graph import Words
from leaklab.sim.prover.goal import ProofGoal
from leaklab.sim.prover.observations import ProbeEvents
from leaklab.sim.source import Buffers, share
from leaklab.sim.target import Target
from leaklab.tvla.bit_tests import BitStatistics, BitTest, Classes, pooled_t

_INPUT_BYTES = 16 << 20
_MOST_BLOCKS = 32


class CircuitProbes:
    def __init__(
        self, nodes: Words, layout: Buffers, goal: ProofGoal, chosen: NDArray[np.intp], jobs: int
    ) -> None:
        """`chosen` are some of the goal's observations, each of which is one bit."""
        self._layout, self._goal, self._jobs = layout, goal, jobs
        bits = goal.real.in_circuit(goal.events.observations.bits[chosen])
        order = np.argsort(bits.max(axis=1), kind="stable")
        self._numbers = chosen[order].astype(np.uint64)
        self._counter = _native.lower_counts(nodes, bits[order], np.zeros(0, np.uint32))
        input_bytes = sum(len(buffer.addresses) for buffer in layout.inputs) + layout.fresh_bytes
        block_bytes = 8 * PLANE_BYTES * input_bytes
        self._blocks = min(max(_INPUT_BYTES // block_bytes, 1), _MOST_BLOCKS)

    def count(self, classes: Classes) -> BitStatistics:
        def ones_in(part: tuple[int, range]) -> NDArray[np.uint64]:
            number, blocks = part
            ones = np.zeros(len(self._numbers), np.uint64)
            planes = share(self._layout, *classes.draw(number, blocks), blocks)
            self._counter.count(planes, ones)
            return ones

        parts = list(split(range(classes.traces // BLOCK), self._blocks))
        work = ((number, blocks) for number in range(len(classes)) for blocks in parts)
        bits, traces = len(self._numbers), len(classes) * classes.traces
        found = BitStatistics(traces, bits, tests=bits * (len(classes) - 1))
        with (
            _progress.task(f"Testing {bits:,} probes one by one", traces) as advance,
            closing(map_in_order(ones_in, work, self._jobs)) as counted,
        ):
            for number in range(len(classes)):
                ones = np.zeros(bits)
                for blocks in parts:
                    ones += next(counted)
                    advance(BLOCK * len(blocks))
                if number == 0:
                    random = ones
                else:
                    self._compare(found, number, (random, ones), classes.traces)
        return found

    def _compare(
        self,
        found: BitStatistics,
        number: int,
        ones: tuple[NDArray[np.float64], NDArray[np.float64]],
        traces: int,
    ) -> None:
        found.add(
            pooled_t(ones, ones, (traces, traces)),
            lambda at: np.column_stack([self._numbers[at], np.full(len(at), number, np.uint64)]),
        )

    def strengths(self, test: BitTest) -> NDArray[np.float64]:
        """For each observation: its largest |t| if it leaks, and else 0."""
        strength = np.zeros(len(self._goal.events.observations))
        np.maximum.at(strength, test.leaking[:, 0].astype(np.intp), np.abs(test.t))
        return strength


class SlicedProbes(CircuitProbes):
    """For a program on a core."""

    def __init__(
        self, target: Target, goal: ProofGoal, chosen: NDArray[np.intp], jobs: int
    ) -> None:
        assert target.circuit is not None
        super().__init__(target.circuit.nodes, target.image.layout, goal, chosen, jobs)
        self._target = target

    def leaks(self, test: BitTest, _classes: Classes, most_sites: int) -> Sequence[Leak]:
        causes = ProbeEventCauses(self._target, self._goal.events, most_sites)
        return leaks_by_strength(causes, self._goal.events, self.strengths(test))


def leaks_by_strength(
    causes: ProbeEventCauses, events: ProbeEvents, strength: NDArray[np.float64]
) -> list[Leak]:
    suspects = (
        suspect._replace(t=float(strength[events.seen[row, column]]))
        for suspect, row, column in causes.of_leaks(strength > 0)
    )
    return [leak for leak, _ in causes.origins.leaks(suspects)]
