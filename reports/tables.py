"""The tables of a report, as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leaklab._results.analysis import SnrResult, TvlaResult
from leaklab._results.attacks import AttackResult
from leaklab._results.diagnostics import Leak
from leaklab._results.simulation import CheckResult, CompareResult
from leaklab._results.statistics import EXPECTED_OF_CONTROL
from leaklab.reports import attack_wording, diagnostics, findings, matrix, proofs, scope, wording
from leaklab.reports.contents import Contents, Test
from leaklab.reports.opening import further_cell, opening

Row = Sequence[str]


@dataclass(frozen=True)
class Table:
    kind: str
    title: str
    columns: Row
    rows: Sequence[Row]
    numeric: range
    stamp: str
    """Where the traces came from."""
    note: str = ""
    test: Test | None = None
    samples: Sequence[int] = ()
    """For each row, the test's sample that it is about."""
    statuses: Sequence[str] = ()
    """For each row, how the page marks it."""
    cell_statuses: Sequence[Row] = ()
    """Or else, for each cell."""
    row_stamps: Sequence[str] = ()
    """Where rows differ in their traces, each one's own stamp."""
    number: int = 1

    @property
    def caption(self) -> str:
        return f"{self.title}. {self.stamp}. {self.note}".strip()

    @property
    def name(self) -> str:
        return self.kind + (f"-{self.number}" if self.number > 1 else "")


def tables_of(contents: Contents) -> list[Table]:
    tests, detailed = contents.tests, contents.detailed
    found = (
        _verdicts(tests),
        _matrix(contents),
        *(
            _exts(shown)
            for shown in contents.results
            if isinstance(shown, CompareResult) and shown.by_ext
        ),
        _controls(contents),
        _statistics(detailed),
        *(_leaks(test) if test.check is not None else _stretches(test) for test in detailed),
        _proofs(tests),
        attacks_table(contents.attacks),
        *(_key(name, attack) for name, attack in contents.attacks),
        *map(_snr, contents.snrs),
        *_crosschecks(detailed),
    )
    tables: list[Table] = []
    for table in (entry for entry in found if entry.rows):
        tables.append(replace(table, number=1 + sum(made.kind == table.kind for made in tables)))
    return tables


def _count(number: int | None) -> str:
    return "-" if number is None else f"{number:,}"


def _verdicts(tests: Sequence[Test]) -> Table:
    def cells(test: Test) -> dict[str, str]:
        result, check, platform = test.result, test.check, test.platform
        cycles, _, area = (
            "-" if ratio is None else f"{ratio:.2f}" for ratio in findings.ratios(test)
        )
        return {
            "Build" if all_builds else "Test": test.label,
            "Verdict": findings.qualified_verdict(test),
            "Expected": (test.expected or "-").replace("-leak-", " leak "),
            "Proof": findings.proof_verdict(test) or "-",
            findings.UNDER_DEFAULT: findings.under_default(test) or "-",
            "Traces": _count(result.traces),
            "Max |t|": wording.t_value(result.max_t if result.threshold else None),
            "Threshold": wording.t_value(result.threshold or None),
            "Traces to detection": _count(result.traces_to_detection),
            "Cycles": _count(check.cycles if check is not None else None),
            "Cycles / plain": cycles,
            "Code bytes": _count(check.code_bytes or None if check is not None else None),
            "Gates": _count(check.gates if check is not None else None),
            "LUTs": _count(platform.luts if platform else None),
            "LUTs / plain": area,
        }

    all_builds = all(test.check is not None and test.label == test.check.build for test in tests)
    rows = [cells(test) for test in tests]
    columns = [name for name in (rows or [{}])[0] if any(row[name] != "-" for row in rows)]
    numeric = range(columns.index("Traces") if rows else 0, len(columns))
    flattered = any(map(findings.is_flattered, tests))
    note = f"{findings.FLATTERY} " if flattered else ""
    note += scope.area_source(tests)
    shown = [[row[name] for name in columns] for row in rows]
    table = Table(
        "verdicts", "Verdicts and costs", columns, shown, numeric, scope.stamp(tests), note
    )
    marks = [findings.status(test) + (" surprise" if test.is_surprise else "") for test in tests]
    return replace(table, statuses=marks, row_stamps=[scope.stamp([test]) for test in tests])


def _matrix(contents: Contents) -> Table:
    columns, rows, marks, costs, note, statistics = opening(contents)
    # The usual stamp names the tests' models, and the columns may have more.
    origins = dict.fromkeys(test.origin for test in contents.tests)
    source = f"{next(iter(origins))} traces" if len(origins) == 1 else "mixed origins"
    stamp = f"{source.capitalize()}: {contents.title}"
    stamp += f"; {statistics}" if statistics else ""
    return Table("models", matrix.TITLE, columns, rows, costs, stamp, note, cell_statuses=marks)


def _exts(result: CompareResult) -> Table:
    columns, *rows = matrix.ext_rows(result)
    marks = [
        ["", *(further_cell(Test(result.builds[build]), found).status for found in row.values())]
        for build, row in result.by_ext.items()
    ]
    model = next(iter(result.builds.values())).model
    stamp, note = f"Simulated: {result.kernel}, {model} model; order 1", matrix.ext_legend(result)
    return Table(
        "exts", matrix.EXT_TITLE, columns, rows, range(0), stamp, note, cell_statuses=marks
    )


def _controls(contents: Contents) -> Table:
    """Failures come first, and then a comparison's own, which are the longest."""

    def row(name: str, build: str, control: CheckResult) -> Row:
        expected = EXPECTED_OF_CONTROL.get(name.partition(" ")[0])
        return (
            name,
            build,
            "passed" if control.verdict is expected else "FAILED",
            control.verdict.replace("-", " "),
            _count(control.traces),
            wording.t_value(control.max_t),
            wording.t_value(control.threshold),
        )

    runs = [(t.label, t.check.build, t.check) for t in contents.controls if t.check is not None]
    runs += [
        (name, test.label, replace(test.check, **vars(control)))
        for test in contents.tests
        if test.check is not None
        for name, control in test.check.controls.items()
    ]
    runs.sort(key=lambda run: row(*run)[2] == "passed")
    rows = [row(*run) for run in runs]
    note = "With the masks off the test must find a leak, and between random inputs it must not."
    marks = ["" if row[2] == "passed" else "surprise" for row in rows]
    note += f" {marks.count('')} of {len(rows)} passed."
    if without := [
        test for test in contents.tests if not (test.check is not None and test.check.controls)
    ]:
        note += f" None were run on {findings.names(without)}."
    columns = ("Control", "Run on", "Outcome", "Verdict", "Traces", "Max |t|", "Threshold")
    controls = [control for _, _, control in runs]
    table = Table("controls", "Controls", columns, rows, range(4, 7), wording.stamp(controls), note)
    return replace(table, statuses=marks, row_stamps=[wording.stamp([run]) for run in controls])


def _statistics(tests: Sequence[Test]) -> Table:
    several = [test for test in tests if len(test.result.statistics) > 1]
    rows = [
        (
            test.label,
            name,
            wording.t_value(statistic.max_t),
            _count(statistic.sample),
            _count(statistic.paired_sample),
            _count(statistic.crossing_samples),
        )
        for test in several
        for name, statistic in test.result.statistics.items()
    ]
    columns = ("Test", "Statistic", "Max |t|", "At", "Paired with", "Crossings")
    doubted = [test for test in tests if findings.status(test) == findings.INVALID]
    note = f"The test of {findings.names(doubted)} is invalid." if doubted else ""
    stamp = scope.stamp(several)
    table = Table("statistics", "Each statistic", columns, rows, range(2, 6), stamp, note)
    own = [scope.stamp([test]) for test in several for _ in test.result.statistics]
    return replace(table, row_stamps=own)


def _leaks(test: Test) -> Table:
    def row(leak: Leak) -> Row:
        earlier = leak.earlier.source if leak.earlier else "-"
        cause, t = diagnostics.what_leaks(leak), wording.t_value(leak.t)
        return (
            leak.source,
            diagnostics.subject(leak),
            cause,
            earlier,
            t,
            _count(leak.cycle),
            _count(leak.repeats),
        )

    subject = "Shares" if test.check is not None and test.check.gates is not None else "Instruction"
    columns = ("Source", subject, "Cause", "Earlier value from", "|t|", "Cycle", "Times")
    rows, cycles = list(map(row, test.leaks)), [leak.cycle for leak in test.leaks]
    title, note = f"Where {test.label} leaks", wording.conclusion(test.result)
    return Table(
        "leaks", title, columns, rows, range(4, 7), scope.stamp([test]), note, test, cycles
    )


def _stretches(test: Test) -> Table:
    """Stored traces name no instruction, so their leaks are runs of samples, strongest first."""
    result, found = test.result, []
    assert isinstance(result, TvlaResult)
    for start, stop in result.leaking_ranges if findings.status(test) == findings.LEAK else ():
        sizes = np.abs(result.t[start - test.first : stop - test.first])
        found.append((float(sizes.max()), start + int(sizes.argmax()), start, stop))
    found.sort(reverse=True)
    rows = [
        (wording.stretch(start, stop), _count(peak), wording.t_value(t))
        for t, peak, start, stop in found
    ]
    title, peaks = f"Where {test.label} leaks", [peak for _, peak, _, _ in found]
    columns, stamp = ("Samples", "Peak at", "|t|"), scope.stamp([test])
    return Table("stretches", title, columns, rows, range(1, 3), stamp, "", test, peaks)


def _proofs(tests: Sequence[Test]) -> Table:
    proved = [(test.label, test.proof) for test in tests if test.proof is not None]
    rows = [
        (name, proof.verdict, proofs.tally(proof), proofs.conclusion(proof))
        for name, proof in proved
    ]
    scopes = "; ".join(dict.fromkeys(proofs.scope(proof) for _, proof in proved))
    assumed = " ".join(dict.fromkeys(text for _, proof in proved for text in proof.assumptions))
    columns, stamp = ("Build", "Proof", "Probes", "Conclusion"), f"Simulated, no traces: {scopes}"
    return Table("proofs", "Proofs", columns, rows, range(0), stamp, assumed)


def attacks_table(attacks: Sequence[tuple[str, AttackResult]]) -> Table:
    rows = [
        (
            name,
            attack_wording.key_outcome(attack),
            attack_wording.key_text(attack),
            f"{attack.ranks[-1].parts_found:.0f} of {len(attack.parts)}" if attack.ranks else "-",
            f"{attack.ranks[-1].guessing_entropy:.1f}" if attack.ranks else "-",
            attack_wording.keys_left_cell(attack),
            _count(attack.traces_to_disclosure),
        )
        for name, attack in attacks
    ]
    columns = (
        "Attacked",
        "Outcome",
        "Best guess",
        "Parts found",
        "Mean rank",
        "Keys left",
        "Traces to the key",
    )
    stamp = wording.stamp([attack for _, attack in attacks])
    note = " ".join(
        dict.fromkeys(
            f"{attack_wording.method(attack)} on {attack_wording.described(attack)}."
            for _, attack in attacks
        )
    )
    if any(attack.key_correct is False for _, attack in attacks):
        note += " That one attack fails does not show that all would."
    table = Table("attacks", "What an attacker gets", columns, rows, range(3, 7), stamp, note)
    return replace(table, row_stamps=[wording.stamp([attack]) for _, attack in attacks])


def _key(name: str, attack: AttackResult) -> Table:
    columns, *rows = attack_wording.key_rows(attack)
    return Table(
        "key", f"The key's parts in {name}", columns, rows, range(7), wording.stamp([attack])
    )


def _snr(result: SnrResult) -> Table:
    columns, *rows = wording.snr_rows(result)
    return Table(
        "snr", f"Peak SNR in {result.source}", columns, rows, range(6), wording.stamp([result])
    )


def _crosschecks(tests: Sequence[Test]) -> Iterator[Table]:
    checked = [(t, wording.crosscheck_groups(t.crosscheck)) for t in tests if t.crosscheck]
    yield Table(
        "crosscheck",
        "The board against the model",
        ("Build", *wording.CROSSCHECK_COLUMNS),
        [
            (test.label, *(_count(len(group)) for group in groups.values()))
            for test, groups in checked
        ],
        range(1, 4),
        scope.stamp([test for test, _ in checked]),
        "How many instructions leak in the captured traces, in a simulation with the same fixed "
        "inputs, or in both.",
    )
    for test, groups in checked:
        for heading, found in groups.items():
            title, rows = f"{test.label}: {heading.lower()}", list(map(wording.finding_row, found))
            yield Table(
                "findings", title, wording.FINDING_COLUMNS, rows, range(3, 7), scope.stamp([test])
            )
