"""What the randomness must satisfy to lead along one path."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from leaklab._random import derive_key
from leaklab.sim.graph import Words
from leaklab.sim.paths.condition import Condition, Planes, condition_of


class PathCondition(NamedTuple):
    """The part of it that is about some bits, which no other part has."""

    literal: int
    """In the circuit."""
    condition: Condition
    inputs: Words
    """The numbers of its bits."""

    def as_words(self) -> Words:
        nodes = self.condition.nodes
        parts = [self.literal, len(self.inputs), nodes.size], self.inputs, nodes.ravel()
        return np.concatenate(parts).astype(np.uint32)


def path_conditions_in(words: Words) -> Iterator[PathCondition]:
    """The inverse of `as_words`, for several in a row."""
    while len(words):
        literal, bits, size = words[:3].tolist()
        _, inputs, nodes, words = np.split(words, np.cumsum([3, bits, size]))
        yield PathCondition(literal, condition_of(nodes.tobytes(), bool(literal & 1)), inputs)


class Redraw:
    """Makes inputs satisfy each part on its own: with hundreds, no whole trace would."""

    def __init__(self, path_conditions: Iterable[PathCondition]) -> None:
        alike = defaultdict(list)
        for _, condition, inputs in path_conditions:
            alike[condition.nodes.tobytes(), condition.is_inverted].append(inputs)
        self._groups = [(condition_of(*shape), np.array(rows)) for shape, rows in alike.items()]

    def __call__(self, planes: Planes, key: bytes | None, blocks: range) -> None:
        """Without a key, every trace gets the same bits."""
        for number, (condition, inputs) in enumerate(self._groups):
            own_key = derive_key(number, "path conditions", (key or b"").hex())
            if key:
                planes[:, inputs] = condition.satisfied(planes[:, inputs], own_key, blocks)
            else:
                first = condition.satisfied(planes[:1, inputs], own_key, range(1))[..., :1] & 1
                planes[:, inputs] = 0xFF * first
