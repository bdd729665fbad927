"""An array in numpy's format, wherever it is stored. Nothing is ever unpickled."""

import io
import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leaklab._errors import InputError
from leaklab._files.arrays import Array
from leaklab._files.blobs import Blob
from leaklab._files.contents import Rows
from leaklab._files.errors import foreign, library_errors, truncated
from leaklab._files.rows import Strided, column_major, table_shape, transposed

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
        self._require_readable()
        shape = table_shape(self.blob.name, self.shape)
        if self.fortran_order and min(shape) > 1:
            return column_major(self.blob, self.offset, shape, self.dtype)
        return Strided(self.blob, self.offset, shape[1] * self.dtype.itemsize, shape, self.dtype)

    def arrays(self, name: str) -> dict[str, Array]:
        """Itself, or the fields of its records."""
        if not self.dtype.fields or len(self.shape) != 1 or self.dtype.hasobject:
            turned = replace(self, shape=self.shape[::-1], fortran_order=not self.fortran_order)
            rows, columns = self.rows, turned.rows
            where, shape, dtype = self.blob.name, self.shape, self.dtype
            return {name: Array(name=where, shape=shape, dtype=dtype, rows=rows, columns=columns)}
        self._require_readable()
        return {
            f"{name}/{field}".lstrip("/"): self._field(field, dtype, offset)
            for field, (dtype, offset, *_) in self.dtype.fields.items()
        }

    def _field(self, field: str, dtype: np.dtype[Any], offset: int) -> Array:
        name, shape = f"{field} in {self.blob.name}", (*self.shape, *dtype.shape)

        def rows() -> Rows:
            table = table_shape(name, shape)
            return Strided(self.blob, self.offset + offset, self.dtype.itemsize, table, dtype.base)

        return Array(
            name=name, shape=shape, dtype=dtype.base, rows=rows, columns=lambda: transposed(rows())
        )

    def _require_readable(self) -> None:
        if self.dtype.hasobject:
            raise _pickled(self.blob.name)
        if self.spare_bytes < 0:
            raise truncated(self.blob.name, self.blob.size - self.spare_bytes, self.blob.size)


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


def _pickled(name: str) -> InputError:
    return InputError(
        f"{name} holds a pickle, which could run code, so it is never loaded. "
        "Save the values as a plain numeric array with rows of equal length."
    )
