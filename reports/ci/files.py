"""The files that a CI service reads."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from xml.etree import ElementTree

from leaklab._errors import InputError
from leaklab._options import FileName
from leaklab._outputs import require_folder, write_text
from leaklab._results.base import Verdict
from leaklab._results.repair import Case
from leaklab._results.simulation import CheckResult
from leaklab.reports.wording import is_on_another_core


def case_of(result: CheckResult, expected: Verdict = Verdict.NO_LEAK_DETECTED) -> Case:
    details = [result.kernel, f"{result.shares} shares", result.build]
    details += [f"on {result.core}"] if is_on_another_core(result) else []
    details += [f"{result.board} board" if result.board else result.model]
    details += [result.ext] if result.ext else []
    details += [f"order {result.order}"] if result.order > 1 else []
    details += [result.design] if result.design != "fixed-vs-random" else []
    as_expected = result.verdict is expected
    return Case(name=", ".join(details), expected=expected, as_expected=as_expected, check=result)


class CiFiles:
    """Make it first: it removes earlier reports, so that a run that fails leaves no old pass."""

    def __init__(self, junit: FileName, sarif: FileName) -> None:
        self._junit = None if junit is None else Path(junit)
        self._sarif = None if sarif is None else Path(sarif)
        wanted = [(self._junit, "JUnit", _is_junit), (self._sarif, "SARIF", _is_sarif)]
        taken = [(path, kind) for path, kind, test in wanted if path and not _vacate(path, test)]
        for path, kind in taken:
            raise InputError(f"{path} exists and is no {kind} report. Choose another name.")
        if self._junit and self._sarif and self._junit.resolve() == self._sarif.resolve():
            raise InputError(
                f"--junit and --sarif both name {self._junit}. Give each its own file."
            )
        for path in filter(None, (self._junit, self._sarif)):
            require_folder(path.parent)

    def write(self, cases: Sequence[Case]) -> None:
        if self._junit:
            from leaklab.reports.ci.junit import junit

            write_text(self._junit, junit(cases))
        if self._sarif:
            from leaklab.reports.ci.sarif import sarif

            write_text(self._sarif, sarif(cases))


def _vacate(path: Path, is_report: Callable[[Path], bool]) -> bool:
    """Whether the name is free now."""
    if not path.exists():
        return True
    try:
        if not path.is_file() or (path.stat().st_size and not is_report(path)):
            return False
    except (ElementTree.ParseError, ValueError, LookupError, RecursionError):
        return False
    path.resolve().unlink()
    return True


def _is_junit(path: Path) -> bool:
    return ElementTree.parse(path).getroot().tag in ("testsuites", "testsuite")


def _is_sarif(path: Path) -> bool:
    document = json.loads(path.read_bytes())
    runs = document.get("runs") if isinstance(document, dict) and "version" in document else None
    return isinstance(runs, list) and all(isinstance(run, dict) and "tool" in run for run in runs)
