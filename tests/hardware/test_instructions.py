"""The fourteen instructions on the RTL, their macros, and the decoder."""

import random
import re
import subprocess

import pytest

import leaklab
from leaklab._tools import RISCV_GCC
from leaklab.kernels.compile.compiler import assemble
from leaklab.kernels.isa.extensions import SEC
from leaklab.kernels.isa.instructions import Kind, decode
from support.kernels import write_kernel
from support.tiers import case

A, B = 0x89ABCDEF, 0x7654F00D
MASK = 0xFFFFFFFF

# With t0 = A and t1 = B. The result is in t0 unless the code moves it there.
CASES = {
    "sec.and t0, t0, t1": A & B,
    "sec.or t0, t1, t0": A | B,
    "sec.xor t0, t0, t0": 0,
    "sec.xor t2, t0, t1; mv t0, t2": A ^ B,
    "sec.add t0, t0, t1": (A + B) & MASK,
    "sec.sub t0, t1, t0": (B - A) & MASK,
    "sec.andi t0, t0, -16": A & ~15,
    "sec.ori t0, t0, 0x700": A | 0x700,
    "sec.xori t0, t0, -1": A ^ MASK,
    "sec.slli t0, t0, 31": A << 31 & MASK,
    "sec.srli t0, t0, 4": A >> 4,
    "sec.xor zero, t0, t1; mv t0, zero": 0,
    "sec.sw t1, sp, 1020, 3; mv t0, sp; sec.lw t0, t0, 1020, 3": B,
    "sec.sw t1, sp, 0, 1; sec.lbu t0, sp, 2, 1": B >> 16 & 0xFF,
    "sec.sw t1, sp, 0, 2; sec.sb t0, sp, 3, 2; sec.lw t0, sp, 0, 2": (B & 0xFFFFFF | A << 24)
    & MASK,
    "sec.sw t1, sp, 5, 0; sec.lw t0, sp, 5, 0": B,
}


@pytest.mark.parametrize(
    ("build", "engine"),
    [
        case(build, engine, long=(build, engine) == ("ise-isolated", "verilator"))
        for build in ("ise-area", "ise-latency", "ise-isolated")
        for engine in ("sliced", "verilator")
    ],
)
def test_all_fourteen_compute_what_their_twins_do(tmp_path, build, engine):
    assert set(re.findall(r"sec\.\w+", " ".join(CASES))) == {row.mnemonic for row in SEC.encodings}
    body = ["addi sp, sp, -1024"]
    for number, code in enumerate(CASES):
        body += ["lw t0, 0(a0); lw t1, 4(a0)", code, f"sw t0, {4 * number}(a1)"]
    args = [("x", "secret", 8), ("y", "output", 4 * len(CASES))]
    kernel = write_kernel(tmp_path, "\n".join([*body, "addi sp, sp, 1024"]), args=args, shares=1)
    inputs = {"x": A.to_bytes(4, "little") + B.to_bytes(4, "little")}
    y = leaklab.run(kernel, build, inputs=inputs, engine=engine).outputs["y"]
    results = [int.from_bytes(y[i : i + 4], "little") for i in range(0, len(y), 4)]
    assert dict(zip(CASES, results, strict=True)) == CASES


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("sec.lw t0, a0, 1024, 0", "offset must be from 0 to 1023"),
        ("sec.sw t0, a0, -4, 0", "offset must be from 0 to 1023"),
        ("sec.lbu t0, a0, 0, 4", "seed must be from 0 to 3"),
        ("sec.slli t0, t0, 32", "shift must be from 0 to 31"),
    ],
)
def test_macros_reject_fields_out_of_range(tmp_path, code, complaint):
    with pytest.raises(leaklab.InputError, match=complaint):
        leaklab.run(write_kernel(tmp_path, code), "ise-area", inputs={"x": bytes(4)})


def assembled(tmp_path, lines):
    source = tmp_path / "code.s"
    source.write_text('.include "sec.inc"\n' + "\n".join(lines) + "\n")
    objcopy = str(RISCV_GCC.find()).removesuffix("gcc") + "objcopy"
    binary = tmp_path / "code.bin"
    subprocess.run(
        [objcopy, "-O", "binary", assemble(source, tmp_path / "code.o"), binary], check=True
    )
    return binary.read_bytes()


def as_source(instruction):
    """Decoded at address 0, a target is an offset."""
    if instruction.kind in (Kind.BRANCH, Kind.JUMP):
        return re.sub(r"-?0x\w+$", f". + {instruction.immediate}", str(instruction))
    return str(instruction)


def test_decoding_inverts_the_assembler(tmp_path):
    rng = random.Random(0)
    opcodes = (0x03, 0x0B, 0x13, 0x17, 0x23, 0x2B, 0x33, 0x37, 0x5B, 0x63, 0x67, 0x6F, 0x73)
    words = [
        rng.choice((0, 1, 0x20, rng.getrandbits(7))) << 25
        | rng.getrandbits(18) << 7
        | rng.choice(opcodes)
        for _ in range(8000)
    ]
    decoded = [decode(word, 0) for word in words]
    assert (
        len({instruction.mnemonic for instruction in decoded if instruction.kind is not Kind.OTHER})
        == 45 + 6 + 14
    )
    binary = assembled(tmp_path, [".option norvc", *map(as_source, decoded)])
    assert binary == b"".join(word.to_bytes(4, "little") for word in words)


def test_every_compressed_instruction_decodes_to_its_own_meaning(tmp_path):
    """The assembler compresses each again, or keeps it long, and it must decode alike."""
    decoded = [decode(half, 0) for half in range(1 << 16) if half & 3 != 3]
    known = [instruction for instruction in decoded if instruction.kind is not Kind.OTHER]
    assert len(known) > 28_000
    binary, offset, long = assembled(tmp_path, map(as_source, known)), 0, 0
    for original in known:
        again = decode(int.from_bytes(binary[offset : offset + 4], "little"), 0)
        is_move = original.mnemonic == "addi" and original.immediate == 0
        assert str(again) == str(original) or (
            is_move and (again.rd, again.rs2) == (original.rd, original.rs1)
        )
        offset, long = offset + again.size, long + (again.size == 4)
    assert long < len(known) // 4
