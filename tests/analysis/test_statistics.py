"""Each statistic against scipy, and its false-alarm rate on leak-free data."""

import numpy as np
import pytest
from scipy import stats

from leaklab.analysis.label_sums import LabelSums
from leaklab.analysis.snr import Snr
from leaklab.tvla import chi_squared, welch
from leaklab.tvla.battery import Battery
from support.synthetic import random_bytes, rng, statistic_of

NOISES = {
    "gaussian": lambda random, shape: random.standard_normal(shape, np.float32),
    "word": lambda random, shape: random.binomial(8, 0.5, shape).astype(np.uint8),
    "skewed": lambda random, shape: random.poisson(3, shape).astype(np.uint8),
}


def smaller_t(fixed, random):
    both = [stats.ttest_ind(fixed, random, equal_var=pooled).statistic for pooled in (False, True)]
    return np.where(np.abs(both[0]) < np.abs(both[1]), *both)


def centred(samples):
    return samples - samples.mean(axis=0)


@pytest.mark.parametrize("sizes", [(700, 700), (2000, 100)])
def test_orders_1_and_2_and_pairs_against_scipy(sizes):
    random, fixed = rng(1).gamma(2, size=(sizes[0], 9)), rng(2).gamma(3, size=(sizes[1], 9))
    ours = statistic_of(random, fixed, Battery(2, window=3))
    first = stats.ttest_ind(fixed, random, equal_var=False).statistic
    np.testing.assert_allclose(ours.part("order-1").t[0], first)
    a, b = centred(fixed), centred(random)
    np.testing.assert_allclose(ours.part("order-2").t[0], smaller_t(a * a, b * b))
    for sample in range(1, 9):
        earlier = slice(max(0, sample - 3), sample)
        t = smaller_t(a[:, earlier] * a[:, [sample]], b[:, earlier] * b[:, [sample]])
        assert ours.part("bivariate").t[0, sample] == pytest.approx(t[np.abs(t).argmax()])
        assert ours.partners(np.array([sample])) == earlier.start + np.abs(t).argmax()
    assert ours.tests == 2 * 9 + 8 + 7 + 6


@pytest.mark.parametrize("order", [3, 4])
def test_standardised_orders_against_the_jackknife(order):
    def moment(values):
        return stats.moment(values, order, axis=-1) / values.var(axis=-1) ** (order / 2)

    def jackknife_variance(values):
        others = np.array([np.delete(values, left_out) for left_out in range(len(values))])
        return (len(values) - 1) * moment(others).var()

    random, fixed = rng(1).beta(2, 2, 1500), rng(2).beta(2, 4, 1500)
    error = np.sqrt(jackknife_variance(random) + jackknife_variance(fixed))
    ours = statistic_of(random[:, None], fixed[:, None], Battery(order)).part(f"order-{order}")
    assert ours.t.item() == pytest.approx((moment(fixed) - moment(random)) / error, rel=0.03)


def test_chi_squared_against_scipy():
    table = rng().integers(40, 90, (2, 6, 5)) * np.array([1, 3])[:, None, None]
    values, freedom = chi_squared.statistic(table)
    t = chi_squared.chi_squared_test(table)[0]
    for sample in range(5):
        theirs = [stats.chi2_contingency(table[..., sample], lambda_=kind) for kind in (1, 0)]
        assert values[sample] == pytest.approx(min(expected.statistic for expected in theirs))
        assert freedom[sample] == theirs[0].dof
        assert 2 * stats.norm.sf(t[sample]) == pytest.approx(
            max(expected.pvalue for expected in theirs)
        )


def test_chi_squared_joins_sparse_bins():
    table = np.array([[1, 0, 30, 0, 50, 2], [0, 2, 50, 0, 30, 1]])
    value, freedom = chi_squared.statistic(table[..., None])
    joined = stats.chi2_contingency([[31, 52], [52, 31]], correction=False)
    assert (value.item(), freedom.item()) == (pytest.approx(joined.statistic), 1)


def test_chi_squared_stays_finite_and_ordered_where_p_underflows():
    sizes = np.array([100, 400, 600, 10**4, 10**9])
    t = chi_squared.chi_squared_test(np.eye(2, dtype=np.int64)[..., None] * sizes)[0]
    np.testing.assert_allclose(t, np.sqrt(2 * sizes), rtol=1e-3)


@pytest.mark.parametrize("noise", NOISES)
def test_false_alarm_rate_of_each_statistic(noise):
    """A rate of 1e-5 cannot be counted, so this counts at 5% and 0.1%, on 4,000 samples."""
    random, fixed = NOISES[noise](rng(3), (2, 1500, 4000))
    statistic = statistic_of(random, fixed, Battery(4, window=1, chi_squared=True))
    for name in statistic.names:
        t = np.abs(statistic.part(name).t[0])
        for rate in (0.05, 0.001):
            lowest, highest = stats.binom.interval(0.9999, len(t), rate)
            alarms = (t > stats.norm.isf(rate / 2)).sum()
            assert alarms <= highest, (name, rate)
            # Kurtosis settles slowly, and errs on the quiet side until it has.
            assert alarms >= lowest / (2 if name == "order-4" else 1), (name, rate)
        assert t.max() < statistic.threshold(statistic.tests)


def test_false_alarm_rate_of_a_whole_test(monkeypatch):
    """At a stated rate of 10%, each group of 20 samples is a whole test of its own."""
    monkeypatch.setattr(welch, "FALSE_ALARM_RATE", 0.1)
    random, fixed = NOISES["gaussian"](rng(4), (2, 1000, 10_000))
    battery = Battery(3, window=2)
    statistic = statistic_of(random, fixed, battery)
    peaks = np.abs(statistic.strongest()).reshape(500, 20).max(axis=1)
    alarms = (peaks > statistic.threshold(20 * (3 + 2))).sum()
    lowest, highest = stats.binom.interval(0.999, 500, 0.1)
    assert lowest <= alarms <= highest


def test_false_alarm_rate_of_the_snr():
    sums = LabelSums(1, 4000)
    sums.add(NOISES["gaussian"](rng(5), (1000, 4000)), random_bytes(1000, 1))
    snr = Snr(sums.snr(), np.count_nonzero(sums.counts, axis=1), 1000)
    alarms = (snr.values > snr.threshold(0.05 * 4000)).sum()
    lowest, highest = stats.binom.interval(0.999, 4000, 0.05)
    assert lowest <= alarms <= highest


@pytest.mark.parametrize("chance", [0.5, 0.05, 0.002])
def test_single_bits_and_rare_events_raise_no_alarm(chance):
    random, fixed = (rng(6).random((2, 2000, 1000)) < chance).astype(np.uint8)
    statistic = statistic_of(random, fixed, Battery(4, window=2, chi_squared=True))
    assert 2 < statistic.max_t < statistic.threshold(statistic.tests)
