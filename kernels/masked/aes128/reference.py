"""Unmasked AES-128 encryption (FIPS 197), against which the kernel's output is checked."""

BLOCK_BYTES = 16
ROUNDS = 10


def _xtime(byte: int) -> int:
    """Multiply by x modulo x^8 + x^4 + x^3 + x + 1."""
    return (byte << 1) ^ (0x11B if byte & 0x80 else 0)


def _affine(byte: int) -> int:
    """Apply the S-box's affine map: the XOR of five rotations and a constant."""
    spread = byte ^ (byte << 1) ^ (byte << 2) ^ (byte << 3) ^ (byte << 4)
    return (spread & 0xFF) ^ (spread >> 8) ^ 0x63


def _build_sbox() -> bytes:
    # x + 1 generates the field's 255 units, so its powers k and -k are inverses.
    powers = [1]
    for _ in range(254):
        powers.append(powers[-1] ^ _xtime(powers[-1]))
    inverse = {0: 0} | {power: powers[-exponent] for exponent, power in enumerate(powers)}
    return bytes(_affine(inverse[byte]) for byte in range(256))


_SBOX = _build_sbox()
_XTIME = bytes(_xtime(byte) for byte in range(256))

# Byte 4 * column + row of a permuted block comes from these positions.
_SHIFT_ROWS = tuple(4 * ((column + row) % 4) + row for column in range(4) for row in range(4))
_NEXT_ROW = tuple(4 * column + (row + 1) % 4 for column in range(4) for row in range(4))


def _permute(block: bytes, sources: tuple[int, ...]) -> bytes:
    return bytes(block[source] for source in sources)


def _xor(left: bytes, right: bytes) -> bytes:
    return (int.from_bytes(left, "big") ^ int.from_bytes(right, "big")).to_bytes(len(left), "big")


def _mix_columns(state: bytes) -> bytes:
    """Replace row r with 2 s[r] + 3 s[r + 1] + s[r + 2] + s[r + 3]."""
    one_below = _permute(state, _NEXT_ROW)
    two_below = _permute(one_below, _NEXT_ROW)
    three_below = _permute(two_below, _NEXT_ROW)
    doubled = _xor(state, one_below).translate(_XTIME)
    return _xor(_xor(doubled, one_below), _xor(two_below, three_below))


def _next_round_key(key: bytes, rcon: int) -> bytes:
    word = _xor((key[13:] + key[12:13]).translate(_SBOX), bytes([rcon, 0, 0, 0]))
    next_key = b""
    for start in range(0, BLOCK_BYTES, 4):
        word = _xor(word, key[start : start + 4])
        next_key += word
    return next_key


def aes128(key: bytes, plaintext: bytes) -> dict[str, bytes]:
    """Encrypt one block and return the kernel's outputs by name.

    >>> aes128(bytes(range(16)), bytes(range(0, 256, 17)))["ciphertext"].hex()
    '69c4e0d86a7b0430d8cdb78070b4c55a'
    """
    for name, value in (("key", key), ("plaintext", plaintext)):
        if len(value) != BLOCK_BYTES:
            message = f"{name} has {len(value)} bytes, expected {BLOCK_BYTES}"
            raise ValueError(message)

    state = _xor(plaintext, key)
    rcon = 1
    for round_number in range(1, ROUNDS + 1):
        key = _next_round_key(key, rcon)
        rcon = _xtime(rcon)
        state = _permute(state.translate(_SBOX), _SHIFT_ROWS)
        if round_number < ROUNDS:
            state = _mix_columns(state)
        state = _xor(state, key)
    return {"ciphertext": state}
