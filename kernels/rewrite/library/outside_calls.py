"""Keeps shares from code that the library calls and does not hold, which may save registers."""

from collections.abc import Iterable, Mapping

from leaklab.kernels.isa.instructions import SP, ZERO, Kind
from leaklab.kernels.rewrite.library.flow import (
    SAVED,
    Flow,
    is_call,
    members,
    reads,
    set_of,
    writes,
)
from leaklab.kernels.rewrite.library.frames import Base, Frames
from leaklab.kernels.rewrite.library.program import (
    Block,
    Library,
    Reason,
    Step,
    add_immediate,
    clear,
    load,
    store,
)
from leaklab.kernels.rewrite.library.scrubs import QUIET_STEP

_MOST_ARGUMENTS = 128
_HIDE = Reason("the callee is not part of this file, and might save two shares in a row")


def hide_saved_registers(library: Library, flow: Flow, sensitive: Mapping[int, int]) -> None:
    """`sensitive` has the registers that held a share or mask at each call that was seen."""
    written = 0
    for block in flow.blocks:
        for step in block.steps:
            written |= writes(step.instruction)
    frames, owners = Frames(flow), flow.owners()
    for block in flow.blocks:
        call = block.transfer
        if not (call and is_call(call) and flow.leaves(block) and flow.successors[block]):
            continue
        held = sensitive.get(call.origin, written) & ~reads(call.instruction)
        if not (hidden := members(held & set_of(SAVED))):
            continue
        signature = flow.outside_signature(block)
        arguments = signature.stack_words if signature else None
        if arguments is None:
            body = (other for entry in owners[block] for other in flow.bodies[entry])
            arguments = _words_stored_at_sp(body, frames)
        size = -(-4 * (arguments + len(hidden)) // QUIET_STEP) * QUIET_STEP
        before, after = [call.adding(add_immediate(SP, SP, -size), _HIDE)], list[Step]()
        for place, register in enumerate(hidden, arguments):
            before += map(call.adding, (store(register, 4 * place, SP), clear(register)))
            after += map(call.adding, (load(register, 4 * place, SP), store(ZERO, 4 * place, SP)))
        for offset in range(0, 4 * arguments, 4):  # the callee looks for them at sp
            copy = load(hidden[0], size + offset, SP), store(hidden[0], offset, SP)
            before += map(call.adding, (*copy, clear(hidden[0])))
            after.append(call.adding(store(ZERO, offset, SP)))
        block.steps[-1:-1] = before
        restore = Block([], [*after, call.adding(add_immediate(SP, SP, size))])
        library.insert(restore, before=flow.following[block])


def _words_stored_at_sp(body: Iterable[Block], frames: Frames) -> int:
    """A bound on a call's stack arguments. They lie in a row, with gaps of at most one word."""
    stored = set()
    for step, frame in (pair for block in body for pair in frames.of(block)):
        access, source = step.instruction, frame.registers.get(step.instruction.rs2)
        is_saving = source is not None and source.base is Base.ENTRY
        if access.kind is Kind.STORE and access.rs1 == SP and not is_saving:
            stored.add(access.immediate // 4)
    words = 0
    while words < _MOST_ARGUMENTS and (words in stored or (words and words + 1 in stored)):
        words += 1
    return words
