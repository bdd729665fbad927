"""The members of a zip, as blobs."""

import struct
import threading
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from leaklab._errors import InputError
from leaklab._files import limits
from leaklab._files.blobs import FileBlob, Piece, Spool
from leaklab._files.errors import damaged, foreign, library_errors

# A stored member's checksum covers all of it, so it is tested only once most has been read.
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
        self.lock, self._stack = threading.Lock(), stack
        self._members = {
            member.filename.replace("\\", "/"): member
            for member in self.zip.infolist()
            if not member.is_dir() and not _is_finder_litter(member.filename)
        }
        self._unpacked_bytes = 0
        self._unpacked: Spool | None = None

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
        self._unpacked_bytes += info.file_size
        allowed = max(limits.FREELY_UNPACKED_BYTES, limits.MAX_ZIP_RATIO * self.file.size)
        if self._unpacked_bytes > allowed:
            raise InputError(
                f"{self.file.name} expands from {self.file.size:,} to {self._unpacked_bytes:,} "
                f"bytes, past the limit of {limits.MAX_ZIP_RATIO} times. "
                "If you trust it, unpack it first."
            )
        self._unpacked = self._unpacked or Spool(self.file.name, self._stack)
        return Member(self, info, where, self._unpacked)


class Member:
    """zipfile reads only in order. So a compressed member is unpacked when it is first read, and
    a stored one, which may be larger than any temporary folder, is read where it lies."""

    def __init__(
        self, archive: Archive, info: zipfile.ZipInfo, name: str, spool: Spool | None
    ) -> None:
        self._archive, self._info, self._spool = archive, info, spool
        self.name, self.size = name, info.file_size
        self._start, self._checked = 0, False
        if not spool:
            header = bytearray(_LOCAL_HEADER.size)
            archive.file.fill([(info.header_offset, memoryview(header))])
            self._start = info.header_offset + len(header) + sum(_LOCAL_HEADER.unpack(header))

    def head(self, size: int) -> bytes:
        with library_errors(self.name), self._archive.zip.open(self._info) as stream:
            return stream.read(size)

    def fill(self, pieces: Iterable[Piece]) -> None:
        pieces = list(pieces)
        end = max((offset + len(buffer) for offset, buffer in pieces), default=0)
        with self._archive.lock:
            if not self._checked and (self._spool or self.size - end < _NEAR_THE_END_BYTES):
                self._read_through()
        source = self._spool or self._archive.file
        source.fill((self._start + offset, buffer) for offset, buffer in pieces)

    def _read_through(self) -> None:
        """At the end, zipfile tests the checksum."""
        if self._spool:
            self._start = self._spool.size
        with library_errors(self.name), self._archive.zip.open(self._info) as stream:
            while block := stream.read(1 << 20):
                if self._spool:
                    self._spool.append(block)
            if stream.tell() != self.size:
                raise damaged(self.name, f"it ends after {stream.tell():,} of {self.size:,} bytes")
        self._checked = True


def _is_finder_litter(name: str) -> bool:
    return name.startswith("__MACOSX/") or name.rpartition("/")[2].startswith("._")
