"""Brings samples into the form that the native loops take."""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError

Doubles = NDArray[np.float64]

ALL = slice(None)

_Scalar = TypeVar("_Scalar", bound=np.generic)

_NATIVE_TYPES = tuple(map(np.dtype, ("u1", "i1", "u2", "i2", "f4", "f8")))
_COLUMNS_PER_COPY = 64
_SAMPLES_PER_PART = 1 << 13
_LARGEST_SQUARES = 1e60


def trace_major(samples: NDArray[Any]) -> NDArray[Any]:
    """The samples with each trace contiguous, in a type that the native loops read."""
    dtype = samples.dtype if samples.dtype in _NATIVE_TYPES else np.dtype(np.float64)
    between_traces, between_samples = samples.strides
    if between_samples == samples.itemsize and between_traces >= 0 and samples.flags.aligned:
        return samples.astype(dtype, copy=False)
    # A transposing copy is several times faster in strips that fit the cache.
    copy = np.empty(samples.shape, dtype)
    for start in range(0, samples.shape[1], _COLUMNS_PER_COPY):
        strip = slice(start, start + _COLUMNS_PER_COPY)
        copy[:, strip] = samples[:, strip]
    return copy


def grown(array: NDArray[_Scalar], first: int, last: int = 0) -> NDArray[_Scalar]:
    """The array with zeros added, to at least these lengths of its first and last axes."""
    shape = list(array.shape)
    shape[0] = max(shape[0], first)
    shape[-1] = max(shape[-1], last)
    if tuple(shape) == array.shape:
        return array
    larger = np.zeros(shape, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger


def in_parts(samples: int) -> Iterator[slice]:
    """So few at a time that the steps of a formula stay in the cache."""
    for start in range(0, max(samples, 1), _SAMPLES_PER_PART):
        yield slice(start, start + _SAMPLES_PER_PART)


def members(classes: NDArray[np.uint8]) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """Each class that occurs, with its rows."""
    for number in np.flatnonzero(np.bincount(classes)).tolist():
        yield number, np.flatnonzero(classes == number).astype(np.int64, copy=False)


def ratio(top: Doubles, bottom: NDArray[Any]) -> Doubles:
    """top / bottom, and zero where the bottom is not positive."""
    result = np.zeros(np.broadcast_shapes(top.shape, bottom.shape))
    np.divide(top, bottom, out=result, where=bottom > 0)
    return result


def require_single_precision(squares: Doubles) -> None:
    """Sums of values with such squares may have overflowed a float32 on their way."""
    if not (squares < _LARGEST_SQUARES).all():
        raise InputError("The samples are too large to sum. Scale them down.")
