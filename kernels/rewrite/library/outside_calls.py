"""Keeps shares from code that the library calls and does not hold, which may save registers."""

from collections.abc import Mapping

from leaklab.kernels.isa.instructions import SP, ZERO
from leaklab.kernels.rewrite.library.flow import SAVED, Flow, is_call, members, set_of, writes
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

_HIDE = Reason("the callee is not part of this file, and might save two shares in a row")


def hide_saved_registers(library: Library, flow: Flow, sensitive: Mapping[int, int]) -> None:
    """`sensitive` has the registers that held a share or mask at each call that was seen."""
    written = 0
    for block in flow.blocks:
        for step in block.steps:
            written |= writes(step.instruction)
    for block in flow.blocks:
        call = block.transfer
        if not (call and is_call(call) and flow.leaves(block) and flow.successors[block]):
            continue
        signature = flow.outside_signature(block)
        hidden = members(sensitive.get(call.origin, written) & set_of(SAVED))
        # Arguments on the stack must stay at sp.
        if not hidden or signature is None or signature.stack_words != 0:
            continue
        size = -(-4 * len(hidden) // QUIET_STEP) * QUIET_STEP
        before, after = [call.adding(add_immediate(SP, SP, -size), _HIDE)], list[Step]()
        for place, register in enumerate(hidden):
            before += map(call.adding, (store(register, 4 * place, SP), clear(register)))
            after += map(call.adding, (load(register, 4 * place, SP), store(ZERO, 4 * place, SP)))
        block.steps[-1:-1] = before
        restore = Block([], [*after, call.adding(add_immediate(SP, SP, size))])
        library.insert(restore, before=flow.following[block])
