"""Tables and colours, and the function that each kind of result registers with."""

import sys
from collections.abc import Iterable, Sequence
from functools import singledispatch
from pathlib import Path

_STYLES = {"leak": "bold red", "no-leak-detected": "bold green", "invalid": "bold yellow"}
_STYLES |= {"proved": "bold green", "unknown": "bold yellow"}


@singledispatch
def render(result: object) -> str:
    raise TypeError(f"no text form for {type(result).__name__}")


def table(rows: Iterable[Sequence[str]], numeric_from: int | None = None) -> str:
    """Never wraps or cuts a cell, so that a narrow log loses no figure."""
    cells = list(rows)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    def cell(column: int, text: str) -> str:
        padding = " " * (widths[column] - len(text))
        numeric = numeric_from is not None and column >= numeric_from
        return padding + text if numeric else coloured(text) + padding

    return "\n".join("  ".join(cell(*pair) for pair in enumerate(row)).rstrip() for row in cells)


def coloured(text: str) -> str:
    if text not in _STYLES or not sys.stdout.isatty():
        return text
    from rich.console import Console

    console = Console()
    with console.capture() as captured:
        console.print(text, style=_STYLES[text], end="")
    return captured.get()


def report_lines(page: Path | None) -> list[str]:
    return [f"\nReport: {page}"] if page else []


def note_lines(notes: Iterable[str]) -> list[str]:
    return [f"note: {note}" for note in dict.fromkeys(notes)]
