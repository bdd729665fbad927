"""Arrays that a program hands over in place of a file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from leaklab._errors import InputError
from leaklab._files.arrays import Array, sliced


def array_of(name: str, values: Any) -> Array:
    """A memory map or an HDF5 dataset stays where it is. Batches are copies."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values. Fill them in, or remove their traces.")
    if isinstance(values, bytes):
        values = bytearray(values)
    elif isinstance(values, list | tuple):
        values = [bytearray(row) if isinstance(row, bytes) else row for row in values]
    is_sliceable = isinstance(getattr(values, "dtype", None), np.dtype) and hasattr(values, "shape")
    if not is_sliceable or len(values.shape) < 2:
        try:
            values = np.asarray(values)
        except ValueError:
            raise InputError(f"The rows of {name} differ in length. Cut them to one.") from None
    return sliced(name, tuple(values.shape), values.dtype, lambda part: np.array(values[part]))


def arrays_of(given: object) -> dict[str, Array]:
    if isinstance(given, Mapping):
        return {str(name): array_of(f"'{name}'", values) for name, values in given.items()}
    array = array_of("The array", given)
    if not array.shape:
        raise InputError(
            f"Traces are a path, an array, or a dict of arrays, and not {type(given).__name__}."
        )
    if fields := array.dtype.names:
        return arrays_of({name: np.asarray(given)[name] for name in fields})
    return {"traces": array}
