"""Names the instructions of standard extensions that a core lacks."""

import re

from leaklab.core.compute import custom
from leaklab.core.compute.bitmanip import ZBB, ZBKB

# Bits from the top, in the specification's order. A dot is a bit of an operand, and the first row
# that fits counts. Without a mnemonic, a row stands for a group of instructions.
_TABLE = """
Zba          sh1add      0010000 ..... ..... 010 ..... 0110011
Zba          sh2add      0010000 ..... ..... 100 ..... 0110011
Zba          sh3add      0010000 ..... ..... 110 ..... 0110011
Zbb/Zbkb     andn        0100000 ..... ..... 111 ..... 0110011
Zbb/Zbkb     orn         0100000 ..... ..... 110 ..... 0110011
Zbb/Zbkb     xnor        0100000 ..... ..... 100 ..... 0110011
Zbb/Zbkb     rol         0110000 ..... ..... 001 ..... 0110011
Zbb/Zbkb     ror         0110000 ..... ..... 101 ..... 0110011
Zbb/Zbkb     rori        0110000 ..... ..... 101 ..... 0010011
Zbb/Zbkb     rev8        0110100 11000 ..... 101 ..... 0010011
Zbb/Zbkb     zext.h      0000100 00000 ..... 100 ..... 0110011
Zbb          clz         0110000 00000 ..... 001 ..... 0010011
Zbb          ctz         0110000 00001 ..... 001 ..... 0010011
Zbb          cpop        0110000 00010 ..... 001 ..... 0010011
Zbb          sext.b      0110000 00100 ..... 001 ..... 0010011
Zbb          sext.h      0110000 00101 ..... 001 ..... 0010011
Zbb          orc.b       0010100 00111 ..... 101 ..... 0010011
Zbb          min         0000101 ..... ..... 100 ..... 0110011
Zbb          minu        0000101 ..... ..... 101 ..... 0110011
Zbb          max         0000101 ..... ..... 110 ..... 0110011
Zbb          maxu        0000101 ..... ..... 111 ..... 0110011
Zbc/Zbkc     clmul       0000101 ..... ..... 001 ..... 0110011
Zbc/Zbkc     clmulh      0000101 ..... ..... 011 ..... 0110011
Zbc          clmulr      0000101 ..... ..... 010 ..... 0110011
Zbs          bclr        0100100 ..... ..... 001 ..... 0110011
Zbs          bclri       0100100 ..... ..... 001 ..... 0010011
Zbs          bext        0100100 ..... ..... 101 ..... 0110011
Zbs          bexti       0100100 ..... ..... 101 ..... 0010011
Zbs          binv        0110100 ..... ..... 001 ..... 0110011
Zbs          binvi       0110100 ..... ..... 001 ..... 0010011
Zbs          bset        0010100 ..... ..... 001 ..... 0110011
Zbs          bseti       0010100 ..... ..... 001 ..... 0010011
Zbkb         pack        0000100 ..... ..... 100 ..... 0110011
Zbkb         packh       0000100 ..... ..... 111 ..... 0110011
Zbkb         brev8       0110100 00111 ..... 101 ..... 0010011
Zbkb         zip         0000100 01111 ..... 001 ..... 0010011
Zbkb         unzip       0000100 01111 ..... 101 ..... 0010011
Zbkx         xperm4      0010100 ..... ..... 010 ..... 0110011
Zbkx         xperm8      0010100 ..... ..... 100 ..... 0110011
Zkne         aes32esi    ..10001 ..... ..... 000 ..... 0110011
Zkne         aes32esmi   ..10011 ..... ..... 000 ..... 0110011
Zknd         aes32dsi    ..10101 ..... ..... 000 ..... 0110011
Zknd         aes32dsmi   ..10111 ..... ..... 000 ..... 0110011
Zknh         -           0001000 000.. ..... 001 ..... 0010011
Zknh         -           0101... ..... ..... 000 ..... 0110011
Zksed        sm4ed       ..11000 ..... ..... 000 ..... 0110011
Zksed        sm4ks       ..11010 ..... ..... 000 ..... 0110011
Zksh         -           0001000 0100. ..... 001 ..... 0010011
Zicond       czero.eqz   0000111 ..... ..... 101 ..... 0110011
Zicond       czero.nez   0000111 ..... ..... 111 ..... 0110011
Zicbom/Zicboz -          0000000 00... ..... 010 00000 0001111
Zawrs        -           0000000 .1101 00000 000 00000 1110011
Zkr          -           0000000 10101 ..... ... ..... 1110011
F            -           0000000 00001 ..... ... ..... 1110011
F            -           0000000 0001. ..... ... ..... 1110011
V            -           0000000 01... ..... ... ..... 1110011
V            -           1100001 000.. ..... ... ..... 1110011
Zacas        -           00101.. ..... ..... 01. ..... 0101111
A            -           ....... ..... ..... 010 ..... 0101111
Zabha        -           ....... ..... ..... 00. ..... 0101111
Zfh          -           ....... ..... ..... 001 ..... 0.00111
F            -           ....... ..... ..... 010 ..... 0.00111
D            -           ....... ..... ..... 011 ..... 0.00111
Q            -           ....... ..... ..... 100 ..... 0.00111
V            -           ....... ..... ..... ... ..... 0.00111
V            -           ....... ..... ..... ... ..... 1010111
Zvk          -           ....... ..... ..... 010 ..... 1110111
D            fcvt.s.d    0100000 00001 ..... ... ..... 1010011
F            -           .....00 ..... ..... ... ..... 10...11
D            -           .....01 ..... ..... ... ..... 10...11
Zfh          -           .....10 ..... ..... ... ..... 10...11
Zcb          -           100 0.. ... .. ... 00
Zcb          -           100 111 ... 1. ... 01
Zcmp/D       -           101 11. ... .. ... 10
Zcmp/D       -           101 011 ... .1 ... 10
Zcmt/D       -           101 000 ... .. ... 10
D            -           .01 ... ... .. ... .0
F            -           .11 ... ... .. ... .0
"""
_CUSTOM_OPCODES = (0x0B, 0x2B, 0x5B, 0x7B)
_PORTABLE = (
    "Build the code and its libraries with -march=rv32imc -mabi=ilp32, and choose its portable "
    "variant if it has assembly."
)
_BUILD = "a build such as ise-area"


def describe_foreign(word: int) -> str | None:
    """`word` is the 32 bits at an instruction's address."""
    if word & 0x7F in _CUSTOM_OPCODES:
        return _describe_custom(word)
    bits = f"{word:032b}" if word & 3 == 3 else f"{word & 0xFFFF:016b}"
    for extensions, mnemonic, *fields in map(str.split, _TABLE.strip().splitlines()):
        if re.fullmatch("".join(fields), bits):
            what = "an instruction" if mnemonic == "-" else mnemonic
            options = options_for(extensions)
            return (
                f"That is {what} of the extension {extensions.replace('/', ' or ')}, which this "
                f"core lacks. {f'Give it {options}.' if options else _PORTABLE}"
            )
    return None


def _describe_custom(word: int) -> str:
    for row in (*ZBB.operations, *ZBKB.operations):
        if row.matches(word, secure=True):
            options = options_for(" ".join(e.name for e in (ZBB, ZBKB) if row in e.operations))
            return f"That is sec.{row.mnemonic}, which needs {options}, and {_BUILD}."
    own = f" One of the kernel's own needs --ext custom, and its sec.* form also {_BUILD}."
    foreign = "That is a vendor's instruction, which this core lacks. Build the code without it."
    return foreign + own if word & 0x7F == custom.OPCODE else foreign


def options_for(text: str) -> str:
    """The options that give any of the extensions which the text names."""
    named = set(re.findall(r"\bzb\w+", text.lower()))
    return " or ".join(f"--ext {ext.name}" for ext in (ZBB, ZBKB) if named & set(ext.standards))
