"""The charts of leakage tests that run along the trace."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._results.analysis import TvlaResult
from leaklab._results.statistics import CLASSIC_THRESHOLD
from leaklab.reports import findings, wording
from leaklab.reports.charts import palette
from leaklab.reports.charts.model import (
    LINEAR_UP_TO,
    MOST_RINGS,
    Axis,
    Chart,
    Heat,
    Level,
    Panel,
    Series,
    finite_range,
    trace,
)
from leaklab.reports.contents import Test
from leaklab.reports.scope import stamp

CLASSIC = Level("classic 4.5", CLASSIC_THRESHOLD, "dotted", mirrored=True)
CORRECTED = "corrected threshold"

_T_CAPTION = (
    "Each {unit} shows the t furthest from zero, over the fixed inputs and statistics. The dashed "
    "threshold is corrected for the number of tests, and decides. The dotted one is the classic "
    "4.5, which long traces cross by chance."
)


def grouped(tests: Iterable[Test], key: Callable[[Test], str]) -> list[tuple[str, list[Test]]]:
    """Different kernels never share a chart, since one may be a thousand times as long."""
    groups: dict[tuple[str, str], list[Test]] = {}
    for test in tests:
        groups.setdefault((key(test), test.kernel), []).append(test)
    return [(name, group) for (name, _), group in groups.items()]


def time_axis(unit: str, tests: Sequence[Test]) -> Axis:
    first = min(test.first for test in tests)
    stop = max(test.first + len(test.result.t) for test in tests)
    partial = any(
        test.check.samples < test.check.cycles for test in tests if test.check is not None
    )
    return Axis.of_samples(
        unit + (", from the first that was tested" if partial else ""), first, stop
    )


def t_axis(tests: Sequence[Test]) -> Axis:
    low, high = finite_range([*(t.result.t for t in tests), *(t.result.threshold for t in tests)])
    peak = min(max(-low, high, LINEAR_UP_TO / 1.3), 1e12)
    if peak <= 2 * LINEAR_UP_TO:
        return Axis("t", -1.3 * peak, 1.3 * peak)
    return Axis(f"t, logarithmic beyond {LINEAR_UP_TO}", -2.5 * peak, 2.5 * peak, "symlog")


def t_charts(
    tests: Sequence[Test], like: Sequence[Test], kind: str = "t", title: str = "t against time"
) -> Iterator[Chart]:
    """Functions have the colours that they have in the tests of `like`."""
    for unit, group in grouped(tests, lambda test: test.unit):
        colours, functions = _functions(group, like)
        panels = [
            replace(_t_panel(test, test.t), functions=strip)
            for test, strip in zip(group, functions, strict=True)
        ]
        axes, caption = (time_axis(unit, group), t_axis(group)), _T_CAPTION.format(unit=unit)
        caption += f" Beyond {LINEAR_UP_TO}, t is logarithmic." if axes[1].scale == "symlog" else ""
        yield Chart(kind, title, caption, stamp(group), *axes, panels, True, colours)


def _against(peak: float, threshold: float) -> str:
    return f"max |t| {wording.t_value(peak)}, threshold {wording.t_value(threshold)}"


def _t_panel(test: Test, t: NDArray[Any], colour: str | None = None) -> Panel:
    threshold, peak = test.result.threshold, float(np.abs(t).max(initial=0))
    colour = colour or palette.OF_STATUS[findings.status(test)]
    return Panel(
        test.label,
        [trace("t", test.first, t, colour, threshold or None)],
        ([Level(CORRECTED, threshold, "dashed", mirrored=True)] if threshold else []) + [CLASSIC],
        test=test,
        outcome=findings.qualified_verdict(test),
        detail=_against(peak, threshold) if threshold else "no t was computed",
    )


def _statistic_panel(test: Test, name: str, t: NDArray[Any]) -> Panel:
    peak = float(np.abs(t).max(initial=0))
    panel = _t_panel(test, t, palette.SLATE if peak <= test.result.threshold else None)
    return replace(panel, title=name, outcome=_outcome(test, peak, "under the threshold"))


def _outcome(test: Test, peak: float, if_blameless: str) -> str:
    """A statistic that stays under the threshold is not to blame for another one's leak."""
    if peak <= test.result.threshold and findings.status(test) == findings.LEAK:
        return if_blameless
    return findings.qualified_verdict(test)


def _functions(
    tests: Sequence[Test], like: Sequence[Test]
) -> tuple[dict[str, str], list[NDArray[np.intp] | None]]:
    """The functions that take most cycles have a colour each, and the rest share one."""
    cycles = Counter[str]()
    for code in filter(None, (test.code for test in like if test.kernel == tests[0].kernel)):
        for name, count in zip(code.functions, np.bincount(code.steps).tolist(), strict=False):
            cycles[name] += count
    longest = [name for name, _ in cycles.most_common(len(palette.FUNCTIONS))]
    colours = dict(zip(longest, palette.FUNCTIONS, strict=False))
    if any(set(test.code.functions) - set(longest) for test in tests if test.code):
        colours["other functions"] = palette.OTHER_FUNCTIONS
    numbers = {name: number for number, name in enumerate(longest)}
    return colours, [
        np.array([numbers.get(name, len(longest)) for name in test.code.functions])[test.code.steps]
        if test.code
        else None
        for test in tests
    ]


def statistic_charts(tests: Sequence[Test]) -> Iterator[Chart]:
    for test in tests:
        result = test.result
        if isinstance(result, TvlaResult) and len(result.statistics) > 1:
            rows = zip(result.statistics, result.t_by_statistic, strict=True)
            yield Chart(
                "statistics",
                f"Each statistic of {test.label}",
                "All share one threshold, which is corrected for them together.",
                stamp([test]),
                time_axis(test.unit, [test]),
                t_axis([test]),
                [_statistic_panel(test, name, t) for name, t in rows],
                over_time=True,
                subject=test.label,
            )


def mean_charts(tests: Sequence[Test]) -> Iterator[Chart]:
    def quantity(test: Test) -> str:
        if test.check is None:
            return "mean sample"
        if test.check.board:
            return "mean ADC steps"
        return "mean Hamming weight" if test.check.model == "values" else "mean bit flips"

    measured = (test for test in tests if test.result.mean is not None)
    for label, group in grouped(measured, quantity):
        colours, functions = _functions(group, tests)
        means = [np.asarray(test.result.mean) for test in group]
        panels = [
            Panel(test.label, [trace("mean", test.first, y, palette.SLATE)], functions=f, test=test)
            for test, y, f in zip(group, means, functions, strict=True)
        ]
        axes = time_axis(group[0].unit, group), Axis.around(label, means)
        caption = "Over all classes. It shows the code's structure, and that the traces are alive."
        yield Chart("mean", "The mean trace", caption, stamp(group), *axes, panels, True, colours)


def pair_charts(tests: Sequence[Test]) -> Iterator[Chart]:
    def unit_of(test: Test) -> str:
        return "sample" if test.check is not None and test.check.board else test.unit

    for unit, group in grouped((test for test in tests if test.result.pairs), unit_of):
        panels, right = [], 0.0
        for test in group:
            pairs, result = test.result.pairs, test.result
            assert pairs is not None
            cell = max(1, pairs.samples_per_cell), max(1, pairs.distances_per_cell)
            heat = Heat(pairs.values, result.threshold, test.first - 0.5, *cell)
            right = max(right, heat.left + heat.width * pairs.values.shape[1])
            inspected = test if unit == test.unit else None
            panel = Panel(test.label, _rings(heat), heat=heat, test=inspected)
            peak = float(pairs.values.max())
            outcome = _outcome(test, peak, "leak, but in no pair")
            detail = _against(peak, result.threshold)
            panels.append(replace(panel, outcome=outcome, detail=detail))
        rows = max(panel.heat.height * len(panel.heat.values) for panel in panels if panel.heat)
        yield Chart(
            "pairs",
            f"Pairs of {unit}s",
            f"The second-order test of each {unit} with an earlier one. A cell has the largest |t| "
            "of the pairs in it.",
            stamp(group),
            Axis(f"later {unit}", min(test.first for test in group) - 0.5, right, whole=True),
            Axis(f"{unit}s apart", 0.5, rows + 0.5, whole=True),
            panels,
            over_time=True,
        )


def _rings(heat: Heat) -> list[Series]:
    """A single cell is easily missed."""
    rows, columns = np.nonzero(heat.values > heat.threshold)
    x, y = heat.left + (columns + 0.5) * heat.width, 0.5 + (rows + 0.5) * heat.height
    rings = Series("crossing", x, y, palette.INK, None, "ring", in_legend=False, size=2)
    return [rings] if 0 < len(rows) <= MOST_RINGS and heat.values.shape[1] > 100 else []
