"""The matrix that a report opens with: each build against each model, and what it costs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from leaklab._results.base import Verdict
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
    left_out: str = ""

    @property
    def probes(self) -> str:
        return f"{self.model} without {self.left_out}" if self.left_out else self.model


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
    statistics: str
    """Those of all columns, or nothing if their headings name them."""


def opening(contents: Contents) -> Opening:
    rows = _rows(contents.tests)
    columns = sorted(dict.fromkeys(column for row in rows for column in row.cells), key=_strength)
    statistics = list(dict.fromkeys(column.statistics for column in columns))
    headings = [
        f"{column.probes}, {column.statistics}" if statistics[1:] else column.probes
        for column in columns
    ]
    costs = [_costs(row.test) for row in rows]
    known = [
        name for name in (costs or [{}])[0] if any(cost.get(name, "-") != "-" for cost in costs)
    ]
    texts, statuses = [], []
    names = naming.numbered([row.test.row for row in rows])
    for name, row, cost in zip(names, rows, costs, strict=True):
        cells = [row.cells.get(column) for column in columns]
        verdicts = ("not run" if cell is None else cell.text for cell in cells)
        is_copy = row.test.check is not None and row.test.check.rewritten
        title = f"{name}: as the lab rewrote it" if is_copy else name
        texts.append([title, *verdicts, *(cost.get(kind, "-") for kind in known)])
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
        statistics[0] if len(statistics) == 1 else "",
    )


def _rows(tests: Sequence[Test]) -> list[_Row]:
    """Tests of one call of one binary share a row, unless they would need the same cell.

    Stored traces get rows only beside builds.
    """
    rows: list[_Row] = []
    by_code: dict[tuple[object, ...], list[_Row]] = {}
    for test in tests:
        if (check := test.check) is None:
            continue
        call = test.platform.call if test.platform else ()
        namesakes = by_code.setdefault((test.row, check.core, check.elf_sha256, call), [])
        row = next((row for row in namesakes if _column(check) not in row.cells), None)
        if row is None:
            rows.append(row := _Row(test))
            namesakes.append(row)
        row.cells[_column(check)] = _cell(test)
        if (beside := test.under_default) is not None:
            row.cells.setdefault(_column(beside), _cell(Test(beside)))
        for model, found in test.under_models.items():
            row.cells.setdefault(Column(model), further_cell(test, found))
    stored = (test for test in tests if test.check is None)
    return rows and rows + [_Row(test, {_of_stored(test): _cell(test)}) for test in stored]


def _of_stored(test: Test) -> Column:
    result, origin = test.result, test.origin.replace("unknown", "origin unknown")
    statistics = wording.scope(result.order, result.window, result.statistics, test.unit)
    source = ", ".join(filter(None, (origin, wording.model_of(result))))
    return Column(f"stored traces ({source})", statistics)


def _column(check: CheckResult) -> Column:
    statistics = wording.scope(check.order, check.window, check.statistics, "cycle")
    if check.design != "fixed-vs-random":
        statistics += f", {check.design}"
    if check.board:
        return Column(f"{check.board} board{' (simulated)' if check.simulated else ''}", statistics)
    left_out = [group for group, weight in check.weights.items() if not weight]
    return Column(check.model, statistics, findings.joined(left_out) if left_out else "")


def _strength(column: Column) -> tuple[int, str, bool, Column]:
    return scope.strength(column.model), column.model, not column.left_out, column


def further_cell(test: Test, found: ModelVerdict) -> Cell:
    """A comparison's verdict under another model or extension has the limits of its own test."""
    if found.verdict is not Verdict.NO_LEAK_DETECTED:
        return Cell(found)
    traces = [wording.counted(found.traces, "trace")] if found.traces else []
    limits = findings.narrowing(test)
    details = [*(() if found.is_proved else traces), *limits, *findings.provisos(test)]
    return Cell(found, details, is_limited=bool(limits))


def _cell(test: Test) -> Cell:
    check = test.check
    found = ModelVerdict(verdict=test.result.verdict) if check is None else check.in_brief()
    details = list(dict.fromkeys(_details(test, found)))
    return Cell(found, details, is_limited=bool(findings.limits(test)))


def _details(test: Test, found: ModelVerdict) -> Iterator[str]:
    if test.is_surprise:
        yield "not as expected"
    result, traces = test.result, wording.counted(test.result.traces, "trace")
    if result.verdict is Verdict.LEAK and result.leaking_samples:
        yield f"|t| {wording.t_value(result.max_t)} in {traces}"
    if result and not found.is_proved and f"only {traces}" not in findings.limits(test):
        yield traces
    yield from findings.remarks(test)
    if result:
        yield from findings.provisos(test)


def _costs(test: Test) -> dict[str, str]:
    def cost(value: int | None, ratio: float | None) -> str:
        return "-" if not value else f"{value:,}" + (f": {ratio:.2f}x" if ratio else "")

    check, (cycles, code, area) = test.check, findings.ratios(test)
    if check is None:
        return {}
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
