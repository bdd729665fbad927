"""The first round of Ascon's initialisation, whose state is IV, k0, k1, n0, n1.

Leaving out what the nonce does not change, the S-box gives y0 = n0 + n1 k0 and
y1 = n1 + n0 (1 + k0 + k1 + c), with c the round constant. The linear layer adds three bits of one
word, so each bit that comes out of it depends on three bits of k0, or of k0 + k1 + c.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import unknown_name
from leaklab.analysis.aes import Bytes
from leaklab.analysis.arrays import Doubles
from leaklab.analysis.targets.base import AttackTarget, Values

# (word, bit, 3): the S-box outputs that the linear layer adds.
_TAPS = (np.arange(64)[:, None] + np.array([[0, 19, 28], [0, 61, 39]])[:, None]) % 64
_GUESS_BITS = (np.arange(8, dtype=np.uint8) >> np.arange(3, dtype=np.uint8)[:, None]) & 1
_ROUND_CONSTANT = np.unpackbits(np.array([0xF0], np.uint8), count=64, bitorder="little")


class Initialisation(AttackTarget):
    data: str = "nonce"
    shape = (128, 1, 8)

    def __init__(self, name: str, model: str | None, big_endian: bool) -> None:
        if model not in (None, "bits"):
            raise unknown_name(f"model for {name},", model or "", ["bits"])
        self.name, self.model = name, "bits"
        self._byte_order = slice(None, None, -1 if big_endian else 1)

    def hypotheses(self, values: Values) -> NDArray[Any]:
        n0, n1 = self._words(values[self.data]).swapaxes(0, 1)
        halves = []
        for taps, plain, gated in ((_TAPS[0], n0, n1), (_TAPS[1], n0 ^ n1, n0)):
            terms = plain[:, taps, None] ^ (gated[:, taps, None] & _GUESS_BITS)
            halves.append(terms[:, :, 0] ^ terms[:, :, 1] ^ terms[:, :, 2])
        return np.concatenate(halves, axis=1)[:, :, None]

    def piece_fits(self, fits: Doubles) -> Doubles:
        """Each key bit is in three parts, which vote by how much better one value fits."""
        fits, votes = fits.reshape(2, 64, 8), np.zeros((2, 64))
        for position, ones in enumerate(_GUESS_BITS.astype(bool)):
            lead = fits[..., ones].max(axis=2) - fits[..., ~ones].max(axis=2)
            votes[np.arange(2)[:, None], _TAPS[..., position]] += lead
        return np.outer(votes.ravel(), [0, 1])

    def pieces_of(self, key: bytes) -> NDArray[Any]:
        k0, k1 = self._words(np.frombuffer(key, np.uint8)[None])[0]
        return np.concatenate([k0, k0 ^ k1 ^ _ROUND_CONSTANT])

    def key_of(self, fits: Doubles) -> bytes:
        k0, mixed = self.piece_fits(fits).argmax(axis=1).astype(np.uint8).reshape(2, 64)
        words = np.packbits([k0, k0 ^ mixed ^ _ROUND_CONSTANT], axis=1, bitorder="little")
        return words[:, self._byte_order].tobytes()

    def guesses_of(self, key: bytes) -> NDArray[Any]:
        k0, mixed = self.pieces_of(key).reshape(2, 64)
        return np.asarray(np.concatenate([k0[_TAPS[0]], mixed[_TAPS[1]]]) @ np.array([1, 2, 4]))

    def _words(self, blocks: Bytes) -> Bytes:
        """(traces, 16) bytes to (traces, 2, 64) bits, lowest first."""
        words = blocks.reshape(len(blocks), 2, 8)[..., self._byte_order]
        return np.unpackbits(words, axis=2, bitorder="little")


# NIST SP 800-232 loads words little-endian, and version 1.2 of the submission big-endian.
TARGETS = {
    "ascon-init": partial(Initialisation, "ascon-init", big_endian=False),
    "ascon-v12-init": partial(Initialisation, "ascon-v12-init", big_endian=True),
}
