"""Only the code that the test runs matters, unless it needs what the lab has not run."""

import subprocess

import pytest

import leaklab
from leaklab._tools import RISCV_GCC
from support.kernels import write_kernel
from support.tiers import case

ARGS = (("x", "secret", 4), ("y", "output", 4))
CONSTRUCTED = """unsigned keep;
__attribute__((constructor)) static void start(void) { keep = ~0u; }
void kernel(const volatile unsigned* x, volatile unsigned* y) {
  y[0] = x[0], y[1] = x[1];
  %s
}"""
NEEDS_IT = '__asm__ volatile("" :: "r"((x[0] ^ x[1]) & keep));'
INLINING = """unsigned state = 1;
unsigned draw(void) { return state = state * 69069 + 12345; }
unsigned (*volatile source)(void) = draw;
int main(void) { return draw(); }
void kernel(const volatile unsigned* x, volatile unsigned* y) {
  const unsigned mask = %s();
  y[0] = x[0] ^ mask, y[1] = x[1] ^ mask;
}"""


def written(folder, source, form, extra=""):
    manifest = write_kernel(folder, c=source, args=ARGS, model="values", extra=extra)
    if form == "elf":
        flags = ["-march=rv32imc", "-mabi=ilp32", "-O2", "-g", "-nostdlib", "-Wl,-ekernel"]
        subprocess.run(
            [RISCV_GCC.find(), *flags, "-Wl,-Ttext=0x100000", "kernel.c"], cwd=folder, check=True
        )
    key = {"elf": 'elf = "a.out"', "lto": 'sources = ["kernel.c"]\ncflags = ["-flto"]'}.get(form)
    if key:
        manifest.write_text(manifest.read_text().replace('sources = ["kernel.c"]', key))
    return manifest


@pytest.mark.parametrize("form", ["sources", case("lto", long=True), "elf"])
def test_what_a_constructor_may_set_is_not_taken_for_zero(tmp_path, form):
    with pytest.raises(leaklab.InputError, match="has constructors"):
        leaklab.prove(written(tmp_path, CONSTRUCTED % NEEDS_IT, form))
    assert leaklab.prove(written(tmp_path, CONSTRUCTED % f"start(); {NEEDS_IT}", form)).leaks
    assert leaklab.prove(written(tmp_path, CONSTRUCTED % "", form))


def test_the_manifest_may_do_without_constructors(tmp_path):
    source = CONSTRUCTED % "y[0] ^= keep;"
    assert leaklab.prove(written(tmp_path, source, "sources", "skip_constructors = true"))


def test_a_generator_may_be_inlined_in_code_that_does_not_run(tmp_path):
    extra = 'random_functions.draw = "uint32"'
    assert leaklab.prove(written(tmp_path, INLINING % "source", "elf", extra)).random_bits == 32
    with pytest.raises(leaklab.InputError, match=r"inlined 'draw' at .*kernel\.c:2"):
        leaklab.prove(written(tmp_path, INLINING % "draw", "elf", extra))


def test_hardened_code_may_store_an_address_through_any_pointer(tmp_path):
    """The comparison guesses misaligned pointers too, and the repair moves the function."""
    source = """void kernel(const volatile unsigned* x, volatile unsigned* y) {
      y[0] = x[0], y[1] = x[1];
    }
    void other(void) {}
    void choose(void (**callback)(void)) { *callback = other; }"""
    assert leaklab.harden(
        written(tmp_path, source, "sources"), output=tmp_path / "out", traces=2000
    )


def test_a_stack_protector_needs_no_start_up(tmp_path):
    source = """void kernel(const volatile unsigned* x, volatile unsigned* y) {
      volatile char buffer[8];
      buffer[%d] = 1, y[0] = x[0], y[1] = x[1];
    }"""
    extra = 'cflags = ["-fstack-protector-all"]'
    assert leaklab.prove(written(tmp_path, source % 0, "sources", extra))
    with pytest.raises(leaklab.InputError, match="overwritten its stack"):
        leaklab.prove(written(tmp_path, source % 8, "sources", extra))
