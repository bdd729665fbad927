"""The first-order statistic, its threshold and the rule that confirms a crossing."""

import numpy as np
import pytest
from scipy import stats

from leaklab._batch import TraceBatch
from leaklab.analysis.sums import ClassSums
from leaklab.tvla.confirmation import Crossings
from leaklab.tvla.welch import corrected_threshold, welch


def welch_of(random, *fixed):
    groups = [np.asarray(group) for group in (random, *fixed)]
    classes = np.repeat(np.arange(len(groups)), [len(group) for group in groups]).astype(np.uint8)
    sums = ClassSums(len(groups))
    sums.add(TraceBatch(0, np.concatenate(groups).astype(np.uint16), classes))
    return welch(sums)


def noise(seed, traces, samples, mean=2048, sigma=4):
    return np.random.default_rng(seed).normal(mean, sigma, (traces, samples)).round()


@pytest.mark.parametrize("sizes", [(500, 500), (20_000, 20), (2, 2)])
def test_against_scipy(sizes):
    random, fixed = noise(1, sizes[0], 30, sigma=400), noise(2, sizes[1], 30, sigma=300)
    ours, theirs = welch_of(random, fixed), stats.ttest_ind(fixed, random, equal_var=False)
    np.testing.assert_allclose(ours.t[0], theirs.statistic, rtol=1e-9, atol=1e-9)
    assert ours.degrees_of_freedom == pytest.approx(theirs.df.min())


@pytest.mark.parametrize(("samples", "published"), [(1000, 5.73), (5000, 6.00), (100_000, 6.47)])
def test_published_thresholds(samples, published):
    assert corrected_threshold(samples) == pytest.approx(published, abs=0.005)


def test_few_traces_raise_the_threshold():
    assert corrected_threshold(1, 19) == pytest.approx(stats.t.isf(0.5e-5, 19))


def test_constant_samples():
    t = welch_of([[5, 5, 5]] * 3, [[5, 6, 4]] * 3).t
    np.testing.assert_array_equal(t, [[0, np.inf, -np.inf]])


@pytest.mark.parametrize("fixed_traces", [0, 1])
def test_a_class_too_small_has_no_statistic(fixed_traces):
    assert welch_of(noise(1, 10, 3), noise(2, fixed_traces, 3)) is None


def test_a_large_offset_neither_makes_nor_hides_a_leak():
    fixed = noise(2, 50_000, 40)
    fixed[:, 30:] = noise(3, 50_000, 10, mean=2048.25)
    statistic = welch_of(noise(1, 50_000, 40), fixed)
    crossings = Crossings.of(statistic, statistic.threshold(40))
    assert crossings.samples.tolist() == list(range(30, 40))


def test_the_detectable_effect_is_found_nine_times_in_ten():
    random, quiet = noise(1, 2000, 1000, sigma=50), noise(2, 2000, 1000, sigma=50)
    statistic = welch_of(random, quiet)
    threshold = statistic.threshold(1000)
    shifted = welch_of(
        random, noise(2, 2000, 1000, 2048 + statistic.detectable_effect(threshold), 50)
    )
    assert 0.88 < (np.abs(shifted.t) > threshold).mean() < 0.97


def test_confirmation_needs_the_same_sample_input_and_sign():
    def run(seed, first_input, second_input):
        shifted = (
            noise(seed + i, 1000, 4) + shift for i, shift in enumerate((first_input, second_input))
        )
        return welch_of(noise(seed + 9, 1000, 4), *shifted)

    crossings = Crossings.of(run(10, [3, 3, 3, 3], [0, 0, 0, 0]), 6)
    again = run(20, [3, 0, -3, 0], [0, 0, 0, 3])
    assert crossings.confirmed(again).tolist() == [True, False, False, False]
