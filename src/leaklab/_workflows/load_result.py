"""Reads a stored result."""

from os import PathLike
from pathlib import Path

from leaklab._results.reportable import Reportable
from leaklab.reports.stored import result_file


def load_result(path: str | PathLike[str]) -> Reportable:
    """The result in a `.leaklab` file or a report's folder, as its function returned it.

    Raises:
        InputError: The file is no result, is damaged, or has a newer format.
    """
    return result_file.load(result_file.find(Path(path)))
