"""The text of the commands for a kernel of one's own."""

import shlex

from leaklab._results.diagnostics import LintResult
from leaklab._results.repair import CampaignResult, HardenResult, NewResult
from leaklab.reports import diagnostics, wording
from leaklab.reports.terminal.proofs import assumption_lines
from leaklab.reports.terminal.simulation import check_text
from leaklab.reports.terminal.text import coloured, note_lines, render, report_lines, table
from leaklab.reports.terminal.verdicts import coverage_lines


@render.register
def _new(result: NewResult) -> str:
    folder = str(result.folder)
    folder = shlex.quote(f"./{folder}" if folder.startswith("-") else folder)
    step = f"leaklab check {'gadget-and --core ' if result.is_core else ''}{folder}"
    if result.entry:
        step = f"settle each line that starts with 'guessed' for {result.entry}, and run {step}"
    lines = [f"Wrote {path}" for path in result.files] + note_lines(result.notes)
    return "\n".join([*lines, "", f"Next: {step}"])


@render.register
def _harden(result: HardenResult) -> str:
    check, proof = result.check, result.proof
    is_proved = result and all(
        trial.proof == "proved" for trial in result.tested if trial.cycles_before
    )
    verdict = coloured(check.proof if is_proved else result.verdict)
    headline = f"{check.kernel}, {wording.build_of(check)}: {verdict}"
    if result.manifest is None:
        listing = diagnostics.leak_listing(result.leaks)
        ending = [
            headline,
            f"  {result.reason}",
            *note_lines(result.notes),
            "  Nothing was written.",
        ]
        return "\n".join([*listing, "", *ending] if listing else ending)

    def cost(before: int, after: int) -> str:
        return f"{before:,} to {after:,} ({after / before - 1:+.1%})"

    again = f"leaklab check {shlex.quote(str(result.manifest))} --build {check.build}"
    again += f" --core {shlex.quote(result.core_option)}" if result.core_option else ""
    lines = [
        f"{headline} after {wording.counted(len(result.changes), 'change')}",
        f"  cycles: {cost(result.cycles_before, result.cycles)}",
        f"  bytes of code: {cost(result.code_bytes_before, result.code_bytes)}",
        f"  outputs: unchanged in {wording.counted(result.calls_compared, 'call')}",
        *(f"  {line}" for line in wording.trials_described(result)),
        f"  confirmed afresh: {wording.test_described(check)}",
        *(assumption_lines(proof) if proof is not None and check.probes_proved else []),
        *note_lines(result.notes),
        "",
        f"Wrote {result.assembly}, to link in place of the sources. To check it: {again}",
    ]
    return "\n".join(lines)


@render.register
def _lint(result: LintResult) -> str:
    lines = [line for finding in result.findings for line in diagnostics.lint_lines(finding)]
    linted = wording.counted(result.secure_accesses, "executed sec.* load or store instruction")
    if result.fences:
        linted = wording.counted(result.fences, "executed fence")
    summary = f"{result.kernel}: {wording.counted(len(result.findings), 'finding')} in {linted}"
    return "\n".join([*lines, "", summary] if lines else [summary])


@render.register
def _campaign(result: CampaignResult) -> str:
    surprises = [case for case in result.cases if not case.as_expected]
    rows = [
        (
            case.name + (", rewritten" if case.check.rewritten else ""),
            case.check.verdict,
            case.check.proof,
            "as expected" if case.as_expected else f"EXPECTED {case.expected}",
            wording.t_value(case.check.max_t),
            f"{case.check.traces:,}",
        )
        for case in result.cases
    ]
    listing = table(
        [("Test", "Verdict", "Proof", "", "Max |t|", "Simulated traces"), *rows], numeric_from=4
    )
    summary = f"{len(rows) - len(surprises)} as expected, {len(surprises)} not"
    # A surprise shows in full. A pass must not hide how little it may cover.
    passes = (case for case in result.cases if case.as_expected and case.expected != "leak")
    notes = (
        f"{case.check.kernel}: {note.strip()}"
        for case in passes
        for note in (*case.check.notes, *coverage_lines(case.check))
    )
    summary = "\n".join([summary, *note_lines(notes), *report_lines(result.report)])
    return "\n\n".join([*(check_text(case.check) for case in surprises), listing, summary])
