"""MATLAB's .mat: versions 4 to 7 through scipy, and 7.3, which is HDF5."""

import math
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from leaklab._files import hdf5_arrays, matlab_elements
from leaklab._files.arrays import Array, stacked
from leaklab._files.blobs import FileBlob
from leaklab._files.contents import Contents, Format
from leaklab._files.errors import damaged, library_errors
from leaklab._files.in_memory import array_of
from leaklab._files.named_arrays import OPTIONS, contents_of
from leaklab._read_options import ReadOptions


def _arrays(path: Path, stack: ExitStack) -> dict[str, Array]:
    import h5py
    from scipy import io

    size = FileBlob(path).size
    if h5py.is_hdf5(path):
        return hdf5_arrays.arrays_in(hdf5_arrays.open_file(path, stack), path, by_matlab=True)
    with library_errors(path), warnings.catch_warnings():
        warnings.simplefilter("error", io.matlab.MatReadWarning)
        if io.matlab.matfile_version(path, appendmat=False)[0] == 1:
            matlab_elements.require_sound(path.read_bytes())
        elif any(
            math.prod(shape) > size
            for _, shape, kind in io.whosmat(path, appendmat=False)
            if kind != "sparse"
        ):
            raise damaged(path, "it declares more values than it has bytes")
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
    arrays = _arrays(path, stack)
    if (interval := arrays.get("Tinterval")) and interval.is_numeric and interval.size == 1:
        seconds = float(f"{interval.rows().read(range(1)).item():.7g}")
        stated = {"origin": "measured", "scope": "PicoScope", "x_scale": seconds}
        for channel in arrays.keys() & set("ABCDEFGH"):
            arrays[channel] = replace(arrays[channel], provenance=stated | {"channel": channel})
    return contents_of(arrays, options, path)


FORMAT = Format(
    name="matlab",
    suffixes=(".mat",),
    narrows_types=True,
    read=_read,
    arrays=_arrays,
    signature=b"MATLAB",
    options=OPTIONS,
)
