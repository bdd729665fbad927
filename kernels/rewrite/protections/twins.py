"""An instruction becomes its sec.* twin, which clears in hardware, where the core has one."""

from dataclasses import replace

from leaklab.core.configs import Bus, Registers
from leaklab.kernels.isa.instructions import ZERO, Instruction, Kind
from leaklab.kernels.rewrite.protections.flush import Flush, clear

HAS_SECURE_TWIN = frozenset(
    {"and", "andi", "or", "ori", "xor", "xori", "slli", "srli", "add", "sub"}
    | {"lw", "sw", "lbu", "sb"}
)

_SECURE_OFFSETS = range(1024)


class Twins(Flush):
    def compute(self, instruction: Instruction) -> list[Instruction]:
        twin = instruction
        if instruction.mnemonic == "addi" and instruction.immediate == 0:
            twin = replace(instruction, mnemonic="ori")  # mv has no sec.* form of its own
        has_twin = twin.mnemonic in HAS_SECURE_TWIN and not twin.symbol
        if has_twin and self.core.registers is not Registers.PLAIN:
            return [replace(twin, mnemonic=f"sec.{twin.mnemonic}")]
        return super().compute(instruction)

    def access(self, pc: int, access: Instruction) -> list[Instruction]:
        scrubs = self.core.bus is Bus.SCRUBBED and access.mnemonic in HAS_SECURE_TWIN
        if scrubs and pc in self.sensitive:
            return self.secure_access(pc, access)
        return super().access(pc, access)

    def secure_access(self, pc: int, access: Instruction, seed: int = 0) -> list[Instruction]:
        secure = replace(access, mnemonic=f"sec.{access.mnemonic}", extra=seed)
        if access.immediate in _SECURE_OFFSETS and not access.symbol:
            return [secure]
        address = replace(access, mnemonic="addi", kind=Kind.IMMEDIATE, rd=self.scratch, rs2=ZERO)
        steps = [address, replace(secure, rs1=self.scratch, immediate=0, symbol=None)]
        return [*steps, clear(self.scratch)] if self.has_masked_address(pc) else steps
