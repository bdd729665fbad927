"""The lab's central test: both engines give the same samples, however they are asked."""

import numpy as np
import pytest

from leaklab import _native
from leaklab.sim.engine import Tap
from support.cli import leaklab, leaklab_process
from support.engines import assert_engines_agree, assert_same
from support.kernels import BUILDS, MASKED_AND, source_of, target_of, write_kernel
from support.programs import PROGRAM_ARGS, random_program
from support.tiers import every


@pytest.mark.parametrize("build", every(2, BUILDS[::-1]))
def test_aes(build):
    assert_engines_agree("aes128", build, range(500, 524))


@pytest.mark.parametrize("seed", range(3))
def test_random_programs_on_every_build(tmp_path, seed):
    kernel = write_kernel(tmp_path, random_program(seed), args=PROGRAM_ARGS)
    plain, *rewritten = (assert_engines_agree(kernel, build, range(130)) for build in BUILDS)
    for batch in rewritten:
        np.testing.assert_array_equal(batch.outputs["y"], plain.outputs["y"])


@pytest.mark.parametrize("build", ["ise-area", "ise-latency"])
@pytest.mark.parametrize("seed", range(10, 12))
def test_random_programs_with_secure_instructions(tmp_path, build, seed):
    kernel = write_kernel(tmp_path, random_program(seed, secure=True), args=PROGRAM_ARGS)
    assert_engines_agree(kernel, build, range(130))


@pytest.mark.parametrize("engine", ["sliced", "verilator"])
def test_a_sample_counts_the_flipped_bits(tmp_path, engine):
    """Against a count by hand, so that the engines cannot be wrong together."""
    body = "lw t3, 0(a0)\nlw t3, 4(a0)\nsw t3, 0(a1)\nsw zero, 0(a1)"
    kernel = write_kernel(tmp_path, body, args=[("x", "secret", 8), ("y", "output", 4)], shares=1)
    batch = source_of(target_of(kernel, engine=engine)).batch(range(200))
    first, second = batch.inputs["x"][:, :4], batch.inputs["x"][:, 4:]

    def weight(words):
        return np.unpackbits(words, axis=1).sum(axis=1).astype(int)

    # The read buffer and then t3, twice; then the memory word with the write buffer, twice.
    expected = np.column_stack(
        [weight(first)] * 2 + [weight(first ^ second)] * 2 + [2 * weight(second)] * 2
    )
    varying = batch.samples[:, batch.samples.std(axis=0) > 0].astype(int)
    np.testing.assert_array_equal(varying - varying[0], expected - expected[0])


def test_batch_size_does_not_matter():
    source = source_of(target_of(MASKED_AND))
    whole = source.batch(range(3000))
    for part in (range(1), range(511, 513), range(1024, 1536), range(700, 2999)):
        np.testing.assert_array_equal(source.batch(part).samples, whole.samples[part])


def test_the_seed_matters():
    target = target_of(MASKED_AND)
    first, other = (source_of(target, seed).batch(range(64)).samples for seed in (1, 2))
    assert (first != other).any()


def test_vector_width_does_not_matter(tmp_path, vector_path):
    kernel = write_kernel(tmp_path, random_program(0), args=PROGRAM_ARGS)
    source = source_of(target_of(kernel, "ise-latency"))
    batch = source.batch(range(1024))
    _native.use_vector_path("portable")
    assert_same(batch, source.batch(range(1024)))


def test_a_variable_forces_each_vector_path():
    check = ("check", MASKED_AND, "-n", 3000, "--order", 3, "--window", 0, "--json")
    expected = leaklab(*check).json
    for path in _native.vector_paths():
        assert leaklab_process(*check, LEAKLAB_VECTOR_PATH=path).json == expected
    doctor = leaklab_process("doctor", "--json", LEAKLAB_VECTOR_PATH="portable")
    assert doctor.json["vector_path"] == "portable"
    refused = leaklab_process(*check, LEAKLAB_VECTOR_PATH="neon")
    assert (refused.code, "this processor runs portable" in refused.err) == (2, True)


def test_samples_past_a_byte():
    """Bounds over 255 switch the evaluator to 16-bit samples."""
    inputs, count = 8, 1000
    nodes = np.array([(0, 0, 0), *((1, number, 0) for number in range(inputs))], np.uint32)
    flips = np.array([(0, 2 * (1 + i % inputs), i // 20) for i in range(count)], np.uint32)
    samples = np.array([(count, 300)], np.uint32)
    code = _native.LoweredCircuit(
        nodes, flips, samples, np.zeros(0, np.uint32), np.ones(50, np.uint32)
    )
    planes = np.zeros((1, inputs, 64), np.uint8)
    planes[0, :3] = 0xFF
    out = np.empty((1, 512), np.uint16)
    code.evaluate(planes, out, np.empty((1, 0, 64), np.uint8))
    assert code.largest_sample == 1300
    assert set(out.ravel()) == {300 + 3 * count // inputs}


def test_probes_add_up_to_the_sample():
    differences = []
    for engine in ("sliced", "verilator"):
        target = target_of(MASKED_AND, engine=engine)
        store = int(np.flatnonzero(target.triggered.writes)[1])
        probes = target_of(MASKED_AND).engine.varying_probes(store)
        taps = [Tap(store), *(Tap(store, probe) for probe in probes)]
        samples = source_of(target, engine=target.engine.tapped(taps)).batch(range(64)).samples
        np.testing.assert_array_equal(
            samples[:, 0], source_of(target).batch(range(64)).samples[:, store]
        )
        differences.append(samples.astype(int) - samples[0])
    assert len(probes) == 2
    np.testing.assert_array_equal(*differences)
    np.testing.assert_array_equal(differences[0][:, 0], differences[0][:, 1:].sum(axis=1))
