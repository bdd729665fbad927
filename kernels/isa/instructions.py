"""RV32IMC and its extensions: decoding, and printing as assembly."""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache

from leaklab.core import registers
from leaklab.core.compute.table import Compute, Operation
from leaklab.kernels.isa.extensions import EXTENSIONS, FENCE, RV32IM, SEC, Encoding, Form
from leaklab.kernels.isa.fence import Resource

REGISTER_NAMES = registers.REGISTER_NAMES
ZERO, RA, SP, GP, TP = range(5)


class Kind(Enum):
    REGISTER = auto()
    IMMEDIATE = auto()
    UPPER = auto()
    LOAD = auto()
    STORE = auto()
    BRANCH = auto()
    JUMP = auto()
    JUMP_REGISTER = auto()
    CSR = auto()
    CSR_IMMEDIATE = auto()
    FENCE = auto()
    """`fence.leak`, whose immediate is a `Resource`. RISC-V's own fences are `OTHER`."""
    OTHER = auto()
    """Has no operands that matter here; the mnemonic is its whole text."""


@dataclass(frozen=True)
class Instruction:
    """A compressed instruction appears as the one it stands for. Unused registers are zero."""

    mnemonic: str
    kind: Kind
    rd: int = ZERO
    rs1: int = ZERO
    rs2: int = ZERO
    immediate: int = 0
    """For a branch or jump, the target address; for a CSR instruction, the CSR."""
    extra: int = 0
    """The seed index of a sec.* access, or the operand of a CSR-immediate instruction."""
    symbol: str | None = None
    """An assembler expression that is printed in place of the immediate."""
    size: int = 4
    operation: Operation | None = field(default=None, repr=False)
    """Of a compute extension's instruction. Its kind is `REGISTER`, whatever operands it has."""

    @property
    def secure(self) -> bool:
        return self.mnemonic.startswith("sec.")

    @property
    def uses_multiplier(self) -> bool:
        return self.operation.uses_multiplier if self.operation else self.mnemonic.startswith("mul")

    @property
    def is_stateful(self) -> bool:
        return self.operation is not None and self.operation.stateful

    @property
    def is_call(self) -> bool:
        return self.kind in (Kind.JUMP, Kind.JUMP_REGISTER) and self.rd == RA

    def __str__(self) -> str:
        rd, rs1, rs2 = (REGISTER_NAMES[number] for number in (self.rd, self.rs1, self.rs2))
        decimal, hexadecimal = self.symbol or self.immediate, self.symbol or hex(self.immediate)
        match self.kind:
            case Kind.REGISTER if self.operation:
                operands = ", ".join((rd, rs1, rs2)[: 1 + self.operation.registers])
                operands += f", {decimal}" if self.operation.immediates else ""
            case Kind.REGISTER:
                operands = f"{rd}, {rs1}, {rs2}"
            case Kind.IMMEDIATE:
                operands = f"{rd}, {rs1}, {decimal}"
            case Kind.UPPER | Kind.JUMP:
                operands = f"{rd}, {hexadecimal}"
            case Kind.LOAD | Kind.STORE | Kind.JUMP_REGISTER:
                data = rs2 if self.kind is Kind.STORE else rd
                place = f"{rs1}, {decimal}, {self.extra}" if self.secure else f"{decimal}({rs1})"
                operands = f"{data}, {place}"
            case Kind.BRANCH:
                operands = f"{rs1}, {rs2}, {hexadecimal}"
            case Kind.CSR:
                operands = f"{rd}, {hexadecimal}, {rs1}"
            case Kind.CSR_IMMEDIATE:
                operands = f"{rd}, {hexadecimal}, {self.extra}"
            case Kind.FENCE:
                operands = ", ".join((rd, *Resource(self.immediate).names))
            case Kind.OTHER:
                return self.mnemonic
        return f"{self.mnemonic} {operands}"


def fence(resources: Resource, cleared: int = ZERO) -> Instruction:
    return Instruction("fence.leak", Kind.FENCE, cleared, immediate=int(resources))


def _by_funct3(names: str) -> dict[int, str]:
    return {number: name for number, name in enumerate(names.split()) if name != "-"}


_BRANCH = _by_funct3("beq bne - - blt bge bltu bgeu")
_CSR = _by_funct3("- csrrw csrrs csrrc - csrrwi csrrsi csrrci")
_WHOLE_WORDS = {
    0x0000_0073: "ecall",
    0x0010_0073: "ebreak",
    0x3020_0073: "mret",
    0x1050_0073: "wfi",
    0x0FF0_000F: "fence",
    0x8330_000F: "fence.tso",
    0x0000_100F: "fence.i",
}


def _bits(word: int, *fields: int | tuple[int, int]) -> int:
    """Joins single bits and (high, low) ranges, most significant first."""
    value = 0
    for bits in fields:
        high, low = bits if isinstance(bits, tuple) else (bits, bits)
        value = value << (high - low + 1) | word >> low & ((1 << (high - low + 1)) - 1)
    return value


def _signed(value: int, bits: int) -> int:
    return value - (value >> (bits - 1) << bits)


def decode(
    word: int, address: int, extensions: tuple[str, ...] = (), compute: Compute | None = None
) -> Instruction:
    """`word` is the 32 bits at `address`; a compressed instruction is its lower half.

    sec.* and the fence are known without being among `extensions`, so that a trap can name them.
    """
    if word & 3 == 3:
        known = _decode_full(word, address, extensions) or _decode_compute(word, compute)
        return known or Instruction(f".4byte {word:#010x}", Kind.OTHER)
    half = word & 0xFFFF
    found = _decode_compressed(half, address) or (f".2byte {half:#06x}", Kind.OTHER, 0, 0, 0, 0)
    return Instruction(*found, size=2)


@cache
def _encodings(extensions: tuple[str, ...], opcode: int, funct3: int) -> list[Encoding]:
    tables = [RV32IM, *(EXTENSIONS.find(name).encodings for name in extensions)]
    tables += [SEC.encodings, FENCE.encodings]
    return [
        row for table in tables for row in table if (row.opcode, row.funct3) == (opcode, funct3)
    ]


def _with_operands(encoding: Encoding, word: int, rd: int, rs1: int, rs2: int) -> Instruction:
    name, upper, split = encoding.mnemonic, word >> 20, word >> 25 << 5 | rd
    match encoding.form:
        case Form.REGISTER:
            return Instruction(name, Kind.REGISTER, rd, rs1, rs2)
        case Form.SHIFT:
            return Instruction(name, Kind.IMMEDIATE, rd, rs1, immediate=rs2)
        case Form.IMMEDIATE:
            return Instruction(name, Kind.IMMEDIATE, rd, rs1, immediate=_signed(upper, 12))
        case Form.LOAD:
            return Instruction(name, Kind.LOAD, rd, rs1, immediate=_signed(upper, 12))
        case Form.STORE:
            return Instruction(name, Kind.STORE, ZERO, rs1, rs2, _signed(split, 12))
        case Form.SEEDED_LOAD:
            return Instruction(name, Kind.LOAD, rd, rs1, ZERO, upper & 0x3FF, upper >> 10)
        case Form.SEEDED_STORE:
            return Instruction(name, Kind.STORE, ZERO, rs1, rs2, split & 0x3FF, split >> 10)
        case Form.FENCE:
            return fence(Resource(word >> 25), rd)


def _decode_full(word: int, address: int, extensions: tuple[str, ...]) -> Instruction | None:
    opcode, funct3 = word & 0x7F, _bits(word, (14, 12))
    rd, rs1, rs2 = _bits(word, (11, 7)), _bits(word, (19, 15)), _bits(word, (24, 20))

    for encoding in _encodings(extensions, opcode, funct3):
        if encoding.matches(word):
            return _with_operands(encoding, word, rd, rs1, rs2)
    if opcode in (0x37, 0x17):
        name = "lui" if opcode == 0x37 else "auipc"
        return Instruction(name, Kind.UPPER, rd, immediate=word >> 12)
    if opcode == 0x63 and funct3 in _BRANCH:
        target = address + 2 * _signed(_bits(word, 31, 7, (30, 25), (11, 8)), 12)
        return Instruction(_BRANCH[funct3], Kind.BRANCH, ZERO, rs1, rs2, target)
    if opcode == 0x6F:
        target = address + 2 * _signed(_bits(word, 31, (19, 12), 20, (30, 21)), 20)
        return Instruction("jal", Kind.JUMP, rd, immediate=target)
    if opcode == 0x67 and funct3 == 0:
        return Instruction("jalr", Kind.JUMP_REGISTER, rd, rs1, immediate=_signed(word >> 20, 12))
    if opcode == 0x73 and funct3 in _CSR:
        if funct3 < 4:
            return Instruction(_CSR[funct3], Kind.CSR, rd, rs1, immediate=word >> 20)
        return Instruction(_CSR[funct3], Kind.CSR_IMMEDIATE, rd, immediate=word >> 20, extra=rs1)
    if word in _WHOLE_WORDS:
        return Instruction(_WHOLE_WORDS[word], Kind.OTHER)
    return _decode_fence(word) if word & 0xF00F_FFFF == 0x0F else None


def _decode_compute(word: int, compute: Compute | None) -> Instruction | None:
    for row in compute.operations if compute else ():
        for prefix in ("", "sec."):
            if row.matches(word, secure=bool(prefix)):
                rs2 = _bits(word, (24, 20)) if row.registers == 2 else ZERO
                operands = _bits(word, (11, 7)), _bits(word, (19, 15)), rs2, row.immediate_in(word)
                return Instruction(prefix + row.mnemonic, Kind.REGISTER, *operands, operation=row)
    return None


def _decode_fence(word: int) -> Instruction:
    before, after = (
        "".join(letter for bit, letter in enumerate("iorw") if word >> (top - bit) & 1)
        for top in (27, 23)
    )
    if before and after:
        return Instruction(f"fence {before}, {after}", Kind.OTHER)
    # Hints such as `pause` have an empty set, which assemblers cannot spell.
    return Instruction(f".insn i 0x0f, 0, zero, zero, {word >> 20}", Kind.OTHER)


def _decode_compressed(half: int, address: int) -> tuple[str, Kind, int, int, int, int] | None:
    """Mnemonic, kind, rd, rs1, rs2 and immediate."""
    full, second = _bits(half, (11, 7)), _bits(half, (6, 2))
    upper, lower = 8 + _bits(half, (9, 7)), 8 + _bits(half, (4, 2))
    small = _signed(_bits(half, 12, (6, 2)), 6)
    word_offset = 4 * _bits(half, 5, (12, 10), 6)
    match half & 3, half >> 13:
        case 0, 0 if offset := 4 * _bits(half, (10, 7), (12, 11), 5, 6):
            return "addi", Kind.IMMEDIATE, lower, SP, ZERO, offset
        case 0, 2:
            return "lw", Kind.LOAD, lower, upper, ZERO, word_offset
        case 0, 6:
            return "sw", Kind.STORE, ZERO, upper, lower, word_offset
        case 1, 0:
            return "addi", Kind.IMMEDIATE, full, full, ZERO, small
        case 1, (1 | 5) as funct3:
            offset = 2 * _signed(_bits(half, 12, 8, (10, 9), 6, 7, 2, 11, (5, 3)), 11)
            return "jal", Kind.JUMP, RA if funct3 == 1 else ZERO, ZERO, ZERO, address + offset
        case 1, 2:
            return "addi", Kind.IMMEDIATE, full, ZERO, ZERO, small
        case 1, 3 if full == SP and small:
            offset = 16 * _signed(_bits(half, 12, (4, 3), 5, 2, 6), 6)
            return "addi", Kind.IMMEDIATE, SP, SP, ZERO, offset
        case 1, 3 if small:
            return "lui", Kind.UPPER, full, ZERO, ZERO, small & 0xFFFFF
        case 1, 4 if _bits(half, (11, 10)) == 2:
            return "andi", Kind.IMMEDIATE, upper, upper, ZERO, small
        case 1, 4 if _bits(half, (12, 10)) == 3:
            name = ("sub", "xor", "or", "and")[_bits(half, (6, 5))]
            return name, Kind.REGISTER, upper, upper, lower, 0
        case 1, 4 if small >= 0:
            return "srai" if _bits(half, 10) else "srli", Kind.IMMEDIATE, upper, upper, ZERO, small
        case 1, (6 | 7) as funct3:
            offset = 2 * _signed(_bits(half, 12, (6, 5), 2, (11, 10), (4, 3)), 8)
            return "beq" if funct3 == 6 else "bne", Kind.BRANCH, ZERO, upper, ZERO, address + offset
        case 2, 0 if small >= 0:
            return "slli", Kind.IMMEDIATE, full, full, ZERO, small
        case 2, 2 if full:
            return "lw", Kind.LOAD, full, SP, ZERO, 4 * _bits(half, (3, 2), 12, (6, 4))
        case 2, 4 if second:
            return "add", Kind.REGISTER, full, full if _bits(half, 12) else ZERO, second, 0
        case 2, 4 if full:
            return "jalr", Kind.JUMP_REGISTER, RA if _bits(half, 12) else ZERO, full, ZERO, 0
        case 2, 4 if _bits(half, 12):
            return "ebreak", Kind.OTHER, ZERO, ZERO, ZERO, 0
        case 2, 6:
            return "sw", Kind.STORE, ZERO, SP, second, 4 * _bits(half, (8, 7), (12, 9))
    return None
