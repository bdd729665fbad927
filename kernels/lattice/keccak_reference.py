"""Keccak-f[1600] as FIPS 202 gives it, and its hash functions from Python's library."""

import hashlib

_SQUEEZED = 64


def _rotated(lane: int, bits: int) -> int:
    return (lane << bits % 64 | lane >> -bits % 64) % (1 << 64)


def permute(state: bytes) -> bytes:
    lanes = [int.from_bytes(state[at : at + 8], "little") for at in range(0, 200, 8)]
    register = 1
    for _ in range(24):
        parity = [a ^ b ^ c ^ d ^ e for a, b, c, d, e in (lanes[x::5] for x in range(5))]
        lanes = [
            lane ^ parity[(i - 1) % 5] ^ _rotated(parity[(i + 1) % 5], 1)
            for i, lane in enumerate(lanes)
        ]
        moved, x, y = lanes.copy(), 1, 0
        for t in range(24):
            lane, x, y = lanes[x + 5 * y], y, (2 * x + 3 * y) % 5
            moved[x + 5 * y] = _rotated(lane, (t + 1) * (t + 2) // 2)
        rows = [moved[start : start + 5] for start in range(0, 25, 5)]
        lanes = [row[x] ^ ~row[x - 4] & row[x - 3] for row in rows for x in range(5)]
        for j in range(7):
            lanes[0] ^= (register & 1) << (1 << j) - 1
            register = register << 1 ^ (register >> 7) * 0x171
    return b"".join(lane.to_bytes(8, "little") for lane in lanes)


def sha3_256(message: bytes) -> bytes:
    return hashlib.sha3_256(message).digest()


def sha3_512(message: bytes) -> bytes:
    return hashlib.sha3_512(message).digest()


def shake128(message: bytes) -> bytes:
    return hashlib.shake_128(message).digest(_SQUEEZED)


def shake256(message: bytes) -> bytes:
    return hashlib.shake_256(message).digest(_SQUEEZED)
