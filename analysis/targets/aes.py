"""The first and the last round of AES-128."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab.analysis import aes
from leaklab.analysis.arrays import Doubles
from leaklab.analysis.targets.base import AttackTarget, Values, byte_model

_GUESSES = np.arange(256, dtype=np.uint8)


class _Aes(AttackTarget):
    def hypotheses(self, values: Values) -> NDArray[Any]:
        assert self.data and self.xor_tables is not None
        by_label = self.xor_tables[:, _GUESSES[:, None] ^ _GUESSES].swapaxes(0, 1)
        return by_label[values[self.data]]

    def explains(self, key: bytes, values: Values) -> bool | None:
        plaintexts, ciphertexts = values.get("plaintext"), values.get("ciphertext")
        if plaintexts is None or ciphertexts is None or plaintexts.shape != ciphertexts.shape:
            return None
        encrypted = aes.encrypt(np.frombuffer(key, np.uint8), plaintexts)
        return bool((encrypted == ciphertexts).all(axis=1).any())


class FirstRound(_Aes):
    """The S-box's output. Its distance is from the S-box's input."""

    name, data = "aes-sbox", "plaintext"

    def __init__(self, model: str | None) -> None:
        self.model = model or "hw"
        leaking = aes.SBOX ^ _GUESSES if self.model == "hd" else aes.SBOX
        self.xor_tables = byte_model(self.model, "hd")[:, leaking]
        self.shape = (16, len(self.xor_tables), 256)


class LastRound(_Aes):
    """The last S-box's input. Its distance is from the ciphertext byte that replaces it."""

    name, data = "aes-last-round", "ciphertext"

    def __init__(self, model: str | None) -> None:
        self.model = model or "hd"
        self._tables = byte_model(self.model, "hd")
        self.xor_tables = None if self.model == "hd" else self._tables[:, aes.INVERSE_SBOX]
        self.shape = (16, len(self._tables), 256)

    def hypotheses(self, values: Values) -> NDArray[Any]:
        if self.xor_tables is not None:
            return super().hypotheses(values)
        ciphertexts = values["ciphertext"]
        before = aes.INVERSE_SBOX[_GUESSES[:, None] ^ _GUESSES][ciphertexts]
        return np.asarray(self._tables[0][before ^ ciphertexts[:, aes.SHIFT_ROWS, None]])[
            :, :, None
        ]

    def key_of(self, scores: Doubles) -> bytes:
        return aes.cipher_key(np.frombuffer(super().key_of(scores), np.uint8)).tobytes()

    def guesses_of(self, key: bytes) -> NDArray[Any]:
        return aes.round_keys(np.frombuffer(key, np.uint8))[-1]


TARGETS = {FirstRound.name: FirstRound, LastRound.name: LastRound}
