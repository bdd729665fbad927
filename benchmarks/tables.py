"""Writes measured tables into the manual.

A script marks each generator of rows with `@table`, and calls `write_tables`. The first row holds
the headings. In a page, the table follows a comment with the command that renews it:

    <!-- benchmarks/results_aes.py builds -->
"""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MARKER = re.compile(r"^<!-- benchmarks/(\w+\.py \w+) -->\n((?:\|.*\n)*)", re.M)

Rows = Iterator[Sequence[object]]

_tables: dict[str, Callable[[], Rows]] = {}


class UnavailableError(Exception):
    """What a table needs is not on this machine, so its page stays as it is."""


def table(rows: Callable[[], Rows]) -> Callable[[], Rows]:
    if rows.__module__ == "__main__":
        _tables[rows.__name__] = rows
    return rows


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def page_of(name: str) -> Path:
    found = [
        page
        for page in pages()
        for marker in MARKER.finditer(page.read_text("utf-8"))
        if marker[1] == name
    ]
    if len(found) != 1:
        sys.exit(f"The manual needs the line <!-- benchmarks/{name} --> once, not {len(found)}x.")
    return found[0]


def text_of(cell: object) -> str:
    text = "" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)
    return text.replace("|", r"\|")


def line_of(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def markdown(headings: Sequence[str], *rows: Sequence[str]) -> str:
    """A column in which most cells start with a number is aligned to the right."""
    rule = "|"
    for _, *cells in zip(headings, *rows, strict=True):
        numbers = [bool(re.match(r"[*+-]*\d", cell)) for cell in cells if cell.strip("-")]
        rule += "--:|" if 2 * sum(numbers) > len(numbers) else "---|"
    return "".join([line_of(headings), rule, "\n", *map(line_of, rows)])


def write_table(name: str, rows: Rows) -> None:
    """Prints each row as it comes, and changes the page in one step after the last."""
    texts = []
    for row in rows:
        texts.append([text_of(cell) for cell in row])
        print(line_of(texts[-1]), end="", flush=True)
    page = page_of(name)
    text = page.read_text("utf-8")
    start, end = next(found.span(2) for found in MARKER.finditer(text) if found[1] == name)
    partial = page.with_name(f".{page.name}.{os.getpid()}")
    try:
        partial.write_text(text[:start] + markdown(*texts) + text[end:], "utf-8")
        partial.replace(page)
    finally:
        partial.unlink(missing_ok=True)


def write_tables() -> None:
    """Those that the command line names, or else all of the running script."""
    script = sys.modules["__main__"]
    parser = argparse.ArgumentParser(description=script.__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(_tables))
    chosen = parser.parse_args().tables or list(_tables)
    if unknown := set(chosen) - set(_tables):
        parser.error(f"no table is named {min(unknown)}. Choose from: {', '.join(_tables)}.")
    names = {f"{Path(sys.argv[0]).name} {one}": _tables[one] for one in chosen}
    places = {name: page_of(name).relative_to(ROOT) for name in names}
    for name, rows in names.items():
        print(f"\n{name}, for {places[name]}", flush=True)
        try:
            write_table(name, rows())
        except UnavailableError as error:
            print(f"Skipped: {error}")
        except KeyboardInterrupt:
            print(f"\nStopped. {places[name]} keeps its old table.", file=sys.stderr)
            sys.exit(130)
