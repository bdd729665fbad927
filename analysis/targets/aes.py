"""The outer rounds of AES, in both directions. A key of over 128 bits takes two rounds."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab.analysis import aes
from leaklab.analysis.aes import BLOCK, Bytes
from leaklab.analysis.arrays import Doubles
from leaklab.analysis.known_answers import explained_share
from leaklab.analysis.targets.base import AttackTarget, Values, model_tables

_GUESSES = np.arange(256, dtype=np.uint8)
_BY_GUESS = _GUESSES[:, None] ^ _GUESSES


@dataclass(frozen=True)
class Form:
    """A byte of one end of the cipher, XOR its round key, through a table."""

    text: str
    table: Bytes
    decrypts: bool = False
    replaced_by: NDArray[np.intp] | None = None
    """In a last round, the output byte that takes each value's place in a register. In a first
    round, a distance is from the table's input."""


FORMS = {
    "aes-sbox-input": Form("plaintext", _GUESSES),
    "aes-sbox": Form("plaintext", aes.SBOX),
    "aes-last-round": Form("ciphertext", aes.INVERSE_SBOX, False, aes.SHIFT_ROWS),
    "aes-decrypt-sbox": Form("ciphertext", aes.INVERSE_SBOX, True),
    "aes-decrypt-last-round": Form("plaintext", aes.SBOX, True, aes.INVERSE_SHIFT_ROWS),
}


class AesRound(AttackTarget):
    """The parts of a whole attack are the outer round's 16, then those that the key still lacks.

    Beside the ciphertext, the second round's guesses are its key after InvMixColumns.
    """

    data: str

    def __init__(self, name: str, model: str | None) -> None:
        self.name, self.form = name, FORMS[name]
        self.data, self.key_sizes = self.form.text, aes.KEY_SIZES
        self.model = model or ("hw" if self.form.replaced_by is None else "hd")
        self._tables = model_tables(self.model, "hd")
        self.shape = (BLOCK, len(self._tables), 256)
        self.at_plaintext = self.form.text == "plaintext"
        self._outer_key: Bytes | None = None
        is_distance = self.model == "hd"
        self._replaced_by = self.form.replaced_by if is_distance else None
        from_input = is_distance and self._replaced_by is None
        self._table = self.form.table ^ _GUESSES if from_input else self.form.table
        self.xor_tables = self._tables[:, self._table] if self._replaced_by is None else None

    def swap_texts(self) -> None:
        """Capture tools call whatever goes in the plaintext, also of a decryption."""
        self.data = "ciphertext" if self.at_plaintext else "plaintext"

    def inner_round(self, outer_key: Bytes) -> "AesRound":
        inner = AesRound(self.name, self.model)
        inner.data, inner._outer_key = self.data, outer_key
        return inner

    def inner_parts(self, key_size: int) -> slice:
        return slice(key_size - BLOCK) if self.at_plaintext else slice(2 * BLOCK - key_size, BLOCK)

    def round_guesses(self, keys: Bytes) -> tuple[Bytes, Bytes]:
        """The right ones of the outer round, and of the inner one."""
        schedule = aes.round_keys(keys)
        if self.at_plaintext:
            return schedule[0], schedule[1]
        return schedule[-1], aes.unmix_columns(schedule[-2])

    def labels(self, values: Values) -> Bytes:
        return self._states(values, self._outer_key)[0]

    def hypotheses(self, values: Values) -> NDArray[Any]:
        if self.xor_tables is None:
            return np.asarray(self._tables[0][self.intermediates(values)])[:, :, None]
        return self.xor_tables[:, _BY_GUESS].swapaxes(0, 1)[self.labels(values)]

    def intermediates(self, values: Values) -> NDArray[Any]:
        labels, replacing = self._states(values, self._outer_key)
        found: Bytes = self._table[_BY_GUESS][labels]
        return found if self._replaced_by is None else found ^ replacing[:, self._replaced_by, None]

    def true_intermediates(self, values: Values, keys: Bytes) -> NDArray[Any]:
        outer, inner = self.round_guesses(keys)
        is_inner = self._outer_key is not None
        labels, replacing = self._states(values, outer if is_inner else None)
        found: Bytes = self._table[labels ^ (inner if is_inner else outer)]
        return found if self._replaced_by is None else found ^ replacing[:, self._replaced_by]

    def key_of(self, fits: Doubles) -> bytes:
        guesses = np.asarray(fits.argmax(axis=1), np.uint8)
        if self.at_plaintext:
            return guesses.tobytes()
        end = np.concatenate([aes.mix_columns(guesses[BLOCK:]), guesses[:BLOCK]])
        return aes.cipher_key(end).tobytes()

    def guesses_of(self, key: bytes) -> NDArray[Any]:
        outer, inner = self.round_guesses(np.frombuffer(key, np.uint8))
        return np.concatenate([outer, inner[self.inner_parts(len(key))]])

    def explains(self, key: bytes, values: Values) -> bool | None:
        swapped = self.data != self.form.text
        share = explained_share(np.frombuffer(key, np.uint8), values, swapped=swapped)
        return None if share is None else share > 0

    def _states(self, values: Values, outer_key: Bytes | None) -> tuple[Bytes, Bytes]:
        """What the round key is added to, and the state next to the round, on its outer side."""
        text = values[self.data]
        if outer_key is None:
            return text, text
        if self.at_plaintext:
            state = aes.SBOX[text ^ outer_key][:, aes.SHIFT_ROWS]
            return aes.mix_columns(state), state
        state = aes.INVERSE_SBOX[text ^ outer_key][:, aes.INVERSE_SHIFT_ROWS]
        return aes.unmix_columns(state), state


TARGETS = {name: partial(AesRound, name) for name in FORMS}
