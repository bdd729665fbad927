"""What the hardware should compute, unmasked. Each value has its lowest bits in its first byte."""

_FRIET_CONSTANTS = (
    *(0x1111, 0x11100000, 0x1101, 0x10100000, 0x0101, 0x10110000, 0x0110, 0x11000000),
    *(0x1001, 0x00100000, 0x0100, 0x10000000, 0x0001, 0x00110000, 0x0111, 0x11110000),
    *(0x1110, 0x11010000, 0x1010, 0x01010000, 0x1011, 0x01100000, 0x1100, 0x10010000),
)


def conjunction(x: bytes, y: bytes) -> bytes:
    return bytes(a & b for a, b in zip(x, y, strict=True))


def _product(a: int, b: int) -> int:
    """Modulo x^8 + x^4 + x^3 + x + 1."""
    product = 0
    for bit in reversed(range(8)):
        product = product << 1 ^ 0x11B * (product >> 7) ^ a * (b >> bit & 1)
    return product


def _substituted(byte: int) -> int:
    inverse = next((other for other in range(256) if _product(byte, other) == 1), 0)
    spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4
    return spread & 0xFF ^ spread >> 8 ^ 0x63


def aes_sbox(x: bytes) -> bytes:
    return bytes(map(_substituted, x))


def _rotated(limb: int, bits: int) -> int:
    return (limb << bits | limb >> (128 - bits)) & (1 << 128) - 1


def friet(state: bytes) -> bytes:
    a, b, c = (int.from_bytes(state[start : start + 16], "little") for start in (0, 16, 32))
    for constant in _FRIET_CONSTANTS:
        c ^= constant
        a, b, c = a ^ b ^ c, c, a
        b ^= _rotated(c, 1)
        c ^= _rotated(b, 80)
        b ^= a ^ c
        a ^= _rotated(b, 36) & _rotated(c, 67)
    return b"".join(limb.to_bytes(16, "little") for limb in (a, b, c))


def subterranean(state: bytes, rounds: int = 8) -> bytes:
    s = [state[i // 8] >> i % 8 & 1 for i in range(257)]
    for _ in range(rounds):
        s = [s[i] ^ (s[i - 256] ^ 1) & s[i - 255] ^ (i == 0) for i in range(257)]
        s = [s[i] ^ s[i - 254] ^ s[i - 249] for i in range(257)]
        s = [s[12 * i % 257] for i in range(257)]
    return sum(bit << i for i, bit in enumerate(s)).to_bytes(33, "little")
