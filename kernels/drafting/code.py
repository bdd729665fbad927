"""All of the user's code as one program: which functions it has, and which they call."""

import re
from bisect import bisect_right
from collections import defaultdict
from pathlib import Path
from typing import Any, cast

from elftools.elf.elffile import ELFFile

from leaklab._errors import InputError, suggestion
from leaklab.core.configs import BASE
from leaklab.kernels.compile.declarations import Declarations
from leaklab.kernels.compile.elf import read_elf, symbols_of
from leaklab.kernels.compile.errors import LIBC_GENERATORS
from leaklab.kernels.isa.instructions import Instruction, Kind, decode
from leaklab.kernels.manifest.generator import FunctionKind
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.rewrite.library.objects import GLOBAL, UNDEFINED, WEAK, Owner
from leaklab.kernels.rewrite.library.original import Original

_START_UP = re.compile(r"main|_.*|.*(_[hH]andler|IRQHandler)")
_GENERATOR = re.compile(r"(?!srand)(?!.*(init|seed)).*((?<!ope)rand|rng|rnd|entropy).*", re.I)
_MOST_LISTED = 40


class Code:
    def __init__(self, kernel: Kernel, folder: Path) -> None:
        """Its files live in `folder`."""
        self.defined_in: dict[str, str] = {}
        """The source of each global symbol."""
        self._compute = kernel.isa.compute
        self._undefined: dict[int, str] = {}
        """By the address of the jump to it."""
        elf = kernel.folder / kernel.elf if kernel.elf else self._link(kernel, folder)
        self.program, self.declarations = read_elf(elf), Declarations(elf)
        with elf.open("rb") as file:
            tables: Any = ELFFile(file).iter_sections("SHT_SYMTAB")
            symbols = [symbol for table in tables for symbol in symbols_of(table)]
        code = self.program.code
        functions = [
            symbol
            for symbol in symbols
            if (symbol.size or symbol.is_global) and any(symbol.address in part for part in code)
        ]
        functions.sort(key=lambda symbol: (symbol.address, symbol.is_global, symbol.size))
        self._names = {symbol.address: symbol.name for symbol in functions}
        self.exported = {
            symbol.name
            for symbol in functions
            if (symbol.is_global or symbol.is_weak)
            and (kernel.elf or symbol.name in self.defined_in)
        }
        self._calls = self._find_calls()

    def _link(self, kernel: Kernel, folder: Path) -> Path:
        original = Original(kernel, BASE, folder)
        defined = {name for file in original.files for name in file.defines(GLOBAL, WEAK)}
        for file in (file for file in original.files if file.owner is Owner.SOURCE):
            self.defined_in |= dict.fromkeys(file.defines(GLOBAL, WEAK), file.name)
            for section in file.sections.values():
                for offset, kind, symbol, _ in section.relocations:
                    if symbol.name and symbol.section == UNDEFINED and symbol.name not in defined:
                        jump = offset + 4 * (kind in (18, 19))  # a call is auipc and jalr
                        self._undefined[(section.address or 0) + jump] = symbol.name
        return original.image.elf

    @property
    def undefined(self) -> set[str]:
        return set(self._undefined.values())

    def read(self, address: int) -> int | None:
        for section in self.program.sections.values():
            if address in section.addresses:
                start = address - section.addresses.start
                return int.from_bytes(section.content[start : start + 4], "little")
        return None

    def instruction(self, pc: int) -> Instruction:
        return decode(self.read(pc) or 0, pc, compute=self._compute)

    def callee(self, pc: int, target: int) -> str | None:
        return self._undefined.get(pc) or self._names.get(target)

    def _find_calls(self) -> dict[str, set[str]]:
        calls, starts = defaultdict(set), list(self._names)
        for section in self.program.code:
            pc, high = section.start, None
            while pc < section.stop:
                step = self.instruction(pc)
                target = step.immediate if step.kind is Kind.JUMP else None
                if step.kind is Kind.JUMP_REGISTER and high is not None:
                    target = high + step.immediate & 0xFFFF_FFFF
                if (name := self.callee(pc, target or -1)) and (at := bisect_right(starts, pc)):
                    calls[self._names[starts[at - 1]]].add(name)
                high = pc + (step.immediate << 12) if step.mnemonic == "auipc" else None
                pc += step.size
        return calls

    def entry(self, chosen: str | None) -> str:
        """Unless one is chosen, the only function that no other calls."""
        offered = sorted(
            name
            for name in self.exported
            if not (_START_UP.fullmatch(name) or _GENERATOR.fullmatch(name))
        )
        called = {name for caller in offered for name in self.reached(caller) - {caller}}
        outermost = [name for name in offered if name not in called]
        if chosen in self.exported or (chosen is None and len(outermost) == 1):
            return chosen or outermost[0]
        if not offered and chosen is None:
            raise InputError(
                "The code has no global function. Do not strip it, or name one with --entry."
            )
        listed = ", ".join([*outermost, *sorted(called & set(offered))][:_MOST_LISTED])
        problem = "There are several functions."
        if chosen is not None:
            problem = f"There is no global function '{chosen}'.{suggestion(chosen, self.exported)}"
        raise InputError(f"{problem} Choose one with --entry: {listed or 'there is none'}.")

    def reached(self, entry: str) -> set[str]:
        """By direct calls, and not through a generator."""
        found, waiting = {entry}, [entry]
        while waiting:
            new = self._calls[waiting.pop()] - found
            found |= new
            waiting += [name for name in new if not self.is_played(name)]
        return found

    def is_played(self, name: str) -> bool:
        """It is a generator that the lab can replace."""
        is_global = name in self.exported or name in self.undefined or name in LIBC_GENERATORS
        return is_global and self.generator_kind(name) is not None

    def generator_kind(self, name: str) -> FunctionKind | None:
        """A function that nothing defines needs only a generator's prototype, or only its name."""
        if name in ("rand", "random"):
            return "uint31"
        is_named = bool(_GENERATOR.fullmatch(name)) and name not in LIBC_GENERATORS
        is_undefined, prototype = name in self.undefined, self.declarations.prototype(name)
        if prototype is None:
            is_buffer = re.search("bytes|buf|fill", name, re.IGNORECASE)
            return ("buffer" if is_buffer else "uint32") if is_named and is_undefined else None
        kinds, result = [member.type.kind for member in prototype.parameters], prototype.result
        if is_named and kinds == ["pointer", "number"]:
            return "buffer"
        if (
            (is_named or is_undefined)
            and not kinds
            and result.kind == "number"
            and result.size <= 8
        ):
            return cast(FunctionKind, f"uint{8 * result.size}")
        return None
