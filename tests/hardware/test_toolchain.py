"""sec.inc and sec.h, as exported, with nothing but a stock toolchain."""

from itertools import product

import pytest

import leaklab
from hardware.rig.bench import bench_of
from hardware.rig.decoding import decode
from hardware.rig.programs import assemble
from hardware.rig.toolchain import STRICT, gcc, words_of
from leaklab.core.configs import AREA, ISOLATED, LATENCY
from leaklab.kernels.isa import instructions as isa
from leaklab.kernels.isa.extensions import SEC


@pytest.fixture(scope="module")
def software(tmp_path_factory):
    return leaklab.export_rtl("latency", tmp_path_factory.mktemp("export")).folder / "software"


def encodings():
    """Straight from the table in docs/extension.md, with rd = x1, rs1 = x2 and rs2 = x3."""
    rd, rs1, rs2 = 1 << 7, 2 << 15, 3 << 20
    for name, opcode, funct3 in zip(
        ("and", "or", "xor", "add", "sub"), (0x0B,) * 3 + (0x5B,) * 2, (0, 2, 4, 0, 1), strict=True
    ):
        yield f"sec.{name} x1, x2, x3", opcode | funct3 << 12 | rd | rs1 | rs2
    for name, funct3 in {"andi": 1, "ori": 3, "xori": 5, "slli": 6, "srli": 7}.items():
        for imm in (0, 31) if funct3 > 5 else (-2048, -1, 2047):
            yield f"sec.{name} x1, x2, {imm}", 0x0B | funct3 << 12 | rd | rs1 | imm % 4096 << 20
    accesses = enumerate(("lw", "sw", "lbu", "sb"))
    for (funct3, name), offset, seed in product(accesses, (0, 677, 1023), range(4)):
        word = 0x2B | funct3 << 12 | rs1 | seed << 30
        if name.startswith("l"):
            yield f"sec.{name} x1, x2, {offset}, {seed}", word | rd | offset << 20
        else:
            word |= rs2 | offset >> 5 << 25 | (offset & 31) << 7
            yield f"sec.{name} x3, x2, {offset}, {seed}", word


def test_the_macros_give_the_specified_encodings(software, tmp_path):
    lines, words = zip(*encodings(), strict=True)
    text = "\n".join(['.include "sec.inc"'] * 2 + [*lines, ""])
    assert gcc(software, tmp_path / "all.s", text).stderr == ""
    assert tuple(words_of(tmp_path)) == words


def test_both_headers_agree_with_the_table(software, tmp_path):
    operands = {"REGISTER": "a0, a1, a2", "SHIFT": "a0, a1, 5", "IMMEDIATE": "a0, a1, -5"}
    lines = [
        f"{row.mnemonic} {operands.get(row.form.name, 'a0, a1, 8, 2')}" for row in SEC.encodings
    ]
    gcc(software, tmp_path / "all.s", "\n".join(['.include "sec.inc"', *lines, ""]))
    assert [str(isa.decode(word, 0)) for word in words_of(tmp_path)] == lines

    values = {"REGISTER": "a, a", "SEEDED_LOAD": "p, 8, 2", "SEEDED_STORE": "a, p, 8, 2"}
    calls = [
        f"{row.mnemonic.replace('.', '_')}({values.get(row.form.name, 'a, 5')});"
        for row in SEC.encodings
    ]
    source = f'#include "sec.h"\nvoid f(int a, int* p) {{ {" ".join(calls)} }}\n'
    gcc(software, tmp_path / "all.c", source, "-O1")
    found = [isa.decode(word, 0) for word in words_of(tmp_path)]
    assert [row.mnemonic for row in found if row.secure] == [row.mnemonic for row in SEC.encodings]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sec.lw x1, x2, 1024, 0", "offset must be from 0 to 1023"),
        ("sec.sb x1, x2, -4, 0", "offset must be from 0 to 1023"),
        ("sec.sw x1, x2, 0, 4", "seed must be from 0 to 3"),
        ("sec.lbu x1, x2, 0, -1", "seed must be from 0 to 3"),
        ("sec.lw x1, x2, 0", "required parameter `seed'"),
        ("sec.slli x1, x2, 32", "shift must be from 0 to 31"),
        ("sec.xori x1, x2, 2048", "illegal operands"),
    ],
)
def test_the_macros_reject(line, message, software, tmp_path):
    done = gcc(software, tmp_path / "bad.s", f'.include "sec.inc"\n{line}\n')
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("sec_lw(p, 1024, 0)", "offset must be from 0 to 1023"),
        ("sec_sb(1, p, -1, 0)", "offset must be from 0 to 1023"),
        ("sec_sw(1, p, 0, 4)", "seed must be from 0 to 3"),
        ("sec_set_seed(4, 1)", "seed must be from 0 to 3"),
        ("sec_srli(1, 32)", "shift must be from 0 to 31"),
        ("sec_andi(1, 2048)", "immediate must be from -2048 to 2047"),
        ("sec_lbu(p, *p, 0)", "not constant"),
    ],
)
def test_the_intrinsics_reject(call, message, software, tmp_path):
    done = gcc(software, tmp_path / "bad.c", f'#include "sec.h"\nvoid f(int* p) {{ {call}; }}\n')
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr


EVERY_INTRINSIC = """
#include "sec.h"
#ifdef __cplusplus
extern "C"
#endif
int mistakes(sec_word a, sec_word b, sec_word* memory) {
#if SEEDS
  sec_set_seed(0, b); sec_set_seed(3, a);
#endif
  sec_sw(a, memory, 1020, 3);
  sec_sb(b, memory, 1023, 3);
  return (sec_and(a, b) != (a & b)) + (sec_or(a, b) != (a | b)) + (sec_xor(a, b) != (a ^ b)) +
         (sec_add(a, b) != a + b) + (sec_sub(a, b) != a - b) +
         (sec_andi(a, -2048) != (a & ~2047u)) + (sec_ori(a, 2047) != (a | 2047)) +
         (sec_xori(a, -1) != ~a) + (sec_srli(sec_slli(a, 4), 9) != a << 4 >> 9) +
         (sec_lw(memory, 1020, 3) != ((a & 0xffffff) | b << 24)) +
         (sec_lbu(memory, 1021, 3) != (a >> 8 & 0xff)) +
         ((sec_lw(memory, 1020, 0) != sec_lw(memory, 1020, 3)) != SEEDS);
}
"""


@pytest.mark.parametrize("core", [AREA, LATENCY, ISOLATED], ids=lambda core: core.name)
@pytest.mark.parametrize(
    ("source", "level"), [("all.c", "-O0"), ("all.c", "-O2"), ("all.cc", "-Os")]
)
def test_the_intrinsics_compute_what_c_does(core, source, level, software, tmp_path):
    seeds = f"-DSEEDS={int(core.has_seeds)}"
    assert gcc(software, tmp_path / source, EVERY_INTRINSIC, level, seeds, *STRICT).stderr == ""
    secure = [instruction for instruction in map(decode, words_of(tmp_path)) if instruction.secure]
    assert len({(instruction.name, instruction.rs2 is None) for instruction in secure}) == 14

    call = "li a0, 0x9e3779b9; li a1, 0x7f4a7c15; li a2, 0x300000; call mistakes; addi s1, a0, 100"
    program = assemble(tmp_path, call, tmp_path / "out.o")
    trace, _ = bench_of(core).run_against_model(program)
    assert (trace.registers()[9], trace.of_kind("trap")) == (100, [])
