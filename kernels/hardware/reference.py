"""What the hardware should compute, unmasked. Each value has its lowest bits in its first byte."""

from leaklab.kernels.masked.subterranean.reference import one_round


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


def subterranean(state: bytes, rounds: int = 8) -> bytes:
    bits = int.from_bytes(state, "little") % 2**257
    for _ in range(rounds):
        bits = one_round(bits)
    return bits.to_bytes(33, "little")
