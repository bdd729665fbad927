"""Other ways to do what an instruction does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from leaklab.core.configs import Core
from leaklab.kernels.isa.instructions import SP, ZERO, Instruction, Kind
from leaklab.kernels.rewrite.emulation.arithmetic import REGISTER_FORMS
from leaklab.kernels.rewrite.library.assembly import COMMUTATIVE
from leaklab.kernels.rewrite.library.program import add_immediate, load, move, store
from leaklab.kernels.rewrite.library.scrubs import in_a_frame

Form = list[Instruction]

_ALSO_COMMUTATIVE = ("mul", "xnor", "min", "minu", "max", "maxu")


def swapped(instruction: Instruction) -> Instruction | None:
    """Each operand on the other read port."""
    name = instruction.mnemonic.removeprefix("sec.")
    if name not in (*COMMUTATIVE, *_ALSO_COMMUTATIVE) or instruction.rs1 == instruction.rs2:
        return None
    return replace(instruction, rs1=instruction.rs2, rs2=instruction.rs1)


def ordinary(instruction: Instruction, core: Core) -> Instruction | None:
    masks = core.has_seeds and instruction.kind in (Kind.LOAD, Kind.STORE)
    if masks or not instruction.secure:
        return None
    return replace(instruction, mnemonic=instruction.mnemonic.removeprefix("sec."), extra=0)


def with_scratch(instruction: Instruction, scratch: int) -> Iterator[Form]:
    """The result goes by way of another register, or the immediate comes from one, or both."""
    rd, rs1 = instruction.rd, instruction.rs1
    if instruction.kind not in (Kind.REGISTER, Kind.IMMEDIATE, Kind.LOAD) or rd == SP:
        return
    back = [move(rd, scratch)] if scratch != rd else []
    if back:
        yield [replace(instruction, rd=scratch), *back]
    if instruction.kind is Kind.REGISTER or scratch == rs1:
        return
    constant = replace(
        add_immediate(scratch, ZERO, instruction.immediate), symbol=instruction.symbol
    )
    if instruction.kind is Kind.LOAD:
        before = [constant, Instruction("add", Kind.REGISTER, scratch, rs1, scratch)]
        last = replace(instruction, rs1=scratch, immediate=0, symbol=None)
    else:
        name = REGISTER_FORMS[instruction.mnemonic.removeprefix("sec.")]
        before, last = [constant], Instruction(name, Kind.REGISTER, rd, rs1, scratch)
    yield [*before, last]
    if back:
        yield [*before, replace(last, rd=scratch), *back]


def with_spill(instruction: Instruction, candidates: Sequence[int]) -> Iterator[Form]:
    """Where no register is free, one waits on the stack."""
    operands = (instruction.rd, instruction.rs1, instruction.rs2)
    if SP not in operands:
        spilled = next(register for register in candidates if register not in operands)
        for form in with_scratch(instruction, spilled):
            yield in_a_frame(store(spilled, 0, SP), *form, load(spilled, 0, SP), store(ZERO, 0, SP))
