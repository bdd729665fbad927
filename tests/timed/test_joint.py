"""The joint test of a set's bits, on histograms that numpy draws."""

import numpy as np
import pytest
from scipy import stats

from leaklab.sim.probe_tests.joint import _tests
from leaklab.tvla.welch import corrected_threshold

TRACES = 16_384


def bits_of(size):
    return np.arange(1 << size)[:, None] >> np.arange(size) & 1


def t_of(random, fixed, sets=1):
    rng = np.random.default_rng(1)
    counts = [rng.multinomial(TRACES, chances / chances.sum(), sets) for chances in (random, fixed)]
    return _tests(np.array(counts))[0]


def test_a_parity_shows_in_its_own_test_alone():
    t = t_of(np.ones(32), 1.0 - bits_of(5)[:, [0, 2, 3]].sum(axis=1) % 2)[:, 0]
    assert (np.flatnonzero(np.abs(t) > corrected_threshold(len(t))) + 1).tolist() == [0b01101]


@pytest.mark.parametrize("size", [6, 12])
def test_it_sees_half_of_the_values_missing_even_if_no_parity_does(size):
    bits = bits_of(size)
    bent = (bits[:, ::2] * bits[:, 1::2]).sum(axis=1) % 2
    t = np.abs(t_of(np.ones(1 << size), bent.astype(float)))[:, 0]
    threshold = corrected_threshold(10**9)
    assert t.max() > threshold
    assert (t[: (1 << size) - 1].max() > threshold) == (size == 6)


@pytest.mark.parametrize("size", [3, 8])
def test_equal_distributions_give_tails_no_heavier_than_a_gaussians(size):
    skewed = np.random.default_rng(0).random(1 << size) ** 8
    t = np.abs(t_of(skewed, skewed, sets=1000))
    assert t.max() < corrected_threshold(t.size)
    assert (t[-1] > 2).mean() < 1.4 * 2 * stats.norm.sf(2)
