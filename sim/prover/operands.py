"""A probe on a wire is a function of a few bits of registers, and is safe if those together are.

The store data bus, for one, selects among the bits of one operand by the sum of both. As a
polynomial that is too large, while the bits themselves are mostly independent.
"""

import numpy as np

from leaklab.sim.circuit import Words
from leaklab.sim.prover.observations import Observations
from leaklab.sim.prover.problem import AND, XOR, Problem

_MOST_OPERANDS, _MOST_DEPTH, _MOST_GATES = 24, 16, 2_000_000


def operands_of(
    problem: Problem, stored: Words, seen: Observations, chosen: Words
) -> tuple[Observations, Words, Words]:
    """The distinct sets of stored bits, the chosen observations that have one, and which."""
    nodes = problem.nodes
    is_wire = np.isin(nodes[:, 0], (AND, XOR))
    is_wire[stored // 2] = False
    singles = chosen[np.diff(seen.bounds)[chosen] == 1]
    ends = seen.bits[seen.bounds[singles]] // 2
    on_wires = is_wire[ends].any(axis=1)

    cone, level = np.zeros(len(nodes), np.bool_), np.unique(ends[on_wires])
    for _ in range(_MOST_DEPTH):
        level = level[is_wire[level] & ~cone[level]]
        cone[level] = True
        level = np.unique(nodes[level, 1:] // 2)
    # Any cut is sound, so a gate that was not reached stands for itself.
    gates = np.flatnonzero(cone)[:_MOST_GATES]
    below: dict[int, frozenset[int] | None] = {0: frozenset()}

    def joined(a: int, b: int) -> frozenset[int] | None:
        first, second = (below[n] if n in below else frozenset((n,)) for n in (a, b))
        both = None if first is None or second is None else first | second
        return both if both is not None and len(both) <= _MOST_OPERANDS else None

    for gate, (a, b) in zip(gates.tolist(), (nodes[gates, 1:] // 2).tolist(), strict=True):
        below[gate] = joined(a, b)
    numbers: dict[frozenset[int], int] = {}
    owners, places = [], []
    for number, (a, b) in zip(singles[on_wires].tolist(), ends[on_wires].tolist(), strict=True):
        if operands := joined(a, b):
            owners.append(number)
            places.append(numbers.setdefault(operands, len(numbers)))
    sets = Observations.of(tuple((2 * node, 0) for node in sorted(found)) for found in numbers)
    return sets, np.array(owners, np.uint32), np.array(places, np.uint32)
