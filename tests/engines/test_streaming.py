"""Samples that go straight into the sums give what stored samples give."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leaklab
from leaklab import _native
from leaklab._batch import TraceBatch
from leaklab.analysis.moments import Moments
from leaklab.analysis.sums import ClassSums
from support.kernels import MASKED_AND, source_of, target_of, write_kernel
from support.programs import PROGRAM_ARGS, random_program


@pytest.mark.parametrize("model", ["overwrite", "datapath"])
@pytest.mark.parametrize("traces", [range(3000), range(2100, 2101), range(2500, 4100)])
def test_streamed_sums_equal_those_of_the_batch(tmp_path, vector_path, model, traces):
    kernel = write_kernel(tmp_path, random_program(0), args=PROGRAM_ARGS)
    source = source_of(target_of(kernel, "ise-latency", model=model))
    sums, batch = ClassSums(5), source.batch(traces)
    streamed = source.stream(traces, sums.sink)
    np.testing.assert_equal(dict(streamed.outputs), dict(batch.outputs))
    for number in range(5):
        members = batch.samples[batch.classes == number].astype(np.uint64)
        assert sums.counts[number] == len(members)
        np.testing.assert_array_equal(sums._sums[number], members.sum(axis=0))
        np.testing.assert_array_equal(sums._squares[number], (members**2).sum(axis=0))


@given(
    order=st.integers(1, 4),
    dtype=st.sampled_from([np.uint8, np.uint16]),
    level=st.floats(0, 1),
    traces=st.integers(2, 1500),
    seed=st.integers(0, 1000),
)
def test_powers_are_right_and_alike_on_every_path(order, dtype, level, traces, seed):
    """The spreads lie on both sides of each limit of the 16-bit multiplications."""
    rng, top = np.random.default_rng(seed), np.iinfo(dtype).max
    spreads = np.array([0, 1, 6, 12, 15, 25, 31, 32, 33, 45, 100, 181, 183, 1023, 1030, 40_000])
    noise = np.hstack(
        [
            rng.uniform(-1, 1, (traces, len(spreads))) * spreads,
            rng.choice([-1, 1], (traces, len(spreads))) * spreads,
            rng.choice([-1, 0, 1], (traces, len(spreads)), p=[0.01, 0.98, 0.01]) * spreads,
        ]
    )
    samples = np.clip(level * top + noise, 0, top).astype(dtype)
    classes = rng.integers(2, size=traces).astype(np.uint8)
    classes[:2] = 0, 1
    results, before = [], _native.vector_path()
    for path in _native.vector_paths():
        _native.use_vector_path(path)
        moments = Moments(2, order)
        moments.sink(classes, 0, samples.shape[1]).pour(np.ascontiguousarray(samples.T))
        results.append(np.array(moments.central()))
    _native.use_vector_path(before)
    for other in results[1:]:
        np.testing.assert_array_equal(results[0], other)
    for number in range(2):
        members = samples[classes == number].astype(np.longdouble)
        distances = members - members.mean(axis=0)
        for power in range(2, 2 * order + 1):
            error = results[0][power, number] - (distances**power).mean(axis=0)
            assert (abs(error) <= 1e-10 * (abs(distances) ** power).mean(axis=0)).all()


@pytest.mark.parametrize("order", [1, 3])
def test_bytes_may_follow_wider_samples(vector_path, order):
    classes, moments = np.zeros(512, np.uint8), Moments(1, order)
    for rows in (np.full((4, 512), 65_535, np.uint16), np.ones((4, 512), np.uint8)):
        moments.sink(classes, 0, 4).pour(rows)
    np.testing.assert_allclose(moments.central()[2], 32_767**2)


def test_sums_are_exact_at_ten_billion_traces():
    """The worst case: samples at both ends of 16 bits, whose squares wrap around 2^64."""
    samples = np.array([[0, 65535, 65534], [65535, 65535, 65535]] * 5, np.uint16)
    sums = ClassSums(1)
    sums.add(TraceBatch(0, samples, np.zeros(10, np.uint8)))
    for _ in range(30):
        sums.merge(sums)
    count = int(sums.counts[0])
    assert count > 10**10
    means, variances = sums.means_and_variances()
    np.testing.assert_array_equal(means[0], [32767.5, 65535, 65534.5])
    expected = np.array([32767.5**2, 0, 0.25]) * count / (count - 1)
    np.testing.assert_allclose(variances[0], expected, rtol=1e-14)


def test_a_window_that_ends_early_has_the_samples_of_the_whole():
    """It makes only the randomness that it reads, and takes few traces to their outputs."""
    whole, early = (target_of("aes128", cycles=cycles) for cycles in (None, range(1500, 3000)))
    traces, sums = range(8192, 9216), [ClassSums(5), ClassSums(5)]
    assert source_of(whole).stream(traces, sums[0].sink).outputs
    assert not source_of(early).stream(traces, sums[1].sink).outputs
    assert source_of(early).stream(range(600), ClassSums(5).sink).outputs
    np.testing.assert_array_equal(sums[0]._squares[:, 1500:3000], sums[1]._squares)
    assert replace(source_of(early), noise=object()).stream_size == 0


@pytest.mark.parametrize("engine", ["sliced", "verilator"])
def test_cycles_chooses_what_is_tested_and_says_so(engine):
    whole = leaklab.check(MASKED_AND, traces=800, engine=engine)
    first = min(leak.cycle for leak in whole.leaks)
    before, after = (
        leaklab.check(MASKED_AND, traces=800, engine=engine, cycles=cycles)
        for cycles in ((0, first), f"{first}:")
    )
    assert (before.verdict, after.verdict) == ("no-leak-detected", "leak")
    np.testing.assert_array_equal(np.concatenate([before.t, after.t]), whole.t)
    assert f"Only {first} of {whole.cycles} cycles" in " ".join(before.notes)
    assert {leak.source for leak in after.leaks} == {leak.source for leak in whole.leaks}


@pytest.mark.parametrize(
    ("cycles", "message"), [("5:5", "is empty"), ("900:", "has only"), ("first", "START:STOP")]
)
def test_bad_cycles(cycles, message):
    with pytest.raises(leaklab.InputError, match=message):
        leaklab.check(MASKED_AND, cycles=cycles)


def test_traces_may_end_before_the_cycles_start():
    """Zero needs no folding, and returns first."""
    result = leaklab.check("mod3", model="overwrite", cycles="40:", traces=300)
    assert (result.verdict, result.constant_time) == ("leak", False)
