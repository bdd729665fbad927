"""A firmware gets from the library what it got from the sources, on every path."""

from dataclasses import replace
from pathlib import Path

import pytest

import leaklab
from leaklab.kernels.rewrite.repairs.blocks import BlockWriter
from support import firmware, libraries
from support.firmware.ciphers import wrong_answers
from support.kernels import PROTECTED_BUILDS, write_kernel
from support.tiers import case

CASES = Path(__file__).with_name("cases")
X = "static const uint32_t x[6] = {0x12345678, 0x9abcdef0, 5, 6, 7, 8}; uint32_t results[4];"
MAINS = {
    "aligned-path": "void fw(const uint32_t*, void*); int main(void) { fw(x, results); }",
    "extern-global": "void fw(const uint32_t*, void*); int main(void) { fw(x, results); }",
    "global-pointer": "void app(const uint32_t*, void*); int main(void) { app(x, results); }",
    "called-twice": "void f(); int main(void) { f(x, x + 2, x + 4, x + 1, results, results + 2); }",
}


@pytest.mark.parametrize(
    ("name", "build", "linker"),
    [
        ("aligned-path", "ise-latency", "ld"),
        ("extern-global", "flush", "lld"),
        ("global-pointer", "flush", "ld"),
        ("called-twice", "ise-area", "lld"),
    ],
)
def test_small_firmwares(tmp_path, name, build, linker):
    result = leaklab.harden(CASES / name, build, output=tmp_path / "out", traces=5000)
    sources = sorted(set((CASES / name).glob("*.c")) - {CASES / name / "firmware.c"})
    main, caller = X + MAINS[name], CASES / name / "firmware.c"
    before = firmware.link(tmp_path / "before", main, caller, *sources).on_unicorn()
    after = firmware.link(
        tmp_path / "after", main, caller, result.assembly, linker=linker, interrupts=True
    )
    results, interrupts = after.on_rtl(build, irq_every=60)
    assert (result.proof.verdict, results) == ("proved", before)
    assert any(before) and interrupts


def test_a_file_of_data_may_stay_in_the_firmware(tmp_path):
    folder = CASES / "extern-global"
    result = leaklab.harden(folder, output=tmp_path / "out", traces=5000)
    others = folder / "firmware.c", folder / "cfg.c"
    linked = firmware.link(tmp_path, X + MAINS["extern-global"], *others, result.assembly)
    assert linked.on_unicorn()[:4] == (0x12345678 ^ 0x80).to_bytes(4, "little")


def generated(folder, seed):
    flags = (
        ("-O2", "-Os", "-O1", "-O3", "-O0")[seed % 5],
        ("-mcmodel=medlow", "-mcmodel=medany")[seed % 2],
    )
    extra = f'support = ["support.c"]\ncflags = {list(flags)}'
    manifest = write_kernel(
        folder, c=libraries.library(seed), args=libraries.ARGS, extra=extra, model=None
    )
    (folder / "support.c").write_text(libraries.SUPPORT)
    return manifest


@pytest.mark.parametrize("seed", [case(seed, long=seed != 1) for seed in range(60)])
def test_generated_libraries(tmp_path, seed):
    build, write = PROTECTED_BUILDS[seed % 3], leaklab.rewrite if seed % 4 == 2 else leaklab.harden
    result = write(generated(tmp_path, seed), build, output=tmp_path / "out", traces=3000)
    assert result, result.reason
    before = firmware.link(tmp_path / "before", libraries.MAIN, tmp_path / "kernel.c").on_unicorn()
    after = firmware.link(tmp_path / "after", libraries.MAIN, result.assembly, interrupts=True)
    assert after.on_rtl(build, irq_every=150)[0] == before
    assert len(set(before)) > 40


def test_a_repair_that_is_wrong_off_the_tested_path_is_refused(tmp_path, monkeypatch):
    """With a planted bug, which turns the stores of single bytes into stores of words."""
    folder, write = CASES / "aligned-path", BlockWriter.write

    def wrongly(self, block, *rest, **options):
        for place, step in enumerate(block.steps):
            if step.instruction.mnemonic == "sb":
                block.steps[place] = step.changed(replace(step.instruction, mnemonic="sw"))
        return write(self, block, *rest, **options)

    monkeypatch.setattr(BlockWriter, "write", wrongly)
    with pytest.raises(leaklab.ToolError, match=r"k\(0x.*gives another result"):
        leaklab.harden(folder, output=tmp_path / "out", traces=5000)
    assert not (tmp_path / "out").exists()


def test_devices_see_the_same_accesses_in_the_same_order(tmp_path):
    source = """#define PORT ((volatile unsigned*)0x50000000)
        void kernel(volatile unsigned* x, unsigned* r, volatile unsigned* y) {
          y[0] = x[0]; y[1] = x[1]; }
        void send(const unsigned* x) {
          PORT[0] = x[0]; PORT[0] = x[1]; PORT[2] = PORT[1] ^ PORT[3]; }"""
    result = leaklab.harden(
        write_kernel(tmp_path, c=source, model=None), output=tmp_path / "out", traces=5000
    )
    main = X + "void send(const uint32_t*); int main(void) { send(x); results[0] = 1; }"

    def accesses(code):
        program = firmware.link(tmp_path / code.suffix[1:], main, code).program
        events = firmware.bench_of(firmware.find_build("flush").core).run(program).events
        return [event for event in events if event[0] in ("read", "write") and event[1] >> 28 == 5]

    assert accesses(result.assembly) == accesses(tmp_path / "kernel.c") != []


@pytest.mark.long
def test_a_cipher_gives_its_known_answers_under_interrupts(tmp_path):
    result = leaklab.harden("tinyjambu", output=tmp_path / "out", traces=20_000)
    wrong, calls, interrupts = wrong_answers("tinyjambu", "flush", result.assembly, tmp_path)
    assert (wrong, calls) == (0, 12)
    assert interrupts > 100
