"""Ordinary instructions first clear whatever a share would overwrite."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from leaklab.core.configs import Core, Registers
from leaklab.kernels.compile.layout import Layout
from leaklab.kernels.execution.taint import TaintRecord
from leaklab.kernels.isa.instructions import SP, ZERO, Instruction, Kind


@dataclass(frozen=True)
class Flush:
    """Every other protection derives from it, for what it has no better way to do."""

    code: Mapping[int, Instruction]
    taint: TaintRecord
    layout: Layout
    core: Core
    scratch: int
    """A register that never keeps a share."""
    zero_pointer: int
    """One that points at `ZERO_WORDS` words of zeros."""

    ZERO_WORDS: ClassVar[int] = 1

    @cached_property
    def sensitive(self) -> set[int]:
        if self.taint.fixed_path:
            return self.taint.sensitive
        # Other inputs take paths that the example has not seen.
        return {pc for pc, instruction in self.code.items() if instruction.rd != SP}

    def steps(self, pc: int) -> list[Instruction]:
        """What an instruction becomes."""
        instruction = self.code[pc]
        if instruction.kind in (Kind.LOAD, Kind.STORE):
            return self.access(pc, instruction)
        if instruction.kind not in (Kind.REGISTER, Kind.IMMEDIATE) or pc not in self.sensitive:
            return [instruction]
        if instruction.uses_multiplier:  # the multiplier keeps its partial product
            return [Instruction("mul", Kind.REGISTER), *self.compute(instruction)]
        return self.compute(instruction)

    def compute(self, instruction: Instruction) -> list[Instruction]:
        # In place, an XOR flips just the bits of its other operand.
        if instruction.mnemonic in ("xor", "xori") and _is_in_place(instruction):
            return [instruction]
        return self.with_destination_cleared(instruction)

    def access(self, pc: int, access: Instruction) -> list[Instruction]:
        if pc not in self.sensitive:
            return [access]
        if access.kind is Kind.STORE or not self.overwrites_a_share(pc, access):
            return [self.flush(access), access]
        if access.rd != access.rs1:
            return [self.load_zero(access.rd), access]
        return [self.flush(access), *self.with_destination_cleared(access)]

    def overwrites_a_share(self, pc: int, access: Instruction) -> bool:
        """A load that replaces its own public pointer does not."""
        return pc in self.sensitive and (access.rd != access.rs1 or self.has_masked_address(pc))

    def has_masked_address(self, pc: int) -> bool:
        if self.taint.fixed_path:
            return pc in self.taint.sensitive_addresses
        return self.code[pc].rs1 != SP

    def with_destination_cleared(self, instruction: Instruction) -> list[Instruction]:
        rd = instruction.rd
        if self.core.registers is Registers.RENAMED or rd == ZERO:
            return [instruction]
        if not _is_in_place(instruction):
            return [clear(rd), instruction]
        aside = replace(instruction, rd=self.scratch)
        return [aside, clear(rd), _move(rd, self.scratch), clear(self.scratch)]

    def flush(self, access: Instruction) -> Instruction:
        """Clears the word and the write buffer for a store, and the read buffer for a load."""
        return self.load_zero(ZERO) if access.kind is Kind.LOAD else replace(access, rs2=ZERO)

    def load_zero(self, register: int) -> Instruction:
        """Clears the register and the read buffer."""
        return Instruction("lw", Kind.LOAD, register, self.zero_pointer)


def clear(register: int) -> Instruction:
    return _move(register, ZERO)


def _move(destination: int, source: int) -> Instruction:
    return Instruction("addi", Kind.IMMEDIATE, destination, source)


def _is_in_place(instruction: Instruction) -> bool:
    return instruction.rd in (instruction.rs1, instruction.rs2)
