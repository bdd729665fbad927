"""Results that have a report: they draw themselves, and can be stored."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from leaklab._results.base import Result
from leaklab._results.details import Record

if TYPE_CHECKING:
    from collections.abc import Iterable

    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class Reportable(Result):
    report: Path | None = field(default=None, compare=False)
    """The page, if one was written."""
    record: Record | None = field(default=None, repr=False, compare=False)

    def plot(
        self,
        kind: str | None = None,
        *,
        ax: "Axes | Iterable[Axes] | None" = None,
        title: str | None = None,
        sample_rate: float | None = None,
        threshold: float | None = None,
    ) -> "Axes | list[Axes]":
        """Draws one of the report's figures with matplotlib, and returns its axes.

        Args:
            kind: The name of the figure's files, such as `t`, `traces`, `mean`, `pairs`, `cost`,
                `rank` or `snr`. The default is the report's first figure.
            ax: Axes for each of its panels, or one for them all. The default is a new figure.
            title: As for `report`.
            sample_rate: As for `report`.
            threshold: As for `report`.
        """
        from leaklab.reports.charts.styling import Style
        from leaklab.reports.html import notebook

        style = Style(sample_rate=sample_rate, threshold=threshold)
        return notebook.plot(self, kind, ax, title, style)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a `.leaklab` file, which `load_result` and `report` read."""
        from leaklab.reports.stored import result_file

        result_file.save(self, Path(path))

    def _repr_html_(self) -> str | None:
        from leaklab.reports.html import notebook

        return notebook.summary(self)


@dataclass(frozen=True, kw_only=True)
class ReportResult(Result):
    report: Path
    """The page."""
    files: tuple[Path, ...]
    """The figures and tables beside it."""
    summary: str
    """The page's first sentences."""
