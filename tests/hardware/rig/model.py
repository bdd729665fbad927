"""An instruction-level model of the named cores, as docs/extension.md specifies them.

It knows nothing of cycles. It lists the same events as the testbench prints.
"""

import struct
from typing import NamedTuple

from hardware.rig.compute import ComputeModel
from hardware.rig.decoding import ILLEGAL, Decoded, decode, signed
from hardware.rig.keccak import mask
from hardware.rig.memory_map import FAULTY, HALT, IMAGE_BASE, RESET_VECTOR, untouched_word

ONES = 0xFFFF_FFFF


def _quotient(a, b):
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


_OPERATIONS = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "sll": lambda a, b: a << (b & 31),
    "srl": lambda a, b: a >> (b & 31),
    "sra": lambda a, b: signed(a) >> (b & 31),
    "slt": lambda a, b: int(signed(a) < signed(b)),
    "sltu": lambda a, b: int(a < b),
    "mul": lambda a, b: a * b,
    "mulh": lambda a, b: signed(a) * signed(b) >> 32,
    "mulhsu": lambda a, b: signed(a) * b >> 32,
    "mulhu": lambda a, b: a * b >> 32,
    "div": lambda a, b: _quotient(signed(a), signed(b)) if b else -1,
    "divu": lambda a, b: a // b if b else -1,
    "rem": lambda a, b: a - b * _quotient(signed(a), signed(b)) if b else a,
    "remu": lambda a, b: a % b if b else a,
}
_CONDITIONS = {
    "beq": lambda a, b: a == b,
    "bne": lambda a, b: a != b,
    "blt": lambda a, b: signed(a) < signed(b),
    "bge": lambda a, b: signed(a) >= signed(b),
    "bltu": lambda a, b: a < b,
    "bgeu": lambda a, b: a >= b,
}
LOAD_BYTES = {"lb": 1, "lbu": 1, "lh": 2, "lhu": 2, "lw": 4}
STORE_BYTES = {"sb": 1, "sh": 2, "sw": 4}

MSTATUS, MIE, MTVEC, MSCRATCH = 0x300, 0x304, 0x305, 0x340
MEPC, MCAUSE, MTVAL, MINSTRET = 0x341, 0x342, 0x343, 0xB02
SEEDS = range(0x800, 0x804)
_MISA, _MHARTID = 0x301, 0xF14
_ENABLED, _WAS_ENABLED, _PREVIOUS_MODE = 1 << 3, 1 << 7, 3 << 11
_MACHINE = 3

# For each CSR that the programs use: its value after reset and its writable bits, on Ibex.
_CSRS = {
    MSTATUS: (_WAS_ENABLED, 0x0022_1888),
    MIE: (0, 0x7FFF_0888),
    MTVEC: (IMAGE_BASE | 1, ~0xFF),
    MSCRATCH: (0, ONES),
    MEPC: (0, ~1),
    MCAUSE: (0, 0x8000_001F),
    MTVAL: (0, ONES),
    MINSTRET: (0, ONES),
    _MISA: (0x4010_1104, 0),
    _MHARTID: (0, 0),
}


class Executed(NamedTuple):
    """For measuring what the programs cover."""

    instruction: Decoded
    address: int | None
    errors: tuple[bool, ...]
    """One for each access that it made on the bus."""


class _TrapError(Exception):
    """Its arguments are mcause and mtval."""


class Model:
    def __init__(self, image, core, *, memory_ops=True, fail_every=0, unfetchable=0):
        self._core, self._memory_ops = core, memory_ops
        self._fail_every, self._unfetchable, self._accesses = fail_every, unfetchable, 0
        words = struct.iter_unpack("<I", image + bytes(-len(image) % 4))
        self._memory = {IMAGE_BASE + 4 * i: word for i, (word,) in enumerate(words)}
        self._csr_kinds = _CSRS | dict.fromkeys(
            SEEDS if core.has_seeds and memory_ops else (), (0, ONES)
        )
        self._csrs = {number: initial for number, (initial, _) in self._csr_kinds.items()}
        self._mode, self._compute = _MACHINE, ComputeModel(core.ext)
        self.pc, self.registers = RESET_VECTOR, [0] * 32
        self.events, self.executed, self.status = [], [], None

    def word(self, address):
        return self._memory.get(address, untouched_word(address))

    def run(self, interrupts=(), most_steps=1_000_000):
        """`interrupts` maps a place in `events` to a cause: when one is taken is up to the RTL."""
        for _ in range(most_steps):
            if self.status is not None:
                break
            if len(self.events) in interrupts and self._may_take(interrupts[len(self.events)]):
                self._trap(interrupts[len(self.events)], 0)
            else:
                self._step()
        return self

    def _may_take(self, cause):
        enabled = self._csrs[MSTATUS] & _ENABLED or self._mode != _MACHINE
        return enabled and self._csrs[MIE] >> (cause & 31) & 1

    def _step(self):
        word = (self.word(self.pc & ~3) | self.word((self.pc & ~3) + 4) << 32) >> 8 * (self.pc & 3)
        size = 4 if word & 3 == 3 else 2
        word &= (1 << 8 * size) - 1
        for half in range(self.pc, self.pc + size, 2):
            if half & ~3 == self._unfetchable:
                return self._trap(1, half)

        instruction = decode(word)
        if instruction == ILLEGAL:
            instruction = self._compute.decode(word)
        is_access = instruction.name in LOAD_BYTES or instruction.name in STORE_BYTES
        absent = not self._core.extended or (is_access and not self._memory_ops)
        if instruction.secure and absent:
            instruction = ILLEGAL
        self._next, self._address, self._errors = self.pc + size, None, []
        try:
            result = self._execute(instruction, word) & ONES
        except _TrapError as trap:
            self.events.append(("done", self.pc))
            self._trap(*trap.args)
        else:
            changed = instruction.rd != 0 and self.registers[instruction.rd] != result
            if changed:
                self.registers[instruction.rd] = result
            if self.status is None:
                self.events.append(
                    ("done", self.pc, *((instruction.rd, result) if changed else ()))
                )
            self._csrs[MINSTRET] += 1
            self.pc = self._next & ONES
        return self.executed.append(Executed(instruction, self._address, tuple(self._errors)))

    def _execute(self, instruction, word):
        """Returns the value for rd."""
        name, imm = instruction.name, instruction.imm
        a = self.registers[instruction.rs1]
        b = imm & ONES if instruction.rs2 is None else self.registers[instruction.rs2]
        if callable(name):
            return name(a, b)
        if name in _OPERATIONS:
            return _OPERATIONS[name](a, b)
        if name in LOAD_BYTES:
            value = self._access(instruction, a + imm & ONES, LOAD_BYTES[name], None)
            return value if name.endswith("u") else signed(value, 8 * LOAD_BYTES[name])
        if name in STORE_BYTES:
            return self._access(instruction, a + imm & ONES, STORE_BYTES[name], b)
        if name.startswith("csr") and imm in self._csrs:
            return self._use_csr(instruction, a)
        if name == "fence.leak" and self._core.has_fence:
            return 0
        if name == "auipc":
            return self.pc + imm
        link = self._next
        if name == "jal" or (name in _CONDITIONS and _CONDITIONS[name](a, b)):
            self._next = self.pc + imm
        elif name == "jalr":
            self._next = a + imm & ~1
        elif name == "mret":
            self._return_from_trap()
        elif name == "ecall":
            raise _TrapError(8 + self._mode, 0)
        elif name == "ebreak":
            raise _TrapError(3, 0)
        elif name not in ("fence", "wfi", *_CONDITIONS):
            raise _TrapError(2, word)
        return link

    def _use_csr(self, instruction, register):
        number, old = instruction.imm, self._csrs[instruction.imm]
        operand = instruction.rs1 if instruction.name.endswith("i") else register
        new = {"w": operand, "s": old | operand, "c": old & ~operand}[instruction.name[4]]
        writable = self._csr_kinds[number][1]
        self._csrs[number] = old & ~writable | new & writable
        return old

    def _trap(self, cause, value):
        self.events.append(("trap", cause))
        status = self._csrs[MSTATUS]
        kept = status & ~(_ENABLED | _WAS_ENABLED | _PREVIOUS_MODE)
        status = kept | (status & _ENABLED) << 4 | self._mode << 11
        self._csrs |= {MSTATUS: status, MEPC: self.pc, MCAUSE: cause, MTVAL: value}
        self._mode = _MACHINE
        self.pc = (self._csrs[MTVEC] & ~0xFF) + (4 * (cause & 31) if cause >> 31 else 0)

    def _return_from_trap(self):
        status = self._csrs[MSTATUS]
        self._mode, self._next = status >> 11 & 3, self._csrs[MEPC]
        kept = status & ~(_ENABLED | _PREVIOUS_MODE)
        self._csrs[MSTATUS] = kept | _WAS_ENABLED | (status & _WAS_ENABLED) >> 4

    def _access(self, instruction, address, size, stored):
        """A load if `stored` is None. Both words of a misaligned one are tried, come what may."""
        self._address, offset = address, address & 3
        loaded, faults = 0, []
        for half in range(1 + (offset + size > 4)):
            word_address = (address & ~3) + 4 * half & ONES
            lanes = ((1 << size) - 1) << offset >> 4 * half & 15
            data = None if stored is None else stored << 8 * offset >> 32 * half & ONES
            word = self._word_access(instruction, word_address, lanes, data)
            if word is None:
                faults.append(word_address if half else address)
            else:
                loaded |= word << 32 * half
        if faults:
            raise _TrapError(5 if stored is None else 7, faults[0])
        return loaded >> 8 * offset & (1 << 8 * size) - 1

    def _word_access(self, instruction, address, lanes, data):
        hiding = 0
        if instruction.secure and self._core.has_seeds:
            hiding = mask(self._csrs[SEEDS[instruction.seed]], address, self._core.mask_rounds)
        elif instruction.secure:
            scratch = (self.registers[2] & ~3) - 4 & ONES
            scrubs = [(scratch, 15, 0), (scratch, 15, None)]
            if data is not None:
                scrubs = [(address, lanes, 0)]
            if None in [self._bus(*scrub) for scrub in scrubs]:
                return None
        word = self._bus(address, lanes, None if data is None else data ^ hiding)
        return None if word is None else word ^ hiding

    def _bus(self, address, lanes, data):
        """Returns the word, or None for an error."""
        if address == HALT and data is not None:
            if data:
                self.status = data
                self.events.append(("halt", data))
            return 0
        self._accesses += 1
        error = address in FAULTY or bool(
            self._fail_every and not self._accesses % self._fail_every
        )
        self._errors.append(error)
        bits = sum(0xFF << 8 * lane for lane in range(4) if lanes >> lane & 1)
        kind = "read" if data is None else "write"
        self.events.append((kind, address, lanes, (data or 0) & bits, int(error)))
        if error:
            return None
        if data is not None:
            self._memory[address] = self.word(address) & ~bits | data & bits
        return self.word(address)
