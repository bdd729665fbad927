"""Whatever its caller has left, a function is quiet, and it leaves nothing itself."""

from pathlib import Path

import pytest

import leaklab
from leaklab.kernels.isa.instructions import REGISTER_NAMES
from leaklab.kernels.rewrite.library.guards import _Guard
from support import firmware
from support.kernels import write_kernel

CASES = Path(__file__).with_name("cases")
# Its shifts name s0, s1 and t3, and it has a frame, products and functions that no case calls.
SOURCE = """
static inline __attribute__((always_inline)) void work(const unsigned* x, volatile unsigned* y) {
  volatile unsigned t[2], two = 2;
  for (int i = 0; i < 2; i++) t[i] = x[i] << 8 ^ x[i] >> 9 ^ x[i] >> 28;
  for (int i = 0; i < 2; i++) y[i] = t[i] * two;
}
void kernel(const unsigned* x, const unsigned* r, unsigned* y) { work(x, y); }
void spare(const unsigned* x, const unsigned* r, unsigned* y) { work(x, y); __asm__("nop"); }
static void own(const unsigned* x, const unsigned* r, unsigned* y) { work(x, y); __asm__(""); }
void (*const hook)(const unsigned*, const unsigned*, unsigned*) = own;
"""


@pytest.fixture(scope="module")
def hardened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("safe")
    return leaklab.harden(
        write_kernel(folder, c=SOURCE, model=None), output=folder / "out", traces=5000
    )


def after_a_caller(folder, library, function, share):
    """Which leaves one share in every register, in the stack, the output and both buffers."""
    registers = [name for name in REGISTER_NAMES[5:] if name not in ("a0", "a1", "a2")]
    lines = ["addi sp, sp, -32", "sw ra, 0(sp)", f"lw t0, {4 * share}(a0)", "addi sp, sp, -256"]
    lines += [f"sw t0, {offset}(sp)" for offset in range(0, 256, 4)]
    lines += ["addi sp, sp, 256", "sw t0, 0(a2)", "sw t0, 4(a2)"]
    lines += [f"mv {name}, t0" for name in registers]
    lines += [f"lui ra, %hi({function})", f"addi ra, ra, %lo({function})"]
    if function == "hook":  # the load would clear the read buffer, so the share follows it
        lines += ["lw ra, 0(ra)", f"lw zero, {4 * share}(a0)"]
    lines += ["jalr ra"]
    lines += ["lw ra, 0(sp)", "addi sp, sp, 32"]
    manifest = write_kernel(folder, "; nop; ".join(lines), model=None)
    text = manifest.read_text().replace('"kernel.S"', '"kernel.S", "library.s"')
    manifest.write_text(text.replace('entry = "kernel"', 'entry = "caller"'))
    source = folder / "kernel.S"
    source.write_text(
        source.read_text().replace(".globl kernel; kernel:", ".globl caller; caller:")
    )
    (folder / "library.s").write_text(library)
    return leaklab.prove(manifest).verdict


@pytest.mark.parametrize("share", [0, 1])
@pytest.mark.parametrize("function", ["kernel", "spare", "hook"])
def test_it_is_quiet_after_any_caller(hardened, tmp_path, function, share):
    assert after_a_caller(tmp_path, hardened.assembly.read_text(), function, share) == "proved"


def test_without_its_guard_it_is_not(hardened, tmp_path):
    assert (
        after_a_caller(
            tmp_path, ".globl kernel.body\n" + hardened.assembly.read_text(), "kernel.body", 1
        )
        == "leak"
    )


def test_what_no_case_reached_is_listed(hardened):
    assert {line.rpartition(":")[2] for line in hardened.unreached} == {"4", "5"}
    assert "protected in full, but not tested" in hardened.assembly.read_text()


@pytest.mark.parametrize("function", ["kernel", "spare"])
def test_it_keeps_the_convention_and_leaves_no_share(hardened, tmp_path, function):
    """After calls on two sharings, every register and the whole stack must be the same."""
    main = f"""void {function}(); uint32_t results[2], x[2] = {{SHARES}};
        int main(void) {{ {function}(x, 0, results); __asm__ volatile("done: nop"); }}"""

    def state(shares, code):
        linked = firmware.link(tmp_path / code.suffix[1:], main, code, flags=[f"-DSHARES={shares}"])
        symbols, states, pointers = linked.program.symbols, {}, set()

        def look(pc, _size, register, word):
            if symbols[function] in states:
                pointers.add((register(3), register(4)))
            if pc in (symbols[function], symbols["done"]):
                states[pc] = [*map(register, range(32)), *map(word, range(0x1FFC00, 0x200000, 4))]

        linked.on_unicorn(look)
        before, after = states.values()
        kept = (2, 8, 9, *range(18, 28))
        assert (len(pointers), [after[n] for n in kept]) == (1, [before[n] for n in kept])
        return after

    for code, is_same in (
        (hardened.assembly, True),
        (hardened.manifest.parents[1] / "kernel.c", False),
    ):
        assert (state("0x1234, 0x5678", code) == state("0xaaaa, 0xeee6", code)) is is_same


def test_the_last_test_notices_a_guard_that_does_too_little(tmp_path, monkeypatch):
    enter = _Guard._enter
    monkeypatch.setattr(_Guard, "_enter", lambda self, _stale, words: enter(self, 0, words))
    monkeypatch.setattr(
        "leaklab.kernels.rewrite.repairs.repairer.Repairer.answer", lambda *_, **__: False
    )
    # The emulator is told that the caller leaves zeros, so only the second test can know better.
    monkeypatch.setattr("leaklab.kernels.rewrite.emulation.calls.Unknown", int)
    result = leaklab.harden(CASES / "called-twice", output=tmp_path, traces=5000)
    assert (result.verdict, result.check.kernel) == ("leak", "called-twice, called twice")
    assert "flawed" not in result.reason


def test_a_share_that_is_kept_for_the_next_call_is_blamed(tmp_path):
    source = """static volatile unsigned kept, mixed;
        void kernel(const volatile unsigned* x, unsigned* r, volatile unsigned* y) {
          mixed = (y[1] = x[1]) ^ kept; kept = y[0] = x[0]; }"""
    kernel = write_kernel(tmp_path, c=source, model=None)
    result = leaklab.harden(kernel, output=tmp_path / "out", traces=1000)
    assert (result.verdict, result.assembly) == ("leak", None)
    assert "keeps from one call to the next" in result.reason


def test_a_result_in_assembly_is_kept_unless_the_manifest_says_there_is_none(tmp_path):
    body = "lw a1, 0(a0); sw a1, 0(a2); lw a0, 4(a0); sw a0, 4(a2)"
    kept = leaklab.harden(write_kernel(tmp_path, body), output=tmp_path / "out", traces=2000)
    assert kept.check.left_behind == ("a0", "a1")
    assert any("return_bytes = { kernel = 0 }" in note for note in kept.notes)
    kernel = write_kernel(tmp_path, body, extra="return_bytes = { kernel = 0 }")
    assert leaklab.harden(kernel, output=tmp_path / "out", traces=2000).check.left_behind == ()


def test_a_large_frame_is_wiped(tmp_path):
    source = """void kernel(const volatile unsigned* x, unsigned* r, unsigned* y) {
        volatile unsigned t[700];
        for (int i = 0; i < 2; i++) {
          t[699 * i] = x[i]; y[i] = t[699 * i]; __asm__("" : "+r"(i)); } }"""
    result = leaklab.harden(
        write_kernel(tmp_path, c=source, model=None), output=tmp_path / "out", traces=1000
    )
    assert (result.proof.verdict, result.check.left_behind) == ("proved", ())


@pytest.mark.parametrize(("use", "has_guard"), [("lw t0, 4(s0)", True), ("add t0, s0, a1", False)])
def test_a_frame_pointer_in_assembly_does_not_cost_the_guard(tmp_path, use, has_guard):
    spare = (
        f"ret; .globl spare; spare: addi sp, sp, -16; sw s0, 0(sp); addi s0, sp, 16; {use}; "
        "lw s0, 0(sp); addi sp, sp, 16"
    )
    kernel = write_kernel(
        tmp_path, f"lw t0, 0(a0); sw t0, 0(a2); lw t0, 4(a0); sw t0, 4(a2); {spare}"
    )
    result = leaklab.harden(kernel, output=tmp_path / "out", traces=1000)
    assert ("spare.body" in result.assembly.read_text()) is has_guard


def test_an_output_may_be_left_in_part_or_added_to(tmp_path):
    source = """void kernel(const volatile unsigned* x, unsigned* r, volatile unsigned char* y) {
        y[0] ^= x[0]; y[4] ^= x[1]; }"""
    result = leaklab.harden(write_kernel(tmp_path, c=source), output=tmp_path / "out", traces=1000)
    assert [trial.proof for trial in result.tested] == ["proved", "proved"]
