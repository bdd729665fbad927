"""A user's own target: a Python function of the data and one guess."""

import runpy
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leaklab._errors import InputError
from leaklab._options import whole_number
from leaklab.analysis.aes import Bytes
from leaklab.analysis.targets.base import AttackTarget, Values, model_tables, word_type

TargetFunction = Callable[[Values, int], ArrayLike]

_BYTE_VALUES = 256
_MAX_PARTS, _MAX_VALUES, _MAX_GUESSES_IN_ALL = 256, 1 << 16, 1 << 20


def load_function(text: str) -> Callable[..., ArrayLike]:
    """From FILE.py:FUNCTION."""
    file, _, name = text.rpartition(":")
    if not Path(file).is_file():
        raise InputError(f"The file '{file or text}' does not exist. Give FILE.py:FUNCTION.")
    try:
        function = runpy.run_path(file).get(name)
    except (Exception, SystemExit) as error:
        raise InputError(f"{file} failed to load: {error!r}. Correct it.") from None
    if not callable(function):
        raise InputError(f"{file} has no function '{name}'. Give FILE.py:FUNCTION.")
    return function  # type: ignore[no-any-return]


class Custom(AttackTarget):
    """The model `value` takes the function's numbers as they are. The others take whole ones.

    The function's attributes `guesses` and `modulus` widen those from bytes.
    """

    data = None

    def __init__(self, function: TargetFunction, model: str | None, example: Values) -> None:
        self._function, self.model = function, model or "hw"
        self.name = getattr(function, "__name__", "function")
        guesses, self.classes = (
            whole_number(
                f"{self.name}.{name}", getattr(function, name, _BYTE_VALUES), 2, _MAX_VALUES
            )
            for name in ("guesses", "modulus")
        )
        self.shares_add = hasattr(function, "modulus")
        self._tables = None
        if self.model != "value":
            self._tables = model_tables(self.model, "value", values=self.classes)
        self._guesses = guesses
        parts = self._call(example, 0, None).shape[1]
        self.key_sizes = (parts * word_type(guesses).itemsize,)
        self.shape = (parts, 1 if self._tables is None else len(self._tables), guesses)
        if np.prod(self.shape) > _MAX_GUESSES_IN_ALL:
            raise InputError(
                f"{self.name} has {np.prod(self.shape):,} hypotheses over its parts, models and "
                f"guesses, and the limit is {_MAX_GUESSES_IN_ALL:,}. Attack fewer parts at a time."
            )

    def hypotheses(self, values: Values) -> NDArray[Any]:
        found = self.intermediates(values)
        if self._tables is None:
            return found[:, :, None]
        return np.stack([table[found] for table in self._tables], axis=2)

    def intermediates(self, values: Values) -> NDArray[Any]:
        return np.stack([self.under(values, guess) for guess in range(self._guesses)], axis=2)

    def true_intermediates(self, values: Values, keys: Bytes) -> NDArray[Any]:
        guesses = np.ascontiguousarray(keys).view(word_type(self._guesses))
        found = np.empty(guesses.shape, word_type(self.classes))
        for guess in np.unique(guesses).tolist():
            is_right = guesses == guess
            rows = is_right.any(axis=1)
            chosen = {name: column[rows] for name, column in values.items()}
            found[is_right] = self.under(chosen, guess)[is_right[rows]]
        return found

    def under(self, values: Values, guess: int) -> NDArray[Any]:
        return self._call(values, guess, self.shape[0])

    def _call(self, values: Values, guess: int, parts: int | None) -> NDArray[Any]:
        if not values:
            raise InputError(f"There is no data to give {self.name}. Pass --plaintexts FILE.")
        traces = len(next(iter(values.values())))
        try:
            result = np.asarray(self._function({k: v.copy() for k, v in values.items()}, guess))
        except (Exception, SystemExit) as error:
            raise InputError(
                f"The target {self.name} raised {error!r}. It gets a dict of (traces, bytes) "
                f"arrays, here {', '.join(values)}, and in an attack a guess from 0 to "
                f"{self._guesses - 1}."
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
        if result.dtype.kind == "f" or result.min() < 0 or result.max() >= self.classes:
            raise InputError(
                f"{self.name} returned other numbers than whole ones below {self.classes}. Give "
                "it the attribute `modulus`, or use --model value to correlate with them as they "
                "are."
            )
        return result.astype(word_type(self.classes))


def labels_from(function: Callable[[Values], ArrayLike], example: Values) -> Custom:
    """A function of the data alone, as a target whose guess 0 gives its values."""

    @wraps(function)
    def unguessed(values: Values, _guess: int) -> ArrayLike:
        return function(values)

    return Custom(unguessed, None, example)
