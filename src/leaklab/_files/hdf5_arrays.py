"""The arrays of an HDF5 file, whoever laid it out."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError
from leaklab._files import limits
from leaklab._files.arrays import Array, sliced, stacked
from leaklab._files.blobs import FileBlob
from leaklab._files.contents import Rows
from leaklab._files.errors import damaged, foreign, library_errors
from leaklab._files.in_memory import array_of
from leaklab._files.naming import standard_name
from leaklab._interrupts import interrupts_held

# Attributes by the conventions of netCDF and of Keysight's scopes, and their keys in a provenance.
_SCALES = {
    "units": "unit",
    "unit": "unit",
    "scale_factor": "y_scale",
    "add_offset": "y_offset",
    "YInc": "y_scale",
    "YOrg": "y_offset",
    "XInc": "x_scale",
}
_MATLAB_NUMBERS = ("double", "single", "logical", "int", "uint", "cell")


def open_file(path: Path, stack: ExitStack) -> Any:
    import h5py

    FileBlob(path).head(1)  # the system's reason for a refusal is clearer than HDF5's
    if not h5py.is_hdf5(path):
        raise foreign(path, "an HDF5 file")
    with library_errors(path):
        try:
            return stack.enter_context(h5py.File(path, "r", locking="best-effort"))
        except OSError as error:
            if isinstance(error, BlockingIOError) or "already open" in str(error):
                raise InputError(
                    f"{path} is open in another program, or that program crashed. "
                    "Close it there, or repair it with `h5clear -s`."
                ) from None
            if "truncated" in str(error):
                raise damaged(path, "it is truncated") from None
            raise


def arrays_in(file: Any, path: Path, *, by_matlab: bool = False) -> dict[str, Array]:
    """Also each field of an array of records, and attributes with names such as "key"."""
    import h5py

    arrays: dict[str, Array] = {}
    by_matlab |= FileBlob(path).head(6) == b"MATLAB"

    def visit(name: str, member: Any) -> None:
        if by_matlab and name.startswith("#"):  # what cells and objects refer to
            return
        for attribute in filter(standard_name, member.attrs):
            place = f"{name}/{attribute}".lstrip("/")
            arrays[place] = array_of(f"{place} in {path}", member.attrs[attribute])
        if not isinstance(member, h5py.Dataset) or member.shape is None:
            return
        if by_matlab or "MATLAB_class" in member.attrs:
            arrays[name] = _of_matlab(member, f"{name} in {path}")
        elif member.dtype.names and member.ndim == 1:
            for field in member.dtype.names:
                arrays[f"{name}/{field}"] = _array(member, f"{name}/{field} in {path}", field)
        else:
            arrays[name] = _array(member, f"{name} in {path}")

    with library_errors(path):
        visit("", file)
        file.visititems(visit)
        for name in file:  # a visit passes over links
            link = file.get(name, getlink=True)
            if not isinstance(link, h5py.HardLink) and isinstance(file.get(name), h5py.Dataset):
                if isinstance(link, h5py.SoftLink):
                    arrays.pop(link.path.lstrip("/"), None)
                visit(name, file[name])
    return arrays


def _array(dataset: Any, name: str, field: str | None = None) -> Array:
    dtype = dataset.dtype[field] if field else dataset.dtype
    source = dataset.fields(field) if field else dataset

    def take(part: tuple[slice, ...]) -> NDArray[Any]:
        with interrupts_held(), library_errors(name):
            values: NDArray[Any] = source[part[: dataset.ndim]]
        return values if len(part) <= dataset.ndim else values[:, part[1]]

    def checked(rows: Callable[[], Rows]) -> Rows:
        with library_errors(name):
            _require_stored(dataset, name)
        return rows()

    array = sliced(name, (*dataset.shape, *dtype.shape), dtype.base, take)
    return replace(
        array,
        rows=lambda: checked(array.rows),
        columns=lambda: checked(array.columns),
        chunks=(*(dataset.chunks or ()), 1, 1)[:2],
        provenance=dict(_scales(dataset.attrs)),
    )


def _scales(attributes: Any) -> Iterator[tuple[str, str | float]]:
    for name in _SCALES.keys() & set(attributes):
        if (values := np.asarray(attributes[name])).size == 1:
            value = values.item()
            if isinstance(value, bytes | str):
                yield _SCALES[name], value if isinstance(value, str) else value.decode("latin-1")
            elif isinstance(value, int | float):
                yield _SCALES[name], float(value)


def _of_matlab(dataset: Any, name: str) -> Array:
    """MATLAB stores columns first, so HDF5 sees each matrix transposed."""
    import h5py

    array = replace(_array(dataset, name).turned(), any_way=True)
    kind = np.asarray(dataset.attrs.get("MATLAB_class", "double")).astype(str).item()
    is_whole = "MATLAB_empty" not in dataset.attrs and "MATLAB_sparse" not in dataset.parent.attrs
    if not is_whole or not kind.startswith(_MATLAB_NUMBERS):
        return replace(array, dtype=np.dtype(str), rows=lambda: _refuse(name), any_way=False)
    if h5py.check_ref_dtype(dataset.dtype) and array.is_vector:  # cells, or a field of structs
        _require_stored(dataset, name)
        cells = [dataset.file[reference] for reference in dataset[()].flat]
        if all(isinstance(cell, h5py.Dataset) and cell.dtype.kind in "biuf" for cell in cells):
            vectors = [_of_matlab(cell, f"{name}, cell {at}") for at, cell in enumerate(cells, 1)]
            if vectors and all(vector.is_vector and vector.is_numeric for vector in vectors):
                return stacked(name, vectors)
    return array


def _refuse(name: str) -> Rows:
    raise InputError(f"{name} is no full matrix of numbers. Name the traces with --array NAME.")


def _require_stored(dataset: Any, name: str) -> None:
    """HDF5 reads whatever was never written as zeros, which would pass for quiet traces."""
    if dataset.is_virtual or dataset.external:
        raise InputError(f"{name} refers to other files. Copy the data in with `h5repack`.")
    if dataset.chunks:
        chunk_bytes = math.prod(dataset.chunks) * dataset.dtype.itemsize
        limits.require_at_most(limits.MAX_CHUNK_BYTES, chunk_bytes, "bytes per chunk", name)
        counts = (
            -(-size // step) for size, step in zip(dataset.shape, dataset.chunks, strict=True)
        )
        whole = dataset.id.get_num_chunks() >= math.prod(counts)
    else:
        whole = dataset.id.get_storage_size() >= math.prod(dataset.shape)
    if not whole:
        raise InputError(
            f"{name} declares the shape {dataset.shape}, but not all of it was ever written. "
            "Resize it to the traces that were."
        )
