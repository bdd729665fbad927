"""Bytes that any thread can read at any offset.

They are copied, never mapped: mapped pages count as resident memory until they are evicted.
"""

import os
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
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
            _fill(file.fileno(), pieces, self.name)


class Spool:
    """What is unpacked or parsed from `name`, in a temporary file: it may not fit in memory."""

    def __init__(self, name: str, stack: ExitStack) -> None:
        self.name, self.size = name, 0
        self._descriptor = stack.enter_context(tempfile.TemporaryFile()).fileno()  # noqa: SIM115

    def append(self, data: bytes) -> None:
        rest = memoryview(data)
        try:
            while len(rest):
                count = os.write(self._descriptor, rest)
                self.size, rest = self.size + count, rest[count:]
        except OSError as error:
            raise LeaklabError(
                f"Cannot unpack {self.name} in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from None

    def head(self, size: int) -> bytes:
        return os.pread(self._descriptor, size, 0)

    def fill(self, pieces: Iterable[Piece]) -> None:
        _fill(self._descriptor, pieces, self.name)


def _fill(descriptor: int, pieces: Iterable[Piece], name: str) -> None:
    for offset, buffer in pieces:
        while len(buffer):
            count = os.preadv(descriptor, [buffer], offset)
            if count == 0:
                raise InputError(f"{name} shrank while it was being read. Run the command again.")
            offset, buffer = offset + count, buffer[count:]


def require_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "a pipe or device"
        raise InputError(f"{path} is {kind}, and a file is needed. Check the path.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Copy or export it again.")
