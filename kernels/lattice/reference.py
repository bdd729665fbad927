"""What the lattice gadgets compute. Coefficients are little-endian words of 4 bytes."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from leaklab.kernels.masked.mlkem768 import reference as mlkem

_D = 10


def _numbers(data: bytes, word_bytes: int = 4) -> NDArray[np.int64]:
    return np.frombuffer(data, f"<u{word_bytes}").astype(np.int64)


def _residues(numbers: NDArray[np.int64]) -> bytes:
    return (numbers % mlkem.Q).astype("<u4").tobytes()


def _planes(numbers: NDArray[np.int64], bits: int) -> bytes:
    return np.packbits(numbers >> np.arange(bits)[:, None] & 1, bitorder="little").tobytes()


def same(x: bytes) -> bytes:
    return x


def butterfly(x: bytes, y: bytes) -> bytes:
    return _residues(_numbers(x) + np.array([17, -17]) * _numbers(y))


def multiply(x: bytes, y: bytes) -> bytes:
    return _residues(_numbers(x) * _numbers(y))


def to_planes(x: bytes) -> bytes:
    return _planes(_numbers(x), 12)


def from_pairs(x: bytes) -> bytes:
    return _residues(_numbers(x, 2).reshape(16, 2).T.ravel())


def compress(x: bytes) -> bytes:
    return _planes(mlkem.compress(_numbers(x), _D), _D)


def decompress(x: bytes) -> bytes:
    return _residues(mlkem.decompress(mlkem.decode(x, 1), 1))


def compare(x: bytes, expected: bytes) -> bytes:
    differs = (mlkem.compress(_numbers(x), _D) != _numbers(expected, 2)).any()
    return b"\xff" * 4 if differs else bytes(4)


def equal_example() -> dict[str, bytes]:
    x = _numbers(hashlib.shake_128(b"equal").digest(128)) % mlkem.Q
    return {"x": _residues(x), "expected": mlkem.compress(x, _D).astype("<u2").tobytes()}


def binomial(x: bytes) -> bytes:
    return _residues(mlkem.binomial(x, len(x) // 8))


def ntt(f: bytes) -> bytes:
    return _residues(mlkem.ntt(_numbers(f)))


def inverse_ntt(f: bytes) -> bytes:
    return _residues(mlkem.inverse_ntt(_numbers(f)))


def base_multiply(f: bytes, g: bytes) -> bytes:
    return _residues(mlkem.inner_product(_numbers(f)[None], _numbers(g)[None]))


def start_of_product(key: bytes, u: bytes) -> bytes:
    f, g = (_numbers(data.ljust(512, b"\0"), 2)[None] for data in (key, u))
    return _residues(mlkem.inner_product(f, g)[: len(key) // 2])
