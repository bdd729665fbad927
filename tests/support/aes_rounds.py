"""AES round by round, from the built-in kernel's S-box and held to another library's cipher."""

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from leaklab.analysis import aes
from support.synthetic import SBOX


def encrypted(key, blocks):
    cipher = Cipher(algorithms.AES(key), modes.ECB()).encryptor()
    return np.frombuffer(cipher.update(blocks.tobytes()), np.uint8).reshape(-1, 16)


def states_of(key, plaintexts):
    """The input of each round and then the ciphertext; and each round's state after ShiftRows."""
    first, *others = aes.round_keys(np.frombuffer(key, np.uint8))
    inputs, shifted = [plaintexts ^ first], []
    for round_key in others:
        columns = SBOX[inputs[-1]].reshape(-1, 4, 4)
        rows = [np.roll(columns[:, :, row], -row, axis=1) for row in range(4)]
        shifted.append(np.stack(rows, axis=2).reshape(-1, 16))
        is_last = len(shifted) == len(others)
        inputs.append((shifted[-1] if is_last else aes.mix_columns(shifted[-1])) ^ round_key)
    assert (inputs[-1] == encrypted(key, plaintexts)).all()
    return inputs, shifted
