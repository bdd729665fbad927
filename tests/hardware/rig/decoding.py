"""Decodes RV32IMC and our own from the specifications. It shares nothing with the rewriter."""

from functools import cache
from typing import NamedTuple


class Decoded(NamedTuple):
    name: str
    rd: int = 0
    rs1: int = 0
    rs2: int | None = None
    """None where the second operand is `imm`."""
    imm: int = 0
    secure: bool = False
    seed: int = 0


ILLEGAL = Decoded("illegal")

_ALU = ("add", "sll", "slt", "sltu", "xor", "srl", "or", "and")
_MULTIPLY = ("mul", "mulh", "mulhsu", "mulhu", "div", "divu", "rem", "remu")
_LOADS = {0: "lb", 1: "lh", 2: "lw", 4: "lbu", 5: "lhu"}
_STORES = {0: "sb", 1: "sh", 2: "sw"}
_BRANCHES = {0: "beq", 1: "bne", 4: "blt", 5: "bge", 6: "bltu", 7: "bgeu"}
_CSR = {1: "csrrw", 2: "csrrs", 3: "csrrc", 5: "csrrwi", 6: "csrrsi", 7: "csrrci"}
_SYSTEM = {0x0000_0073: "ecall", 0x0010_0073: "ebreak", 0x1050_0073: "wfi", 0x3020_0073: "mret"}


def signed(value, bits=32):
    return (value & (1 << bits) - 1) - ((value >> bits - 1 & 1) << bits)


def _gather(word, top, layout):
    """An immediate in the manual's notation, such as '5:3|7:6', which starts at bit `top`."""
    value = 0
    for part in layout.split("|"):
        high, _, low = part.partition(":")
        for bit in range(int(high), int(low or high) - 1, -1):
            value |= (word >> top & 1) << bit
            top -= 1
    return value


@cache
def decode(word):
    if word & 3 != 3:
        return _compressed(word)
    rd, funct3, rs1, rs2 = word >> 7 & 31, word >> 12 & 7, word >> 15 & 31, word >> 20 & 31
    funct7, i_imm, s_imm = word >> 25, signed(word >> 20, 12), signed(word >> 25 << 5 | rd, 12)
    alternate = {0: "sub", 5: "sra"}.get(funct3) if funct7 == 0x20 else None

    match word & 0x7F, funct3:
        case 0x37, _:
            return Decoded("add", rd, imm=word & ~0xFFF)
        case 0x17, _:
            return Decoded("auipc", rd, imm=word & ~0xFFF)
        case 0x6F, _:
            return Decoded("jal", rd, imm=signed(_gather(word, 31, "20|10:1|11|19:12"), 21))
        case 0x67, 0:
            return Decoded("jalr", rd, rs1, imm=i_imm)
        case 0x63, _ if funct3 in _BRANCHES:
            offset = _gather(word, 31, "12|10:5") | _gather(word, 11, "4:1|11")
            return Decoded(_BRANCHES[funct3], 0, rs1, rs2, signed(offset, 13))
        case 0x03, _ if funct3 in _LOADS:
            return Decoded(_LOADS[funct3], rd, rs1, imm=i_imm)
        case 0x23, _ if funct3 in _STORES:
            return Decoded(_STORES[funct3], 0, rs1, rs2, s_imm)
        case 0x13, 1 | 5 if funct7 == 0 or alternate:
            return Decoded(alternate or _ALU[funct3], rd, rs1, imm=rs2)
        case 0x13, 0 | 2 | 3 | 4 | 6 | 7:
            return Decoded(_ALU[funct3], rd, rs1, imm=i_imm)
        case 0x33, _ if funct7 in (0, 1) or alternate:
            return Decoded(alternate or (_MULTIPLY if funct7 else _ALU)[funct3], rd, rs1, rs2)
        case 0x0F, 0 | 1:
            return Decoded("fence")
        case 0x73, 0 if word in _SYSTEM:
            return Decoded(_SYSTEM[word])
        case 0x73, _ if funct3 in _CSR:
            return Decoded(_CSR[funct3], rd, rs1, imm=word >> 20)

        case 0x0B, 0 | 2 | 4 if funct7 == 0:
            return Decoded(("and", "or", "xor")[funct3 // 2], rd, rs1, rs2, secure=True)
        case 0x0B, 1 | 3 | 5:
            return Decoded(("and", "or", "xor")[funct3 // 2], rd, rs1, imm=i_imm, secure=True)
        case 0x0B, 6 | 7 if funct7 == 0:
            return Decoded(("sll", "srl")[funct3 - 6], rd, rs1, imm=rs2, secure=True)
        case 0x5B, 0 | 1 if funct7 == 0:
            return Decoded(("add", "sub")[funct3], rd, rs1, rs2, secure=True)
        case 0x2B, 0 | 2:
            return Decoded("lbu" if funct3 else "lw", rd, rs1, None, i_imm & 1023, True, word >> 30)
        case 0x2B, 1 | 3:
            name = "sb" if funct3 == 3 else "sw"
            return Decoded(name, 0, rs1, rs2, s_imm & 1023, True, word >> 30)
        case 0x2B, 7 if funct7 < 64 and rs1 == rs2 == 0:
            return Decoded("fence.leak", rd)
    return ILLEGAL


def _compressed(half):
    rd, rs2, bit12 = half >> 7 & 31, half >> 2 & 31, half >> 12 & 1
    high, low = 8 + (rd & 7), 8 + (rs2 & 7)
    small = signed(bit12 << 5 | rs2, 6)
    word_offset = _gather(half, 12, "5:3") | _gather(half, 6, "2|6")

    match half & 3, half >> 13:
        case 0, 0 if half >> 5:
            return Decoded("add", low, 2, imm=_gather(half, 12, "5:4|9:6|2|3"))
        case 0, 2:
            return Decoded("lw", low, high, imm=word_offset)
        case 0, 6:
            return Decoded("sw", 0, high, low, word_offset)
        case 1, 0:
            return Decoded("add", rd, rd, imm=small)
        case 1, 1 | 5 as funct3:
            offset = signed(_gather(half, 12, "11|4|9:8|10|6|7|3:1|5"), 12)
            return Decoded("jal", int(funct3 == 1), imm=offset)
        case 1, 2:
            return Decoded("add", rd, imm=small)
        case 1, 3 if small and rd == 2:
            return Decoded("add", 2, 2, imm=signed(bit12 << 9 | _gather(half, 6, "4|6|8:7|5"), 10))
        case 1, 3 if small:
            return Decoded("add", rd, imm=small << 12)
        case 1, 4 if rd >> 3 == 2 or (rd >> 3 < 2 and not bit12):
            return Decoded(("srl", "sra", "and")[rd >> 3], high, high, imm=small)
        case 1, 4 if not bit12:
            return Decoded(("sub", "xor", "or", "and")[rs2 >> 3], high, high, low)
        case 1, 6 | 7 as funct3:
            offset = signed(_gather(half, 12, "8|4:3") | _gather(half, 6, "7:6|2:1|5"), 9)
            return Decoded("beq" if funct3 == 6 else "bne", 0, high, 0, offset)
        case 2, 0 if not bit12:
            return Decoded("sll", rd, rd, imm=rs2)
        case 2, 2 if rd:
            return Decoded("lw", rd, 2, imm=bit12 << 5 | _gather(half, 6, "4:2|7:6"))
        case 2, 4 if rs2:
            return Decoded("add", rd, rd if bit12 else 0, rs2)
        case 2, 4 if rd:
            return Decoded("jalr", bit12, rd)
        case 2, 4 if bit12:
            return Decoded("ebreak")
        case 2, 6:
            return Decoded("sw", 0, 2, rs2, _gather(half, 12, "5:2|7:6"))
    return ILLEGAL
