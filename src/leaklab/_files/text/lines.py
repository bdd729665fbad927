"""A text file as numbered lines of cells."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from leaklab._errors import InputError
from leaklab._files import limits
from leaklab._files.blobs import require_file
from leaklab._progress import Advance
from leaklab._text import open_text, printable

SUFFIXES = (".csv", ".tsv", ".txt")

_T = TypeVar("_T")
# What a spreadsheet shows for a failed formula or a narrow column starts no comment.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]|#{2,}[,;\t])")
# In order of preference, as a comma may also be a decimal mark.
_DELIMITERS = {mark: rf"^(?!.*,\{mark}).*\{mark}" for mark in ";|\t"} | {
    " ": r"^(?!.*, )(?:[-+.,0-9a-fA-FxX]*\w +[-+.,0-9a-fA-FxX]*\w|[^, ]* [^,]*$)"
}


class Line(NamedTuple):
    """`cells` has none that is empty at its end. A comment is left out once data has begun."""

    number: int
    cells: list[str]
    comment: bool


class TextFile:
    def __init__(self, path: Path) -> None:
        require_file(path)
        self.path = path
        self._encoding: str | None = None
        texts = _opening((text for text in self._texts() if text.strip(" \t\n,;")), len)
        stated = re.fullmatch(r'"?sep=(.)"?\n', texts[0], re.I) if texts else None
        self.delimiter = stated[1] if stated else _delimiter(texts)

    def opening(self) -> list[Line]:
        return _opening(self.lines(), lambda line: sum(map(len, line.cells)))

    def lines(self, advance: Advance | None = None) -> Iterator[Line]:
        """Without the empty ones."""
        comment = ended = False

        def uncommented() -> Iterator[str]:
            nonlocal comment, ended
            for text in self._texts(advance):
                comment = text.startswith("#") and bool(_COMMENT.match(text))
                yield text[1:].replace('"', "") if comment else text
            ended = True

        reader = csv.reader(uncommented(), delimiter=self.delimiter, skipinitialspace=True)
        number = 1
        try:
            for cells in reader:
                if ended:
                    raise csv.Error
                while cells and not cells[-1].strip():
                    cells.pop()
                if cells:
                    yield Line(number, cells, comment)
                number = reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"{self.path}, line {number}: a quotation mark is never closed, or a cell has over "
                f"{csv.field_size_limit():,} characters. Correct the line."
            ) from None

    def _texts(self, advance: Advance | None = None) -> Iterator[str]:
        with open_text(self.path, self._encoding) as file:
            self._encoding, reported, unreported = file.encoding, 0, 0
            while text := file.readline(limits.MAX_LINE_CHARACTERS + 1):
                if len(text) > limits.MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{self.path} has a line of over {limits.MAX_LINE_CHARACTERS:,} "
                        "characters. Save traces this long as .npy."
                    )
                # Files that were joined keep their byte-order marks, and DOS ends one in Ctrl-Z.
                yield text.strip("\ufeff\x1a")
                if advance and (unreported := unreported + len(text)) > 1 << 20:
                    advance(file.buffer.tell() - reported)
                    reported, unreported = file.buffer.tell(), 0
            if advance:
                advance(file.buffer.tell() - reported)


def shortened(text: str) -> str:
    """For a message."""
    shown = printable(text.strip()[:71])
    return shown if len(shown) <= 70 else f"{shown[:67]}..."


def _opening(lines: Iterable[_T], length: Callable[[_T], int]) -> list[_T]:
    """The start of a file, which decides how it is read. Titles and headings must fit in half."""
    taken, characters = list[_T](), 0
    for line in lines:
        taken.append(line)
        characters += length(line)
        if len(taken) == 400 or (characters > 1 << 20 and len(taken) >= 8):
            break
    return taken


def _delimiter(opening: list[str]) -> str:
    """Judged on the later lines, which are data."""
    texts = [text for text in opening if not text.startswith("#")]
    later = [re.sub(r'"[^"]*"', "0", text[:10_000]).strip() for text in texts[len(texts) // 2 :]]
    for mark, pattern in _DELIMITERS.items():
        if 2 * sum(bool(re.match(pattern, text)) for text in later) > len(later):
            return mark
    return ","
