"""A CSV file, or a folder of them as an oscilloscope saves one trace after another."""

import re
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from leaklab import _progress
from leaklab._errors import InputError, unknown_name
from leaklab._files.blobs import Spool
from leaklab._files.contents import Contents, Format, Rows
from leaklab._files.rows import Computed, joined
from leaklab._files.text.byte_rows import ByteRows
from leaklab._files.text.columns import assign_columns
from leaklab._files.text.lines import SUFFIXES, TextFile
from leaklab._files.text.parser import read_table
from leaklab._files.text.table import find_table
from leaklab._read_options import ReadOptions

_CHOICES = {"csv_traces": ("rows", "columns"), "csv_decimal": ("point", "comma")}
_MOST_CHANNELS = 8


def _read(path: Path, options: ReadOptions, stack: ExitStack) -> Contents:
    for option, choices in _CHOICES.items():
        if (value := getattr(options, option)) not in (None, *choices):
            raise unknown_name(f"--{option.replace('_', '-')}", value, choices)
    files = _files_in(path, options) if path.is_dir() else [path]
    spool = Spool(str(path), stack)
    parts: list[Rows] = []
    data: dict[str, ByteRows] = {}
    dtype: np.dtype[Any] = np.dtype(np.int16)
    notes: dict[str, None] = {}
    units: dict[str, Path] = {}
    with _progress.task(f"Reading {path.name}", sum(f.stat().st_size for f in files)) as advance:
        for file in files:
            table = find_table(TextFile(file), options.csv_decimal)
            columns = assign_columns(table, options)
            for name in columns.data:
                data[name] = data.get(name) or ByteRows(name, Spool(str(path), stack))
            samples, narrowest = read_table(table, columns, spool, data, advance)
            parts.append(Computed(str(file), samples.shape, samples.dtype, samples.read))
            dtype = np.promote_types(dtype, narrowest)
            notes |= dict.fromkeys(f"{path}: {note}." for note in columns.notes)
            units = dict.fromkeys(table.units_of(columns.samples), file) | units
    if len(units) > 1:
        places = " and in ".join(f"{unit} ({file.name})" for unit, file in sorted(units.items()))
        raise InputError(f"{path} has samples in {places}. Export them all in one unit.")
    whole = joined(str(path), parts)
    contents = Contents(
        samples=Computed(
            str(path), whole.shape, dtype, lambda rows: whole.read(rows).astype(dtype)
        ),
        provenance={"unit": min(units)} if units else {},
        notes=list(notes),
    )
    if len(files) > 1:
        contents.notes.append(
            f"{path}: {len(files):,} files are read, from {files[0].name} to {files[-1].name}."
        )
    for name, rows in data.items():
        contents.add(name, rows.rows())
    return contents


def _files_in(folder: Path, options: ReadOptions) -> list[Path]:
    """In the order of their numbers, so that trace 10 follows trace 9."""
    named = (options.plaintexts, options.ciphertexts, options.keys, options.classes)
    side_files = {Path(file).name for file in named if file and Path(file).parent.samefile(folder)}
    present = [
        entry for entry in folder.iterdir() if entry.name[0] != "." and entry.name not in side_files
    ]
    for suffix in SUFFIXES:
        if files := [entry for entry in present if entry.suffix.lower() == suffix]:
            break
    else:
        raise InputError(
            f"{folder} is a folder, but no .zarr set and has no CSV files. Name a set."
        )
    _require_one_channel(folder, files, options)
    return sorted(files, key=_natural_order)


def _require_one_channel(folder: Path, files: list[Path], options: ReadOptions) -> None:
    """C1trace7 is of a channel, and c79 is a trace. C1 to C4 alone may be either."""
    marks = (re.search(r"(?:^c|(?<![a-z])ch)(\d+)", file.stem.lower()) for file in files)
    channels = Counter(int(mark[1]) for mark in marks if mark)
    if not 1 < len(channels) <= _MOST_CHANNELS:
        return
    remedy = "Give each channel its own folder"
    if channels.total() == len(channels):
        if options.csv_traces or min(channels) == 0 or max(channels) > _MOST_CHANNELS:
            return
        remedy += ", or pass --csv-traces columns or rows if the numbers count traces"
    listing = " and ".join(map(str, sorted(channels)))
    raise InputError(f"{folder} has files of channels {listing}. {remedy}.")


def _natural_order(file: Path) -> list[str | int]:
    parts = re.split(r"([0-9]+)", file.stem.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


FORMAT = Format(
    name="csv", suffixes=SUFFIXES, read=_read, options=("csv_traces", "csv_decimal", "csv_channel")
)
