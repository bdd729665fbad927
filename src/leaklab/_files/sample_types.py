"""The type of samples whose file does not state it, or states it wrongly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import unknown_name
from leaklab._files.contents import Rows

_TYPES = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64")
_EXAMINED_SAMPLES = 1 << 20


def named_type(name: str) -> np.dtype[Any]:
    if name not in _TYPES:
        raise unknown_name("--sample-type", name, _TYPES)
    return np.dtype(name).newbyteorder("<")


def first_traces(samples: Rows) -> NDArray[Any]:
    traces, width = samples.shape
    return samples.read(range(min(traces, max(2, _EXAMINED_SAMPLES // max(1, width)))))


def other_sign(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(f"<{'u' if dtype.kind == 'i' else 'i'}{dtype.itemsize}")


def crowds_at_both_ends(codes: NDArray[Any]) -> bool:
    """As values do that cross the end of their type's range, and come back at the other."""
    low, high = _near_the_ends(codes)
    in_the_middle = sum(_near_the_ends(codes.view(other_sign(codes.dtype))))
    return min(low, high) > 0 and low + high > max(16, 4 * in_the_middle)


def plainly_wraps(codes: NDArray[Any]) -> bool:
    """With the other sign they fit and vary far less. A clipped signal piles up at the ends."""
    other, bounds = codes.view(other_sign(codes.dtype)), np.iinfo(codes.dtype)
    at_the_ends = np.count_nonzero((codes == bounds.min) | (codes == bounds.max))
    return bool(
        crowds_at_both_ends(codes)
        and min(_near_the_ends(other)) == 0
        and 2 * at_the_ends < sum(_near_the_ends(codes))
        and 2 * other.var(axis=0).sum() < codes.var(axis=0).sum()
    )


def _near_the_ends(codes: NDArray[Any]) -> tuple[int, int]:
    bounds = np.iinfo(codes.dtype)
    margin = (bounds.max - bounds.min) // 16
    return int((codes <= bounds.min + margin).sum()), int((codes >= bounds.max - margin).sum())
