"""What the page's script needs: the charts, and the way from each sample to its cause."""

import base64
import gzip
import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._results.details import CodeMap
from leaklab._results.diagnostics import HIGHER_ORDER, Leak
from leaklab.reports import diagnostics, wording
from leaklab.reports.charts import model, palette
from leaklab.reports.charts.model import Axis, Chart, Heat, Panel, Series
from leaklab.reports.charts.thinning import extremes, runs
from leaklab.reports.contents import Test

POINTS = 500_000
"""For all traces of a page together. Beyond that, each keeps the extremes of its stretches."""
_FEWEST_POINTS, _MOST_POINTS = 1000, 100_000
_BANDS = 3000
_INFINITY = 1e300


def points_each(charts: Sequence[Chart]) -> int:
    """What short traces leave over goes to the long ones."""
    series = (curve for chart in charts for panel in chart.panels for curve in panel.series)
    lengths, left = sorted(len(curve.y) for curve in series if curve.is_trace), POINTS
    for number, length in enumerate(lengths):
        if length > (share := left // (len(lengths) - number)):
            return min(max(share, _FEWEST_POINTS), _MOST_POINTS)
        left -= length
    return _MOST_POINTS


def packed(charts: Sequence[Chart], tests: Sequence[Test]) -> str:
    """In base64, so no text in it can end its element."""
    most, codes = points_each(charts), list(dict.fromkeys(t.code for t in tests if t.code))
    data = {
        "charts": {chart.name: _chart(chart, tests, most) for chart in charts},
        "tests": [_test(test, codes) for test in tests],
        "codes": list(map(_code, codes)),
        "shades": list(palette.SHADES),
        "linearUpTo": model.LINEAR_UP_TO,
        "linearDecades": model.LINEAR_DECADES,
        "mostRings": model.MOST_RINGS,
        "infinity": _INFINITY,
    }
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _numbers(values: NDArray[Any], axis: Axis, alarm: float | None) -> list[float]:
    """Rounded well below a pixel, but never across the threshold."""
    span = axis.high - axis.low if axis.scale == "linear" else 10
    digits = max(2, 3 - math.floor(math.log10(span))) + (0 if np.size(values) > 5000 else 2)
    rounded = np.round(np.asarray(values, float), min(digits, 100))
    if alarm:
        rounded = np.where((np.abs(rounded) > alarm) == (np.abs(values) > alarm), rounded, values)
    return list(np.clip(rounded, -_INFINITY, _INFINITY).tolist())


def _cells(row: NDArray[np.float32], heat: Heat) -> list[float]:
    """Likewise. The shades that are drawn come from the exact values."""
    exact = row.astype(float)
    rounded = exact.round(2)
    kept = np.where((rounded > heat.threshold) == (exact > heat.threshold), rounded, exact)
    return list(kept.clip(0, _INFINITY).tolist())


def _chart(chart: Chart, tests: Sequence[Test], most: int) -> dict[str, Any]:
    def series(curve: Series) -> dict[str, Any]:
        kept = extremes(curve.y, most // 2) if curve.is_trace else slice(None)
        x = curve.x[kept]
        return {
            **{key: getattr(curve, key) for key in ("name", "colour", "dash", "marker", "size")},
            "alarm": curve.alarm,
            "filled": curve.filled,
            "isTrace": curve.is_trace,
            "x": np.diff(x, prepend=0).tolist() if curve.is_trace else x.tolist(),
            "y": _numbers(curve.y[kept], chart.y, curve.alarm),
        }

    def panel(shown: Panel) -> dict[str, Any]:
        heat = shown.heat and {
            "rows": palette.shades(shown.heat.values, shown.heat.threshold).tolist(),
            "values": [_cells(row, shown.heat) for row in shown.heat.values],
            **{key: getattr(shown.heat, key) for key in ("left", "width", "height")},
        }
        return {
            "title": shown.title,
            "series": list(map(series, shown.series)),
            "levels": [level._asdict() for level in shown.levels],
            "notes": [note._asdict() for note in shown.notes],
            "heat": heat,
            "bands": [] if shown.functions is None else runs(shown.functions, _BANDS),
            "test": tests.index(shown.test) if shown.test else None,
        }

    def axis(scale: Axis) -> dict[str, Any]:
        return asdict(scale) | {
            "ticks": [*scale.ticks().items()] if scale.scale != "linear" else None
        }

    return {
        "kind": chart.kind,
        "x": axis(chart.x),
        "y": axis(chart.y),
        "overTime": chart.over_time,
        "functions": list(chart.functions.items()),
        "panels": list(map(panel, chart.panels)),
    }


def _test(test: Test, codes: list[CodeMap]) -> dict[str, Any]:
    return {
        "label": test.label,
        "unit": test.unit,
        "origin": test.origin,
        "invalid": test.result.reason,
        "threshold": test.result.threshold,
        "code": codes.index(test.code) if test.code else None,
        "leaks": list(map(_leak, test.leaks)),
    }


def _code(code: CodeMap) -> dict[str, Any]:
    tuples = {key: getattr(code, key) for key in ("pcs", "instructions", "sources", "functions")}
    return tuples | {"steps": np.diff(code.steps, prepend=0).tolist(), "lines": dict(code.lines)}


def _leak(leak: Leak) -> dict[str, Any]:
    earlier = leak.earlier if leak.kind != HIGHER_ORDER else None
    return {
        "cycle": leak.cycle,
        "pc": leak.pc,
        "source": leak.source,
        "text": leak.source_text,
        "instruction": diagnostics.subject(leak),
        "cause": diagnostics.what_leaks(leak),
        "kind": leak.kind,
        "stack": diagnostics.stack_lines(leak),
        "pairedCycle": leak.paired_cycle,
        "t": None if leak.t is None else wording.t_value(leak.t),
        "earlier": earlier and {"source": earlier.source, "instruction": earlier.instruction},
    }
