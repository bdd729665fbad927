"""What the lab reads from a linked program."""

import math
import struct
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from leaklab._errors import InputError
from leaklab.core.ram import BANK_BYTES, MOST_BANKS

ORIGINS_SECTION = ".leaklab.origins"
CONSTRUCTORS = "leaklab_constructors"
"""A symbol that says that the lab's link has left some out."""

_SYMBOL = struct.Struct("<IIIBBH")  # Elf32_Sym
_THREAD_DATA_GAP = 1024
_STARTING_LIBC = {"frame_dummy", "register_fini", "__stack_chk_init"}
_STB_GLOBAL, _STB_WEAK, _STT_TLS, _SHN_ABS = 1, 2, 6, 0xFFF1


class Symbol(NamedTuple):
    name: str
    address: int
    is_global: bool
    is_weak: bool
    is_absolute: bool
    size: int
    is_thread_local: bool
    """Its address counts from tp."""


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
    variables: dict[str, range]
    """The writable ones whose name is unambiguous."""
    tp: int
    """Where its thread-local data is, or 0."""
    sized: set[int]
    """The addresses of the symbols that have a size, as functions do and other labels do not."""

    @property
    def code(self) -> list[range]:
        return [section.addresses for section in self.sections.values() if section.is_code]

    @property
    def symbols(self) -> dict[str, int]:
        """A global symbol wins over a local one of the same name: ELF lists it later."""
        return dict(self.labels)

    @property
    def has_constructors(self) -> bool:
        """Other than those that the toolchain puts in every program."""
        symbols, tables = self.symbols, list[bytes]()
        for kind in ("preinit_array", "init_array"):
            start, stop = (symbols.get(f"__{kind}_{end}", 0) for end in ("start", "end"))
            for name, (addresses, content, *_) in self.sections.items():
                if name in (f".{kind}", ".ctors"):
                    tables.append(content)
                elif start in addresses:  # a linker script may put them in any section
                    tables.append(content[start - addresses.start : stop - addresses.start])
        harmless = {0, 0xFFFF_FFFF, *(at for name, at in self.labels if name in _STARTING_LIBC)}
        words = (table[at : at + 4] for table in tables for at in range(0, len(table), 4))
        listed = {int.from_bytes(word, "little") for word in words}
        return CONSTRUCTORS in symbols or not listed <= harmless

    def span(self, *, code_only: bool = False) -> range:
        chosen = [
            section.addresses
            for section in self.sections.values()
            if section.is_code or not code_only
        ]
        return range(
            min((region.start for region in chosen), default=0),
            max((region.stop for region in chosen), default=0),
        )


def read_elf(path: Path) -> Program:
    try:
        with path.open("rb") as file:
            return _read(ELFFile(file), path)
    except (ELFError, OSError, ValueError, OverflowError, AssertionError, struct.error) as error:
        raise InputError(f"{path} is no ELF file, or is damaged: {error}. Link it again.") from None


def has_thread_data(path: Path) -> bool:
    with path.open("rb") as file:
        return any(segment["p_memsz"] for segment in ELFFile(file).iter_segments("PT_TLS"))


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
            size=size,
            is_thread_local=info & 15 == _STT_TLS,
        )
        for name, address, size, info, _, section in _SYMBOL.iter_unpack(table.data())
    ]


def _read(elf: ELFFile, path: Path) -> Program:
    if (elf["e_machine"], elf.elfclass, elf["e_type"]) != ("EM_RISCV", 32, "ET_EXEC"):
        raise InputError(
            f"{path} is not a linked 32-bit RISC-V program. Build it with -march=rv32imc "
            "-mabi=ilp32, or list an object file under 'sources'."
        )
    sections: dict[str, Section] = {}
    symbols, origins = [], b""
    for section in elf.iter_sections():
        start, size, flags = section["sh_addr"], section["sh_size"], section["sh_flags"]
        if isinstance(section, SymbolTableSection):
            symbols += [symbol for symbol in symbols_of(section) if symbol.name]
        elif section.name == ORIGINS_SECTION:
            origins = section.data()
        elif flags & SH_FLAGS.SHF_ALLOC and size and not _is_tbss(section):
            _require_size(section.name, start, size)
            name = f"{section.name} at {start:#x}" if section.name in sections else section.name
            sections[name] = Section(
                range(start, start + size),
                section.data()[:size].ljust(size, b"\0"),
                bool(flags & SH_FLAGS.SHF_EXECINSTR),
                bool(flags & SH_FLAGS.SHF_WRITE),
                math.gcd(start, section["sh_addralign"]),
            )
    sections |= _load_images(elf, sections)
    tp = _add_thread_data(elf, sections)
    symbols = [
        row._replace(address=row.address + tp) if row.is_thread_local else row for row in symbols
    ]
    labels = [(symbol.name, symbol.address) for symbol in symbols]
    variables = _variables(symbols, sections.values())
    return Program(
        sections,
        labels,
        origins,
        variables,
        tp,
        {symbol.address for symbol in symbols if symbol.size},
    )


def _is_tbss(section: Any) -> bool:
    """It has an address, and takes no room there."""
    return section["sh_type"] == "SHT_NOBITS" and bool(section["sh_flags"] & SH_FLAGS.SHF_TLS)


def _require_size(name: str, start: int, size: int) -> None:
    if size > min((MOST_BANKS - 1) * BANK_BYTES, (1 << 32) - start):
        raise InputError(
            f"The section {name} has {size:,} bytes, more than the simulated RAM. Test a smaller "
            "part of the kernel."
        )


def _load_images(elf: ELFFile, sections: dict[str, Section]) -> dict[str, Section]:
    """The copies in flash from which start-up code fills the RAM."""
    images = {}
    for segment in elf.iter_segments("PT_LOAD"):
        stored = range(segment["p_vaddr"], segment["p_vaddr"] + segment["p_filesz"])
        for name, section in sections.items():
            start = section.addresses.start + segment["p_paddr"] - stored.start
            copy = range(start, start + len(section.content))
            is_free = not any(_overlap(copy, other.addresses) for other in sections.values())
            if section.addresses[0] in stored and section.addresses[-1] in stored and is_free:
                images[f"{name} as loaded"] = Section(copy, section.content, False, False, 1)
    return images


def _overlap(first: range, second: range) -> bool:
    return first.start < second.stop and second.start < first.stop


def _add_thread_data(elf: ELFFile, sections: dict[str, Section]) -> int:
    """Does what start-up code would, unless the linker script has made room for the block."""
    for segment in elf.iter_segments("PT_TLS"):
        start, size = int(segment["p_vaddr"]), segment["p_memsz"]
        if size > segment["p_filesz"] and ".tbss_space" not in sections:
            end = max((section.addresses.stop for section in sections.values()), default=0)
            start = end + 2 * _THREAD_DATA_GAP & -_THREAD_DATA_GAP
            _require_size(".tbss", start, size)
            content = segment.data()[:size].ljust(size, b"\0")
            sections[".tbss"] = Section(range(start, start + size), content, False, True, 1)
        if size:
            return start
    return 0


def _variables(symbols: list[Symbol], sections: Iterable[Section]) -> dict[str, range]:
    """A label with no size, as in assembly, may reach to the end of its section."""
    found = [
        (symbol, symbol.address + symbol.size if symbol.size else section.addresses.stop)
        for section in sections
        if section.is_writable
        for symbol in symbols
        if symbol.address in section.addresses and not symbol.is_absolute
    ]
    counts = Counter(symbol.name for symbol, _ in found)
    return {
        symbol.name: range(symbol.address, stop)
        for symbol, stop in found
        if symbol.is_global or counts[symbol.name] == 1
    }
