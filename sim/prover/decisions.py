"""What is known of each observation."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from leaklab.sim.graph import Words
from leaklab.sim.prover.observations import Observations
from leaklab.sim.prover.problem import TRIALS_PER_GROUP, Problem

UNDECIDED, PROVED, LEAK = range(3)


@dataclass(frozen=True)
class Distinction:
    """Two values of the inputs, alike in the public ones, that give different distributions."""

    secrets: tuple[int, int]
    chances: tuple[Fraction, Fraction] | None
    """Of being 1 under each, if the observation is one bit."""


class Decisions:
    def __init__(self, problem: Problem, observations: Observations) -> None:
        self._problem, self.observations = problem, observations
        self.rows: Words = np.zeros((len(observations), 5), np.uint32)
        """Rows of the native `Decision`: verdict, trial, ones, ones, cases."""
        self.counted: dict[int, Distinction] = {}
        """The leaks that the decision diagrams found."""
        self.is_assumed = np.zeros(len(observations), np.bool_)
        """Whether each is proved only with ideal masks."""

    @property
    def verdicts(self) -> Words:
        return self.rows[:, 0]

    def having(self, verdict: int) -> NDArray[np.uint32]:
        return np.flatnonzero(self.verdicts == verdict).astype(np.uint32)

    def distinction(self, leak: int) -> Distinction:
        if leak in self.counted:
            return self.counted[leak]
        _, trial, first, second, cases = self.rows[leak].tolist()
        chances = Fraction(first, cases), Fraction(second, cases)
        is_bit = len(self.observations[leak]) == 1
        values = self._problem.trial(trial - trial % TRIALS_PER_GROUP), self._problem.trial(trial)
        return Distinction(values, chances if is_bit else None)
