"""A fence clears the destination and what the core keeps, in one cycle.

It cannot reach a memory word, so a store still follows a store of zero.
"""

from leaklab.kernels.isa.fence import Resource
from leaklab.kernels.isa.instructions import Instruction, Kind, fence
from leaklab.kernels.rewrite.library.scrubs import DIVISIONS
from leaklab.kernels.rewrite.protections.flush import Flush, clear

_OF_A_LOAD = Resource.READ_BUFFER | Resource.ADDRESS | Resource.MISALIGNED


class Fenced(Flush):
    def steps(self, pc: int) -> list[Instruction]:
        instruction = self.code[pc]
        divides = instruction.mnemonic in DIVISIONS
        if pc not in self.sensitive or not (divides or instruction.mnemonic.startswith("mul")):
            return super().steps(pc)
        unit = Resource.DIVIDER if divides else Resource.MULTIPLIER
        first, *rest = self.compute(instruction)
        if first == clear(instruction.rd):
            return [fence(unit, instruction.rd), *rest]
        return [fence(unit), first, *rest]

    def access(self, pc: int, access: Instruction) -> list[Instruction]:
        steps = super().access(pc, access)
        if access.kind is Kind.STORE and pc in self.sensitive and self.has_masked_address(pc):
            return [fence(Resource.ADDRESS), *steps]
        return steps

    def load_zero(self, register: int) -> Instruction:
        return fence(_OF_A_LOAD, register)
