"""The tests that one measurement runs side by side, under one threshold."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch
from leaklab._errors import InputError
from leaklab._results.details import PairMap
from leaklab.analysis.arrays import Doubles
from leaklab.analysis.histograms import BINS, Bins, Histograms
from leaklab.analysis.moments import Moments
from leaklab.analysis.sums import ClassSums, Sums
from leaklab.tvla.chi_squared import chi_squared_test
from leaklab.tvla.higher_order import moment_test, pair_count, pair_test
from leaklab.tvla.welch import Welch, welch

HIGHEST_ORDER = 4
BIVARIATE, CHI_SQUARED = "bivariate", "chi-squared"

MAX_BYTES = 1 << 30
"""For all the sums of a test with pairs, and for each copy of any other's."""


@dataclass(frozen=True)
class Battery:
    order: int = 1
    """Every order up to this one is tested: a leak of a lower order is a leak all the more."""
    window: int = 0
    """Pairs of samples at most so far apart get the bivariate second-order test."""
    chi_squared: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        orders = (f"order-{order}" for order in range(1, self.order + 1))
        return (
            *orders,
            *([BIVARIATE] if self.window else []),
            *([CHI_SQUARED] if self.chi_squared else []),
        )

    @property
    def fewest_traces(self) -> int:
        """In each class. With fewer, a test has no answer."""
        return 2 if len(self.names) == 1 else 10 * max(self.order, 2)

    @property
    def advised_traces(self) -> int:
        """In each class. With fewer, a test is weak and its tails are not those assumed."""
        return 100 if len(self.names) == 1 else 1000

    @property
    def unpaired(self) -> "Battery":
        return replace(self, window=0)

    def tests(self, samples: int) -> int:
        """For each fixed class."""
        return samples * (self.order + self.chi_squared) + pair_count(samples, self.window)

    def bytes_needed(self, classes: int, samples: int) -> int:
        each = 2 * self.order + 4 * min(self.window, samples) + BINS * self.chi_squared
        if self.window:  # the powers are kept for each half too, and all have their origins
            each += 4 * self.order + 3
        return 8 * classes * samples * each

    def require_room(self, classes: int, samples: int) -> None:
        needed = self.bytes_needed(classes, samples)
        if needed > MAX_BYTES:
            gibibytes = math.ceil(10 * needed / 2**30) / 10
            raise InputError(
                f"These tests on {samples:,} samples and {classes} classes need "
                f"{gibibytes:,.1f} GiB of sums, and the limit is {MAX_BYTES >> 30} GiB. "
                "Use a smaller --window, fewer classes, or fewer --cycles or --samples."
            )

    def sums(self, classes: int, dtype: np.dtype[Any], tests: "Battery") -> Sums:
        """Sums that merge with this battery's. The engines' integers have a faster, exact kind."""
        if dtype in (np.uint8, np.uint16) and self.order == 1 and not self.window:
            return ClassSums(classes)
        return Moments(classes, self.order, tests.window)


@dataclass(frozen=True)
class Statistic(Welch):
    """`t` has the rows of each test in turn. The standard error is the first-order test's."""

    names: tuple[str, ...]
    errors: tuple[float | None, ...]
    """Each test's largest standard error, where it has one."""
    tests: int
    lags: NDArray[np.intp] | None
    """(fixed classes, samples): how far back the other sample of the bivariate t lies."""
    pairs: PairMap | None = None

    def part(self, name: str) -> Welch:
        number = self.names.index(name)
        t = np.split(self.t, len(self.names))[number]
        return Welch(t, self.degrees_of_freedom, self.errors[number] or 0.0)

    def strongest_tests(self, samples: NDArray[np.intp]) -> list[str]:
        rows = np.abs(self.t[:, samples]).argmax(axis=0)
        return [self.names[row * len(self.names) // len(self.t)] for row in rows.tolist()]

    def partners(self, samples: NDArray[np.intp]) -> NDArray[np.intp]:
        """The earlier sample of each one's strongest pair."""
        assert self.lags is not None
        classes = np.abs(self.part(BIVARIATE).t[:, samples]).argmax(axis=0)
        partners: NDArray[np.intp] = samples - self.lags[classes, samples]
        return partners

    def odd_columns(self) -> "Statistic":
        return replace(self, t=self.t[:, 1::2], lags=None)


@dataclass
class Tally:
    """What a battery keeps of the traces."""

    battery: Battery
    sums: Sums
    histograms: Histograms | None

    @staticmethod
    def empty(battery: Battery, sums: Sums, bins: Bins | None) -> "Tally":
        return Tally(battery, sums, Histograms(len(sums.counts), bins) if bins else None)

    def add(self, batch: TraceBatch) -> None:
        self.sums.add(batch)
        if self.histograms:
            self.histograms.add(batch)

    def merge(self, other: "Tally") -> None:
        self.sums.merge(other.sums)
        if self.histograms and other.histograms:
            self.histograms.merge(other.histograms)

    def statistic(self) -> Statistic | None:
        """None while a class has too few traces."""
        battery, sums = self.battery, self.sums
        if isinstance(sums, Moments) and not sums.finite:
            raise InputError("The samples hold NaN, infinity or values too large to test.")
        if sums.counts.min() < battery.fewest_traces or not (first := welch(sums)):
            return None
        parts: list[tuple[Doubles, float | None]] = [(first.t, first.largest_error)]
        lags, overview = None, None
        if battery.order > 1:
            assert isinstance(sums, Moments)
            central = sums.central()
            parts += [moment_test(central, sums.counts, d) for d in range(2, battery.order + 1)]
        if battery.window:
            assert isinstance(sums, Moments)
            pairs, lags, overview = pair_test(sums)
            parts.append(pairs)
        if self.histograms:
            parts.append((chi_squared_test(self.histograms.counts), None))
        return Statistic(
            t=np.concatenate([t for t, _ in parts]) if len(parts) > 1 else first.t,
            degrees_of_freedom=first.degrees_of_freedom,
            largest_error=first.largest_error,
            names=battery.names,
            errors=tuple(error for _, error in parts),
            tests=len(first.t) * battery.tests(sums.samples),
            lags=lags,
            pairs=overview,
        )
