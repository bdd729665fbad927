"""What a target provides, and the models that turn a byte into the leakage expected of it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import unknown_name
from leaklab.analysis.aes import Bytes
from leaklab.analysis.arrays import Doubles

Values = Mapping[str, Bytes]

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0, bitorder="little")
_WEIGHTS = _BITS.sum(axis=0, keepdims=True, dtype=np.uint8)
_MODELS = {"hw": _WEIGHTS, "bits": _BITS, **{f"bit{k}": _BITS[k : k + 1] for k in range(8)}}


def byte_model(name: str, *of_weight: str) -> Bytes:
    """(models, 256). A target may have more names for a Hamming weight, as a distance is one."""
    known = _MODELS | dict.fromkeys(of_weight, _WEIGHTS)
    if name not in known:
        raise unknown_name("model", name, known)
    return np.asarray(known[name])


class AttackTarget(ABC):
    """A key is attacked in parts. Each part has some guesses, and each guess some models."""

    name: str
    model: str
    data: str | None
    """The 16-byte input or output that the hypotheses depend on."""
    shape: tuple[int, int, int]
    """Parts, models and guesses."""
    key_bytes: int = 16
    xor_tables: Bytes | None = None
    """If set, hypotheses are xor_tables[model, data[part] ^ guess], which is far faster."""

    @abstractmethod
    def hypotheses(self, values: Values) -> NDArray[Any]:
        """(traces, parts, models, guesses)"""

    def key_of(self, scores: Doubles) -> bytes:
        """From each guess's score, as (parts, guesses)."""
        return bytes(scores.argmax(axis=1).tolist())

    def guesses_of(self, key: bytes) -> NDArray[Any]:
        """The right guess for each part."""
        return np.frombuffer(key, np.uint8)

    def explains(self, key: bytes, values: Values) -> bool | None:
        """Whether the key turns these inputs into these outputs, if that can be told."""
        return None
