"""`leaklab report`."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from leaklab._errors import InputError
from leaklab._results.reportable import Reportable, ReportResult
from leaklab.reports import writer
from leaklab.reports.charts.styling import Style
from leaklab.reports.destination import RESULT_NAME, Destination
from leaklab.reports.stored import result_file

_Given = Reportable | str | PathLike[str]

_MOST_RESULTS = 64


def report(
    results: _Given | Iterable[_Given],
    output: str | PathLike[str] | None = None,
    *,
    title: str | Sequence[str] | None = None,
    sample_rate: float | None = None,
    threshold: float | None = None,
) -> ReportResult:
    """Draws the report of one result again, or sets several side by side. Nothing is run.

    Args:
        results: Each is a `.leaklab` file, a report's folder, or what `compare`, `check`,
            `ttest`, `cpa`, `snr` or `campaign` returned.
        output: A folder for the page, figures and tables, or a name that ends in `.html` for the
            page alone. The default is beside a single file, and otherwise `leaklab-report`.
        title: The result's name in the page, figures and tables, or a name for each result.
        sample_rate: Samples or cycles in a second. Plots then show time.
        threshold: The |t| at which plots draw their line. No verdict changes.

    Raises:
        InputError: A file is no result, or `output` holds something that must not be replaced.
    """
    given = (
        list(results)
        if isinstance(results, Iterable) and not isinstance(results, str)
        else [results]
    )
    if not 0 < len(given) <= _MOST_RESULTS:
        raise InputError(f"A report takes 1 to {_MOST_RESULTS} results, not {len(given):,}.")
    titles = [title] if isinstance(title, str) else list(title or ())
    if titles and (len(titles) != len(given) or not all(map(str.strip, titles))):
        raise InputError(
            f"Give one title for each result, and no empty one: that is {len(given)}, in their "
            "order."
        )
    style = Style(sample_rate=sample_rate, threshold=threshold)
    found = [source if isinstance(source, Reportable) else _file(source) for source in given]
    files = [entry for entry in found if isinstance(entry, Path)]
    loaded = [result_file.load(entry) if isinstance(entry, Path) else entry for entry in found]

    if output is None and len(found) == len(files) == 1:
        output = files[0].parent if files[0].name == RESULT_NAME else files[0].with_suffix(".html")
    destination = Destination.checked(Path("leaklab-report" if output is None else output))
    stored = destination.result_file
    if stored.exists() and not any(map(stored.samefile, files)):
        raise InputError(
            f"{destination.page} is the report of another result, {stored}. Choose another "
            "place with -o."
        )
    return writer.write(loaded, destination, files, titles, style)


def _file(name: object) -> Path:
    if not isinstance(name, str | PathLike):
        raise InputError(
            f"A {type(name).__name__} has no report. Give a result of compare, check, ttest, cpa, "
            "snr or campaign, or its file."
        )
    return result_file.find(Path(name))
