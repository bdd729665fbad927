"""An RV32IM processor with its extensions, and the latches in which Ibex keeps values."""

from collections.abc import Callable
from typing import Any, NamedTuple

from leaklab.core.configs import SEED_CSRS
from leaklab.kernels.isa.fence import Resource
from leaklab.kernels.isa.instructions import ZERO, Instruction, Kind
from leaklab.kernels.rewrite.emulation.arithmetic import (
    OPERATIONS,
    REGISTER_FORMS,
    apply,
    apply_row,
)
from leaklab.kernels.rewrite.emulation.memory import UNDEFINED, Memory, UndefinedError, select
from leaklab.kernels.rewrite.emulation.values import WORD, Sampled, Unknown, Value
from leaklab.kernels.rewrite.library.scrubs import DIVISIONS, read_ports

_SIZES = {"w": 4, "h": 2, "b": 1}
_ADD, _XOR = OPERATIONS["add"], OPERATIONS["xor"]
_LATCHES = {
    "read_buffer": Resource.READ_BUFFER,
    "write_buffer": Resource.WRITE_BUFFER,
    "address": Resource.ADDRESS,
    "first_half": Resource.MISALIGNED,
    "product": Resource.MULTIPLIER | Resource.DIVIDER,
    "quotient": Resource.DIVIDER,
}
"""With what flushes each."""


class Decoded:
    """An instruction, made ready to run. Its `immediate` must be the linked one."""

    def __init__(self, instruction: Instruction, pc: int, origin: int | None = None) -> None:
        self.instruction, self.pc, self.origin, self.kind = (
            instruction,
            pc,
            origin,
            instruction.kind,
        )
        name = instruction.mnemonic.removeprefix("sec.")
        self.name = REGISTER_FORMS.get(name, name)
        self.ports = read_ports(instruction)
        self.immediate = instruction.immediate & WORD
        if instruction.kind is Kind.UPPER:
            self.immediate = (instruction.immediate << 12) + (pc if name == "auipc" else 0) & WORD


class Executed(NamedTuple):
    decoded: Decoded
    port_a: Value
    port_b: Value
    result: Value
    """Of the ALU, so the address of a load or store."""
    written: Value
    replaced: Value
    """What the destination held."""


class Machine:
    def __init__(self, registers: list[Value], memory: Memory, *, masks_memory: bool) -> None:
        self.registers, self.memory, self.masks_memory = registers, memory, masks_memory
        self.declassifies = False
        """Then what is unmasked is public. If it is not, no repair helps, and the judge says so."""
        self.csrs: dict[int, Value] = {}
        self.random_word: Callable[[int], Value] = lambda _number: Unknown()
        """What the generator gives, in turn."""
        self.draws = 0
        self.random_register: int | None = None
        self.last: Executed | None = None
        self.overwritten: list[tuple[Value, Value]] = []
        """What the last store replaced in memory, and by what."""
        self.read_buffer: Value = Unknown()
        self.write_buffer: Value = Unknown()
        self.address: Value = Unknown()
        self.first_half: Value = Unknown()
        """Of the last misaligned load."""
        self.product: Value = Unknown()
        self.quotient: Value = Unknown()
        self.unit_state: tuple[Value, ...] = ()
        """Of a custom unit. Until it is used, it is zero."""

    def copy(self) -> "Machine":
        other = Machine.__new__(Machine)
        other.__dict__.update(self.__dict__)
        other.registers, other.memory = list(self.registers), self.memory.copy()
        return other

    def execute(self, decoded: Decoded) -> Value:
        """Returns the address of the next instruction."""
        instruction, kind, registers = decoded.instruction, decoded.kind, self.registers
        first, second = decoded.ports
        a = Unknown() if first is None else registers[first]
        b = Unknown() if second is None else registers[second]
        following: Value = decoded.pc + instruction.size
        written: Value = 0
        if kind is Kind.IMMEDIATE:
            result = written = apply(OPERATIONS[decoded.name], a, decoded.immediate)
        elif kind is Kind.REGISTER:
            result = written = self._compute(decoded, a, b)
            if self.declassifies and isinstance(written, Sampled):
                result = written = written.or_unmasked()
        elif kind is Kind.LOAD:
            result = self.address = apply(_ADD, a, decoded.immediate)
            written = self._load(decoded, result)
        elif kind is Kind.STORE:
            result = self.address = apply(_ADD, a, decoded.immediate)
            self._store(decoded, result, b)
        elif kind is Kind.UPPER:
            result = written = decoded.immediate
        elif kind is Kind.BRANCH:
            result = apply(OPERATIONS[decoded.name], a, b)
            step = decoded.immediate ^ decoded.pc + instruction.size
            following = apply(lambda taken, pc: pc ^ taken * step, result, following)
        elif kind in (Kind.JUMP, Kind.JUMP_REGISTER):
            result = written = following
            base = a if kind is Kind.JUMP_REGISTER else 0
            following = apply(
                lambda base, offset: base + offset & WORD - 1, base, decoded.immediate
            )
        elif kind is Kind.FENCE:
            result = 0
            self.flush(Resource(instruction.immediate))
        else:
            result = written = self._system(decoded, a)
        if not isinstance(written, int) and written.origin is None:
            written.origin = decoded.origin
        self.last = Executed(decoded, a, b, result, written, registers[instruction.rd])
        if instruction.rd != ZERO:
            registers[instruction.rd] = written
        return following

    def flush(self, resources: Resource) -> None:
        for latch, flushed_by in _LATCHES.items():
            if flushed_by & resources:
                setattr(self, latch, 0)

    def draw(self) -> Value:
        self.draws += 1
        return self.random_word(self.draws)

    def _compute(self, decoded: Decoded, a: Value, b: Value) -> Value:
        name = decoded.name
        if decoded.instruction.uses_multiplier or name in DIVISIONS:
            self.product = 0 if isinstance(a, int) and isinstance(b, int) else Unknown()
            if name in DIVISIONS and b != 0:
                self.quotient = self.product
        if row := decoded.instruction.operation:
            state = (self.unit_state or (0,) * row.state_words) if row.stateful else ()
            result, *kept = apply_row(row, decoded.immediate, (a, b, *state))
            self.unit_state = tuple(kept) or self.unit_state
            return result
        return apply(OPERATIONS[name], a, b)

    def _system(self, decoded: Decoded, a: Value) -> Value:
        if decoded.kind is Kind.OTHER:
            return 0
        instruction, old = decoded.instruction, self.csrs.get(decoded.immediate, 0)
        operand = a if decoded.kind is Kind.CSR else instruction.extra
        updates = {"w": lambda _, b: b, "s": lambda a, b: a | b, "c": lambda a, b: a & (b ^ WORD)}
        action = instruction.mnemonic[4]
        new = operand if action == "w" else apply(updates[action], old, operand)
        self.csrs = self.csrs | {decoded.immediate: new}
        return old

    def _mask(self, decoded: Decoded, address: Value) -> Value:
        """Not the core's own function, but like it another one for each word and seed."""
        if not (self.masks_memory and decoded.instruction.secure):
            return 0
        return apply(_mix, self.csrs.get(SEED_CSRS[decoded.instruction.extra], 0), address)

    def _load(self, decoded: Decoded, address: Value) -> Value:
        size, place = _SIZES[decoded.name[1]], _common(address)
        wanted, shift = (1 << 8 * size) - 1, apply(lambda at, _: 8 * (at & 3), place, 0)
        if isinstance(place, int):
            parts: list[Value] = []
            for word, mask in _words(place, wanted):
                is_fresh = word == self.random_register
                held = UNDEFINED.written(self.draw(), WORD) if is_fresh else self.memory[word]
                if parts:
                    self.first_half = self.read_buffer
                self.read_buffer = held.read(WORD)
                parts.append(_unmasked(held.read(mask), self._mask(decoded, word)))
        else:
            self.read_buffer = (
                self.memory.gather(place) if isinstance(place, Sampled) else Unknown()
            )
            parts = [_unmasked(self.read_buffer, self._mask(decoded, place))]
        value = parts[0] if shift == 0 else apply(OPERATIONS["srl"], parts[0], shift)
        if len(parts) > 1:
            rest = apply(OPERATIONS["sll"], parts[1], apply(OPERATIONS["sub"], 32, shift))
            value = apply(OPERATIONS["or"], value, rest)
        value = select(value, wanted)
        if size < 4 and not decoded.name.endswith("u"):
            value = apply(lambda bits, sign: (bits ^ sign) - sign & WORD, value, 1 << 8 * size - 1)
        return value

    def _store(self, decoded: Decoded, address: Value, data: Value) -> None:
        wanted, place = (1 << 8 * _SIZES[decoded.name[1]]) - 1, _common(address)
        aligned = isinstance(place, int) and place % 4 == 0
        rotated = data if aligned or data == 0 else apply(_rotate, data, place)
        self.overwritten = []
        if isinstance(place, int):
            for word, mask in _words(place, wanted):
                self.write_buffer = _unmasked(rotated, self._mask(decoded, word))
                old = self.memory[word]
                before = old.bits(mask) if mask == WORD else _common(old.bits(mask))
                self.overwritten.append((before, select(self.write_buffer, mask)))
                self.memory.written[word] = old.written(self.write_buffer, mask)
            return
        self.write_buffer = _unmasked(rotated, self._mask(decoded, place))
        self.overwritten.append((Unknown(), self.write_buffer))
        if isinstance(place, Sampled):
            self.memory.scatter(place, self.write_buffer, apply(_rotate, wanted, place))


def _common(value: Value) -> Value:
    found = value.common_value() if isinstance(value, Sampled) else None
    return value if found is None else found


def definite(value: Value) -> int:
    found = _common(value)
    if not isinstance(found, int):
        raise UndefinedError
    return found


def _words(address: int, wanted: int) -> list[tuple[int, int]]:
    """Each word that an access reaches, with its bits there."""
    bits, word = wanted << 8 * (address & 3), address & ~3
    return [(word, bits & WORD), (word + 4, bits >> 32)] if bits >> 32 else [(word, bits)]


def _unmasked(value: Value, mask: Value) -> Value:
    return value if mask == 0 else apply(_XOR, value, mask)


def _rotate(data: Any, address: Any) -> Any:
    bits = 8 * (address & 3)
    return data << bits & WORD | data >> 1 >> 31 - bits


def _mix(seed: Any, address: Any) -> Any:
    value = seed ^ (address >> 2) * 0x9E37_79B1 & WORD
    for factor in (0x85EB_CA6B, 0xC2B2_AE35):
        value = (value ^ value >> 15) * factor & WORD
    return value ^ value >> 16
