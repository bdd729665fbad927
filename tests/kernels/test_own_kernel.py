"""The ways in which a manifest brings code and arguments."""

import subprocess

import pytest

import leaklab
from leaklab._tools import RISCV_GCC
from support.kernels import BUILDS, CLEAN_COPY, write_kernel

QUIET = "no-leak-detected"
LEAKY = "lw t3, 0(a0); lw t4, 4(a0); lw zero, 0(a1)"


def gcc(folder, *arguments):
    target = ["-march=rv32imc", "-mabi=ilp32", "-O2", "-g", "-nostdlib"]
    subprocess.run([RISCV_GCC.find(), *target, *arguments], cwd=folder, check=True)


def replace_in(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_several_sources_with_includes_defines_and_flags(tmp_path):
    (tmp_path / "my include").mkdir()
    (tmp_path / "my include/base.h").write_text("#define BASE 0x10")
    (tmp_path / "part one.S").write_text(".globl part\npart: li a0, FROM_FLAG\nret\n")
    (tmp_path / "built.c").write_text("int built(void) { return 0x4000; }")
    gcc(tmp_path, "-c", "built.c")
    source = """#include "base.h"
        int part(void), built(void);
        void kernel(int* x, int* r, int* y) {
          *y = BASE + NUMBER + TEXT + ON + part() + built();
        }"""
    extra = """include_dirs = ["my include"]
        defines = { NUMBER = 0x200, TEXT = "(1 << 16)", ON = true }
        cflags = ["-DFROM_FLAG=2", "-Os"]"""
    kernel = write_kernel(tmp_path, c=source, shares=1, extra=extra)
    replace_in(kernel, '["kernel.c"]', '["kernel.c", "part one.S", "built.o"]')
    for build in ("plain", "ise-area"):
        y = leaklab.run(kernel, build, inputs={"x": bytes(4)}).outputs["y"]
        assert int.from_bytes(y, "little") == 0x14213


def test_an_in_place_buffer_and_an_integer(tmp_path):
    source = "void kernel(unsigned* s, int n) { for (int i = 0; i < n; i++) s[i] = ~s[i]; }"
    args = [("state", "secret", 12, "in_place = true"), ("n", "integer", None, 'value = "shares"')]
    reference = "reference = lambda state, n: bytes(255 - b for b in state[:4 * n]) + state[4 * n:]"
    kernel = write_kernel(tmp_path, c=source, args=args, reference=reference)
    result = leaklab.run(kernel, inputs={"state": bytes(12)})
    assert result.outputs == {"state": b"\xff" * 8 + bytes(4)}
    assert result.matches_reference
    assert leaklab.check(kernel, "ise-latency", traces=5000).verdict == QUIET


@pytest.mark.parametrize(
    ("word", "c_type", "shares"), [(4, "int", 2), (2, "short", 3), (1, "char", 2)]
)
def test_arithmetic_shares(tmp_path, word, c_type, shares):
    sharing = f'sharing = "arithmetic"\nword_bytes = {word}'
    args = [("x", "secret", 8, sharing), ("y", "output", 8, sharing)]
    source = f"""void kernel(unsigned {c_type}* x, unsigned {c_type}* y) {{
        for (int i = 0; i < {shares * 8 // word}; i++) y[i] = 3 * x[i]; }}"""
    reference = f"""import numpy
def reference(x): return (numpy.frombuffer(x, "<u{word}") * numpy.uint8(3)).tobytes()"""
    kernel = write_kernel(tmp_path, c=source, args=args, shares=shares, reference=reference)
    assert leaklab.check(kernel, "flush", traces=20_000).verdict == QUIET
    replace_in(kernel, sharing, "")
    assert leaklab.check(kernel, "flush", traces=2000).verdict == "invalid"


PREBUILT = """unsigned offset = 0x01020304, zeroed;
void kernel(volatile unsigned* x, unsigned* r, unsigned* y) {
  unsigned first = x[0];
  unsigned second = x[1];
  y[0] = first ^ offset ^ zeroed++;
  y[1] = second;
}"""


def prebuilt(folder, *link):
    reference = "reference = lambda x: bytes(a ^ b for a, b in zip(x, (4, 3, 2, 1)))"
    kernel = write_kernel(folder, c=PREBUILT, reference=reference)
    gcc(folder, "kernel.c", "-Wl,-e,kernel", *link, "-o", "firmware.elf")
    replace_in(kernel, 'sources = ["kernel.c"]', 'elf = "firmware.elf"')
    return kernel


@pytest.mark.long  # each needs a synthesis, as does the one in test_prebuilt.py
@pytest.mark.parametrize("link", [[], ["-Wl,-Ttext=0x80000000"]], ids=["default", "at-the-gpio"])
def test_a_prebuilt_elf_runs_where_it_was_linked(tmp_path, link):
    result = leaklab.check(prebuilt(tmp_path, *link), traces=5000)
    assert result.verdict == "leak"
    assert ("read buffer", "unsigned second = x[1];") in {
        (leak.signal, leak.source_text) for leak in result.leaks
    }


def test_prebuilt_elfs_that_cannot_run(tmp_path):
    kernel = prebuilt(tmp_path)
    with pytest.raises(leaklab.InputError, match="prebuilt"):
        leaklab.harden(kernel, output=tmp_path / "out")
    replace_in(kernel, '"kernel"', '"kernal"')
    with pytest.raises(leaklab.InputError, match="Did you mean 'kernel'"):
        leaklab.check(kernel)
    elf = tmp_path / "firmware.elf"
    for content in (b"text", elf.read_bytes()[:200]):
        elf.write_bytes(content)
        with pytest.raises(leaklab.InputError, match="no ELF file, or is damaged"):
            leaklab.check(kernel)


def marked(folder, before, inside, after):
    lines = ['\n#include "leaklab.h"', before, "LEAKLAB_START", inside, "LEAKLAB_STOP", after]
    return write_kernel(folder, "\n".join(lines))


@pytest.mark.parametrize("engine", ["sliced", "verilator"])
def test_markers_narrow_the_window(tmp_path, engine):
    outside = leaklab.check(marked(tmp_path, LEAKY, CLEAN_COPY, LEAKY), traces=2000, engine=engine)
    assert (outside.verdict, outside.samples) == (QUIET, 12)
    assert outside.cycles > 24
    assert any("between the markers" in note for note in outside.notes)
    inside = leaklab.check(marked(tmp_path, CLEAN_COPY, LEAKY, ""), traces=2000, engine=engine)
    assert (inside.verdict, inside.samples) == ("leak", 6)
    assert (2, "lw t4, 4(a0)") in {(leak.cycle, leak.instruction) for leak in inside.leaks}


def test_markers_in_c_survive_rewriting(tmp_path):
    source = """#include "leaklab.h"
        void kernel(volatile int* x, volatile int* r, volatile int* y) {
          int unmasked = x[0] ^ x[1];
          r[0] = unmasked;
          __asm__ volatile("li %0, 0; sw zero, 0(%1); lw zero, 0(%1)" : "+r"(unmasked) : "r"(r));
          for (int i = 0; i < 2; i++) {
            LEAKLAB_START(); y[i] = r[1] ^ (i ? 0 : 1); LEAKLAB_STOP();
          }
        }"""
    kernel = write_kernel(tmp_path, c=source)
    for build in BUILDS:
        result = leaklab.simulate(kernel, build, output=tmp_path / f"{build}.npy", traces=2)
        assert 8 <= result.samples < leaklab.run(kernel, build, inputs={"x": bytes(4)}).cycles - 15


def test_markers_by_symbol(tmp_path):
    body = f"{LEAKY}\nfirst: {CLEAN_COPY}\nlast: {LEAKY}"
    kernel = write_kernel(tmp_path, body, extra='start = "first"\nstop = "last"')
    assert leaklab.check(kernel, traces=2000).samples == 12
    assert leaklab.check(kernel, "flush", traces=2000).samples == 24
    replace_in(kernel, '"last"', '"lst"')
    with pytest.raises(leaklab.InputError, match="no label 'lst'"):
        leaklab.check(kernel)


def test_a_start_marker_that_is_never_reached(tmp_path):
    with pytest.raises(leaklab.InputError, match="nothing to test"):
        leaklab.check(marked(tmp_path, f"{CLEAN_COPY}\nret", "nop", ""))


def test_a_stop_label_that_is_also_the_next_function(tmp_path):
    body = f"mv t6, ra; call helper; {LEAKY}; jr t6\nend:\nhelper: {CLEAN_COPY}"
    with pytest.raises(leaklab.InputError, match="marks the next function"):
        leaklab.check(write_kernel(tmp_path, body, extra='stop = "end"'))


def test_each_reference_imports_its_own_neighbours(tmp_path):
    for name, matches in (("x", True), ("x[::-1]", False)):
        folder = tmp_path / str(matches)
        kernel = write_kernel(folder, CLEAN_COPY, reference="from model import reference")
        (folder / "model.py").write_text(f"reference = lambda x: {name}")
        assert leaklab.run(kernel, inputs={"x": b"abcd"}).matches_reference is matches
