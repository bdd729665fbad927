"""Puts the lab's random functions in the place of those that a kernel calls."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from leaklab._cache import package_path
from leaklab._errors import InputError, suggestion
from leaklab.core.configs import Core
from leaklab.core.ram import MOST_BANKS, banks_of
from leaklab.kernels.compile.declarations import Declarations, Prototype
from leaklab.kernels.compile.elf import Program, read_elf
from leaklab.kernels.compile.layout import Layout
from leaklab.kernels.compile.source_lines import inlined_frames
from leaklab.kernels.manifest.generator import FUNCTION_KINDS, FunctionKind
from leaklab.kernels.manifest.kernel import Kernel

_FUNCTION_BYTES = 0x80  # as in target/generator.S
_JUMP_BYTES = 10
_WEAK_HEADER = f"-include{package_path('kernels', 'target', 'weak.h')}"
_NOP, _LUI, _JALR, _A0, _T1 = b"\x01\x00", 0x37, 0x67, 10, 6


def function_addresses(kernel: Kernel, layout: Layout) -> dict[str, int]:
    return {
        name: layout.generator.start + _FUNCTION_BYTES * (1 + FUNCTION_KINDS.index(kind))
        for name, kind in kernel.generator.functions.items()
    }


def harness_macros(layout: Layout, pool: int | None = None) -> dict[str, int]:
    """A board has its fresh words in a `pool`."""
    if not layout.generator:
        return {}
    return {
        "POOL": pool or layout.generator.start,
        "POOL_STEP": 4 if pool else 0,
        "GENERATOR": layout.generator.start - layout.origin,
    }


def with_weak_functions(kernel: Kernel, compiled: Path) -> Kernel | None:
    """How to compile a source again that defines one of them, so that no call assumes its body."""
    if not kernel.generator.functions or _WEAK_HEADER in kernel.flags:
        return None
    with compiled.open("rb") as file:
        table: Any = ELFFile(file).get_section_by_name(".symtab")
        names = [
            symbol.name
            for symbol in table.iter_symbols()
            if symbol.name in kernel.generator.functions
            and symbol["st_shndx"] != "SHN_UNDEF"
            and symbol["st_info"]["bind"] == "STB_GLOBAL"
        ]
    pragmas = " ".join(f'_Pragma("weak {name}")' for name in names)
    # Link-time optimisation would inline even a weak one.
    flags = (*kernel.flags, f"-DLEAKLAB_WEAK={pragmas}", _WEAK_HEADER, "-fno-lto")
    return replace(kernel, flags=flags) if names else None


def require_replaceable(kernel: Kernel, elf: Path) -> None:
    """A copy that the lab's function does not replace would go on making masks of its own."""
    if not (names := frozenset(kernel.generator.functions)):
        return
    for name in () if kernel.elf else sorted(_copied(elf, names)):
        raise irreplaceable(kernel, name)
    declarations = Declarations(elf)
    for name, kind in kernel.generator.functions.items():
        if (prototype := declarations.prototype(name)) and (fault := _misfit(prototype, kind)):
            raise InputError(
                f"{kernel.manifest}: '{name}' is \"{kind}\" in 'random_functions', but in the code "
                f"it {fault}. Correct the kind, or define it in a 'support' source that calls a "
                "function of one of the kinds."
            )


def irreplaceable(kernel: Kernel, name: str, where: str = "") -> InputError:
    return InputError(
        f"{kernel.name} has a static or inlined '{name}'{where}, which the lab cannot replace. "
        "Make it an ordinary function, name what it calls or reads in 'random_functions' or "
        "'random_register', or take it out of 'random_functions' to test it as it is."
    )


def _copied(elf: Path, names: frozenset[str]) -> frozenset[str]:
    program = read_elf(elf)
    copies = {name.partition(".")[0] for name, _ in program.labels if "." in name}
    labels = [name for name, _ in program.labels if name in names]
    copies |= {name for name in names if labels.count(name) > 1}
    return names & {*copies, *_inlined_functions(elf)}


def _misfit(prototype: Prototype, kind: FunctionKind) -> str | None:
    """A compiler trusts a result to fit its type, so further bits would pass for a wider mask."""
    result = prototype.result
    if kind == "buffer":
        kinds = [parameter.type.kind for parameter in prototype.parameters[:2]]
        return None if kinds == ["pointer", "number"] else "does not take a pointer and a length"
    bits, declared = (
        int(kind.removeprefix("uint")),
        1 if result.name == "_Bool" else 8 * result.size,
    )
    if bits > declared or (declared > 32 and bits != declared):
        return f"has a result of {declared} bits" if declared != 1 else "returns one bit"
    return "returns a signed number" if result.is_signed and bits == declared < 32 else None


@lru_cache(maxsize=4)
def copies_in(elf: Path, names: frozenset[str]) -> dict[int, str]:
    """The addresses of such copies in a prebuilt program, of which a test may run only a part."""
    if not (copied := _copied(elf, names)):
        return {}
    program = read_elf(elf)
    starts = sorted((at, n) for n, at in program.labels if at in program.sized and n[0] not in "$.")
    jumps = {program.symbols[name] + offset for name in names for offset in range(_JUMP_BYTES)}
    addresses = [at for section in program.code for at in section[::2] if at not in jumps]
    found = {}
    for at, frames in inlined_frames(elf, addresses).items():
        symbol = starts[bisect_right(starts, at, key=itemgetter(0)) - 1][1] if starts else ""
        for name in (symbol, *(frame.function for frame in frames)):
            if name.partition(".")[0] in copied:
                found[at] = name.partition(".")[0]
    return found


def _inlined_functions(elf: Path) -> Iterator[str]:
    with elf.open("rb") as file:
        program: Any = ELFFile(file)
        if not program.get_section_by_name(".debug_info"):
            return
        for unit in program.get_dwarf_info(relocate_dwarf_sections=False).iter_CUs():
            for entry in unit.get_top_DIE().iter_children():
                if {"DW_AT_inline", "DW_AT_name"} <= entry.attributes.keys():
                    yield entry.attributes["DW_AT_name"].value.decode("utf-8", "replace")


def redirected(kernel: Kernel, layout: Layout, program: Program) -> Program:
    """A prebuilt program, whose own functions now start with a jump to the lab's."""
    sections = dict(program.sections)
    for name, target in function_addresses(kernel, layout).items():
        start = program.symbols.get(name, -1)
        home = next(
            (key for key, s in sections.items() if s.is_code and start in s.addresses), None
        )
        if home is None:
            raise InputError(
                f"{kernel.elf} has no function '{name}'.{suggestion(name, program.symbols)} "
                "Correct 'random_functions'."
            )
        section = sections[home]
        later = (at for label, at in program.labels if at > start and label[0] not in "$.")
        room = min([section.addresses.stop, *later]) - start
        base = _T1 if kernel.generator.functions[name] == "buffer" else _A0
        high = target + 0x800 & 0xFFFF_F000
        low = target - high & 0xFFF
        jump = struct.pack("<II", high | base << 7 | _LUI, low << 20 | base << 15 | _JALR)
        if room < len(jump):
            raise InputError(
                f"'{name}' in {kernel.elf} has {room} bytes, too few for a jump to the lab's own. "
                "Name what it calls or reads in 'random_functions' or 'random_register' instead."
            )
        # The call and the lui both read whichever registers their immediates name.
        jump = (_NOP + jump)[-room:]
        at = start - section.addresses.start
        content = section.content[:at] + jump + section.content[at + len(jump) :]
        sections[home] = section._replace(content=content)
    return replace(program, sections=sections)


def with_registers(kernel: Kernel, layout: Layout, program: Program, core: Core) -> Core:
    """The engines play a register as a word of the RAM, which gets a bank for it."""
    used = {name: section.addresses for name, section in program.sections.items()}
    used["the lab's stack and arguments"] = range(layout.origin, layout.free)
    for register in kernel.generator.registers:
        for name in (name for name in used if register.start in used[name]):
            raise InputError(
                f"{kernel.manifest}: the 'random_register' at {register.start:#x} lies in {name}. "
                "Check its address."
            )
    banks = banks_of(*kernel.generator.registers) - set(core.ram.banks)
    if len(banks) + len(core.ram.banks) > MOST_BANKS:
        raise InputError(
            f"With its 'random_register', {kernel.name} uses over {MOST_BANKS} aligned mebibytes. "
            "Remove the sections that the test does not need, with objcopy -R."
        )
    return replace(core, other_banks=tuple(sorted({*core.other_banks, *banks}))) if banks else core
