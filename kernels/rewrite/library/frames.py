"""Follows sp through each function, on every path: for unwinding, and for the stack's extent."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from leaklab.kernels.isa.instructions import RA, SP, ZERO, Instruction, Kind
from leaklab.kernels.rewrite.library.flow import (
    ARGUMENTS,
    SAVED,
    TEMPORARIES,
    Flow,
    is_call,
    is_return,
    members,
    reads,
    writes,
)
from leaklab.kernels.rewrite.library.program import Block, Step

FRAME_POINTER = 8


class Base(Enum):
    STACK = auto()
    """The value of sp at the function's entry."""
    ZERO = auto()
    ENTRY = auto()
    """What a register held at the entry. The offset is its number."""


class Known(NamedTuple):
    base: Base
    offset: int


@dataclass(frozen=True)
class Frame:
    registers: Mapping[int, Known] = field(default_factory=dict)
    saved: Mapping[int, int] = field(default_factory=dict)
    """Where on the stack the caller's registers are."""

    def stack_offset(self, register: int) -> int | None:
        known = self.registers.get(register)
        return known.offset if known and known.base is Base.STACK else None

    def slot(self, access: Instruction) -> int | None:
        is_access = access.kind in (Kind.LOAD, Kind.STORE) and not access.symbol
        base = self.stack_offset(access.rs1) if is_access else None
        return None if base is None else base + access.immediate

    def is_observed(self, store: Step) -> bool:
        """A device or an interrupt may see it. An address that is a plain number is a device's."""
        known, access = self.registers.get(store.instruction.rs1), store.instruction
        return store.is_public or bool(known and known.base is Base.ZERO and not access.symbol)

    def after(self, step: Step) -> "Frame":
        instruction = step.instruction
        is_known = instruction.rs1 in self.registers or instruction.rd in self.registers
        if not (is_known or is_call(step)):
            return self
        registers, saved = dict(self.registers), dict(self.saved)
        slot, source = self.slot(instruction), self.registers.get(instruction.rs2)
        result = self._result(instruction)
        if instruction.kind is Kind.STORE and slot is not None:
            saved = {register: at for register, at in saved.items() if abs(at - slot) >= 4}
            if source and source.base is Base.ENTRY and instruction.mnemonic.endswith("sw"):
                saved.setdefault(source.offset, slot)
        elif (
            instruction.kind is Kind.LOAD and slot is not None and saved.get(instruction.rd) == slot
        ):
            result = Known(Base.ENTRY, instruction.rd)
            del saved[instruction.rd]
        lost = members(writes(instruction))
        for register in (*lost, *((*ARGUMENTS, *TEMPORARIES) if is_call(step) else ())):
            registers.pop(register, None)
        if result and lost:
            registers[instruction.rd] = result
        return Frame(registers, saved)

    def _result(self, instruction: Instruction) -> Known | None:
        name, first = instruction.mnemonic.removeprefix("sec."), self.registers.get(instruction.rs1)
        second = self.registers.get(instruction.rs2)
        if instruction.symbol or not (first and second):
            return None
        if instruction.kind is Kind.FENCE:
            return Known(Base.ZERO, 0)
        if name == "lui":
            return Known(Base.ZERO, _signed(instruction.immediate << 12))
        if name == "addi":
            second = Known(Base.ZERO, instruction.immediate)
        elif name == "sub" and second.base is Base.ZERO:
            second = Known(Base.ZERO, -second.offset)
        elif name != "add" and not (name == "or" and ZERO in (instruction.rs1, instruction.rs2)):
            return None
        if first.base is Base.ZERO:
            first, second = second, first
        if second.base is not Base.ZERO or (first.base is Base.ENTRY and second.offset):
            return None
        return Known(first.base, _signed(first.offset + second.offset))

    def joined(self, other: "Frame") -> "Frame":
        registers = dict(self.registers.items() & other.registers.items())
        return Frame(registers, dict(self.saved.items() & other.saved.items()))


_AT_ENTRY = Frame(
    {ZERO: Known(Base.ZERO, 0), SP: Known(Base.STACK, 0)}
    | {register: Known(Base.ENTRY, register) for register in (RA, *SAVED)}
)
_UNKNOWN = Frame({ZERO: Known(Base.ZERO, 0)})


def _signed(value: int) -> int:
    return (value + (1 << 31)) % (1 << 32) - (1 << 31)


def _unsaved_writes(body: list[Block]) -> Iterator[Step]:
    """A function that never returns need save nothing."""
    steps = [step for block in body for step in block.steps]
    saved = {step.instruction.rs2 for step in steps if step.instruction.kind is Kind.STORE}
    if any(map(is_return, steps)):
        yield from (step for step in steps if step.instruction.rd in set(SAVED) - saved)


def _loses_track_of_arguments(step: Step, frame: Frame) -> bool:
    """A frame pointer points at them too, but is followed for as long as it is only a base."""
    instruction, after = step.instruction, frame.after(step)
    pointer = after.stack_offset(instruction.rd)
    if pointer is not None:
        return (
            instruction.rd != SP
            and pointer >= 0
            and (instruction.rd, pointer) != (FRAME_POINTER, 0)
        )
    is_base = instruction.kind in (Kind.LOAD, Kind.STORE) and instruction.rs2 != FRAME_POINTER
    is_read = reads(instruction) >> FRAME_POINTER & 1
    return bool(is_read and not is_base and frame.stack_offset(FRAME_POINTER) == 0)


class Frames:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._before = dict.fromkeys(flow.entries, _AT_ENTRY)
        self._steps: dict[Block, list[Frame]] = {}
        for block in (waiting := list(flow.entries)):
            frames = [self._before[block]]
            for step in block.steps:
                frames.append(frames[-1].after(step))
            self._steps[block] = frames
            for after in flow.successors[block]:
                joined = self._before.get(after, frames[-1]).joined(frames[-1])
                if joined != self._before.get(after):
                    self._before[after] = joined
                    waiting.append(after)

    def of(self, block: Block) -> Iterator[tuple[Step, Frame]]:
        """Each step, with what is known before it."""
        return zip(block.steps, self._steps.get(block, [_UNKNOWN] * len(block.steps)), strict=False)

    def at_end(self, block: Block) -> Frame:
        return self._steps.get(block, [_UNKNOWN])[-1]

    def misuse(self) -> Iterator[tuple[Step, str]]:
        """What breaks the calling convention so that no frame can be put around it."""
        for block in self._flow.blocks:
            for step, frame in self.of(block):
                slot, top = frame.slot(step.instruction), frame.stack_offset(SP)
                moves_data = step.instruction.rd != ZERO or step.instruction.rs2 != ZERO
                if slot is not None and top is not None and slot < top and moves_data:
                    yield step, "keeps data below sp, where an interrupt would destroy it"
                if is_return(step) and top:
                    yield step, "returns with another sp than it was called with"
        for entry in self._flow.entries:
            signature = self._flow.signature(entry)
            if entry in self._flow.exported and signature and signature.result_words is not None:
                for step in _unsaved_writes(self._flow.bodies[entry]):
                    yield (
                        step,
                        "leaves a saved register changed, as a global register variable does",
                    )

    def used_words(self, entry: Block, callers: tuple[Block, ...] = ()) -> set[int] | None:
        """Where a call may put data on the stack, from sp at its entry. None if unbounded."""
        if entry in callers:
            return None
        words, of_callees = set[int](), dict[Block, set[int] | None]()
        lowest, has_pointers = 0, False
        for block in self._flow.bodies[entry]:
            for step, frame in self.of(block):
                instruction, after = step.instruction, frame.after(step)
                if (top := after.stack_offset(SP)) is None:
                    return None
                lowest, slot = min(lowest, top), frame.slot(instruction)
                source = frame.registers.get(instruction.rs2)
                # The guard has cleared the registers that the outermost function saves.
                is_public = source and (source.base is not Base.ENTRY or not callers)
                if instruction.kind is Kind.STORE and slot is not None and not is_public:
                    words |= {slot & ~3, slot + 3 & ~3 if slot % 4 else slot}
                copies_sp = instruction.rd != SP and instruction.rs1 == SP and slot is None
                has_pointers |= copies_sp or instruction.rs2 == SP != instruction.rd
            for callee in self._flow.possible_callees(block):
                if callee not in of_callees:
                    of_callees[callee] = self.used_words(callee, (*callers, entry))
                if (below := of_callees[callee]) is None:
                    return None
                words |= {word + (self.at_end(block).stack_offset(SP) or 0) for word in below}
        return {word for word in words if word < 0} | set(
            range(lowest if has_pointers else 0, 0, 4)
        )

    def stack_arguments(self, entry: Block) -> int | None:
        """The words that a function takes from its caller's stack. None if that is not known."""
        flow, words = self._flow, 0
        if (signature := flow.signature(entry)) and signature.pointers is not None:
            return signature.stack_words
        for block in flow.bodies[entry]:
            for step, frame in self.of(block):
                if (slot := frame.slot(step.instruction)) is not None:
                    words = max(words, slot // 4 + 1)
                if _loses_track_of_arguments(step, frame) or frame.stack_offset(SP) is None:
                    return None
            is_tail_call = flow.jumps_anywhere(block) and not self.at_end(block).stack_offset(SP)
            passes_them_on = is_tail_call or (flow.leaves(block) and not is_call(block.steps[-1]))
            outside = flow.outside_signature(block) if passes_them_on else None
            if passes_them_on and (outside is None or outside.stack_words != 0):
                return None
        return words
