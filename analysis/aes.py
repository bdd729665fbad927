"""The parts of AES-128 (FIPS 197) that attacks need, on arrays of bytes."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

ROUNDS = 10
SHIFT_ROWS = np.array([(5 * position) % 16 for position in range(16)])
"""Where each byte of a state was before ShiftRows."""


def _doubled(values: Bytes) -> Bytes:
    return np.asarray((values << 1) ^ ((values >> 7) * np.uint8(0x1B)), np.uint8)


def _sbox() -> Bytes:
    powers = np.ones(255, np.uint8)  # of x + 1, which generates the field
    for exponent in range(1, 255):
        last = powers[exponent - 1 : exponent]
        powers[exponent : exponent + 1] = last ^ _doubled(last)
    inverse = np.zeros(256, np.uint8)
    inverse[powers] = powers[-np.arange(255)]
    rotations = [(inverse << by) | (inverse >> (8 - by)) for by in range(1, 5)]
    return np.asarray(np.bitwise_xor.reduce([inverse, *rotations]) ^ 0x63, np.uint8)


SBOX = _sbox()
INVERSE_SBOX = np.argsort(SBOX).astype(np.uint8)
_ROUND_CONSTANTS = np.array([1, 2, 4, 8, 16, 32, 64, 128, 0x1B, 0x36], np.uint8)


def round_keys(keys: Bytes) -> list[Bytes]:
    """From (..., 16), the eleven round keys."""
    schedule = [keys]
    for constant in _ROUND_CONSTANTS:
        key = schedule[-1].copy()
        key[..., :4] ^= SBOX[key[..., [13, 14, 15, 12]]]
        key[..., 0] ^= constant
        for start in (4, 8, 12):
            key[..., start : start + 4] ^= key[..., start - 4 : start]
        schedule.append(key)
    return schedule


def cipher_key(last_round_key: Bytes) -> Bytes:
    """Runs the key schedule backwards."""
    key = last_round_key.copy()
    for constant in _ROUND_CONSTANTS[::-1]:
        for start in (12, 8, 4):
            key[..., start : start + 4] ^= key[..., start - 4 : start]
        key[..., :4] ^= SBOX[key[..., [13, 14, 15, 12]]]
        key[..., 0] ^= constant
    return key


def encrypt(keys: Bytes, plaintexts: Bytes) -> Bytes:
    """
    >>> key, block = np.arange(16, dtype=np.uint8), np.arange(0, 256, 17, dtype=np.uint8)
    >>> encrypt(key, block).tobytes().hex()
    '69c4e0d86a7b0430d8cdb78070b4c55a'
    """
    first, *others = round_keys(keys)
    state = plaintexts ^ first
    for number, key in enumerate(others, 1):
        state = SBOX[state][..., SHIFT_ROWS]
        if number < ROUNDS:
            columns = state.reshape(*state.shape[:-1], 4, 4)
            pairs = columns ^ np.roll(columns, -1, axis=-1)
            mixed = columns ^ pairs ^ np.roll(pairs, -2, axis=-1) ^ _doubled(pairs)
            state = mixed.reshape(state.shape)
        state = state ^ key
    return state
