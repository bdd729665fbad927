"""Plaintexts, ciphertexts, keys and classes as text: in a table's cells, or in a file apart."""

import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from operator import itemgetter
from pathlib import Path

import numpy as np

from leaklab import _progress
from leaklab._errors import InputError
from leaklab._files.blobs import Spool
from leaklab._files.contents import Rows
from leaklab._files.rows import Strided
from leaklab._files.text import headings
from leaklab._files.text.lines import Line, TextFile, shortened

_CLASS_WORDS = {"random": "0", "false": "0", "fixed": "1", "true": "1"}
_SEPARATORS = re.compile(r"(?:[\s,;:|\[\](){}\"'=]|(?<=\w\w)-(?=\w\w))+")
_VALUE = re.compile(r"0x\w+|[-+]?[0-9][0-9a-f.+-]*|([0-9a-f]{2})+|random|fixed|true|false")


class ByteRows:
    """Collects one value for each trace, all of one length."""

    def __init__(self, name: str, spool: Spool) -> None:
        self._name, self._spool, self._size = name, spool, 0

    def append(self, value: bytes | None, text: str, where: str) -> None:
        if not value or self._size not in (0, len(value)):
            raise InputError(f"{where}: '{shortened(text)}' {self._fault(value, text)}")
        self._size = len(value)
        self._spool.append(value)

    def rows(self) -> Rows:
        shape = (self._spool.size // self._size, self._size)
        return Strided(self._spool, 0, self._size, shape, np.dtype(np.uint8))

    def _fault(self, value: bytes | None, text: str) -> str:
        if self._name == "classes":
            return "is no class. Write 0 or random, and 1 to 255 or fixed."
        if re.fullmatch(r"\d([.,]\d+)?e\+\d\d+", text.strip().lower()):
            return (
                f"is a {self._name} that a spreadsheet took for a number, and its digits are lost. "
                "Export the original again, with that column as text."
            )
        if not value:
            return (
                f"is no {self._name}. Write two hex digits for each byte, leading zeros too, "
                "or each byte as a number from 0 to 255."
            )
        return (
            f"has {len(value)} bytes, and the lines before it have {self._size}. "
            "Check for lost leading zeros."
        )


def cell_bytes(name: str, text: str, *, one_cell: bool) -> bytes | None:
    if name == "classes":
        return _class(text)
    in_hex = "0x" in text or (one_cell and not text.lstrip().startswith("["))
    return _hex(text) if in_hex else _decimal(text)


def read_byte_rows(path: Path, name: str, stack: ExitStack) -> Rows:
    file = TextFile(path)
    opening = file.opening()
    start = next((index for index, line in enumerate(opening) if _is_data(line)), None)
    if start is None:
        raise InputError(f"{path} has no {name}. Write one on each line.")
    heading = opening[start - 1].cells if start else []
    body = [line for line in opening[start:] if not line.comment]
    pick = _picker(heading, body, name)
    texts = {line.number: " ".join(pick(line.cells)) for line in body}
    decode = _class if name == "classes" else _decoder(path, texts)
    rows = ByteRows(name, Spool(str(path), stack))
    with _progress.task(f"Reading {path.name}", path.stat().st_size) as advance:
        for number, cells, comment in file.lines(advance):
            if number >= body[0].number and not comment and cells != heading:
                text = " ".join(map(str.strip, pick(cells)))
                rows.append(decode(text), text, f"{path}, line {number}")
    return rows.rows()


def _is_data(line: Line) -> bool:
    """Titles and headings have more words than values. So has the heading that pandas numbers."""
    tokens, cells = _tokens(" ".join(line.cells)), list(map(str.strip, line.cells))
    numbered = cells == ["", *map(str, range(len(tokens)))]
    if line.comment or numbered or any(map(headings.data_name, cells)):
        return False
    return 2 * sum(bool(_VALUE.fullmatch(token)) for token in tokens) >= max(1, len(tokens))


def _picker(heading: list[str], body: list[Line], name: str) -> Callable[[list[str]], list[str]]:
    """The cells under this name, or else all but one that counts the lines."""
    named = [at for at, cell in enumerate(heading) if headings.data_name(cell) == name]
    if named and len(heading) > 1:
        named = headings.in_order(named, heading)
        return lambda cells: [cells[at] for at in named if at < len(cells)]
    first = [line.cells[0].strip() for line in body]
    counts = any(first == list(map(str, range(n, n + len(first)))) for n in (0, 1))
    declared = len(heading) > 1 and headings.is_counter(heading[0])
    # A plaintext's own first byte may count too, so without a heading the rest must be no bytes.
    apart = len(body[0].cells) == 2 and (name == "classes" or len(body[0].cells[1].strip()) > 4)
    return itemgetter(slice(1 if counts and (declared or apart) else 0, None))


def _decoder(path: Path, opening: dict[int, str]) -> Callable[[str], bytes | None]:
    """One base for the whole file: 10 is never ten on one line and sixteen on the next."""
    tokens, (number, first) = _tokens(" ".join(opening.values())), min(opening.items())
    where = f"{path}, line {number}: '{shortened(first)}'"
    if all(re.fullmatch(r"[0-9]{2}", token) for token in tokens):
        raise InputError(
            f"{where} may be hex or decimal. "
            "Write hex with 0x or without spaces, or save the bytes as .npy."
        )
    if sum(len(token) >= 32 for token in _tokens(first)) > 1:
        raise InputError(
            f"{where} may be one value or several. Head the columns with names such as plaintext "
            "and ciphertext, or join them."
        )
    decimal = [re.fullmatch(r"-?[0-9]{1,3}(\.[0-9]*(e[-+]?0[0-9]?)?)?", token) for token in tokens]
    in_hex = any(re.fullmatch(r"0x\w+|[0-9][a-f]|[a-f][0-9a-f]", token) for token in tokens)
    return _decimal if 2 * sum(map(bool, decimal)) > len(tokens) and not in_hex else _hex


def _tokens(text: str) -> list[str]:
    return [token for token in _SEPARATORS.split(text.lower()) if token]


def _hex(text: str) -> bytes | None:
    """Takes 00ff10, 0x00FF10, 00 ff 10, 00:ff:10 and 0x0, 0xff, 0x10."""
    parts = (part[2:].zfill(2) if part[:2] == "0x" != part else part for part in _tokens(text))
    with suppress(ValueError):
        return b"".join(map(bytes.fromhex, parts))
    return None


def _decimal(text: str) -> bytes | None:
    """Takes 0, 255, 16, and what numpy.savetxt makes of them."""
    with suppress(ValueError):
        values = list(map(float, _tokens(text)))
        return bytes(map(int, values)) if all(map(float.is_integer, values)) else None
    return None


def _class(text: str) -> bytes | None:
    value = _decimal(" ".join(_CLASS_WORDS.get(token, token) for token in _tokens(text)))
    return value if value and len(value) == 1 else None
