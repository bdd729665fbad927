"""Derives protected code from the kernel as written.

A protected instruction becomes its sec.* twin where the core has one that serves. Otherwise
ordinary instructions first clear what it would overwrite.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from leaklab._errors import InputError
from leaklab.core.configs import Bus, Core, Registers
from leaklab.kernels.compile.compiler import assemble, link
from leaklab.kernels.compile.elf import ORIGINS_SECTION
from leaklab.kernels.compile.image import Image
from leaklab.kernels.isa.instructions import GP, REGISTER_NAMES, TP, ZERO, Instruction, Kind
from leaklab.kernels.rewrite.lifter import LiftedKernel, auipc_label
from leaklab.kernels.rewrite.protections import HAS_SECURE_TWIN, Protections

_SECURE_OFFSETS = range(1024)
# Compilers never allocate the first two. The others serve if hand-written code does.
_SCRATCH = (TP, GP, *range(31, 27, -1), 7, 6, 5, *range(17, 9, -1), *range(27, 17, -1), 9, 8)
_ZERO_WORD = ".Lleaklab_zero"
_NOP = Instruction("addi", Kind.IMMEDIATE)

# `origin` notes which instruction as written the following ones stand for.
_ORIGIN_MACRO = rf"""  .macro origin address
.Lorigin\@:
  .pushsection {ORIGINS_SECTION}, ""
  .word .Lorigin\@, \address
  .popsection
  .endm
"""


def uses_extension(image: Image) -> bool:
    suspect = any(image.instruction(pc).secure for pc in image.text[::2])
    if not suspect or image.kernel.elf:
        return suspect
    return any(one.secure for one in LiftedKernel(image, ()).instructions.values())


def runs_as_written(plain: Image) -> bool:
    """Code with sec.* in it is what its author ships, so a verdict on a copy would mislead."""
    return not plain.kernel.rewrite or uses_extension(plain)


class Rewriter:
    def __init__(self, lifted: LiftedKernel, protections: Protections, core: Core) -> None:
        self._lifted, self._protections, self._core = lifted, protections, core
        code = lifted.instructions
        used = {number for one in code.values() for number in (one.rd, one.rs1, one.rs2)}
        free = [number for number in _SCRATCH if number not in used]
        if len(free) < 2:
            raise InputError(
                f"{lifted.image.kernel.name} leaves the rewriter no two registers of its own. "
                "Leave tp and gp unused."
            )
        # The first never keeps a share, and the second points at a word of zeros.
        self._scratch, self._zero_pointer = free[:2]
        self._steps = {pc: self._protect(pc, instruction) for pc, instruction in code.items()}
        mentioned = {
            n for steps in self._steps.values() for one in steps for n in (one.rd, one.rs1)
        }
        self.borrowed_registers = [number for number in free[:2] if number in mentioned]

    def lines_of(self, pc: int) -> list[str]:
        """What an instruction becomes."""
        return ["nop" if step == _NOP else str(step) for step in self._steps[pc]]

    def assembly(self, introduce: Callable[[int], list[str]]) -> str:
        """`introduce` gives the lines that go before each instruction's replacement."""
        needs_zero = self._zero_pointer in self.borrowed_registers

        def lines(place: int) -> list[str]:
            pc = self._protections.order.get(place, place)
            steps = self.lines_of(pc)
            if self._lifted.instructions[pc].mnemonic == "auipc":
                steps.insert(-1, f"{auipc_label(pc)}:")
            if needs_zero and place == self._lifted.entry:
                steps.insert(0, f"la {REGISTER_NAMES[self._zero_pointer]}, {_ZERO_WORD}")
            return [*introduce(pc), *steps]

        zero_word = f"\n  .section .rodata\n  .balign 4\n{_ZERO_WORD}:\n  .word 0\n"
        return self._lifted.assembly(lines) + zero_word * needs_zero

    def link(self, folder: Path) -> Path:
        """Leaves kernel.s and kernel.elf in `folder`, and returns the latter."""
        source, plain = folder / "kernel.s", self._lifted.image
        code = self.assembly(lambda pc: [f"origin {pc:#x}"])
        source.write_text(f'  .include "sec.inc"\n{_ORIGIN_MACRO}{code}')
        objects = [assemble(source, folder / "kernel.o")]
        return link(plain.kernel, plain.layout, self._core, objects, folder)

    def _protect(self, pc: int, instruction: Instruction) -> list[Instruction]:
        wanted = self._protections
        if instruction.kind in (Kind.REGISTER, Kind.IMMEDIATE):
            steps = self._compute(pc, instruction) if pc in wanted.registers else [instruction]
            # The multiplier keeps a partial product from one multiplication to the next.
            if pc in wanted.products and instruction.mnemonic.startswith("mul"):
                steps.insert(0, Instruction("mul", Kind.REGISTER))
        elif instruction.kind in (Kind.LOAD, Kind.STORE):
            steps = [self._load_zero(ZERO)] * (pc in wanted.addresses) + self._access(
                pc, instruction
            )
        else:
            steps = [instruction]
        if pc in wanted.spaced:
            steps = [one for step in steps for one in (_NOP, step)][1:]
        return [_NOP] * (pc in wanted.separated) + steps

    def _compute(self, pc: int, instruction: Instruction) -> list[Instruction]:
        twin = instruction
        if instruction.mnemonic == "addi" and instruction.immediate == 0:
            twin = replace(instruction, mnemonic="ori")  # mv has no sec.* form of its own
        may_be_secure = (
            self._core.registers is not Registers.PLAIN and pc not in self._protections.ordinary
        )
        if may_be_secure and twin.mnemonic in HAS_SECURE_TWIN and not twin.symbol:
            return [replace(twin, mnemonic=f"sec.{twin.mnemonic}")]
        # In place, an XOR flips just the bits of its other operand.
        if instruction.mnemonic in ("xor", "xori") and instruction.rd in _sources(instruction):
            return [instruction]
        return self._clear_destination(instruction)

    def _clear_destination(self, instruction: Instruction) -> list[Instruction]:
        rd = instruction.rd
        if self._core.registers is Registers.RENAMED or rd == ZERO:
            return [instruction]
        if rd not in _sources(instruction):
            return [_clear(rd), instruction]
        aside = replace(instruction, rd=self._scratch)
        return [aside, _clear(rd), _move(rd, self._scratch), _clear(self._scratch)]

    def _access(self, pc: int, access: Instruction) -> list[Instruction]:
        wanted = self._protections
        # A load that replaces its own public pointer overwrites no share.
        clears_register = pc in wanted.registers and (
            access.rd != access.rs1 or pc in wanted.sensitive_addresses
        )
        if self._core.bus is Bus.MASKED:
            if pc in wanted.seeds:
                steps = self._secure_access(pc, access)
            else:
                steps = self._clear_destination(access) if clears_register else [access]
            return [self._flush(access)] * (pc in wanted.accesses) + steps
        if pc not in wanted.accesses:
            return self._clear_destination(access) if clears_register else [access]
        # On a scrubbed bus sec.lw costs four cycles, and clearing just the read buffer two.
        flush_is_better = access.kind is Kind.LOAD and pc in wanted.repeated and not clears_register
        scrubs = self._core.bus is Bus.SCRUBBED and access.mnemonic in HAS_SECURE_TWIN
        if scrubs and not flush_is_better:
            return self._secure_access(pc, access)
        if access.kind is Kind.STORE or not clears_register:
            return [self._flush(access), access]
        if access.rd != access.rs1:
            return [self._load_zero(access.rd), access]
        return [self._flush(access), *self._clear_destination(access)]

    def _flush(self, access: Instruction) -> Instruction:
        """Clears the word and the write buffer for a store, and the read buffer for a load."""
        if access.kind is Kind.LOAD:
            return self._load_zero(ZERO)
        return replace(access, mnemonic=access.mnemonic.removeprefix("sec."), rs2=ZERO)

    def _load_zero(self, register: int) -> Instruction:
        return Instruction("lw", Kind.LOAD, register, self._zero_pointer)

    def _secure_access(self, pc: int, access: Instruction) -> list[Instruction]:
        seed = self._protections.seeds.get(pc, 0)
        secure = replace(access, mnemonic=f"sec.{access.mnemonic}", extra=seed)
        if access.immediate in _SECURE_OFFSETS and not access.symbol:
            return [secure]
        address = replace(access, mnemonic="addi", kind=Kind.IMMEDIATE, rd=self._scratch, rs2=ZERO)
        steps = [address, replace(secure, rs1=self._scratch, immediate=0, symbol=None)]
        return steps + [_clear(self._scratch)] * (pc in self._protections.sensitive_addresses)


def _sources(instruction: Instruction) -> tuple[int, int]:
    return instruction.rs1, instruction.rs2


def _clear(register: int) -> Instruction:
    return _move(register, ZERO)


def _move(destination: int, source: int) -> Instruction:
    return Instruction("addi", Kind.IMMEDIATE, destination, source)
