"""The isolated core's contract: the prover holds the rewriter and `harden`'s detector to it."""

from dataclasses import replace

import numpy as np
import pytest

import leaklab
from leaklab.kernels.builds import BUILDS
from leaklab.kernels.isa.instructions import ZERO, Instruction, Kind
from leaklab.kernels.rewrite.emulation.values import (
    CALLS,
    CLASSES,
    Sampled,
    by_class,
    depend_together,
)
from leaklab.kernels.rewrite.library.frames import Base, Frame, Known
from leaklab.kernels.rewrite.library.program import Step, store
from leaklab.kernels.rewrite.protections.twins import Twins
from leaklab.kernels.rewrite.repairs import blocks
from leaklab.kernels.rewrite.repairs.hazards import Hazard
from support.kernels import CLEAN_COPY, EXAMPLE, write_kernel
from support.programs import PROGRAM_ARGS, share_shuffle
from support.randomness import refresh
from support.tiers import every

BUILD = "ise-isolated"
# t3 and t4 get the shares of x, and t1 and t2 unrelated masks.
START = "lw t3, 0(a0); lw t1, 0(a1); lw t4, 4(a0); lw t2, 4(a1); li t5, 0; li t6, 0; j 1f; 1: nop"
END = f"nop; j 2f; 2: li t0, 0; li t1, 0; li t2, 0; sw zero, 8(a1); lw zero, 8(a1); {CLEAN_COPY}"

# Each breaks one rule, and keeps it once a nop stands for the bar.
NEIGHBOURS = [
    "xor t5, t3, t1 | xor t6, t2, t4",
    "slli t5, t4, 7; nop; and t6, t3, t1 | srli t0, t5, 1",
    "xor t3, t1, t2 | xor t5, t4, t1",
    "xor t5, t4, t1 | li t3, 0",
    "li t3, 0 | sec.xor t5, t4, t1",
    "sec.ori t5, t3, 0 | li t4, 0",
    "xor t5, t3, t1 | lw t6, 4(a0)",
    "ori t5, t3, 0 | sw t4, 8(a1)",
    "slli t5, t4, 7; nop; slli t0, a1, 1 | and t6, t3, t5",
    "sw t3, 8(a1); add t0, a1, a2 | sec.sw t4, a1, 12, 0",
]
WITHOUT_TWINS = (
    "srai t5, t3, 3; srai t5, t4, 3; sll t6, t3, a1; sll t6, t4, a1; addi t3, t3, 1; "
    "addi t3, t3, -1; mul t5, t3, a1; mul t5, t4, a1; divu t6, t3, a1; divu t6, t4, a1; "
    "lh t5, 0(a0); lh t5, 4(a0); sh t3, 8(a1); sh t4, 8(a1); "
    "sw t3, 8(a1); add t0, a1, a2; sw t4, 8(a1); mv t5, t3; li t4, 0"
)
# The core keeps part of the first share, while the second passes through the read buffer.
MISALIGNED = "sw t3, 8(a1); lw t5, 9(a1); sw t3, 0(a2); lw t6, 4(a0); sw t4, 0(a2)"


def kernel_of(folder, body, **options):
    return write_kernel(folder, f"{START}\n{body}\n{END}", model=None, **options)


@pytest.mark.parametrize("body", every(3, NEIGHBOURS))
def test_a_nop_parts_neighbours_and_harden_knows_which(tmp_path, body):
    def as_written(name, bar):
        return kernel_of(tmp_path / name, body.replace("|", bar), extra="rewrite = false")

    together, apart = as_written("together", ";"), as_written("apart", "; nop;")
    found = leaklab.prove(together, BUILD)
    assert (found.model, found.verdict) == ("glitch", "leak")
    assert {(leak.kind, leak.source[-2:]) for leak in found.leaks} == {("glitch", ":2")}
    assert leaklab.prove(apart, BUILD).verdict == "proved"
    if "sec." not in body:
        assert leaklab.prove(kernel_of(tmp_path, body.replace("|", ";")), BUILD).verdict == "proved"
    result = leaklab.harden(together, BUILD, output=tmp_path / "out", traces=2000)
    assert (result.proof.verdict, result.rounds) == ("proved", 1)


def test_the_build_meets_it_for_instructions_without_twins(tmp_path, monkeypatch):
    kernel = kernel_of(tmp_path, WITHOUT_TWINS)
    assert leaklab.prove(kernel, BUILD).verdict == "proved"
    monkeypatch.setitem(BUILDS, BUILD, replace(BUILDS[BUILD], protection=Twins))
    assert leaklab.prove(kernel, BUILD).verdict == "leak"


@pytest.mark.parametrize("write", every(2, [leaklab.harden, leaklab.rewrite]))
def test_libraries_meet_it_for_instructions_without_twins(tmp_path, write):
    result = write(kernel_of(tmp_path, WITHOUT_TWINS), BUILD, output=tmp_path / "out", traces=2000)
    assert {trial.proof for trial in result.tested} == {"proved"}


def test_the_build_clears_what_a_misaligned_load_keeps(tmp_path):
    assert leaklab.prove(kernel_of(tmp_path, MISALIGNED), BUILD).verdict == "proved"


@pytest.mark.long
def test_harden_foresees_what_a_misaligned_load_keeps(tmp_path):
    kernel = kernel_of(tmp_path, MISALIGNED)
    result = leaklab.harden(kernel, BUILD, output=tmp_path / "out", traces=2000)
    assert (bool(result), result.rounds) == (True, 1)
    assert f"prevents: {Hazard.MISALIGNED}" in (tmp_path / "out/kernel.s").read_text()


def test_a_devices_address_is_still_known_after_a_move():
    """Reordering moves values with `or`. No repair may then write a zero to the device first."""
    frame, t0, t1, t2 = Frame({ZERO: Known(Base.ZERO, 0)}), 5, 6, 7
    frame = frame.after(Step(Instruction("lui", Kind.UPPER, t0, immediate=0x80000), 0))
    for other, is_known in ((ZERO, True), (t0, False)):
        moved = frame.after(Step(Instruction("or", Kind.REGISTER, t1, other, t0), 0))
        assert moved.is_observed(Step(store(t2, 0, t1), 0)) is is_known


@pytest.mark.parametrize("seed", every(6, range(6)))
def test_shuffled_shares(tmp_path, seed):
    kernel = write_kernel(tmp_path, share_shuffle(seed), args=PROGRAM_ARGS, model=None)
    full = leaklab.prove(kernel, BUILD)
    result = leaklab.harden(kernel, BUILD, output=tmp_path / "out", traces=2000)
    assert (full.verdict, result.proof.verdict) == ("proved", "proved")
    assert result.cycles < full.cycles


def test_the_generator_adds_no_leak(tmp_path):
    kernel = refresh(tmp_path, "rand32() ^ (uint32_t)(rand64() >> 32)", model=None)
    assert leaklab.prove(kernel, BUILD).verdict == "proved"


def test_the_judge_repairs_what_the_detector_misses(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks.GlitchDetector, "meet", lambda *_, **__: False)
    result = leaklab.harden(EXAMPLE, BUILD, output=tmp_path, traces=2000)
    assert (result.check.model, result.proof.verdict) == ("glitch", "proved")
    assert result.rounds > 1


def test_values_that_depend_together():
    rng = np.random.default_rng(1)
    x, y = (by_class(rng.integers(2**32, size=CLASSES, dtype=np.uint32)) for _ in range(2))
    x0, y0, r = rng.integers(2**32, size=(3, CALLS), dtype=np.uint32)
    x1, y1 = x ^ x0, y ^ y0

    def meet(*words):
        values = [Sampled(word, is_share=True) for word in words]
        return tuple(depend_together(values, as_words=as_words) for as_words in (False, True))

    assert meet(x0, y1, r, x0 & y1) == meet(x0 & y1 ^ r, x1, y0) == (False, False)
    assert meet(x0 ^ r, x1 ^ y0, r, y0) == meet(x0 & y1, x1) == (True, True)
    assert meet(x0 << 5, x1) == (False, True)
