"""From the prover's observations back to the kernel's lines."""

from dataclasses import replace

import numpy as np

from leaklab._results import diagnostics
from leaklab._results.diagnostics import Leak
from leaklab._results.proofs import ProvedLeak, Witness
from leaklab.sim.causes.of_events import ProbeEventCauses
from leaklab.sim.causes.origins import Suspect
from leaklab.sim.prover.decisions import LEAK, UNDECIDED, Distinction
from leaklab.sim.prover.goal import ProofGoal
from leaklab.sim.prover.observations import FLIP
from leaklab.sim.prover.problem import Problem
from leaklab.sim.prover.search import Outcome
from leaklab.sim.target import Target


class ProofCauses:
    def __init__(self, target: Target, goal: ProofGoal, outcome: Outcome, most_sites: int) -> None:
        self._target, self._outcome, self._most_sites = target, outcome, most_sites
        self._problem, self._events = goal.real, goal.events
        self._causes = ProbeEventCauses(target, goal.events, most_sites)
        self._origins, self._samples = self._causes.origins, self._causes.samples
        self._probe_names = [probe.name for probe in target.model.probes(target.image.core)]

    def leaks(self) -> list[ProvedLeak]:
        if not self._outcome.count(LEAK):
            return []
        return [*self._single_leaks(), *self._pair_leaks()]

    def undecided(self) -> list[Leak]:
        if not self._outcome.count(UNDECIDED):
            return []
        is_open = self._outcome.singles.verdicts == UNDECIDED
        for pairs, decisions in self._outcome.pairs:
            is_open[pairs[decisions.having(UNDECIDED)]] = True
        is_open[0] = False
        suspects = [
            self._causes.suspect(rows[0], repeats)
            for rows, repeats in self._causes.by_site(is_open[self._events.seen].any(axis=1))
        ]
        found = self._origins.leaks(suspects)
        return [replace(leak, kind=diagnostics.UNDECIDED) for leak, _ in found]

    def _single_leaks(self) -> list[ProvedLeak]:
        singles, seen = self._outcome.singles, self._events.seen
        witnesses = {}
        for suspect, row, column in self._causes.of_leaks(singles.verdicts == LEAK):
            found = singles.distinction(int(seen[row, column]))
            sign = int(self._events.signs[row, column])
            witnesses[suspect] = self._witness("flip" if column == FLIP else "value", found, sign)
        return [
            ProvedLeak(**vars(leak), witness=witnesses[suspect])
            for leak, suspect in self._origins.leaks(witnesses)
        ]

    def _pair_leaks(self) -> list[ProvedLeak]:
        if not self._outcome.pairs:
            return []
        seen = self._events.seen
        first_row = np.full(len(self._outcome.singles.verdicts), len(seen))
        np.minimum.at(first_row, seen, np.arange(len(seen))[:, None])
        details: dict[Suspect, tuple[int, Witness]] = {}
        for pairs, decisions in self._outcome.pairs:
            for number in decisions.having(LEAK).tolist():
                earlier, later = sorted(first_row[pairs[number]], key=self._samples.__getitem__)
                suspect = self._causes.suspect(later, 1)
                if suspect not in details and len(details) < self._most_sites:
                    details[suspect] = earlier, self._witness("pair", decisions.distinction(number))
        leaks = []
        for leak, suspect in self._origins.leaks(details):
            earlier, witness = details[suspect]
            paired = replace(
                leak,
                kind=diagnostics.HIGHER_ORDER,
                statistic="order-2",
                paired_cycle=int(self._samples[earlier]),
            )
            signal = self._probe_names[self._events.probes[earlier]]
            leaks.append(ProvedLeak(**vars(paired), witness=witness, paired_signal=signal))
        return leaks

    def _witness(self, observed: str, found: Distinction, sign: int = 0) -> Witness:
        return witness_of(self._target, self._problem, observed, found, sign)


def witness_of(
    target: Target, problem: Problem, observed: str, found: Distinction, sign: int = 0
) -> Witness:
    first, second = (_values(target, problem, bits) for bits in found.secrets)
    chances = None
    if found.chances and sign:
        one, other = (float(chance if sign > 0 else 1 - chance) for chance in found.chances)
        chances = one, other
    return Witness(observed=observed, secrets=(first, second), probabilities=chances)


def _values(target: Target, problem: Problem, bits: int) -> dict[str, bytes]:
    """The bytes that steer are no part of the problem: they have the value that was tried."""
    values, start = problem.values(bits), 0
    for buffer in target.image.layout.inputs:
        argument = buffer.argument
        if argument in target.steering and argument.held:
            read = set((problem.inputs[:, 1] // 8).tolist())
            pairs = enumerate(zip(values[argument.name], argument.held, strict=True), start)
            values[argument.name] = bytes(pair[number not in read] for number, pair in pairs)
        start += len(buffer.addresses)
    return values
