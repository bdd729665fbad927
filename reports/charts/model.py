"""What a chart is made of."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leaklab.reports.contents import Test

LINEAR_UP_TO = 10
"""Beyond this |t|, its axis is logarithmic."""
LINEAR_DECADES = 1.6
"""How much room that linear part takes."""

MOST_RINGS = 30
NOTE_LINES = 17
"""Of small text, in a panel of the usual height."""

Marker = Literal["circle", "square", "triangle", "diamond", "cross", "dash", "ring"]
Dash = Literal["solid", "dashed", "dotted"]


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    scale: Literal["linear", "log", "symlog"] = "linear"
    whole: bool = False
    """Ticks stand at whole numbers."""
    factor: float | None = None
    """Ticks show multiples of the values, as time does of samples."""

    @staticmethod
    def around(label: str, values: Iterable[ArrayLike], *, zero: bool = False) -> "Axis":
        low, high = finite_range(values)
        low = min(low, 0) if zero else low
        margin = (high - low) * 0.06 or abs(high) * 0.1 or 1
        return Axis(label, low if zero and low == 0 else low - margin, high + margin)

    @staticmethod
    def of_samples(label: str, first: int, stop: int) -> "Axis":
        margin = max(0.5, (stop - first) / 100)  # or a peak at either end would hide in the frame
        return Axis(label, first - margin, stop - 1 + margin, whole=True)

    @staticmethod
    def logarithmic(label: str, values: Iterable[ArrayLike]) -> "Axis":
        low, high = (max(bound, 0.5) for bound in finite_range(values))
        return Axis(label, low / 1.25, high * 1.25, "log")

    def ticks(self) -> dict[float, str]:
        """For the scales that are not linear."""
        powers = range(math.ceil(math.log10(max(self.high, 1))) + 1)
        if self.scale == "symlog":
            levels = [10**power for power in powers[1 :: 1 + len(powers) // 6]]
            levels += [30] if self.high < 100 else []
            values = [0, *levels, *(-level for level in levels)]
        else:
            ratio = self.high / self.low
            steps = (1,) if ratio > 2000 else (1, 3) if ratio > 50 else (1, 2, 5)
            values = [step * 10**power for power in powers for step in steps]
        return {value: short(value) for value in sorted(values) if self.low <= value <= self.high}


def finite_range(values: Iterable[ArrayLike]) -> tuple[float, float]:
    joined = np.concatenate([np.zeros(0), *map(np.ravel, values)])
    finite = joined[np.isfinite(joined)]
    return (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)


def short(number: float) -> str:
    """
    >>> short(-300), short(20_000), short(10**6)
    ('-300', '20k', '1M')
    """
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= size:
            return f"{number / size:g}{suffix}"
    return f"{number:g}"


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    x: NDArray[Any]
    y: NDArray[Any]
    colour: str
    dash: Dash | None = "solid"
    """None draws no line."""
    marker: Marker | None = None
    in_legend: bool = True
    is_trace: bool = False
    """It has a value for each sample, so it is thinned to fit."""
    alarm: float | None = None
    """Where few of a trace's values pass this size, they are ringed."""
    size: float = 1.0
    filled: bool = False
    """Down to zero."""
    outcome: str = ""
    """The verdict, which follows its name in the legend and is never cut."""
    detail: str = ""
    """Its name in the CSV file, if others share the one in the legend."""


def trace(
    name: str, first: int, y: NDArray[Any], colour: str, alarm: float | None = None
) -> Series:
    x = np.arange(first, first + len(y))
    return Series(name, x, y, colour, in_legend=False, is_trace=True, alarm=alarm)


class Level(NamedTuple):
    name: str
    value: float
    dash: Dash
    mirrored: bool = False


class Note(NamedTuple):
    x: float
    y: float
    text: str
    points_at: tuple[float, float] | None = None
    """The text then starts at x and y, and a line leads here. Otherwise it stands above them."""
    colour: str = ""
    """Of that line, which may pass other points on its way."""


@dataclass(frozen=True, eq=False)
class Heat:
    values: NDArray[np.float32]
    """|t|, as (rows from the bottom, columns)"""
    threshold: float
    left: float
    width: int
    """Of a cell, as is the height."""
    height: int


@dataclass(frozen=True, eq=False)
class Panel:
    title: str = ""
    series: Sequence[Series] = ()
    levels: Sequence[Level] = ()
    notes: Sequence[Note] = ()
    heat: Heat | None = None
    functions: NDArray[np.intp] | None = None
    """For each sample, an index into the chart's `functions`."""
    test: Test | None = None
    """Whose samples a click inspects."""
    outcome: str = ""
    """The verdict. However long the title, this is never cut."""
    detail: str = ""

    @property
    def heading(self) -> str:
        return ": ".join(filter(None, (self.title, self.outcome)))


@dataclass(frozen=True, eq=False)
class Chart:
    kind: str
    title: str
    caption: str
    stamp: str
    """Where the traces came from. It is drawn into every figure."""
    x: Axis
    y: Axis
    panels: Sequence[Panel]
    over_time: bool = False
    functions: dict[str, str] = field(default_factory=dict)
    """The colour of each."""
    number: int = 1
    note_lines: float = NOTE_LINES
    """A panel grows until it has room for so many."""
    subject: str = ""
    """What a figure is of, if its panels and its legend do not say."""

    @property
    def name(self) -> str:
        return self.kind + (f"-{self.number}" if self.number > 1 else "")

    @property
    def has_infinity(self) -> bool:
        return any(np.isinf(curve.y).any() for panel in self.panels for curve in panel.series)

    @property
    def longest_trace(self) -> int:
        lengths = (
            len(curve.y) for panel in self.panels for curve in panel.series if curve.is_trace
        )
        return max(lengths, default=0)

    def legend(self) -> list[Series | Level]:
        entries: dict[str, Series | Level] = {}
        for panel in self.panels:
            entries |= {curve.name: curve for curve in panel.series if curve.in_legend}
        for panel in self.panels:
            entries |= {level.name: level for level in panel.levels}
        return list(entries.values())
