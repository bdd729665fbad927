"""Splits a text file into cells, whatever its encoding, line ends and delimiter."""

import codecs
import csv
import io
import re
from collections.abc import Generator, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from leaklab._errors import InputError
from leaklab._files import limits
from leaklab._files.blobs import FileBlob
from leaklab._files.errors import foreign
from leaklab._progress import Advance

SUFFIXES = (".csv", ".tsv", ".txt")

# How much of a file's start decides how it is read. Titles and headings must fit in half.
_OPENING_LINES = 400
_OPENING_CHARACTERS = 1 << 20
_FEWEST_OPENING_LINES = 8
_REPORTED_BYTES = 1 << 20
# What a spreadsheet shows for a failed formula or a narrow column. It starts no comment.
_SPOILT_CELL = re.compile(r"#N/A|#[A-Z/0]+[!?]|#{3,}[,;\t]")
_SPACED_NUMBERS = re.compile(r"[-+.,0-9a-fA-FxX]*\w(?: +[-+.,0-9a-fA-FxX]*\w)+")


class Line(NamedTuple):
    """`cells` has none that is empty at its end. A comment is left out once data has begun."""

    number: int
    cells: list[str]
    comment: bool


class TextFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._encoding = _encoding(path)
        opening = self._opening()
        stated = re.fullmatch(r'"?sep=(.)"?', opening[0].rstrip("\r\n"), re.I) if opening else None
        self.delimiter = stated[1] if stated else _delimiter(opening)
        self._opening_lines = len(opening)

    def opening(self) -> list[Line]:
        lines = []
        for line in self.lines():
            lines.append(line)
            if len(lines) >= self._opening_lines:
                break
        return lines

    def lines(self, advance: Advance = lambda _bytes: None) -> Generator[Line, None, None]:
        """Without the empty ones."""
        raw = enumerate(self._raw_lines(advance), 1)
        for number, text in raw:
            if comment := text.startswith("#") and not _SPOILT_CELL.match(text):
                text = text[1:]
            if '"' in text and not comment:
                cells = self._quoted(number, chain([text], (more for _, more in raw)))
            else:
                cells = text.split(None if self.delimiter == " " else self.delimiter)
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield Line(number, cells, comment)

    def _quoted(self, number: int, texts: Iterator[str]) -> list[str]:
        """A quoted cell may go on over further lines."""

        def unfinished() -> Iterator[str]:
            yield from texts
            raise csv.Error

        reader = csv.reader(unfinished(), delimiter=self.delimiter, skipinitialspace=True)
        try:
            return next(reader)
        except csv.Error:
            raise InputError(
                f"{self.path}, line {number}: a quotation mark is never closed. Remove it."
            ) from None

    def _opening(self) -> list[str]:
        lines: list[str] = []
        size = 0
        for text in self._raw_lines(lambda _bytes: None):
            if text.strip(" \t\r\n,;"):
                lines.append(text)
                size += len(text)
            enough = size > _OPENING_CHARACTERS and len(lines) >= _FEWEST_OPENING_LINES
            if enough or len(lines) == _OPENING_LINES:
                break
        return lines

    def _raw_lines(self, advance: Advance) -> Iterator[str]:
        with (
            self.path.open("rb") as raw,
            io.TextIOWrapper(raw, self._encoding, errors="replace") as file,
        ):
            reported = unreported = 0
            while text := file.readline(limits.MAX_LINE_CHARACTERS + 1):
                if len(text) > limits.MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{self.path} has a line of over {limits.MAX_LINE_CHARACTERS:,} "
                        "characters. Save traces this long as .npy."
                    )
                # Files that were joined keep their byte-order marks, and DOS ends one in Ctrl-Z.
                yield text.strip("\ufeff\x1a")
                unreported += len(text)
                if unreported > _REPORTED_BYTES:
                    advance(raw.tell() - reported)
                    reported, unreported = raw.tell(), 0
            advance(raw.tell() - reported)


def _encoding(path: Path) -> str:
    head = FileBlob(path).head(1 << 16)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook or an archive, not text. Export it as CSV.")
    if b"\0" in head:
        for encoding, high, low in (("utf-16-le", 1, 0), ("utf-16-be", 0, 1)):
            if head[high::2].count(0) > 0.45 * len(head) and 0 not in head[low::2]:
                return encoding
        raise foreign(path, "text")
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def _delimiter(opening: list[str]) -> str:
    """Judged on the later lines, which are data. The comma may also be a decimal mark."""
    texts = [text for text in opening if not text.startswith("#")]
    later = [re.sub(r'"[^"]*"', "0", text[:10_000]).strip() for text in texts[len(texts) // 2 :]]

    def usual(matches: Iterator[bool]) -> bool:
        return 2 * sum(matches) > len(later)

    for mark in ";|\t":
        if usual(mark in text and f",{mark}" not in text for text in later):
            return mark
    if usual(bool(_SPACED_NUMBERS.match(text)) and ", " not in text for text in later):
        return " "
    return "," if any("," in text for text in later) else " " if _spaced(later) else ","


def _spaced(texts: list[str]) -> bool:
    return bool(texts) and all(" " in text for text in texts)
