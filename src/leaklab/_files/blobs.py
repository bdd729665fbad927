"""Bytes that any thread can read at any offset.

They are copied, never mapped: mapped pages count as resident memory until they are evicted.
"""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from leaklab._errors import InputError, LeaklabError

Piece = tuple[int, memoryview]


class Blob(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int: ...

    def head(self, size: int) -> bytes:
        """Up to `size` bytes from the start."""

    def fill(self, pieces: Iterable[Piece]) -> None:
        """Fills each buffer from its offset."""


class FileBlob:
    """Holds no descriptor between reads, as a project may have thousands of files."""

    def __init__(self, path: Path) -> None:
        require_file(path)
        self._path = path.absolute()
        self.name = str(path)
        self.size = path.stat().st_size

    def head(self, size: int) -> bytes:
        with self._path.open("rb") as file:
            return file.read(size)

    def fill(self, pieces: Iterable[Piece]) -> None:
        with self._path.open("rb", buffering=0) as file:
            fill_from(file.fileno(), pieces, self.name)


def fill_from(descriptor: int, pieces: Iterable[Piece], name: str) -> None:
    for offset, buffer in pieces:
        while len(buffer):
            count = os.preadv(descriptor, [buffer], offset)
            if count == 0:
                raise InputError(f"{name} shrank while it was being read. Run the command again.")
            offset, buffer = offset + count, buffer[count:]


def write_scratch(descriptor: int, data: bytes, offset: int, name: str) -> None:
    """Writes part of `name`, unpacked or parsed, to a temporary file."""
    rest = memoryview(data)
    try:
        while len(rest):
            count = os.pwrite(descriptor, rest, offset)
            offset, rest = offset + count, rest[count:]
    except OSError as error:
        raise LeaklabError(
            f"Cannot unpack {name} in {tempfile.gettempdir()}: {error.strerror}. "
            "Set TMPDIR to a folder with more room."
        ) from None


def require_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "a pipe or device"
        raise InputError(f"{path} is {kind}, and a file is needed. Check the path.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Copy or export it again.")
