"""The parts of AES (FIPS 197) that attacks need, on arrays of bytes."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

BLOCK = 16
KEY_SIZES = (16, 24, 32)
SHIFT_ROWS = np.array([(5 * position) % 16 for position in range(16)])
"""Where each byte of a state was before ShiftRows."""
INVERSE_SHIFT_ROWS = np.argsort(SHIFT_ROWS)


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


def _schedule_term(previous: Bytes, number: int, key_words: int) -> Bytes:
    """What word `number` of the schedule takes from the word before it."""
    step, place = divmod(number, key_words)
    if place == 0:
        term = SBOX[previous[..., [1, 2, 3, 0]]]
        term[..., 0] ^= _ROUND_CONSTANTS[step - 1]
        return term
    return SBOX[previous] if (key_words, place) == (8, 4) else previous


def _schedule_words(key_words: int) -> int:
    return 4 * (key_words + 7)


def round_keys(keys: Bytes) -> list[Bytes]:
    """From (..., 16, 24 or 32), the 11, 13 or 15 round keys."""
    count = keys.shape[-1] // 4
    words = np.split(keys, count, axis=-1)
    for number in range(count, _schedule_words(count)):
        words.append(words[-count] ^ _schedule_term(words[-1], number, count))
    return [np.concatenate(words[i : i + 4], axis=-1) for i in range(0, len(words), 4)]


def cipher_key(schedule_end: Bytes) -> Bytes:
    """Runs the key schedule backwards from its last bytes, as many as the key has."""
    count = schedule_end.shape[-1] // 4
    words = np.split(schedule_end, count, axis=-1)
    for number in reversed(range(count, _schedule_words(count))):
        words = [words[-1] ^ _schedule_term(words[-2], number, count), *words[:-1]]
    return np.concatenate(words, axis=-1)


def mix_columns(state: Bytes) -> Bytes:
    columns = state.reshape(*state.shape[:-1], state.shape[-1] // 4, 4)
    pairs = columns ^ np.roll(columns, -1, axis=-1)
    mixed = columns ^ pairs ^ np.roll(pairs, -2, axis=-1) ^ _doubled(pairs)
    return mixed.reshape(state.shape)


def unmix_columns(state: Bytes) -> Bytes:
    """MixColumns has order four."""
    return mix_columns(mix_columns(mix_columns(state)))


def encrypt(keys: Bytes, plaintexts: Bytes) -> Bytes:
    """
    >>> key, block = np.arange(16, dtype=np.uint8), np.arange(0, 256, 17, dtype=np.uint8)
    >>> encrypt(key, block).tobytes().hex()
    '69c4e0d86a7b0430d8cdb78070b4c55a'
    """
    first, *middle, last = round_keys(keys)
    state = plaintexts ^ first
    for key in middle:
        state = mix_columns(SBOX[state][..., SHIFT_ROWS]) ^ key
    return np.asarray(SBOX[state][..., SHIFT_ROWS] ^ last)
