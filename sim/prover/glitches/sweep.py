"""The sets of values that can reach the nets in each cycle. native/sweep.h has the rules."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab import _native, _progress
from leaklab.sim.circuit import Words
from leaklab.sim.prover.glitches.cells import Cells
from leaklab.sim.prover.limits import Limits
from leaklab.sim.prover.observations import Observations
from leaklab.sim.prover.problem import Problem

MEMORY_NET = 0
"""Stands for a bit of a RAM, which is outside the netlist."""

_BYTES_PER_MEMBER, _BYTES_PER_REACH = 24, 60


class Watch(IntEnum):
    NOTHING = 0
    SOURCES = 1
    """Only the flip-flops and input ports themselves."""
    NETS = 2


@dataclass(frozen=True)
class WatchedRun:
    """All literals are the specialiser's."""

    cells: Cells
    history: Words
    """From `Specialiser.history`."""
    watches: NDArray[np.uint8]
    """A `Watch` for each of its cycles, as far as any is watched."""
    stores: Words = field(default_factory=lambda: np.zeros((0, 3), np.uint32))
    """Rows of cycle, old value and new value, for bits of a RAM."""
    twins: Words = field(default_factory=lambda: np.zeros((0, 2), np.uint32))
    """Pairs of literals of which either follows from the other and from public values."""

    def stored(self, problem: Problem) -> Words:
        """The problem's literals that reach a flip-flop, a port or memory."""
        is_stored = np.zeros(len(problem.nodes), np.bool_)
        is_stored[self.history[:, 1] >> 1] = is_stored[self.stores[:, 1:] >> 1] = True
        return problem.literals(2 * np.flatnonzero(is_stored).astype(np.uint32))


@dataclass(frozen=True)
class Reaches:
    """Whatever a net can show in a watched cycle is within one of the sets, then or earlier."""

    sets: Observations
    """Of the problem's literals. The first is empty."""
    cycles: Words
    nets: Words
    numbers: Words
    """For each of those cycles and nets, its set."""
    is_whole: bool = False
    """They go up to the last watched cycle."""

    def with_sets(self, sets: Observations, cycles: Words, nets: Words) -> "Reaches":
        numbers = len(self.sets) + np.arange(len(sets), dtype=np.uint32)
        return Reaches(
            self.sets.followed_by(sets),
            np.append(self.cycles, cycles),
            np.append(self.nets, nets),
            np.append(self.numbers, numbers),
            self.is_whole,
        )

    def with_subsets(self, subsets: Observations, parents: Words) -> "Reaches":
        """Each is seen wherever its parent is."""
        number_of = np.zeros(len(self.sets), np.uint32)
        number_of[parents] = len(self.sets) + np.arange(len(parents))
        rows = np.flatnonzero(number_of[self.numbers])
        return Reaches(
            self.sets.followed_by(subsets),
            np.append(self.cycles, self.cycles[rows]),
            np.append(self.nets, self.nets[rows]),
            np.append(self.numbers, number_of[self.numbers[rows]]),
        )


class Origin(NamedTuple):
    source: int
    """The gate of a flip-flop or an input port."""
    literal: int
    is_old: bool
    """It held the value until this cycle."""
    since: int
    """The first cycle in which it did."""


class Meeting(NamedTuple):
    cycle: int
    net: int
    """The first on the way that all the values reach."""
    origins: tuple[Origin, ...]


class Sweep:
    def __init__(self, run: WatchedRun, problem: Problem, limits: Limits) -> None:
        self._run, self._problem, self._limits = run, problem, limits
        self._native = _native.Sweep(run.cells.rows, run.cells.roots, run.cells.ones, run.twins)

    @property
    def is_done(self) -> bool:
        return self._native.cycles() == len(self._run.watches)

    def advance(self, most_members: float = np.inf) -> None:
        """Until its sets have so many members between them."""
        native, watches = self._native, self._run.watches
        with _progress.task("Following the glitches", len(watches) - native.cycles()) as advance:
            while not self.is_done and native.members() < most_members:
                self._limits.check_time()
                size = _BYTES_PER_MEMBER * native.members() + _BYTES_PER_REACH * native.count()
                self._limits.hold("sweep", size)
                before = native.cycles()
                native.advance(self._run.history, watches)
                advance(native.cycles() - before)

    def reaches(self) -> Reaches:
        members, bounds, rows = self._native.tables()
        sets = Observations.of_values(self._problem.literals(members.ravel()), bounds.ravel())
        stores = self._run.stores[self._run.stores[:, 0] < self._native.cycles()]
        values = self._problem.literals(stores[:, 1:].ravel() & ~np.uint32(1))
        bounds = np.append(0, np.cumsum(values > 0)[1::2]).astype(np.uint32)
        return replace(Reaches(sets, *rows.T), is_whole=self.is_done).with_sets(
            Observations.of_values(values[values > 0], bounds),
            stores[:, 0],
            np.full(len(stores), MEMORY_NET, np.uint32),
        )


def meetings(
    run: WatchedRun, problem: Problem, places: Sequence[tuple[int, int, Words]]
) -> list[Meeting]:
    """For each cycle, net and some of the values that reach it there."""
    native = _native.Sweep(run.cells.rows, run.cells.roots, run.cells.ones, run.twins)
    found = {}
    for number in sorted(range(len(places)), key=lambda number: places[number][0]):
        cycle, net, values = places[number]
        found[number] = Meeting(cycle, net, ())
        if net != MEMORY_NET:
            while native.cycles() <= cycle:
                native.advance(run.history, np.zeros(cycle + 1, np.uint8))
            first, rows = native.meeting(net, problem.in_circuit(values))
            origins = (Origin(a, b, bool(is_old), c) for a, b, is_old, c in rows.tolist())
            found[number] = Meeting(cycle, first, tuple(origins))
    return [found[number] for number in range(len(places))]
