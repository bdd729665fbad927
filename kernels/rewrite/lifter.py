"""Turns a linked kernel back into assembly in which instructions can be replaced.

Working from the ELF, and not from the compiler's text, the rewriter sees what really runs: macros
and pseudo-instructions expanded, and library code included. The relocations that the linker kept
tell which numbers are addresses.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

from elftools.elf.elffile import ELFFile

from leaklab._errors import InputError
from leaklab.kernels.compile.elf import Symbol, symbols_of
from leaklab.kernels.compile.image import KERNEL_SECTIONS, Image
from leaklab.kernels.declassifying.markers import marker_of
from leaklab.kernels.isa.instructions import ZERO, Instruction, Kind

# From the RISC-V ELF psABI.
_WORD, _ADD_WORD, _SUBTRACT_WORD = 1, 35, 39
_CALLS = (18, 19)
_OPERATORS = {23: "pcrel_hi", 24: "pcrel_lo", 25: "pcrel_lo", 26: "hi", 27: "lo", 28: "lo"}
# There is one thread, so its data is addressed like any other, and tp is free.
_THREAD_LOCAL, _ADD_TP = {29: 26, 30: 27, 31: 28}, 32
# Markers, and branches, whose targets the decoder gives.
_IGNORED = (0, 16, 17, 43, 44, 45, 51)

_BYTES_PER_LINE = 16

Rewrite = Callable[[int], list[str]]
"""Gives the lines that take the place of the instruction at an address."""


def auipc_label(address: int) -> str:
    return f".Lhigh{address:x}"


class LiftedKernel:
    def __init__(self, image: Image, executed: Collection[int]) -> None:
        self.image = image
        self._labels: dict[int, str] = {}
        self._markers: dict[int, list[str]] = {}
        self._words: dict[int, str] = {}
        self.instructions: dict[int, Instruction] = {}
        with image.elf.open("rb") as file:
            elf = ELFFile(file)
            table: Any = elf.get_section_by_name(".symtab")
            symbols = symbols_of(table)
            self._name_labels(symbols)
            self._decode(symbols, executed)
            for name in KERNEL_SECTIONS:
                relocations: Any = elf.get_section_by_name(f".rela{name}")
                for entry in relocations.iter_relocations() if relocations else ():
                    base = symbols[entry["r_info_sym"]].address
                    self._relocate(entry["r_offset"], entry["r_info_type"], base, entry["r_addend"])

    def _name_labels(self, symbols: list[Symbol]) -> None:
        entry = self.image.kernel.entry
        taken = set()
        ranked = sorted(
            symbols, key=lambda symbol: (symbol.name != entry, not symbol.is_global, symbol.is_weak)
        )
        for symbol in ranked:
            name, address = symbol.name, symbol.address
            named = re.fullmatch(r"[A-Za-z_][\w.]*", name) and not symbol.is_absolute
            if name != entry and (self.image.is_start_marker(name) is not None or marker_of(name)):
                # Several files may each have a marker of one name.
                unique = f"{name}_{address:x}" if name in taken else name
                self._markers.setdefault(address, []).append(unique)
                taken.add(name)
            elif (
                named and name not in taken and address not in self._labels and self._owns(address)
            ):
                self._labels[address] = name
                taken.add(name)
        self.entry = next(address for address, name in self._labels.items() if name == entry)

    def _decode(self, symbols: list[Symbol], executed: Collection[int]) -> None:
        text = self.image.text
        # The assembler marks where data ($d) and code ($x) start.
        marks = sorted(
            (symbol.address, symbol.name.startswith("$x"))
            for symbol in symbols
            if symbol.name.startswith(("$d", "$x")) and symbol.address in text
        )
        address = text.start
        while address < text.stop:
            last_mark = bisect_right(marks, (address, True)) - 1
            is_code = last_mark < 0 or marks[last_mark][1] or address in executed
            if not is_code or address % 2:
                address += 1
                continue
            instruction = self.image.instruction(address)
            if instruction.kind in (Kind.BRANCH, Kind.JUMP):
                instruction = replace(instruction, symbol=self._reference(instruction.immediate))
            self.instructions[address] = instruction
            address += instruction.size

    def _owns(self, address: int) -> bool:
        sections = (self.image.sections[name] for name in KERNEL_SECTIONS)
        return any(section and section.start <= address <= section.stop for section in sections)

    def _reference(self, base: int, addend: int = 0) -> str:
        # Code moves when it is rewritten, so an offset into it must become a label of its own.
        if base in self.image.text and base + addend in self.instructions:
            base, addend = base + addend, 0
        if not self._owns(base):
            return hex(base + addend)
        label = self._labels.setdefault(base, f".L{base:x}")
        return f"{label}{addend:+}" if addend else label

    def _relocate(self, place: int, kind: int, base: int, addend: int) -> None:
        def set_operand(address: int, expression: str) -> None:
            self.instructions[address] = replace(self.instructions[address], symbol=expression)

        if kind in _IGNORED:
            return
        if kind == _ADD_TP:
            self.instructions[place] = replace(self.instructions[place], rs2=ZERO)
            return
        if kind in _THREAD_LOCAL:
            kind, base = _THREAD_LOCAL[kind], base + self.image.sections[".data"].start
        # A low half names the auipc of its high half, and not what the rewriter puts before that.
        is_low_half = _OPERATORS.get(kind) == "pcrel_lo"
        target = auipc_label(base + addend) if is_low_half else self._reference(base, addend)
        if kind in (_WORD, _ADD_WORD, _SUBTRACT_WORD):
            sign = "-" if kind == _SUBTRACT_WORD else "+"
            self._words[place] = f"{self._words.get(place, '0')} {sign} ({target})"
        elif kind in _CALLS:
            set_operand(place, f"%pcrel_hi({target})")
            set_operand(place + 4, f"%pcrel_lo({auipc_label(place)})")
        elif kind in _OPERATORS and place in self.instructions:
            set_operand(place, f"%{_OPERATORS[kind]}({target})")
        else:
            raise InputError(
                f"{self.image.kernel.name} has an address at {place:#x} that the rewriter cannot "
                f"move (relocation type {kind}). Use la, call or .word for addresses."
            )

    def assembly(self, rewrite: Rewrite) -> str:
        lines = [f"  .globl {self.image.kernel.entry}"]
        placed: set[int] = set()
        for name in KERNEL_SECTIONS:
            if self.image.sections[name]:
                alignment = max(4, self.image.alignments[name])
                lines += ["", f"  .section {name}", f"  .balign {alignment}"]
                lines += self._section(name, rewrite, placed)
        if missing := self._labels.keys() - placed:
            raise InputError(
                f"{self.image.kernel.name} points into the middle of an instruction, at "
                f"{min(missing):#x}, so it cannot be rewritten. Use a label there."
            )
        return "\n".join(lines) + "\n"

    def _section(self, name: str, rewrite: Rewrite, placed: set[int]) -> Iterator[str]:
        section = self.image.sections[name]
        address, after_code = section.start, False
        while True:
            is_code = address in self.instructions
            if (
                after_code and not is_code and address < section.stop
            ):  # data among the code keeps its alignment
                yield from ("  .balign 4", f"  .skip {address % 4}")[: 2 if address % 4 else 1]
            after_code = is_code
            if address in self._labels and address not in placed:
                if address == section.stop and self._starts_a_section(address):
                    return
                placed.add(address)
                yield f"{self._labels[address]}:"
            if address >= section.stop:
                return
            if is_code:
                yield from (f"{name}:" for name in self._markers.get(address, ()))
                yield from (f"  {line}" for line in rewrite(address))
                address += self.instructions[address].size
            elif address in self._words:
                yield f"  .word {self._words[address].removeprefix('0 + ')}"
                address += 4
            else:
                stop = self._end_of_bytes(address, min(section.stop, address + _BYTES_PER_LINE))
                data = self.image.read(address, stop - address)
                yield (
                    f"  .byte {', '.join(map(str, data))}" if any(data) else f"  .zero {len(data)}"
                )
                address = stop

    def _starts_a_section(self, address: int) -> bool:
        return any(address in self.image.sections[name] for name in KERNEL_SECTIONS)

    def _end_of_bytes(self, start: int, limit: int) -> int:
        for address in range(start + 1, limit):
            if address in self._labels or address in self._words or address in self.instructions:
                return address
        return limit
