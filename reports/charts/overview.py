"""The charts that set whole tests against each other."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from leaklab.reports import findings, scope, wording
from leaklab.reports.charts import palette
from leaklab.reports.charts.leakage import CLASSIC, CORRECTED, grouped
from leaklab.reports.charts.model import NOTE_LINES, Axis, Chart, Marker, Note, Panel, Series
from leaklab.reports.contents import Test

_MARKERS: dict[str, Marker] = {
    findings.LEAK: "triangle",
    findings.QUIET: "circle",
    findings.LIMITED: "square",
    findings.INVALID: "cross",
}

# The labels of the cost figure stand in a column, from this share of its width. It fits a phone.
_LABELS_FROM, _LABEL_LETTERS, _LABEL_LINES = 0.54, 21, 6
_BETWEEN_LABELS = 0.7
_NO_BREAK = "\N{NO-BREAK SPACE}"


def history_charts(tests: Sequence[Test]) -> Iterator[Chart]:
    tests = [test for test in tests if test.result.history]
    if not tests:
        return
    curves, thresholds = [], []
    for number, test in enumerate(tests):
        traces, peaks, levels = np.array(
            [(point.traces, point.max_t, point.threshold) for point in test.result.history]
        ).T
        colour, marker = palette.line(number + (findings.status(tests[0]) != findings.LEAK))
        curve = Series(test.label, traces, peaks, colour, marker=marker)
        curves.append(replace(curve, outcome=findings.brief_verdict(test)))
        threshold = Series(CORRECTED, traces, levels, palette.SLATE, "dashed", size=0.7)
        thresholds.append(replace(threshold, detail=f"{CORRECTED} of {test.label}"))
    # A handful of traces has a threshold in the thousands, which would flatten all else.
    heights = [
        *(curve.y for curve in curves),
        *(threshold.y[-1:] * 1.5 for threshold in thresholds),
        2,
    ]
    yield Chart(
        "traces",
        "Max |t| against traces",
        "A leak grows with the root of the number of traces, and noise stays level.",
        scope.stamp(tests),
        Axis.logarithmic("traces", [curve.x for curve in curves]),
        Axis.logarithmic("max |t|", heights),
        [Panel("", [*curves, *thresholds], [CLASSIC._replace(mirrored=False)])],
    )


def cost_charts(tests: Sequence[Test]) -> Iterator[Chart]:
    def alike(test: Test) -> str:
        check = test.check
        return (
            f"{check.order} {check.shares} {check.model} {check.board}" if check is not None else ""
        )

    sized = (test for test in tests if test.platform and test.platform.luts)
    for _, group in grouped(sized, alike):
        points = [
            (t.check.cycles, t.platform.luts or 0)
            for t in group
            if t.check is not None and t.platform
        ]
        if len(set(points)) < 2:
            continue
        cycles, luts = np.array(points, float).T
        pad = max(np.ptp(luts), 0.1 * luts.max())
        x = Axis("cycles", 0, 1.15 * cycles.max() / _LABELS_FROM, whole=True)
        label = "area of the core, in synthesised LUTs"
        y = Axis(label, luts.min() - pad / 2, luts.max() + pad / 2, whole=True)
        series, labels = [], []
        for number in np.lexsort((cycles, -luts)).tolist():
            test, here = group[number], (cycles[number], luts[number])
            status, name = findings.status(test), findings.brief_verdict(test)
            place, colour = np.array(here)[:, None], palette.OF_STATUS[status]
            peak = f"max |t| {wording.t_value(test.result.max_t)}"
            point = Series(name, place[0], place[1], colour, None, _MARKERS[status], size=2)
            series.append(replace(point, detail=f"{test.label}: {peak}, {name}"))
            text = f"{_wrapped(test.label)}\n{peak}"
            labels.append(Note(_LABELS_FROM * x.high, here[1], text, here, colour))
        notes, room = _spread(labels, y)
        caption = f"Lower left is cheaper. {scope.area_source(group)}"
        stamp, panels = scope.stamp(group), [Panel("", series, notes=notes)]
        title = "Cycles, area and leakage"
        yield Chart("cost", title, caption, stamp, x, y, panels, note_lines=room)


def _wrapped(label: str) -> str:
    """A number stays with the word before it, as in "order 2"."""
    glued = re.sub(r"(?<=\w) (?=\d)", _NO_BREAK, label)
    return textwrap.fill(glued, _LABEL_LETTERS, max_lines=_LABEL_LINES).replace(_NO_BREAK, " ")


def _spread(notes: Sequence[Note], axis: Axis) -> tuple[list[Note], float]:
    """Moves notes, given from the top, until none shares a height with another. And the lines of
    text that the axis must then hold."""
    heights = np.array([note.text.count("\n") + 1 + _BETWEEN_LABELS for note in notes])
    room = max(NOTE_LINES, float(heights.sum()))
    line = (axis.high - axis.low) / room
    packed = np.cumsum(heights) - heights / 2
    # How far each would like to lie below its packed place. That must not shrink down the column.
    slack = np.array([(axis.high - note.y) / line for note in notes]) - packed
    slack = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    places = axis.high - line * (packed + slack.clip(0, room - heights.sum()))
    return [note._replace(y=y) for note, y in zip(notes, places.tolist(), strict=True)], room
