"""A check for test suites."""

from typing import Any

from leaklab._results.simulation import CheckResult
from leaklab._workflows.check import check
from leaklab.kernels.manifest.selection import KernelName
from leaklab.reports.terminal.simulation import check_text
from leaklab.reports.terminal.verdicts import verdict_line

overrides: dict[str, Any] = {}
"""What pytest's command line gives in place of each call's own arguments."""


def assert_no_leakage(kernel: KernelName, build: str = "plain", **options: Any) -> CheckResult:
    """Runs `check`, and fails with its diagnostics unless no leak is detected.

    An invalid test fails too. The options are those of `check`.
    """
    __tracebackhide__ = True
    result = check(kernel, build, **options | overrides)
    if not result:
        raise AssertionError(
            f"{verdict_line(result, colour=False)}\n\n{check_text(result, colour=False)}"
        )
    return result
