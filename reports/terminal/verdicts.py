"""The lines that a check and a proof share."""

from leaklab._results.proofs import ProofResult
from leaklab._results.simulation import CheckResult
from leaklab.reports import wording
from leaklab.reports.terminal.text import coloured

_Judged = CheckResult | ProofResult


def verdict_line(result: _Judged, *, colour: bool = True) -> str:
    verdict = coloured(result.verdict) if colour else result.verdict
    line = f"{result.kernel}, {wording.build_of(result)}: {verdict}"
    if bits := sum(found.bits for found in result.declassified):
        line += f", given {wording.counted(bits, 'declassified bit')}"
    return f"{line}, for a rewritten copy and not the code as written" if result.rewritten else line


def with_verdict(result: _Judged, findings: list[str], *, colour: bool = True) -> list[str]:
    """The verdict follows the findings, where a terminal leaves it in sight."""
    if not findings:
        return [verdict_line(result, colour=colour)]
    first = [f"In the copy of {result.kernel} that the lab has rewritten for {result.build}:"]
    return [
        *(first if result.rewritten else ()),
        *findings,
        "",
        verdict_line(result, colour=colour),
    ]


def randomness_lines(bits: int | None) -> list[str]:
    return [] if bits is None else [f"{bits:,} random bits from the lab's generator"]


def coverage_lines(result: _Judged) -> list[str]:
    lines = [f"  {line}" for line in randomness_lines(result.random_bits)]
    lines += [f"  declassified: {text}" for text in wording.declassified(result)]
    if result.unreached:
        lines.append(f"  unreached, and may handle shares: {wording.listed(result.unreached)}")
    if result.left_behind:
        lines.append(f"  shares left behind at the return: {wording.listed(result.left_behind)}")
    return lines
