"""What the micro-benchmarks leave in y, once its shares are combined."""

_IMMEDIATE = 0x5A5
_SHIFT = 5


def _word(value: bytes) -> int:
    return int.from_bytes(value, "little")


def _bytes(word: int) -> bytes:
    return (word & 0xFFFF_FFFF).to_bytes(4, "little")


def copy(x: bytes, p: bytes) -> bytes:
    return x


def and_p(x: bytes, p: bytes) -> bytes:
    return _bytes(_word(x) & _word(p))


def and_immediate(x: bytes, p: bytes) -> bytes:
    return _bytes(_word(x) & _IMMEDIATE)


def and_not_p(x: bytes, p: bytes) -> bytes:
    """A bit that OR sets in both shares cancels."""
    return _bytes(_word(x) & ~_word(p))


def and_not_immediate(x: bytes, p: bytes) -> bytes:
    return _bytes(_word(x) & ~_IMMEDIATE)


def shift_left(x: bytes, p: bytes) -> bytes:
    return _bytes(_word(x) << _SHIFT)


def shift_right(x: bytes, p: bytes) -> bytes:
    return _bytes(_word(x) >> _SHIFT)
