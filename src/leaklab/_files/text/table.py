"""Finds the table in a CSV file's opening lines, and what each of its columns holds."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from leaklab._errors import InputError
from leaklab._files.naming import folded
from leaklab._files.text import headings
from leaklab._files.text.lines import Line, TextFile
from leaklab._files.text.numbers import Numbers, decimal_mark, is_number
from leaklab._read_options import ReadOptions

# Fewer values than this rise evenly by chance too often.
_FEWEST_EVEN = 5
_MARKS = {"point": ".", "comma": ","}


@dataclass(kw_only=True)
class Table:
    """Positions count a line's cells from 0.

    Attributes:
        first_line: The number of the first line of data.
        width: No line of data has a cell past this many.
        data: The lab's name for per-trace data, to its one cell in hex or its cell for each byte.
        segment: The samples per trace, where a scope saved its segments end to end.
    """

    numbers: Numbers
    first_line: int
    heading: list[str]
    width: int
    samples: list[int]
    data: dict[str, list[int]] = field(default_factory=dict)
    time: int | None = None
    in_columns: bool = False
    segment: int | None = None
    notes: list[str] = field(default_factory=list)


def find_table(file: TextFile, options: ReadOptions) -> Table:
    _settle_lone_comma(file, options)
    opening = file.opening()
    positions = _number_positions(file, opening)
    start = _first_data_line(opening, positions)
    body = [line for line in opening[start:] if _numeric(line, positions) and not line.comment]
    if not body:
        raise InputError(f"{file.path} has headings but no traces. Export it again.")
    cells = (
        (line.number, line.cells[at])
        for line in body
        for at in positions
        if at < len(line.cells) and is_number(line.cells[at])
    )
    mark = _MARKS.get(options.csv_decimal or "") or decimal_mark(file.path, cells, file.delimiter)
    heading = _heading(opening[:start], positions[-1])
    usual_width = Counter(len(line.cells) for line in body).most_common(1)[0][0]
    table = Table(
        numbers=Numbers(mark),
        first_line=opening[start].number,
        heading=heading,
        width=max(usual_width, len(heading)),
        samples=list(range(positions[0], positions[-1] + 1)),
        segment=_segment_size(opening[:start]),
    )
    _Columns(file, options, table, body).settle()
    return table


def _settle_lone_comma(file: TextFile, options: ReadOptions) -> None:
    """0,25 on each line is one number or two."""
    if file.delimiter != ",":
        return
    opening = [line for line in file.opening() if not line.comment]
    data = [line for line in opening if is_number(line.cells[0])]
    texts = [",".join(line.cells).strip() for line in data]
    if not any(len(line.cells) == 2 for line in data) or not all(
        re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", text) for text in texts
    ):
        return
    above = opening[opening.index(data[0]) - 1] if opening[0] != data[0] else None
    if options.csv_decimal == "point" or (above and len(above.cells) == 2):
        return
    if options.csv_decimal != "comma" and not any(re.search(r",0\d|^-0,", one) for one in texts):
        line = next(line for line in data if len(line.cells) == 2)
        raise InputError(
            f"{file.path}, line {line.number}: '{','.join(line.cells).strip()}' may be one number "
            "or two. Name the decimal mark with --csv-decimal comma or point."
        )
    file.delimiter = ";"


def _number_positions(file: TextFile, opening: Sequence[Line]) -> tuple[int, ...]:
    """The pattern that accounts for most numbers is that of the data."""
    patterns = Counter(
        tuple(at for at, cell in enumerate(line.cells) if is_number(cell))
        for line in opening
        if not line.comment
    )
    # On a tie the later line wins, as headings may be numbers too.
    best = max(reversed(patterns), key=lambda one: len(one) * patterns[one], default=())
    if not best:
        raise InputError(
            f"{file.path} has no numbers in its first {len(opening)} lines. "
            "Check that it is a table of samples."
        )
    return best


def _numeric(line: Line, positions: Sequence[int]) -> list[str]:
    cells = (line.cells[at] for at in positions if at < len(line.cells))
    return [cell for cell in cells if is_number(cell)]


def _first_data_line(opening: Sequence[Line], positions: Sequence[int]) -> int:
    """A first line with a bad cell is still data, so that it is refused and not skipped."""
    start = next(
        index
        for index, line in enumerate(opening)
        if not line.comment and len(_numeric(line, positions)) == len(positions)
    )
    following = opening[start + 1 : start + 2]
    if following and _numbers_columns(opening[start], following[0], positions):
        return start + 1
    while start > 0 and not (line := opening[start - 1]).comment:
        numeric, first = _numeric(line, positions), line.cells[0]
        named = headings.is_time(first) or (first.strip() and headings.counts_rows(first))
        if named or (len(line.cells) > positions[-1] and numeric[1:] and _counts(_plain(numeric))):
            break
        leads = bool(_numeric(line, positions[:1])) and len(line.cells) > 1
        headed = start > 1 and headings.is_time(opening[start - 2].cells[0])
        headed = headed and not all(map(headings.is_unit, line.cells[: positions[-1] + 1]))
        if not (leads or headed or 2 * len(numeric) > len(positions)):
            break
        start -= 1
    return start


def _numbers_columns(line: Line, following: Line, positions: Sequence[int]) -> bool:
    """Whether a line of numbers is a heading: 0, 1, 2 as pandas writes it, or a row of times."""
    if any(headings.data_name(cell) for cell in line.cells if not is_number(cell)):
        return True
    values = _plain(_numeric(line, positions))
    even = _rises_evenly(values) or (len(values) >= _FEWEST_EVEN - 1 and _counts(values))
    return even and not _rises_evenly(_plain(_numeric(following, positions)), fewest=2)


def _plain(cells: Sequence[str]) -> list[float]:
    point, comma = Numbers("."), Numbers(",")
    values = ((comma if "," in cell else point).one(cell) for cell in cells)
    return [value for value in values if value is not None]


def _counts(values: Sequence[float]) -> bool:
    return any(list(values) == list(range(first, first + len(values))) for first in (0, 1))


def _rises_evenly(values: Sequence[float], fewest: int = _FEWEST_EVEN) -> bool:
    """To within the rounding of a printed time."""
    if len(values) < fewest or not 0 < (span := values[-1] - values[0]) < np.inf:
        return False
    line = np.linspace(values[0], values[-1], len(values))
    return bool(np.abs(line - values).max() <= span / 100)


def _heading(above: Sequence[Line], last_position: int) -> list[str]:
    """The line above the data, or the one above that if units come between."""
    wide = [line.cells for line in above[-2:] if len(line.cells) > last_position]
    if len(wide) == 2 and all(map(headings.is_unit, wide[1][: last_position + 1])):
        wide.pop()
    return [cell.strip() for cell in wide[-1]] if wide else []


def _segment_size(above: Sequence[Line]) -> int | None:
    for line in above:
        names = [folded(cell) for cell in line.cells[:4]]
        if names[::2] == ["segments", "segmentsize"] and re.fullmatch(r"[0-9]{1,9}", names[-1]):
            return int(names[-1]) or None
    return None


class _Columns:
    """Takes from a table's samples every column that is something else."""

    def __init__(self, file: TextFile, options: ReadOptions, table: Table, body: list[Line]):
        self._path, self._options, self._table, self._body = file.path, options, table, body
        self._names = dict(enumerate(table.heading))
        self._timed = any(map(headings.is_time, table.heading[:2]))

    def settle(self) -> None:
        table = self._table
        self._take_data()
        counter = self._take_counter()
        table.in_columns = self._in_columns(counter)
        if table.in_columns:
            self._take_time()
        if self._options.csv_channel is not None:
            self._take_channel(self._options.csv_channel)
        self._take_strays()
        if not table.samples:
            raise InputError(f"{self._path} has no column of samples. Export it again with them.")
        if table.in_columns and self._options.csv_traces is None:
            self._require_one_channel()
        table.in_columns = table.in_columns or (len(table.samples) == 1 and not table.data)
        for positions in (table.samples, *table.data.values()):
            self._sort(positions)

    def _sort(self, positions: list[int]) -> None:
        """Sorted as text, pt10 comes before pt2. The numbers give the true order."""
        numbers = {at: headings.number(self._names.get(at, "")) for at in positions}
        if None not in numbers.values():
            positions.sort(key=lambda at: numbers[at] or 0)

    def _values(self, at: int) -> list[float]:
        cells = (line.cells[at] for line in self._body if at < len(line.cells))
        return [value for value in map(self._table.numbers.one, cells) if value is not None]

    def _drop(self, positions: Sequence[int]) -> None:
        gone = set(positions)
        self._table.samples = [at for at in self._table.samples if at not in gone]

    def _take_data(self) -> None:
        if self._options.csv_traces == "columns":
            return
        for at, heading in self._names.items():
            # Beside a time axis, Input and Output are a scope's channels.
            channel = self._timed and headings.bare(heading) in ("input", "output")
            if (name := headings.data_name(heading)) and not channel:
                self._table.data.setdefault(name, []).append(at)
        self._drop([at for positions in self._table.data.values() for at in positions])

    def _take_counter(self) -> int | None:
        """A first column that numbers the lines."""
        if len(self._table.samples) < 2:
            return None
        at = self._table.samples[0]
        values = self._values(at)
        if at in self._names:
            rising = values == sorted(values) and all(map(float.is_integer, values))
            siblings = [self._names.get(other, "") for other in self._table.samples[1:2]]
            numbered = headings.stem(self._names[at]) == headings.stem(siblings[0]) != ""
            found = rising and headings.counts_rows(self._names[at]) and not numbered
        else:
            found = len(values) >= _FEWEST_EVEN and _counts(values)
            if found:
                self._table.notes.append("the first column counts the lines, so it is left out")
        if found:
            self._drop([at])
        return at if found else None

    def _in_columns(self, counter: int | None) -> bool:
        table, asked = self._table, self._options.csv_traces
        if asked is not None:
            return asked == "columns"
        last = self._names.get(table.samples[-1], "") if table.samples else ""
        middle = self._names.get(table.samples[len(table.samples) // 2], "") if last else ""
        if table.data or (len(table.samples) > 2 and headings.names_sample(middle)):
            return False
        if self._timed or self._options.csv_channel or len(table.samples) == 1:
            return True
        if headings.names_trace(middle) or headings.names_channel(middle):
            return True
        if counter is not None and counter in self._names:
            if headings.names_trace(self._names[counter]):
                return False
            if headings.names_sample(self._names[counter]):
                return True
        first = self._values(table.samples[0])
        if _rises_evenly(first) and not all(map(float.is_integer, first)):
            return True
        if _rises_evenly(first) or (counter is not None and counter not in self._names):
            raise InputError(
                f"{self._path}: the first column rises evenly, so it may be a time axis or may "
                "number the traces. Say which way traces run with --csv-traces rows or columns."
            )
        if not headings.names_sample(middle):
            table.notes.append("each line is read as a trace; if not, pass --csv-traces columns")
        return False

    def _take_time(self) -> None:
        table = self._table
        named = [at for at in table.samples[:2] if headings.is_time(self._names.get(at, ""))]
        if len(table.samples) < 2 and not (named and _rises_evenly(self._values(named[0]))):
            return
        at = (named or table.samples)[0]
        if named or _rises_evenly(self._values(at)):
            table.time = at
            self._drop([at])
            if not named:
                table.notes.append(f"column {at + 1} rises evenly, so it is taken for the time")

    def _take_channel(self, wanted: str) -> None:
        names = {at: self._names.get(at, str(at + 1)) for at in self._table.samples}
        found = [at for at, name in names.items() if headings.bare(name) == headings.bare(wanted)]
        if not found:
            listing = ", ".join(list(names.values())[:20])
            raise InputError(f"{self._path} has no channel '{wanted}'. It has: {listing}.")
        self._table.samples = found

    def _take_strays(self) -> None:
        """Among s0, s1 and s2, a column called "temperature" is no sample."""
        table = self._table
        stems = {at: headings.stem(self._names[at]) for at in table.samples if at in self._names}
        usual, count = Counter(stems.values()).most_common(1)[0] if stems else ("", 0)
        if count > 1 and 2 * count > len(stems):
            strays = [at for at, stem in stems.items() if stem != usual]
            self._drop(strays)
        else:
            strays = []
        used = {*table.samples, *(at for cells in table.data.values() for at in cells)}
        first = self._body[0].cells
        texts = [
            at
            for at in range(len(first))
            if at not in used and not is_number(first[at]) and not table.in_columns
        ]
        if left := sorted({*strays, *(at for at in texts if first[at].strip())}):
            names = (repr(self._names.get(at) or at + 1) for at in left[:10])
            table.notes.append(f"columns left out: {', '.join(names)}")

    def _require_one_channel(self) -> None:
        names = [self._names[at] for at in self._table.samples if at in self._names]
        if len(names) < 2 or self._options.csv_channel is not None:
            return
        alike = len(set(map(headings.stem, names))) == 1
        # Keysight heads its time "x-axis", and its channels with bare numbers.
        if alike and not headings.names_channel(names[0]) and self._names[0].lower() != "x-axis":
            return
        raise InputError(
            f"{self._path} has several channels: {', '.join(names[:10])}. Choose one with "
            "--csv-channel NAME, or pass --csv-traces columns if each is a trace."
        )
