"""Friet: one message in a session of SpongeWrap, on the permutation Friet-PC."""

from leaklab.kernels.aead_reference import blocks, both_directions, xor

_CONSTANTS = (
    *(0x1111, 0x11100000, 0x1101, 0x10100000, 0x0101, 0x10110000, 0x0110, 0x11000000),
    *(0x1001, 0x00100000, 0x0100, 0x10000000, 0x0001, 0x00110000, 0x0111, 0x11110000),
    *(0x1110, 0x11010000, 0x1010, 0x01010000, 0x1011, 0x01100000, 0x1100, 0x10010000),
)
_RATE = 16


def _rotated(limb: int, bits: int) -> int:
    return (limb << bits | limb >> 128 - bits) & (1 << 128) - 1


def permute(state: bytes) -> bytes:
    a, b, c = (int.from_bytes(limb, "little") for limb in blocks(state, 16))
    for constant in _CONSTANTS:
        c ^= constant
        a, b, c = a ^ b ^ c, c, a
        b ^= _rotated(c, 1)
        c ^= _rotated(b, 80)
        b ^= a ^ c
        a ^= _rotated(b, 36) & _rotated(c, 67)
    return b"".join(limb.to_bytes(16, "little") for limb in (a, b, c))


def _duplex(state: bytes, block: bytes, frame_bit: bool) -> bytes:
    return permute(xor(state, (block + bytes([2 | frame_bit])).ljust(len(state), b"\0")))


def _absorb(state: bytes, data: bytes) -> bytes:
    *others, last = blocks(data, _RATE) or [b""]
    for block in others:
        state = _duplex(state, block, False)
    return _duplex(state, last, True)


def _crypt(state: bytes, text: bytes, decrypting: bool) -> tuple[bytes, bytes]:
    output = b""
    for block in blocks(text, _RATE) or [b""]:
        crypted = xor(block, state)
        output += crypted
        state = _duplex(state, crypted if decrypting else block, len(output) < len(text))
    return state, output


def _friet(
    key: bytes, nonce: bytes, ad: bytes, text: bytes, decrypting: bool
) -> tuple[bytes, bytes]:
    state, _ = _crypt(_absorb(bytes(48), key), nonce, False)
    state = _duplex(state, b"", False)  # squeezes the session's first tag, which is not sent
    state, output = _crypt(_absorb(state, ad), text, decrypting)
    return output, state[:16]


encrypt, decrypt = both_directions(_friet, 16)
