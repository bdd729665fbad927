"""The one place where the bytes of a user's file become text, and where it is made safe to show."""

import io
from pathlib import Path

from leaklab._errors import InputError

# What editors, spreadsheets, scopes and PowerShell write.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SAMPLE_BYTES = 1 << 14


def open_text(path: Path, encoding: str | None = None) -> "io.TextIOWrapper[io.BufferedReader]":
    """Any line end reads as a newline. `encoding` is that of an earlier opening, to save time."""
    import chardet  # slow to import

    file: io.BufferedReader = io.BufferedReader(io.FileIO(path), _SAMPLE_BYTES)
    encoding = encoding or chardet.detect(file.peek(), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        file.close()
        raise InputError(f"{path} is not text. Check the file, and export a workbook as CSV.")
    return io.TextIOWrapper(file, encoding, errors="replace")


def printable(text: str) -> str:
    """Line breaks and terminal escapes become spaces."""
    return "".join(character if character.isprintable() else " " for character in text)
