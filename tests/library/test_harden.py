"""What `harden` changes, what it says, and what it refuses."""

from pathlib import Path

import pytest

import leaklab
from leaklab.sim.hardening.rounds import Rounds
from leaklab.sim.prover.search import Search
from support.cli import leaklab as command
from support.kernels import CLEAN_COPY, EXAMPLE, MASKED_AND, PROTECTED_BUILDS, write_kernel
from support.programs import PROGRAM_ARGS, share_shuffle
from support.tiers import every, in_turns

QUIET = "no-leak-detected"
CASES = Path(__file__).with_name("cases")
BOTH_SHARES = "lw t3, 0(a0); lw t4, 4(a0)"
# The shift names s5 by its immediate, which the idle store bus rotates by the other share.
ROTATED_BY_A_SHARE = "lw s5, 0(a0); lw t3, 4(a0); slli t6, t3, 21; sw s5, 0(a2); sw t3, 4(a2)"


def harden(kernel, build, folder, traces=5000, **options):
    return leaklab.harden(kernel, build, output=folder / "hardened", traces=traces, **options)


def reasons(result):
    return " ".join(reason for change in result.changes for reason in change.reasons)


@pytest.mark.parametrize("build", PROTECTED_BUILDS)
def test_by_default_it_is_proved_under_datapath(tmp_path, build):
    result = harden(EXAMPLE, build, tmp_path)
    again = leaklab.check(result.manifest, build, traces=20_000, seed=99)
    assert result and again
    assert (again.model, again.proof, again.reference_checked) == ("datapath", "proved", True)
    assert (again.rewritten, again.left_behind, again.lint) == (False, (), ())
    assert (again.cycles, again.code_bytes) == (result.cycles, result.code_bytes)
    assert again.elf_sha256 == result.check.elf_sha256 == result.proof.elf_sha256
    assert [(trial.name, trial.proof) for trial in result.tested] == [
        ("masked-and", "proved"),
        ("masked-and, called twice", "proved"),
    ]
    assert result.check.seed != 0
    assert set(result.check.controls) == {"masks-off", "random-vs-random"}


def test_each_change_says_why_and_the_model_is_recorded(tmp_path):
    result = harden(EXAMPLE, "ise-area", tmp_path, model="overwrite")
    text = result.assembly.read_text()
    assert "prevents: shares meet in the read buffer with the value from " in text
    assert "follow each other" not in text
    assert all(f"# leaklab: {why}" in text for change in result.changes for why in change.reasons)
    assert leaklab.check(result.manifest, "ise-area", traces=2000).model == "overwrite"


@pytest.mark.parametrize(("seed", "build"), in_turns(range(3), PROTECTED_BUILDS))
def test_shuffled_shares(tmp_path, build, seed):
    kernel = write_kernel(tmp_path, share_shuffle(seed), args=PROGRAM_ARGS, model=None)
    result = harden(kernel, build, tmp_path)
    assert leaklab.prove(result.manifest, build).verdict == "proved"


@pytest.mark.parametrize(
    ("body", "repair", "more"),
    [
        ("sltu t5, zero, t3; sltu t6, zero, t4", "follow each other", 1),
        ("sltu t5, zero, t3; sltu t6, zero, t4; li t2, 64", "moved up", 0),
        ("srl t5, t3, a1; nop; srl t5, t4, a1; nop; srl t5, t5, a1", "meet in a register", 0),
    ],
)
def test_what_is_free_comes_before_anything_is_added(tmp_path, body, repair, more):
    kernel = write_kernel(
        tmp_path, f"{BOTH_SHARES}; j 1f; 1: nop\n{body}\nj 2f; 2: {CLEAN_COPY}", model=None
    )
    result = harden(kernel, "flush", tmp_path)
    changes = [change for change in result.changes if change.source.endswith(":2")]
    assert repair in " ".join(reason for change in changes for reason in change.reasons)
    assert sum(len(change.replacement) - 1 for change in changes) == more


@pytest.mark.parametrize("build", ["ise-area", "ise-latency"])
def test_an_immediate_that_names_the_other_share_goes_to_a_register(tmp_path, build):
    kernel = write_kernel(
        tmp_path, ROTATED_BY_A_SHARE.replace("sw s5", "j 1f; 1: sw s5"), model=None
    )
    leaks = leaklab.prove(kernel).leaks
    assert any(leak.signal == "store data bus" and leak.kind == "unmasked-value" for leak in leaks)
    result = harden(kernel, build, tmp_path)
    assert result.proof.verdict == "proved"
    assert "sll t6, t3, " in result.assembly.read_text()


def test_a_dummy_division_parts_two_divisions(tmp_path):
    result = harden(CASES / "divider", "flush", tmp_path)
    assert result.proof.verdict == "proved"
    assert "shares meet in the divider" in reasons(result)


@pytest.mark.parametrize(
    "body",
    [
        "li t2, 3; mul t5, t3, t2; mulhu t6, t4, t2",
        "addi sp, sp, -16; sw t3, 0(sp); sw t4, 8(sp); sw zero, 4(sp); sw zero, 12(sp); "
        "lw t5, 1(sp); lw t6, 9(sp); addi sp, sp, 16",
        # Every register is needed afterwards, so one must wait on the stack.
        "xor t3, t3, t3; lw t3, 0(a0); or t4, t4, t4; sub t3, zero, t3; lw t5, 0(a1); "
        "xor t5, t5, t3; and t5, t4, t5; bnez a0, 1f; ecall; 1:",
    ],
    ids=["products", "misaligned", "no free register"],
)
def test_other_places_in_which_shares_meet(tmp_path, body):
    result = harden(
        write_kernel(tmp_path, f"{BOTH_SHARES}; {body}\n{CLEAN_COPY}", model=None),
        "flush",
        tmp_path,
    )
    assert result.proof.verdict == "proved"


@pytest.mark.parametrize(
    ("flaw", "says"),
    [("xor t6, t3, t4", "masking itself is flawed"), ("bltz t3, 1f; nop; nop; nop; 1:", "timing")],
)
def test_what_cannot_be_repaired_is_said(tmp_path, flaw, says):
    kernel = write_kernel(tmp_path, f"{BOTH_SHARES}\n{flaw}\n{CLEAN_COPY}")
    outcome = command("harden", kernel, "--build", "flush", "-n", "600", "-o", tmp_path / "out")
    assert outcome.code == 1
    assert says in outcome.out
    assert f"{tmp_path}/kernel.S:2: error" in outcome.out
    assert not (tmp_path / "out").exists()


def test_a_leak_of_the_hardware_is_no_flaw_of_the_masking(tmp_path):
    """Nothing is written, so each value is masked. The ALU still puts out the secret."""
    body = f"{BOTH_SHARES}\nxor zero, t3, t4\n{CLEAN_COPY}"
    result = harden(write_kernel(tmp_path, body, model=None), "flush", tmp_path)
    assert not result
    assert (result.verdict, result.manifest) == ("leak", None)
    assert "remain after every repair" in result.reason


def test_the_judge_finds_what_the_emulator_cannot(tmp_path, monkeypatch):
    """And code that has leaked is never judged again on another seed."""
    judged, attempt = [], Rounds._attempt

    def recorded(self, linked, trial):
        judged.append(linked.image.memory)
        return attempt(self, linked, trial)

    monkeypatch.setattr(Rounds, "_attempt", recorded)
    monkeypatch.setattr(
        "leaklab.kernels.rewrite.repairs.hazards.depends_on_secrets", lambda _: False
    )
    result = harden(EXAMPLE, "flush", tmp_path)
    assert result.rounds > 1
    assert len(judged) == len(set(judged))
    assert leaklab.prove(result.manifest).verdict == "proved"


def test_what_stays_undecided_in_two_calls_is_tested(tmp_path, monkeypatch):
    settle, attempt = Search._settle, Rounds._attempt

    def lost(self, linked, trial):
        monkeypatch.setattr(Search, "_settle", (lambda *_: None) if trial.is_twice else settle)
        return attempt(self, linked, trial)

    monkeypatch.setattr(Rounds, "_attempt", lost)
    once, twice = harden(EXAMPLE, "flush", tmp_path).tested
    assert (once.proof, once.probe_test) == ("proved", None)
    assert (twice.proof, twice.probe_test.verdict) == ("unknown", QUIET)


def test_without_the_prover_each_probe_is_tested_and_the_text_says_so(tmp_path):
    outcome = command("harden", MASKED_AND, "--judge", "t-test", "-n", "5k", "-o", tmp_path)
    assert outcome.code == 0
    assert "flush: no-leak-detected" in outcome.out
    assert "probes only tested, in " in outcome.out


@pytest.mark.long
@pytest.mark.parametrize("engine", ["sliced", "verilator"])
def test_code_with_a_random_path_is_protected_in_full(tmp_path, engine):
    body = f"""lw t5, 0(a1); andi t5, t5, 1; beqz t5, 1f; nop
        1: {BOTH_SHARES}; sw t3, 0(a2); sw t4, 4(a2)"""
    kernel = write_kernel(tmp_path, body, model=None)
    result = harden(kernel, "flush", tmp_path, traces=1000, engine=engine)
    assert (result.verdict, result.check.engine, result.unreached) == (QUIET, engine, ())


def test_a_wrong_kernel_is_not_hardened(tmp_path):
    kernel = write_kernel(tmp_path, CLEAN_COPY, reference="reference = lambda x: x[::-1]")
    outcome = command("harden", kernel, "-o", tmp_path / "out")
    assert outcome.code == 3
    assert "Wrong output" in outcome.out


def test_data_below_sp_is_refused(tmp_path):
    kernel = write_kernel(tmp_path, f"lw t0, 0(a0)\nsw t0, -4(sp)\n{CLEAN_COPY}")
    with pytest.raises(leaklab.InputError, match=r"below sp.*kernel.S:2"):
        harden(kernel, "flush", tmp_path)


def test_code_that_the_compiler_moved_past_a_marker_stays_tested(tmp_path):
    source = """#include "leaklab.h"
        void kernel(const volatile unsigned* x, unsigned* r, volatile unsigned* y) {
          LEAKLAB_START();
          unsigned a = x[0], b = x[1], c = ~b;
          LEAKLAB_STOP();
          y[0] = a;
          if (y != r) y[1] = c;
        }"""
    kernel = write_kernel(tmp_path, c=source, model=None)
    result = harden(kernel, "flush", tmp_path)
    text = result.assembly.read_text()
    assert text.index("leaklab_start_moved") < text.index("xori") < text.index("leaklab_stop_moved")


@pytest.mark.parametrize("build", every(2, PROTECTED_BUILDS))
def test_rewrite_protects_what_would_not_leak(tmp_path, build):
    body = """lw t0, 0(a0); lw t1, 0(a1); and t1, t0, t1; or t1, t1, t0; sw t1, 0(a2)
        lw t0, 4(a0); sw t0, 4(a2)"""
    kernel = write_kernel(tmp_path, body, reference="reference = lambda x: x")
    outcome = command(
        "rewrite", kernel, "--build", build, "-n", "5k", "-o", tmp_path / "out", "--json"
    )
    replaced = {c["instruction"]: c["replacement"] for c in outcome.json["changes"]}
    assert outcome.code == 0
    assert leaklab.check(tmp_path / "out", build, traces=5000).proof == "proved"
    assert "and t1, t0, t1" in replaced
    assert replaced["and t1, t0, t1"][0].startswith("sec.and") == (build != "flush")


def test_there_is_no_plain_build_to_rewrite(tmp_path):
    outcome = command("rewrite", EXAMPLE, "--build", "plain", "-o", tmp_path)
    assert (outcome.code, "as written" in outcome.err) == (2, True)
