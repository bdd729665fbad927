"""Trace sets on disk. A set's extension gives its format."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Protocol

from leaklab._batch import TraceBatch
from leaklab._errors import InputError, LeaklabError
from leaklab._files.npy import NpyWriter
from leaklab._files.zarr_set import ZarrWriter, is_zarr


class Writer(Protocol):
    def append(self, batch: TraceBatch) -> None: ...

    def close(self) -> None:
        """Leaves a valid set with the traces appended so far."""


_WRITERS: dict[str, Callable[[Path, Mapping[str, Any]], Writer]] = {
    ".zarr": ZarrWriter,
    ".npy": NpyWriter,
}


def require_room(path: Path, overwrite: bool) -> None:
    """For use before long work, so that it is not wasted."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot tell the format of {path}. End it in {' or '.join(_WRITERS)}.")
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or pass --overwrite.")
    if path.is_dir() and not is_zarr(path):
        raise InputError(f"{path} is a folder but no trace set, so it stays. Choose another name.")


@contextmanager
def writing(path: Path, provenance: Mapping[str, Any], overwrite: bool) -> Iterator[Writer]:
    """An old set is replaced only once the new one is whole."""
    require_room(path, overwrite)
    create = _WRITERS[path.suffix.lower()]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(path):
            with closing(create(path, provenance)) as writer:
                yield writer
            return
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
            with closing(create(Path(scratch, "new"), provenance)) as writer:
                yield writer
            shutil.move(path, Path(scratch, "old"))
            shutil.move(Path(scratch, "new"), path)
    except OSError as error:
        raise LeaklabError(f"Cannot write {path}: {error.strerror or error}.") from None
