"""What all results share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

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
        return {"json_version": JSON_VERSION, **_plain(self)}

    def _repr_html_(self) -> str | None:
        from leaklab.reports.html import notebook

        return notebook.as_in_terminal(self)


def _plain(value: object) -> Any:
    match value:
        case Result():
            members = {
                member.name: getattr(value, member.name) for member in fields(value) if member.repr
            }
            return {k: _plain(v) for k, v in members.items() if not isinstance(v, np.ndarray)}
        case Mapping():
            return {key: _plain(member) for key, member in value.items()}
        case list() | tuple():
            return [_plain(member) for member in value]
        case bytes():
            return value.hex()
        case Path() | StrEnum():
            return str(value)
        case float() if math.isinf(value):
            return math.copysign(_INFINITE_T, value)
    return value
