"""The sets of values that can reach the nets in each cycle. native/sweep.h has the rules."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab import _native, _progress
from leaklab.sim.declassifying.implied import Implied
from leaklab.sim.graph import Words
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
    implied: Sequence[Implied] = ()
    """A set can do without each of these in turn, if it still has the others."""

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
        self._native = _native.Sweep(run.cells.rows, run.cells.roots, run.cells.ones)

    @property
    def is_done(self) -> bool:
        return self._native.cycles() == len(self._run.watches)

    def advance(self, most_members: float = np.inf) -> None:
        """Until its sets have so many members between them."""
        native, watches = self._native, self._run.watches
        with _progress.task("Following the glitches", len(watches) - native.cycles()) as advance:
            while not self.is_done and native.members() < most_members:
                self._limits.check_time()
                before = native.cycles()
                native.advance(self._run.history, watches)
                size = _BYTES_PER_MEMBER * native.members() + _BYTES_PER_REACH * native.count()
                self._limits.hold("sweep", size)
                advance(native.cycles() - before)

    def reaches(self) -> Reaches:
        members, bounds, rows = self._native.tables()
        stores = self._run.stores[self._run.stores[:, 0] < self._native.cycles()]
        pairs = stores[:, 1:].ravel() & ~np.uint32(1)
        values = np.append(members, pairs[pairs > 0])
        ends = np.append(bounds, len(members) + np.cumsum(pairs > 0, dtype=np.uint32)[1::2])
        if self._run.implied:
            values, ends = _without_implied(values, ends, self._run.implied)
        numbers = len(bounds) - 1 + np.arange(len(stores))
        own = np.column_stack([stores[:, 0], np.full(len(stores), MEMORY_NET), numbers])
        cycles, nets, numbers = np.concatenate([rows, own.astype(np.uint32)]).T
        sets = Observations.of_values(self._problem.literals(values), ends)
        return Reaches(sets, cycles, nets, numbers, self.is_done)


def _without_implied(values: Words, bounds: Words, rules: Sequence[Implied]) -> tuple[Words, Words]:
    places_of = defaultdict(list)
    for place, rule in enumerate(rules):
        places_of[rule.literal].append(place)
    is_kept, candidates = np.ones(len(values), np.bool_), np.isin(values, list(places_of))
    for number in np.unique(np.searchsorted(bounds, np.flatnonzero(candidates), "right") - 1):
        own = slice(bounds[number], bounds[number + 1])
        left = set(members := values[own].tolist())
        for place in sorted(place for value in left for place in places_of.get(value, ())):
            if rules[place].others <= left:
                left.discard(rules[place].literal)
        is_kept[own] = [value in left for value in members]
    return values[is_kept], np.append(0, np.cumsum(is_kept))[bounds].astype(np.uint32)


def meetings(
    run: WatchedRun, problem: Problem, places: Sequence[tuple[int, int, Words]]
) -> list[Meeting]:
    """For each cycle, net and some of the values that reach it there."""
    native = _native.Sweep(run.cells.rows, run.cells.roots, run.cells.ones)
    found = {}
    for number in sorted(range(len(places)), key=lambda number: places[number][0]):
        cycle, net, values = places[number]
        found[number] = Meeting(cycle, net, ())
        if net != MEMORY_NET:
            watches = np.append(np.zeros(cycle, np.uint8), np.uint8(Watch.SOURCES))
            while native.cycles() <= cycle:
                native.advance(run.history, watches)
            first, rows = native.meeting(net, problem.in_circuit(values))
            origins = (Origin(a, b, bool(is_old), c) for a, b, is_old, c in rows.tolist())
            found[number] = Meeting(cycle, first, tuple(origins))
    return [found[number] for number in range(len(places))]
