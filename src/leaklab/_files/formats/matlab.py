"""MATLAB's .mat: versions 4 to 7 through scipy, and 7.3, which is HDF5."""

import math
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from leaklab._files import hdf5_arrays
from leaklab._files.arrays import Array, stacked
from leaklab._files.blobs import FileBlob
from leaklab._files.contents import Contents, Format
from leaklab._files.errors import damaged, library_errors
from leaklab._files.in_memory import array_of
from leaklab._files.named_arrays import OPTIONS, contents_of
from leaklab._read_options import ReadOptions

# Deflate cannot do better.
_MOST_VALUES_PER_BYTE = 1032


def _arrays(path: Path, stack: ExitStack) -> dict[str, Array]:
    import h5py
    from scipy import io

    size = FileBlob(path).size
    if h5py.is_hdf5(path):
        return hdf5_arrays.arrays_in(hdf5_arrays.open_file(path, stack), path, by_matlab=True)
    with library_errors(path), warnings.catch_warnings():
        warnings.simplefilter("error", io.matlab.MatReadWarning)
        for name, shape, kind in io.whosmat(path, appendmat=False):
            if kind != "sparse" and math.prod(shape) > size * _MOST_VALUES_PER_BYTE:
                raise damaged(path, f"{name!r} declares the shape {shape}")
        variables = io.loadmat(path, appendmat=False)
        return {
            place: array
            for name, value in variables.items()
            if not name.startswith("__")
            for place, array in _members(name, value, path)
        }


def _members(name: str, value: Any, path: Path) -> Iterator[tuple[str, Array]]:
    """A struct gives its fields. Cells, or an array of structs, give one row each."""
    where = f"{name} in {path}"
    if not isinstance(value, np.ndarray):
        yield name, array_of(where, None)
    elif value.dtype.names:
        for field in value.dtype.names:
            inner = value[field].item() if value.size == 1 else value[field]
            yield from _members(f"{name}/{field}", inner, path)
    elif value.dtype.hasobject and value.size in value.shape and value.size:
        cells = [array_of(f"{where}, cell {at}", cell) for at, cell in enumerate(value.flat, 1)]
        are_rows = all(cell.is_numeric and cell.is_vector for cell in cells)
        yield name, stacked(where, cells) if are_rows else array_of(where, value)
    else:
        yield name, replace(array_of(where, value), any_way=True)


def _read(path: Path, options: ReadOptions, stack: ExitStack) -> Contents:
    return contents_of(_arrays(path, stack), options, path)


FORMAT = Format(
    name="matlab",
    suffixes=(".mat",),
    read=_read,
    arrays=_arrays,
    signature=b"MATLAB",
    options=OPTIONS,
)
