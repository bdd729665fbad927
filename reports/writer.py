"""Writes a report: the page, and beside it the figures and tables for a paper."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from leaklab import _progress
from leaklab._errors import LeaklabError
from leaklab._results.reportable import Reportable, ReportResult
from leaklab._results.simulation import CompareResult
from leaklab.reports import wording
from leaklab.reports.charts import charts_of
from leaklab.reports.charts.leakage import time_axis
from leaklab.reports.charts.model import Chart
from leaklab.reports.charts.styling import Style
from leaklab.reports.contents import Contents, gather
from leaklab.reports.destination import BUILD_PICTURES, FIGURES, TABLES, Destination
from leaklab.reports.headline import headline
from leaklab.reports.html import page
from leaklab.reports.paper import exports, latex
from leaklab.reports.stored import result_file
from leaklab.reports.tables import Table, tables_of

_TABLE_FORMATS = {"md": exports.markdown, "tex": latex.table, "csv": exports.table_csv}
_SCREEN_DPI = 180
_OVERVIEWS = {"statistics": 6.0, "t": 6.0, "snr": 7.0, "peaks": 6.0, "guesses": 6.0}
_HISTORIES = {"traces": 3.4, "rank": 3.4}


def write_new(result: Reportable, destination: Destination) -> None:
    """If drawing fails, the work is not lost, and no earlier verdict is left in its place."""
    result.save(destination.result_file)
    with _writing("report", destination.folder):
        destination.clear()
    write([result], destination)


def write(
    results: Sequence[Reportable],
    destination: Destination,
    read_from: Sequence[Path] = (),
    titles: Sequence[str] = (),
    style: Style | None = None,
) -> ReportResult:
    """`read_from` names the files to blame if the results do not hold together."""
    with _progress.task("Drawing the report"), _writing("report", destination.folder):
        try:
            contents = gather(results, titles)
            charts, tables = charts_of(contents, style), tables_of(contents)
            html = page.render(contents, charts, tables, exported=destination.has_exports)
            destination.folder.mkdir(parents=True, exist_ok=True)
            destination.clear()
            destination.page.write_text(html, "utf-8", newline="\n")
            files = (
                _export(contents, charts, tables, destination) if destination.has_exports else []
            )
        except result_file.DAMAGE as error:
            if not read_from:
                raise
            raise result_file.damaged(" or ".join(map(str, read_from)), error) from None
    sentences = [sentence.text for sentence in headline(contents)]
    summary = "\n".join([*sentences, f"{wording.stamp(contents.analysed)}."])
    return ReportResult(report=destination.page, files=tuple(files), summary=summary)


def write_overview(result: Reportable, path: Path) -> None:
    """`--plot`: the main chart, beside its history against the number of traces."""
    from leaklab.reports.paper.figures import layout

    charts = {chart.name: chart for chart in charts_of(gather([result]))}
    names = [next(filter(charts.get, _OVERVIEWS)), *filter(charts.get, _HISTORIES)]
    widths = [(_OVERVIEWS | _HISTORIES)[name] for name in names]
    with _writing("plot", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        layout.save([charts[name] for name in names], [path], widths, dpi=_SCREEN_DPI)


@contextmanager
def _writing(what: str, place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LeaklabError(f"Cannot write the {what} to {place}: {error.strerror}.") from None


def _export(
    contents: Contents, charts: Sequence[Chart], tables: Sequence[Table], destination: Destination
) -> list[Path]:
    from leaklab.reports.paper.figures import layout

    files = []
    for folder in (FIGURES, TABLES):
        (destination.folder / folder).mkdir(exist_ok=True)
    for table in tables:
        for suffix, form in _TABLE_FORMATS.items():
            files.append(destination.folder / TABLES / f"{table.name}.{suffix}")
            files[-1].write_text(form(table), "utf-8")
    for chart in charts:
        stem = destination.folder / FIGURES / chart.name
        data, *pictures = (stem.with_suffix(ending) for ending in (".csv", ".png", ".svg", ".pdf"))
        with data.open("w", encoding="utf-8", newline="") as file:
            exports.write_chart_csv(chart, file)
        layout.save([chart], pictures)
        files += [*pictures, data]
    if len(contents.results) == 1 and isinstance(contents.results[0], CompareResult):
        files += _build_pictures(charts, destination.folder)
    return files


def _build_pictures(charts: Sequence[Chart], folder: Path) -> Iterator[Path]:
    """A comparison also has t for each build and control alone, and for all builds in a row."""
    from leaklab.reports.paper.figures import layout

    for chart in (chart for chart in charts if chart.name in ("t", "controls")):
        for panel in chart.panels:
            test = panel.test
            assert test is not None
            if re.fullmatch(BUILD_PICTURES, name := f"t-{test.label}.png"):
                own = time_axis(test.unit, [test])
                axis = replace(chart.x, low=own.low, high=own.high)
                alone = replace(chart, panels=[panel], x=axis)
                layout.save([alone], [path := folder / name], dpi=_SCREEN_DPI)
                yield path
        if chart.name == "t":
            width = 0.4 + 2.4 * len(chart.panels)
            layout.save(
                [chart], [path := folder / "t-builds.png"], [width], across=True, dpi=_SCREEN_DPI
            )
            yield path
