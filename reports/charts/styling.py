"""What a user may set in the figures: the unit of time, and the threshold that is drawn."""

from dataclasses import dataclass, replace

import numpy as np

from leaklab._errors import InputError
from leaklab.reports.charts.model import Axis, Chart, Level, Panel

_UNITS = {"s": 1.0, "ms": 1e3, "µs": 1e6, "ns": 1e9}
_OF_T = ("t", "statistics", "controls", "traces")
_LIMITS = {"sample_rate": (1.0, 1e12), "threshold": (0.1, 1e6)}


@dataclass(frozen=True, kw_only=True)
class Style:
    sample_rate: float | None = None
    """Samples or cycles in a second."""
    threshold: float | None = None
    """It is only drawn. A verdict keeps the threshold of its test."""

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | float) and low <= value <= high):
                raise InputError(
                    f"Give a {name.replace('_', ' ')} from {low:g} to {high:g}, not {value!r}."
                )

    def applied_to(self, chart: Chart) -> Chart:
        if self.sample_rate and chart.over_time:
            chart = replace(chart, x=_in_seconds(chart.x, self.sample_rate))
        if self.threshold and chart.kind in _OF_T:
            chart = _with_threshold(chart, self.threshold)
        return chart


def _in_seconds(axis: Axis, rate: float) -> Axis:
    unit = next((unit for unit in _UNITS if axis.high / rate * _UNITS[unit] >= 2), "ns")
    name, comma, remark = axis.label.partition(",")
    subject = f"time of the {name}" if name.startswith("later") else "time"
    return replace(axis, label=f"{subject} in {unit}{comma}{remark}", factor=_UNITS[unit] / rate)


def _with_threshold(chart: Chart, threshold: float) -> Chart:
    level = Level(f"chosen threshold {threshold:g}", threshold, "dotted", chart.over_time)

    def redrawn(panel: Panel) -> Panel:
        """Where the chosen line alone would suggest another verdict, the test's own stays."""
        if not chart.over_time:
            return replace(panel, levels=[level])
        (line,) = panel.series
        peak = np.abs(line.y).max(initial=0)
        detail = panel.detail.replace("threshold", "judged at")
        if line.alarm and (peak > threshold) != (peak > line.alarm):
            own = panel.levels[0]._replace(name="threshold of the verdict")
            return replace(panel, levels=[own, level], detail=detail)
        series = [replace(line, alarm=line.alarm and threshold)]
        return replace(panel, series=series, levels=[level], detail=detail)

    high = max(chart.y.high, 1.3 * threshold)
    low = -high if chart.over_time else min(chart.y.low, threshold / 1.3)
    return replace(
        chart,
        y=replace(chart.y, low=low, high=high),
        panels=list(map(redrawn, chart.panels)),
        caption=f"The line at {threshold:g} was chosen for this figure. Each verdict rests on its "
        "test's own threshold, which is corrected for the number of tests.",
    )
