"""What the lab reads from a linked program."""

import math
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from leaklab._errors import InputError
from leaklab.core.configs import RAM_BYTES

ORIGINS_SECTION = ".leaklab.origins"

_SYMBOL = struct.Struct("<IIIBBH")  # Elf32_Sym
_STB_GLOBAL, _STB_WEAK, _SHN_ABS = 1, 2, 0xFFF1


class Symbol(NamedTuple):
    name: str
    address: int
    is_global: bool
    is_weak: bool
    is_absolute: bool


class Section(NamedTuple):
    addresses: range
    content: bytes
    is_code: bool
    is_writable: bool
    alignment: int


@dataclass(frozen=True)
class Program:
    sections: dict[str, Section]
    """Those that take up memory."""
    labels: list[tuple[str, int]]
    origins: bytes

    @property
    def symbols(self) -> dict[str, int]:
        """A global symbol wins over a local one of the same name: ELF lists it later."""
        return dict(self.labels)

    def span(self, *, code_only: bool = False) -> range:
        chosen = [
            section.addresses
            for section in self.sections.values()
            if section.is_code or not code_only
        ]
        return range(
            min((symbol.start for symbol in chosen), default=0),
            max((symbol.stop for symbol in chosen), default=0),
        )


def read_elf(path: Path) -> Program:
    try:
        with path.open("rb") as file:
            return _read(ELFFile(file), path)
    except (ELFError, OSError, ValueError, OverflowError, AssertionError, struct.error) as error:
        raise InputError(f"{path} is no ELF file, or is damaged: {error}. Link it again.") from None


def symbols_of(table: SymbolTableSection) -> list[Symbol]:
    """Debug information brings thousands of labels, too many for pyelftools's own parser."""
    names = table.stringtable.data()
    return [
        Symbol(
            names[name : names.index(0, name)].decode("utf-8", "replace"),
            address,
            is_global=info >> 4 == _STB_GLOBAL,
            is_weak=info >> 4 == _STB_WEAK,
            is_absolute=section == _SHN_ABS,
        )
        for name, address, _, info, _, section in _SYMBOL.iter_unpack(table.data())
    ]


def _read(elf: ELFFile, path: Path) -> Program:
    if (elf["e_machine"], elf.elfclass, elf["e_type"]) != ("EM_RISCV", 32, "ET_EXEC"):
        raise InputError(
            f"{path} is not a linked 32-bit RISC-V program. Build it with -march=rv32imc "
            "-mabi=ilp32, or list an object file under 'sources'."
        )
    sections, labels, origins = {}, [], b""
    for section in elf.iter_sections():
        start, size, flags = section["sh_addr"], section["sh_size"], section["sh_flags"]
        if isinstance(section, SymbolTableSection):
            labels += [
                (symbol.name, symbol.address) for symbol in symbols_of(section) if symbol.name
            ]
        elif section.name == ORIGINS_SECTION:
            origins = section.data()
        elif flags & SH_FLAGS.SHF_ALLOC and size:
            if size > RAM_BYTES:
                raise InputError(
                    f"The section {section.name} has {size:,} bytes, and the simulated RAM "
                    f"{RAM_BYTES:,}. Test a smaller part of the kernel."
                )
            sections[section.name] = Section(
                range(start, start + size),
                section.data().ljust(size, b"\0"),
                bool(flags & SH_FLAGS.SHF_EXECINSTR),
                bool(flags & SH_FLAGS.SHF_WRITE),
                math.gcd(start, section["sh_addralign"]),
            )
    return Program(sections, labels, origins)
