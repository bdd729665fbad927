"""Gives functions a word of zeros in their own frame, whose load or store clears a RAM buffer."""

from collections import Counter
from dataclasses import dataclass, replace

from leaklab.kernels.isa.instructions import SP, ZERO, Kind
from leaklab.kernels.rewrite.library.flow import Flow, is_call
from leaklab.kernels.rewrite.library.frames import Frames
from leaklab.kernels.rewrite.library.program import (
    Block,
    Library,
    Reason,
    Step,
    add_immediate,
    store,
)
from leaklab.kernels.rewrite.library.scrubs import QUIET_STEP

_PUSH = Reason("a word of zeros, to clear the RAM's buffers with")
_POP = Reason("gives back the word of zeros")


@dataclass(eq=False)
class ZeroWord:
    offset: int
    """From sp at the function's entry."""
    prologue: Block
    blocks: list[Block]
    is_used: bool = False

    def remove(self, library: Library) -> None:
        self.blocks[0].labels[:0] = self.prologue.labels
        self.blocks[0].alignment = self.prologue.alignment
        library.section_of(self.prologue).items.remove(self.prologue)
        for block in self.blocks:
            block.steps = [step for step in block.steps if _POP not in step.reasons]


def add_zero_words(library: Library, flow: Flow) -> list[ZeroWord]:
    """It lies above the frame, so a function that takes arguments on the stack can have none."""
    frames = Frames(flow)
    own = {entry: _own_blocks(flow, entry) for entry in flow.entries}
    claims = Counter(block for blocks in own.values() for block in blocks)
    suitable = [
        entry
        for entry, blocks in own.items()
        if all(
            claims[block] == 1 and _has_plain_exits(flow, frames, block, blocks) for block in blocks
        )
        and frames.stack_arguments(entry) == 0
        and any(_leaves(flow, block, blocks) for block in blocks)
    ]
    return [_add(library, flow, frames, own[entry]) for entry in suitable]


def _own_blocks(flow: Flow, entry: Block) -> list[Block]:
    found, entries = {entry: None}, set(flow.entries)
    for block in (waiting := [entry]):
        new = [after for after in flow.successors[block] if after not in entries]
        waiting += [after for after in new if after not in found]
        found |= dict.fromkeys(new)
    return list(found)


def _leaves(flow: Flow, block: Block, own: list[Block]) -> bool:
    """By a return or a tail call."""
    last = block.transfer
    if last is None or is_call(last) or last.instruction.kind is Kind.BRANCH:
        return False
    return not flow.jumps_anywhere(block) and flow.at.get(last.target or "") not in own


def _has_plain_exits(flow: Flow, frames: Frames, block: Block, own: list[Block]) -> bool:
    top, last = frames.at_end(block).stack_offset(SP), block.transfer
    if any(step.instruction.mnemonic == "mret" for step in block.steps):
        return False
    if _leaves(flow, block, own):
        return top == 0 and block.steps[-1].instruction.rd == ZERO
    if flow.jumps_anywhere(block) and (top == 0 or top is None):  # it may be a tail call
        return False
    if last and is_call(last):
        return True
    after = flow.successors[block]
    return bool(after) and not flow.leaves(block) and all(other in own for other in after)


def _add(library: Library, flow: Flow, frames: Frames, own: list[Block]) -> ZeroWord:
    entry = own[0]
    size = max(-(frames.at_end(block).stack_offset(SP) or 0) for block in own)
    place = -size % QUIET_STEP & ~3
    origin = next(step.origin for block in own for step in block.steps)
    push = Step(add_immediate(SP, SP, -QUIET_STEP), origin, reasons=(_PUSH,))
    prologue = Block(entry.labels, [push, push.adding(store(ZERO, place, SP))], entry.alignment)
    again = f"{entry.labels[0]}_again"
    for block in own:
        last = block.transfer
        if last and _leaves(flow, block, own):
            block.steps.insert(-1, last.adding(add_immediate(SP, SP, QUIET_STEP), _POP))
        elif last and not is_call(last) and last.target in prologue.labels:
            block.steps[-2:] = _retargeted(block.steps[-2:], again)
    library.insert(prologue, before=entry)
    entry.labels, entry.alignment = [again], 1
    return ZeroWord(place - QUIET_STEP, prologue, own)


def _retargeted(steps: list[Step], label: str) -> list[Step]:
    *before, last = steps
    if last.instruction.kind is not Kind.JUMP_REGISTER:
        return [
            *before,
            replace(last.changed(replace(last.instruction, symbol=label)), target=label),
        ]
    high = before[0].changed(replace(before[0].instruction, symbol=f"%pcrel_hi({label})"))
    return [high, replace(last, target=label)]
