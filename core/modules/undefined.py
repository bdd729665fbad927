"""When a net is x. Synthesis may put anything there, so no verdict may rest on it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from leaklab.core.modules.hierarchy import truth_columns
from leaklab.core.netlist import AND, MUX

Gate = tuple[int, int, int, int]

_MOST_VARIABLES = 16


class Conditions:
    """Functions of a design's nets. Their own literals are negative."""

    def __init__(self, gates: Sequence[Gate]) -> None:
        self._gates, self._ands = gates, list[tuple[int, int]]()
        self._literals: dict[tuple[int, int], int] = {}
        self._can_hold: dict[int, bool] = {0: False, 1: True}

    def both(self, a: int, b: int) -> int:
        if 0 in (a, b) or a == b ^ 1:
            return 0
        if 1 in (a, b) or a == b:
            return b if a == 1 else a
        if (pair := (min(a, b), max(a, b))) not in self._literals:
            self._literals[pair] = 2 * ~len(self._ands)
            self._ands.append(pair)
        return self._literals[pair]

    def either(self, a: int, b: int) -> int:
        return self.both(a ^ 1, b ^ 1) ^ 1

    def chosen(self, select: int, if_false: int, if_true: int) -> int:
        if if_false == if_true:
            return if_true
        return self.either(self.both(select ^ 1, if_false), self.both(select, if_true))

    def can_hold(self, condition: int) -> bool:
        """False only if it cannot, as for the default of a case that lists every value."""
        if condition not in self._can_hold:
            self._can_hold[condition] = all(
                self._holds_somewhere(condition, depth) for depth in (4, 12, 64)
            )
        return self._can_hold[condition]

    def _holds_somewhere(self, condition: int, depth: int) -> bool:
        """The nets that lie deeper than that in the design are taken to be free."""
        depths, inner = {condition // 2: 0}, dict[int, Gate]()
        for node in (waiting := [condition // 2]):
            gate = (AND, *self._ands[~node], 0) if node < 0 else self._gates[node]
            if node < 0 or (gate[0] in (AND, MUX) and depths[node] < depth):
                inner[node] = gate
                for operand in {literal // 2 for literal in gate[1:]} - depths.keys():
                    depths[operand] = depths[node] + (node > 0)
                    waiting.append(operand)
        free = depths.keys() - inner.keys() - {0}
        if len(free) > _MOST_VARIABLES:
            return True
        tables = {0: 0, **dict(zip(free, truth_columns(len(free)), strict=True))}

        def table(literal: int) -> int:
            return tables[literal // 2] ^ -(literal & 1)

        for node in sorted(inner, key=lambda node: (node < 0, abs(node))):
            a, b, select = map(table, inner[node][1:])
            tables[node] = a & b if inner[node][0] == AND else a & ~select | b & select
        return bool(table(condition) & (1 << (1 << len(free))) - 1)

    def placed(self, condition: int) -> int:
        """Its literal once `rows` follow the design's gates."""
        if condition >= 0:
            return condition
        return 2 * (len(self._gates) + ~(condition // 2)) + (condition & 1)

    def rows(self) -> NDArray[np.uint32]:
        rows = [(AND, self.placed(a), self.placed(b), 0) for a, b in self._ands]
        return np.array(rows, np.uint32).reshape(-1, 4)
