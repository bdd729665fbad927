"""Draws bits that satisfy a rare condition, such as a word of zero, from a decision diagram."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from oxidd.bdd import BDDFunction, BDDManager
from oxidd.util import DDMemoryError

from leaklab._random import BLOCK, derive_key, random_planes
from leaklab.sim.graph import AND, INPUT

_CAPACITY, _MOST_GATES, _MOST_BITS, _MOST_NODES = 1 << 18, 20_000, 256, 20_000


@dataclass(frozen=True)
class Diagram:
    order: list[int]
    """The input bit of each level."""
    levels: NDArray[np.intp]
    children: NDArray[np.intp]
    """For each node, those for a 0 and for a 1. The first nodes are false and true."""
    chances: NDArray[np.float64]
    """Of a 1 at each node, given that the condition holds."""
    root: int

    @property
    def is_false(self) -> bool:
        return self.root == 0

    def draw(self, key: bytes, blocks: range, copies: int) -> NDArray[np.uint8]:
        """Planes: (blocks, copies, bits, 64)."""
        nodes = np.full((len(blocks), copies, BLOCK), self.root)
        planes = np.empty((len(blocks), copies, len(self.order), BLOCK // 8), np.uint8)
        for level, bit in enumerate(self.order):
            uniform = random_planes(derive_key(level, key.hex()), blocks, 4 * copies)
            is_here = self.levels == level
            limits = np.where(is_here, self.chances, 0.5) * 2**32
            ones = uniform.view("<u4").reshape(nodes.shape) < limits[nodes]
            steps = np.where(is_here[:, None], self.children, np.arange(len(is_here))[:, None])
            nodes = steps.ravel()[2 * nodes + ones]
            planes[:, :, bit] = np.packbits(ones, axis=2, bitorder="little")
        return planes


def diagram_of(nodes: NDArray[np.uint32], is_inverted: bool) -> Diagram | None:
    """Of a specialiser's excerpt. None if it is too large."""
    bits = int((nodes[:, 0] == INPUT).sum())
    if len(nodes) > _MOST_GATES or bits > _MOST_BITS:
        return None
    # Words that are compared must be interleaved.
    order = sorted(range(bits), key=lambda bit: bit % 32)
    manager = BDDManager(_CAPACITY, _CAPACITY, 1)
    manager.add_vars(bits)
    functions = [manager.false()]

    def function(literal: int) -> BDDFunction:
        return ~functions[literal // 2] if literal & 1 else functions[literal // 2]

    try:
        for kind, a, b in nodes[1:].tolist():
            if kind == INPUT:
                functions.append(manager.var(order.index(a)))
            else:
                first, second = function(a), function(b)
                functions.append(first & second if kind == AND else first ^ second)
            # Nearer to its capacity it collects garbage on a thread, whose luck must not count.
            if manager.num_inner_nodes() > _CAPACITY // 2:
                return None
        root = function(2 * (len(nodes) - 1) + is_inverted)
    except DDMemoryError:
        return None
    return _tabled(root, order) if root.node_count() <= _MOST_NODES else None


def _tabled(root: BDDFunction, order: list[int]) -> Diagram:
    levels, children, chances, shares = [-1, -1], [(0, 0), (1, 1)], [0.5, 0.5], [0.0, 1.0]

    @cache
    def number(function: BDDFunction) -> int:
        level, cofactors = function.node_var(), function.cofactors()
        if level is None or cofactors is None:
            return int(function.valid())
        high, low = map(number, cofactors)
        levels.append(level)
        children.append((low, high))
        chances.append(shares[high] / (shares[low] + shares[high]))
        shares.append((shares[low] + shares[high]) / 2)
        return len(levels) - 1

    start = number(root)
    return Diagram(order, np.array(levels), np.array(children), np.array(chances), start)
