"""The rules that scale, which are in native/, run under limits and with progress."""

from collections.abc import Iterator

import numpy as np

from leaklab import _native, _progress
from leaklab.sim.graph import AND, Words
from leaklab.sim.prover.decisions import PROVED, UNDECIDED
from leaklab.sim.prover.limits import OUT_OF_WORK, LimitError, Limits
from leaklab.sim.prover.observations import Observations
from leaklab.sim.prover.problem import Problem

RULE_BYTES_PER_NODE = 100

_BYTES_PER_STEP, _BYTES_PER_WALKED = 40, 200
# Each failure then takes its whole allowance of expansions, and there may be millions.
_MOST_FAILURES_WHEN_LOST = 20_000
_WORK_PER_PAIR = 4


class Rules:
    def __init__(
        self, problem: Problem, stored: Words, limits: Limits, *, by_last_use: bool = False
    ) -> None:
        self._limits, self._nodes, self._translated = limits, len(problem.nodes), 0
        self._bytes = RULE_BYTES_PER_NODE * self._nodes
        limits.hold(id(self), self._bytes)
        self._prover = _native.Prover(
            problem.nodes, stored, problem.trials, problem.masks, *problem.words, by_last_use
        )
        self._translate(until_lost=True)

    @property
    def has_lost_track(self) -> bool:
        return self._prover.has_lost_track()

    def _translate(self, *, until_lost: bool = False) -> None:
        """Where it loses track, the moving basis may well leave it nothing to do."""
        if self._translated == self._nodes:
            return
        with _progress.task("Following the masks", self._nodes - self._translated) as advance:
            while self._translated < self._nodes and not (until_lost and self.has_lost_track):
                self._check_limits()
                before, self._translated = self._translated, self._prover.translate()
                advance(self._translated - before)

    def decide(self, seen: Observations, chosen: Words) -> Iterator[tuple[Words, Words]]:
        """Some of the chosen observations at a time, and their decisions."""
        self._translate()
        decisions, failures = np.zeros((len(chosen), 5), np.uint32), 0
        with _progress.task("Deciding probes", len(chosen)) as advance:
            while len(chosen) and failures < _MOST_FAILURES_WHEN_LOST:
                self._check_limits()
                done = self._prover.decide(seen.bits, seen.bounds, chosen, decisions)
                if self.has_lost_track:
                    failures += int((decisions[:done, 0] == UNDECIDED).sum())
                yield chosen[:done], decisions[:done]
                chosen, decisions = chosen[done:], decisions[done:]
                advance(done)

    def unproved_pairs(self, seen: Observations, proved: Words) -> Iterator[tuple[int, int]]:
        """Of observations that are proved one by one. Only one call is allowed."""
        self._translate()
        rest = proved
        with _progress.task("Deciding pairs", len(proved)) as advance:
            while len(rest):
                self._check_limits()
                if not self._limits.has_work_left:
                    raise LimitError(OUT_OF_WORK)
                tried = self._prover.pairs_tried()
                found = self._prover.pair_up(seen.bits, seen.bounds, rest)
                self._limits.spend(_WORK_PER_PAIR * (self._prover.pairs_tried() - tried))
                for later, partners in zip(rest[: len(found)].tolist(), found, strict=True):
                    yield from ((int(proved[partner]), later) for partner in partners)
                rest = rest[len(found) :]
                advance(len(found))

    def _check_limits(self) -> None:
        self._limits.check_time()
        self._limits.hold(id(self), self._bytes + self._prover.bytes())


def walk(
    problem: Problem, stored: Words, limits: Limits, seen: Observations, chosen: Words
) -> Iterator[tuple[Words, Words]]:
    """Like `Rules.decide`, by a basis of uniform bits that moves with the kernel's state."""
    limits.hold("walk", _BYTES_PER_STEP * len(problem.nodes) + _BYTES_PER_WALKED * len(chosen))
    newest = np.zeros(len(seen), np.uint32)
    owners = np.repeat(np.arange(len(seen)), np.diff(seen.bounds))
    np.maximum.at(newest, owners, seen.bits.max(axis=1))
    chosen = chosen[np.argsort(newest[chosen], kind="stable")]
    walker = _native.Walk(problem.nodes, stored, problem.trials, seen.bits, seen.bounds, chosen)
    decisions, done = np.zeros((len(chosen), 5), np.uint32), 0
    with _progress.task("Following the state", len(chosen)) as advance:
        while done < len(chosen):
            limits.check_time()
            before, done = done, walker.advance(decisions)
            yield chosen[before:done], decisions[before:done]
            advance(done - before)
    limits.hold("walk", 0)


def walk_on_factors(
    problem: Problem, stored: Words, limits: Limits, seen: Observations, chosen: Words
) -> Iterator[tuple[Words, Words]]:
    """A word of products is too large to count, but it is safe if all its factors together are."""

    def factors(number: int) -> Words:
        literals = seen[number].ravel()
        is_product = problem.nodes[literals // 2, 0] == AND
        found = np.union1d(literals[~is_product], problem.nodes[literals[is_product] // 2, 1:])
        return np.column_stack([found, np.zeros_like(found)])

    words = chosen[np.diff(seen.bounds)[chosen] > 2]
    if not len(words):
        return
    wider, numbers = Observations.of(map(factors, words)), np.arange(len(words), dtype=np.uint32)
    for done, decisions in walk(problem, stored, limits, wider, numbers):
        proved = decisions[:, 0] == PROVED
        yield words[done[proved]], decisions[proved]
