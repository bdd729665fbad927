"""The options of a proof, and its search on one circuit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import unknown_name
from leaklab._options import positive_number, whole_number
from leaklab._results.diagnostics import Leak
from leaklab._results.proofs import ProofVerdict, ProvedLeak
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.sim.causes.of_glitches import GlitchCauses
from leaklab.sim.causes.of_proofs import ProofCauses
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.prover.decisions import LEAK, PROVED, UNDECIDED
from leaklab.sim.prover.glitches.of_soc import NETLISTS, GlitchGoal, book_history, watched_run
from leaklab.sim.prover.glitches.search import GlitchSearch
from leaklab.sim.prover.goal import ProofGoal, book_circuit, goal_of, problem_of
from leaklab.sim.prover.limits import LimitError, Limits, reason_for
from leaklab.sim.prover.rules import RULE_BYTES_PER_NODE
from leaklab.sim.prover.search import Outcome, Search
from leaklab.sim.public_values import Values, spelt
from leaklab.sim.segments.tables import SegmentedCircuit
from leaklab.sim.target import Target
from leaklab.tvla.judge import judge_search
from leaklab.tvla.options import TTestOptions

PROBES = ("bit", "word")
DEFAULT_SECONDS = 600.0
DEFAULT_GIGABYTES = 4.0
TRACES_IF_ASSUMED = 100_000
"""An assumption deserves a real test."""

_MOST_SITES = 200
_ONLY_SEGMENTS = "The kernel can be followed only in segments"
_TOO_LONG = (
    "The kernel is too long for a circuit of all its nets, so those were only tested. A proof "
    "under --model glitch would cover them."
)
# In place of a limit of time: a few seconds, and about as long again as the rules take.
_WORK, _WORK_PER_NODE = 6_000_000, 4

Searched = tuple[ProofGoal, Outcome, list[ProvedLeak], list[Leak]]
"""With the leaks, and the places of what is undecided."""


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    """What one circuit adds to a `ProofResult`, whose fields these are."""

    verdict: ProofVerdict = ProofVerdict.UNKNOWN
    reason: str | None
    leaks: tuple[ProvedLeak, ...] = ()
    undecided: tuple[Leak, ...] = ()
    assumes_ideal_masks: bool = False
    probes: int = 0
    probes_proved: int = 0
    probes_leaking: int = 0
    probes_undecided: int = 0
    cycles: int | None = None
    tested_cycles: tuple[tuple[int, int], ...] = ()

    @property
    def has_leak(self) -> bool:
        return self.verdict is ProofVerdict.LEAK

    def found_at(self, values: Values) -> "SearchResult":
        leaks = (replace(leak, public_inputs=spelt(values) or None) for leak in self.leaks)
        return replace(self, leaks=tuple(leaks))


@dataclass(frozen=True)
class Attempt:
    """The search on one circuit."""

    result: SearchResult
    goal: ProofGoal | None = None
    """None if the search could not start."""
    undecided: NDArray[np.bool_] | None = None
    """For each of its observations, like the next."""
    assumed: NDArray[np.bool_] | None = None
    reached_limit: bool = False


@dataclass(frozen=True)
class Proof:
    assessment: Assessment
    """The short test that a proof must also pass: a kernel that computes nothing is leak-free."""
    words: bool = False
    order: int = 1
    seconds: float | None = DEFAULT_SECONDS
    """Without it, work is limited instead, and so the result is the same on every machine."""
    gigabytes: float = DEFAULT_GIGABYTES
    most_sites: int = _MOST_SITES
    is_brief: bool = False
    """A leak is known already, so a full list of its causes is not worth much time."""
    is_quick: bool = False
    """It leaves out the slow methods, and tries all others also once a leak is known."""
    netlist: str = NETLISTS[0]
    """Whose nets are probed under glitches."""

    @staticmethod
    def of(
        kernel: Kernel,
        *,
        probe: str = PROBES[0],
        order: int = 1,
        netlist: str = NETLISTS[0],
        time_limit: float | None = DEFAULT_SECONDS,
        memory_limit: float = DEFAULT_GIGABYTES,
        jobs: int | None = None,
    ) -> "Proof":
        if probe not in PROBES:
            raise unknown_name("kind of probe", probe, PROBES)
        if netlist not in NETLISTS:
            raise unknown_name("netlist", netlist, NETLISTS)
        assessment = Assessment.of(kernel, TTestOptions(jobs=jobs))
        return Proof(
            replace(assessment, most_sites=0),
            probe == "word",
            whole_number("--order", order, 1, 2),
            None if time_limit is None else positive_number("--time-limit", "seconds", time_limit),
            positive_number("--memory-limit", "gigabytes", memory_limit),
            netlist=netlist,
        )

    def limits(self) -> Limits:
        if self.seconds is None:
            return Limits(math.inf, self.gigabytes, _WORK)
        return Limits(self.seconds, self.gigabytes)

    def attempt(self, target: Target, limits: Limits) -> Attempt:
        if target.specialised is None:
            return Attempt(SearchResult(reason=no_circuit(target.obstacle)))
        try:  # before segments are made into one circuit
            limits.begin(0)
            book_circuit(limits, target.specialised.size)
            if isinstance(target.specialised, SegmentedCircuit):
                # What the rules derive takes about as much again as their tables.
                limits.hold("rules", 2 * RULE_BYTES_PER_NODE * target.specialised.node_count)
        except LimitError as error:
            return Attempt(SearchResult(reason=reason_for(error)), reached_limit=True)
        if target.circuit is None:
            return Attempt(SearchResult(reason=no_circuit(_ONLY_SEGMENTS)), reached_limit=True)
        search = self._under_glitches if target.model.glitches else self._without_glitches
        nodes, size = len(target.circuit.nodes), target.circuit.size
        gap = _TOO_LONG if target.model.is_long else None
        found = self.searched(partial(search, target, limits), nodes, size, limits, gap)
        if found.goal is None:
            return found
        cycles, tested = len(target.triggered), target.stretches()
        return replace(found, result=replace(found.result, cycles=cycles, tested_cycles=tested))

    def searched(
        self,
        search: Callable[[], Searched],
        nodes: int,
        size: int,
        limits: Limits,
        gap: str | None = None,
    ) -> Attempt:
        """On any circuit. Its `size` counts the flips too, and `gap` says what it leaves out."""
        limits.begin(_WORK_PER_NODE * nodes)
        try:
            book_circuit(limits, size)
            goal, outcome, leaks, places = search()
        except (LimitError, MemoryError) as error:
            return Attempt(SearchResult(reason=reason_for(error)), reached_limit=True)

        is_complete = outcome.is_complete(self.order) and gap is None
        obstacle = gap or outcome.obstacle
        verdict = judge_search(leaks=bool(outcome.count(LEAK)), is_complete=is_complete)
        verdicts = outcome.singles.verdicts
        result = SearchResult(
            verdict=verdict,
            reason=obstacle if verdict is ProofVerdict.UNKNOWN else None,
            leaks=tuple(leaks),
            undecided=tuple(places),
            assumes_ideal_masks=outcome.assumed,
            probes=len(verdicts) - 1,
            probes_proved=int((verdicts[1:] == PROVED).sum()),
            probes_leaking=int((verdicts[1:] == LEAK).sum()),
            probes_undecided=int((verdicts[1:] == UNDECIDED).sum()),
        )
        undecided, assumed = verdicts == UNDECIDED, outcome.singles.is_assumed
        return Attempt(result, goal, undecided, assumed, outcome.reached_limit)

    def _without_glitches(self, target: Target, limits: Limits) -> Searched:
        goal = goal_of(target, limits, words=self.words, order=self.order)
        outcome = Search(goal.real, goal.ideal(), goal.stored, limits).run(
            goal.events.observations, self.order, is_brief=self.is_brief, is_quick=self.is_quick
        )
        causes = ProofCauses(target, goal, outcome, self.most_sites)
        return goal, outcome, causes.leaks(), causes.undecided()

    def _under_glitches(self, target: Target, limits: Limits) -> Searched:
        book_history(limits, target)
        problem, run = problem_of(target), watched_run(target, self.netlist)
        search = GlitchSearch(run, problem, limits)
        reaches, outcome = search.run(self.order, is_brief=self.is_brief, is_quick=self.is_quick)
        goal = GlitchGoal.of(target, problem, search.stored, run, reaches)
        causes = GlitchCauses(target, goal, self.most_sites)
        return goal, outcome, causes.proved(search, outcome), causes.undecided(outcome)


def no_circuit(obstacle: str | None) -> str:
    return f"{obstacle}, so there is no one circuit to prove."
