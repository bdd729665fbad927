"""Which inputs of a circuit a node is made from."""

from collections.abc import Iterable

from leaklab.sim.graph import INPUT, Words


class Cones:
    def __init__(self, nodes: Words) -> None:
        self._nodes = nodes.tolist()

    def inputs(self, literals: Iterable[int]) -> list[int]:
        """Their numbers, in order."""
        waiting, found = list({int(literal) // 2 for literal in literals}), []
        seen = {0, *waiting}
        while waiting:
            kind, a, b = self._nodes[waiting.pop()]
            if kind == INPUT:
                found.append(a)
            else:
                waiting += (new := {a // 2, b // 2} - seen)
                seen |= new
        return sorted(found)
