"""Opens a set of any format, or arrays as a set."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from leaklab._errors import InputError, suggestion, unknown_name
from leaklab._files import formats, named_arrays
from leaklab._files.contents import ORIGINS, Contents
from leaklab._files.detection import format_of
from leaklab._files.errors import system_errors
from leaklab._files.folders import read_folder
from leaklab._files.in_memory import arrays_of
from leaklab._files.rows import spread_single_values
from leaklab._files.side_files import SideFile
from leaklab._files.trace_set import TraceSet
from leaklab._read_options import FileOrArray, ReadOptions, Traces

_Given = TypeVar("_Given")

# Messages and results call arrays by this name.
_IN_MEMORY = Path("<array>")
_CHOICES = {
    "array_traces": ("rows", "columns"),
    "csv_traces": ("rows", "columns"),
    "csv_decimal": ("point", "comma"),
}


def open_set(
    source: Traces,
    *,
    inputs: Mapping[str, FileOrArray] | None = None,
    classes: FileOrArray | None = None,
    read: ReadOptions | None = None,
) -> TraceSet:
    """Opens a set for streaming. Use it in a `with` block.

    `inputs` and `classes` add to the set's own data or replace it, as those in `read` do.
    "ciphertext" becomes an output.
    """
    read = _checked(ReadOptions() if read is None else read)
    named = {
        "plaintext": read.plaintexts,
        "ciphertext": read.ciphertexts,
        "key": read.keys,
        "classes": read.classes if classes is None else classes,
        **(inputs or {}),
    }
    given = {name: data for name, data in named.items() if data is not None}
    path = Path(source) if isinstance(source, str | os.PathLike) else _IN_MEMORY
    with ExitStack() as stack, system_errors(path):
        format_name, contents = _read(source, path, read, stack)
        side_files = {name: SideFile(data, name, stack) for name, data in given.items()}
        contents = _with_side_files(contents, side_files, read)
        if read.origin:
            _state_origin(path, contents, read.origin)
        with contents.explaining_errors():
            opened = TraceSet(path, format_name, contents, stack)
    placed = {name: _absolute(data) for name, data in given.items()}
    unplaced = replace(read, plaintexts=None, ciphertexts=None, keys=None, classes=None)
    opened.reopen = partial(open_set, _absolute(source), inputs=placed, read=unplaced)
    return opened


def _checked(read: ReadOptions) -> ReadOptions:
    if not isinstance(read, ReadOptions):
        raise InputError("`read` takes a leaklab.ReadOptions.")
    if read.origin not in (None, *ORIGINS):
        raise unknown_name("origin", str(read.origin), ORIGINS)
    for option, choices in _CHOICES.items():
        if (value := getattr(read, option)) not in (None, *choices):
            raise unknown_name(_flag(option), value, choices)
    return read


def _read(source: Traces, path: Path, read: ReadOptions, stack: ExitStack) -> tuple[str, Contents]:
    if path is _IN_MEMORY:
        return "array", named_arrays.contents_of(arrays_of(source), read, path)
    if not path.exists():
        beside = os.listdir(path.parent) if path.parent.is_dir() else []  # noqa: PTH208
        raise InputError(f"{path} does not exist.{suggestion(path.name, beside[:10_000])}")
    others = {name for known in formats.by_suffix().values() for name in known.options}
    if path.is_dir() and path.suffix.lower() != ".zarr" and not (path / "zarr.json").is_file():
        chosen, contents = read_folder(path, read, stack)
    else:
        chosen = format_of(path, read)
        contents = chosen.read(path, read, stack)
        others.add("files")
    # No error, as a command may read two sets of different formats with the same options.
    unused = [name for name in others - set(chosen.options) if getattr(read, name) is not None]
    contents.notes += [f"{_flag(name)} does not apply to {path}." for name in sorted(unused)]
    return chosen.name, contents


def _with_side_files(
    contents: Contents, side_files: Mapping[str, SideFile], read: ReadOptions
) -> Contents:
    if contents.settle:
        shapes = {name: file.shape for name, file in side_files.items() if file.shape}
        contents = replace(contents.settle(shapes), notes=contents.notes)
    traces = contents.samples.shape[0]
    with contents.explaining_errors():
        for name, file in side_files.items():
            contents.add(name, file.rows(traces, in_columns=read.array_traces == "columns"))
    spread_single_values(contents)
    return contents


def _state_origin(path: Path, contents: Contents, stated: str) -> None:
    recorded = contents.provenance.get("origin")
    if recorded not in ORIGINS:
        contents.provenance |= {"origin": stated, "origin_from": "the user"}
    elif recorded != stated:
        raise InputError(f"{path} says that its traces are {recorded}. Leave out --origin.")


def _absolute(given: _Given) -> _Given | Path:
    return Path(given).absolute() if isinstance(given, str | os.PathLike) else given


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"
