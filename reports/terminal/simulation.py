"""The text of the commands that simulate a kernel."""

from leaklab._results.proofs import ProofVerdict
from leaklab._results.simulation import CheckResult, CompareResult, RunResult, SimulateResult
from leaklab.reports import diagnostics, findings, matrix, proofs, tables, wording
from leaklab.reports.contents import Contents, gather
from leaklab.reports.terminal.proofs import assumption_lines
from leaklab.reports.terminal.statistics import statistic_lines
from leaklab.reports.terminal.text import note_lines, render, report_lines, table
from leaklab.reports.terminal.verdicts import coverage_lines, randomness_lines, with_verdict


def check_text(result: CheckResult, *, colour: bool = True) -> str:
    listing = diagnostics.leak_listing(result.leaks)
    listing += [line for finding in result.lint for line in diagnostics.lint_lines(finding)]
    lines = [
        *with_verdict(result, listing, colour=colour),
        f"  {wording.conclusion(result)}",
        *_probe_lines(result),
        f"  t-test: {result.t_test}",
        f"  {wording.test_described(result)}",
        *statistic_lines(result, "cycle"),
    ]
    timing = "constant time" if result.constant_time else "not constant time"
    lines.append(
        f"  {wording.counted(result.cycles, 'cycle')}, {wording.size_of(result)}, {timing}"
    )
    if result.controls:
        controls = (f"{name} {control.verdict}" for name, control in result.controls.items())
        lines.append(f"  controls: {', '.join(controls)}")
    lines += coverage_lines(result)
    notes = (note for note in result.notes if note != result.reason)
    return "\n".join(lines + note_lines(notes) + report_lines(result.report))


def _probe_lines(result: CheckResult) -> list[str]:
    """What was proved, and what was only tested."""
    lines, proof, test = [f"  proof: {result.proof}"], result.proof_result, result.probe_test
    if proof is not None:
        if proof.assumes_ideal_masks and proof.verdict is ProofVerdict.PROVED:
            lines[0] += ", if the memory masks are ideal"
        if proof.probes:
            lines[0] += f"; {proofs.tally(proof)}"
        if proof.reason and proof.reason != result.reason:
            lines.append(f"    {proof.reason}")
    if test is not None:
        lines.append(
            f"  tested singly: {test.verdict}; {wording.counted(test.probes, 'probe')} in "
            f"{test.traces:,} simulated traces, max |t| {wording.t_value(test.max_t)} against "
            f"{wording.t_value(test.threshold)}"
        )
    return lines


render.register(CheckResult, check_text)


def _attack_lines(contents: Contents) -> list[str]:
    if not contents.attacks:
        return []
    attacks = tables.attacks_table(contents.attacks)
    rows = [attacks.columns, *attacks.rows]
    return [attacks.note, "", table(rows, numeric_from=attacks.numeric.start), ""]


def _proof_lines(result: CompareResult) -> list[str]:
    if not result.proofs:
        return []
    heading = f"Proofs cover the {proofs.scope(next(iter(result.proofs.values())))}."
    lines = [
        f"proof of {name}: {proofs.conclusion(proof)}"
        for name, proof in result.proofs.items()
        if not proof  # a build's own line says that it is proved
    ]
    proved = (proof for proof in result.proofs.values() if proof.verdict == "proved")
    assumed = dict.fromkeys(line for proof in proved for line in assumption_lines(proof))
    return ["", heading, *lines, *assumed]


def _crosscheck_lines(result: CompareResult) -> list[str]:
    rows = [
        (name, *(str(len(found)) for found in wording.crosscheck_groups(crosscheck).values()))
        for name, crosscheck in result.crosschecks.items()
    ]
    heading = ("Leaking instructions", *wording.CROSSCHECK_COLUMNS)
    return [table([heading, *rows], numeric_from=1), ""] if rows else []


def _matrix_lines(result: CompareResult) -> list[str]:
    if not result.matrix:
        return []
    heading = " ".join([f"{matrix.TITLE}.", *matrix.legend(result)])
    return [heading, "", table(matrix.rows(result)), "", *matrix.reasons(result.matrix), ""]


def _ext_lines(result: CompareResult) -> list[str]:
    if not result.by_ext:
        return []
    heading = f"{matrix.EXT_TITLE}. {matrix.ext_legend(result)}"
    return [heading, "", table(matrix.ext_rows(result), numeric_from=1), ""]


def _verdict_table(result: CompareResult, contents: Contents) -> str:
    """Fewer columns than on the page, with its words. A verdict is spelt as in JSON."""
    tests, plain = contents.tests, next(iter(result.builds.values()))
    heading = ["Build", *wording.COLUMNS]
    rows = [[name, *wording.row(check, plain)] for name, check in result.builds.items()]
    words = {"Proof": list(map(findings.proof_verdict, tests))}
    words[findings.UNDER_DEFAULT] = [findings.under_default(t, as_in_json=True) for t in tests]
    words["Remarks"] = [", ".join(findings.remarks(test)) for test in tests]
    words["In the case"] = [None if t.kernel == result.kernel else t.kernel for t in tests]
    for name, cells in words.items():
        if any(cells):
            heading.append(name)
            rows = [[*row, cell or ""] for row, cell in zip(rows, cells, strict=True)]
    for name, control in result.controls.items():
        row = [f"control: {name}", *wording.row(control)[:4]]
        rows.append(row + [""] * (len(heading) - len(row)))
    return table([heading, *rows], numeric_from=2)


@render.register
def _compare(result: CompareResult) -> str:
    plain = next(iter(result.builds.values()))
    traces = max(build.traces for build in result.builds.values())
    contents = gather([result])
    copies = [name for name, check in result.builds.items() if check.rewritten]
    lines = [
        f"{result.kernel}, {wording.counted(plain.shares, 'share')}{wording.with_ext(plain.ext)}. "
        f"For each build: {wording.test_described(plain, traces)}"
        + (f". The code is rewritten for {', '.join(copies)}" if copies else ""),
        "",
        _verdict_table(result, contents),
        "",
        *_matrix_lines(result),
        *_ext_lines(result),
        *_attack_lines(contents),
        *_crosscheck_lines(result),
        *(f"{name}: {wording.conclusion(build)}" for name, build in result.builds.items()),
        *_proof_lines(result),
        *coverage_lines(plain),
        *note_lines(note for build in result.builds.values() for note in build.notes),
    ]
    return "\n".join(lines + report_lines(result.report))


@render.register
def _run(result: RunResult) -> str:
    ext = wording.with_ext(result.ext)
    lines = [f"{name} = {value.hex()}" for name, value in result.outputs.items()]
    lines.append(f"{result.cycles:,} cycles ({result.build} build{ext}, simulated)")
    lines += randomness_lines(result.random_bits)
    if result.matches_reference is False:
        lines.append("warning: the manifest's reference gives another result")
    return "\n".join(lines)


@render.register
def _simulate(result: SimulateResult) -> str:
    delays = f" with {result.delays} delays" if result.delays else ""
    summary = (
        f"Wrote {result.traces:,} simulated traces of {result.samples:,} samples to {result.path} "
        f"({result.kernel}, {result.build}{wording.with_ext(result.ext)}, {result.model} "
        f"model{delays}, seed {result.seed})"
    )
    beside = (f"Wrote {file}" for file in result.side_files)
    return "\n".join([summary, *beside, *note_lines(result.notes)])
