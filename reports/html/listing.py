"""The kernel's source, with each line's worst |t| in each test."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab._results.base import Verdict
from leaklab._results.details import CodeMap
from leaklab._results.diagnostics import TIMING
from leaklab.reports import naming, wording
from leaklab.reports.charts import palette
from leaklab.reports.contents import Test


class Cell(NamedTuple):
    text: str
    shade: int
    sample: int
    leak: int | None = None
    """Which of the test's leaks it stands for."""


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
    version: int | None = None
    """From 1, if the tests saw more than one."""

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
    """A file that changed between two tests is listed once for each version."""
    worst = {test: worst_of_lines(test) for test in tests}
    files: dict[str, dict[Test, dict[str, str]]] = {}
    for test in tests:
        assert test.code is not None
        texts = dict.fromkeys(worst[test], "") | {
            leak.source: leak.source_text for leak in test.leaks
        }
        for source, text in (texts | dict(test.code.lines)).items():
            files.setdefault(source.rpartition(":")[0], {}).setdefault(test, {})[source] = text
    for name, seen in files.items():
        numbers = naming.versions([_version(test, name, texts) for test, texts in seen.items()])
        for version in sorted(set(numbers)):
            own = [test for test, number in zip(seen, numbers, strict=True) if number == version]
            texts = {source: text for test in own for source, text in seen[test].items()}
            lines = _lines(texts, [worst[test] for test in own])
            file = File(name, own, lines, version + 1 if any(numbers) else None)
            if file.leaking_lines or any(line.number for line in lines):
                yield file


def _version(test: Test, file: str, texts: Mapping[str, str]) -> dict[str, str]:
    """An older result has no digest, and then only the lines that it kept can differ."""
    digest = test.code.digests.get(file) if test.code else None
    lines = {source: text.strip() for source, text in texts.items()}
    return lines | ({file: digest} if digest else {})


def _lines(texts: Mapping[str, str], worst: Sequence[Mapping[str, Cell]]) -> list[Line]:
    lines: list[Line] = []
    for number, source in sorted((int(source.rpartition(":")[2]), source) for source in texts):
        gap = bool(lines) and number > lines[-1].number + 1
        lines.append(Line(number, texts[source], [cells.get(source) for cells in worst], gap))
    return lines


def worst_of_lines(test: Test) -> dict[str, Cell]:
    """Where timing varies, samples past the example's end count to its last instruction."""
    assert test.code is not None
    code, strength, threshold = test.code, np.abs(test.t), test.result.threshold
    # After a branch on data, a sample mixes instructions, so only a traced leak has a line.
    check = test.check
    is_mixed = check is not None and check.engine == "verilator" and not check.constant_time
    strength[(is_mixed | _of_a_neighbour(test, code)) & (strength > threshold)] = -1
    ranked = np.argsort(-strength, kind="stable")
    steps, firsts = np.unique(code.steps.take(ranked, mode="clip"), return_index=True)
    found = [
        (float(strength[sample]), code.sources[step], sample, -1)
        for step, sample in zip(steps.tolist(), ranked[firsts].tolist(), strict=True)
    ]
    leaks = list(enumerate(test.leaks))
    found += [(abs(leak.t), leak.source, leak.cycle, n) for n, leak in leaks if leak.t is not None]
    worst = {source: (t, sample, number) for t, source, sample, number in sorted(found)}
    cells = {
        source: Cell(
            wording.t_value(t if t >= 0 else None),
            int(palette.shades(max(t, 0), threshold)),
            sample,
            number if number >= 0 else None,
        )
        for source, (t, sample, number) in worst.items()
    }
    darkest = len(palette.SHADES) - 1
    for number, leak in leaks:
        if leak.t is None:
            word = TIMING if leak.kind == TIMING else "proof"
            cells[leak.source] = Cell(word, darkest, leak.cycle, number)
    return cells


def _of_a_neighbour(test: Test, code: CodeMap) -> NDArray[np.bool_]:
    """The samples whose leaks were all traced to other instructions than their own.

    An instruction's operands reach the buses in the last cycle of the one before it. A loop is
    traced once, so all samples between the same two instructions are taken alike.
    """
    samples = np.arange(len(test.t))
    steps = code.steps.take(samples, mode="clip").astype(np.int64)
    handovers = steps << 32 | code.steps.take(samples + 1, mode="clip")
    own: set[int] = set()
    others: set[int] = set()
    for leak in test.leaks:
        if leak.cycle < len(samples) and leak.kind != TIMING:
            is_own = leak.pc == code.pcs[steps[leak.cycle]]
            (own if is_own else others).add(int(handovers[leak.cycle]))
    return np.isin(handovers, list(others - own))
