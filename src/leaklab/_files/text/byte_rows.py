"""A text file with one plaintext, ciphertext, key or class on each line."""

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from leaklab import _progress
from leaklab._errors import InputError
from leaklab._files.contents import Rows
from leaklab._files.rows import Strided
from leaklab._files.text import headings, values
from leaklab._files.text.lines import Line, TextFile
from leaklab._files.text.spool import Spool

_BLOCK_BYTES = 1 << 16
_VALUE = re.compile(r"0x\w+|[-+]?[0-9][0-9a-f.+-]*|([0-9a-f]{2})+|random|fixed|true|false")


def read_byte_rows(path: Path, name: str, stack: ExitStack) -> Rows:
    file = TextFile(path)
    opening = file.opening()
    start = next((i for i, line in enumerate(opening) if _is_data(line)), None)
    if start is None:
        raise InputError(f"{path} has no {name}. Write one on each line.")
    heading = opening[start - 1].cells if start else []
    body = [line for line in opening[start:] if not line.comment]
    positions = _positions(heading, body, name)

    def text_of(line: Line) -> str:
        return " ".join(cell.strip() for cell in line.cells[positions])

    decode = _decoder(path, name, [(line.number, text_of(line)) for line in body])
    spool, block, size = Spool(str(path), stack), bytearray(), None
    with _progress.task(f"Reading {path.name}", path.stat().st_size) as advance:
        for line in file.lines(advance):
            if line.number < body[0].number or line.comment or line.cells == heading:
                continue
            text = text_of(line)
            row = values.require_row(decode(text), size, text, name, path, line.number)
            size = len(row)
            block += row
            if len(block) > _BLOCK_BYTES:
                spool.append(bytes(block))
                block.clear()
    spool.append(bytes(block))
    assert size
    return Strided(spool, 0, size, (spool.size // size, size), np.dtype(np.uint8))


def _is_data(line: Line) -> bool:
    """Titles and headings have more words than values. So has the heading that pandas numbers."""
    tokens = values.tokens_of(" ".join(line.cells))
    numbered = [cell.strip() for cell in line.cells[1:]] == list(map(str, range(len(tokens))))
    if line.comment or (numbered and not line.cells[0].strip()):
        return False
    if any(headings.data_name(cell) for cell in line.cells):
        return False
    return 2 * sum(bool(_VALUE.fullmatch(token)) for token in tokens) >= max(1, len(tokens))


def _positions(heading: Sequence[str], body: Sequence[Line], name: str) -> slice:
    """The columns under this name, or else all but one that counts the lines."""
    named = [at for at, cell in enumerate(heading) if headings.data_name(cell) == name]
    if named and len(heading) > 1:
        return slice(named[0], named[-1] + 1)
    first = [line.cells[0].strip() for line in body]
    counts = any(first == [str(n + i) for i in range(len(first))] for n in (0, 1))
    declared = len(heading) > 1 and headings.counts_rows(heading[0])
    # A plaintext's own first byte may count too, so without a heading the rest must be no bytes.
    apart = len(body[0].cells) == 2 and (name == "classes" or len(body[0].cells[1].strip()) > 4)
    return slice(1 if counts and (declared or apart) else 0, None)


def _decoder(
    path: Path, name: str, opening: Sequence[tuple[int, str]]
) -> Callable[[str], bytes | None]:
    """One base for the whole file: 10 is never ten on one line and sixteen on the next."""
    if name == "classes":
        return values.class_byte
    tokens = [token for _, text in opening for token in values.tokens_of(text)]
    if all(re.fullmatch(r"[0-9]{2}", token) for token in tokens):
        number, text = opening[0]
        raise InputError(
            f"{path}, line {number}: '{values.shortened(text)}' may be hex or decimal. "
            "Write hex with 0x or without spaces, or save the bytes as .npy."
        )
    decimal = [re.fullmatch(r"-?[0-9]{1,3}(\.[0-9]*(e[-+]?0[0-9]?)?)?", one) for one in tokens]
    in_hex = any(re.fullmatch(r"0x\w+|[0-9][a-f]|[a-f][0-9a-f]", token) for token in tokens)
    mostly_decimal = 2 * sum(map(bool, decimal)) > len(tokens)
    return values.decimal_bytes if mostly_decimal and not in_hex else values.hex_bytes
