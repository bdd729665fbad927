"""What the lab needs of a source's text, and Yosys does not tell it."""

import re
from collections.abc import Container, Iterator

_INERT = r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\\\S+'
_CELL_MARK = re.compile(rf"{_INERT}|(`(?:end)?celldefine\b)", re.S)
_TIMING = re.compile(rf"{_INERT}|(?<![\w$])(specify\b.*?\bendspecify\b)", re.S)
_WAIT = re.compile(rf"{_INERT}|\balways\w*\s*@|(@|(?<![\w$])wait\b)", re.S)
_LIBERTY = re.compile(r'/\*.*?\*/|"[^"]*"|\bcell\s*\(\s*"?([^\s")]+)"?\s*\)\s*{|[{}]', re.S)


def _lines_of(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, str]]:
    """Each match outside comments and strings."""
    line, counted = 1, 0
    for found in pattern.finditer(text):
        if found[1]:
            line, counted = line + text.count("\n", counted, found.start()), found.start()
            yield line, found[1]


def cell_lines(text: str) -> tuple[range, ...]:
    """Those from each `celldefine on."""
    marks = list(_lines_of(_CELL_MARK, text)) if "celldefine" in text else []
    stops = [*(line for line, _ in marks[1:]), text.count("\n") + 2]
    spans = zip(marks, stops, strict=False)
    return tuple(range(line, stop + 1) for (line, mark), stop in spans if mark == "`celldefine")


def without_cell_marks(text: str) -> str:
    """The front end would take such a cell for a black box, and fails on timing checks."""
    for word, pattern in (("endspecify", _TIMING), ("celldefine", _CELL_MARK)):
        if word in text:
            text = pattern.sub(lambda at: "\n" * at[0].count("\n") if at[1] else at[0], text)
    return text


def waiting_lines(text: str) -> list[int]:
    """Those that wait for an event elsewhere than at the head of an always block."""
    return [line for line, _ in _lines_of(_WAIT, text)]


def with_cells(liberty: str, used: Container[str]) -> str:
    """Yosys gives up on a whole library over one cell that it cannot read."""
    kept, start, depth = [], 0, 0
    for found in _LIBERTY.finditer(liberty):
        if depth:
            depth += found[0].endswith("{") - (found[0] == "}")
            start = found.end()
        elif found[1] and found[1] not in used:
            kept.append(liberty[start : found.start()])
            depth = 1
    return "".join([*kept, liberty[start:]])
