"""The datapath and gates models, weights and noise."""

import numpy as np
import pytest
from scipy import stats

import leaklab
from leaklab.core.configs import BASE
from leaklab.sim.hardware import load_netlist
from leaklab.sim.models import find_model
from support.engines import assert_engines_agree
from support.kernels import CLEAN_COPY, MASKED_AND, source_of, target_of, write_kernel
from support.programs import PROGRAM_ARGS, random_program
from support.tiers import case

# Both shares sit in registers, and were loaded without meeting.
LOAD_SHARES = "lw t3, 0(a0); nop; lw t5, 0(a1); nop; lw t4, 4(a0); nop; lw zero, 4(a1); nop"
SPACED_COPY = CLEAN_COPY.replace("\n", "\nnop\n")


# benchmarks/results_models.py compares the other cores, whose models take too long to build here.
# Without the long case, test_identity.py holds `gates` to samples on which both engines agreed.
@pytest.mark.parametrize(
    ("model", "build"),
    [("datapath", "plain"), ("datapath", "ise-latency"), case("gates", "plain", long=True)],
)
def test_the_engines_agree(tmp_path, model, build):
    for seed in (0, 1):
        program = random_program(seed, secure=build != "plain")
        kernel = write_kernel(tmp_path / str(seed), program, args=PROGRAM_ARGS)
        assert_engines_agree(kernel, build, range(505, 520), model=model)


def samples_of(**model):
    return source_of(target_of(MASKED_AND, **model)).batch(range(600)).samples.astype(float)


def test_each_model_adds_to_the_one_before():
    overwrite, datapath, gates = (samples_of(model=m) for m in ("overwrite", "datapath", "gates"))
    assert (datapath >= overwrite).all()
    assert (gates > datapath).all()
    np.testing.assert_array_equal(samples_of(model="datapath", weights={"datapath": 0}), overwrite)
    np.testing.assert_array_equal(samples_of(model="gates", weights={"logic": 0}), datapath)


def test_gates_probes_nearly_every_gate():
    datapath, gates = (
        load_netlist(BASE, find_model(name).probes(BASE)) for name in ("datapath", "gates")
    )
    added = len(gates.ports["probes_o"]) - len(datapath.ports["probes_o"])
    enables = np.count_nonzero(gates.flip_flops[:, 2] != 1)  # which only glitches count
    assert added == pytest.approx(np.count_nonzero(gates.gates[:, 0]) - enables, abs=100)


def test_shares_in_a_row_leak_on_the_data_path_only(tmp_path):
    def verdicts(between):
        body = f"{LOAD_SHARES}\nor s2, t3, zero\n{between}\nor s3, t4, zero\n{SPACED_COPY}"
        kernel = write_kernel(tmp_path, body)
        return [leaklab.check(kernel, model=m, traces=20_000) for m in ("overwrite", "datapath")]

    overwrite, datapath = verdicts("")
    assert (overwrite.verdict, datapath.verdict) == ("no-leak-detected", "leak")
    assert {leak.signal for leak in datapath.leaks} == {
        "read port A",
        "ALU operand A",
        "ALU result",
        "write-back bus",
    }
    for leak in datapath.leaks:
        assert leak.kind == "bus-transition"
        assert (leak.source_text, leak.earlier.source_text) == (
            "or s3, t4, zero",
            "or s2, t3, zero",
        )
    assert [result.verdict for result in verdicts("nop")] == ["no-leak-detected"] * 2


def test_an_immediate_that_names_a_register_leaks_it(tmp_path):
    """29 is t4, which read port B fetches although the instruction has no use for it."""
    body = f"{LOAD_SHARES}\nor s2, zero, t3\nori s3, zero, 29\n{SPACED_COPY}"
    result = leaklab.check(write_kernel(tmp_path, body), model="datapath", traces=5000)
    assert "read port B" in {leak.signal for leak in result.leaks}


def test_idle_logic_leaks_under_gates_only(tmp_path):
    """The adder and the multiplier work on both read ports, whatever the instruction."""
    kernel = write_kernel(tmp_path, f"{LOAD_SHARES}\nandi s2, t3, 29\n{SPACED_COPY}")
    assert leaklab.check(kernel, model="datapath", traces=20_000).t_test == "no-leak-detected"
    leaks = leaklab.check(kernel, model="gates", traces=20_000).leaks
    assert ("logic nets", "andi s2, t3, 29") in {(leak.signal, leak.source_text) for leak in leaks}


def test_gates_can_be_quiet(tmp_path):
    body = "lw t0, 0(a0)\nnop\nsw t0, 0(a2)\nnop\nli t0, 0\nnop"
    body += "\nlw zero, 0(a1)\nnop\nsw zero, 4(a2)\nnop\nlw t0, 4(a0)\nnop\nsw t0, 4(a2)\nnop"
    result = leaklab.check(write_kernel(tmp_path, body), model="gates", traces=20_000)
    assert result.verdict == "no-leak-detected"


def test_weights_are_linear_and_the_same_on_both_engines():
    groups = ("registers", "memory", "buffers", "pipeline")
    alone = {group: samples_of(weights={g: int(g == group) for g in groups}) for group in groups}
    weights = {"registers": 3, "memory": 16, "buffers": 0}
    batch = assert_engines_agree(MASKED_AND, "plain", range(600), weights=weights)
    assert all(samples.any() for samples in alone.values())
    np.testing.assert_array_equal(batch.samples, sum(weights.get(g, 1) * alone[g] for g in groups))


def test_a_result_names_its_weights():
    result = leaklab.check(MASKED_AND, weights={"buffers": 0}, traces=5000)
    assert result.weights == {"buffers": 0}
    assert {leak.group for leak in result.leaks} == {"registers"}


def test_noise_is_gaussian_and_belongs_to_its_trace():
    noisy = assert_engines_agree(MASKED_AND, "plain", range(600), noise=2.5).samples
    assert stats.kstest((noisy - samples_of()).ravel(), "norm", args=(0, 2.5)).pvalue > 1e-4
    part = source_of(target_of(MASKED_AND, noise=2.5)).batch(range(500, 530)).samples
    np.testing.assert_array_equal(part, noisy[500:530])


def test_noise_delays_detection_and_raises_no_alarm():
    clean, noisy = (leaklab.check(MASKED_AND, noise=sigma) for sigma in (0, 60))
    assert (noisy.verdict, noisy.noise) == ("leak", 60)
    assert noisy.traces_to_detection > 10 * clean.traces_to_detection
    assert leaklab.check(MASKED_AND, "flush", noise=3).verdict == "no-leak-detected"
