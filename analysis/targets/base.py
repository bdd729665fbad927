"""What a target provides, and the models that turn a value into the leakage expected of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError, unknown_name
from leaklab.analysis.aes import Bytes
from leaklab.analysis.arrays import Doubles
from leaklab.analysis.standing import Attacks

Values = Mapping[str, Bytes]


def model_tables(name: str, *of_weight: str, values: int = 256) -> Bytes:
    """(models, values). A target may have more names for a Hamming weight, as a distance is one."""
    bits = (np.arange(values) >> np.arange((values - 1).bit_length())[:, None] & 1).astype(np.uint8)
    weights = bits.sum(axis=0, keepdims=True, dtype=np.uint8)
    known = {"hw": weights, "bits": bits} | {f"bit{k}": row[None] for k, row in enumerate(bits)}
    known |= dict.fromkeys(of_weight, weights)
    if name not in known:
        raise unknown_name("model", name, known)
    return np.asarray(known[name])


def word_type(values: int) -> np.dtype[Any]:
    """How numbers below `values` lie in a key, an input or a mask."""
    return np.dtype("u1" if values <= 256 else "<u2")


class AttackTarget(ABC):
    """A key is attacked in parts. Each part has some guesses, and each guess some models.

    `fits` are each guess's log-likelihood, as (parts, guesses).
    """

    name: str
    model: str
    data: str | None
    """The input or output that the hypotheses depend on."""
    data_bytes: int = 16
    shape: tuple[int, int, int]
    """Parts, models and guesses."""
    key_sizes: tuple[int, ...] = (16,)
    """The bytes that the key may have."""
    classes: int = 256
    """How many values the attacked intermediate takes."""
    shares_add: bool = False
    """Its shares add up modulo `classes`. Otherwise they are combined by XOR."""
    xor_tables: Bytes | None = None
    """If set, hypotheses are xor_tables[model, labels[part] ^ guess], which is far faster."""

    @abstractmethod
    def hypotheses(self, values: Values) -> NDArray[Any]:
        """(traces, parts, models, guesses)"""

    def correlate(self, attack: Callable[["AttackTarget"], Attacks]) -> Attacks:
        """For a target that CPA takes in several steps, each with hypotheses of its own."""
        return attack(self)

    def labels(self, values: Values) -> Bytes:
        return values[self.data or ""]

    def intermediates(self, values: Values) -> NDArray[Any]:
        """(traces, parts, guesses): the attacked value under each guess."""
        raise self._no_templates()

    def true_intermediates(self, values: Values, keys: Bytes) -> NDArray[Any]:
        """(traces, parts): the attacked value under each trace's own key."""
        raise self._no_templates()

    def key_of(self, fits: Doubles) -> bytes:
        return np.asarray(fits.argmax(axis=1), word_type(self.shape[2])).tobytes()

    def guesses_of(self, key: bytes) -> NDArray[Any]:
        """The right guess for each part."""
        return np.frombuffer(key, word_type(self.shape[2]))

    def piece_fits(self, fits: Doubles) -> Doubles:
        """Those of independent pieces of the key, for a target whose parts overlap."""
        return fits

    def pieces_of(self, key: bytes) -> NDArray[Any]:
        return self.guesses_of(key)

    def explains(self, key: bytes, values: Values) -> bool | None:
        """Whether the key turns these inputs into these outputs, if that can be told."""
        return None

    def _no_templates(self) -> InputError:
        return InputError(f"There are no templates for {self.name}. Use `leaklab cpa`.")
