"""Numbers as a spreadsheet in any locale writes them."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError
from leaklab._files.text.lines import Line, TextFile

MARKS = {"point": ".", "comma": ","}
# Fewer values than this rise evenly by chance too often.
FEWEST_EVEN = 5

_OTHER_MARK = {".": ",", ",": "."}
_SPELLINGS = str.maketrans("\u2212\u2013\u00a0\u202f\u2019", "--  '", "\u200b")
_PLAIN = re.compile(r"-?[0-9]{1,9}(?:\.[0-9]*(?:[eE][-+]?[0-9]+)?)?")
# Eight bytes in hex are too long for a sample, even if they happen to have no letter.
_NUMBER = re.compile(
    r"(?!(?:[0-9a-f]{2}){8,}$)[-+]?(?:[.,]?\d[\d.,' ]*(?:e[-+]?\d+)?|nan|inf|infinity)", re.I
)


def is_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell) or _NUMBER.fullmatch(_tidy(cell)))


def parse(cell: str, mark: str) -> float | None:
    """The other decimal mark may only group thousands."""
    if mark == "." and _PLAIN.fullmatch(cell):
        return float(cell)
    text, grouping = _tidy(cell), f"[{_OTHER_MARK[mark]}' ]"
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+(?:[{mark}]\d*)?", text):
        text = re.sub(grouping, "", text)
    with suppress(ValueError):
        return None if "_" in text or _OTHER_MARK[mark] in text else float(text.replace(",", "."))
    return None


def parse_plain(cells: list[str], mark: str) -> NDArray[np.float64] | None:
    """The fast way. It gives None unless every cell is a plainly written, finite number."""
    text = "\0".join(cells)
    if "_" not in text and _OTHER_MARK[mark] not in text:
        with suppress(ValueError):
            values = np.array(text.replace(",", ".").split("\0") if "," in text else cells, float)
            return values if len(values) == len(cells) and np.isfinite(values).all() else None
    return None


def decimal_mark(file: TextFile, lines: Sequence[Line], columns: Sequence[int]) -> str:
    """From the first cell that tells. 1,234 does not."""
    unclear: dict[str, tuple[int, str]] = {}
    whole_numbers = False
    for line in lines:
        for text in map(_tidy, numeric_cells(line, columns)):
            marks = [mark for mark in ".," if mark in text]
            if len(marks) == 2:
                return max(marks, key=text.rindex)
            if not marks:
                whole_numbers = True
            elif re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", text):
                unclear.setdefault(marks[0], (line.number, text))
            else:
                return marks[0] if text.count(marks[0]) == 1 else _OTHER_MARK[marks[0]]
    # The semicolon is the delimiter of locales where the point groups thousands.
    if "," in unclear or (unclear and file.delimiter == ";" and whole_numbers):
        number, text = unclear.get(",") or unclear["."]
        raise InputError(
            f"{file.path}, line {number}: the mark in '{text}' may be a decimal mark or may group "
            "thousands. Name the decimal mark with --csv-decimal point or comma."
        )
    return "."


def numeric_cells(line: Line, columns: Sequence[int]) -> list[str]:
    return [line.cells[at] for at in columns if at < len(line.cells) and is_number(line.cells[at])]


def counts(values: list[float]) -> bool:
    return any(values == list(range(first, first + len(values))) for first in (0, 1))


def rises_evenly(values: list[float], fewest: int = FEWEST_EVEN) -> bool:
    """To within the rounding of a printed time."""
    if len(values) < fewest or not 0 < (span := values[-1] - values[0]) < np.inf:
        return False
    even = np.linspace(values[0], values[-1], len(values))
    return bool(np.abs(even - values).max() <= span / 100)


def _tidy(cell: str) -> str:
    """Spreadsheets guard a cell with a leading apostrophe, or as ="12"."""
    text = cell if cell.isascii() else cell.translate(_SPELLINGS)
    return text.strip().removeprefix("=").strip("'\"")
