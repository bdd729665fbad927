"""Compiles against exported headers, with nothing but a stock toolchain."""

import struct

from elftools.elf.elffile import ELFFile

from leaklab import _tools
from leaklab._tools import RISCV_GCC

STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror")


def gcc(software, source, text, *options):
    source.write_text(text)
    target = ("-march=rv32im", "-mabi=ilp32", f"-I{software}", "-c", source.name, "-o", "out.o")
    return _tools.attempt([RISCV_GCC.find(), *target, *options], source.parent)


def words_of(folder):
    with (folder / "out.o").open("rb") as file:
        code = ELFFile(file).get_section_by_name(".text").data()
    return [word for (word,) in struct.iter_unpack("<I", code)]
