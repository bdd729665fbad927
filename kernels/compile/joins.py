"""Tells the markers that every jump to their address leads through. They have no size."""

from pathlib import Path
from typing import Any

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from leaklab import _tools
from leaklab.kernels.compile.source_lines import binutil

MARKER_PREFIX, ALWAYS = "leaklab_declassify_", "_always"
_SPACER = b"mark"
SPACED_FLAGS = (f"-DLEAKLAB_SPACER=.4byte {int.from_bytes(_SPACER, 'little')}", "-mrelax")
"""Then each marker has a size, and each jump has a relocation."""

_PCREL_LO = (24, 25)  # which name an auipc, and lead nowhere


def settle_joins(target: Path, spaced: Path) -> None:
    """Renames them in the object. The `spaced` one is the same source with `SPACED_FLAGS`."""
    with spaced.open("rb") as file:
        elf: Any = ELFFile(file)
        symbols = list(elf.get_section_by_name(".symtab").iter_symbols())
        targets = {
            (symbol["st_shndx"], symbol["st_value"] + relocation["r_addend"])
            for table in elf.iter_sections("SHT_RELA")
            if elf.get_section(table["sh_info"])["sh_flags"] & SH_FLAGS.SHF_ALLOC
            and table.name != ".rela.eh_frame"
            for relocation in table.iter_relocations()
            if relocation["r_info_type"] not in _PCREL_LO
            for symbol in [symbols[relocation["r_info_sym"]]]
        }
        markers = {
            (section, start): symbol.name
            for symbol in symbols
            if symbol.name.startswith(MARKER_PREFIX)
            for section, start in [(symbol["st_shndx"], symbol["st_value"])]
            if elf.get_section(section).data().startswith(_SPACER, start)  # not a bare label
        }
    targets |= {
        (symbol["st_shndx"], symbol["st_value"])
        for symbol in symbols
        if symbol["st_info"]["bind"] != "STB_LOCAL"
    }
    options = []
    for (section, start), name in markers.items():
        after = start + len(_SPACER)
        while (section, after) in markers and (section, after) not in targets:
            after += len(_SPACER)
        if (section, after) not in targets:
            options.append(f"--redefine-sym={name}={name}{ALWAYS}")
    if options:
        _tools.run([binutil("objcopy"), *options, target], "objcopy")
