"""Long kernels. Here every kernel counts as one, and its segments have a few cycles."""

import pickle
import tracemalloc
from unittest.mock import Mock

import numpy as np
import pytest

import leaklab
from leaklab import _native
from leaklab.kernels.builds import PLAIN
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.engine import Count, Tap
from leaklab.sim.prover.limits import GIGABYTE
from leaklab.sim.prover.proof import Proof
from leaklab.sim.segments.engine import SegmentedEngine
from leaklab.sim.segments.shelf import Shelf
from leaklab.sim.simulation import Simulation
from leaklab.sim.source import Noise
from leaklab.sim.stepping import Run
from support.declassifying import CLEAR, LEAKY_COPY, SAFE_COPY, UNMASK_BIT, in_assembly
from support.engines import assert_engines_agree, assert_same
from support.kernels import CLEAN_COPY, DEFAULT_ARGS, source_of, target_of, write_kernel
from support.programs import PROGRAM_ARGS, random_program
from support.tiers import in_turns

TRACES = range(500, 530)


@pytest.fixture(autouse=True)
def short_segments(monkeypatch):
    monkeypatch.setattr("leaklab.sim.circuit.SEGMENTS_FROM", 0)
    monkeypatch.setattr("leaklab.sim.circuit.WHOLE_UP_TO", 0)
    monkeypatch.setattr("leaklab.sim.circuit.STEPS_AROUND_UNMASKING", 20)
    monkeypatch.setattr("leaklab.sim.circuit._CYCLES_PER_STEP", 20)
    monkeypatch.setattr("leaklab.sim.segments.tables.USUAL_CYCLES", 4)
    monkeypatch.setattr("leaklab.sim.stepping.STEPS_FROM", 0)


def looping(folder, seed, build, turns=40):
    program = random_program(seed, secure=build != "plain", length=25)
    return write_kernel(folder, program.replace("li t4, 2", f"li t4, {turns}"), args=PROGRAM_ARGS)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("build", "model"),
    in_turns(("plain", "ise-area", "ise-latency"), ("datapath", "values", "overwrite"), 1),
)
def test_samples_are_verilators(tmp_path, build, model, seed):
    kernel = looping(tmp_path, seed, build)
    assert len(target_of(kernel, build, model=model).specialised.segments) > 50
    assert_engines_agree(kernel, build, TRACES, model=model)


def test_weights_count(tmp_path):
    kernel = looping(tmp_path, 2, "plain", turns=3)
    assert_engines_agree(kernel, "plain", TRACES, weights={"registers": 9, "buffers": 0})


def test_taps_are_those_of_the_whole_circuit(tmp_path, monkeypatch):
    kernel, options = looping(tmp_path, 3, "ise-latency", turns=6), {"cycles": range(30, 200)}
    cut = target_of(kernel, "ise-latency", **options)
    monkeypatch.setattr("leaklab.sim.circuit.SEGMENTS_FROM", 10**9)
    whole = target_of(kernel, "ise-latency", **options)
    assert isinstance(cut.engine, SegmentedEngine)
    assert not isinstance(whole.engine, SegmentedEngine)
    taps = [Tap(sample) for sample in (160, 3, 3, 50, 51, 0)]
    for sample in range(100, 40, -7):
        probes = cut.engine.varying_probes(sample)
        assert set(probes) >= set(whole.engine.varying_probes(sample))
        taps += [Tap(sample, probe, counted) for probe in probes for counted in Count]
    first, other = (
        source_of(target, engine=target.engine.tapped(taps)).batch(TRACES).samples.astype(int)
        for target in (cut, whole)
    )
    # Either may leave out flips that happen whatever the inputs.
    flips = [tap.counted is Count.FLIPS for tap in taps]
    np.testing.assert_array_equal((first - first[0])[:, flips], (other - other[0])[:, flips])
    np.testing.assert_array_equal(first[:, :6], other[:, :6])
    assert first.std(axis=0)[6:].any()


SPILLS_A_COUNTER = """
    addi sp, sp, -16
    li t0, 30
    sec.sw t0, sp, 0, 1
1:  sec.lw t1, a0, 0, 0
    sec.sw t1, a2, 0, 0
    sec.lw t0, sp, 0, 1
    addi t0, t0, -1
    sec.sw t0, sp, 0, 1
    bnez t0, 1b
    addi sp, sp, 16
"""


def test_a_counter_under_a_memory_mask_stays_public(tmp_path):
    kernel = write_kernel(tmp_path, SPILLS_A_COUNTER)
    assert isinstance(target_of(kernel, "ise-latency").engine, SegmentedEngine)
    assert_engines_agree(kernel, "ise-latency", TRACES)


@pytest.mark.parametrize("build", ["plain", "ise-latency"])
def test_repeated_work_is_kept_once(tmp_path, build):
    body = "li t4, {}\n1: lw t0, 0(a0); lw t1, 0(a1); mul t0, t0, t1; sw t0, 0(a0)\n"
    body += "addi t4, t4, -1; bnez t4, 1b\nsw t0, 0(a2)"
    few, many = (
        target_of(write_kernel(tmp_path / str(turns), body.format(turns)), build).specialised
        for turns in (50, 200)
    )
    assert len(many.segments) > 2 * len(few.segments)
    routines = [{segment.routine for segment in circuit.segments} for circuit in (few, many)]
    assert len(routines[1]) <= len(routines[0]) + 2


LOOKS_UP = """
    li t4, 9
    lbu t0, 0(a0)
1:  andi t0, t0, 12
    add t0, t0, a1
    .rept {}
    nop
    .endr
    lw t0, 0(t0)
    addi t4, t4, -1
    bnez t4, 1b
    sw t0, 0(a2)
"""


@pytest.mark.parametrize("gap", [0, 40])
def test_look_ups_stay_on_the_sliced_engine_wherever_the_cuts_fall(tmp_path, gap):
    assert_engines_agree(write_kernel(tmp_path, LOOKS_UP.format(gap)), "plain", TRACES)


DELAY = "li t4, 30\n1: addi t4, t4, -1\nbnez t4, 1b\n"
_PARITY = "srli t5, t3, 1; xor t3, t3, t5; andi t3, t3, 1"
_MEET = "lw t5, 0(a0); lw t5, 4(a0)"


@pytest.mark.parametrize(("condition", "is_cut"), [("andi t3, t3, 1", True), (_PARITY, False)])
def test_a_branch_on_randomness_gets_one_circuit_if_a_cut_hides_it(tmp_path, condition, is_cut):
    body = f"lw t3, 4(a1)\n{condition}\n{DELAY}beqz t3, 2f\nnop\n2:{CLEAN_COPY}"
    target = target_of(write_kernel(tmp_path, body))
    assert target.path
    assert isinstance(target.engine, SegmentedEngine) == is_cut


@pytest.mark.parametrize("prove", [False, True])
@pytest.mark.parametrize(("rarely", "verdict"), [("nop", "no-leak-detected"), (_MEET, "leak")])
def test_both_ways_of_a_branch_on_randomness_are_tested(tmp_path, rarely, verdict, prove):
    branch = "lbu t3, {}(a1)\nbnez t3, 2f\n{}\n2:"
    body = DELAY + branch.format(8, "nop") + DELAY + branch.format(9, rarely) + DELAY
    body += "lw t3, 12(a1)" + CLEAN_COPY
    result = leaklab.check(write_kernel(tmp_path, body), traces=3000, prove=prove)
    assert (result.verdict, result.paths > 1) == (verdict, True)


@pytest.mark.parametrize(
    ("copy", "verdict"), [(SAFE_COPY, "no-leak-detected"), (LEAKY_COPY, "leak")]
)
def test_the_shares_of_a_declassified_bit_may_meet(tmp_path, copy, verdict):
    unmask = f"{UNMASK_BIT}\nLEAKLAB_DECLASSIFY(t0)\nsw t0, 0(a3)\n"
    kernel = in_assembly(tmp_path, f"{DELAY}{unmask}{DELAY}{CLEAR}\n{copy}")
    target = Simulation.of(find_kernel(kernel), None).target(PLAIN)
    assert isinstance(target.engine, SegmentedEngine)
    assert leaklab.check(kernel, traces=3000, prove=False).verdict == verdict


def test_a_late_branch_on_a_share_goes_to_verilator_without_one_circuit(tmp_path, monkeypatch):
    monkeypatch.delattr("leaklab.sim.circuit.specialise")
    body = f"lw t3, 0(a0)\n{DELAY}bltz t3, 2f\nnop\n2:{CLEAN_COPY}"
    assert target_of(write_kernel(tmp_path, body)).engine.name == "verilator"


def test_a_public_input_that_steers_late_needs_no_whole_circuit(tmp_path, monkeypatch):
    monkeypatch.delattr("leaklab.sim.circuit.specialise")
    args = (*DEFAULT_ARGS, ("mode", "public", 4))
    body = f"lw t3, 0(a3)\naddi t3, t3, 5\n{DELAY}bltz t3, 2f\nnop\n2:{CLEAN_COPY}"
    target = target_of(write_kernel(tmp_path, body, args=args))
    assert isinstance(target.engine, SegmentedEngine)
    assert [public.name for public in target.steering] == ["mode"]


def test_a_loop_of_look_ups_lists_each_word_once(tmp_path):
    target = target_of(write_kernel(tmp_path, LOOKS_UP.format(0)))
    run = Run(target.image, target.model, {})
    run.advance(len(target.timeline))
    assert len(run.soc.possible_accesses()) == 4


def test_a_shelf_outlives_an_interrupt_and_names_a_full_disk(monkeypatch):
    def interrupted():
        raise KeyboardInterrupt

    def code(outputs):
        nodes, none = np.zeros((1, 3), np.uint32), np.zeros((0, 2), np.uint32)
        return lambda: _native.lower_counts(nodes, none, np.zeros(outputs, np.uint32))

    shelf = Shelf()
    with pytest.raises(KeyboardInterrupt):
        shelf.number_of("first", interrupted)
    shelf.number_of("second", code(2))
    assert shelf[shelf.number_of("first", code(1))].outputs == 1
    monkeypatch.setattr("leaklab.sim.segments.shelf.MEMORY_BYTES", 0)
    monkeypatch.setattr("tempfile.mkstemp", Mock(side_effect=OSError(28, "No space left")))
    with pytest.raises(leaklab.ToolError, match=r"No space left\. Set TMPDIR"):
        shelf.number_of("third", code(3))


def test_noise_takes_little_memory_and_does_not_depend_on_the_batch():
    noise, samples = Noise(1.0, bytes(16)), np.zeros((2, 50_000), np.uint8)
    tracemalloc.start()
    noisy = noise.add(samples, range(3, 5))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50 << 20
    whole = np.random.default_rng([0, 0]).standard_normal((9000, 512), np.float32)
    np.testing.assert_array_equal(noisy[:, :9000], whole.T[3:5])


def test_code_on_disk_and_on_a_worker_gives_the_same(tmp_path, monkeypatch):
    kernel = looping(tmp_path, 4, "plain", turns=3)
    expected = source_of(target_of(kernel)).batch(TRACES)
    monkeypatch.setattr("leaklab.sim.segments.shelf.MEMORY_BYTES", 5000)
    source = source_of(target_of(kernel))
    assert_same(source.batch(TRACES), expected)
    assert_same(pickle.loads(pickle.dumps(source)).batch(TRACES), expected)


# A bit of the secret beside its inverse: the weight, and so each sample, is constant.
_BALANCED = """
    lw t3, 0(a0)
    lw t5, 8(a1)
    lw t5, 4(a0)
    andi t3, t3, 1
    andi t5, t5, 1
    slli a3, t3, 1
    or t3, t3, a3
    slli a4, t5, 1
    or t5, t5, a4
    xori t3, t3, 2
    xor t6, t3, t5
"""
CLEAN = DELAY + CLEAN_COPY + DELAY
BARE = DELAY + CLEAN_COPY + "lw t5, 12(a1)\n" + _BALANCED + DELAY


@pytest.mark.parametrize("counter_bytes", [64, 1 << 20])
@pytest.mark.parametrize(("body", "verdict"), [(CLEAN, "no-leak-detected"), (BARE, "leak")])
def test_single_probes(tmp_path, monkeypatch, body, verdict, counter_bytes):
    monkeypatch.setattr("leaklab.sim.probe_tests.segmented.COUNTER_BYTES", counter_bytes)
    result = leaklab.check(write_kernel(tmp_path, body), traces=3000, prove=False)
    assert (result.t_test, result.probe_test.verdict) == ("no-leak-detected", verdict)
    assert result.verdict == verdict
    found = [(leak.kind, leak.signal) for leak in result.leaks]
    assert found == [("unmasked-value", "t6")] * (verdict == "leak")


def test_a_value_that_rests_through_the_tested_cycles_is_seen(tmp_path):
    kernel = write_kernel(tmp_path, BARE)
    cycles = len(target_of(kernel).triggered)
    result = leaklab.check(kernel, traces=3000, prove=False, cycles=f"{cycles - 60}:{cycles}")
    assert [leak.signal for leak in result.leaks] == ["t6"]


# The address is constant only while no cut parts the XORs. Resting values must not bring one about.
_MARKS_OFTEN = f"""
    lw t3, 0(a1); lw t5, 4(a1); li t4, 40
1:  LEAKLAB_START
    addi t4, t4, -1
    LEAKLAB_STOP
    bnez t4, 1b
    xor t1, t3, t5
    {DELAY}
    xor t1, t1, t3; xor t1, t1, t5; add t1, t1, a1; lw t1, 8(t1)
    mul t1, t1, t3
    LEAKLAB_START
    {{}}
    LEAKLAB_STOP
"""


@pytest.mark.parametrize(("body", "verdict"), [(CLEAN, "no-leak-detected"), (BARE, "leak")])
def test_resting_values_move_no_cut(tmp_path, monkeypatch, body, verdict):
    monkeypatch.setattr("leaklab.sim.circuit.SEGMENTS_FROM", 2000)
    kernel = in_assembly(tmp_path, _MARKS_OFTEN.format(body), DEFAULT_ARGS)
    assert isinstance(target_of(kernel).engine, SegmentedEngine)
    assert leaklab.check(kernel, traces=3000, prove=False).verdict == verdict


# The branch is always taken, which shows only once a cut has hidden the products.
_SEEMS_TO_BRANCH = f"""
    lw t0, 0(a1); lw t1, 4(a1); lw t2, 0(a0); mul t0, t0, t1; mul t0, t0, t2
    srli t1, t0, 20; srli t0, t0, 28; andi t1, t1, 15
    {DELAY}
    add t2, t0, t1; sub t2, t2, t1; beq t2, t0, 2f; nop
2:  lw t0, 8(a1)
"""


@pytest.mark.parametrize(("body", "verdict"), [(CLEAN, "no-leak-detected"), (BARE, "leak")])
def test_segments_that_make_no_one_circuit_are_tested_unproved(tmp_path, body, verdict):
    result = leaklab.check(write_kernel(tmp_path, _SEEMS_TO_BRANCH + body), traces=3000)
    assert (result.verdict, result.proof) == (verdict, "unknown")


@pytest.mark.parametrize(("body", "proof"), [(CLEAN, "proved"), (BARE, "leak")])
def test_the_prover_gets_one_circuit_if_that_fits(tmp_path, body, proof):
    kernel = write_kernel(tmp_path, body)
    assert leaklab.check(kernel, traces=3000).proof == proof
    assert leaklab.prove(kernel, memory_limit=1e-6).verdict == "unknown"


def test_a_checkpoint_of_the_whole_circuit_serves_its_segments(tmp_path, monkeypatch):
    kernel, options = write_kernel(tmp_path, CLEAN), {"traces": 3000, "prove": False}
    with monkeypatch.context() as whole:
        whole.setattr("leaklab.sim.circuit.SEGMENTS_FROM", 10**9)
        first = leaklab.check(kernel, checkpoint=tmp_path / "sums", **options)
    files = sorted((tmp_path / "sums").iterdir())
    again = leaklab.check(kernel, checkpoint=tmp_path / "sums", **options)
    assert sorted((tmp_path / "sums").iterdir()) == files
    np.testing.assert_array_equal(again.t, first.t)


def test_harden_does_without_a_proof(tmp_path):
    kernel = write_kernel(tmp_path, f"{DELAY}{_MEET}\n{CLEAN}", model="datapath")
    result = leaklab.harden(kernel, output=tmp_path / "out", traces=3000, memory_limit=1e-6)
    assert (result.verdict, result.check.proof) == ("no-leak-detected", "unknown")
    assert leaklab.prove(tmp_path / "out").verdict == "proved"


def test_no_whole_circuit_is_made_if_the_rules_would_not_fit_beside_it(tmp_path):
    body = f"{DELAY}lw t0, 0(a0); lw t1, 0(a1); mul t0, t0, t1; sw t0, 0(a2)"
    target = target_of(write_kernel(tmp_path, body))
    gigabytes = 101 * target.specialised.size / GIGABYTE
    proof = Proof.of(target.image.kernel, memory_limit=gigabytes)
    assert proof.attempt(target, proof.limits()).reached_limit
    assert "circuit" not in vars(target)
