"""The members of a zip, as blobs."""

import struct
import tempfile
import threading
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from leaklab._errors import InputError, LeaklabError
from leaklab._files import limits
from leaklab._files.blobs import FileBlob, Piece, fill_from, write_scratch
from leaklab._files.errors import damaged, foreign, library_errors

_STEP_BYTES = 1 << 20
# The checksum comes at a member's end, so a read that gets this near goes all the way.
_NEAR_THE_END_BYTES = 64 << 20
_LOCAL_HEADER = struct.Struct("<26xHH")


class Archive:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.file = FileBlob(path)
        if not zipfile.is_zipfile(path):
            if self.file.head(2) == b"PK":
                raise damaged(path, "it is truncated, as the zip's closing directory is missing")
            raise foreign(path, "a zip archive")
        with library_errors(path):
            self.zip = stack.enter_context(zipfile.ZipFile(path))
        self.stack = stack
        self._members = {
            member.filename.replace("\\", "/"): member
            for member in self.zip.infolist()
            if not member.is_dir() and not _is_finder_litter(member.filename)
        }
        self._unpacked_bytes = 0
        self._scratch: IO[bytes] | None = None

    @property
    def names(self) -> Iterable[str]:
        return self._members.keys()

    def member(self, name: str) -> "Member":
        """Only members that are asked for count towards the limit."""
        info, where = self._members[name], f"{name} in {self.file.name}"
        if info.flag_bits & 1:
            raise InputError(f"{where} is encrypted. Unpack the zip first.")
        if info.compress_type == zipfile.ZIP_STORED:
            return Member(self, info, where, None)
        if info.compress_type != zipfile.ZIP_DEFLATED:
            raise InputError(f"{where} is not compressed with Deflate. Unpack the zip first.")
        start = self._unpacked_bytes
        self._unpacked_bytes += info.file_size
        allowed = max(limits.FREELY_UNPACKED_BYTES, limits.MAX_ZIP_RATIO * self.file.size)
        if self._unpacked_bytes > allowed:
            raise InputError(
                f"{self.file.name} expands from {self.file.size:,} to {self._unpacked_bytes:,} "
                f"bytes, past the limit of {limits.MAX_ZIP_RATIO} times. "
                "If you trust it, unpack it first."
            )
        if self._scratch is None:
            self._scratch = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        return Member(self, info, where, (self._scratch.fileno(), start))


class Member:
    """Passes once through zipfile, as far as it is read, so that its checksum is tested.

    A compressed member cannot be read out of order, so it is unpacked to `scratch` on the way:
    a descriptor and an offset. A stored one is read where it lies.
    """

    def __init__(
        self, archive: Archive, info: zipfile.ZipInfo, name: str, scratch: tuple[int, int] | None
    ) -> None:
        self._archive, self._info, self._scratch = archive, info, scratch
        self.name, self.size = name, info.file_size
        self._lock = threading.Lock()
        self._stream: IO[bytes] | None = None
        self._passed = 0
        self._failure: LeaklabError | None = None
        archive.stack.callback(self._close)

    def head(self, size: int) -> bytes:
        with library_errors(self.name), self._archive.zip.open(self._info) as stream:
            return stream.read(size)

    def fill(self, pieces: Iterable[Piece]) -> None:
        if self._scratch:
            descriptor, start = self._scratch
            fill_from(descriptor, self._ready(pieces, start), self.name)
        else:
            header = bytearray(_LOCAL_HEADER.size)
            self._archive.file.fill([(self._info.header_offset, memoryview(header))])
            start = self._info.header_offset + len(header) + sum(_LOCAL_HEADER.unpack(header))
            self._archive.file.fill(self._ready(pieces, start))

    def _ready(self, pieces: Iterable[Piece], start: int) -> Iterable[Piece]:
        for offset, buffer in pieces:
            end = offset + len(buffer)
            goal = self.size if self.size - end < _NEAR_THE_END_BYTES else end
            while self._passed < goal:
                with self._lock:
                    self._step()
            yield start + offset, buffer

    def _step(self) -> None:
        if self._failure:
            raise self._failure
        if self._passed == self.size:
            return
        try:
            data = self._next_block()
            if self._scratch:
                write_scratch(self._scratch[0], data, self._scratch[1] + self._passed, self.name)
        except LeaklabError as error:
            self._failure = error
            raise
        self._passed += len(data)
        if self._passed == self.size:
            self._close()

    def _close(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None

    def _next_block(self) -> bytes:
        with library_errors(self.name):
            self._stream = self._stream or self._archive.zip.open(self._info)
            data = self._stream.read(_STEP_BYTES)
        if not data:
            raise damaged(self.name, f"it ends after {self._passed:,} of {self.size:,} bytes")
        return data


def _is_finder_litter(name: str) -> bool:
    return name.startswith("__MACOSX/") or name.rpartition("/")[2].startswith("._")
