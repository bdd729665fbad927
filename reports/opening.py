"""The matrix that a report opens with: each build against each model, and what it costs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from leaklab._results.base import Verdict
from leaklab._results.proofs import ProofVerdict
from leaklab._results.simulation import CheckResult, ModelVerdict
from leaklab.reports import findings, matrix, naming, scope, wording
from leaklab.reports.contents import Contents, Test
from leaklab.reports.findings import LIMITED, NEUTRAL

_MEANINGS = {
    "proved": "Proved: no probe of the model depends on a secret.",
    "tested": "Tested: no leak showed, and there is no whole proof.",
    "invalid": "Invalid: the test gives no answer.",
}


class Column(NamedTuple):
    model: str
    """Or the board."""
    statistics: str = "order 1"


class Cell(NamedTuple):
    found: ModelVerdict
    details: Sequence[str] = ()
    is_limited: bool = False

    @property
    def status(self) -> str:
        return LIMITED if self.is_limited else matrix.status(self.found)

    @property
    def text(self) -> str:
        return ": ".join(filter(None, (matrix.cell(self.found), "; ".join(self.details))))


@dataclass
class _Row:
    test: Test
    """The first in it, whose costs it shows."""
    cells: dict[Column, Cell] = field(default_factory=dict)


class Opening(NamedTuple):
    columns: list[str]
    rows: list[list[str]]
    """In a cell, what follows a colon is its small print."""
    statuses: list[list[str]]
    costs: range
    note: str


def opening(contents: Contents) -> Opening:
    rows = _rows(contents.tests)
    columns = sorted(dict.fromkeys(column for row in rows for column in row.cells), key=_strength)
    statistics = list(dict.fromkeys(column.statistics for column in columns))
    headings = [", ".join(column) if statistics[1:] else column.model for column in columns]
    costs = [_costs(row.test) for row in rows]
    known = [name for name in (costs or [{}])[0] if any(cost[name] != "-" for cost in costs)]
    texts, statuses = [], []
    names = naming.numbered([row.test.row for row in rows])
    for name, row, cost in zip(names, rows, costs, strict=True):
        cells = [row.cells.get(column) for column in columns]
        verdicts = ("not run" if cell is None else cell.text for cell in cells)
        is_copy = row.test.check is not None and row.test.check.rewritten
        title = f"{name}: as the lab rewrote it" if is_copy else name
        texts.append([title, *verdicts, *(cost[kind] for kind in known)])
        marks = (NEUTRAL if cell is None else cell.status for cell in cells)
        statuses.append(["", *marks, *("" for _ in known)])
    sentences = [f"All at {statistics[0]}."] if len(statistics) == 1 else []
    sentences += _legend(rows, contents.tests)
    first_cost = 1 + len(columns)
    return Opening(
        ["Build", *headings, *known],
        texts,
        statuses,
        range(first_cost, first_cost + len(known)),
        " ".join(filter(None, sentences)),
    )


def _rows(tests: Sequence[Test]) -> list[_Row]:
    """Tests of one binary share a row, unless they would need the same cell."""
    rows: list[_Row] = []
    by_code: dict[tuple[str, str, str], list[_Row]] = {}
    for test in tests:
        if (check := test.check) is None:
            continue
        namesakes = by_code.setdefault((test.row, check.core, check.elf_sha256), [])
        row = next((row for row in namesakes if _column(check) not in row.cells), None)
        if row is None:
            rows.append(row := _Row(test))
            namesakes.append(row)
        row.cells[_column(check)] = _cell(test, check)
        if (beside := test.under_default) is not None:
            row.cells.setdefault(_column(beside), _cell(Test(beside), beside))
        for model, found in test.under_models.items():
            differs = found.cycles and found.cycles != check.cycles and not found.follows_from
            details = [wording.counted(found.cycles or 0, "cycle")] if differs else []
            row.cells.setdefault(Column(model), Cell(found, details))
    return rows


def _column(check: CheckResult) -> Column:
    statistics = wording.scope(check.order, check.window, check.statistics, "cycle")
    if check.board:
        return Column(f"{check.board} board{' (simulated)' if check.simulated else ''}", statistics)
    return Column(check.model, statistics)


def _strength(column: Column) -> tuple[int, str, str]:
    return scope.strength(column.model), *column


def _cell(test: Test, check: CheckResult) -> Cell:
    """A proof of a lower order, or of the simulation behind a board, leaves the cell tested."""
    proof = test.proof
    verdict, order = (check.proof, 1) if proof is None else (proof.verdict, proof.order)
    is_proved = bool(check) and verdict is ProofVerdict.PROVED and check.probe_test is None
    is_proved &= order >= max(check.order, 2 if check.window else 1) and not check.board
    found = ModelVerdict(
        verdict=check.verdict,
        is_proved=is_proved,
        assumes_ideal_masks=is_proved and proof is not None and proof.assumes_ideal_masks,
    )
    details = list(dict.fromkeys(_details(test, check, is_proved)))
    return Cell(found, details, is_limited=bool(findings.limits(test)))


def _details(test: Test, check: CheckResult, is_proved: bool) -> Iterator[str]:
    if test.is_surprise:
        yield "not as expected"
    traces = wording.counted(check.traces, "trace")
    if check.verdict is Verdict.LEAK and check.leaking_samples:
        yield f"|t| {wording.t_value(check.max_t)} in {traces}"
    if check and not is_proved and f"only {traces}" not in findings.limits(test):
        yield traces
    yield from findings.remarks(test)
    if any(found.bits for found in check.declassified):
        yield findings.DECLASSIFIED
    if check.unreached:
        yield findings.UNREACHED


def _costs(test: Test) -> dict[str, str]:
    def cost(value: int | None, ratio: float | None) -> str:
        return "-" if not value else f"{value:,}" + (f": {ratio:.2f}x" if ratio else "")

    check, (cycles, code, area) = test.check, findings.ratios(test)
    assert check is not None
    return {
        "Cycles": cost(check.cycles, cycles),
        "Code bytes": cost(check.code_bytes, code),
        "Gates": cost(check.gates, None),
        "Core LUTs": cost(test.platform.luts if test.platform else None, area),
    }


def _legend(rows: Sequence[_Row], tests: Sequence[Test]) -> Iterator[str]:
    cells = [cell.found for row in rows for cell in row.cells.values()]
    words = {matrix.word(found) for found in cells}
    yield from (meaning for word, meaning in _MEANINGS.items() if word in words)
    yield from matrix.signs(cells)
    if any(map(findings.is_flattered, tests)):
        yield findings.FLATTERY
    if any(findings.ratios(row.test)[0] for row in rows):
        yield "Costs also show as multiples of plain's."
    yield scope.area_source(tests)
