"""An instruction becomes its sec.* twin, which clears in hardware, where the core has one."""

from dataclasses import replace

from leaklab.core.configs import Bus, Core, Registers
from leaklab.kernels.isa.instructions import ZERO, Instruction, Kind
from leaklab.kernels.rewrite.protections.flush import Flush, clear

HAS_SECURE_TWIN = frozenset(
    {"and", "andi", "or", "ori", "xor", "xori", "slli", "srli", "add", "sub"}
    | {"lw", "sw", "lbu", "sb"}
)

_SECURE_OFFSETS = range(1024)


def twin_of(instruction: Instruction, core: Core) -> Instruction | None:
    """A sec.* form that can stand in for it alone. On a masked bus, an access cannot."""
    if instruction.mnemonic == "addi" and not instruction.immediate:
        instruction = replace(instruction, mnemonic="ori")  # mv has no sec.* form of its own
    row = instruction.operation
    has_twin = row.secure_word is not None if row else instruction.mnemonic in HAS_SECURE_TWIN
    if not has_twin or instruction.secure or instruction.symbol:
        return None
    if instruction.kind in (Kind.LOAD, Kind.STORE):
        if core.bus is not Bus.SCRUBBED or instruction.immediate not in _SECURE_OFFSETS:
            return None
    elif core.registers is Registers.PLAIN:
        return None
    return replace(instruction, mnemonic=f"sec.{instruction.mnemonic}")


class Twins(Flush):
    def compute(self, instruction: Instruction) -> list[Instruction]:
        twin = self.twin(instruction)
        return [twin] if twin else super().compute(instruction)

    def twin(self, instruction: Instruction) -> Instruction | None:
        """Of a computation."""
        is_computation = instruction.kind in (Kind.REGISTER, Kind.IMMEDIATE)
        return twin_of(instruction, self.core) if is_computation else None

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
