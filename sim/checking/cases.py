"""One verdict on a manifest and the cases that it lists."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.proofs import ProofResult
from leaklab._results.simulation import CheckResult
from leaklab.kernels.manifest.cases import listed_cases
from leaklab.kernels.manifest.kernel import Kernel

_Judged = TypeVar("_Judged", CheckResult, ProofResult)


def with_cases(own: _Judged, kernel: Kernel, judge: Callable[[Kernel], _Judged]) -> _Judged:
    """The first result that is a leak, or else the first that is no pass, or else the kernel's."""
    results = [own]
    for case in listed_cases(kernel):
        if results[-1].verdict != "leak":
            results.append(judge(case.kernel))
    if failed := [result for result in results if not result]:
        return failed[-1] if failed[-1].verdict == "leak" else failed[0]
    if len(results) == 1:
        return own
    # Another entry has other code, so a line is reached if any case with this one's ran it.
    entries = [kernel.entry, *(case.kernel.entry for case in listed_cases(kernel))]
    unreached: dict[str, list[str]] = {}
    for entry, result in zip(entries, results, strict=True):
        known = unreached.get(entry, result.unreached)
        unreached[entry] = [line for line in known if line in result.unreached]
    text = f"So did the cases {', '.join(result.kernel for result in results[1:])}."
    note = Caveat(kind=CaveatKind.CASES, text=f"The kernel itself passed. {text}")
    lines = dict.fromkeys(line for found in unreached.values() for line in found)
    return replace(own, unreached=tuple(lines), caveats=(*own.caveats, note))
