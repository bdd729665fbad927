"""Finds the code that may handle shares, and that no test ran."""

from collections.abc import Iterator, Sequence

from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.taint import TaintRecord
from leaklab.kernels.isa.instructions import RA, REGISTER_NAMES, SP, ZERO, Instruction, Kind

_ALL_REGISTERS = (1 << len(REGISTER_NAMES)) - 1 & ~(1 << ZERO | 1 << SP)
_ARGUMENTS = sum(1 << REGISTER_NAMES.index(f"a{number}") for number in range(8))


def unreached(image: Image, taints: Sequence[TaintRecord]) -> set[int]:
    """Follows the shares from each jump that ran into the code that did not.

    Addresses are not known there, so every load may bring a share.
    """
    executed = {pc for taint in taints for pc in taint.executed}
    waiting = []
    for pc, shares in (pair for taint in taints for pair in taint.shares_at_jumps.items()):
        if pc in image.text:
            waiting += [(target, shares) for target in _successors(image, pc)]
    if any(_is_computed_jump(image, pc) for pc in executed if pc in image.text):
        waiting += [(pc, _ALL_REGISTERS) for pc in code_of(image)]

    held: dict[int, int] = {}
    found = set()
    while waiting:
        pc, shares = waiting.pop()
        if pc in executed or pc not in image.text or (pc in held and not shares & ~held[pc]):
            continue
        shares = held[pc] = held.get(pc, 0) | shares
        instruction = image.instruction(pc)
        handles = _may_handle(instruction, shares)
        if handles:
            found.add(pc)
        if _is_call(instruction):
            shares |= _ARGUMENTS
        elif instruction.rd != ZERO:
            shares = shares & ~(1 << instruction.rd) | handles << instruction.rd
        waiting += [(target, shares) for target in _successors(image, pc)]
        if _is_computed_jump(image, pc):
            waiting += [(target, _ALL_REGISTERS) for target in code_of(image) if target not in held]
    return found


def _may_handle(instruction: Instruction, shares: int) -> bool:
    if instruction.kind is Kind.LOAD:
        return instruction.rd != RA
    return _is_call(instruction) or bool(shares & (1 << instruction.rs1 | 1 << instruction.rs2))


def _is_call(instruction: Instruction) -> bool:
    return instruction.kind in (Kind.JUMP, Kind.JUMP_REGISTER) and instruction.rd != ZERO


def _far_target(image: Image, pc: int) -> int | None:
    """Of a `call` or `tail`, whose address comes from the auipc before it."""
    high, jump = image.instruction(pc - 4), image.instruction(pc)
    if high.mnemonic != "auipc" or high.rd != jump.rs1:
        return None
    return (pc - 4 + (high.immediate << 12) + jump.immediate) % 2**32


def _is_computed_jump(image: Image, pc: int) -> bool:
    jump = image.instruction(pc)
    is_return = jump.rd == ZERO and jump.rs1 == RA
    return jump.kind is Kind.JUMP_REGISTER and not is_return and _far_target(image, pc) is None


def _successors(image: Image, pc: int) -> Iterator[int]:
    instruction = image.instruction(pc)
    if instruction.kind in (Kind.BRANCH, Kind.JUMP):
        yield instruction.immediate
    elif instruction.kind is Kind.JUMP_REGISTER and (target := _far_target(image, pc)):
        yield target
    jumps = instruction.kind in (Kind.JUMP, Kind.JUMP_REGISTER) and instruction.rd == ZERO
    if not (jumps or instruction.mnemonic.startswith((".", "ebreak"))):
        yield pc + instruction.size


def code_of(image: Image) -> Iterator[int]:
    for section in image.code:
        pc = section.start
        while pc < section.stop:
            yield pc
            pc += image.instruction(pc).size
