"""Exact counting with binary decision diagrams, for what the rules leave."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from itertools import combinations
from operator import and_, xor
from typing import NamedTuple

import numpy as np
from oxidd.bcdd import BCDDFunction, BCDDManager
from oxidd.util import BooleanOperator, DDMemoryError

from leaklab.sim.graph import AND, INPUT, Words
from leaklab.sim.prover.decisions import Distinction
from leaklab.sim.prover.host import SHARE
from leaklab.sim.prover.limits import Limits
from leaklab.sim.prover.problem import Problem, Role

_CAPACITY = 1 << 21
_SMALL_CAPACITY = 1 << 15
_BYTES_PER_NODE = 100
# A cone of more gates than this share of the capacity will not fit.
_NODES_PER_GATE = 16
_MAX_COFACTORS = 256
_MAX_PARITY_BITS = 3
_TRIALS = (1, 2, 3)
_WORK_PER_GATE = 20

_Pair = tuple[int, int]


class _Support(NamedTuple):
    """The inputs of some functions. The mappings give each variable's number in the problem."""

    places: list[int]
    secrets: dict[int, int]
    publics: dict[int, int]


class TooLargeError(Exception):
    pass


def _members(bits: int) -> list[int]:
    return [place for place, digit in enumerate(f"{bits:b}"[::-1]) if digit == "1"]


class Diagrams:
    """Each input has two variables side by side, so that two runs of the circuit can be compared.

    Inputs are ordered by their place in a word, which keeps adders and bit-sliced lanes small.
    """

    def __init__(self, problem: Problem, limits: Limits, *, small: bool = False) -> None:
        capacity = _SMALL_CAPACITY if small else _CAPACITY
        limits.hold(id(self), _BYTES_PER_NODE * capacity)
        self._most_gates = capacity // _NODES_PER_GATE
        self._problem, self._limits = problem, limits
        lanes = problem.lanes | {node: number % 32 for node, number in problem.inputs.tolist()}
        inputs = np.flatnonzero(problem.nodes[:, 0] == INPUT).tolist()
        self._inputs: list[int] = sorted(inputs, key=lambda node: lanes.get(node, 0))
        self._places = {node: place for place, node in enumerate(self._inputs)}
        self._capacity = capacity
        self._start_afresh()

    def _start_afresh(self) -> None:
        cache = min(self._capacity, 256 * len(self._problem.nodes))
        self._manager = BCDDManager(self._capacity, cache, 1)
        self._manager.add_vars(2 * len(self._inputs))
        self._built: dict[int, tuple[BCDDFunction, int]] = {}
        """Each node's function, and the places of its inputs as a set of bits."""

    def distinguish(self, bits: Words) -> Distinction | None:
        """None if the bits together are independent of the secrets."""
        for _ in range(2 if self._built else 1):  # earlier diagrams may be what fills the table
            nodes = self._manager.num_inner_nodes()
            with suppress(DDMemoryError):
                found = self._distinguish(bits.tolist())
                self._require_room()
                self._limits.spend(self._manager.num_inner_nodes() - nodes + len(self._inputs))
                return found
            self._limits.spend(self._capacity)
            self._start_afresh()
        raise TooLargeError

    def _require_room(self) -> None:
        """Near its capacity the manager collects garbage on a thread, whose luck must not count."""
        if self._manager.num_inner_nodes() > 0.9 * self._capacity or self._manager.gc_count():
            raise DDMemoryError

    def _distinguish(self, bits: list[list[int]]) -> Distinction | None:
        self._build([literal // 2 for bit in bits for literal in bit])
        functions = [self._function(a) ^ self._function(b) for a, b in bits]
        used = 0
        for literal in (literal for bit in bits for literal in bit):
            used |= self._built[literal // 2][1]
        # Where a condition fails the bits count as zeros, which is the same for all secrets.
        nodes = (self._inputs[place] for place in _members(used))
        conditions = {self._problem.conditions.get(node, 1) for node in nodes}
        self._build([condition // 2 for condition in conditions])
        possible = reduce(and_, map(self._function, conditions), self._manager.true())
        functions = [function & possible for function in functions]
        for condition in conditions:
            used |= self._built[condition // 2][1]
        places = _members(used)
        rows = [(2 * place, self._problem.nodes[self._inputs[place]]) for place in places]
        secrets, publics = (
            {variable: int(row[2]) for variable, row in rows if row[1] == role}
            for role in (Role.SECRET, Role.PUBLIC)
        )
        if not secrets:
            return None
        support = _Support(places, secrets, publics)

        # The parities of some bits fix their joint distribution.
        is_small = len(functions) <= _MAX_PARITY_BITS
        sizes = range(1, len(functions) + 1 if is_small else 2)
        found = None
        for chosen in (subset for size in sizes for subset in combinations(functions, size)):
            if found := self._by_one_bit(reduce(xor, chosen), support):
                break
        if not found and not is_small:
            found = self._by_collisions(functions, support)
        if not found:
            return None
        given = self._chance(possible, support, 0)
        first, second = (self._chance(functions[0], support, values) / given for values in found)
        return Distinction(found, (first, second) if len(functions) == 1 else None)

    def _build(self, roots: list[int]) -> None:
        built, manager = self._built, self._manager
        built[0] = manager.false(), 0
        cone: dict[int, list[int]] = {}
        while roots:
            if (node := roots.pop()) not in built and node not in cone:
                kind, a, b = cone[node] = self._problem.nodes[node].tolist()
                roots += [] if kind == INPUT else [a // 2] if kind == SHARE else [a // 2, b // 2]
            if len(cone) > self._most_gates:
                self._limits.spend(_WORK_PER_GATE * len(cone))
                raise TooLargeError
        self._limits.spend(_WORK_PER_GATE * len(cone))
        for node, (kind, a, b) in sorted(cone.items()):
            self._limits.check_time()
            if kind == INPUT:
                built[node] = manager.var(2 * self._places[node]), 1 << self._places[node]
            elif kind == SHARE:
                built[node] = self._function(a), built[a // 2][1]
            else:
                function = (and_ if kind == AND else xor)(self._function(a), self._function(b))
                built[node] = function, built[a // 2][1] | built[b // 2][1]

    def _function(self, literal: int) -> BCDDFunction:
        function = self._built[literal // 2][0]
        return ~function if literal & 1 else function

    def _literal(self, variable: int, value: int) -> BCDDFunction:
        return self._manager.var(variable) if value else self._manager.not_var(variable)

    def _count(self, function: BCDDFunction) -> int:
        self._limits.check_time()
        self._limits.spend(function.node_count())
        return function.sat_count(self._manager.num_vars())

    def _chance(self, function: BCDDFunction, support: _Support, values: int) -> Fraction:
        given = (support.secrets | support.publics).items()
        fixed = (self._literal(variable, values >> number & 1) for variable, number in given)
        cube = reduce(and_, fixed, self._manager.true())
        return Fraction(self._count(function & cube), self._count(cube))

    def _by_one_bit(self, function: BCDDFunction, support: _Support) -> _Pair | None:
        """Counts once for each function that some value of the inputs leaves, if those are few."""
        at_zero = self._chance(function, support, 0)
        for values in map(self._problem.trial, _TRIALS):
            if self._chance(function, support, values) != at_zero:
                return 0, values
        by_publics = self._cofactors(function, support.publics, 0)
        if by_publics is None:
            return self._by_collisions([function], support)
        for cofactor, publics in by_publics.items():
            by_secrets = self._cofactors(cofactor, support.secrets, publics)
            if by_secrets is None:
                return self._by_collisions([function], support)
            by_count = list({self._count(left): at for left, at in by_secrets.items()}.values())
            if len(by_count) > 1:
                return by_count[0], by_count[1]
        return None

    def _cofactors(
        self, function: BCDDFunction, variables: dict[int, int], start: int
    ) -> dict[BCDDFunction, int] | None:
        """Each with values that leave it, added to `start`. None if they are too many."""
        left = {function: start}
        for variable, number in variables.items():
            self._limits.check_time()
            self._limits.spend(_WORK_PER_GATE * len(left))
            quantified = self._manager.var(variable)
            left = {
                remainder.apply_exists(
                    BooleanOperator.AND, self._literal(variable, value), quantified
                ): (values | value << number)
                for remainder, values in left.items()
                for value in (0, 1)
            }
            if len(left) > _MAX_COFACTORS:
                return None
        return left

    def _by_collisions(self, functions: Sequence[BCDDFunction], support: _Support) -> _Pair | None:
        """Two runs agree more often on one secret than on two, unless no secret matters.

        The difference is the variance of the distribution over the secrets. So two counts decide,
        however many secrets there are. Both runs have the same public inputs.
        """
        manager, (places, secrets, publics) = self._manager, support
        twins = [(2 * at, manager.var(2 * at + 1)) for at in places if 2 * at not in publics]
        second_run = BCDDFunction.make_substitution(twins)
        agree = reduce(
            and_, (function.equiv(function.substitute(second_run)) for function in functions)
        )
        same = (manager.var(variable).equiv(manager.var(variable + 1)) for variable in secrets)
        agree_on_same = agree & reduce(and_, same, manager.true())

        def varies(cube: BCDDFunction, unfixed: int) -> bool:
            return self._count(agree_on_same & cube) << unfixed != self._count(agree & cube)

        cube, values = manager.true(), 0
        if not varies(cube, len(secrets)):
            return None
        for variable, number in publics.items():
            value = int(not varies(cube & self._literal(variable, 0), len(secrets)))
            cube, values = cube & self._literal(variable, value), values | value << number
        # Fix one secret after another, until neither half varies and so the halves differ.
        for fixed, (variable, number) in enumerate(secrets.items(), 1):
            for value in (0, 1):
                half = cube & self._literal(variable, value) & self._literal(variable + 1, value)
                if varies(half, len(secrets) - fixed):
                    cube, values = half, values | value << number
                    break
            else:
                return values, values | 1 << number
        raise AssertionError("nothing varies once every secret is fixed")
