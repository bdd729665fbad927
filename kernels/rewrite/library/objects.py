"""Reads relocatable objects, and archives of them."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from leaklab._errors import InputError

UNDEFINED, ABSOLUTE, COMMON = 0, 0xFFF1, 0xFFF2
LOCAL, GLOBAL, WEAK = range(3)
NO_TYPE, OBJECT, FUNCTION, SECTION, FILE, _, THREAD_LOCAL = range(7)

_SYMBOL, _RELOCATION = struct.Struct("<IIIBBH"), struct.Struct("<IIi")
_ARCHIVE, _MEMBER_HEADER = b"!<arch>\n", 60


class Owner(Enum):
    SOURCE = auto()
    SUPPORT = auto()
    TOOLCHAIN = auto()
    """libgcc and the string functions."""


class Symbol(NamedTuple):
    name: str
    value: int
    size: int
    binding: int
    type: int
    visibility: int
    section: int


class Relocation(NamedTuple):
    offset: int
    type: int
    symbol: Symbol
    addend: int


@dataclass(eq=False)
class InputSection:
    file: "ObjectFile"
    number: int
    name: str
    type: str
    flags: int
    alignment: int
    content: bytes
    relocations: list[Relocation]
    address: int | None = None
    """Where the link of the code as written put it."""

    @property
    def is_code(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_EXECINSTR)

    @property
    def is_writable(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_WRITE)

    @property
    def symbols(self) -> list[Symbol]:
        return [symbol for symbol in self.file.symbols if symbol.section == self.number]


class ObjectFile:
    def __init__(self, name: str, content: bytes, owner: Owner) -> None:
        self.name, self.content, self.owner = name, content, owner
        self.symbols: list[Symbol] = []
        self.sections: dict[int, InputSection] = {}
        """Those that take up memory, by their number."""
        self.has_eh_frame = False
        try:
            self._read(ELFFile(io.BytesIO(content)))
        except (ELFError, ValueError, IndexError, struct.error) as error:
            raise InputError(f"{name} is no object file: {error}. Compile it again.") from None

    def _read(self, elf: ELFFile) -> None:
        sections = list(elf.iter_sections())
        for number, section in enumerate(sections):
            self.has_eh_frame |= section.name == ".eh_frame"
            is_described_anew = section.name.startswith((".eh_frame", ".note"))
            if isinstance(section, SymbolTableSection):
                self.symbols = list(_symbols(section))
            elif section["sh_flags"] & SH_FLAGS.SHF_ALLOC and not is_described_anew:
                header = section["sh_type"], section["sh_flags"], max(1, section["sh_addralign"])
                self.sections[number] = InputSection(
                    self, number, section.name, *header, section.data(), []
                )
        for section in sections:
            if section["sh_type"] == "SHT_RELA" and section["sh_info"] in self.sections:
                self.sections[section["sh_info"]].relocations = [
                    Relocation(offset, info & 0xFF, self.symbols[info >> 8], addend)
                    for offset, info, addend in _RELOCATION.iter_unpack(section.data())
                ]

    def defines(self, *bindings: int) -> set[str]:
        defined = (symbol for symbol in self.symbols if symbol.section not in (UNDEFINED, COMMON))
        return {symbol.name for symbol in defined if symbol.binding in bindings}


def _symbols(table: SymbolTableSection) -> Iterator[Symbol]:
    names = table.stringtable.data()
    for start, value, size, info, other, section in _SYMBOL.iter_unpack(table.data()):
        name = names[start : names.index(0, start)].decode("utf-8", "replace")
        yield Symbol(name, value, size, info >> 4, info & 15, other & 3, section)


def members_of(name: str, archive: bytes) -> Iterator[tuple[str, bytes]]:
    if not archive.startswith(_ARCHIVE):
        raise InputError(f"{name} is no archive, or a thin one. List its objects instead.")
    position, long_names = len(_ARCHIVE), b""
    while position + _MEMBER_HEADER <= len(archive):
        header = archive[position : position + _MEMBER_HEADER]
        title, start = header[:16].rstrip(), position + _MEMBER_HEADER
        content = archive[start : start + int(header[48:58])]
        position = start + len(content) + len(content) % 2
        if title == b"//":
            long_names = content
        elif title[1:].isdigit() and title.startswith(b"/"):
            yield long_names[int(title[1:]) :].partition(b"/\n")[0].decode(), content
        elif not title.startswith(b"/"):
            yield title.removesuffix(b"/").decode(), content
