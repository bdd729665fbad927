"""`harden` and `rewrite` on the fence core."""

import pytest

import leaklab
from support.cli import leaklab as command
from support.fence import MEETINGS, meeting_kernel
from support.firmware.ciphers import wrong_answers
from support.kernels import CLEAN_COPY, EXAMPLE, write_kernel
from support.programs import PROGRAM_ARGS, share_shuffle
from support.tiers import every


def harden(kernel, folder, build="fence", **options):
    return leaklab.harden(kernel, build, output=folder / build, traces=2000, jobs=1, **options)


def replacements(result, line):
    changes = (change for change in result.changes if change.source.endswith(f":{line}"))
    return [text for change in changes for text in change.replacement]


def test_the_core_stands_for_its_build_and_both_calls_are_proved(tmp_path):
    outcome = command("harden", EXAMPLE, "--core", "fence", "-n", "2k", "-o", tmp_path, "--json")
    assert outcome.code == 0
    assert [trial["proof"] for trial in outcome.json["tested"]] == ["proved", "proved"]
    again = leaklab.check(tmp_path, "fence", traces=2000, jobs=1)
    assert (again.model, again.proof, again.reference_checked) == ("datapath", "proved", True)
    assert (again.core, again.rewritten, again.left_behind, again.lint) == ("fence", False, (), ())
    assert "lw zero" not in (tmp_path / "kernel.s").read_text()


@pytest.mark.parametrize("name", every(2, list(MEETINGS)[1:]))
def test_each_meeting_gets_a_fence_which_is_faster_than_a_flush(name, tmp_path):
    kernel = meeting_kernel(tmp_path, name, "j 1f; 1:")
    fenced, flushed = (harden(kernel, tmp_path, build) for build in ("fence", "flush"))
    assert [trial.proof for trial in fenced.tested] == ["proved", "proved"]
    added, _ = replacements(fenced, 3)
    assert added.startswith("fence.leak") and name in added
    assert fenced.cycles < flushed.cycles


def test_one_fence_serves_the_register_and_the_buffer(tmp_path):
    body = f"lw t3, 0(a0); sw t3, 0(a2); j 1f\n1: lw t3, 4(a0); j 2f\n2: sw t3, 4(a2); {CLEAN_COPY}"
    added, load, *_ = replacements(harden(write_kernel(tmp_path, body), tmp_path), 2)
    assert (added, load) == ("fence.leak t3, read_buffer, write_buffer, address", "lw t3, 4(a0)")


@pytest.mark.parametrize(
    ("between", "fences"),
    [("li t6, 0", ["fence.leak t6, read_buffer"]), ("li t6, 0; lw t5, 0(a0)", [])],
)
def test_a_cleared_register_flushes_for_free_unless_a_load_follows(between, fences, tmp_path):
    body = f"lw t3, 0(a0); j 1f\n1: {between}\nlw t4, 4(a0); j 2f\n2: {CLEAN_COPY}"
    result = harden(write_kernel(tmp_path, body), tmp_path)
    assert result.proof.verdict == "proved"
    assert [text for text in replacements(result, 2) if "fence" in text] == fences
    assert any("fence" in text for text in replacements(result, 3)) == (not fences)


def test_what_needs_no_fence_gets_the_short_instruction(tmp_path):
    result = harden(meeting_kernel(tmp_path, "destination", "j 1f; 1:"), tmp_path)
    assert result.proof.verdict == "proved"
    assert not any("fence" in text for text in replacements(result, 3))


@pytest.mark.parametrize("seed", every(4, range(4)))
def test_shuffled_shares(seed, tmp_path):
    kernel = write_kernel(tmp_path, share_shuffle(seed), args=PROGRAM_ARGS, model=None)
    assert leaklab.prove(harden(kernel, tmp_path).manifest, "fence", jobs=1).verdict == "proved"


def test_rewrite_fences_what_would_not_leak_and_fences_by_hand_stay(tmp_path):
    body = f'.include "fence.inc"; fence.leak zero, divider; j 1f; 1: {CLEAN_COPY}'
    kernel = write_kernel(tmp_path, body, reference="reference = lambda x: x")
    result = leaklab.rewrite(kernel, "fence", output=tmp_path / "out", traces=2000, jobs=1)
    assert [trial.proof for trial in result.tested] == ["proved", "proved"]
    assert "fence.leak zero, divider\n" in result.assembly.read_text()
    assert replacements(result, 4)[0].startswith("fence.leak")


@pytest.mark.long
def test_a_hardened_cipher_gives_its_answers_under_interrupts(tmp_path):
    result = harden("gimli", tmp_path)
    wrong, _, interrupts = wrong_answers("gimli", "fence", result.assembly, tmp_path / "firmware")
    assert (wrong, interrupts > 10) == (0, True)
