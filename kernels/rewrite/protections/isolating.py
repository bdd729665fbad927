"""Meets the isolated core's contract without a search: a share is always between resting cycles.

A sec.* instruction ends in its own, so only what has no twin needs more.
"""

from functools import cached_property

from leaklab.kernels.isa.instructions import SP, ZERO, Instruction, Kind
from leaklab.kernels.rewrite.library.program import NOP
from leaklab.kernels.rewrite.library.scrubs import CLEAR_DIVIDER, CLEAR_MULTIPLIER, DIVISIONS
from leaklab.kernels.rewrite.protections.flush import clear
from leaklab.kernels.rewrite.protections.twins import Twins
from leaklab.kernels.rewrite.repairs.reach import Unit, unit_of

_ACCESSES = (Kind.LOAD, Kind.STORE)


class Isolating(Twins):
    ZERO_WORDS = 2

    @cached_property
    def sensitive(self) -> set[int]:
        if self.taint.fixed_path:
            return self.taint.sensitive | self.taint.reading
        return {pc for pc, instruction in self.code.items() if instruction.rd != SP}

    def steps(self, pc: int) -> list[Instruction]:
        instruction = self.code[pc]
        if pc not in self.sensitive:
            is_over_share = pc in self.taint.overwriting
            return [*self._cleared(instruction), instruction] if is_over_share else [instruction]
        steps = self._protected(pc, instruction)
        reads = steps[0].rs2 != ZERO or (steps[0].rs1 != ZERO and steps[0].kind not in _ACCESSES)
        return [NOP, *steps] if reads and pc in self._after_open_gates else steps

    @cached_property
    def _after_open_gates(self) -> set[int]:
        """The gates of an instruction on public values are still closing in the next cycle."""
        return {
            pc + instruction.size
            for pc, instruction in self.code.items()
            if pc not in self.sensitive and unit_of(instruction) in (Unit.SHIFTER, Unit.ADDER)
        }

    def _protected(self, pc: int, instruction: Instruction) -> list[Instruction]:
        if instruction.kind not in _ACCESSES:
            return self._apart(instruction)
        steps = [step for part in self.access(pc, instruction) for step in self._apart(part)]
        if instruction.kind is Kind.LOAD and pc in self.taint.misaligned:
            # The core keeps the first half, where it meets the words of all later loads.
            steps.append(Instruction("lw", Kind.LOAD, ZERO, self.zero_pointer, immediate=1))
        if not self.has_masked_address(pc):
            return steps
        # The address decides whether the RAM's buffers open, and then stays in a register.
        scrub = Instruction("sec.lw", Kind.LOAD, ZERO, self.zero_pointer)
        return [scrub, *steps, scrub]

    def overwrites_a_share(self, pc: int, access: Instruction) -> bool:
        return False  # `_apart` clears the destination

    def _apart(self, instruction: Instruction) -> list[Instruction]:
        if instruction.secure:
            return [instruction]
        if twin := self.twin(instruction):
            return [twin]
        before = self._cleared(instruction)
        if unit_of(instruction) is Unit.NONE:
            return [*before, instruction]
        after = NOP
        if instruction.mnemonic in DIVISIONS:
            after = CLEAR_DIVIDER
        elif instruction.uses_multiplier:
            after = CLEAR_MULTIPLIER
        return [*before, NOP, instruction, after]

    def _cleared(self, instruction: Instruction) -> list[Instruction]:
        if instruction.rd in (ZERO, instruction.rs1, instruction.rs2):
            return []
        return self.compute(clear(instruction.rd))
