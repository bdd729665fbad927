import re
import subprocess

import pytest

import leaklab
from leaklab._tools import RISCV_GCC
from leaklab._workflows import harden as workflow
from support.cli import leaklab as command
from support.kernels import CLEAN_COPY, MASKED_AND, PROTECTED_BUILDS, write_kernel
from support.programs import PROGRAM_ARGS, share_shuffle

QUIET = "no-leak-detected"
# The shift names s5 by its immediate, which the idle store bus rotates by the other share.
ROTATED_BY_A_SHARE = f"""lbu s5, 0(a0); lw zero, 0(a1); lw t3, 4(a0); lw zero, 0(a1)
    slli t6, s5, 21; nop; slli t6, t3, 21; nop{CLEAN_COPY}"""


def harden(kernel, build, folder, traces=20_000, **options):
    return leaklab.harden(kernel, build, output=folder / "hardened", traces=traces, **options)


@pytest.mark.parametrize("build", PROTECTED_BUILDS)
def test_the_written_kernel_is_quiet_and_cheaper_than_the_build(tmp_path, build):
    result = harden(MASKED_AND, build, tmp_path)
    again = leaklab.check(result.manifest, build, traces=200_000, seed=99)
    assert (result.verdict, again.verdict, again.reference_checked) == (QUIET, QUIET, True)
    assert again.lint == ()
    assert (again.cycles, again.code_bytes) == (result.cycles, result.code_bytes)
    assert again.elf_sha256 == result.check.elf_sha256
    assert (
        result.cycles_before < result.cycles < leaklab.check(MASKED_AND, build, traces=999).cycles
    )
    assert result.check.seed != 0
    assert set(result.check.controls) == {"masks-off", "random-vs-random"}


def test_only_what_leaks_is_changed_and_each_change_says_why(tmp_path):
    result = harden(MASKED_AND, "ise-area", tmp_path)
    leaking = {leak.source for leak in leaklab.check(MASKED_AND).leaks}
    assert {change.source for change in result.changes} == leaking
    assert all(change.replacement[0].startswith("sec.") for change in result.changes)
    lines = result.assembly.read_text().splitlines()
    secure = [number for number, line in enumerate(lines) if line.startswith("  sec.")]
    assert len(secure) == len(leaking)
    assert all(
        lines[number - 1].startswith("  # leaklab: prevents: shares meet") for number in secure
    )


@pytest.mark.parametrize("build", PROTECTED_BUILDS)
@pytest.mark.parametrize("seed", [0, 1])
def test_shuffled_shares(tmp_path, build, seed):
    kernel = write_kernel(tmp_path, share_shuffle(seed), args=PROGRAM_ARGS)
    result = harden(kernel, build, tmp_path)
    assert result.verdict == leaklab.check(result.manifest, build, seed=99).verdict == QUIET


@pytest.mark.parametrize("build", ["flush", "ise-latency"])
def test_the_data_path(tmp_path, build):
    result = harden(MASKED_AND, build, tmp_path, model="datapath")
    assert leaklab.check(result.manifest, build, model="datapath", seed=99).verdict == QUIET
    assert any("follow each other" in reason for one in result.changes for reason in one.reasons)


def test_a_separator_is_added_only_where_reordering_cannot_help(tmp_path):
    load = (
        "lw t3, 0(a0); nop; lw t5, 0(a1); nop; lw t4, 4(a0); nop; lw zero, 4(a1); nop; 1: j 2f; 2:"
    )
    tail = "j 3f; 3: nop" + CLEAN_COPY.replace("\n", "\nnop\n")
    pair = "or s2, t3, zero\nor s3, t4, zero"
    for name, filler, nops in (("free", "or s4, t5, zero", 0), ("none", "", 1)):
        kernel = write_kernel(tmp_path / name, f"{load}\n{pair}\n{filler}\n{tail}")
        result = harden(kernel, "flush", tmp_path / name, model="datapath")
        added = sum(len(change.replacement) - 1 for change in result.changes)
        assert (result.verdict, added) == (QUIET, nops)


def test_masking_memory_is_free_on_the_latency_core(tmp_path):
    spill = "sw t3, 0(sp); sw t4, 4(sp); lw t5, 0(sp); lw t6, 4(sp); sw zero, 8(sp); lw zero, 8(sp)"
    body = f"addi sp, sp, -16; lw t3, 0(a0); lw t5, 0(a1); lw t4, 4(a0); lw t5, 0(a1); {spill}"
    kernel = write_kernel(tmp_path, f"{body}; addi sp, sp, 16\n{CLEAN_COPY}")
    result = harden(kernel, "ise-latency", tmp_path)
    assert (result.verdict, result.cycles, result.needs_seeds) == (
        QUIET,
        result.cycles_before,
        True,
    )
    assert leaklab.lint(result.manifest).findings == ()


@pytest.mark.parametrize(
    ("flaw", "says"),
    [("xor t6, t3, t4", "masking itself is flawed"), ("bltz t3, 1f; nop; nop; nop; 1:", "timing")],
)
def test_what_cannot_be_repaired_is_said(tmp_path, flaw, says):
    kernel = write_kernel(tmp_path, f"lw t3, 0(a0); lw t4, 4(a0)\n{flaw}\n{CLEAN_COPY}")
    outcome = command("harden", kernel, "--build", "flush", "-o", tmp_path / "out")
    assert outcome.code == 1
    assert says in outcome.out
    assert f"{tmp_path}/kernel.S:2: error" in outcome.out
    assert not (tmp_path / "out").exists()


def test_a_leak_inside_one_instruction_ends_the_search(tmp_path):
    kernel = write_kernel(tmp_path, f"lw t3, 0(a0); lw t4, 4(a0)\nandi s2, t3, 29\n{CLEAN_COPY}")
    result = harden(kernel, "flush", tmp_path, model="gates")
    assert (result.verdict, result.manifest) == ("leak", None)
    assert "remain after every repair" in result.reason


def test_code_that_leaked_is_never_tested_again_on_another_seed(tmp_path, monkeypatch):
    tested, test = [], workflow._test

    def recorded(assessment, target, seeds):
        tested.append(target.image.memory)
        return test(assessment, target, seeds)

    monkeypatch.setattr(workflow, "_test", recorded)
    harden(write_kernel(tmp_path, ROTATED_BY_A_SHARE), "ise-area", tmp_path, "1M", model="datapath")
    assert 1 < len(tested) == len(set(tested))


def test_a_twin_that_leaks_between_its_two_cycles_gives_way_to_a_flush(tmp_path):
    kernel = write_kernel(tmp_path, ROTATED_BY_A_SHARE)
    result = harden(kernel, "ise-area", tmp_path, "1M", model="datapath")
    again = leaklab.check(result.manifest, "ise-area", model="datapath", traces="1M", seed=99)
    assert result.verdict == again.verdict == QUIET
    assert "sec.slli" not in result.assembly.read_text()
    assert "sec.slli" in harden(kernel, "ise-area", tmp_path).assembly.read_text()


def test_a_wrong_kernel_is_not_hardened(tmp_path):
    kernel = write_kernel(tmp_path, CLEAN_COPY, reference="reference = lambda x: x[::-1]")
    outcome = command("harden", kernel, "-o", tmp_path / "out")
    assert outcome.code == 3
    assert "Wrong output" in outcome.out


def test_a_quiet_kernel_is_left_alone(tmp_path):
    result = harden(write_kernel(tmp_path, CLEAN_COPY), "flush", tmp_path)
    assert (result.changes, result.cycles) == ((), result.cycles_before)
    assert leaklab.check(result.manifest, "flush").cycles == result.cycles


def test_only_its_own_files_are_replaced(tmp_path):
    kernel = write_kernel(tmp_path, CLEAN_COPY)
    before = kernel.read_text()
    with pytest.raises(leaklab.InputError, match="not from harden"):
        leaklab.harden(kernel, output=tmp_path)
    assert kernel.read_text() == before
    assert harden(kernel, "flush", tmp_path).manifest == harden(kernel, "flush", tmp_path).manifest


def test_code_that_leaks_only_once_reassembled_is_repaired(tmp_path):
    """As written, the move reads port A. Compressed, it reads port B, after the other share."""
    load = "lw t3, 0(a0); nop; lw t5, 0(a1); nop; lw t4, 4(a0); nop; lw zero, 4(a1); nop"
    tail = CLEAN_COPY.replace("\n", "\nnop\n")
    kernel = write_kernel(
        tmp_path, f".option norvc; {load}; sltu s2, zero, t3; mv s3, t4; nop{tail}"
    )
    result = harden(kernel, "flush", tmp_path, model="datapath")
    assert leaklab.check(result.manifest, model="datapath", seed=99).verdict == QUIET


@pytest.mark.parametrize(
    ("mode", "fetch"),
    [
        (("mode", "public", 1, 'value = "01"'), "lbu a3, 0(a3)"),
        (("mode", "integer", None, "value = 1"), "nop"),
    ],
)
def test_the_result_is_right_on_paths_that_were_not_tested(tmp_path, mode, fetch):
    body = f"""addi sp, sp, -16; {fetch}; lw t3, 0(a0); lw t4, 4(a0); sw t3, 0(sp); sw t4, 4(sp)
        beqz a3, 1f; lw t5, 0(sp); lw t6, 4(sp); j 2f
        1: lw t6, 4(sp); lw t5, 0(sp)
        2: sw t5, 0(a2); sw t6, 4(a2); addi sp, sp, 16"""
    args = [("x", "secret", 4), ("r", "random", 4), ("y", "output", 4), mode]
    result = harden(write_kernel(tmp_path, body, args=args), "ise-latency", tmp_path)
    assert result.other_paths_untested
    text = result.manifest.read_text()
    result.manifest.write_text(text.replace('"01"', '"00"').replace("value = 1", "value = 0"))
    outputs = leaklab.run(result.manifest, "ise-latency", inputs={"x": b"abcd"}).outputs
    assert outputs == {"y": b"abcd"}


def test_the_assembly_links_with_a_default_toolchain(tmp_path):
    source = """unsigned constant[4] __attribute__((aligned(64))) = {0, 0x01010101};
        static __attribute__((noinline)) void copy(volatile unsigned* x, volatile unsigned* y) {
          unsigned first, second;
          __asm__("lw %0, 0(%2); lw %1, 4(%2)" : "=&r"(first), "=r"(second) : "r"(x));
          y[0] = first ^ constant[1];
          y[1] = second;
        }
        void kernel(unsigned* x, unsigned* r, unsigned* y) { copy(x, y); }"""
    result = harden(write_kernel(tmp_path, c=source), "flush", tmp_path)
    assert "gp" in result.borrowed_registers
    assert ".balign 64" in result.assembly.read_text()
    link = [RISCV_GCC.find(), "-march=rv32im", "-mabi=ilp32", "-nostdlib", "-e", "kernel"]
    subprocess.run([*link, "kernel.s", "-o", "a.elf"], cwd=result.manifest.parent, check=True)
    result.manifest.write_text(
        re.sub(r"sources = .*?]", 'elf = "a.elf"', result.manifest.read_text(), flags=re.S)
    )
    assert leaklab.run(result.manifest, inputs={"x": bytes(4)}).outputs == {"y": b"\1" * 4}
    assert leaklab.check(result.manifest, traces=20_000).verdict == QUIET
