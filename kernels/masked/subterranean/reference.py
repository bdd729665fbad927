"""Subterranean-SAE, of the Subterranean 2.0 suite. Bit i of an integer is the state's bit i."""

from operator import itemgetter

from leaklab.kernels.aead_reference import both_directions, xor

_BITS = 257
_ALL = (1 << _BITS) - 1
_PLACES = [pow(12, 4 * j, _BITS) for j in range(33)]
# On a numeral, whose first digit is bit 256.
_PI = itemgetter(*(-1 - 12 * i % _BITS for i in reversed(range(_BITS))))


def _ahead(state: int, places: int) -> int:
    return (state >> places | state << _BITS - places) & _ALL


def one_round(state: int) -> int:
    state ^= ~_ahead(state, 1) & _ahead(state, 2) ^ 1
    state ^= _ahead(state, 3) ^ _ahead(state, 8)
    return int("".join(_PI(f"{state:0{_BITS}b}")), 2)


def _duplex(state: int, block: bytes = b"") -> int:
    padded = int.from_bytes(block + b"\1", "little")
    places = _PLACES[: padded.bit_length()]
    return one_round(state) ^ sum((padded >> j & 1) << place for j, place in enumerate(places))


def _extract(state: int) -> bytes:
    bits = ((state >> place ^ state >> _BITS - place) & 1 for place in _PLACES[:32])
    return sum(bit << j for j, bit in enumerate(bits)).to_bytes(4, "little")


def _blocks(data: bytes) -> list[bytes]:
    """The last is short, and may be empty."""
    return [data[start : start + 4] for start in range(0, len(data) + 1, 4)]


def _subterranean(
    key: bytes, nonce: bytes, ad: bytes, text: bytes, decrypting: bool
) -> tuple[bytes, bytes]:
    state, output, tag, blank = 0, b"", b"", [b""] * 8
    for block in (*_blocks(key), *_blocks(nonce), *blank, *_blocks(ad)):
        state = _duplex(state, block)
    for block in _blocks(text):
        crypted = xor(block, _extract(state))
        state = _duplex(state, crypted if decrypting else block)
        output += crypted
    for block in blank:
        state = _duplex(state, block)
    for _ in range(4):
        tag += _extract(state)
        state = _duplex(state)
    return output, tag


encrypt, decrypt = both_directions(_subterranean, 16)
