"""Decides the sets that reach the nets, and finds the few values that make one leak."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from leaklab import _native
from leaklab.sim.graph import Words
from leaklab.sim.prover.decisions import LEAK, UNDECIDED, Decisions, Distinction
from leaklab.sim.prover.glitches.sweep import Reaches, Sweep, WatchedRun
from leaklab.sim.prover.limits import Limits
from leaklab.sim.prover.observations import Observations
from leaklab.sim.prover.problem import Problem
from leaklab.sim.prover.search import Outcome, Search

# A set of more bits is searched for suspects first, and left alone once a leak is known.
_SMALL = 12
# A core that is built against glitches stays below this. On any other, the first cycles will do.
_MEMBERS_PER_CYCLE, _LEAST_MEMBERS = 500, 1_000_000
_PARTS = 8
_MOST_ROUNDS = 30

Finding = tuple[Words, Distinction]
"""Literals that leak together."""


class GlitchSearch:
    def __init__(self, run: WatchedRun, problem: Problem, limits: Limits) -> None:
        self._run, self._problem, self._limits = run, problem, limits
        self.stored = run.stored(problem)
        self._search = Search(problem, None, self.stored, limits)

    def run(
        self, order: int = 1, *, is_brief: bool = False, is_quick: bool = False
    ) -> tuple[Reaches, Outcome]:
        """The outcome is about those sets. After a leak, they may be of the first cycles only."""
        sweep = Sweep(self._run, self._problem, self._limits)
        members = max(_LEAST_MEMBERS, _MEMBERS_PER_CYCLE * len(self._run.watches))
        while True:
            sweep.advance(members)
            reaches = sweep.reaches()
            if found := self._by_suspects(reaches, is_brief=is_brief):
                return found
            if sweep.is_done:
                break
            outcome = self._search.run(reaches.sets, 1, is_brief=True, is_quick=True)
            if outcome.count(LEAK) or outcome.reached_limit:
                return reaches, outcome
            members *= 4
        del sweep
        return reaches, self._search.run(reaches.sets, order, is_brief=is_brief, is_quick=is_quick)

    def _by_suspects(self, reaches: Reaches, *, is_brief: bool) -> tuple[Reaches, Outcome] | None:
        """If a few bits of some large set leak, only the small sets are decided beside those."""
        problem, sets = self._problem, reaches.sets
        is_large = np.diff(sets.bounds) > _SMALL
        large = np.flatnonzero(is_large).astype(np.uint32)
        found = _native.suspects_in(problem.nodes, problem.trials, sets.bits, sets.bounds, large)
        if not (suspects := [2 * np.array(nodes, np.uint32) for nodes in found if nodes]):
            return None
        decisions = self._decide(suspects, is_quick=True)
        if not len(leaking := decisions.having(LEAK)):
            return None
        parents = large[[bool(nodes) for nodes in found]][leaking]
        reaches = reaches.with_subsets(_as_sets([suspects[number] for number in leaking]), parents)
        rest = reaches.sets.emptied(np.append(is_large, np.zeros(len(parents), np.bool_)))
        outcome = self._search.run(rest, 1, is_brief=is_brief, is_quick=True)
        outcome.singles.verdicts[large] = UNDECIDED
        outcome.singles.rows[len(sets) :] = decisions.rows[leaking]
        return reaches, outcome

    def _decide(self, sets: Sequence[Words], *, is_quick: bool) -> Decisions:
        return self._search.run(_as_sets(sets), 1, is_quick=is_quick).singles

    def smallest(self, leaks: Sequence[tuple[Decisions, int]]) -> list[Finding]:
        """For each leaking set, a subset that leaks and of which no part is known to."""
        found = [(np.unique(of.observations[n][:, 0]), of.distinction(n)) for of, n in leaks]
        is_quick = not any(number in decisions.counted for decisions, number in leaks)
        active = set(range(len(found)))
        for _ in range(_MOST_ROUNDS):
            tries = [(leak, part) for leak in sorted(active) for part in _parts(found[leak][0])]
            if not tries:
                break
            decisions, active = self._decide([part for _, part in tries], is_quick=is_quick), set()
            for number in decisions.having(LEAK).tolist():
                leak, part = tries[number]
                if len(part) < len(found[leak][0]):
                    found[leak] = part, decisions.distinction(number)
                    active.add(leak)
        return found


def _parts(values: Words) -> Iterator[Words]:
    if len(values) > _SMALL:
        yield from np.array_split(values, 2)
        for part in np.array_split(np.arange(len(values)), _PARTS):
            yield np.delete(values, part)
        return
    for size in sorted({1, 2, len(values) - 1} & set(range(1, len(values)))):
        yield from map(np.array, combinations(values, size))


def _as_sets(sets: Sequence[Words]) -> Observations:
    values = np.concatenate([np.zeros(0, np.uint32), *sets])
    return Observations.of_values(values, np.cumsum([0, *map(len, sets)]).astype(np.uint32))
