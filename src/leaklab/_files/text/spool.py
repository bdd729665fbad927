"""Holds parsed text in a temporary file, so that a set larger than memory can be read."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack

from leaklab._files.blobs import Piece, fill_from, write_scratch


class Spool:
    """A `Blob` that grows."""

    def __init__(self, name: str, stack: ExitStack) -> None:
        self.name, self.size = name, 0
        self._file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115

    def append(self, data: bytes) -> None:
        write_scratch(self._file.fileno(), data, self.size, self.name)
        self.size += len(data)

    def head(self, size: int) -> bytes:
        buffer = bytearray(min(size, self.size))
        self.fill([(0, memoryview(buffer))])
        return bytes(buffer)

    def fill(self, pieces: Iterable[Piece]) -> None:
        fill_from(self._file.fileno(), pieces, self.name)
