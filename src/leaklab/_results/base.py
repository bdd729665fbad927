"""What all results share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

JSON_VERSION = 1

# JSON has no infinity. |t| is infinite where both classes are constant and differ.
_INFINITE_T = 1e9


class Verdict(StrEnum):
    LEAK = "leak"
    NO_LEAK_DETECTED = "no-leak-detected"
    INVALID = "invalid"


@dataclass(frozen=True, kw_only=True)
class Result:
    def to_json(self) -> dict[str, Any]:
        """The fields as plain dicts, lists, strings and finite numbers, without the arrays."""
        return {"json_version": JSON_VERSION, **serialised(self)}

    def _repr_html_(self) -> str | None:
        from leaklab.reports.html import notebook

        return notebook.as_in_terminal(self)


def serialised(value: object, arrays: dict[str, NDArray[Any]] | None = None) -> Any:
    """As JSON values. For a result file, `arrays` takes the arrays, and nothing is left out."""
    match value:
        case np.ndarray() if arrays is not None:
            arrays[name := f"{len(arrays)}.npy"] = value
            return name
        case Mapping():
            return {key: serialised(member, arrays) for key, member in value.items()}
        case list() | tuple():
            return [serialised(member, arrays) for member in value]
        case bytes():
            return value.hex()
        case Path() | StrEnum():
            return str(value)
        case float() if math.isinf(value):
            return math.copysign(_INFINITE_T, value) if arrays is None else str(float(value))
        case _ if is_dataclass(value):
            names = (member.name for member in fields(value) if member.repr or arrays is not None)
            return {name: serialised(getattr(value, name), arrays) for name in names}
    return value
