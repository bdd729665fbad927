"""ML-KEM of FIPS 203, for all three parameter sets. Polynomials are rows of 256 integers."""

import hashlib
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Q = 3329
Polynomials = NDArray[np.int64]


class Parameters(NamedTuple):
    eta_1: int
    d_u: int
    d_v: int


PARAMETERS = {2: Parameters(3, 10, 4), 3: Parameters(2, 10, 4), 4: Parameters(2, 11, 5)}
_ETA_2 = 2

# The NTT is the remainders modulo X^2 - gamma, for these gammas.
_EXPONENTS = np.array([2 * int(f"{i:07b}"[::-1], 2) + 1 for i in range(128)])
_POWERS = np.array([pow(17, exponent, Q) for exponent in range(256)])
_GAMMAS = _POWERS[_EXPONENTS]
_FORWARD = _POWERS[np.outer(_EXPONENTS, range(128)) % 256]
_INVERSE = _POWERS[-np.outer(range(128), _EXPONENTS) % 256] * pow(128, -1, Q) % Q


def ntt(f: Polynomials) -> Polynomials:
    return _transformed(_FORWARD, f)


def inverse_ntt(f: Polynomials) -> Polynomials:
    return _transformed(_INVERSE, f)


def _transformed(matrix: Polynomials, f: Polynomials) -> Polynomials:
    result: Polynomials = matrix @ f.reshape(-1, 128, 2) % Q
    return result.reshape(f.shape)


def inner_product(f: Polynomials, g: Polynomials) -> Polynomials:
    """Of vectors in the NTT's domain, or of a matrix's rows with a vector."""
    f0, f1, g0, g1 = f[..., ::2], f[..., 1::2], g[..., ::2], g[..., 1::2]
    pairs = np.stack([f0 * g0 + f1 * g1 * _GAMMAS, f0 * g1 + f1 * g0], axis=-1)
    total: Polynomials = pairs.sum(axis=-3) % Q
    return total.reshape(*total.shape[:-2], 256)


def decode(data: bytes, d: int) -> Polynomials:
    bits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
    return bits.reshape(-1, d) @ (1 << np.arange(d))


def encode(numbers: Polynomials, d: int) -> bytes:
    return np.packbits(numbers.reshape(-1, 1) >> np.arange(d) & 1, bitorder="little").tobytes()


def compress(x: Polynomials, d: int) -> Polynomials:
    rounded: Polynomials = ((x % Q << d + 1) + Q) // (2 * Q)
    return rounded % (1 << d)


def decompress(y: Polynomials, d: int) -> Polynomials:
    rounded: Polynomials = (y * Q + (1 << d - 1)) >> d
    return rounded


def binomial(data: bytes, eta: int) -> Polynomials:
    counts = decode(data, 1).reshape(-1, 2, eta).sum(axis=2)
    noise: Polynomials = (counts[:, 0] - counts[:, 1]) % Q
    return noise


def _noise(seed: bytes, nonces: range, eta: int) -> Polynomials:
    streams = (hashlib.shake_256(seed + bytes([nonce])).digest(64 * eta) for nonce in nonces)
    return binomial(b"".join(streams), eta).reshape(-1, 256)


def _uniform(seed: bytes, size: int = 504) -> Polynomials:
    candidates = decode(hashlib.shake_128(seed).digest(size), 12)
    kept: Polynomials = candidates[candidates < Q][:256]
    return kept if len(kept) == 256 else _uniform(seed, 2 * size)


@cache
def _matrix(rho: bytes, k: int) -> Polynomials:
    return np.array([[_uniform(rho + bytes([j, i])) for j in range(k)] for i in range(k)])


def _encrypt(ek: bytes, message: bytes, coins: bytes) -> bytes:
    k = len(ek) // 384
    eta_1, d_u, d_v = PARAMETERS[k]
    y, errors = ntt(_noise(coins, range(k), eta_1)), _noise(coins, range(k, 2 * k + 1), _ETA_2)
    u = inverse_ntt(inner_product(_matrix(ek[-32:], k).swapaxes(0, 1), y)) + errors[:k]
    v = inverse_ntt(inner_product(decode(ek[:-32], 12).reshape(k, 256), y)) + errors[k]
    v += decompress(decode(message, 1), 1)
    return encode(compress(u, d_u), d_u) + encode(compress(v, d_v), d_v)


def generate(seed: bytes, k: int) -> bytes:
    """dk, from the 64 bytes of d and z."""
    seeds, eta = hashlib.sha3_512(seed[:32] + bytes([k])).digest(), PARAMETERS[k].eta_1
    s, errors = np.split(ntt(_noise(seeds[32:], range(2 * k), eta)), 2)
    ek = encode((inner_product(_matrix(seeds[:32], k), s) + errors) % Q, 12) + seeds[:32]
    return encode(s, 12) + ek + hashlib.sha3_256(ek).digest() + seed[32:]


def encapsulate(ek: bytes, message: bytes) -> tuple[bytes, bytes]:
    """The shared secret and the ciphertext."""
    seeds = hashlib.sha3_512(message + hashlib.sha3_256(ek).digest()).digest()
    return seeds[:32], _encrypt(ek, message, seeds[32:])


def decapsulate(s: bytes, ek: bytes, ek_hash: bytes, z: bytes, ciphertext: bytes) -> bytes:
    secret = np.frombuffer(s, "<u2").astype(np.int64).reshape(-1, 256)
    _, d_u, d_v = PARAMETERS[len(secret)]
    u = decompress(decode(ciphertext[: -32 * d_v], d_u), d_u).reshape(-1, 256)
    v = decompress(decode(ciphertext[-32 * d_v :], d_v), d_v)
    message = encode(compress(v - inverse_ntt(inner_product(secret, ntt(u))), 1), 1)
    seeds = hashlib.sha3_512(message + ek_hash).digest()
    if _encrypt(ek, message, seeds[32:]) == ciphertext:
        return seeds[:32]
    return hashlib.shake_256(z + ciphertext).digest(32)


def unpack(dk: bytes) -> dict[str, bytes]:
    """With the check that the standard asks for before a key is used."""
    packed = (len(dk) - 96) // 2
    ek, ek_hash = dk[packed:-64], dk[-64:-32]
    if hashlib.sha3_256(ek).digest() != ek_hash:
        raise ValueError("the hash in it is not that of its encapsulation key")
    s = (decode(dk[:packed], 12) % Q).astype("<u2").tobytes()
    return {"s": s, "ek": ek, "ek_hash": ek_hash, "z": dk[-32:]}


def example(s: int) -> dict[str, bytes]:
    """A key whose secret vector has `s` bytes, and a ciphertext that it accepts."""
    seed = hashlib.shake_128(b"ML-KEM").digest(96)
    key = unpack(generate(seed[:64], s // 512))
    return {**key, "ciphertext": encapsulate(key["ek"], seed[64:])[1]}
