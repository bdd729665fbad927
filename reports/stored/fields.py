"""Reads a stored result's fields by their declared types."""

import math
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, TypeAdapter, ValidationError

_T = TypeVar("_T")
_Reader = Callable[[str], NDArray[Any]]

# By the field's name: the type and the number of dimensions.
_ARRAYS: dict[str, tuple[type[np.generic], int]] = {
    "t": (np.float64, 1),
    "mean": (np.float64, 1),
    "t_by_statistic": (np.float64, 2),
    "scores": (np.float64, 2),
    "peak_samples": (np.int64, 2),
    "correlations": (np.float64, 3),
    "snr": (np.float64, 2),
    "values": (np.float32, 2),
    "best": (np.float32, 2),
    "others": (np.float32, 2),
    "steps": (np.int32, 1),
    "sample_cycles": (np.intp, 1),
    "sample_pcs": (np.uint32, 1),
}


def decoded(kind: type[_T], value: Any, read: _Reader) -> _T:
    """Unknown fields are passed over, and missing ones take their defaults.

    Raises ValueError or TypeError if the value is not of the kind.
    """
    try:
        return cast(
            _T, _adapter(cast(Hashable, kind)).validate_python([_with_arrays(value, read)])[0]
        )
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, ["result", *problem["loc"][1:]]))
        raise ValueError(f"{place}: {problem['msg']}") from None


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    # pydantic takes no settings for a bare dataclass, but hands them down from a list.
    config = ConfigDict(arbitrary_types_allowed=True, val_json_bytes="hex")
    return TypeAdapter(list[kind], config=config)


def _with_arrays(value: Any, read: _Reader, name: str = "") -> Any:
    match value:
        case list():
            return [_with_arrays(member, read) for member in value]
        case dict():
            fields = {key: _with_arrays(member, read, key) for key, member in value.items()}
            if "record" in fields:
                fields.pop("report", None)  # a file chooses no path
            if isinstance(fields.get("steps"), np.ndarray):
                _require_code_map(fields)
            return fields
        case str() if name in _ARRAYS and value.endswith(".npy"):
            array, (dtype, dimensions) = read(value), _ARRAYS[name]
            if array.ndim != dimensions or np.isnan(array).any():
                raise ValueError(f"{name} has the wrong shape, or holds NaN")
            return array.astype(dtype, casting="safe", copy=False)
        case float() if math.isnan(value):
            raise ValueError(f"{name} is not a number")
    return value


def _require_code_map(fields: dict[str, Any]) -> None:
    counts = {len(fields[name]) for name in ("pcs", "instructions", "sources", "functions")}
    if len(counts) > 1 or not 0 <= fields["steps"].min() <= fields["steps"].max() < min(counts):
        raise ValueError("its samples and instructions do not match")
