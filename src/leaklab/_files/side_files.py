"""Plaintexts, ciphertexts, keys and classes that come in a file or an array of their own."""

import os
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from leaklab._errors import InputError
from leaklab._files import formats
from leaklab._files.arrays import Array
from leaklab._files.blobs import Blob, FileBlob
from leaklab._files.contents import Rows
from leaklab._files.in_memory import array_of
from leaklab._files.named_arrays import side_array
from leaklab._files.npy_arrays import is_numpy_or_pickle
from leaklab._files.rows import Strided
from leaklab._files.text.byte_rows import read_byte_rows
from leaklab._read_options import FileOrArray


class SideFile:
    """Its `shape` is None if the file is raw bytes, which only the number of traces divides."""

    def __init__(self, given: FileOrArray, name: str, stack: ExitStack) -> None:
        self._name, self._source = name, _open(given, name, stack)
        self.shape = self._source.shape if isinstance(self._source, Array) else None

    def rows(self, traces: int, *, in_columns: bool) -> Rows:
        if not isinstance(self._source, Array):
            return _raw_rows(self._source, self._name, traces)
        if self._name == "key" and self._source.is_vector:
            return self._source.rows()
        return self._source.per_trace(traces, in_columns=in_columns)


def _open(given: FileOrArray, name: str, stack: ExitStack) -> Array | Blob:
    if not isinstance(given, str | os.PathLike):
        return array_of(f"The array for '{name}'", given)
    path = Path(given)
    blob, suffix = FileBlob(path), path.suffix.lower()
    if suffix == ".bin":
        return blob
    known = formats.by_suffix().get(".npy" if is_numpy_or_pickle(blob) else suffix)
    if known and known.arrays:
        return side_array(known.arrays(path, stack), name, path)
    return Array.of_rows(read_byte_rows(path, name, stack))


def _raw_rows(blob: Blob, name: str, traces: int) -> Rows:
    count = 1 if name == "key" and blob.size in (10, 16, 20, 24, 32) else traces
    if count == 0 or blob.size % count:
        raise InputError(
            f"{blob.name} has {blob.size:,} bytes, which do not divide among {traces:,} traces. "
            "Give one row for each trace."
        )
    size = blob.size // count
    return Strided(blob, 0, size, (count, size), np.dtype(np.uint8))
