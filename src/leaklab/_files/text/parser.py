"""Reads a table into spools. A line of data is read whole, or refused."""

import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError
from leaklab._files.blobs import Spool
from leaklab._files.contents import Rows
from leaklab._files.errors import not_finite
from leaklab._files.rows import Strided, column_major
from leaklab._files.text import numbers
from leaklab._files.text.byte_rows import ByteRows, cell_bytes
from leaklab._files.text.columns import Columns
from leaklab._files.text.lines import Line, shortened
from leaklab._files.text.table import Table
from leaklab._progress import Advance

_BLOCK_CELLS = 1 << 12
_FLOAT = np.dtype(np.float64)
_SUMMARY = re.compile(r"\s*((sub|grand )?totals?|sum|mean|average)\b", re.I)


def read_table(
    table: Table, columns: Columns, spool: Spool, data: dict[str, ByteRows], advance: Advance
) -> tuple[Rows, np.dtype[Any]]:
    """The samples as floats, and the narrowest type that holds them: integers sum exactly."""
    wanted = columns.samples if columns.time is None else [columns.time, *columns.samples]
    lines = _data_lines(table, wanted, columns.notes, advance)
    start, count, last_time, largest = spool.size, 0, -math.inf, 0.0
    while block := list(islice(lines, max(1, _BLOCK_CELLS // table.width))):
        cells = [line.cells[at] for line in block for at in wanted]
        values = numbers.parse_plain(cells, table.decimal_mark)
        if values is None:
            rows = enumerate(block, count)
            values = np.array([_number(table, columns, *row, at) for row in rows for at in wanted])
        values = values.reshape(len(block), len(wanted))
        if columns.time is not None:
            _require_rising(table, np.diff(values[:, 0], prepend=last_time), block, count)
            last_time, values = values[-1, 0], values[:, 1:]
        whole = (values == np.rint(values)).all()
        largest = max(largest, float(np.abs(values).max()) if whole else math.inf)
        spool.append(values.tobytes())
        for name, group in columns.data.items():
            for line in block:
                text = " ".join(line.cells[at] for at in group if at < len(line.cells))
                value = cell_bytes(name, text, one_cell=len(group) == 1)
                data[name].append(value, text, f"{table.file.path}, line {line.number}")
        count += len(block)
    dtype = np.dtype(next((f"i{size}" for size in (2, 4) if largest < 1 << 8 * size - 1), _FLOAT))
    return _traces(table, columns, spool, start, count), dtype


def _data_lines(
    table: Table, wanted: list[int], notes: list[str], advance: Advance
) -> Iterator[Line]:
    """Headings may repeat, and text may follow the table but not break it."""
    path, first, last, footer = table.file.path, table.body[0].number, max(wanted), None
    heading = table.heading
    for line in table.file.lines(advance):
        number, cells, comment = line
        if number < first or comment:
            continue
        if heading and cells[0].strip() == heading[0] and list(map(str.strip, cells)) == heading:
            continue
        if not numbers.is_number(cells[0]):
            if not any(numbers.is_number(cells[at]) for at in wanted if at < len(cells)):
                footer = footer or line
                continue
            if _SUMMARY.match(cells[0]):
                raise InputError(f"{path}, line {number} is a summary of others. Remove it.")
        if footer:
            raise InputError(
                f"{path}, line {footer.number}: '{shortened(' '.join(footer.cells))}' is among the "
                "samples, but is no number. Correct or remove the line."
            )
        if not last < len(cells) <= table.width:
            raise InputError(
                f"{path}, line {number} has {len(cells):,} values, and others have "
                f"{table.width:,}. Traces must be of one length; is the file truncated?"
            )
        yield line
    if footer:
        notes.append(f"text from line {footer.number} on is left out")


def _number(table: Table, columns: Columns, row: int, line: Line, at: int) -> float:
    value = numbers.parse(line.cells[at], table.decimal_mark)
    if value is not None and math.isfinite(value):
        return value
    where = f"{table.file.path}, line {line.number}, column {at + 1}"
    if value is None:
        cell = shortened(line.cells[at])
        what = f"'{cell}' is no number" if cell else "the cell is empty"
        hint = ", or set --csv-decimal" if numbers.is_number(cell) else ""
        raise InputError(f"{where}: {what}. Correct it{hint}.")
    if at != columns.time and not table.segment:
        column = columns.samples.index(at)
        trace, sample = (column, row) if columns.are_traces else (row, column)
        where += f", which is trace {trace}, sample {sample} (counted from 0),"
    what, remedy = not_finite(value)
    raise InputError(f"{where} has {what}. {remedy}")


def _require_rising(table: Table, steps: NDArray[Any], block: list[Line], first_row: int) -> None:
    for row in np.flatnonzero(steps < 0):
        if not table.segment or (first_row + row) % table.segment:
            raise InputError(
                f"{table.file.path}, line {block[row].number}: the time starts again, so traces "
                "may lie end to end. Give each trace its own column or file."
            )


def _traces(table: Table, columns: Columns, spool: Spool, start: int, lines: int) -> Rows:
    width = len(columns.samples)
    if columns.are_traces and width > 1:
        return column_major(spool, start, (width, lines), _FLOAT)
    length = (table.segment or lines) if columns.are_traces else width
    if not lines or lines * width % length:
        raise InputError(
            f"{table.file.path} is truncated: its {lines:,} samples are no whole number of "
            f"segments of {length:,}. Export it again."
        )
    shape = (lines * width // length, length)
    return Strided(spool, start, length * _FLOAT.itemsize, shape, _FLOAT)
