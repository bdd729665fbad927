"""The bare traces-by-samples array, as numpy stores it."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from leaklab._batch import TraceBatch
from leaklab._errors import InputError
from leaklab._files.arrays import Array
from leaklab._files.blobs import FileBlob
from leaklab._files.contents import Contents, Format
from leaklab._files.layout import Layout
from leaklab._files.named_arrays import OPTIONS, contents_of
from leaklab._files.npy_arrays import read_header
from leaklab._read_options import ReadOptions


def _arrays(path: Path, _stack: ExitStack) -> dict[str, Array]:
    array = read_header(FileBlob(path))
    if array.spare_bytes > 0 and not array.dtype.hasobject:
        # Several calls of numpy.save on one file: numpy.load would give the first array alone.
        raise InputError(
            f"{path} has {array.spare_bytes:,} bytes after the array that its header declares, "
            "so traces would be left out. Save all traces as one array."
        )
    return array.arrays("")


def _read(path: Path, options: ReadOptions, stack: ExitStack) -> Contents:
    arrays = _arrays(path, stack)
    return contents_of(arrays, replace(options, array=None) if "" in arrays else options, path)


class _Writer:
    def __init__(self, path: Path, _provenance: Mapping[str, Any]) -> None:
        self._file = path.open("xb")
        self._traces = 0
        self._layout: Layout | None = None
        self.notes: list[str] = []

    def append(self, batch: TraceBatch) -> None:
        if self._layout is None:
            self._layout = Layout.of(batch)
            self._write_header(self._layout)
        self._file.write(np.ascontiguousarray(self._layout.padded(batch, ".npy")).data)
        self._traces += len(batch)

    def close(self, *, complete: bool) -> None:
        with self._file:
            if complete and self._layout:
                self._file.seek(0)
                self._write_header(self._layout)

    def _write_header(self, layout: Layout) -> None:
        """Numpy pads its header so that the first dimension can grow in place."""
        shape = (self._traces, layout.samples)
        header = {"descr": layout.dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(self._file, header)


FORMAT = Format(
    name="npy",
    suffixes=(".npy",),
    read=_read,
    arrays=_arrays,
    signature=rb"\x93NUMPY",
    holds_nothing=True,
    options=OPTIONS,
    create=_Writer,
    bare=True,
)
