"""Results in a notebook: they display themselves, and draw on the user's axes."""

import base64
import html
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from matplotlib.axes import Axes

from leaklab._errors import InputError, unknown_name
from leaklab._results.base import Result
from leaklab._results.reportable import Reportable
from leaklab.reports import terminal
from leaklab.reports.charts import charts_of, palette
from leaklab.reports.charts.model import Chart, Panel
from leaklab.reports.charts.styling import Style
from leaklab.reports.contents import gather
from leaklab.reports.html import page
from leaklab.reports.paper.figures import layout

_INCHES = 6.4


def as_in_terminal(result: Result) -> str | None:
    if not terminal.has_text(result):
        return None
    return f"<pre>{html.escape(terminal.render(result))}</pre>"


def summary(result: Reportable) -> str:
    """It needs no scripts, so it survives in a notebook that is shared."""
    contents, picture = gather([result]), b""
    with tempfile.TemporaryDirectory() as folder:
        for chart in charts_of(contents)[:1]:
            layout.save([chart], [path := Path(folder, "figure.png")], [_INCHES], dpi=200)
            picture = path.read_bytes()
    return page.fragment(contents, base64.b64encode(picture).decode())


def plot(
    result: Reportable,
    kind: str | None,
    ax: Axes | Iterable[Axes] | None,
    title: str | None,
    style: Style,
) -> Axes | list[Axes]:
    contents = gather([result], [title] if title else ())
    charts = {chart.name: chart for chart in charts_of(contents, style)}
    if kind is not None and kind not in charts:
        raise unknown_name("plot", kind, charts)
    chart = charts[kind or next(iter(charts))]
    if ax is None:
        from matplotlib import pyplot

        size = _INCHES, 1.5 * layout.height_of(chart, _INCHES * 0.7)
        made = layout.lay_out(
            pyplot.figure(figsize=size, layout="constrained"), chart, _INCHES * 0.7
        )
        return made if len(made) > 1 else made[0]

    given = [ax] if isinstance(ax, Axes) else list(getattr(ax, "flat", ax))
    one_trace_each = all(
        [curve.is_trace for curve in panel.series] == [True] for panel in chart.panels
    )
    if len(given) == 1 and len(chart.panels) > 1 and one_trace_each:
        chart = _overlaid(chart)
    if len(given) != len(chart.panels):
        raise InputError(
            f"The plot '{chart.name}' has {len(chart.panels)} panels, and ax has {len(given)}. "
            "Give axes for each, or leave ax out."
        )
    layout.draw_on(given, chart)
    return ax if isinstance(ax, Axes) else given


def _overlaid(chart: Chart) -> Chart:
    series = [
        replace(
            curve,
            name=panel.title,
            outcome=panel.outcome,
            in_legend=True,
            colour=palette.line(number)[0],
        )
        for number, panel in enumerate(chart.panels)
        for curve in panel.series
    ]
    levels = list(dict.fromkeys(level for panel in chart.panels for level in panel.levels))
    return replace(chart, panels=[Panel("", series, levels)], functions={})
