"""Plaintexts, ciphertexts, keys and classes that come in a file of their own."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from leaklab._errors import InputError
from leaklab._files.archives import Archive
from leaklab._files.blobs import Blob, FileBlob
from leaklab._files.contents import Rows
from leaklab._files.naming import standard_name
from leaklab._files.npy_arrays import array_names, is_numpy_or_pickle, read_header
from leaklab._files.rows import Strided
from leaklab._files.text.byte_rows import read_byte_rows


def read_side_file(path: Path, name: str, traces: int, stack: ExitStack) -> Rows:
    blob, suffix = FileBlob(path), path.suffix.lower()
    if suffix == ".npz":
        return read_header(_named_array(Archive(path, stack), name)).rows()
    if suffix == ".bin":
        return _raw_rows(blob, name, traces)
    if suffix == ".npy" or is_numpy_or_pickle(blob):
        return read_header(blob).rows()
    return read_byte_rows(path, name, stack)


def _named_array(archive: Archive, name: str) -> Blob:
    names = array_names(archive)
    found = [array for array in names if name in (array, standard_name(array))] or names
    if len(found) != 1:
        raise InputError(
            f"Cannot tell which array of {archive.file.name} to read. "
            f"It has: {', '.join(names[:20]) or 'none'}. Call one '{name}'."
        )
    return archive.member(f"{found[0]}.npy")


def _raw_rows(blob: Blob, name: str, traces: int) -> Rows:
    count = 1 if name == "key" and blob.size in (10, 16, 20, 24, 32) else traces
    if count == 0 or blob.size % count:
        raise InputError(
            f"{blob.name} has {blob.size:,} bytes, which do not divide among {traces:,} traces. "
            "Give one row for each trace."
        )
    size = blob.size // count
    return Strided(blob, 0, size, (count, size), np.dtype(np.uint8))
