"""X25519, as RFC 7748 defines it."""

_P = 2**255 - 19


def x25519(scalar: bytes, point: bytes) -> bytes:
    k = int.from_bytes(scalar, "little") & 2**254 - 8 | 2**254
    u = int.from_bytes(point, "little") % 2**255

    def doubled(x: int, z: int) -> tuple[int, int]:
        return (x * x - z * z) ** 2 % _P, 4 * x * z * (x * x + 486662 * x * z + z * z) % _P

    low, high = (1, 0), (u, 1)  # two multiples of the point, which differ by the point
    for place in reversed(range(255)):
        (x, z), (y, w) = low, high
        total = (x * y - z * w) ** 2 % _P, u * (x * w - z * y) ** 2 % _P
        low, high = (total, doubled(*high)) if k >> place & 1 else (doubled(*low), total)
    return (low[0] * pow(low[1], _P - 2, _P) % _P).to_bytes(32, "little")
