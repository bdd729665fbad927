"""A probe on a wire is a function of a few bits of registers, and is safe if those together are.

The store data bus, for one, selects among the bits of one operand by the sum of both. As a
polynomial that is too large, while the bits themselves are mostly independent.
"""

import numpy as np

from leaklab import _native
from leaklab.sim.graph import Words
from leaklab.sim.prover.observations import Observations
from leaklab.sim.prover.problem import Problem


def operands_of(
    problem: Problem, stored: Words, seen: Observations, chosen: Words
) -> tuple[Observations, Words, Words]:
    """The distinct sets of stored bits, the chosen observations that have one, and which."""
    singles = chosen[np.diff(seen.bounds)[chosen] == 1]
    bits, places = seen.bits[seen.bounds[singles]], np.zeros(len(singles), np.uint32)
    listed = np.array(
        _native.operand_sets(problem.nodes, stored, problem.trials, bits, places), np.uint32
    )
    members, ends = listed[listed > 0], np.flatnonzero(listed == 0)
    bounds = np.append(0, ends - np.arange(len(ends))).astype(np.uint32)
    sets = Observations.of_values(2 * members, bounds)
    return sets, singles[places > 0], places[places > 0] - np.uint32(1)
