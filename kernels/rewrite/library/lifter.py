"""Turns objects into a library with the same symbols, sections and references."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace

from leaklab._errors import InputError
from leaklab.kernels.isa.instructions import Instruction, Kind, decode
from leaklab.kernels.rewrite.library import objects
from leaklab.kernels.rewrite.library.objects import InputSection, ObjectFile, Owner, Relocation
from leaklab.kernels.rewrite.library.original import Original
from leaklab.kernels.rewrite.library.program import (
    TRANSFERS,
    Block,
    Data,
    Definition,
    Library,
    Section,
    Step,
)

# From the RISC-V ELF psABI.
_CALLS, _JUMPS, _HINTS = (18, 19), (16, 17, 44, 45), (0, 32, 43, 51)
_OPERATORS = {23: "pcrel_hi", 24: "pcrel_lo", 25: "pcrel_lo", 26: "hi", 27: "lo", 28: "lo"}
_OPERATORS |= {29: "tprel_hi", 30: "tprel_lo", 31: "tprel_lo"}
_TERMS = {1: (4, "+"), 33: (1, "+"), 34: (2, "+"), 35: (4, "+"), 37: (1, "-"), 38: (2, "-")}
_TERMS |= {39: (4, "-")}
_SIZED = {1: ".byte", 2: ".half", 4: ".word"}
_BYTES_PER_LINE = 16
_NAME = re.compile(r"[A-Za-z_][\w.$]*")

_Place = tuple[InputSection, int]


def lift(original: Original, reached: Container[int], copied: Iterable[InputSection]) -> Library:
    """`copied` is code from outside the sources, of which the library gets a private copy."""
    return _Lifter(original, reached, copied).library


def quoted(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_.][\w.$]*", name) else f'"{name}"'


class _Lifter:
    def __init__(
        self, original: Original, reached: Container[int], copied: Iterable[InputSection]
    ) -> None:
        self._original, self._reached = original, reached
        self._sources = [file for file in original.files if file.owner is Owner.SOURCE]
        self._globals = _resolve(original.files)
        own = (section for file in self._sources for section in file.sections.values())
        self._included = [section for section in own if _is_used(section)] + list(copied)
        for section in self._included:  # it grows meanwhile
            self._include_what_it_needs(section)
        self._numbers = {section: number for number, section in enumerate(self._included)}
        self._code = {section: self._decode(section) for section in self._included}
        self._labels: dict[InputSection, dict[int, list[str]]] = defaultdict(dict)
        self._targets: dict[_Place, str] = {}
        self._words: dict[_Place, tuple[int, str]] = {}
        self._static_functions: dict[_Place, str] = {}

        self.library = Library(has_eh_frame=any(file.has_eh_frame for file in self._sources))
        self._define_symbols()
        for section in self._included:
            for relocation in section.relocations:
                self._relocate(section, relocation)
            self._resolve_locally(section)
        self.library.sections = [self._section(section) for section in self._included]

    def _definition(self, file: ObjectFile, symbol: objects.Symbol) -> _Place | None:
        if symbol.binding != objects.LOCAL:
            file, symbol = self._globals.get(symbol.name, (file, symbol))
        section = file.sections.get(symbol.section)
        return (section, symbol.value) if section else None

    def _include_what_it_needs(self, section: InputSection) -> None:
        for relocation in section.relocations:
            place = self._definition(section.file, relocation.symbol)
            if place is None or place[0] in self._included:
                continue
            other = place[0]
            is_local = relocation.symbol.binding == objects.LOCAL
            if is_local and other.is_writable and other.file.owner is not Owner.SOURCE:
                raise InputError(
                    f"{other.file.name} handles shares and has static variables, so the library "
                    "can neither leave it out nor copy it. Move it to 'sources'."
                )
            # What a call that no case made would hand to memcpy is unknown.
            is_untested = (section.address or 0) + relocation.offset not in self._reached
            is_call = relocation.type in (*_CALLS, *_JUMPS)
            if is_local or (is_call and is_untested and other.file.owner is Owner.TOOLCHAIN):
                self._included.append(other)

    def _decode(self, section: InputSection) -> dict[int, Instruction]:
        # The assembler marks where data ($d) and code ($x) start.
        marks = {s.value: s.name[1] == "x" for s in section.symbols if s.name[:2] in ("$d", "$x")}
        code, offset, is_code = {}, 0, True
        while section.is_code and offset < len(section.content):
            is_code = marks.get(offset, is_code)
            word = int.from_bytes(section.content[offset : offset + 4], "little")
            if offset % 2 or not (is_code or (section.address or 0) + offset in self._reached):
                offset += 1
                continue
            code[offset] = decode(word, offset, compute=self._original.core.isa.compute)
            offset += code[offset].size
        return code

    def _label(self, section: InputSection, offset: int) -> str:
        name = f".L{self._numbers[section]}_{offset:x}"
        return self._labels[section].setdefault(offset, [name])[0]

    def _define_symbols(self) -> None:
        taken = {s.name for f in self._original.files for s in f.symbols if s.binding}
        for section in self._included:
            for symbol in section.symbols:
                if symbol.type in (objects.SECTION, objects.FILE) or not (
                    symbol.binding or _NAME.fullmatch(symbol.name)
                ):
                    continue
                name, binding = symbol.name, self._binding(section.file, symbol)
                while binding == objects.LOCAL and name in taken:
                    name += f".{len(taken)}" if symbol.binding == objects.LOCAL else ".private"
                taken.add(name)
                new = Definition(name, self._label(section, symbol.value), binding, symbol.type)
                new.visibility = symbol.visibility if binding else 0
                if symbol.size and symbol.value in self._code[section]:
                    new.end = self._label(section, symbol.value + symbol.size)
                else:
                    new.size = symbol.size
                self.library.definitions.append(new)
                if symbol.type == objects.FUNCTION and not binding:
                    self._static_functions.setdefault((section, symbol.value), quoted(name))
        self.library.declarations = list(dict.fromkeys(self._declarations()))

    def _binding(self, file: ObjectFile, symbol: objects.Symbol) -> int:
        if file.owner is not Owner.SOURCE or self._globals.get(symbol.name) != (file, symbol):
            return objects.LOCAL
        # A file of data alone has nothing to repair, so a firmware may go on linking it.
        has_code = any(section.is_code and section.content for section in file.sections.values())
        return symbol.binding if has_code else objects.WEAK

    def _declarations(self) -> Iterator[str]:
        symbols = [symbol for file in self._sources for symbol in file.symbols if symbol.binding]
        defined = {name for f in self._sources for name in f.defines(objects.GLOBAL, objects.WEAK)}
        required = {symbol.name for symbol in symbols if symbol.binding == objects.GLOBAL}
        for symbol in symbols:
            name = quoted(symbol.name)
            if symbol.section == objects.ABSOLUTE:
                yield f".{'weak' if symbol.binding == objects.WEAK else 'globl'} {name}"
                yield f".set {name}, {symbol.value:#x}"
            elif symbol.section == objects.COMMON and symbol.name not in defined:
                yield f".comm {name}, {symbol.size}, {symbol.value}"
            elif symbol.name not in defined | required:
                yield f".weak {name}"

    def _reference(self, section: InputSection, relocation: Relocation) -> str:
        symbol, addend = relocation.symbol, relocation.addend
        is_transfer = relocation.type in (*_CALLS, *_JUMPS)
        place = self._definition(section.file, symbol)
        name = quoted(symbol.name) if symbol.binding else hex(symbol.value)
        if place and place[0] in self._numbers:
            home, offset = place
            winner = self._globals.get(symbol.name, (None, symbol))[1] if symbol.binding else symbol
            is_exported = bool(symbol.binding) and home.file.owner is Owner.SOURCE
            # A pointer must be the one that other files get, and a weak function may be replaced.
            by_name = is_exported and (winner.binding == objects.WEAK or not is_transfer)
            by_name |= symbol.name in self._original.kernel.generator.functions
            if offset in self._code[home] and offset + addend in self._code[home] and addend:
                offset, addend, by_name = offset + addend, 0, False
            elif offset in self._code[home] and addend:
                raise self._cannot_move(section, relocation.offset, "an offset into its code")
            if not by_name:
                name = self._label(home, offset)
            if not (by_name or is_transfer):  # the name goes to its guard
                name = self._static_functions.get((home, offset), name)
            if not is_transfer and offset in self._code[home]:
                self.library.address_taken.add(self._label(home, offset))
        return f"{name}{addend:+}" if addend else name

    def _cannot_move(self, section: InputSection, offset: int, what: str) -> InputError:
        return InputError(
            f"{section.file.name} has {what} at {section.name}+{offset:#x}, which cannot be moved. "
            "Use labels with la, call or .word for addresses, and compile without -fpic."
        )

    def _high_label(self, section: InputSection, offset: int) -> str:
        return f".Lhigh{self._numbers[section]}_{offset:x}"

    def _relocate(self, section: InputSection, relocation: Relocation) -> None:
        offset, kind, code = relocation.offset, relocation.type, self._code[section]
        if kind in _HINTS:
            return
        if _OPERATORS.get(kind) == "pcrel_lo":
            target = self._high_label(section, relocation.symbol.value + relocation.addend)
        else:
            target = self._reference(section, relocation)
        if kind in _TERMS and offset not in code:
            size, sign = _TERMS[kind]
            start = 0 if kind == 1 else int.from_bytes(section.content[offset:][:size], "little")
            _, terms = self._words.get((section, offset), (size, str(start)))
            self._words[section, offset] = size, f"{terms} {sign} ({target})"
        elif kind in _JUMPS and offset in code:
            self._set_operand(section, offset, target, target)
        elif kind in _CALLS and {offset, offset + 4} <= code.keys():
            self._set_pair(section, offset, target)
        elif kind in _OPERATORS and offset in code:
            self._set_operand(section, offset, f"%{_OPERATORS[kind]}({target})")
        else:
            raise self._cannot_move(section, offset, f"an address (relocation type {kind})")

    def _set_operand(
        self, section: InputSection, offset: int, operand: str, target: str | None = None
    ) -> None:
        self._code[section][offset] = replace(self._code[section][offset], symbol=operand)
        if target:
            self._targets[section, offset] = target

    def _set_pair(self, section: InputSection, offset: int, target: str) -> None:
        is_call = self._code[section][offset + 4].kind is Kind.JUMP_REGISTER
        low = f"%pcrel_lo({self._high_label(section, offset)})"
        self._set_operand(section, offset, f"%pcrel_hi({target})")
        self._set_operand(section, offset + 4, low, target if is_call else None)

    def _resolve_locally(self, section: InputSection) -> None:
        """What the assembler worked out by itself, and so left no relocation for."""
        code = self._code[section]
        for offset, instruction in list(code.items()):
            if instruction.symbol:
                continue
            if instruction.kind in (Kind.BRANCH, Kind.JUMP):
                label = self._label(section, instruction.immediate)
                self._set_operand(section, offset, label, label)
            elif instruction.mnemonic == "auipc":
                low = code.get(offset + 4)
                if not low or low.rs1 != instruction.rd or low.kind is Kind.REGISTER:
                    raise self._cannot_move(section, offset, "an auipc without a label")
                place = offset + (instruction.immediate << 12) + low.immediate & 0xFFFF_FFFF
                self._set_pair(section, offset, self._label(section, place))
                if low.kind is not Kind.JUMP_REGISTER and place in code:
                    self.library.address_taken.add(self._label(section, place))

    def _section(self, section: InputSection) -> Section:
        labels, code = self._labels[section], self._code[section]
        items: list[Block | Data] = []
        offset = 0
        while offset < len(section.content):
            last, here = items[-1] if items else None, labels.pop(offset, [])
            if offset in code:
                if here or not isinstance(last, Block) or last.transfer:
                    last = Block(here, [], 2 if isinstance(last, Data) else 1)
                    items.append(last)
                last.steps.append(self._step(section, offset))
                offset += code[offset].size
                continue
            if isinstance(last, Block):  # data among the code keeps its alignment
                alignment = max(4, section.alignment)
                items.append(Data([], [f".balign {alignment}", f".zero {offset % alignment}"]))
            if here or not isinstance(last, Data):
                last = Data(here, [])
                items.append(last)
            offset = self._add_data(last, section, offset)
        items.append(Data(labels.pop(offset, []), []))
        if labels:
            raise self._cannot_move(section, min(labels), "a pointer into an instruction")
        start = section.address or 0
        has_variables = section.is_writable and not section.is_code
        variables = range(start, start + len(section.content)) if has_variables else range(0)
        return Section(section.name, _attributes(section), section.alignment, items, variables)

    def _step(self, section: InputSection, offset: int) -> Step:
        instruction = self._code[section][offset]
        target = self._targets.get((section, offset))
        if target and target.startswith("__riscv_save"):
            raise InputError(f"{section.file.name} needs -mno-save-restore to be rewritten.")
        assert target is None or instruction.kind in TRANSFERS
        label = self._high_label(section, offset) if instruction.mnemonic == "auipc" else None
        return Step(instruction, (section.address or 0) + offset, target, label)

    def _add_data(self, data: Data, section: InputSection, start: int) -> int:
        if (section, start) in self._words:
            size, terms = self._words[section, start]
            data.lines.append(f"{_SIZED[size]} {terms.removeprefix('0 + ')}")
            return start + size
        content, stop = section.content, start + 1
        taken = self._labels[section], self._code[section]
        is_blank = not content[start]
        while stop < len(content) and (section, stop) not in self._words:
            is_blank &= not content[stop] or stop - start >= _BYTES_PER_LINE
            is_full = stop - start >= _BYTES_PER_LINE and (content[stop] or not is_blank)
            if is_full or stop in taken[0] or stop in taken[1]:
                break
            stop += 1
        run = content[start:stop]
        data.lines.append(f".byte {', '.join(map(str, run))}" if any(run) else f".zero {len(run)}")
        return stop


def _resolve(files: Iterable[ObjectFile]) -> dict[str, tuple[ObjectFile, objects.Symbol]]:
    """As a linker would, but that the sources win over what only the test has."""
    found: dict[str, tuple[ObjectFile, objects.Symbol]] = {}
    for file in files:
        for symbol in file.symbols:
            if symbol.binding and symbol.section in file.sections:
                rival = found.get(symbol.name)
                replaces = rival and rival[1].binding == objects.WEAK != symbol.binding
                if not rival or (replaces and rival[0].owner is file.owner):
                    found[symbol.name] = file, symbol
    return found


def _is_used(section: InputSection) -> bool:
    named = (symbol for symbol in section.symbols if symbol.type <= objects.FUNCTION)
    return bool(section.content) or any(not symbol.name.startswith("$") for symbol in named)


def _attributes(section: InputSection) -> str:
    letters = {"a": 0x2, "w": 0x1, "x": 0x4, "T": 0x400, "R": 0x20_0000}
    flags = "".join(letter for letter, bit in letters.items() if section.flags & bit)
    return f'"{flags}", @{section.type.removeprefix("SHT_").lower()}'
