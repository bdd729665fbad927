"""Checks the nesting of a MATLAB 5 file, since scipy trusts it and can crash the process."""

import math
import struct
import zlib
from collections.abc import Iterator

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_SPARSE, _LAST_CONTAINER, _LAST_NUMERIC = 5, 3, 15
_IS_COMPLEX = 0x800


def require_sound(content: bytes) -> None:
    """Raises what `library_errors` turns into a message."""
    order = "<" if content[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else ">"
    _check_all(memoryview(content)[_HEADER_BYTES:], order)


def _check_all(content: memoryview, order: str) -> None:
    for kind, data in _elements(content, order):
        if kind == _COMPRESSED:
            _check_all(memoryview(zlib.decompress(data)), order)
        elif kind == _MATRIX and data:
            _check_matrix(data, order)


def _check_matrix(content: memoryview, order: str) -> None:
    """It has flags, a shape and a name, and then its values or further matrices."""
    (_, flags), (_, sizes), *rest = _elements(content, order)
    (word,) = struct.unpack_from(order + "I", flags)
    if (of_class := word & 0xFF) > _LAST_NUMERIC:  # a function or an opaque object
        _check_all(content, order)
        return
    shape = struct.unpack(f"{order}{len(sizes) // 4}i", sizes)
    if of_class != _SPARSE and math.prod(shape) > len(content):
        raise ValueError(f"an array of {len(content):,} bytes declares the shape {shape}")
    if of_class <= _LAST_CONTAINER:
        _check_all(content, order)
        return
    parts = (3 if of_class == _SPARSE else 1) + bool(word & _IS_COMPLEX)
    if len(rest) != 1 + parts or any(kind not in _PLAIN_TYPES for kind, _ in rest):
        raise ValueError("an array's values are missing, or of an unknown type")


def _elements(content: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(content):
        kind, size = struct.unpack_from(order + "2I", content, at)
        if kind >> 16:  # up to four bytes lie within the tag
            yield kind & 0xFFFF, content[at + 4 : at + 4 + (kind >> 16)]
            at += 8
            continue
        if at + 8 + size > len(content):
            raise ValueError("it is truncated, or an array declares an absurd length")
        yield kind, content[at + 8 : at + 8 + size]
        at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)
