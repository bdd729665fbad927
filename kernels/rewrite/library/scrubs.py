"""Instructions that put something public where the core keeps a value, and what its ports read."""

from leaklab.kernels.isa.fence import Resource
from leaklab.kernels.isa.instructions import SP, ZERO, Instruction, Kind
from leaklab.kernels.rewrite.library.program import add_immediate, load, store

DIVISIONS = ("div", "divu", "rem", "remu")

QUIET_STEP = 32
"""As an immediate, its multiples make read port B read x0. It also keeps sp aligned."""

CLEAR_MULTIPLIER = Instruction("mul", Kind.REGISTER)
# A division by zero would end before it had replaced anything, and sp is never zero.
CLEAR_DIVIDER = Instruction("divu", Kind.REGISTER, ZERO, ZERO, SP)

BUFFERS = Resource.READ_BUFFER | Resource.WRITE_BUFFER | Resource.ADDRESS
"""A fence of these does what a store and a load of zero do."""


def in_a_frame(*instructions: Instruction) -> list[Instruction]:
    return [add_immediate(SP, SP, -QUIET_STEP), *instructions, add_immediate(SP, SP, QUIET_STEP)]


def clear_buffers() -> list[Instruction]:
    """For code that has no word of zeros."""
    return in_a_frame(store(ZERO, 0, SP), load(ZERO, 0, SP))


def clear_misaligned_load() -> list[Instruction]:
    return in_a_frame(store(ZERO, 0, SP), store(ZERO, 4, SP), load(ZERO, 1, SP))


def read_ports(instruction: Instruction) -> tuple[int | None, int | None]:
    """The registers that Ibex reads, whether or not the instruction has such operands.

    None where those bits belong to an address, so that it is the linker that decides.
    """
    kind, immediate = instruction.kind, instruction.immediate
    if kind in (Kind.REGISTER, Kind.STORE, Kind.BRANCH, Kind.FENCE):
        return instruction.rs1, instruction.rs2
    if kind in (Kind.JUMP, Kind.OTHER) or (kind is Kind.UPPER and instruction.symbol):
        return None, None
    if kind is Kind.UPPER:
        return immediate >> 3 & 31, immediate >> 8 & 31
    first = instruction.extra if kind is Kind.CSR_IMMEDIATE else instruction.rs1
    return first, None if instruction.symbol else immediate & 31
