"""The protected builds compute the same, and no share replaces another in them."""

import numpy as np
import pytest

import leaklab
from leaklab.kernels.isa.instructions import Kind
from support.kernels import BUILDS, PROTECTED_BUILDS, source_of, target_of, write_kernel
from support.programs import PROGRAM_ARGS, share_shuffle

COPY = "lw t0, 0(a0)\nsw t0, 0(a2)\nlw t0, 4(a0)\nsw t0, 4(a2)"


def executed(target):
    triggered = target.triggered
    return [target.image.instruction(pc) for pc in triggered.pc[triggered.retires].tolist()]


@pytest.mark.parametrize("seed", range(4))
def test_shuffled_shares_leak_on_plain_only(tmp_path, seed):
    kernel = write_kernel(
        tmp_path, share_shuffle(seed), args=PROGRAM_ARGS, reference="reference = lambda x: x"
    )
    verdicts = [leaklab.check(kernel, build, traces=20_000).verdict for build in BUILDS]
    assert verdicts == ["leak", *["no-leak-detected"] * 3]


@pytest.mark.parametrize("build", PROTECTED_BUILDS)
def test_partial_products_do_not_meet(tmp_path, build):
    body = f"li t2, 1\nlw t0, 0(a0)\nmul t3, t0, t2\nlw t1, 4(a0)\nmul t4, t1, t2\n{COPY}"
    kernel = write_kernel(tmp_path, body)
    signals = {leak.signal for leak in leaklab.check(kernel, traces=5000).leaks}
    assert "partial product or remainder" in signals
    assert leaklab.check(kernel, build, traces=20_000).verdict == "no-leak-detected"


@pytest.mark.parametrize("build", PROTECTED_BUILDS)
def test_rewriting_does_not_hide_an_unmasked_value(tmp_path, build):
    kernel = write_kernel(tmp_path, f"lw t1, 0(a0)\nlw t2, 4(a0)\nxor t3, t1, t2\n{COPY}")
    result = leaklab.check(kernel, build, traces=5000)
    assert result.verdict == "leak"
    assert any(leak.source.endswith("kernel.S:3") for leak in result.leaks)


def test_only_instructions_on_shares_change(tmp_path):
    body = f"li t3, 5\nxor t4, t3, t3\nlw t1, 0(a0)\nand t5, t1, t3\nsra t6, t1, t3\n{COPY}"
    code = [
        str(instruction)
        for instruction in executed(target_of(write_kernel(tmp_path, body), "ise-area"))
    ]
    start = code.index("xor t4, t3, t3")
    assert code[start + 1 : start + 5] == [
        "sec.lw t1, a0, 0, 0",
        "sec.and t5, t1, t3",
        "addi t6, zero, 0",  # sra has no sec.* form
        "sra t6, t1, t3",
    ]


def spills(count):
    """Each share in turn goes through one stack slot, by its own store and load."""
    turns = [f"lw t0, {4 * (i % 2)}(a0)\nsw t0, 0(sp)\nlw t1, 0(sp)" for i in range(count)]
    return "\n".join(["addi sp, sp, -16", *turns, "addi sp, sp, 16", COPY])


def test_webs_that_overwrite_each_other_get_different_seeds(tmp_path):
    code = executed(target_of(write_kernel(tmp_path, spills(3)), "ise-latency"))
    stores = [instruction.extra for instruction in code if instruction.mnemonic == "sec.sw"]
    assert [instruction.extra for instruction in code if instruction.mnemonic == "sec.lw"] == stores
    assert len(stores) == 3
    assert stores[0] != stores[1] != stores[2]
    assert not any(str(instruction) == "sw zero, 0(sp)" for instruction in code)


def test_a_web_that_overwrites_itself_is_flushed(tmp_path):
    body = f"""addi sp, sp, -16; mv t3, a0; addi t4, a0, 8
        1: lw t0, 0(t3); sw t0, 0(sp); lw t1, 0(sp); addi t3, t3, 4; bne t3, t4, 1b
        addi sp, sp, 16\n{COPY}"""
    kernel = write_kernel(tmp_path, body)
    code = [str(instruction) for instruction in executed(target_of(kernel, "ise-latency"))]
    assert code[code.index("sec.sw t0, sp, 0, 0") - 1] == "sw zero, 0(sp)"
    assert leaklab.check(kernel, "ise-latency", traces=20_000).verdict == "no-leak-detected"


def test_five_webs_in_conflict_fall_back_to_a_flush(tmp_path):
    stores = "\n".join(f"web{i}: sw t0, 0(sp); lw t1, 0(sp); jr t6" for i in range(5))
    order = [web for number in range(5) for other in range(number) for web in (number, other)]
    calls = [f"lw t0, {4 * (i % 2)}(a0); jal t6, web{web}" for i, web in enumerate(order)]
    body = "\n".join(["addi sp, sp, -16", *calls, "addi sp, sp, 16", COPY, "ret", stores])
    kernel = write_kernel(tmp_path, body)
    code = executed(target_of(kernel, "ise-latency"))
    assert {instruction.extra for instruction in code if instruction.mnemonic == "sec.sw"} == {
        0,
        1,
        2,
        3,
    }
    assert any(str(instruction) == "sw zero, 0(sp)" for instruction in code)
    assert leaklab.check(kernel, "ise-latency", traces=20_000).verdict == "no-leak-detected"


C_WITH_EVERY_KIND_OF_ADDRESS = """
#include <stdint.h>
#include <string.h>
static const uint32_t constants[4] = {3, 5, 7, 11};
static uint32_t scratch[2];
uint32_t turns = 6;
static uint32_t left(uint32_t x) { return x << 3 | x >> 29; }
static uint32_t right(uint32_t x) { return x >> 5 | x << 27; }
uint32_t (*volatile steps[2])(uint32_t) = {left, right};

__attribute__((noinline)) static uint32_t mix(uint32_t x, uint32_t turn) {
  switch (turn) {
    case 0: return x ^ x >> 1;
    case 1: return x ^ x << 2;
    case 2: return x & 0xfff0ffff;
    case 3: return x ^ x >> 7;
    case 4: return x ^ x << 9;
    case 5: return x ^ (uint32_t)((int32_t)x >> 4);
    default: return x;
  }
}

void kernel(const uint32_t* x, const uint32_t* r, uint32_t* y) {
  volatile unsigned size = sizeof scratch;
  volatile uint64_t wide = 1ull << 40;
  memcpy(scratch, x, size);
  for (int share = 0; share < 2; share++) {
    for (uint32_t turn = 0; turn < turns; turn++) {
      scratch[share] = mix(steps[turn % 2](scratch[share]), turn);
    }
    y[share] = scratch[share] ^ r[0] ^ (share ? constants[size / 4] + wide / (wide - 1) : 0);
  }
}
"""

ASSEMBLY_WITH_MACROS_AND_DATA = """
    .macro share offset
      lw gp, \\offset(a0)
      la t1, table
      lw t1, \\offset(t1)
      xor gp, gp, t1
      and gp, gp, t2
      sw gp, \\offset(a2)
    .endm
    la t2, table
    lw t2, 0(t2)
    mv tp, ra
    call first
    share 4
    jr tp
    .balign 4
table: .word 0x12345678, 0x0b
first: share 0
"""


@pytest.mark.parametrize(
    "source", [{"c": C_WITH_EVERY_KIND_OF_ADDRESS}, {"body": ASSEMBLY_WITH_MACROS_AND_DATA}]
)
def test_real_code_survives_rewriting(tmp_path, source):
    kernel = write_kernel(tmp_path, **source)
    plain, *rewritten = (source_of(target_of(kernel, build)).batch(range(64)) for build in BUILDS)
    assert len(np.unique(plain.outputs["y"], axis=0)) > 20
    for batch in rewritten:
        np.testing.assert_array_equal(batch.outputs["y"], plain.outputs["y"])


def test_far_offsets_go_through_a_scratch_register(tmp_path):
    body = f"addi t3, a0, 2000\nlw t1, -2000(t3)\nlw t1, -1996(t3)\n{COPY}"
    kernel = write_kernel(tmp_path, body)
    loads = [
        instruction
        for instruction in executed(target_of(kernel, "ise-area"))
        if instruction.kind is Kind.LOAD
    ]
    assert str(loads[0]) == "sec.lw t1, tp, 0, 0"
    assert leaklab.check(kernel, "ise-area", traces=20_000).verdict == "no-leak-detected"


def test_a_kernel_that_rewriting_breaks_is_refused(tmp_path):
    body = "lw t0, 0(a0)\nsw t0, -4(sp)\nlw t1, 4(a0)\nlw t0, -4(sp)\nsw t0, 0(a2)\nsw t1, 4(a2)"
    with pytest.raises(leaklab.ToolError, match="keep nothing below sp"):
        leaklab.check(write_kernel(tmp_path, body), "ise-area")


@pytest.mark.parametrize(
    ("body", "extra"), [(f"sec.xor t1, t1, t1\n{COPY}", ""), (COPY, "rewrite = false")]
)
def test_hand_written_code_is_judged_as_written(tmp_path, body, extra):
    result = leaklab.check(write_kernel(tmp_path, body, extra=extra), "ise-area", traces=5000)
    assert result.verdict == "leak"
    assert any("as written" in note for note in result.notes)
