"""Verdicts: each way to fire, to stay quiet, and to refuse an answer."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import leaklab
from leaklab.sim.source import SimulatedSource
from support.kernels import CLEAN_COPY, MASKED_AND, write_kernel

IDENTITY = "reference = lambda x: x"


def check(tmp_path, body, traces=20_000, options=None, **kernel):
    return leaklab.check(write_kernel(tmp_path, body, **kernel), traces=traces, **options or {})


def tamper(monkeypatch, change):
    honest = SimulatedSource.batch

    def batch(self, traces):
        return change(self.stimulus.run, traces, honest(self, traces))

    monkeypatch.setattr(SimulatedSource, "batch", batch)
    monkeypatch.setattr(SimulatedSource, "stream_size", 0)


def test_clean_code_is_quiet(tmp_path):
    result = check(tmp_path, CLEAN_COPY, reference=IDENTITY)
    assert (result.verdict, result.traces, result.leaks) == ("no-leak-detected", 20_000, ())
    assert result.max_t < result.threshold
    assert result.detectable_effect > 0
    assert result.constant_time
    assert result.traces_to_detection is None
    assert {name: control.verdict for name, control in result.controls.items()} == {
        "masks-off": "leak",
        "random-vs-random": "no-leak-detected",
    }


@pytest.mark.parametrize(
    ("code", "line", "signal"),
    [
        ("lw t3, 0(a0)\nlw zero, 0(a1)\nlw t3, 4(a0)", 3, "t3"),
        ("lw t3, 0(a0)\nlw t4, 4(a0)", 2, "read buffer"),
        ("lw t3, 0(a0); lw t5, 0(a1); lw t4, 4(a0)\nsw t3, 8(a1)\nsw t4, 4(a1)", 3, "write buffer"),
        (
            "lw t3, 0(a0); lw t5, 0(a1); lw t4, 4(a0)\nsw t3, 8(a1)\nsw t5, 4(a1)\nsw t4, 8(a1)",
            4,
            "memory word r+8",
        ),
    ],
)
@pytest.mark.parametrize("engine", ["sliced", "verilator"])
def test_each_probe_fires_and_is_named(tmp_path, code, line, signal, engine):
    body = f"{code}\nlw zero, 12(a1)\nsw zero, 12(a1)\n{CLEAN_COPY}"
    result = check(tmp_path, body, 1500, {"engine": engine})
    assert result.verdict == "leak"
    assert [(leak.source, leak.signal) for leak in result.leaks] == [
        (f"{tmp_path}/kernel.S:{line}", signal)
    ]
    assert abs(result.t[result.leaks[0].cycle]) == result.max_t
    assert result.traces_to_detection <= 300


def test_a_leak_that_the_zero_input_hides_is_found(tmp_path):
    """x ^ 0xffff has weight 16 for x = 0, the same as a random word on average."""
    body = "lw t3, 0(a0); lw t5, 0(a1); lw t4, 4(a0); li t6, 0xffff; xor t4, t4, t6\nmv t3, t4"
    body += f"\nlw zero, 0(a1)\n{CLEAN_COPY}"
    assert check(tmp_path, body, options={"fixed_inputs": 1}).t_test == "no-leak-detected"
    assert check(tmp_path, body).t_test == "leak"


def test_the_result_is_the_same_on_any_engine_and_thread_count(monkeypatch):
    monkeypatch.setattr("leaklab.sim.sliced._MAX_BLOCKS", 1)  # so that each thread gets batches
    results = [
        leaklab.check(MASKED_AND, traces=2500, seed=3, prove=False, engine=engine, jobs=jobs)
        for engine, jobs in (("sliced", 1), ("sliced", 3), ("verilator", 2))
    ]
    for result in results[1:]:
        assert replace(result, engine="sliced") == results[0]
        np.testing.assert_array_equal(result.t, results[0].t)


def test_stopping_early_counts_its_looks():
    whole, early = (leaklab.check(MASKED_AND, "flush", stop_early=stop) for stop in (False, True))
    assert early.traces == whole.traces
    assert early.threshold > whole.threshold
    leaky = leaklab.check(MASKED_AND, stop_early=True)
    assert leaky.verdict == "leak"
    assert leaky.traces < 1000


def test_too_few_traces_are_invalid():
    result = leaklab.check(MASKED_AND, "flush", traces=5)
    assert result.verdict == "invalid"
    assert "at least two in each" in result.reason


def test_a_kernel_that_ignores_its_secret_fails_the_masks_off_control(tmp_path):
    result = check(tmp_path, "sw zero, 0(a2)", reference="reference = lambda x: bytes(4)")
    assert result.verdict == "invalid"
    assert "masks-off control failed" in result.reason


def test_a_source_that_tells_the_classes_apart_fails_the_random_control(monkeypatch):
    def biased(run, traces, batch):
        return replace(batch, samples=batch.samples + batch.classes[:, None])

    tamper(monkeypatch, biased)
    result = leaklab.check(MASKED_AND, "flush", traces=2000)
    assert result.verdict == "invalid"
    assert "random-vs-random control failed" in result.reason


def test_a_crossing_that_does_not_repeat_passes_only_with_a_proof(monkeypatch):
    def fluke(run, traces, batch):
        if run == "test":
            batch.samples[:, 0] += batch.classes
        return batch

    tamper(monkeypatch, fluke)
    result = leaklab.check(MASKED_AND, "flush", traces=2000)
    assert result.verdict == "no-leak-detected"
    assert result.max_t > result.threshold
    assert result.has_caveat(leaklab.CaveatKind.SETTLED_CROSSING)
    unproved = leaklab.check(MASKED_AND, "flush", traces=2000, prove=False)
    assert (unproved.verdict, unproved.t_test) == ("invalid", "invalid")
    assert "did not confirm" in unproved.reason


def test_a_weak_leak_that_crossed_by_luck_is_confirmed_by_a_longer_run(monkeypatch):
    def weak(run, traces, batch):
        if run.startswith("test"):
            # Here t is about the root of the traces that differ: 8, then 3.2 and 6.4.
            period = 15 if run == "test" else 97
            batch.samples[:, 0] = batch.classes * (np.array(traces) % period == 0)
        return batch

    tamper(monkeypatch, weak)
    assert leaklab.check(MASKED_AND, "flush", traces=2000, fixed_inputs=1).verdict == "leak"


@pytest.mark.parametrize(
    ("body", "reference", "reason"),
    [
        (CLEAN_COPY, "reference = lambda x: x[::-1]", "the reference gives"),
        (CLEAN_COPY, "reference = lambda x: x if not any(x) else bytes(4)", "the reference gives"),
        ("lw t0, 0(a0)\nsw t0, 0(a2)", None, "the same inputs also gave"),
        ("lw t0, 0(a0)", None, "may compute nothing"),
    ],
)
def test_wrong_outputs_are_invalid(tmp_path, body, reference, reason):
    result = check(tmp_path, body, options={"fixed_inputs": 1}, reference=reference)
    assert result.verdict == "invalid"
    assert reason in result.reason


def test_a_rare_wrong_output_is_found(tmp_path):
    """Wrong only when twelve bits of the randomness are zero."""
    body = f"{CLEAN_COPY}\nsrli t1, t1, 20\nseqz t1, t1\nxor t2, t2, t1\nsw t2, 4(a2)"
    result = check(tmp_path, body, 100_000, reference=IDENTITY)
    assert result.verdict == "invalid"
    assert "(fixed class)" in result.reason


def test_no_reference_is_said(tmp_path):
    result = check(tmp_path, CLEAN_COPY)
    assert (result.verdict, result.reference_checked) == ("no-leak-detected", False)
    assert any("no reference" in note for note in result.notes)


@pytest.mark.parametrize("build", ["plain", "ise-latency"])
def test_a_branch_on_a_secret_falls_back_and_is_reported(tmp_path, build):
    body = "lw t3, 0(a0); lw t4, 4(a0); xor t3, t3, t4\nbltz t3, 1f\nnop; nop; nop; nop"
    body += f"\n1:{CLEAN_COPY}"
    result = check(tmp_path, body, 600, {"build": build}, reference=IDENTITY)
    assert (result.verdict, result.engine, result.constant_time) == ("leak", "verilator", False)
    assert (result.leaks[0].signal, result.leaks[0].source) == ("timing", f"{tmp_path}/kernel.S:2")
    assert any("kernel.S:2" in note and "Verilator" in note for note in result.notes)


def test_a_look_up_in_a_huge_table_falls_back_in_constant_time(tmp_path):
    body = f"lhu t3, 0(a1); la t4, table; add t3, t3, t4\nlbu t4, 0(t3)\n{CLEAN_COPY}"
    result = check(
        tmp_path,
        f"{body}.section .rodata; table: .zero 65536",
        1000,
        {"fixed_inputs": 1},
        reference=IDENTITY,
    )
    assert (result.verdict, result.engine) == ("no-leak-detected", "verilator")
    assert result.constant_time
    assert any("An address depends on data" in note for note in result.notes)


def test_a_held_public_input_may_steer_the_code(tmp_path):
    args = [("x", "secret", 4), ("r", "random", 16), ("y", "output", 4)]
    args.append(("turns", "public", 1, 'value = "03"'))
    body = f"lbu t3, 0(a3)\n1: addi t3, t3, -1\nbnez t3, 1b\n{CLEAN_COPY}"
    short = check(tmp_path, body, args=args)
    long = check(tmp_path, body, options={"inputs": {"turns": "09"}}, args=args)
    assert short.engine == long.engine == "sliced"
    assert short.verdict == long.verdict == "no-leak-detected"
    assert long.cycles > short.cycles


def test_memory_does_not_grow_with_the_traces():
    def peak(traces):
        tracemalloc.start()
        try:
            leaklab.check(MASKED_AND, "flush", traces=traces, jobs=1)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(100_000)
    assert peak(3_000_000) < 1.2 * peak(300_000)
