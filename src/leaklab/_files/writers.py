"""Writes a set without ever losing the one that was there."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from leaklab._batch import TraceBatch
from leaklab._errors import InputError, LeaklabError
from leaklab._files import formats
from leaklab._files.claims import claimed
from leaklab._files.contents import Format, FormatWriter, Writer
from leaklab._files.layout import Layout, data_of
from leaklab._files.npy_side_files import mark_as_side_files, old_side_files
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
    path: FilePath,
    provenance: Mapping[str, Any],
    overwrite: bool,
    *,
    keep_partial: bool = True,
    side_files: Mapping[str, Path] | None = None,
    same_traces: bool = False,
) -> Iterator[Writer]:
    """Creates a set. An old one, with its side files, is replaced only once the new one is whole.

    With `keep_partial`, a new `.zarr` set grows under its own name, and keeps its traces if the
    work fails. Any other set appears whole or not at all. `side_files` says where the data go
    that a bare format cannot hold. With `same_traces`, the old side files still fit, and stay.
    """
    path, side_files = Path(path), side_files or {}
    files = [*side_files.values(), path]
    chosen = require_room(path, overwrite)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with claimed(path) as scratch:
            _require_room_for(files, overwrite)
            if keep_partial and chosen.grows_in_place and not os.path.lexists(path):
                with _opened(chosen, path, provenance) as writer:
                    yield writer
                return
            new = [scratch / f"new{index}" for index in range(len(files))]
            with ExitStack() as stack:
                *others, writer = (
                    stack.enter_context(_opened(chosen, at, provenance)) for at in new
                )
                yield _WithSideFiles(writer, dict(zip(side_files, others, strict=True)))
            _require_room_for(files, overwrite)  # another program may have taken a name meanwhile
            mark_as_side_files(new[:-1], new[-1])
            if chosen.bare and os.path.lexists(path) and not same_traces:
                # The samples go first and come last, so they never stand beside the wrong data.
                stale = old_side_files(path)
                for file in (path, *stale) if stale or side_files else ():
                    file.unlink()
            for file, made in zip(files, new, strict=True):
                _replace(file, made, scratch / "old")
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise LeaklabError(f"Cannot write {path}: {cause}.") from None


def _require_room_for(files: list[Path], overwrite: bool) -> None:
    for file in reversed(files):
        require_room(file, overwrite)


class _WithSideFiles:
    def __init__(self, samples: Writer, others: Mapping[str, Writer]) -> None:
        self._samples, self._others, self.notes = samples, others, samples.notes

    def append(self, batch: TraceBatch) -> None:
        self._samples.append(batch)
        for name, writer in self._others.items():
            writer.append(TraceBatch(batch.first, data_of(batch)[name].reshape(len(batch), -1)))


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
    """A file is replaced in one step. A folder takes two, and `claimed` undoes the first alone."""
    if os.path.lexists(path) and (path.is_dir() or new.is_dir()):
        path.rename(old)
    new.replace(path)
