"""Reads the table of a CSV file into spools. A line of data is read whole, or refused."""

import math
import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError
from leaklab._files.contents import Rows
from leaklab._files.rows import Strided, column_major
from leaklab._files.text import values
from leaklab._files.text.lines import Line, TextFile
from leaklab._files.text.numbers import is_number
from leaklab._files.text.spool import Spool
from leaklab._files.text.table import Table
from leaklab._progress import Advance

_BLOCK_CELLS = 1 << 16
_FLOAT = np.dtype(np.float64)
_SUMMARY = re.compile(r"\s*((sub|grand )?totals?|sum|mean|average)\b", re.I)


@dataclass
class Store:
    """Where the files of one set are parsed to."""

    name: str
    stack: ExitStack
    whole_numbers: bool = True
    largest: float = 0
    _spools: dict[str, Spool] = field(default_factory=dict)

    def spool(self, column: str) -> Spool:
        if column not in self._spools:
            self._spools[column] = Spool(self.name, self.stack)
        return self._spools[column]

    def add_samples(self, block: NDArray[np.float64]) -> None:
        self.whole_numbers = self.whole_numbers and bool((block == np.rint(block)).all())
        self.largest = max(self.largest, float(np.abs(block).max()))
        self.spool("samples").append(block.tobytes())

    @property
    def dtype(self) -> np.dtype[Any]:
        """Whole numbers become integers, which analyses sum exactly."""
        for kind in (np.int16, np.int32):
            if self.whole_numbers and self.largest <= np.iinfo(kind).max:
                return np.dtype(kind)
        return _FLOAT


class Parser:
    def __init__(self, file: TextFile, table: Table, store: Store) -> None:
        self._file, self._path, self._table, self._store = file, file.path, table, store
        self._positions = [*([] if table.time is None else [table.time]), *table.samples]
        self._last = max(self._positions)
        self._pick = _picker(self._positions)
        self._starts = {name: store.spool(name).size for name in ("samples", *table.data)}
        self._sizes: dict[str, int] = {}
        self._count = 0
        self._last_time = -np.inf
        self._footer: Line | None = None

    def parse(self, advance: Advance) -> tuple[Rows, dict[str, Rows]]:
        block: list[Line] = []
        lines_per_block = max(1, _BLOCK_CELLS // self._table.width)
        for line in self._file.lines(advance):
            if line.number >= self._table.first_line and not line.comment:
                block.append(line)
                if len(block) == lines_per_block:
                    self._add(block)
                    block = []
        self._add(block)
        if self._footer:
            self._table.notes.append(f"text from line {self._footer.number} on is left out")
        data: dict[str, Rows] = {
            name: Strided(
                self._store.spool(name),
                self._starts[name],
                size,
                (self._count, size),
                np.dtype("B"),
            )
            for name, size in self._sizes.items()
        }
        return self._samples(), data

    def _add(self, lines: list[Line]) -> None:
        block = self._plain_block(lines)
        if block is None:
            lines = [line for line in lines if self._is_data(line)]
            rows = [self._careful_row(line, row) for row, line in enumerate(lines, self._count)]
            block = np.array(rows, _FLOAT)
        if not lines:
            return
        block = block.reshape(len(lines), len(self._positions))
        if self._table.time is not None:
            self._require_rising(block[:, 0], lines)
            block = block[:, 1:]
        self._store.add_samples(block)
        for name, positions in self._table.data.items():
            data = (self._data_row(line, name, positions) for line in lines)
            self._store.spool(name).append(b"".join(data))
        self._count += len(lines)

    def _plain_block(self, lines: list[Line]) -> NDArray[np.float64] | None:
        last, width = self._last, self._table.width
        if self._footer or not all(last < len(line.cells) <= width for line in lines):
            return None
        if min(self._positions) and any(_SUMMARY.match(line.cells[0]) for line in lines):
            return None
        if self._table.heading and any(self._is_heading(line) for line in lines):
            return None
        block = self._table.numbers.all_plain(
            [cell for line in lines for cell in self._pick(line.cells)]
        )
        return block if block is not None and np.isfinite(block).all() else None

    def _is_heading(self, line: Line) -> bool:
        heading = self._table.heading
        first_fits = bool(heading) and line.cells[0].strip() == heading[0]
        return first_fits and [cell.strip() for cell in line.cells] == heading

    def _is_data(self, line: Line) -> bool:
        """Headings may repeat, and text may follow the table but not break it."""
        if self._is_heading(line):
            return False
        cells = [line.cells[at] for at in self._positions if at < len(line.cells)]
        if not any(map(is_number, cells)) and not is_number(line.cells[0]):
            self._footer = self._footer or line
            return False
        if _SUMMARY.match(line.cells[0]):
            raise InputError(f"{self._path}, line {line.number} is a summary of others. Remove it.")
        if self._footer:
            text = values.shortened(self._file.delimiter.join(self._footer.cells))
            raise InputError(
                f"{self._path}, line {self._footer.number}: '{text}' is among the samples, but is "
                "no number. Correct or remove the line."
            )
        return True

    def _careful_row(self, line: Line, row: int) -> list[float]:
        if not self._last < len(line.cells) <= self._table.width:
            raise InputError(
                f"{self._path}, line {line.number} has {len(line.cells):,} values, and others have "
                f"{self._table.width:,}. Traces must be of one length; is the file truncated?"
            )
        numbers = []
        for at in self._positions:
            value = self._table.numbers.one(line.cells[at])
            if value is None or not math.isfinite(value):
                raise self._bad_cell(line, row, at, value)
            numbers.append(value)
        return numbers

    def _bad_cell(self, line: Line, row: int, at: int, value: float | None) -> InputError:
        where = f"{self._path}, line {line.number}, column {at + 1}"
        cell = values.shortened(line.cells[at])
        if value is None:
            what = f"'{cell}' is no number" if cell else "the cell is empty"
            hint = ", or set --csv-decimal" if is_number(cell) else ""
            return InputError(f"{where}: {what}. Correct it{hint}.")
        if at != self._table.time and not self._table.segment:
            column = self._table.samples.index(at)
            trace, sample = (column, row) if self._table.in_columns else (row, column)
            where += f", which is trace {trace}, sample {sample} (counted from 0),"
        what = "NaN" if math.isnan(value) else "an infinity"
        return InputError(f"{where} has {what}. Remove or repair that trace.")

    def _data_row(self, line: Line, name: str, positions: list[int]) -> bytes:
        text = " ".join(line.cells[at] for at in positions if at < len(line.cells))
        if name == "classes":
            value = values.class_byte(text)
        elif len(positions) > 1 or text.lstrip().startswith("["):
            value = values.hex_bytes(text) if "0x" in text else values.decimal_bytes(text)
        else:
            value = values.hex_bytes(text)
        row = values.require_row(value, self._sizes.get(name), text, name, self._path, line.number)
        self._sizes[name] = len(row)
        return row

    def _require_rising(self, times: NDArray[np.float64], lines: list[Line]) -> None:
        falls = np.flatnonzero(np.diff(times, prepend=self._last_time) < 0)
        if self._table.segment:
            falls = falls[(self._count + falls) % self._table.segment != 0]
        if len(falls):
            raise InputError(
                f"{self._path}, line {lines[falls[0]].number}: the time starts again, so traces "
                "may lie end to end. Give each trace its own column or file."
            )
        self._last_time = times[-1]

    def _samples(self) -> Rows:
        spool = self._store.spool("samples")
        start, width = self._starts["samples"], len(self._table.samples)
        if not self._table.in_columns:
            return Strided(spool, start, width * _FLOAT.itemsize, (self._count, width), _FLOAT)
        if width > 1:
            return column_major(spool, start, (width, self._count), _FLOAT)
        length = self._table.segment or self._count
        if self._count % length:
            raise InputError(
                f"{self._path} is truncated: its {self._count:,} samples are no whole number of "
                f"segments of {length:,}. Export it again."
            )
        shape = (self._count // length, length)
        return Strided(spool, start, length * _FLOAT.itemsize, shape, _FLOAT)


def _picker(positions: list[int]) -> Callable[[list[str]], Any]:
    if positions == list(range(positions[0], positions[-1] + 1)):
        return itemgetter(slice(positions[0], positions[-1] + 1))
    return itemgetter(*positions)
