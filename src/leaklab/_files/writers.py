"""Writes a set without ever losing the one that was there."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from leaklab._batch import TraceBatch
from leaklab._errors import InputError, LeaklabError
from leaklab._files import formats
from leaklab._files.contents import Format, FormatWriter, Writer
from leaklab._files.layout import Layout
from leaklab._files.zarr_writer import is_our_set
from leaklab._read_options import FilePath


def require_room(path: Path, overwrite: bool) -> Format:
    """For use before long work, so that it is not wasted."""
    writable = {suffix: known for suffix, known in formats.by_suffix().items() if known.create}
    if path.suffix.lower() not in writable:
        raise InputError(
            f"Cannot tell which format to write {path} in. End it in one of {', '.join(writable)}."
        )
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or pass --overwrite.")
    if path.is_dir() and not is_our_set(path):
        raise InputError(f"{path} is a folder but no trace set, so it stays. Choose another name.")
    return writable[path.suffix.lower()]


@contextmanager
def writing(
    path: FilePath, provenance: Mapping[str, Any], overwrite: bool, *, keep_partial: bool = True
) -> Iterator[Writer]:
    """Creates a set. An old one is replaced only once the new one is whole.

    With `keep_partial`, a new `.zarr` set grows under its own name, and keeps its traces if the
    work fails. Any other set appears whole or not at all.
    """
    path = Path(path)
    chosen = require_room(path, overwrite)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if keep_partial and chosen.grows_in_place and not os.path.lexists(path):
            with _opened(chosen, path, provenance) as writer:
                yield writer
            return
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
            new = Path(scratch, "new")
            with _opened(chosen, new, provenance) as writer:
                yield writer
            require_room(path, overwrite)  # another process may have taken the name meanwhile
            _replace(path, new, Path(scratch, "old"))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise LeaklabError(f"Cannot write {path}: {cause}.") from None


class _Checked:
    def __init__(self, writer: FormatWriter, layout: Layout | None) -> None:
        self._writer, self.notes = writer, writer.notes
        self._layout = layout

    def append(self, batch: TraceBatch) -> None:
        if len(batch):
            self._layout = self._layout or Layout.of(batch)
            self._layout.require_same(batch)
            self._writer.append(batch)


@contextmanager
def _opened(chosen: Format, path: Path, provenance: Mapping[str, Any]) -> Iterator[Writer]:
    assert chosen.create
    with closing_writer(chosen.create(path, provenance)) as writer:
        yield writer


@contextmanager
def closing_writer(writer: FormatWriter, layout: Layout | None = None) -> Iterator[Writer]:
    """`layout` is that of the traces that the set already holds."""
    try:
        yield _Checked(writer, layout)
    except BaseException:
        with suppress(OSError):  # the first failure is the one to report
            writer.close(complete=False)
        raise
    writer.close(complete=True)


def _replace(path: Path, new: Path, old: Path) -> None:
    """A file is replaced in one step. A folder takes two, and the first is undone on failure."""
    try:
        if os.path.lexists(path) and (path.is_dir() or new.is_dir()):
            path.rename(old)
        new.replace(path)
    except BaseException:
        if os.path.lexists(old) and not os.path.lexists(path):
            old.rename(path)
        raise
