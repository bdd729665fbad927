"""The tests of single probes: their counts, their false alarms, and their alignment."""

import numpy as np
import pytest
from scipy import stats

import leaklab
from leaklab import _native
from leaklab._random import BLOCK, to_planes
from leaklab.tvla.bit_tests import BitStatistics, Classes, pooled_t, run_bit_test
from leaklab.tvla.design import FixedVersusRandom
from support.circuits import random_circuit
from support.kernels import CLEAN_COPY, write_kernel

SHARES = "lw t3, 0(a0); lw t5, 0(a1); lw t4, 4(a0); lw t5, 4(a1)\n"
DELAY = "andi t5, t5, 7; 1: addi t5, t5, -1; bgez t5, 1b\n"
BARE_BIT = "andi s2, t3, 1; andi s3, t4, 1\nxor s2, s2, s3; xor s2, s2, s3\n"
MASKED_BIT = "andi s2, t3, 1; andi s3, t4, 1\nxori s2, s2, 1\n"


def check(tmp_path, body, **options):
    return leaklab.check(write_kernel(tmp_path, f"{body}{CLEAN_COPY}"), traces=300, **options)


@pytest.mark.parametrize("seed", range(3))
def test_bits_are_counted_as_numpy_does(seed, vector_path):
    circuit, rng = random_circuit(seed), np.random.default_rng(seed)
    nodes = circuit.table()
    inputs = rng.integers(256, size=(2 * BLOCK, 64), dtype=np.uint8)
    bits = np.unpackbits(inputs, axis=1, bitorder="little").T
    values = [np.zeros(2 * BLOCK, np.uint8)]
    for kind, a, b in nodes[1:].tolist():
        x, y = (0, 0) if kind == 1 else (values[a // 2] ^ a & 1, values[b // 2] ^ b & 1)
        values.append(bits[a] if kind == 1 else x & y if kind == 2 else x ^ y)
    pairs = rng.integers(2 * len(nodes), size=(300, 2), dtype=np.uint32)
    pairs = pairs[np.argsort(pairs.max(axis=1))]
    ones = np.zeros(len(pairs), np.uint64)
    _native.lower_counts(nodes, pairs, np.zeros(0, np.uint32)).count(to_planes(inputs), ones)
    expected = np.array([(values[a // 2] ^ values[b // 2]).sum() for a, b in pairs])
    assert ((ones == expected) | (ones == 2 * BLOCK - expected)).all()


def test_t_is_the_root_of_pearsons_statistic():
    ones = np.array([40]), np.array([70])
    table = [[40, 160], [70, 130]]
    (t,) = pooled_t(ones, ones, (200, 200))
    assert t**2 == pytest.approx(stats.chi2_contingency(table, correction=False).statistic)


@pytest.mark.parametrize("chance", [0.5, 0.02, 0.001])
def test_rare_bits_raise_no_more_alarms_than_a_gaussian(chance):
    ones = tuple(np.random.default_rng(0).binomial(512, chance, (2, 1_000_000)))
    assert (np.abs(pooled_t(ones, ones, (512, 512))) > 4).mean() < 1.5 * 2 * stats.norm.sf(4)


@pytest.mark.parametrize(
    ("later", "confirmed"), [([5.0], True), ([1.0, 5.0], True), ([1.0, -5.0], False)]
)
def test_a_weak_crossing_needs_another_of_its_sign(later, confirmed):
    peaks = iter([6.0, *later])

    def count(classes):
        found = BitStatistics(len(classes) * classes.traces, 1000, 1000)
        found.add(np.array([0.0, next(peaks)]), lambda at: at[:, None].astype(np.uint64))
        return found

    trial = run_bit_test(count, Classes(FixedVersusRandom({"x": 1}), BLOCK), 1).trial
    assert (trial.found_leak, trial.is_doubtful) == (confirmed, not confirmed)


def test_what_the_prover_leaves_is_tested(tmp_path, monkeypatch):
    monkeypatch.setattr("leaklab.sim.prover.search.Search._settle", lambda *_: None)
    sound = check(tmp_path / "sound", SHARES + MASKED_BIT)
    flawed = check(tmp_path / "flawed", SHARES + BARE_BIT)
    assert (sound.verdict, sound.proof, sound.probes_proved) == ("no-leak-detected", "unknown", 0)
    assert sound.probe_test.probes == sound.proof_result.probes_undecided > 0
    assert (flawed.verdict, flawed.t_test) == ("leak", "no-leak-detected")


def test_a_checks_proof_does_not_depend_on_the_clock(tmp_path, monkeypatch):
    monkeypatch.setattr("leaklab.sim.prover.diagrams._CAPACITY", 20_000)
    body = f"{SHARES}lw t5, 0(a1); mul s2, t3, t5; li s3, 0; mul s3, s3, s3\n"
    body += "lw t6, 4(a1); xor s3, t4, t6\n"
    body += "mulhu s4, s2, s3; and s4, s4, t6\n"
    first = check(tmp_path, body)
    ticks = iter(range(0, 10**12, 10**4))
    monkeypatch.setattr("leaklab.sim.prover.limits.time.monotonic", lambda: next(ticks))
    assert check(tmp_path, body).proof_result == first.proof_result
    assert first.proof_result.probes_undecided > 0


def aligned(tmp_path, body, **options):
    """The sliced engine would take each path by itself."""
    return check(tmp_path, body, engine="verilator", **options)


def test_sound_code_with_a_random_delay_passes(tmp_path):
    result = aligned(tmp_path, SHARES + DELAY + MASKED_BIT)
    assert (result.verdict, result.constant_time) == ("no-leak-detected", False)


def test_a_helper_that_also_serves_the_delay_is_aligned_by_its_call(tmp_path):
    body = f"""{SHARES}andi t5, t5, 15; li s2, 0; li s3, 0; j 1f
        helper: xor s2, s2, s3; xor s2, s2, s3; jr t6
        1: jal t6, helper; addi t5, t5, -1; bgez t5, 1b
        andi s2, t3, 1; andi s3, t4, 1; jal t6, helper\n"""
    result = aligned(tmp_path, body)
    assert (result.verdict, result.leaks[0].source) == ("leak", f"{tmp_path}/kernel.S:3")


def test_shares_in_a_loop_of_varying_length_cannot_be_aligned(tmp_path):
    result = aligned(
        tmp_path, f"{SHARES}andi t5, t5, 3\n1: mv s2, t3\naddi t5, t5, -1; bgez t5, 1b\n"
    )
    assert result.verdict == "invalid"
    assert "cannot be aligned" in result.reason
    assert "kernel.S:3" in result.reason


@pytest.mark.parametrize(("one_in", "verdict"), [(4, "no-leak-detected"), (64, "invalid")])
def test_a_rare_path_gets_more_traces_or_no_pass(tmp_path, one_in, verdict):
    result = aligned(tmp_path, f"{SHARES}andi t5, t5, {one_in - 1}; bnez t5, 1f\nmv s2, t3\n1:")
    assert result.verdict == verdict
    assert result.probe_test.traces > 6 * BLOCK


@pytest.mark.parametrize(
    ("between", "verdict"), [("nop", "leak"), ("li s2, 0", "no-leak-detected")]
)
def test_a_rare_path_is_not_diluted_once_the_paths_join(tmp_path, between, verdict):
    """Only a delay of zero lets one share overwrite the other. Without shares, it may be rare."""
    delay = "andi t5, t5, 15; beqz t5, 2f; 1: li s2, 0; addi t5, t5, -1; bnez t5, 1b; 2:"
    body = f"{SHARES}mv s2, t3; {between}; {delay} mv s2, t4\n"
    result = aligned(tmp_path, body, fixed_inputs=1)
    assert (result.verdict, result.probe_test.traces > 3 * BLOCK) == (verdict, verdict == "leak")


@pytest.mark.parametrize("engine", ["sliced", "verilator"])
def test_rejection_of_a_zero_mask_survives_the_masks_off_control(tmp_path, engine):
    result = check(
        tmp_path, "mv t6, a1; 1: lw t5, 0(t6); addi t6, t6, 4; beqz t5, 1b\n", engine=engine
    )
    assert [control.verdict for control in result.controls.values()] == ["leak", "no-leak-detected"]
    assert result if engine == "sliced" else "no trace went the other way" in result.reason


@pytest.mark.parametrize(
    ("counter", "verdict"),
    [
        ("lw t5, 8(a1); andi t5, t5, 1", "no-leak-detected"),
        ("xor t5, t3, t3", "no-leak-detected"),
        ("andi t5, t3, 1", "leak"),
    ],
)
def test_only_a_share_makes_timing_secret(tmp_path, counter, verdict):
    """A store at an address that varies does not make a share of all memory."""
    scatter = "andi t5, t5, 4; add t5, t5, sp; sw t3, -8(t5)"
    body = f"{SHARES}{scatter}; {counter}; beqz t5, 1f; nop; 1:"
    assert (
        check(tmp_path, body, engine="verilator", model="values", fixed_inputs=1).verdict == verdict
    )


@pytest.mark.parametrize("options", [{"prove": False}, {"engine": "verilator"}])
@pytest.mark.parametrize(("before", "verdict"), [("", "leak"), ("li s2, 0", "no-leak-detected")])
def test_a_value_at_rest_between_the_markers(tmp_path, options, before, verdict):
    body = f"{SHARES}xor s2, t3, t4; {before}\nfirst:\n{CLEAN_COPY}\nlast: li s2, 0"
    kernel = write_kernel(tmp_path, body, extra='start = "first"\nstop = "last"')
    assert leaklab.check(kernel, traces=300, **options).verdict == verdict
