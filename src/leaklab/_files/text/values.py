"""Plaintexts, keys and classes as text."""

import re
from pathlib import Path

from leaklab._errors import InputError

_CLASS_WORDS = {"random": 0, "false": 0, "fixed": 1, "true": 1}
_SEPARATORS = re.compile(r"(?:[\s,;:|\[\](){}\"'=]|(?<=\w\w)-(?=\w\w))+")


def tokens_of(text: str) -> list[str]:
    return [token for token in _SEPARATORS.split(text.lower()) if token]


def hex_bytes(text: str) -> bytes | None:
    """Takes 00ff10, 0x00FF10, 00 ff 10, 00:ff:10 and 0x0, 0xff, 0x10."""
    parts = [
        token[2:].zfill(2) if token.startswith("0x") and len(token) > 2 else token
        for token in tokens_of(text)
    ]
    try:
        return b"".join(map(bytes.fromhex, parts)) or None
    except ValueError:
        return None


def decimal_bytes(text: str) -> bytes | None:
    """Takes 0, 255, 16, and what numpy.savetxt makes of them."""
    try:
        values = [float(token) for token in tokens_of(text)]
        return (bytes(map(int, values)) or None) if all(map(float.is_integer, values)) else None
    except ValueError:
        return None


def class_byte(text: str) -> bytes | None:
    word = text.strip().strip("\"'").lower()
    value = bytes([_CLASS_WORDS[word]]) if word in _CLASS_WORDS else decimal_bytes(word)
    return value if value and len(value) == 1 else None


def require_row(
    value: bytes | None, size: int | None, text: str, name: str, path: Path, line: int
) -> bytes:
    """`size` is that of the rows before."""
    if value is not None and size in (None, len(value)):
        return value
    where = f"{path}, line {line}: '{shortened(text)}'"
    if name == "classes":
        raise InputError(f"{where} is no class. Write 0 or random, and 1 to 255 or fixed.")
    if re.fullmatch(r"\d([.,]\d+)?e\+\d\d+", text.strip().lower()):
        raise InputError(
            f"{where} is a {name} that a spreadsheet took for a number, and its digits are lost. "
            "Export the original again, with that column as text."
        )
    if value is None:
        raise InputError(
            f"{where} is no {name}. Write two hex digits for each byte, leading zeros too, "
            "or each byte as a number from 0 to 255."
        )
    raise InputError(
        f"{where} has {len(value)} bytes, and the lines before it have {size}. "
        "Check for lost leading zeros."
    )


def shortened(text: str) -> str:
    shown = "".join(one if one.isprintable() else " " for one in text.strip()[:71])
    return shown if len(shown) <= 70 else f"{shown[:67]}..."
