"""Finds the table in a CSV file's opening lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from leaklab._errors import InputError
from leaklab._files.naming import folded
from leaklab._files.text import headings, numbers
from leaklab._files.text.lines import Line, TextFile
from leaklab._files.text.numbers import is_number, numeric_cells


@dataclass(frozen=True, kw_only=True)
class Table:
    """Columns count from 0.

    Attributes:
        above: The titles, settings and headings.
        body: The opening lines of data.
        heading: Empty if there is none. So is `units`.
        width: No line of data has a cell past this many.
        numeric: From the first column of numbers to the last.
        segment: The samples per trace, where a scope saved its segments end to end.
    """

    file: TextFile
    above: list[Line]
    body: list[Line]
    heading: list[str]
    units: list[str]
    width: int
    numeric: range
    decimal_mark: str
    segment: int | None

    def name(self, column: int) -> str:
        return self.heading[column] if self.heading else ""

    def channel(self, column: int) -> str | None:
        """A name such as "CH 2" in the column's heading, or above that."""
        cells = (line.cells[column] for line in self.above if column < len(line.cells))
        return next((cell.strip() for cell in cells if headings.subject(cell) == "channel"), None)

    def source_of(self, column: int) -> str | None:
        """The channel's number or letter, also from a setting such as "Source,CH2"."""
        lines = (line.cells for line in (*self.above, *self.body) if line.cells[1:])
        stated = next((cells[1] for cells in lines if cells[0].strip() == "Source"), "")
        name = self.channel(column) or stated
        found = re.fullmatch(r"(?:c|ch|chan|channel|kanal)([0-9]|[a-h])v?", headings.bare(name))
        return found[1].upper() if found else None

    def units_of(self, columns: list[int]) -> set[str]:
        """From the headings, the line below them, or a setting above or beside the table."""
        labels = {row[at] for row in (self.heading, self.units) if row for at in columns}
        for line in (*self.above, *self.body):
            name, *values = re.split("[:=]", line.cells[0], maxsplit=1)
            if headings.is_unit_setting(name):
                cells = [line.cells[at] for at in columns if 0 < at < len(line.cells)]
                is_for_each = line in self.above and len(line.cells) > 2
                labels.update(cells if is_for_each else (*values, *line.cells[1:2]))
        return set(filter(None, map(headings.unit, labels)))

    def values(self, column: int) -> list[float]:
        cells = (line.cells[column] for line in self.body if column < len(line.cells))
        parsed = (numbers.parse(cell, self.decimal_mark) for cell in cells)
        return [value for value in parsed if value is not None]


def find_table(file: TextFile, decimal: str | None) -> Table:
    opening = file.opening()
    if file.delimiter == "," and _is_one_column(file, opening, decimal):
        file.delimiter = ";"
        opening = file.opening()
    columns = _numeric_columns(file, opening)
    start = _first_data_line(opening, columns)
    above, body = opening[:start], [line for line in opening[start:] if not line.comment]
    widths = Counter(len(line.cells) for line in body if numeric_cells(line, columns[:2]))
    if not widths:
        raise InputError(f"{file.path} has headings but no traces. Export it again.")
    # The heading is the line above the data, or the one above that if units come between.
    wide = [list(map(str.strip, line.cells)) for line in above[-2:] if line.cells[columns[-1] :]]
    has_units = len(wide) == 2 and all(map(headings.is_unit, wide[1][: columns[-1] + 1]))
    units = wide.pop() if has_units else []
    heading = wide.pop() if wide else []
    return Table(
        file=file,
        above=above,
        body=body,
        heading=heading,
        units=units,
        width=max(widths.most_common(1)[0][0], len(heading)),
        numeric=range(columns[0], columns[-1] + 1),
        decimal_mark=numbers.MARKS.get(decimal or "") or numbers.decimal_mark(file, body, columns),
        segment=_segment_size(above),
    )


def _is_one_column(file: TextFile, opening: list[Line], decimal: str | None) -> bool:
    """0,25 on each line is one number or two."""
    lines = [line for line in opening if not line.comment]
    data = [line for line in lines if is_number(line.cells[0])]
    texts = {line.number: ",".join(line.cells).strip() for line in data}
    pairs = [number for number, text in texts.items() if "," in text]
    if not pairs or not all(
        re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", t) for t in texts.values()
    ):
        return False
    start = lines.index(data[0])
    if decimal == "point" or (start and len(lines[start - 1].cells) == 2):
        return False
    if decimal == "comma" or any(re.search(r",0\d|^-0,", text) for text in texts.values()):
        return True
    raise InputError(
        f"{file.path}, line {pairs[0]}: '{texts[pairs[0]]}' may be one number or two. "
        "Name the decimal mark with --csv-decimal comma or point."
    )


def _numeric_columns(file: TextFile, opening: list[Line]) -> tuple[int, ...]:
    """The pattern that accounts for most numbers is that of the data."""
    patterns = Counter(
        tuple(at for at, cell in enumerate(line.cells) if is_number(cell))
        for line in opening
        if not line.comment
    )
    # On a tie the later line wins, as headings may be numbers too.
    if best := max(reversed(patterns), key=lambda ats: len(ats) * patterns[ats], default=()):
        return best
    raise InputError(
        f"{file.path} has no numbers in its first {len(opening)} lines. "
        "Check that it is a table of samples."
    )


def _first_data_line(opening: list[Line], columns: Sequence[int]) -> int:
    """A first line with a bad cell is still data, so that it is refused and not skipped."""
    start = next(
        index
        for index, line in enumerate(opening)
        if not line.comment and len(numeric_cells(line, columns)) == len(columns)
    )
    if opening[start + 1 :] and _is_numeric_heading(opening[start], opening[start + 1], columns):
        return start + 1
    while start > 0 and not (line := opening[start - 1]).comment:
        values, first = _values(line, columns), line.cells[0]
        named = headings.is_time(first) or (first.strip() and headings.is_counter(first))
        if named or (line.cells[columns[-1] :] and values[1:] and numbers.counts(values)):
            break
        leads = numeric_cells(line, columns[:1]) and len(line.cells) > 1
        headed = start > 1 and headings.is_time(opening[start - 2].cells[0])
        headed = headed and not all(map(headings.is_unit, line.cells[: columns[-1] + 1]))
        if not (leads or headed or 2 * len(values) > len(columns)):
            break
        start -= 1
    return start


def _is_numeric_heading(line: Line, following: Line, columns: Sequence[int]) -> bool:
    """0, 1, 2 as pandas writes it, or a row of times."""
    if any(headings.data_name(cell) for cell in line.cells if not is_number(cell)):
        return True
    values = _values(line, columns)
    even = numbers.rises_evenly(values) or (len(values) >= 4 and numbers.counts(values))
    return even and not numbers.rises_evenly(_values(following, columns), fewest=2)


def _values(line: Line, columns: Sequence[int]) -> list[float]:
    """Before the decimal mark is known."""
    cells = numeric_cells(line, columns)
    values = (numbers.parse(cell, "," if "," in cell else ".") for cell in cells)
    return [value for value in values if value is not None]


def _segment_size(above: list[Line]) -> int | None:
    for line in above:
        names = [folded(cell) for cell in line.cells[:4]]
        if names[::2] == ["segments", "segmentsize"] and re.fullmatch(r"[0-9]{1,9}", names[-1]):
            return int(names[-1]) or None
    return None
