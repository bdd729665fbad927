"""Plaintexts, keys and classes that come in a file of their own."""

from contextlib import ExitStack
from pathlib import Path

from leaklab._files.blobs import FileBlob
from leaklab._files.contents import Rows
from leaklab._files.npy_arrays import read_header


def read_side_file(path: Path, name: str, traces: int, stack: ExitStack) -> Rows:
    return read_header(FileBlob(path)).rows()
