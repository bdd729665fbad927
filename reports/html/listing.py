"""The kernel's source, with each line's worst |t| in each test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leaklab._results.base import Verdict
from leaklab._results.diagnostics import TIMING
from leaklab.reports import wording
from leaklab.reports.charts import palette
from leaklab.reports.contents import Test


class Cell(NamedTuple):
    text: str
    shade: int
    sample: int


class Line(NamedTuple):
    number: int
    text: str
    cells: list[Cell | None]
    """For each test. None where the line ran in no tested cycle."""
    after_gap: bool

    @property
    def shade(self) -> int:
        return max((cell.shade for cell in self.cells if cell), default=0)


@dataclass(frozen=True)
class File:
    name: str
    tests: Sequence[Test]
    lines: list[Line]

    @property
    def leaking_lines(self) -> int:
        return sum(line.shade >= palette.FIRST_LEAKING_SHADE for line in self.lines)


def files_of(tests: Sequence[Test]) -> list[File]:
    """Those that leak most come first. An invalid test's t means nothing, so it has no column."""
    kernels: dict[str, list[Test]] = {}
    for test in tests:
        if test.check is not None and test.code and test.result.verdict is not Verdict.INVALID:
            kernels.setdefault(test.check.kernel, []).append(test)
    files = [file for group in kernels.values() for file in _files(group)]
    return sorted(files, key=lambda file: -file.leaking_lines)


def _files(tests: Sequence[Test]) -> Iterator[File]:
    worst = list(map(worst_of_lines, tests))
    texts = dict.fromkeys((source for site in worst for source in site), "")
    for test in tests:
        texts |= test.code.lines if test.code else {}
    files: dict[str, list[tuple[int, str]]] = {}
    for source in texts:
        name, _, digits = source.rpartition(":")
        files.setdefault(name, []).append((int(digits), source))
    for name, numbered in files.items():
        lines: list[Line] = []
        for number, source in sorted(numbered):
            gap = bool(lines) and number > lines[-1].number + 1
            lines.append(Line(number, texts[source], [site.get(source) for site in worst], gap))
        file = File(name, tests, lines)
        if file.leaking_lines or any(line.number for line in lines):
            yield file


def worst_of_lines(test: Test) -> dict[str, Cell]:
    """Where timing varies, samples past the example's end count to its last instruction."""
    assert test.code is not None
    code, strength, threshold = test.code, np.abs(test.t), test.result.threshold
    ranked = np.argsort(-strength, kind="stable")
    steps, firsts = np.unique(code.steps.take(ranked, mode="clip"), return_index=True)
    found = [
        (float(strength[sample]), code.sources[step], sample)
        for step, sample in zip(steps.tolist(), ranked[firsts].tolist(), strict=True)
    ]
    # A leak on a bus is blamed on the instruction after the one that its sample belongs to.
    found += [(abs(leak.t), leak.source, leak.cycle) for leak in test.leaks if leak.t is not None]
    worst = {source: (t, sample) for t, source, sample in sorted(found)}
    cells = {
        source: Cell(wording.t_value(t), int(palette.shades(t, threshold)), sample)
        for source, (t, sample) in worst.items()
    }
    darkest = len(palette.SHADES) - 1
    for leak in (leak for leak in test.leaks if leak.t is None):
        cells[leak.source] = Cell(TIMING if leak.kind == TIMING else "proof", darkest, leak.cycle)
    return cells
