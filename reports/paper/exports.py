"""Tables as Markdown and CSV, and a chart's data as CSV. A user's text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO

import numpy as np

from leaklab._text import printable
from leaklab.reports.charts.model import Chart, Panel
from leaklab.reports.tables import Table

_NUMBER = re.compile(r"-?[\d,]+(\.\d+)?")


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#!@]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))


def csv_text(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    text = printable(text)
    return ("'" if text.lstrip().startswith(("=", "+", "-", "@")) else "") + text


def markdown(table: Table) -> str:
    rules = ["--:" if number in table.numeric else "---" for number in range(len(table.columns))]
    heading, *rows = (list(map(markdown_text, row)) for row in (table.columns, *table.rows))
    lines = (f"| {' | '.join(row)} |\n" for row in (heading, rules, *rows))
    return f"{markdown_text(table.caption)}\n\n{''.join(lines)}"


def table_csv(table: Table) -> str:
    def cell(column: int, text: str) -> str:
        if column in table.numeric and _NUMBER.fullmatch(text):
            return text.replace(",", "")
        return "" if text == "-" else csv_text(text)

    stamps = table.row_stamps or [table.stamp] * len(table.rows)
    rows = (
        [*map(cell, range(len(row)), row), csv_text(stamp)]
        for row, stamp in zip(table.rows, stamps, strict=True)
    )
    csv.writer(file := io.StringIO(), lineterminator="\n").writerows(
        [[*table.columns, "Origin"], *rows]
    )
    return file.getvalue()


def write_chart_csv(chart: Chart, file: TextIO) -> None:
    """Every value, also those that the figure thins away. A level has no x."""
    writer, origin = csv.writer(file, lineterminator="\n"), chart.stamp.partition(" ")[0].lower()
    is_heat = chart.panels[0].heat is not None
    axes = [axis.label.partition(",")[0] for axis in (chart.x, chart.y)]
    writer.writerow(["origin", "panel", "series", *axes, *(["|t|"] if is_heat else [])])
    for panel in chart.panels:
        own = panel.test.origin if panel.test else origin
        label = csv_text(panel.title)
        for name, columns in _columns(panel, chart.x.factor or 1):
            start = own, label, csv_text(name)
            writer.writerows((*start, *row) for row in zip(*columns, strict=True))


def _columns(panel: Panel, factor: float) -> Iterator[tuple[str, Sequence[Iterable[Any]]]]:
    def texts(values: Any) -> list[str]:
        return [f"{value:.10g}" for value in np.ravel(values).tolist()]

    for series in () if panel.heat else panel.series:
        yield series.detail or series.name, (texts(series.x * factor), texts(series.y))
    for level in panel.levels:
        yield level.name, ([""], texts(level.value))
    if heat := panel.heat:
        rows, columns = np.indices(heat.values.shape)
        corners = (heat.left + 0.5 + columns * heat.width) * factor, 1 + rows * heat.height
        yield "bivariate", (*map(texts, corners), texts(heat.values))
