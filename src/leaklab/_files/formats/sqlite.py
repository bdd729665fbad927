"""The SQLite database of lowRISC's ot-sca. Its table `metadata` is a pickle, and stays unread."""

import sqlite3
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError
from leaklab._files import sample_types
from leaklab._files.blobs import FileBlob
from leaklab._files.contents import Contents, Format, Rows
from leaklab._files.errors import foreign, library_errors, some_of
from leaklab._files.naming import add_fields, standard_name
from leaklab._files.rows import Computed
from leaklab._read_options import ReadOptions

_SIGNATURE = b"SQLite format 3\0"
_LARGEST_HUSKY_CODE = 4095


class _Traces:
    """The table, in the order of its trace numbers, which may have gaps."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path, self._lock = path, threading.Lock()
        address = f"{path.absolute().as_uri()}?mode=ro"
        self._database = stack.enter_context(
            closing(sqlite3.connect(address, uri=True, check_same_thread=False))
        )
        run = self._database.execute
        self.tables = [name for (name,) in run("SELECT name FROM sqlite_master WHERE type='table'")]
        self.columns = [row[1] for row in run("PRAGMA table_info(traces)")]
        if "traces" not in self.tables or "wave" not in self.columns:
            raise InputError(
                f"{path} has no table 'traces' with a column 'wave', as ot-sca writes. Its tables "
                f"are: {some_of(self.tables)}. Save the traces as .npy."
            )
        self._key = "trace_id" if "trace_id" in self.columns else "rowid"
        numbers = run(f"SELECT {self._key} FROM traces ORDER BY 1")
        self._numbers = np.fromiter((number for (number,) in numbers), np.int64)

    def sizes(self, column: str) -> list[int | None]:
        """The different lengths of its blobs, with None for anything else. No blob is read."""
        name = _quoted(column)
        size = f"CASE typeof({name}) WHEN 'blob' THEN length({name}) END"
        return [
            row[0] for row in self._database.execute(f"SELECT DISTINCT {size} FROM traces LIMIT 3")
        ]

    def rows(self, column: str, size: int, dtype: np.dtype[Any]) -> Rows:
        name, width = f"{column} in {self._path}", size // dtype.itemsize
        key = self._key
        query = f"SELECT {_quoted(column)} FROM traces WHERE {key} BETWEEN ? AND ? ORDER BY {key}"

        def read(rows: range) -> NDArray[Any]:
            ends = self._numbers[[rows[0], rows[-1]]].tolist() if rows else [1, 0]
            with self._lock, library_errors(name):
                raw = bytearray().join(blob for (blob,) in self._database.execute(query, ends))
                return np.frombuffer(raw, dtype).reshape(len(rows), width)

        return Computed(name, (len(self._numbers), width), dtype, read)


def _read(path: Path, options: ReadOptions, stack: ExitStack) -> Contents:
    if FileBlob(path).head(len(_SIGNATURE)) != _SIGNATURE:
        raise foreign(path, "an SQLite database")
    dtype = sample_types.named_type(options.sample_type or "uint16")
    with library_errors(path):
        table = _Traces(path, stack)
        sizes = {column: table.sizes(column) for column in table.columns if column != "trace_id"}
    size, *others = sizes.pop("wave") or [0]
    if size is None or others:
        raise InputError(
            f"The waves of {path} are missing, or differ in length. Remove those rows."
        )
    if size % dtype.itemsize:
        raise InputError(
            f"The waves of {path} have {size:,} bytes, which are no {dtype.name} samples. "
            "Name their type with --sample-type."
        )
    contents = Contents(samples=table.rows("wave", size, dtype))
    if options.sample_type is None:
        contents.guesses += _doubts_of_uint16(contents.samples, path)
    fields = {
        column: table.rows(column, found[0], np.dtype(np.uint8))
        for column, found in sizes.items()
        if len(found) == 1 and found[0] and standard_name(column)
    }
    contents.unread += [name for name in (*sizes, *table.tables) if name not in (*fields, "traces")]
    add_fields(contents, fields, path)
    return contents


def _doubts_of_uint16(samples: Rows, path: Path) -> list[str]:
    """Only the pickle names the type. The default is uint16, of which a Husky fills 12 bits."""
    codes = sample_types.first_traces(samples)
    if codes.max(initial=0) <= _LARGEST_HUSKY_CODE:
        return []
    if likely := _likelier_type(codes):
        raise InputError(
            f"{path} does not state the type of its samples, and they look more like {likely} than "
            "ot-sca's usual uint16. Name it with --sample-type."
        )
    return [f"{path} is read as uint16. If its samples are of another type, pass --sample-type."]


def _likelier_type(codes: NDArray[Any]) -> str | None:
    for name in ("float32", "float64"):
        if codes[0].nbytes % np.dtype(name).itemsize == 0:
            with np.errstate(invalid="ignore"):
                sizes = np.abs(codes.view(sample_types.named_type(name)))
                if ((sizes == 0) | ((sizes > 1e-12) & (sizes < 1e6))).all():
                    return name
    # Bytes that are samples cluster, the even ones like the odd. A low byte and a high one do not.
    low, high = (np.exp(2j * np.pi / 256 * half).mean() for half in (codes & 255, codes >> 8))
    if abs(low) > 0.1 + 3 / np.sqrt(codes.size) and abs(low - high) < abs(low) / 2:
        return "uint8 or int8"
    return "int16" if sample_types.crowds_at_both_ends(codes) else None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


FORMAT = Format(
    name="sqlite",
    suffixes=(".db", ".sqlite", ".sqlite3"),
    read=_read,
    signature=_SIGNATURE,
    options=("sample_type",),
)
