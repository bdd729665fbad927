"""A user's own target: a Python function of the data and one guess."""

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leaklab._errors import InputError
from leaklab.analysis.targets.base import AttackTarget, Values, byte_model

TargetFunction = Callable[[Values, int], ArrayLike]

_GUESSES = 256
_MAX_PARTS = 256


def load_function(text: str) -> TargetFunction:
    """From FILE.py:FUNCTION."""
    file, _, name = text.rpartition(":")
    if not Path(file).is_file():
        raise InputError(
            f"The target's file '{file or text}' does not exist. Give FILE.py:FUNCTION."
        )
    try:
        function = runpy.run_path(file).get(name)
    except (Exception, SystemExit) as error:
        raise InputError(f"{file} failed to load: {error!r}. Correct it.") from None
    if not callable(function):
        raise InputError(f"{file} has no function '{name}'. Give FILE.py:FUNCTION.")
    return function  # type: ignore[no-any-return]


class Custom(AttackTarget):
    """The model `value` takes the function's numbers as they are. The others take bytes."""

    data = None

    def __init__(self, function: TargetFunction, model: str | None, example: Values) -> None:
        self._function, self.model = function, model or "hw"
        self.name = getattr(function, "__name__", "function")
        self._tables = None if self.model == "value" else byte_model(self.model, "value")
        self.key_bytes = self._call(example, 0, None).shape[1]
        self.shape = (self.key_bytes, 1 if self._tables is None else len(self._tables), _GUESSES)

    def hypotheses(self, values: Values) -> NDArray[Any]:
        found = np.stack([self._call(values, g, self.key_bytes) for g in range(_GUESSES)], axis=2)
        if self._tables is None:
            return found[:, :, None]
        return np.stack([table[found] for table in self._tables], axis=2)

    def _call(self, values: Values, guess: int, parts: int | None) -> NDArray[Any]:
        if not values:
            raise InputError(f"There is no data to give {self.name}. Pass --plaintexts FILE.")
        traces = len(next(iter(values.values())))
        try:
            result = np.asarray(self._function({k: v.copy() for k, v in values.items()}, guess))
        except (Exception, SystemExit) as error:
            raise InputError(
                f"The target {self.name} raised {error!r}. It gets a dict of (traces, bytes) "
                f"arrays, here {', '.join(values)}, and a guess from 0 to 255."
            ) from None
        shape, result = result.shape, result[:, None] if result.ndim == 1 else result
        allowed = range(1, _MAX_PARTS + 1) if parts is None else (parts,)
        if result.ndim != 2 or len(result) != traces or result.shape[1] not in allowed:
            raise InputError(
                f"The target {self.name} returned shape {shape} for {traces} traces. Return "
                f"(traces,) or (traces, parts), always with the same parts, at most {_MAX_PARTS}."
            )
        if result.dtype.kind not in "biuf" or not np.isfinite(result).all():
            raise InputError(f"The target {self.name} must return finite real numbers.")
        if self._tables is None:
            return result
        if result.dtype.kind == "f" or result.min() < 0 or result.max() > 255:
            raise InputError(
                f"The model {self.model} takes bytes, and {self.name} returned other numbers. "
                "Use --model value to correlate with them as they are."
            )
        return result.astype(np.uint8)
