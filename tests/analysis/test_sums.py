import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaklab._batch import TraceBatch
from leaklab.analysis.sums import ClassSums


def sums_of(samples, classes, count):
    sums = ClassSums(count)
    sums.add(TraceBatch(0, samples, classes))
    return sums


def assert_moments(sums, samples, classes):
    means, variances = sums.means_and_variances()
    for label, count in enumerate(sums.counts):
        members = samples[classes == label].astype(float)
        assert count == len(members)
        np.testing.assert_allclose(means[label], members.mean(axis=0), rtol=1e-13)
        np.testing.assert_allclose(variances[label], members.var(axis=0, ddof=1), rtol=1e-10)


@given(
    seed=st.integers(0, 2**32),
    dtype=st.sampled_from([np.uint8, np.uint16]),
    order=st.sampled_from("CF"),
    count=st.sampled_from([2, 2, 3, 11]),
    traces=st.sampled_from([200, 512, 1024, 1300]),
    spread=st.sampled_from([0, 3, 31, 32, 63, 64, 128, 512, 1024, 70_000]),
)
def test_against_numpy(vector_path, seed, dtype, order, count, traces, spread):
    rng = np.random.default_rng(seed)
    top = np.iinfo(dtype).max
    centres = [0, 20, top - 20, top, *rng.integers(0, top, 6)]
    values = centres + rng.integers(-spread, spread + 1, (traces, len(centres)))
    samples = np.clip(values, 0, top).astype(dtype, order=order)
    classes = rng.permutation(np.arange(traces) % count).astype(np.uint8)
    assert_moments(sums_of(samples, classes, count), samples, classes)


@given(seed=st.integers(0, 2**32))
def test_merging_is_exact_in_any_order(seed):
    rng = np.random.default_rng(seed)
    samples = rng.integers(0, 65536, (900, 5)).astype(np.uint16)
    classes = rng.integers(0, 3, 900).astype(np.uint8)
    total = ClassSums(3)
    for part in np.split(rng.permutation(900), np.sort(rng.integers(0, 900, 4))):
        total.merge(sums_of(samples[part], classes[part], 3))
    np.testing.assert_array_equal(
        total.means_and_variances(), sums_of(samples, classes, 3).means_and_variances()
    )


def test_short_traces_end_in_zeros():
    samples = np.random.default_rng(0).integers(1, 200, (40, 6)).astype(np.uint8)
    samples[:20, 4:] = 0
    classes = (np.arange(40) % 2).astype(np.uint8)
    total = sums_of(samples[:20, :4], classes[:20], 2)
    total.add(TraceBatch(20, samples[20:], classes[20:]))
    assert_moments(total, samples, classes)


def test_a_class_without_sums_is_refused():
    with pytest.raises(ValueError, match="a class has no sums"):
        sums_of(np.zeros((4, 2), np.uint8), np.array([0, 1, 2, 0], np.uint8), 2)
