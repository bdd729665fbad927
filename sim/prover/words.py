"""What the probes see if each takes in a whole register or bus at once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from leaklab.sim.graph import Words
from leaklab.sim.prover.limits import Limits
from leaklab.sim.prover.observations import (
    MEMORY_PROBE,
    Activity,
    Bits,
    Observations,
    ProbeEvents,
    bit_by_bit,
)


class Memory(NamedTuple):
    addresses: Words
    """Of the word accessed in each cycle."""
    initial: Mapping[int, list[int]]
    """The literals that words start with."""


def word_by_word(
    activity: Activity, memory: Memory | None, loose: list[int], limits: Limits
) -> ProbeEvents:
    """The `loose` probes are no words, and stay bit by bit.

    Without `memory`, as when addresses vary, a memory word is only the bits that a store changes.
    """
    is_loose = np.isin(activity.flips[:, 2], loose)
    words = _Replay(activity.only(~is_loose), memory, limits)
    bits = bit_by_bit(activity.only(is_loose))
    first, second = Observations.of(words.numbers), bits.observations
    table = np.array(words.rows, np.int64).reshape(-1, 5)
    joined = Observations(
        np.concatenate([first.bits, second.bits[1:]]),
        np.append(first.bounds, first.bounds[-1] + second.bounds[1:-1]),
    )
    renumbered = np.where(bits.seen, bits.seen + len(first) - 1, 0)
    return ProbeEvents(
        joined,
        np.append(table[:, 0], bits.cycles).astype(np.int32),
        np.append(table[:, 1], bits.probes).astype(np.uint32),
        np.concatenate([table[:, 2:], renumbered]).astype(np.uint32),
        np.concatenate([np.zeros((len(table), 3), np.int8), bits.signs]),
    )


class _Replay:
    """Which bits a word holds matters to its distribution, but not their order or repetition."""

    def __init__(self, activity: Activity, memory: Memory | None, limits: Limits) -> None:
        self.numbers: dict[Bits, int] = {(): 0}
        self.rows: list[tuple[int, int, int, int, int]] = []
        signals: dict[int, Counter[int]] = defaultdict(Counter)
        written: dict[int, Counter[int]] = {}
        openings = set(activity.openings().tolist())
        ends = np.searchsorted(activity.cycles, np.arange(len(activity.tested)))
        for cycle, flips in enumerate(np.split(activity.flips, ends), -1):
            limits.check_time()
            if cycle in openings:
                self.rows += [(cycle, p, 0, 0, self._value(held)) for p, held in signals.items()]
            changes = defaultdict(list)
            for before, after, probe in flips.tolist():
                changes[probe].append((before & ~1, after & ~1))
            for probe, changed in changes.items():
                if activity.is_fleeting:
                    held = Counter[int]()
                elif probe != MEMORY_PROBE:
                    held = signals[probe]
                elif memory is None:
                    held = Counter(before for before, _ in changed)
                elif (address := int(memory.addresses[cycle])) in written:
                    held = written[address]
                else:
                    held = written[address] = Counter(memory.initial.get(address, ()))
                tested = cycle >= 0 and activity.tested[cycle]
                old = self._value(held) if tested else 0
                held.update(after for _, after in changed)
                held -= Counter(before for before, _ in changed)
                if tested:
                    self.rows.append((cycle, probe, self._number(changed), old, self._value(held)))

    def _value(self, held: Counter[int]) -> int:
        return self._number((0, literal) for literal in held if literal)

    def _number(self, bits: Iterable[tuple[int, int]]) -> int:
        key = tuple(sorted({(a, b) if a < b else (b, a) for a, b in bits}))
        return self.numbers.setdefault(key, len(self.numbers))
