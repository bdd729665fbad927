"""The text of `prove`."""

from leaklab._results.proofs import ProofResult, ProofVerdict
from leaklab.reports import diagnostics, proofs, wording
from leaklab.reports.terminal.text import note_lines, render
from leaklab.reports.terminal.verdicts import coverage_lines, with_verdict


def assumption_lines(result: ProofResult) -> list[str]:
    return [f"assumes: {assumption}" for assumption in result.assumptions]


@render.register
def _prove(result: ProofResult) -> str:
    lines = with_verdict(result, diagnostics.leak_listing(result.leaks or result.undecided))
    subject = f"the simulated {result.core} core" if result.gates is None else result.core
    lines += [
        f"  {proofs.conclusion(result)}",
        f"  {proofs.scope(result)}, on {subject}",
    ]
    if result.cycles is not None:
        lines.append(f"  {proofs.tally(result)}")
        lines.append(f"  {wording.counted(result.cycles, 'cycle')}, {wording.size_of(result)}")
    lines += coverage_lines(result)
    if result.verdict is ProofVerdict.PROVED:
        lines += assumption_lines(result)
    if result.verdict is ProofVerdict.UNKNOWN:
        lines.append("To learn whether and where it leaks, run `check`.")
    return "\n".join(lines + note_lines(result.notes))
