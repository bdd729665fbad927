"""Follows shares and masks through one execution of the plain build."""

from dataclasses import dataclass, field
from enum import IntFlag
from functools import cache
from typing import NamedTuple

import numpy as np

from leaklab.core.timeline import Timeline
from leaklab.kernels.image import Image
from leaklab.kernels.isa import ZERO, Instruction, Kind
from leaklab.kernels.manifest import Argument


class Taint(IntFlag):
    """What a value was computed from. A value with none is the same in every trace."""

    SHARE = 1
    MASK = 2
    VARYING_PUBLIC = 4


# The hot loop uses plain integers, which are many times faster than flags.
_SHARE = int(Taint.SHARE)
_SENSITIVE = int(Taint.SHARE | Taint.MASK)
_DIVISIONS = ("div", "divu", "rem", "remu")


class Access(NamedTuple):
    """One transfer on the data bus. A misaligned load or store makes two."""

    pc: int
    is_store: bool
    word: int
    byte_enables: int
    sensitive: bool
    """For a store, whether its register holds a share or mask."""


@dataclass
class Profile:
    executed: set[int] = field(default_factory=set)
    sensitive: set[int] = field(default_factory=set)
    """The instructions that put a share or mask in a register, a memory word or a buffer."""
    sensitive_addresses: set[int] = field(default_factory=set)
    accesses: list[Access] = field(default_factory=list)
    secret_timing: set[int] = field(default_factory=set)
    """Branches on a share, and divisions by one: Ibex divides by zero sooner."""
    fixed_path: bool = True
    """Every trace executes the same instructions, so this one run saw them all."""
    fixed_addresses: bool = True


def profile(image: Image, timeline: Timeline) -> Profile:
    tracker = _Tracker(image)
    instruction_at = cache(image.instruction)
    events = Timeline(timeline.rows[timeline.retires | timeline.reads | timeline.writes])
    columns = (events.pc, events.retires, events.word_address, events.byte_enables)
    transfers: list[tuple[int, int]] = []
    for pc, retires, word, byte_enables in np.column_stack(columns).tolist():
        if byte_enables:
            transfers.append((word, byte_enables))
        if retires:
            tracker.step(pc, instruction_at(pc), transfers)
            transfers = []
    return tracker.result


def _taint_of(argument: Argument) -> int:
    if argument.role == "public":
        return int(Taint.VARYING_PUBLIC) if argument.held is None else 0
    return int(Taint.SHARE if argument.role == "secret" else Taint.MASK)


class _Tracker:
    def __init__(self, image: Image) -> None:
        self.result = Profile()
        self._registers = [0] * 32
        self._csrs: dict[int, int] = {}
        self._memory = {
            address: _taint_of(buffer.argument)
            for buffer in image.layout.inputs
            for address in buffer.addresses
        }
        # What stores at data-dependent addresses may have left anywhere.
        self._scattered = 0

    def step(self, pc: int, instruction: Instruction, transfers: list[tuple[int, int]]) -> None:
        self.result.executed.add(pc)
        first, second = self._registers[instruction.rs1], self._registers[instruction.rs2]
        written = first | second
        match instruction.kind:
            case Kind.LOAD | Kind.STORE:
                written = self._access(pc, instruction.kind is Kind.STORE, first, second, transfers)
            case Kind.BRANCH | Kind.JUMP_REGISTER:
                self.result.fixed_path &= not written
                if written & _SHARE:
                    self.result.secret_timing.add(pc)
                written = 0
            case Kind.REGISTER if second & _SHARE and instruction.mnemonic in _DIVISIONS:
                self.result.secret_timing.add(pc)
            case Kind.CSR | Kind.CSR_IMMEDIATE:
                written = self._csrs.get(instruction.immediate, 0)
                self._csrs[instruction.immediate] = written | first
        if instruction.rd != ZERO:
            self._registers[instruction.rd] = written
            if written & _SENSITIVE:
                self.result.sensitive.add(pc)

    def _access(
        self, pc: int, is_store: bool, address: int, data: int, transfers: list[tuple[int, int]]
    ) -> int:
        """Returns the taint of what a load reads."""
        loaded, on_bus = address | self._scattered, address | data
        for word, byte_enables in transfers:
            for lane in range(4):
                enabled = byte_enables >> lane & 1
                if not is_store:
                    held = self._memory.get(word + lane, 0) | self._scattered
                    on_bus |= held  # the read buffer takes the whole word
                    loaded |= held if enabled else 0
                elif enabled:
                    self._memory[word + lane] = on_bus
            sensitive = bool(data & _SENSITIVE)
            self.result.accesses.append(Access(pc, is_store, word, byte_enables, sensitive))
        if address:
            self.result.fixed_addresses = False
            self._scattered |= on_bus if is_store else 0
        if address & _SENSITIVE:
            self.result.sensitive_addresses.add(pc)
        if on_bus & _SENSITIVE:
            self.result.sensitive.add(pc)
        return loaded
