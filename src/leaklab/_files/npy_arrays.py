"""An array in numpy's format, wherever it is stored. Nothing is ever unpickled."""

import io
import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from leaklab._errors import InputError
from leaklab._files.archives import Archive
from leaklab._files.blobs import Blob
from leaklab._files.contents import Rows
from leaklab._files.errors import foreign, library_errors, truncated
from leaklab._files.rows import Strided, column_major, table_shape

# Numpy itself refuses a header of more than 10,000 bytes.
_HEAD_BYTES = 16 << 10
_PICKLE_STARTS = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))


@dataclass(frozen=True)
class NpyArray:
    blob: Blob
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    fortran_order: bool

    @property
    def spare_bytes(self) -> int:
        return self.blob.size - self.offset - math.prod(self.shape) * self.dtype.itemsize

    def rows(self) -> Rows:
        if self.dtype.hasobject:
            raise _pickled(self.blob.name)
        if self.spare_bytes < 0:
            raise truncated(self.blob.name, self.blob.size - self.spare_bytes, self.blob.size)
        shape = table_shape(self.blob.name, self.shape)
        if self.fortran_order and min(shape) > 1:
            return column_major(self.blob, self.offset, shape, self.dtype)
        return Strided(self.blob, self.offset, shape[1] * self.dtype.itemsize, shape, self.dtype)


def read_header(blob: Blob) -> NpyArray:
    start = blob.head(_HEAD_BYTES)
    if start.startswith(_PICKLE_STARTS):
        raise _pickled(blob.name)
    if not start.startswith(np.lib.format.MAGIC_PREFIX):
        raise foreign(blob.name, "a numpy .npy file")
    head = io.BytesIO(start)
    with library_errors(blob.name), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # numpy warns about files from Python 2, and reads them
        if np.lib.format.read_magic(head) == (1, 0):
            shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(head)
        else:
            shape, fortran_order, dtype = np.lib.format.read_array_header_2_0(head)
        if min(shape, default=0) < 0:
            raise ValueError(f"its header declares the shape {shape}")
    return NpyArray(blob, head.tell(), shape, dtype, fortran_order)


def is_numpy_or_pickle(blob: Blob) -> bool:
    return blob.head(8).startswith((np.lib.format.MAGIC_PREFIX, *_PICKLE_STARTS))


def array_names(archive: Archive) -> list[str]:
    return [name.removesuffix(".npy") for name in archive.names if name.endswith(".npy")]


def _pickled(name: str) -> InputError:
    return InputError(
        f"{name} holds a pickle, which could run code, so it is never loaded. "
        "Save the values as a plain numeric array with rows of equal length."
    )
