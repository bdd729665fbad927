"""Opens a set of any format."""

import os
from collections.abc import Container, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from leaklab._errors import InputError, suggestion, unknown_name
from leaklab._files import formats
from leaklab._files.contents import ORIGINS, Contents, Format, Rows
from leaklab._files.errors import system_errors
from leaklab._files.rows import as_one_row, repeated
from leaklab._files.side_files import read_side_file
from leaklab._files.trace_set import TraceSet
from leaklab._read_options import FilePath, ReadOptions

_LONGEST_KEY_BYTES = 64


def open_set(
    path: FilePath,
    *,
    inputs: Mapping[str, FilePath] | None = None,
    classes: FilePath | None = None,
    read: ReadOptions | None = None,
) -> TraceSet:
    """Opens a set for streaming. Use it in a `with` block.

    `inputs` and `classes` name files that add to the set's own data or replace it, as those in
    `read` do. "ciphertext" becomes an output.
    """
    read = read or ReadOptions()
    if not isinstance(read, ReadOptions):
        raise InputError("`read` takes a leaklab.ReadOptions.")
    for given in (path, read.plaintexts, read.ciphertexts, read.keys, read.classes):
        if not isinstance(given, str | os.PathLike | None):
            raise InputError(
                f"Traces and their data are read from files, and {type(given).__name__} is no "
                "path. Save an array with numpy.save, and give its path."
            )
    if read.origin not in (None, *ORIGINS):
        raise unknown_name("origin", str(read.origin), ORIGINS)
    path = Path(path)
    side_files = {
        "plaintext": read.plaintexts,
        "ciphertext": read.ciphertexts,
        "key": read.keys,
        "classes": read.classes if classes is None else classes,
        **(inputs or {}),
    }
    with ExitStack() as stack, system_errors(path):
        chosen = _format_of(path)
        contents = chosen.read(path, read, stack)
        contents.notes += _unused_options(path, chosen, read)
        if read.origin:
            _state_origin(path, contents, read.origin)
        traces = contents.samples.shape[0]
        for name, file in side_files.items():
            if file is not None:
                contents.add(name, read_side_file(Path(file), name, traces, stack))
        if key := contents.inputs.get("key"):
            contents.inputs["key"] = _for_each_trace(key, traces)
        opened = TraceSet(path, chosen.name, contents, stack)
    files = {name: Path(file).absolute() for name, file in side_files.items() if file is not None}
    unplaced = replace(read, plaintexts=None, ciphertexts=None, keys=None, classes=None)
    opened.reopen = partial(open_set, path.absolute(), inputs=files, read=unplaced)
    return opened


def _state_origin(path: Path, contents: Contents, stated: str) -> None:
    recorded = contents.provenance.get("origin")
    if recorded not in ORIGINS:
        contents.provenance |= {"origin": stated, "origin_from": "the user"}
    elif recorded != stated:
        raise InputError(f"{path} says that its traces are {recorded}. Leave out --origin.")


def _for_each_trace(key: Rows, traces: int) -> Rows:
    """Files often hold one key for all traces, as a row or as a vector."""
    if key.shape[1] == 1 and traces != key.shape[0] <= _LONGEST_KEY_BYTES:
        key = as_one_row(key)
    if key.shape[0] == 1 and key.shape[1] <= _LONGEST_KEY_BYTES:
        return repeated(key, traces)
    return key


def _format_of(path: Path) -> Format:
    if not path.exists():
        beside = os.listdir(path.parent) if path.parent.is_dir() else []  # noqa: PTH208
        raise InputError(f"{path} does not exist.{suggestion(path.name, beside[:10_000])}")
    known = formats.by_suffix()
    suffix = path.suffix.lower()
    if (path / "zarr.json").is_file():
        suffix = ".zarr"
    elif path.is_dir() and suffix != ".zarr":
        _require_no_sets_in(path, known.keys() - set(known[".csv"].suffixes))
        suffix = ".csv"
    if suffix not in known:
        raise InputError(
            f"Cannot tell the format of {path}. A trace set ends in one of {', '.join(known)}."
        )
    return known[suffix]


def _require_no_sets_in(folder: Path, suffixes: Container[str]) -> None:
    """A folder is read as CSV files, and a licence beside some projects is none."""
    names = sorted(entry.name for entry in folder.iterdir())
    sets = [name for name in names if Path(name).suffix.lower() in suffixes]
    texts = [name for name in names if name.lower().endswith((".csv", ".tsv", ".txt"))]
    if sets and all(name.lower().startswith(("licen", "readme")) for name in texts):
        raise InputError(f"{folder} is a folder of sets. Name one, such as {folder / sets[0]}.")


def _unused_options(path: Path, chosen: Format, read: ReadOptions) -> list[str]:
    """No error, as a command may read two sets of different formats with the same options."""
    specific = {name for known in formats.by_suffix().values() for name in known.options}
    return [
        f"--{name.replace('_', '-')} does not apply to {path}."
        for name in sorted(specific - set(chosen.options))
        if getattr(read, name) is not None
    ]
