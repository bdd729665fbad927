"""Follows shares and masks through one execution of the plain build."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntFlag
from itertools import chain, compress, count
from typing import NamedTuple

import numpy as np

from leaklab.core.configs import Bus
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.call import REGISTERS
from leaklab.kernels.compile.image import Image
from leaklab.kernels.isa.fence import FLUSHED_BY
from leaklab.kernels.isa.instructions import REGISTER_NAMES, SP, ZERO, Instruction, Kind
from leaklab.kernels.manifest.kernel import Argument


class Taint(IntFlag):
    """What a value was computed from. Without the first three, it is the same in every trace."""

    SHARE = 1
    MASK = 2
    VARYING_PUBLIC = 4
    HELD = 8
    """The same in every trace, but not in every call that its user may make."""


# The hot loop uses plain integers, which are many times faster than flags.
CUSTOM_UNIT = "the custom unit"

_SHARE = int(Taint.SHARE)
_SENSITIVE = int(Taint.SHARE | Taint.MASK)
_FIRST_ARGUMENT = REGISTER_NAMES.index("a0")
_HELD = int(Taint.HELD)
# A share in this very run. `SHARE` also marks what a store at a varying address may have hit.
_SEEN_SHARE = 16
_ROWS_AT_ONCE = 1 << 14
_DIVISIONS = ("div", "divu", "rem", "remu")
_MAY_ITERATE = ("mul", "div", "rem", "sll", "srl", "sra")


Transfer = tuple[int, int]
"""A word's address and its byte enables."""


class Access(NamedTuple):
    """One transfer on the data bus. A misaligned load or store makes two."""

    pc: int
    is_store: bool
    word: int
    byte_enables: int
    sensitive: bool
    """For a store, whether its register holds a share or mask."""


@dataclass
class TaintRecord:
    executed: Counter[int] = field(default_factory=Counter)
    """How often each instruction ran."""
    sensitive: set[int] = field(default_factory=set)
    """The instructions that put a share or mask in a register, a memory word or a buffer."""
    reading: set[int] = field(default_factory=set)
    """Those with a share or mask as an operand, whatever they make of it."""
    overwriting: set[int] = field(default_factory=set)
    """Those whose destination register held one."""
    sensitive_addresses: set[int] = field(default_factory=set)
    misaligned: set[int] = field(default_factory=set)
    """The loads and stores that took two transfers."""
    accesses: list[Access] = field(default_factory=list)
    secret_timing: set[int] = field(default_factory=set)
    """Branches on a share, and divisions by one: Ibex divides by zero sooner."""
    secret_addresses: set[int] = field(default_factory=set)
    """Loads and stores whose address comes from a share. A misaligned one takes longer.
    On a described core, also whatever works on a share and may take as long as that says."""
    secret_visits: dict[int, list[int]] = field(default_factory=dict)
    """For the instructions of those two sets, in which of their executions."""
    fixed_path: bool = True
    """Every trace executes the same instructions, so this one run saw them all."""
    fixed_addresses: bool = True
    steered: bool = False
    """A branch or an address depends on a held value, so other calls may do other things."""
    random_csr_writes: set[int] = field(default_factory=set)
    handling_shares: set[int] = field(default_factory=set)
    """Like `sensitive`, without those that handle masks alone."""
    shares_at_jumps: dict[int, int] = field(default_factory=dict)
    """For each branch and indirect jump, the registers that held a share or mask, as bits."""
    fresh_addresses: tuple[int, ...] = ()
    """The bytes that the generator renews at each read."""
    left_behind: tuple[str, ...] = ()
    """Where shares or masks remain after the return."""
    last_on_shares: dict[str, bool] = field(default_factory=dict)
    """For each row of a compute extension, whether its last use had a share or mask."""

    @property
    def same_accesses(self) -> bool:
        """Only then does one run show which stores reach which loads."""
        return self.fixed_path and self.fixed_addresses


def steps_of(image: Image, timeline: Timeline) -> Iterator[tuple[int, Instruction, list[Transfer]]]:
    """Each instruction that completed, with its transfers on the data bus."""
    events = timeline[timeline.retires | timeline.reads | timeline.writes]
    columns = (events.pc, events.retires, events.word_address, events.byte_enables)
    scrubs = image.core.bus is Bus.SCRUBBED
    transfers: list[Transfer] = []
    table = np.column_stack(columns)
    parts = (table[at : at + _ROWS_AT_ONCE].tolist() for at in range(0, len(table), _ROWS_AT_ONCE))
    for pc, retires, word, byte_enables in chain.from_iterable(parts):
        if byte_enables:
            transfers.append((word, byte_enables))
        if retires:
            instruction = image.instruction(pc)
            if scrubs and instruction.secure:  # leave out the scrubber's own accesses
                stride = 3 if instruction.kind is Kind.LOAD else 2
                transfers = transfers[stride - 1 :: stride]
            yield pc, instruction, transfers
            transfers = []


def lanes_of(word: int, byte_enables: int) -> list[int]:
    """The addresses of the enabled bytes."""
    return [word + lane for lane in range(4) if byte_enables >> lane & 1]


def track_taint(image: Image, timeline: Timeline) -> TaintRecord:
    tracker = Tracker(image)
    for step in steps_of(image, timeline):
        tracker.step(*step)
    tracker.result.left_behind = tracker.left_behind()
    return tracker.result


def _taint_of(argument: Argument) -> int:
    if argument.role == "public":
        taint = int(Taint.VARYING_PUBLIC) if argument.held is None else _HELD
        return taint if argument.is_in_clear else taint | int(Taint.MASK)
    return _SHARE | _SEEN_SHARE if argument.role == "secret" else int(Taint.MASK)


class Tracker:
    def __init__(self, image: Image) -> None:
        self.result = TaintRecord()
        self._registers = [0] * 32
        self._is_described = image.core.pipeline is not None
        self._csrs: dict[int, int] = {}
        self._public = image.substitution.public_results if image.substitution else frozenset()
        layout = image.layout
        self._memory = {address: _HELD for section in image.writable for address in section}
        self._memory |= dict.fromkeys(layout.call.numbers, _HELD)
        self._memory |= {
            address: _taint_of(buffer.argument)
            for buffer in layout.inputs
            for address in buffer.addresses
        }
        fresh = tuple(word + lane for word in image.fresh_words for lane in range(4))
        self._memory |= dict.fromkeys(fresh, int(Taint.MASK))
        self.result.fresh_addresses = fresh
        self._harness, self._generator = image.harness, image.layout.generator
        is_number = [parameter.kind == "number" for parameter in layout.call.parameters]
        self._integers = list(compress(count(_FIRST_ARGUMENT), is_number[:REGISTERS]))
        self._integer_slots = list(compress(layout.stack_slots, is_number[REGISTERS:]))
        # What stores at data-dependent addresses may have left anywhere.
        self._scattered = 0
        self._buffers = {"read buffer": 0, "write buffer": 0}
        self._unit_state = 0
        self._stack = image.layout.stack
        self._at_return = self._registers
        self._comparison: tuple[int, Instruction] | None = None

    def is_sensitive(self, register: int) -> bool:
        return bool(self._registers[register] & _SENSITIVE)

    def arrive(self, pc: int) -> None:
        """On the path where a register was found equal to a public one, it is public too."""
        if self._comparison is None:
            return
        (at, branch), self._comparison = self._comparison, None
        if (pc != at + branch.size) == (branch.mnemonic == "beq"):
            for register, other in ((branch.rs1, branch.rs2), (branch.rs2, branch.rs1)):
                if self.is_sensitive(register) and not self.is_sensitive(other):
                    self._registers[register] = int(Taint.VARYING_PUBLIC)

    def left_behind(self) -> tuple[str, ...]:
        holders = dict(zip(REGISTER_NAMES, self._at_return, strict=True)) | self._buffers
        holders[CUSTOM_UNIT] = self._unit_state
        places = [name for name, taint in holders.items() if taint & _SENSITIVE]
        on_stack = sum(
            address in self._stack and bool(taint & _SENSITIVE)
            for address, taint in self._memory.items()
        )
        return (*places, f"{on_stack:,} bytes of the stack") if on_stack else tuple(places)

    def step(self, pc: int, instruction: Instruction, transfers: list[Transfer]) -> None:
        self.arrive(pc)
        self.result.executed[pc] += 1
        first, second = self._registers[instruction.rs1], self._registers[instruction.rs2]
        written = first | second
        if (row := instruction.operation) and row.stateful:
            written |= self._unit_state
            self._unit_state = 0 if row.clears_state else written
        if row:
            self.result.last_on_shares[row.mnemonic] = bool(written & _SENSITIVE)
        if written & _SENSITIVE:
            self.result.reading.add(pc)
        if self._registers[instruction.rd] & _SENSITIVE:
            self.result.overwriting.add(pc)
        match instruction.kind:
            case Kind.LOAD | Kind.STORE:
                written = self._access(pc, instruction, first, second, transfers)
            case Kind.BRANCH | Kind.JUMP_REGISTER:
                self.result.fixed_path &= not written & ~_HELD
                self.result.steered |= bool(written & _HELD)
                if written & _SEEN_SHARE:
                    self._note_secret(self.result.secret_timing, pc)
                self._note_jump(pc)
                if instruction.mnemonic in ("beq", "bne"):
                    self._comparison = pc, instruction
                written = 0
            case Kind.REGISTER if instruction.rs1 == instruction.rs2 and instruction.mnemonic in (
                "xor",
                "sub",
            ):
                written = 0
            case Kind.REGISTER if second & _SEEN_SHARE and instruction.mnemonic in _DIVISIONS:
                self._note_secret(self.result.secret_timing, pc)
            case Kind.REGISTER if (
                self._is_described
                and written & _SEEN_SHARE
                and instruction.mnemonic.startswith(_MAY_ITERATE)
            ):
                self._note_secret(self.result.secret_addresses, pc)
            case Kind.FENCE:
                flushed = (b for b in self._buffers if FLUSHED_BY[b] & instruction.immediate)
                self._buffers |= dict.fromkeys(flushed, 0)
            case Kind.CSR | Kind.CSR_IMMEDIATE:
                written = self._csrs.get(instruction.immediate, 0)
                self._csrs[instruction.immediate] = written | first
                if first & _SENSITIVE:
                    self.result.random_csr_writes.add(pc)
        if instruction.rd in self._integers and pc in self._harness:
            written = _HELD
        if (pc, self.result.executed[pc] - 1) in self._public:
            written = 0
        if instruction.rd != ZERO:
            self._registers[instruction.rd] = written
            if written & _SENSITIVE:
                self.result.sensitive.add(pc)
            if written & _SEEN_SHARE:
                self.result.handling_shares.add(pc)

    def _note_secret(self, pcs: set[int], pc: int) -> None:
        pcs.add(pc)
        self.result.secret_visits.setdefault(pc, []).append(self.result.executed[pc] - 1)

    def _note_jump(self, pc: int) -> None:
        """The kernel's last jump is its return."""
        self._at_return = self._registers.copy()
        held = sum(
            1 << number for number, taint in enumerate(self._registers) if taint & _SENSITIVE
        )
        self.result.shares_at_jumps[pc] = self.result.shares_at_jumps.get(pc, 0) | held

    def _access(
        self, pc: int, instruction: Instruction, address: int, data: int, transfers: list[Transfer]
    ) -> int:
        """Returns the taint of what a load reads."""
        is_store = instruction.kind is Kind.STORE
        if pc in self._generator and not is_store:  # which leaves the read buffer as it was
            return self._memory.get(transfers[0][0], 0) if transfers else 0
        # Spilled registers are no part of a table, and a loop's counter must not look secret.
        scattered = 0 if instruction.rs1 == SP else self._scattered
        loaded, on_bus = address, address | data
        for word, byte_enables in transfers:
            for lane in range(4):
                enabled = byte_enables >> lane & 1
                if not is_store:
                    held = self._memory.get(word + lane, 0) | scattered
                    on_bus |= held  # the read buffer takes the whole word
                    loaded |= held if enabled else 0
                elif enabled:
                    is_passed = word in self._integer_slots and pc in self._harness
                    self._memory[word + lane] = _HELD if is_passed else on_bus
            if is_store:
                self._buffers["write buffer"] = data
            else:
                self._buffers["read buffer"] = on_bus
            sensitive = bool(data & _SENSITIVE)
            self.result.accesses.append(Access(pc, is_store, word, byte_enables, sensitive))
        if len(transfers) > 1:
            self.result.misaligned.add(pc)
        self.result.steered |= bool(address & _HELD)
        if address & ~_HELD:
            self.result.fixed_addresses = False
            self._scattered |= on_bus & ~_SEEN_SHARE if is_store else 0
        if address & _SEEN_SHARE:
            self._note_secret(self.result.secret_addresses, pc)
        if address & _SENSITIVE:
            self.result.sensitive_addresses.add(pc)
        if on_bus & _SENSITIVE:
            self.result.sensitive.add(pc)
        if on_bus & _SEEN_SHARE:
            self.result.handling_shares.add(pc)
        return loaded
