"""Instruction tables. The decoder reads them, and tests hold the RTL and the headers to them."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from leaklab._registry import Registry


class Form(Enum):
    """Where an instruction has its operands."""

    REGISTER = auto()
    SHIFT = auto()
    IMMEDIATE = auto()
    LOAD = auto()
    STORE = auto()
    SEEDED_LOAD = auto()
    """The offset has ten bits and no sign, and the two above it choose a mask seed."""
    SEEDED_STORE = auto()
    FENCE = auto()
    """A destination, and resources in bits 30:25. The rest is zero."""


class Encoding(NamedTuple):
    mnemonic: str
    form: Form
    opcode: int
    funct3: int
    funct7: int = 0
    """Only `REGISTER` and `SHIFT` have one."""

    def matches(self, word: int) -> bool:
        if self.form in (Form.REGISTER, Form.SHIFT) and word >> 25 != self.funct7:
            return False
        if self.form is Form.FENCE and word & 0x81FF_8000:
            return False
        return (word & 0x7F, word >> 12 & 7) == (self.opcode, self.funct3)


class Extension(NamedTuple):
    name: str
    encodings: tuple[Encoding, ...]


def _by_funct3(mnemonics: str, form: Form, opcode: int, funct7: int = 0) -> Iterator[Encoding]:
    for funct3, mnemonic in enumerate(mnemonics.split()):
        if mnemonic != "-":
            yield Encoding(mnemonic, form, opcode, funct3, funct7)


RV32IM = (
    *_by_funct3("add sll slt sltu xor srl or and", Form.REGISTER, 0x33),
    *_by_funct3("sub - - - - sra", Form.REGISTER, 0x33, 0x20),
    *_by_funct3("mul mulh mulhsu mulhu div divu rem remu", Form.REGISTER, 0x33, 0x01),
    *_by_funct3("- slli - - - srli", Form.SHIFT, 0x13),
    *_by_funct3("- - - - - srai", Form.SHIFT, 0x13, 0x20),
    *_by_funct3("addi - slti sltiu xori - ori andi", Form.IMMEDIATE, 0x13),
    *_by_funct3("lb lh lw - lbu lhu", Form.LOAD, 0x03),
    *_by_funct3("sb sh sw", Form.STORE, 0x23),
)
"""The base instructions that have these forms."""

SEC = Extension(
    "sec",
    (
        *_by_funct3("sec.and - sec.or - sec.xor", Form.REGISTER, 0x0B),
        *_by_funct3("sec.add sec.sub", Form.REGISTER, 0x5B),
        *_by_funct3("- sec.andi - sec.ori - sec.xori", Form.IMMEDIATE, 0x0B),
        *_by_funct3("- - - - - - sec.slli sec.srli", Form.SHIFT, 0x0B),
        *_by_funct3("sec.lw - sec.lbu", Form.SEEDED_LOAD, 0x2B),
        *_by_funct3("- sec.sw - sec.sb", Form.SEEDED_STORE, 0x2B),
    ),
)

FENCE = Extension("fence", (Encoding("fence.leak", Form.FENCE, 0x2B, 7),))

EXTENSIONS = Registry("extension", SEC, FENCE)
