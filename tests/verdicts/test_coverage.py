"""Nothing goes untested in silence."""

import subprocess

import pytest

import leaklab
from leaklab._tools import RISCV_GCC
from support.cli import leaklab as command
from support.kernels import CLEAN_COPY, DEFAULT_ARGS, ROOT, write_kernel

MODE = (*DEFAULT_ARGS, ("mode", "integer", None, "value = 0"))
HEAD = """#include "leaklab.h"
#define KEEP(v) __asm__("" : "+r"(v))
static __attribute__((noinline, const)) unsigned join(unsigned a, unsigned b) { return a ^ b; }
void kernel(volatile unsigned* x, volatile unsigned* r, volatile unsigned* y, int mode) {
"""
COPY = "y[0] = a; y[1] = b; }"


def check(tmp_path, body=None, options=None, **kernel):
    return leaklab.check(write_kernel(tmp_path, body, **kernel), traces=2000, **options or {})


@pytest.mark.parametrize("engine", ["sliced", "verilator"])
@pytest.mark.parametrize(
    ("read", "says"),
    [
        ("lw t3, 16(a1)", "past the end of 'r'"),
        ("lw t3, 14(a1)", "past the end of 'r'"),
        ("lw t3, 32(a1)", "past the end of 'r'"),  # which is the start of y
        ("addi t3, a1, 8; sw t3, -4(sp); lw t4, -4(sp); lw t3, 24(t4)", "past the end of 'r'"),
        ("lw t3, -32(a1)", "before the start of 'r'"),
        ("lw t3, 0(a1); andi t3, t3, 28; add t3, t3, a1; lw t3, 0(t3)", "past the end of 'r'"),
    ],
)
def test_a_read_past_a_buffer_names_its_instruction(tmp_path, read, says, engine):
    with pytest.raises(leaklab.InputError, match=f"kernel.S:2.*{says}"):
        check(tmp_path, f"nop\n{read}\n{CLEAN_COPY}", {"engine": engine})


@pytest.mark.parametrize(
    "read", ["lw t3, 4(a3)", "sub t3, a1, a3; add t3, t3, a3; lw t3, 12(t3)", "lw t3, -4(sp)"]
)
def test_reads_that_are_in_bounds(tmp_path, read):
    assert check(tmp_path, f"{read}\n{CLEAN_COPY}", args=(*DEFAULT_ARGS, ("p", "public", 5)))


def test_an_instruction_that_is_not_decoded_is_refused(tmp_path):
    with pytest.raises(leaklab.InputError, match=r"kernel\.S:2.*cannot decode"):
        check(
            tmp_path, f"nop\n.insn i 0x0f, 0, t0, ra, 0xff\n{CLEAN_COPY}"
        )  # a fence with rd and rs1
    assert check(tmp_path, f"fence rw, rw\nj 1f; .4byte 0x0ff0828f; 1:{CLEAN_COPY}")


@pytest.mark.parametrize(
    ("start", "stop", "extra"),
    [
        ("LEAKLAB_START();", "LEAKLAB_STOP();", ""),
        ("", "LEAKLAB_STOP();", ""),
        (
            '__asm__("go:" ::: "memory");',
            '__asm__("halt:" ::: "memory");',
            'start="go"\nstop="halt"',
        ),
    ],
)
@pytest.mark.parametrize("unmask", ["a ^ b", "join(a, b)"])
def test_what_the_compiler_moved_out_is_tested(tmp_path, start, stop, extra, unmask):
    lines = [start, "unsigned a = x[0], b = x[1];", f"unsigned v = {unmask};", stop]
    source = HEAD + "\n".join([*lines, "if (!mode) r[0] = v;", COPY])
    result = check(tmp_path, c=source, args=MODE, extra=extra, model="values")
    assert result.verdict == "leak"
    assert result.has_caveat(leaklab.CaveatKind.MOVED_CODE)


@pytest.mark.parametrize("options", [{}, {"prove": False}, {"engine": "verilator"}])
def test_what_the_user_put_after_the_stop_is_not(tmp_path, options):
    """Under datapath, the last sample's wires already show the XOR."""
    loads = "lw t3, 0(a0); nop; lw zero, 0(a1); nop; lw t4, 4(a0); nop; nop"
    body = f"{loads}\nlast: xor s2, t3, t4\n{CLEAN_COPY}"
    result = check(tmp_path, body, options, extra='stop = "last"', model="datapath")
    assert result.verdict == "no-leak-detected"
    assert result.has_caveat(leaklab.CaveatKind.SETTLED_CROSSING)
    inside = body.replace("last: xor s2, t3, t4", "xor zero, t3, t4; last: nop")
    assert not check(tmp_path, inside, options, extra='stop = "last"', model="datapath")


def test_c_after_the_stop_is_not_taken_for_moved(tmp_path):
    lines = ["LEAKLAB_START();", "unsigned a = x[0], b = x[1];", "LEAKLAB_STOP();", "r[0] = a ^ b;"]
    assert check(tmp_path, c=HEAD + "\n".join([*lines, COPY]), args=MODE, model="values")


WRAPPERS = """#include "leaklab.h"
static {0} void high(void) {{ LEAKLAB_START(); }}
static {0} void low(void) {{ LEAKLAB_STOP(); }}
static inline void done(void) {{ low(); }}
"""
LAYOUTS = {
    "inlined wrappers": (WRAPPERS.format("inline"), "high();", "done();", ""),
    "called wrappers": (WRAPPERS.format("__attribute__((noinline))"), "high();", "low();", ""),
    "early return": (
        "",
        "LEAKLAB_START();\nif (mode == 9) {\nLEAKLAB_STOP();\nreturn;\n}",
        "LEAKLAB_STOP();",
        "",
    ),
    "no debug flag": ("", "LEAKLAB_START();", "LEAKLAB_STOP();", 'cflags = ["-O2", "-g0"]'),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("is_inside", [True, False])
def test_moved_code_is_found_however_the_markers_stand(tmp_path, layout, is_inside):
    before, start, stop, extra = LAYOUTS[layout]
    middle = ["unsigned v = a ^ b;", stop][:: 1 if is_inside else -1]
    lines = [start, "unsigned a = x[0], b = x[1];", *middle, "if (!mode) r[0] = v;", COPY]
    source = before + HEAD + "\n".join(lines)
    result = check(tmp_path, c=source, args=MODE, extra=extra, model="values")
    assert result.verdict == ("leak" if is_inside else "no-leak-detected")


@pytest.mark.parametrize("bit", [0, 1])
def test_code_moved_into_a_branch_is_found_whichever_way_the_example_goes(tmp_path, bit):
    lines = ["LEAKLAB_START();", "unsigned a = x[0], b = x[1];", "unsigned v = a ^ b;"]
    lines += ["LEAKLAB_STOP();", f"if ((r[1] & 1) == {bit}) r[0] = v;", COPY]
    kernel = write_kernel(tmp_path, c=HEAD + "\n".join(lines), args=MODE, model="values")
    assert leaklab.check(kernel, traces=200, fixed_inputs=1).verdict == "leak"


def test_both_markers_on_one_line(tmp_path):
    lines = ["LEAKLAB_START(); unsigned a = x[0], b = x[1]; LEAKLAB_STOP();", "r[0] = a ^ b;"]
    assert check(tmp_path, c=HEAD + "\n".join([*lines, COPY]), args=MODE, model="values")


def test_an_object_with_markers_needs_line_information(tmp_path):
    lines = ["LEAKLAB_START();", "unsigned a = x[0], b = x[1];", "LEAKLAB_STOP();", "r[0] = a ^ b;"]
    kernel = write_kernel(tmp_path, c=HEAD + "\n".join([*lines, COPY]), args=MODE)
    include = f"-I{ROOT / 'kernels/include'}"
    flags = ["-march=rv32im", "-mabi=ilp32", "-O2", include, "-c", "kernel.c"]
    subprocess.run([RISCV_GCC.find(), *flags], cwd=tmp_path, check=True)
    kernel.write_text(kernel.read_text().replace("kernel.c", "kernel.o"))
    with pytest.raises(leaklab.InputError, match=r"kernel\.c has markers .* Compile it with -g"):
        leaklab.check(kernel)


def test_code_that_never_ran_is_listed_if_it_may_handle_a_share(tmp_path):
    body = f"""lw t3, 0(a0); beqz a3, 1f
        li t5, 7
        xor t6, t3, t5
        lw t4, 4(a0)
        mv s2, t6
        1:{CLEAN_COPY}"""
    kernel, sarif = write_kernel(tmp_path, body, args=MODE), tmp_path / "a.sarif"
    outcome = command("check", kernel, "-n", "2k", "--sarif", sarif, "-o", tmp_path / "a.html")
    lines = [f"{tmp_path}/kernel.S:{number}" for number in (3, 4, 5)]
    assert outcome.code == 0
    assert ", ".join(lines) in outcome.out
    assert lines[0] in (tmp_path / "a.html").read_text()
    assert sarif.read_text().count('"ruleId": "unreached"') == 3
    assert list(leaklab.prove(kernel).unreached) == lines
    assert check(tmp_path, body.replace("beqz", "bnez"), args=MODE).unreached == ()


def test_a_case_of_a_jump_table_that_never_ran_is_listed(tmp_path):
    cases = "\n".join(f"case {number}: r[0] = a << {number + 1}; break;" for number in range(7))
    source = f"{HEAD}unsigned a = x[0], b = x[1];\nswitch (mode) {{\n{cases}\n}}\n{COPY}"
    unreached = check(tmp_path, c=source, args=MODE, model="values").unreached
    assert {f"{tmp_path}/kernel.c:{line}" for line in range(8, 14)} <= set(unreached)


def test_shares_left_behind_are_named(tmp_path):
    spill = "sw t2, -8(sp)"
    dirty = check(tmp_path, f"{CLEAN_COPY}{spill}")
    assert dirty.left_behind == (
        *("t0", "t1", "t2", "read buffer", "write buffer"),
        "4 bytes of the stack",
    )
    wipe = "li t0, 0; li t1, 0; li t2, 0; sw zero, -8(sp); lw zero, -8(sp)"
    assert check(tmp_path, f"{CLEAN_COPY}{spill}\n{wipe}").left_behind == ()
