"""The charts that set whole tests against each other."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from leaklab.reports import findings, scope, wording
from leaklab.reports.charts import palette
from leaklab.reports.charts.leakage import CLASSIC, CORRECTED, grouped
from leaklab.reports.charts.model import Axis, Chart, Marker, Note, Panel, Series
from leaklab.reports.contents import Test

_MARKERS: dict[str, Marker] = {
    findings.LEAK: "triangle",
    findings.QUIET: "circle",
    findings.LIMITED: "square",
    findings.INVALID: "cross",
}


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
        x = Axis("cycles", 0, 1.3 * cycles.max(), whole=True)
        label = "area of the core, in synthesised LUTs"
        y = Axis(label, luts.min() - pad / 2, luts.max() + pad / 2, whole=True)
        series, notes = [], list[Note]()
        for number in np.argsort(-luts, kind="stable").tolist():
            test, here = group[number], (cycles[number], luts[number])
            status, name = findings.status(test), findings.brief_verdict(test)
            place, colour = np.array(here)[:, None], palette.OF_STATUS[status]
            text = f"{test.label}\nmax |t| {wording.t_value(test.result.max_t)}"
            point = Series(name, place[0], place[1], colour, None, _MARKERS[status], size=2)
            series.append(replace(point, detail=f"{text}, {name}".replace("\n", ": ")))
            crowded = any(
                note.above
                and abs(note.x - here[0]) < x.high / 4
                and abs(note.y - here[1]) < pad / 2
                for note in notes
            )
            notes.append(Note(*here, text, above=not crowded))
        caption = f"Lower left is cheaper. {scope.area_source(group)}"
        stamp, panel = scope.stamp(group), Panel("", series, notes=notes)
        yield Chart("cost", "Cycles, area and leakage", caption, stamp, x, y, [panel])
