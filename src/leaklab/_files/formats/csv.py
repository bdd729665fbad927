"""A table of numbers as text, as oscilloscopes and spreadsheets save it."""

from contextlib import ExitStack
from pathlib import Path

from leaklab import _progress
from leaklab._errors import InputError
from leaklab._files.blobs import Spool
from leaklab._files.contents import Contents, Format
from leaklab._files.rows import Computed
from leaklab._files.text.byte_rows import ByteRows
from leaklab._files.text.columns import assign_columns
from leaklab._files.text.lines import SUFFIXES, TextFile
from leaklab._files.text.parser import read_table
from leaklab._files.text.table import find_table
from leaklab._read_options import ReadOptions


def _read(path: Path, options: ReadOptions, stack: ExitStack) -> Contents:
    table = find_table(TextFile(path), options.csv_decimal)
    columns = assign_columns(table, options)
    if len(units := table.units_of(columns.samples)) > 1:
        listing = " and in ".join(sorted(units))
        raise InputError(f"{path} has samples in {listing}. Export them all in one unit.")
    data = {name: ByteRows(name, Spool(str(path), stack)) for name in columns.data}
    with _progress.task(f"Reading {path.name}", path.stat().st_size) as advance:
        floats, dtype = read_table(table, columns, Spool(str(path), stack), data, advance)
    contents = Contents(
        samples=Computed(
            str(path), floats.shape, dtype, lambda rows: floats.read(rows).astype(dtype)
        ),
        provenance={"unit": min(units)} if units else {},
        guesses=[f"{path}: {note}." for note in columns.notes],
    )
    if len(columns.samples) == 1 and (channel := table.source_of(columns.samples[0])):
        contents.provenance["channel"] = channel
    for name, rows in data.items():
        contents.add(name, rows.rows())
    return contents


FORMAT = Format(
    name="csv",
    suffixes=SUFFIXES,
    narrows_types=True,
    read=_read,
    options=("csv_traces", "csv_decimal", "csv_channel"),
)
