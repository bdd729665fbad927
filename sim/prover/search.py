"""Tries the methods in turn, from the cheapest, on whatever is still undecided."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice

import numpy as np

from leaklab import _progress
from leaklab.sim.graph import Words
from leaklab.sim.prover.decisions import LEAK, PROVED, UNDECIDED, Decisions, Distinction
from leaklab.sim.prover.diagrams import Diagrams, TooLargeError
from leaklab.sim.prover.limits import OUT_OF_WORK, LimitError, Limits, reason_for
from leaklab.sim.prover.observations import Observations
from leaklab.sim.prover.operands import operands_of
from leaklab.sim.prover.problem import Problem
from leaklab.sim.prover.rules import Rules, walk, walk_on_factors

# A diagram that does not fit costs seconds, and its neighbours seldom fit either.
_MAX_FAILURES = 4
_FEW, _MANY = 100, 10_000
_LEAST_WORK = 200  # of counting one probe
_QUICK_COUNTS = 64
_PAIRS_AT_ONCE = 20_000
_MAX_UNDECIDED_PAIRS = 100_000
_BYTES_PER_BIT = 100
_WORK_PER_HARD_PAIR = 100

_TOO_LARGE = (
    "No rule applies to some probes, and they depend on too many bits to count. Fresh randomness "
    "in each nonlinear gadget lets the rules apply."
)
_NOT_AFFINE = (
    "An encoding is not affine over GF(2), so nothing is known of how its shares are distributed."
)
_NOT_UNIFORM = (
    "Some probes rest on masks that lie in a range or steer a branch, and depend on too "
    "many bits to count."
)
_WIDE, _MANY_WIDE = 12, 5000

_Findings = Iterable[tuple[Words, Words]]
_Method = Callable[[Observations, Words, bool], _Findings]


@dataclass
class Outcome:
    singles: Decisions
    pairs: list[tuple[Words, Decisions]] = field(default_factory=list)
    """Batches of the pairs that the rules did not prove at once: their two observations each."""
    all_pairs_seen: bool = False
    assumed: bool = False
    """Something was proved only with ideal masks."""
    reached_limit: bool = False
    obstacle: str = _TOO_LARGE
    """Why anything that is undecided stayed so."""

    def count(self, verdict: int) -> int:
        parts = (self.singles, *(decisions for _, decisions in self.pairs))
        return sum(len(part.having(verdict)) for part in parts)

    def is_complete(self, order: int) -> bool:
        is_cut = self.reached_limit or (order > 1 and not self.all_pairs_seen)
        return not (is_cut or self.count(UNDECIDED))


class Search:
    """A leak counts only in the real problem. A proof in the ideal one rests on an assumption."""

    def __init__(self, real: Problem, ideal: Problem | None, stored: Words, limits: Limits) -> None:
        self._stored, self._limits = stored, limits
        self._real, self._ideal = real, ideal
        self._diagrams: dict[tuple[bool, bool], Diagrams] = {}
        self._failures = 0

    def run(
        self,
        observations: Observations,
        order: int,
        *,
        is_brief: bool = False,
        is_quick: bool = False,
    ) -> Outcome:
        """If it `is_brief`, the first method to find a leak is the last."""
        self._is_brief, self._is_quick = is_brief, is_quick
        observations = observations.cancelled(self._real.nodes)
        outcome = self._outcome = Outcome(Decisions(self._real, observations))
        if not self._real.is_exact:
            outcome.obstacle = _NOT_AFFINE
        elif self._real.masks:
            outcome.obstacle = _NOT_UNIFORM
        try:
            self._settle(outcome.singles)
            if order > 1 and not outcome.count(LEAK):
                self._settle_pairs(observations)
        except (LimitError, MemoryError) as error:
            outcome.reached_limit = True
            outcome.obstacle = reason_for(error)
        return outcome

    @cached_property
    def _rules(self) -> Rules:
        return Rules(self._real, self._stored, self._limits)

    @cached_property
    def _ideal_rules(self) -> Rules:
        return Rules(self._ideal or self._real, self._stored, self._limits)

    @cached_property
    def _reordered_rules(self) -> Rules:
        """For code that starts on a gadget before its operands are ready."""
        return Rules(self._ideal or self._real, self._stored, self._limits, by_last_use=True)

    def _settle(self, decisions: Decisions) -> None:
        # The ranks take time with the square of an observation's bits, and the walk does not.
        seen, open_ones = decisions.observations, decisions.having(UNDECIDED)
        wide = open_ones[np.diff(seen.bounds)[open_ones] > _WIDE]
        if len(wide) > _MANY_WIDE:
            self._record(walk(self._real, self._stored, self._limits, seen, wide), decisions, False)
        by_ranks = [(self._by_ranks, False)]
        if self._ideal:
            by_ranks.append((self._by_ranks, True))
        by_walk = [(self._by_walk, ideal) for _, ideal in by_ranks]
        methods = by_walk + by_ranks if self._rules.has_lost_track else by_ranks + by_walk
        for method, ideal in [*methods, (self._by_last_use, bool(self._ideal))]:
            # The walk is slow to give up on a wire, and the ranks are slow on sets of operands.
            for by_operands in (True, False) if method == self._by_walk else (False, True):
                chosen = decisions.having(UNDECIDED)
                is_moot = by_operands and self._outcome.count(LEAK) and not self._is_quick
                if is_moot or not len(chosen):
                    continue
                decide = partial(self._by_operands, method) if by_operands else method
                self._record(decide(decisions.observations, chosen, ideal), decisions, ideal)
                if self._is_brief and self._outcome.count(LEAK):
                    return
        if not self._is_quick and len(decisions.having(UNDECIDED)):
            self._count(decisions)

    def _by_ranks(self, seen: Observations, chosen: Words, ideal: bool) -> _Findings:
        if self._rules.has_lost_track and self._outcome.count(LEAK):
            return ()
        return (self._ideal_rules if ideal else self._rules).decide(seen, chosen)

    def _by_last_use(self, seen: Observations, chosen: Words, _: bool) -> _Findings:
        # Where it is needed it is needed for many, and it takes as long as the first ranking.
        is_worth_it = not self._is_quick or _FEW * len(chosen) > len(self._outcome.singles.verdicts)
        if self._outcome.count(LEAK) or not is_worth_it:
            return ()
        return self._reordered_rules.decide(seen, chosen)

    def _by_walk(self, seen: Observations, chosen: Words, ideal: bool) -> _Findings:
        problem = self._ideal if ideal and self._ideal else self._real
        left = [chosen[:0]]
        for numbers, rows in walk(problem, self._stored, self._limits, seen, chosen):
            yield numbers, rows
            left.append(numbers[rows[:, 0] == UNDECIDED])
        yield from walk_on_factors(problem, self._stored, self._limits, seen, np.concatenate(left))

    def _by_operands(
        self, method: _Method, seen: Observations, chosen: Words, ideal: bool
    ) -> _Findings:
        """Operands that leak together show nothing: the probe sees only a function of them."""
        sets, owners, places = operands_of(self._real, self._stored, seen, chosen)
        rows = np.zeros((len(sets), 5), np.uint32)
        if len(sets):
            for numbers, found in method(sets, np.arange(len(sets), dtype=np.uint32), ideal):
                rows[numbers] = found
        is_safe = rows[places, 0] == PROVED
        yield owners[is_safe], rows[places[is_safe]]

    def _record(self, found: _Findings, decisions: Decisions, ideal: bool) -> None:
        for numbers, rows in found:
            if ideal or not self._real.is_exact:
                proved = numbers[rows[:, 0] == PROVED]
                decisions.verdicts[proved] = PROVED
                decisions.is_assumed[proved] = ideal
                self._outcome.assumed |= ideal and bool(len(proved))
            else:
                decisions.rows[numbers] = rows

    def _count(self, decisions: Decisions) -> None:
        undecided = decisions.having(UNDECIDED)
        # One large diagram may take minutes, which is wasted if the rest cannot follow.
        is_hopeless = len(undecided) > _MANY and not self._limits.can_afford(
            _LEAST_WORK * len(undecided)
        )
        if is_hopeless:
            self._outcome.obstacle = OUT_OF_WORK
        elif not self._outcome.count(LEAK):
            with _progress.task("Counting", len(undecided)) as advance:
                for number in undecided.tolist():
                    if self._failures == _MAX_FAILURES or decisions.counted:
                        break
                    if not self._limits.has_work_left:
                        self._outcome.obstacle = OUT_OF_WORK
                        break
                    self._failures += not self._count_one(decisions, number, small=False)
                    advance(1)
        # Small diagrams, spread over the whole kernel, may still find a leak or more of its causes.
        undecided = decisions.having(UNDECIDED)
        for number in undecided[:: 1 + len(undecided) // _QUICK_COUNTS].tolist():
            self._count_one(decisions, number, small=True)

    def _count_one(self, decisions: Decisions, number: int, *, small: bool) -> bool:
        real, ideal = self._real, self._ideal

        def distinguish(problem: Problem) -> Distinction | None:
            key = problem is real, small
            if key not in self._diagrams:
                self._diagrams[key] = Diagrams(problem, self._limits, small=small)
            return self._diagrams[key].distinguish(decisions.observations[number])

        try:
            if ideal and not distinguish(ideal):
                self._outcome.assumed = decisions.is_assumed[number] = True
            elif distinction := distinguish(real):
                if not real.is_exact:
                    return False
                decisions.counted[number] = distinction
        except TooLargeError:
            return False
        decisions.verdicts[number] = LEAK if number in decisions.counted else PROVED
        return True

    def _settle_pairs(self, seen: Observations) -> None:
        outcome = self._outcome
        rules = self._ideal_rules if outcome.assumed else self._rules
        # Where the rules proved one only with another ranking, they pair it with every other.
        unproved = rules.unproved_pairs(seen, outcome.singles.having(PROVED))
        while batch := list(islice(unproved, _PAIRS_AT_ONCE)):
            joined = Observations.of(np.concatenate([seen[a], seen[b]]) for a, b in batch)
            decisions = Decisions(self._real, joined)
            outcome.pairs.append((np.array(batch, np.uint32), decisions))
            self._limits.hold(id(decisions), _BYTES_PER_BIT * len(joined.bits))
            self._limits.spend(_WORK_PER_HARD_PAIR * len(batch))
            self._settle(decisions)
            if outcome.count(LEAK) or outcome.count(UNDECIDED) > _MAX_UNDECIDED_PAIRS:
                return
        outcome.all_pairs_seen = True
