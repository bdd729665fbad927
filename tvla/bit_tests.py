"""Tests many single bits at once, from how often each is set in classes of equal size."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._random import BLOCK, derive_key
from leaklab._ranges import picked
from leaklab.tvla.confirmation import CONFIRMING_LENGTHS
from leaklab.tvla.design import RANDOM_CLASS, FixedVersusRandom
from leaklab.tvla.judge import Trial
from leaklab.tvla.welch import corrected_threshold

_LOWEST_THRESHOLD = corrected_threshold(1)
# Chance takes no |t| this many times over the threshold, so it needs no second run.
_BEYOND_DOUBT = 1.5


@dataclass(frozen=True)
class Classes:
    """Those of a design, and after them one whose varied inputs are all ones."""

    design: FixedVersusRandom
    traces: int
    """In each."""

    def __len__(self) -> int:
        return self.design.classes + 1

    def draw(self, number: int, blocks: range) -> tuple[Mapping[str, NDArray[np.uint8]], bytes]:
        """The inputs of one class's traces, and the key of their masks."""
        design, purpose = self.design, (self.design.run, f"class {number}")
        if number == RANDOM_CLASS:
            fixed = design.held
        elif number < design.classes:
            fixed = design.fixed_input(number)
        else:
            fixed = dict(design.held)
            for name, size in design.varied.items():
                fixed[name] = picked(b"\xff" * size, design.ranges.get(name))
        values = {
            name: np.broadcast_to(np.frombuffer(value, np.uint8), (BLOCK * len(blocks), len(value)))
            for name, value in fixed.items()
        }
        for name in design.varied.keys() - fixed.keys():
            key = derive_key(design.seed, *purpose, "input", name)
            values[name] = design.random_input(name, key, blocks)
        return values, derive_key(design.seed, *purpose, "masks")


def pooled_t(
    sums: tuple[NDArray[Any], NDArray[Any]],
    squares: tuple[NDArray[Any], NDArray[Any]],
    traces: tuple[Any, Any],
) -> NDArray[np.float64]:
    """Each pair is of the random class and a fixed one.

    With pooled variance and classes of equal size, the tails are no heavier than a Gaussian's
    however seldom a bit is set. Welch's t is infinite for a bit that is constant by chance.
    """
    random, fixed = (np.maximum(count, 1).astype(np.float64) for count in traces)
    mean = (sums[0] + sums[1]) / (random + fixed)
    variance = (squares[0] + squares[1]) / (random + fixed) - mean**2
    error = np.sqrt(np.maximum(variance, 0) * (1 / random + 1 / fixed))
    difference = sums[1] / fixed - sums[0] / random
    t: NDArray[np.float64] = np.divide(
        difference, error, out=np.zeros(error.shape), where=error > 0
    )
    return t


@dataclass
class BitStatistics:
    """Of one run. Only the tests that could pass some threshold are kept."""

    traces: int
    bits: int = 0
    tests: int = 0
    max_t: float = 0.0
    blind_spot: str | None = None
    _names: list[NDArray[np.uint64]] = field(default_factory=list)
    _t: list[NDArray[np.float64]] = field(default_factory=list)

    def add(self, t: NDArray[np.float64], name: Callable[..., NDArray[np.uint64]]) -> None:
        """`name` takes indices into `t`, and gives rows that mean the same test in every run."""
        self.max_t = max(self.max_t, float(np.abs(t).max(initial=0)))
        high = np.nonzero(np.abs(t) > _LOWEST_THRESHOLD)
        self._names.append(name(*high))
        self._t.append(t[high])

    def over(self, threshold: float) -> tuple[NDArray[np.uint64], NDArray[np.float64]]:
        if not self._t:
            return np.zeros((0, 0), np.uint64), np.zeros(0)
        t = np.concatenate(self._t)
        return np.concatenate(self._names)[np.abs(t) > threshold], t[np.abs(t) > threshold]


@dataclass(frozen=True)
class BitTest:
    trial: Trial
    statistics: BitStatistics
    threshold: float
    leaking: NDArray[np.uint64]
    """The names of the tests that crossed and were confirmed."""
    t: NDArray[np.float64]


def run_bit_test(count: Callable[[Classes], BitStatistics], classes: Classes, runs: int) -> BitTest:
    """`runs` such tests share one false-alarm rate."""
    first = count(classes)
    threshold = corrected_threshold(runs * max(first.tests, 1))
    names, t = first.over(threshold)
    confirmed = np.full(len(t), first.max_t > _BEYOND_DOUBT * threshold)
    design = classes.design
    for length in CONFIRMING_LENGTHS:
        if confirmed.any() or not len(t):
            break
        design = design.repeated()
        again = count(Classes(design, length * first.traces // len(classes)))
        repeated = set(_signed(*again.over(corrected_threshold(len(t)))))
        confirmed = np.array([crossing in repeated for crossing in _signed(names, t)])
    trial = Trial(
        fewest_traces=classes.traces,
        crossed=bool(len(t)),
        confirmed=bool(confirmed.any()),
        blind_spot=first.blind_spot,
    )
    return BitTest(trial, first, threshold, names[confirmed], t[confirmed])


def _signed(names: NDArray[np.uint64], t: NDArray[np.float64]) -> list[tuple[bytes, bool]]:
    return [(name.tobytes(), bool(value > 0)) for name, value in zip(names, t, strict=True)]
