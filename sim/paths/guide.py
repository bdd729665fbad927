"""Leads the specialiser through the branches that depend on randomness alone."""

import random
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from leaklab import _native
from leaklab._random import PLANE_BYTES, derive_key
from leaklab.kernels.compile.layout import Layout
from leaklab.kernels.manifest.kernel import Argument
from leaklab.sim.paths.condition import condition_of
from leaklab.sim.paths.path_condition import PathCondition

# Beyond this, a condition on shares is taken to vary.
_MOST_NODES = 200_000

Site = tuple[int, int]
"""An instruction's address, and a number for each condition that it has in one cycle."""


class Decision(NamedTuple):
    pc: int
    part: int
    way: int
    """0 or 1. Which of them is the taken branch depends on the core."""
    turn: int
    """How often in a row this site has tested no new bits, as in a loop of random length."""

    @property
    def site(self) -> Site:
        return self.pc, self.part

    @property
    def other(self) -> "Decision":
        return self._replace(way=1 - self.way)


@dataclass(frozen=True)
class Route:
    """The path that is wanted. Where it says nothing, chance decides."""

    start: tuple[Decision, ...] = ()
    usual: Mapping[Site, int] = field(default_factory=dict)
    """After the start, at each site."""
    detours: tuple[bool, ...] = (False,)
    """For the visits to each site in turn, over and over: whether to go the other way."""
    repeats: bool = True
    """If not, the last of the detours stands for all later visits."""
    seed: int = 0
    """Of chance."""

    def is_detour(self, visit: int) -> bool:
        last = len(self.detours) - 1
        return self.detours[visit % (last + 1) if self.repeats else min(visit, last)]

    @staticmethod
    def usual_on(path: Iterable[Decision]) -> "Route":
        """The way that a branch took last is the one that leaves its loop."""
        return Route(usual={decision.site: decision.way for decision in path})


def _is_uniform(argument: Argument) -> bool:
    return argument.role == "random" and not argument.within


class Guide:
    def __init__(
        self,
        specialiser: _native.Specialiser,
        soc: _native.SymbolicSoc,
        layout: Layout,
        route: Route,
        example: bytearray,
    ) -> None:
        """It keeps the `example`, which grows meanwhile, on the path."""
        self._specialiser, self._soc, self._route, self._example = specialiser, soc, route, example
        # What lies past the buffers is the generator's, and so is the last entry.
        self._is_random = np.repeat(
            [*(_is_uniform(b.argument) and b != layout.seeds for b in layout.inputs), True],
            [*(len(buffer.addresses) for buffer in layout.inputs), 1],
        )
        self._turns: dict[Site, int] = {}
        self._visits, self._chance = Counter[Site](), random.Random(route.seed)
        self._condition_on: dict[int, PathCondition] = {}
        self._earlier_conditions: list[PathCondition] = []
        self._settled_bits: set[int] = set()
        self._cycle, self._part = -1, 0
        self.decisions: list[Decision] = []

    def path_conditions(self) -> list[PathCondition]:
        present = {part.literal: part for part in self._condition_on.values()}
        return [*self._earlier_conditions, *present.values()]

    def start_segment(self) -> None:
        """The literals of the conditions so far are gone, so no more can be added to those."""
        self._earlier_conditions = self.path_conditions()
        self._settled_bits |= self._condition_on.keys()
        self._condition_on = {}

    def decide(self) -> bool:
        """Whether the specialiser can go on from the cycle at which it has stopped."""
        if not (literal := self._soc.condition()):
            return False
        nodes, inputs = self._specialiser.excerpt(literal)
        if len(nodes) > _MOST_NODES:
            return False
        bits = inputs.ravel().tolist()
        earlier = 1
        known = self._condition_on
        for other in sorted({known[bit].literal for bit in bits if bit in known}):
            earlier = self._specialiser.both(earlier, other)
        ways = [
            self._path_condition(self._specialiser.both(earlier, literal ^ 1 ^ way))
            for way in (0, 1)
        ]
        possible = {
            way: part for way, part in enumerate(ways) if part and not part.condition.is_impossible
        }
        if len(possible) == 1:  # so it only seems to depend on anything
            self._specialiser.assume(literal ^ 1 ^ next(iter(possible)))
            return True
        drawable = {way: part for way, part in possible.items() if part.condition.can_be_drawn}
        if inputs.max() >= _native.FIRST_CARRIED or not self._settled_bits.isdisjoint(bits):
            return False
        if not (drawable and self._is_random.take(inputs // 8, mode="clip").all()):
            return False
        way = self._choose(drawable, is_new=not known.keys() >= set(bits))
        self._specialiser.assume(literal ^ 1 ^ way)
        self._condition_on |= dict.fromkeys(drawable[way].inputs.tolist(), drawable[way])
        self._lead_example(drawable[way])
        return True

    def _path_condition(self, literal: int) -> PathCondition | None:
        if not literal:
            return None
        nodes, inputs = self._specialiser.excerpt(literal)
        return PathCondition(
            literal, condition_of(nodes.tobytes(), bool(literal & 1)), inputs.ravel()
        )

    def _choose(self, ways: dict[int, PathCondition], *, is_new: bool) -> int:
        if self._cycle != self._soc.cycles():
            self._cycle, self._part = self._soc.cycles(), 1
        site, route = (self._soc.pc(), self._part), self._route
        if len(ways) == 1:
            (way,) = ways
        elif len(self.decisions) < len(route.start):
            way = route.start[len(self.decisions)].way
        elif site in route.usual:
            way = route.usual[site] ^ route.is_detour(self._visits[site])
        else:
            chances = [ways[way].condition.chance + 1e-9 for way in (0, 1)]
            (way,) = self._chance.choices((0, 1), chances)
        self._visits[site] += 1
        self._part = 2 * self._part + way
        self._turns[site] = 0 if is_new else self._turns.get(site, -1) + 1
        self.decisions.append(Decision(*site, way, self._turns[site]))
        return way

    def _lead_example(self, part: PathCondition) -> None:
        places, shifts = part.inputs // 8, (part.inputs % 8).astype(np.uint8)
        example = np.frombuffer(self._example, np.uint8)
        old = example[places] >> shifts & 1
        planes = np.repeat(0xFF * old[None, None, :, None], PLANE_BYTES, axis=3)
        key = derive_key(len(self.decisions), "example")
        new = part.condition.satisfied(planes, key, range(1))[0, 0, :, 0] & 1
        if (new != old).any():
            np.bitwise_xor.at(example, places, (new ^ old) << shifts)
            self._soc.set_example(bytes(self._example))
