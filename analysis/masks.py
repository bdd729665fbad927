"""The masks that a profiling set knows, and the probability of a value from those of its shares."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft, linalg

from leaklab._batch import share_name
from leaklab._errors import InputError, unknown_name
from leaklab.analysis.arrays import Doubles
from leaklab.analysis.targets.base import AttackTarget, Values, word_type
from leaklab.analysis.targets.custom import load_function
from leaklab.analysis.targets.mlkem import BaseMultiplication

MaskFunction = Callable[[Values], ArrayLike]

MAX_MASKS = 7


@dataclass(frozen=True)
class Mask:
    name: str
    function: MaskFunction
    reads: tuple[str, ...] = ()

    @staticmethod
    def of(given: str | MaskFunction, sizes: Mapping[str, int], target: AttackTarget) -> "Mask":
        """From a function, FILE.py:FUNCTION, or terms NAME, NAME:N or NAME:START:STOP with ^."""
        if not isinstance(given, str):
            return Mask(getattr(given, "__name__", "function"), given)
        if ".py:" in given:
            return Mask(given, load_function(given))
        kind = word_type(target.classes)
        terms = [_term(text, sizes, kind.itemsize) for text in given.split("^")]

        def combined(values: Values) -> ArrayLike:
            words = (np.ascontiguousarray(values[name][:, part]).view(kind) for name, part in terms)
            return reduce(np.bitwise_xor, words)

        return Mask(given, combined, tuple(name for name, _ in terms))

    def __call__(self, values: Values, target: AttackTarget) -> NDArray[Any]:
        """(traces, parts), or (traces, 1) if all parts have the same."""
        traces, parts = len(next(iter(values.values()))), target.shape[0]
        try:
            found = np.asarray(self.function(values))
        except (Exception, SystemExit) as error:
            raise InputError(f"The mask {self.name} raised {error!r}. Correct it.") from None
        found = found[:, None] if found.ndim == 1 else found
        if found.shape not in ((traces, 1), (traces, parts)):
            raise InputError(
                f"The mask {self.name} has the shape {found.shape} for {traces} traces. Give one "
                f"value a trace, as NAME:N does, or one for each of the {parts} parts, as "
                "NAME:START:STOP does."
            )
        if found.dtype.kind not in "biu" or found.min() < 0 or found.max() >= target.classes:
            raise InputError(f"The mask {self.name} must be whole numbers below {target.classes}.")
        return found.astype(word_type(target.classes))


def _term(text: str, sizes: Mapping[str, int], width: int) -> tuple[str, slice]:
    found = re.fullmatch(r"\s*(.+?)(?::(\d{1,9}))?(?::(\d{1,9}))?\s*", text)
    if not found or found[1] not in sizes:
        raise unknown_name("mask", found[1] if found else text, [*sizes, "FILE.py:FUNCTION"])
    name, start, words = found[1], int(found[2] or 0), sizes[found[1]] // width
    stop = int(found[3] or (start + 1 if found[2] else words))
    if not start < stop <= words:
        raise InputError(f"The mask {text} is outside {name}, which has {words} values.")
    return name, slice(start * width, stop * width)


def stored_masks(sizes: Mapping[str, int]) -> list[str]:
    """Those of AES's first S-box inputs, in a set that has the shares of key and plaintext."""
    masks = []
    for number in range(1, MAX_MASKS + 1):
        names = [share_name(name, number) for name in ("key", "plaintext")]
        masks.append("^".join(f"{name}:0:16" for name in names if name in sizes))
    return list(filter(None, masks))


def product_masks(sizes: Mapping[str, int]) -> list[MaskFunction]:
    """Those of ML-KEM's products, in a set that has the shares of the key."""

    def mask(name: str) -> MaskFunction:
        def product(values: Values) -> ArrayLike:
            return BaseMultiplication(None).true_intermediates(values, values[name])

        product.__name__ = f"{name} * u"
        return product

    names = (share_name("key", number) for number in range(1, MAX_MASKS + 1))
    return [mask(name) for name in names if name in sizes]


def shares_of(
    value: NDArray[Any], masks: Sequence[NDArray[Any]], target: AttackTarget
) -> list[NDArray[Any]]:
    """The masked value, and then the masks."""
    for mask in masks:
        if target.shares_add:
            value = ((value.astype(np.int32) - mask) % target.classes).astype(mask.dtype)
        else:
            value = value ^ mask
    return [value, *masks]


def joined(shares: Sequence[Doubles], *, add: bool) -> Doubles:
    """From the probabilities of each share, as (traces, classes), those of the value."""
    if add:
        spectrum = reduce(np.multiply, (fft.rfft(share) for share in shares))
        return np.asarray(fft.irfft(spectrum, shares[0].shape[1]))
    product = reduce(np.multiply, map(_walsh_hadamard, shares))
    return np.asarray(_walsh_hadamard(product) / product.shape[1])


def _walsh_hadamard(rows: Doubles) -> Doubles:
    """Of 256 values, as one transform of each nibble."""
    matrix = _hadamard()
    lower = rows.reshape(-1, len(matrix)) @ matrix
    return (matrix @ lower.reshape(len(rows), *matrix.shape)).reshape(rows.shape)


@cache
def _hadamard() -> Doubles:
    return np.asarray(linalg.hadamard(16), np.float64)
