"""What is inside one panel's axes."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator, NullLocator, StrMethodFormatter

from leaklab.reports.charts import palette
from leaklab.reports.charts.model import (
    LINEAR_DECADES,
    LINEAR_UP_TO,
    MOST_RINGS,
    Axis,
    Chart,
    Heat,
    Level,
    Note,
    Panel,
    Series,
)
from leaklab.reports.charts.thinning import extremes, pooled, runs
from leaklab.reports.paper.figures.text import LITERAL, drawable

STRIP_BOTTOM, STRIP_TOP = 1.02, 1.09
"""Where the functions stand, in heights of the axes."""

_MARKERS = {
    "circle": "o",
    "square": "s",
    "triangle": "^",
    "diamond": "D",
    "cross": "X",
    "dash": "_",
    "ring": "o",
}
_BUCKETS, _HEAT_COLUMNS, _BANDS = 800, 200, 300
_NUMBERS_ACROSS = 30


def draw(axes: Axes, chart: Chart, panel: Panel) -> None:
    _scale(axes, chart)
    if panel.heat:
        _heat(axes, panel.heat)
    for series in panel.series:
        _series(axes, series, chart.y)
    for level in panel.levels:
        for sign in (1, -1)[: 1 + level.mirrored]:
            axes.axhline(sign * level.value, color=palette.INK, ls=level.dash, lw=0.6)
    for note in _uncovered(panel.notes, chart.x) if chart.over_time else panel.notes:
        _note(axes, note)
    if panel.functions is not None:
        _strip(axes, runs(panel.functions, _BANDS), list(chart.functions.values()))
    axes.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high))
    axes.spines[["top", "right"]].set_visible(panel.heat is not None)


def _note(axes: Axes, note: Note) -> None:
    place, text = (note.x, note.y), drawable(note.text, 200)
    style: dict[str, Any] = {"textcoords": "offset points", "size": "small", **LITERAL}
    if note.points_at is None:
        axes.annotate(text, place, (0, 1), ha="center", va="bottom", **style)
        return
    axes.annotate(text, place, (2, 0), va="center", **style)
    leader = LineCollection([[note.points_at, place]], colors=note.colour, lw=0.4, zorder=1)
    axes.add_collection(leader, autolim=False)


def _uncovered(notes: Sequence[Note], axis: Axis) -> list[Note]:
    """Along a trace, a number gives way to a higher peak beside it."""
    room = (axis.high - axis.low) / _NUMBERS_ACROSS
    ranked = sorted(notes, key=lambda note: -note.y)
    return [
        note
        for place, note in enumerate(ranked)
        if all(abs(higher.x - note.x) >= room for higher in ranked[:place])
    ]


class _ScaledLocator(Locator):
    """Ticks whose multiples by a factor are round."""

    def __init__(self, count: int, steps: Sequence[int], factor: float) -> None:
        self._round, self._factor = MaxNLocator(count, steps=steps), factor

    def __call__(self) -> list[float]:
        assert self.axis is not None
        low, high = (end * self._factor for end in self.axis.get_view_interval())
        return [tick / self._factor for tick in self._round.tick_values(low, high)]


def _scaled(factor: float, value: float, _position: int) -> str:
    return f"{value * factor:,.10g}"


def _scale(axes: Axes, chart: Chart) -> None:
    def ticks(drawn: DrawnAxis, axis: Axis, count: int) -> None:
        if axis.scale != "linear":
            drawn.set_ticks(list(axis.ticks()), list(axis.ticks().values()))
            drawn.set_minor_locator(NullLocator())
            return
        steps = [1, 2, 5, 10]
        if axis.factor:
            drawn.set_major_locator(_ScaledLocator(count, steps, axis.factor))
            drawn.set_major_formatter(FuncFormatter(partial(_scaled, axis.factor)))
            return
        drawn.set_major_locator(MaxNLocator(count, steps=steps, integer=axis.whole, min_n_ticks=1))
        if axis.whole:
            drawn.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        else:  # matplotlib would put a common factor where the title stands
            drawn.set_major_formatter(StrMethodFormatter("{x:.10g}"))

    axes.set_xscale(chart.x.scale)
    bend = {"linthresh": LINEAR_UP_TO, "linscale": LINEAR_DECADES}
    axes.set_yscale(chart.y.scale, **(bend if chart.y.scale == "symlog" else {}))
    ticks(axes.xaxis, chart.x, 6 if chart.x.high > 100 else 9)
    ticks(axes.yaxis, chart.y, 6)
    axes.tick_params(length=2, width=0.5, pad=2, labelsize="small")


def pen(line: Series | Level) -> dict[str, Any]:
    if isinstance(line, Level):
        return {"color": palette.INK, "ls": line.dash, "lw": 0.6}
    return {
        "color": line.colour,
        "ls": line.dash or "none",
        "lw": 0.4 if line.is_trace and len(line.y) > 300 else 0.9 * line.size,
        "marker": _MARKERS[line.marker] if line.marker else "o" if len(line.y) == 1 else None,
        "ms": 3 * line.size,
        "mew": 0.6 if line.marker in ("dash", "ring") else 0,
        "mfc": "none" if line.marker == "ring" else line.colour,
    }


def _series(axes: Axes, series: Series, axis: Axis) -> None:
    """An infinite value is drawn to the edge, where an arrowhead marks it."""
    shown = extremes(series.y, _BUCKETS) if series.is_trace else slice(None)
    x, y = series.x[shown], series.y[shown]
    if series.filled:
        axes.fill_between(x, y, color=series.colour, lw=0.4)
        return
    axes.plot(x, np.where(np.isinf(y), np.clip(y, axis.low, axis.high), y), **pen(series))
    for value, edge, marker in ((np.inf, axis.high, "^"), (-np.inf, axis.low, "v")):
        if len(at := x[y == value]):
            axes.plot(
                at, [edge] * len(at), marker, color=palette.INK, ms=3, clip_on=False, zorder=4
            )
    over = np.isfinite(y) & (np.abs(y) > (series.alarm or np.inf))
    if 0 < over.sum() <= MOST_RINGS:
        axes.plot(x[over], y[over], "o", mec=palette.VERMILION, mfc="none", ms=4, mew=0.7)


def _heat(axes: Axes, heat: Heat) -> None:
    cells, step = pooled(palette.shades(heat.values, heat.threshold), _HEAT_COLUMNS)
    rows, columns = cells.shape
    axes.imshow(
        cells,
        cmap=ListedColormap(list(palette.SHADES)),
        vmin=-0.5,
        vmax=len(palette.SHADES) - 0.5,
        extent=(heat.left, heat.left + columns * step * heat.width, 0.5, 0.5 + rows * heat.height),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )


def _strip(axes: Axes, bands: Sequence[tuple[int, int, int]], colours: Sequence[str]) -> None:
    low, high = STRIP_BOTTOM, STRIP_TOP
    boxes = [
        [(a - 0.5, low), (b - 0.5, low), (b - 0.5, high), (a - 0.5, high)] for a, b, _ in bands
    ]
    strip = PolyCollection(boxes, facecolors=[colours[n] for _, _, n in bands], linewidths=0)
    strip.set(transform=axes.get_xaxis_transform(), clip_on=False, in_layout=False)
    axes.add_collection(strip, autolim=False)
