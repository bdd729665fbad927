"""What is around the axes: titles, the legend and the stamp. And the files."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from leaklab.reports.charts import palette
from leaklab.reports.charts.model import NOTE_LINES, Chart, Level
from leaklab.reports.paper.figures.marks import STRIP_TOP, draw, pen
from leaklab.reports.paper.figures.text import FONT, LITERAL, drawable, with_outcome

COLUMN_INCHES = 3.4

_STYLE: dict[Any, Any] = {
    "font.family": FONT,
    "font.size": 7,
    "axes.linewidth": 0.5,
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "leaklab",
    "savefig.bbox": "standard",
}
_UNDATED = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
_LETTERS_PER_INCH, _SMALL_LETTERS_PER_INCH = 16, 20
_LINE_INCHES = 0.12


def _titles(chart: Chart, letters: int) -> list[tuple[str, str]]:
    """For each panel, what stands on the left and on the right. Without room, all is left."""
    headings = [with_outcome(panel.title, panel.outcome, letters - 12) for panel in chart.panels]
    pairs = list(zip(headings, (panel.detail for panel in chart.panels), strict=True))
    if all(len(heading) + 0.8 * len(detail) <= letters for heading, detail in pairs):
        return pairs
    return [
        (f"{textwrap.fill(heading, letters)}\n{detail}".strip(), "") for heading, detail in pairs
    ]


def _draw_panels(axes: Sequence[Axes], chart: Chart, letters: int) -> None:
    for ax, panel, (left, right) in zip(axes, chart.panels, _titles(chart, letters), strict=True):
        draw(ax, chart, panel)
        placing = {"y": 1.0 if panel.functions is None else STRIP_TOP, "pad": 4, **LITERAL}
        ax.set_title(left, loc="left", size="medium", **placing)
        ax.set_title(right, loc="right", size="small", color=palette.SLATE, **placing)


def _legend_entries(chart: Chart) -> list[tuple[str, Artist]]:
    entries: list[tuple[str, Artist]] = []
    for entry in chart.legend():
        if isinstance(entry, Level):
            entries.append((entry.name, Line2D([], [], **pen(entry))))
        else:
            line = Line2D([], [], **pen(replace(entry, is_trace=False)))
            key = Patch(color=entry.colour, lw=0) if entry.filled else line
            entries.append(
                (with_outcome(entry.name, entry.outcome, 40 if entry.outcome else 60), key)
            )
    if chart.has_infinity:
        entries.append(("infinite", Line2D([], [], ls="none", marker="^", ms=3, color=palette.INK)))
    for colour, name in palette.SHADES.items() if chart.panels[0].heat else ():
        entries.append((name, Patch(facecolor=colour, edgecolor=palette.GREY, lw=0.4)))
    functions = chart.functions.items()
    return entries + [(drawable(name, 50), Patch(color=colour, lw=0)) for name, colour in functions]


def _legend_columns(labels: Sequence[str], inches: float) -> int:
    """As many as fit. A key is as wide as four letters."""

    def letters(columns: int) -> int:
        rows = -(-len(labels) // columns)
        starts = range(0, len(labels), rows)
        return sum(4 + max(map(len, labels[start : start + rows])) for start in starts)

    fitting = (
        n for n in range(1, len(labels) + 1) if letters(n) <= _SMALL_LETTERS_PER_INCH * inches
    )
    rows = -(-len(labels) // max(fitting, default=1))
    return -(-len(labels) // max(rows, 1))


def _add_legend(owner: Axes | Figure | SubFigure, chart: Chart, inches: float, **how: Any) -> None:
    if not (entries := _legend_entries(chart)):
        return
    # matplotlib hides a label that starts with an underscore.
    labels = [f" {name}" for name, _ in entries]
    legend = owner.legend(
        [key for _, key in entries],
        labels,
        ncols=_legend_columns([name for name, _ in entries], inches),
        fontsize="small",
        handletextpad=0.2,
        handlelength=1.6,
        columnspacing=0.9,
        labelspacing=0.3,
        **how,
    )
    for text in legend.get_texts():
        text.set(**LITERAL)


def _stamp(chart: Chart, inches: float) -> str:
    subject = f"{drawable(chart.subject, 80)}. " if chart.subject else ""
    return textwrap.fill(
        subject + drawable(chart.stamp, 500), int(_SMALL_LETTERS_PER_INCH * inches)
    )


def lay_out(
    figure: Figure | SubFigure, chart: Chart, inches: float, across: bool = False
) -> list[Axes]:
    """The panels one above another, or side by side, with the legend and the stamp."""
    shape = (1, len(chart.panels)) if across else (len(chart.panels), 1)
    grid = figure.subplots(*shape, sharex=True, sharey=True, squeeze=False)
    panels: list[Axes] = grid.ravel().tolist()
    _draw_panels(panels, chart, int(_LETTERS_PER_INCH * inches / shape[1]))
    for axes in grid[-1]:
        axes.set_xlabel(chart.x.label)
    if shape[0] > 1:
        figure.supylabel(chart.y.label, size="medium")
    else:
        panels[0].set_ylabel(chart.y.label)
    _add_legend(figure, chart, inches, loc="outside lower center", frameon=False)
    stamp = _stamp(chart, inches)
    figure.suptitle(stamp, size="small", x=0.99, ha="right", color=palette.SLATE, **LITERAL)
    return panels


def draw_on(axes: Sequence[Axes], chart: Chart) -> None:
    """On axes whose figure is not ours, and whose text may be larger."""
    size = matplotlib.rcParams["font.size"]
    inches = max(1.5, axes[0].bbox.width / axes[0].figure.dpi * _STYLE["font.size"] / size)
    _draw_panels(axes, chart, int(_LETTERS_PER_INCH * inches))
    for ax in axes:
        ax.set(xlabel=chart.x.label, ylabel=chart.y.label)
        ax.annotate(
            _stamp(chart, 1.2 * inches),
            (0.5, 0),
            xycoords=ax.xaxis.label,
            ha="center",
            va="top",
            size="x-small",
            color=palette.SLATE,
            **LITERAL,
        )
    if not chart.over_time:
        _add_legend(axes[0], chart, 0.9 * inches, loc="best")
        return
    # Inside the axes it could cover a peak. It goes under the ticks, the label and the stamp.
    lines = 3.1 + 0.85 * _stamp(chart, 1.2 * inches).count("\n")
    drop = ScaledTranslation(0, -lines * size / 72, axes[-1].figure.dpi_scale_trans)
    below = {"bbox_to_anchor": (0.5, 0), "bbox_transform": axes[-1].transAxes + drop}
    _add_legend(axes[-1], chart, 1.25 * inches, loc="upper center", frameon=False, **below)


def height_of(chart: Chart, inches: float = COLUMN_INCHES) -> float:
    """More text makes the figure taller, and never the panels flatter."""
    labels = [name for name, _ in _legend_entries(chart)]
    lines = -(-len(labels) // max(1, _legend_columns(labels, inches)))
    titles = (left for left, _ in _titles(chart, int(_LETTERS_PER_INCH * inches)))
    lines += sum(text.count("\n") for text in (*titles, _stamp(chart, inches)))
    each = 1.9 * chart.note_lines / NOTE_LINES if len(chart.panels) == 1 else 1.05
    return 0.5 + _LINE_INCHES * lines + each * len(chart.panels)


def save(
    charts: Sequence[Chart],
    paths: Iterable[Path],
    inches: Sequence[float] = (COLUMN_INCHES,),
    *,
    across: bool = False,
    dpi: int = 300,
) -> None:
    """Several charts stand side by side, each at its own width."""
    height = 2.8 if across else max(map(height_of, charts, inches))
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(sum(inches), height), layout="constrained")
        parts: list[Any] = [figure]
        if len(charts) > 1:
            parts = list(figure.subfigures(1, len(charts), squeeze=False, width_ratios=inches)[0])
        for part, chart, width in zip(parts, charts, inches, strict=True):
            lay_out(part, chart, width, across)
        for path in paths:
            figure.savefig(path, dpi=dpi, metadata=_UNDATED.get(path.suffix.lower()))
            figure.set_layout_engine("none")  # which saves half the time of the other formats
