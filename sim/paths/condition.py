"""A function of some input bits, such as whether a word is accepted, and bits that satisfy it."""

import itertools
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from leaklab import _native
from leaklab._random import BLOCK, PLANE_BYTES, derive_key, random_planes, to_planes
from leaklab.sim.graph import INPUT, Words
from leaklab.sim.paths.diagram import Diagram, diagram_of

Planes = NDArray[np.uint8]

_TRIAL_BLOCKS = 16
_MOST_ENUMERATED_BITS = 20
# Below the first a diagram is quicker than drawing again, and below the second it is the only way.
_RARE, _TOO_RARE = 1 / 16, 1 / 256


@lru_cache(maxsize=256)
def condition_of(nodes: bytes, is_inverted: bool) -> "Condition":
    """Each turn of a loop has the same one, on other bits."""
    return Condition(np.frombuffer(nodes, np.uint32).reshape(-1, 3), is_inverted)


class Condition:
    def __init__(self, nodes: Words, is_inverted: bool) -> None:
        """`nodes` are a specialiser's excerpt."""
        self.nodes, self.is_inverted = nodes, is_inverted
        self.bits = int((nodes[:, 0] == INPUT).sum())
        root = np.array([2 * (len(nodes) - 1) + is_inverted], np.uint32)
        nothing, weights = np.zeros((0, 3), np.uint32), np.ones(2, np.uint32)
        self._code = _native.LoweredCircuit(nodes, nothing, nothing[:, :2].copy(), root, weights)

    def holds(self, planes: Planes) -> Planes:
        """From (..., bits, 64) to (..., 1, 64)."""
        blocks = np.ascontiguousarray(planes).reshape(-1, *planes.shape[-2:])
        found = np.empty((len(blocks), 1, PLANE_BYTES), np.uint8)
        self._code.evaluate(blocks, np.empty((0, BLOCK * len(blocks)), np.uint8), found)
        return found.reshape(*planes.shape[:-2], 1, PLANE_BYTES)

    @cached_property
    def chance(self) -> float:
        """An estimate."""
        trials = self._uniform(derive_key(0, "conditions"), range(_TRIAL_BLOCKS), 1)
        return float(np.unpackbits(self.holds(trials)).mean())

    @cached_property
    def is_impossible(self) -> bool:
        """For certain."""
        if self.chance:
            return False
        if self.bits <= _MOST_ENUMERATED_BITS:
            numbers = np.arange(max(1 << self.bits, BLOCK), dtype="<u4")
            return not self.holds(to_planes(numbers.view(np.uint8).reshape(-1, 4))).any()
        return self._diagram is not None and self._diagram.is_false

    @cached_property
    def can_be_drawn(self) -> bool:
        return self.chance >= _TOO_RARE or not (self._diagram is None or self._diagram.is_false)

    @cached_property
    def _diagram(self) -> Diagram | None:
        return diagram_of(self.nodes, self.is_inverted) if self.chance < _RARE else None

    def satisfied(self, planes: Planes, key: bytes, blocks: range) -> Planes:
        """`planes` are (blocks, copies, bits, 64). Where a copy fails, it is drawn again.

        So uniform bits become uniform among those that satisfy it. What a block gets depends on
        the key and its number alone.
        """
        failing, copies = ~self.holds(planes), planes.shape[1]
        for turn in itertools.count():
            if not failing.any():
                break
            own_key = derive_key(turn, key.hex())
            if self._diagram:
                drawn = self._diagram.draw(own_key, blocks, copies)
            else:
                drawn = self._uniform(own_key, blocks, copies)
            taken = failing & self.holds(drawn)
            planes = planes ^ np.bitwise_and(planes ^ drawn, taken, dtype=np.uint8)
            failing ^= taken
        return planes

    def _uniform(self, key: bytes, blocks: range, copies: int) -> Planes:
        planes = random_planes(key, blocks, -(-copies * self.bits // 8))[:, : copies * self.bits]
        return planes.reshape(len(blocks), copies, self.bits, PLANE_BYTES)
