"""What the probes see: each value and each flip."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from leaklab.sim.graph import XOR, Words

MEMORY_PROBE = 0
FLIP, BEFORE, AFTER = range(3)

Bits = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Observations:
    """Each is some bits that are seen together, and each bit the XOR of two literals."""

    bits: Words
    bounds: Words
    """Observation i has the bits from bounds[i] up to bounds[i + 1]."""

    @staticmethod
    def of(groups: Iterable[Words | Bits]) -> "Observations":
        tables = [np.asarray(group, np.uint32).reshape(-1, 2) for group in groups]
        bits = np.concatenate([np.zeros((0, 2), np.uint32), *tables])
        return Observations(bits, np.cumsum([0, *map(len, tables)]).astype(np.uint32))

    @staticmethod
    def of_values(literals: Words, bounds: Words) -> "Observations":
        return Observations(np.column_stack([literals, np.zeros_like(literals)]), bounds)

    def followed_by(self, others: "Observations") -> "Observations":
        bounds = np.append(self.bounds, self.bounds[-1] + others.bounds[1:])
        return Observations(np.concatenate([self.bits, others.bits]), bounds)

    def emptied(self, chosen: NDArray[np.bool_]) -> "Observations":
        sizes = np.diff(self.bounds)
        bounds = np.append(0, np.cumsum(sizes * ~chosen)).astype(np.uint32)
        return Observations(self.bits[np.repeat(~chosen, sizes)], bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, number: int) -> Words:
        return self.bits[self.bounds[number] : self.bounds[number + 1]]

    def cancelled(self, nodes: Words) -> "Observations":
        """The same bits, with (x ^ y) ^ x written as y: the flips of a register XORed in place."""
        if not self.bits[:, 1].any():
            return self
        bits = self.bits.copy()
        newer, older = bits.max(axis=1), bits.min(axis=1)
        kinds, first, second = nodes[newer // 2].T
        for gone, left in ((first, second), (second, first)):
            cancels = (kinds == XOR) & (gone // 2 == older // 2)
            bits[cancels, 0] = (left ^ (newer ^ older ^ gone) & 1)[cancels]
            bits[cancels, 1] = 0
        return Observations(bits, self.bounds)


@dataclass(frozen=True)
class ProbeEvents:
    """Where each observation is made. The same one may be made in many cycles and signals."""

    observations: Observations
    """The first sees nothing."""
    cycles: NDArray[np.int32]
    probes: Words
    seen: Words
    """For each, the numbers of its observations: by `FLIP`, `BEFORE` and `AFTER`."""
    signs: NDArray[np.int8]
    """Likewise: 1 if the signal's bit is the observation, -1 if its inverse, and otherwise 0."""


@dataclass(frozen=True)
class Activity:
    """The flips that depend on data, while the trigger is high.

    A flip that is left out changes a bit by a constant, which neither hides nor shows anything. So
    up to inversions, replaying these gives all that each signal holds in every cycle.
    """

    flips: Words
    """Rows of before, after and probe, in the order of time."""
    cycles: NDArray[np.int32]
    """Each flip's. What the signals hold at the start comes first, as flips from zero at -1."""
    tested: NDArray[np.bool_]
    """For each cycle."""
    is_fleeting: bool = False
    """Each flip is a value that is seen in its cycle alone, and nothing rests."""

    def openings(self) -> NDArray[np.intp]:
        """The cycles at which a tested stretch starts."""
        return np.flatnonzero(self.tested & ~np.append(False, self.tested[:-1]))

    def is_tested(self) -> NDArray[np.bool_]:
        """For each flip."""
        return np.append(self.tested, False)[self.cycles]

    def postponed(self, chosen: NDArray[np.bool_]) -> "Activity":
        """With these flips a cycle later."""
        cycles = self.cycles + chosen.astype(np.int32)
        order = np.argsort(cycles, kind="stable")
        return replace(self, flips=self.flips[order], cycles=cycles[order])

    def only(self, chosen: NDArray[np.bool_]) -> "Activity":
        return replace(self, flips=self.flips[chosen], cycles=self.cycles[chosen])


def bit_by_bit(activity: Activity) -> ProbeEvents:
    tested = activity.is_tested()
    still, opened = _still_values(activity.only(~tested & (not activity.is_fleeting)))
    flips = np.concatenate([still, activity.flips[tested]])
    before, after = flips[:, 0] >> np.uint32(1), flips[:, 1] >> np.uint32(1)
    older, newer = np.minimum(before, after), np.maximum(before, after)

    # A flip from or to a constant is the value itself, so only the others need sorting.
    is_held = np.zeros(int(newer.max(initial=0)) + 1, np.bool_)
    is_held[0] = is_held[before] = is_held[after] = True
    values, numbers = np.flatnonzero(is_held), np.cumsum(is_held, dtype=np.uint32) - np.uint32(1)
    seen = np.column_stack([numbers[newer], numbers[before], numbers[after]])
    meets = np.flatnonzero(older)
    keys = older[meets].astype(np.int64) << 32 | newer[meets]
    pairs, places = np.unique(keys, return_inverse=True)
    seen[meets, FLIP] = len(values) + places

    inverted = np.column_stack([flips[:, 0] ^ flips[:, 1], flips[:, :2]]).astype(np.int8) & 1
    signs = (1 - 2 * inverted).astype(np.int8)
    seen[: len(still), FLIP] = signs[: len(still)] = 0
    keys = np.append(values, pairs)
    bits = (2 * np.column_stack([keys & 0xFFFFFFFF, keys >> 32])).astype(np.uint32)
    observations = Observations(bits, np.arange(len(keys) + 1, dtype=np.uint32))
    cycles = np.append(opened, activity.cycles[tested])
    return ProbeEvents(observations, cycles, flips[:, 2], seen, signs)


def _still_values(untested: Activity) -> tuple[Words, NDArray[np.int32]]:
    """What arrived in a signal before a tested stretch and is still there, as flips from zero."""
    untested = untested.only(untested.flips[:, 2] != MEMORY_PROBE)
    openings = untested.openings()
    ends = np.searchsorted(untested.cycles, openings)
    rows, cycles = [np.zeros((0, 3), np.uint32)], [np.zeros(0, np.int32)]
    for opening, gap in zip(openings, np.split(untested.flips, ends), strict=False):
        keys = gap[:, :2].astype(np.int64) // 2 | gap[:, 2:].astype(np.int64) << 32
        arrived, times = np.unique(keys[:, 1], return_counts=True)
        left = np.sort(keys[:, 0])
        times -= np.searchsorted(left, arrived, "right") - np.searchsorted(left, arrived)
        held = arrived[times > 0]
        rows.append(np.column_stack([0 * held, 2 * (held & 0xFFFFFFFF), held >> 32]))
        cycles.append(np.full(len(held), opening, np.int32))
    return np.concatenate(rows).astype(np.uint32), np.concatenate(cycles)
