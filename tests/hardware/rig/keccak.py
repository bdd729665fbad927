"""Keccak-p of any width, with its constants derived as FIPS 202 defines them."""

from functools import cache


@cache
def _rc(t):
    register = 1
    for _ in range(t % 255):
        register <<= 1
        if register & 0x100:
            register ^= 0x171
    return register & 1


@cache
def _rho_offsets():
    offsets, (x, y) = {(0, 0): 0}, (1, 0)
    for t in range(24):
        offsets[x, y] = (t + 1) * (t + 2) // 2
        x, y = y, (2 * x + 3 * y) % 5
    return offsets


def keccak_p(state, width, rounds):
    """`state` is an integer of `width` bits."""
    w = width // 25
    ones, log_w = (1 << w) - 1, w.bit_length() - 1
    places = [(x, y) for y in range(5) for x in range(5)]

    def rotate(lane, offset):
        return (lane << offset % w | lane >> w - offset % w) & ones

    a = {place: state >> w * i & ones for i, place in enumerate(places)}
    for index in range(12 + 2 * log_w - rounds, 12 + 2 * log_w):
        c = [a[x, 0] ^ a[x, 1] ^ a[x, 2] ^ a[x, 3] ^ a[x, 4] for x in range(5)]
        d = [c[x - 1] ^ rotate(c[(x + 1) % 5], 1) for x in range(5)]
        a = {(x, y): rotate(a[x, y] ^ d[x], _rho_offsets()[x, y]) for x, y in places}
        a = {(x, y): a[(x + 3 * y) % 5, x] for x, y in places}
        a = {(x, y): a[x, y] ^ (~a[(x + 1) % 5, y] & a[(x + 2) % 5, y]) for x, y in places}
        a[0, 0] ^= sum(_rc(j + 7 * index) << (1 << j) - 1 for j in range(log_w + 1))
    return sum(a[place] << w * i for i, place in enumerate(places))


@cache
def mask(seed, address, rounds):
    return keccak_p(address >> 2 << 32 | seed, 100, rounds) & 0xFFFF_FFFF
