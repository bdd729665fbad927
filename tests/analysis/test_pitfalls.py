"""Inputs on which statistics are easily got wrong, through the commands."""

import numpy as np
import pytest
from scipy import stats

import leaklab as api
from support.cli import leaklab
from support.kernels import MASKED_AND
from support.synthetic import (
    KEY,
    WEIGHTS,
    noisy,
    random_bytes,
    rng,
    save_pair,
    save_set,
    sbox_outputs,
    sbox_scores,
)


def normal(seed, traces, samples, mean=0.0, sigma=1.0):
    return mean + sigma * rng(seed).standard_normal((traces, samples), np.float32).astype(float)


@pytest.mark.parametrize(
    ("dtype", "mean"), [("i2", 2048), ("u2", 65_000), ("f4", 1e6), ("i4", 2e9)]
)
def test_a_large_mean_makes_no_leak(tmp_path, dtype, mean):
    a, b = (normal(seed, 50_000, 30, mean, 4).round().astype(dtype) for seed in (1, 2))
    result = api.ttest(*save_pair(tmp_path, a, b), order=4)
    assert result.verdict == "no-leak-detected"
    theirs = stats.ttest_ind(a.astype(float) - mean, b.astype(float) - mean, equal_var=False)
    np.testing.assert_allclose(result.t_by_statistic[0], theirs.statistic, atol=1e-4)
    assert result.max_t < 4


def test_a_large_mean_hides_no_leak(tmp_path):
    a, b = (normal(seed, 20_000, 120, 2048, 2) for seed in (1, 2))
    a[:, :100] += 0.25
    result = api.ttest(*save_pair(tmp_path, a.round().astype("i2"), b.round().astype("i2")))
    assert result.leaking_ranges == ((0, 100),)


@pytest.mark.parametrize("dtype", ["i2", "f4"])
@pytest.mark.parametrize(
    "target", ["aes-sbox", lambda data, guess: sbox_outputs(data["plaintext"] ^ guess)]
)
def test_an_offset_changes_no_attack(tmp_path, dtype, target):
    plaintexts = random_bytes(1000)
    samples = noisy(WEIGHTS[sbox_outputs(plaintexts)], 3).round()
    without, shifted = (
        api.cpa(save_set(tmp_path / "x.zarr", shifted.astype(dtype), plaintext=plaintexts), target)
        for shifted in (samples, samples + 30_000)
    )
    assert without.key == shifted.key == (KEY if target == "aes-sbox" else bytes(16))
    np.testing.assert_allclose(shifted.scores, without.scores, atol=1e-6)


@pytest.mark.parametrize("value", [np.uint8(7), np.float32(0.1), np.float64(1e6 / 3)])
@pytest.mark.parametrize("flags", [(), ("--order", 4, "--window", 2, "--chi-squared")])
def test_constant_samples(tmp_path, value, flags):
    a, b = (rng(seed).integers(0, 9, (300, 4)).astype(value.dtype) for seed in (1, 2))
    a[:, :2] = b[:, :2] = value
    paths = save_pair(tmp_path, a, b)
    assert leaklab("tvla", *paths, *flags, "--json").json["verdict"] == "no-leak-detected"
    assert not api.ttest(*paths, order=4).t[:2].any()
    a[:, 1] += 1
    outcome = leaklab("tvla", *save_pair(tmp_path, a, b), *flags, "--json")
    assert (outcome.code, outcome.json["leaking_ranges"]) == (1, [[1, 2]])


@pytest.mark.parametrize("traces", [np.zeros((300, 4)), normal(1, 300, 4)], ids=["dead", "twice"])
def test_classes_that_do_not_differ_even_by_noise_are_invalid(tmp_path, traces):
    outcome = leaklab("tvla", *save_pair(tmp_path, traces, traces))
    assert outcome.code == 3
    assert "even by noise" in outcome.out


def test_simulated_samples_may_all_be_constant(tmp_path):
    api.simulate(MASKED_AND, output=(path := tmp_path / "x.zarr"), traces=1000)
    idle = api.ttest(path, samples="0:3")
    assert (idle.verdict, idle.max_t) == ("no-leak-detected", 0)
    assert "never change" in idle.notes[-1]
    assert api.ttest(path, path).verdict == "invalid"


def test_a_tiny_class_can_show_a_leak_but_not_its_absence(tmp_path):
    a, b = normal(1, 14, 5), normal(2, 500, 5)
    assert api.ttest(*save_pair(tmp_path, a, b)).verdict == "invalid"
    assert api.ttest(*save_pair(tmp_path, a + 9, b)).verdict == "leak"


def test_constant_samples_sway_no_attack(tmp_path):
    plaintexts = random_bytes(300)
    samples = np.pad(
        noisy(WEIGHTS[sbox_outputs(plaintexts)]), ((0, 0), (20, 0)), constant_values=0.1
    )
    path = save_set(tmp_path / "x.zarr", samples, plaintext=plaintexts)
    assert api.cpa(path).key == KEY
    assert not api.snr(path).snr[:, :20].any()
    outcome = leaklab("cpa", path, "--samples", "0:20")
    assert outcome.code == 2
    assert "same in every trace" in outcome.err


@pytest.mark.parametrize("command", ["tvla", "cpa", "snr"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_one_nan_is_refused_by_its_place(tmp_path, command, bad):
    samples = normal(1, 400, 10)
    samples[123, 7] = bad
    for name, array in (("x", samples), ("p", random_bytes(400)), ("c", np.arange(400) % 2)):
        np.save(tmp_path / f"{name}.npy", array)
    sides = ("--plaintexts", tmp_path / "p.npy", "--classes", tmp_path / "c.npy")
    outcome = leaklab(command, tmp_path / "x.npy", *sides)
    assert outcome.code == 2
    assert "trace 123, sample 7" in outcome.err


@pytest.mark.parametrize("command", ["tvla", "cpa", "snr"])
def test_values_that_overflow_are_refused(tmp_path, command):
    path = save_set(
        tmp_path / "x.zarr",
        normal(1, 600, 5) * 1e200,
        np.arange(600) % 2,
        plaintext=random_bytes(600),
    )
    outcome = leaklab(command, path)
    assert outcome.code == 2
    assert "too large" in outcome.err


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_unit_of_the_samples_changes_nothing(tmp_path, scale):
    plaintexts, results = random_bytes(600), []
    for factor in (1, scale):
        samples = noisy(WEIGHTS[sbox_outputs(plaintexts)]) * factor
        path = save_set(tmp_path / "x.zarr", samples, np.arange(600) % 2, plaintext=plaintexts)
        test = api.ttest(path, order=4, window=2, chi_squared=True)
        attacks = (api.cpa(path).scores, api.cpa(path, order=2, window=1).scores)
        results.append((test.t_by_statistic, api.snr(path).snr, *attacks))
    for first, other in zip(*results, strict=True):
        np.testing.assert_allclose(first, other, atol=1e-4)


@pytest.mark.parametrize("classes", [[0] * 100, [1] * 100, [0] * 99 + [1], [0] * 50 + [2] * 50])
def test_an_empty_class_or_one_of_one_is_invalid(tmp_path, classes):
    outcome = leaklab("tvla", save_set(tmp_path / "x.zarr", normal(1, 100, 9), classes), "--json")
    assert (outcome.code, outcome.json["verdict"]) == (3, "invalid")
    assert "at least two" in outcome.json["reason"]


@pytest.mark.parametrize("labels", [[1, 2], [0, 255]])
def test_classes_with_a_gap_are_not_blamed_on_too_few_traces(tmp_path, labels):
    path = save_set(tmp_path / "x.zarr", normal(1, 200, 9), labels * 100)
    assert "without gaps" in leaklab("tvla", path, "--json").json["reason"]


def test_20_against_20000_has_welchs_degrees_of_freedom(tmp_path):
    a, b = normal(1, 20, 200), normal(2, 20_000, 200)
    result, theirs = api.ttest(*save_pair(tmp_path, a, b)), stats.ttest_ind(a, b, equal_var=False)
    np.testing.assert_allclose(result.t, theirs.statistic)
    assert result.threshold == pytest.approx(stats.t.isf(1e-5 / 200 / 2, theirs.df.min()), 1e-4)
    assert result.verdict == "no-leak-detected"


def test_a_small_class_raises_no_alarm_at_higher_orders(tmp_path):
    a, b = (rng(n).standard_normal((n, 20_000), np.float32) for n in (100, 2000))
    result = api.ttest(*save_pair(tmp_path, a, b), order=4)
    assert result.verdict == "no-leak-detected"
    assert (np.abs(result.t_by_statistic[1:]) > 4.5).sum() <= 2  # 0.4 by chance
    assert any("Too few traces: a class has 100" in note for note in result.notes)


def test_a_tiny_class_is_invalid_at_higher_orders(tmp_path):
    result = api.ttest(*save_pair(tmp_path, normal(1, 10, 5), normal(2, 500, 5)), order=2)
    assert result.verdict == "invalid"
    assert "at least 20" in result.reason


def test_every_order_has_unit_spread_on_gaussian_noise(tmp_path):
    paths = save_pair(tmp_path, *rng().standard_normal((2, 3000, 2000), np.float32))
    result = api.ttest(*paths, order=4)
    np.testing.assert_allclose(result.t_by_statistic.std(axis=1), 1, atol=0.05)
    assert not any("Too few" in note for note in result.notes)


def test_the_snr_of_noise_is_its_stated_floor(tmp_path):
    path = save_set(tmp_path / "x.zarr", normal(1, 3000, 300), plaintext=random_bytes(3000, 2))
    result = api.snr(path)
    assert result.noise_floor == pytest.approx(0.093, abs=0.001)
    assert result.snr.mean() == pytest.approx(result.noise_floor, rel=0.02)
    assert "0 of 2 bytes" in leaklab("snr", path).out


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", ">i2", "i4", "i8", "f2", "f4", ">f8"])
def test_every_sample_type_gives_the_same_answers(tmp_path, dtype):
    plaintexts, classes = random_bytes(600), np.arange(600) % 2
    samples = (noisy(WEIGHTS[sbox_outputs(plaintexts)]) + 20).round()
    for name, array in (("x", samples.astype(dtype)), ("p", plaintexts), ("c", classes)):
        np.save(tmp_path / f"{name}.npy", array)
    path = tmp_path / "x.npy"
    read = api.ReadOptions(plaintexts=tmp_path / "p.npy", classes=tmp_path / "c.npy")
    theirs = stats.ttest_ind(samples[1::2], samples[::2], equal_var=False)
    np.testing.assert_allclose(api.ttest(path, read=read).t, theirs.statistic, atol=1e-9)
    assert api.cpa(path, read=read).key == KEY
    assert [peak.sample for peak in api.snr(path, read=read).peaks] == list(range(16))


def test_streaming_cpa_equals_two_passes_at_20000_traces(tmp_path):
    plaintexts = random_bytes(20_000)
    samples = noisy(WEIGHTS[sbox_outputs(plaintexts)], 8) + 500
    result = api.cpa(save_set(tmp_path / "x.zarr", samples, plaintext=plaintexts), key=KEY)
    np.testing.assert_allclose(
        result.scores[:3], sbox_scores(samples, plaintexts[:, :3]), atol=1e-6
    )


@pytest.mark.parametrize(
    ("leak_at", "flags", "warned"),
    [
        (5, ("--kernel-start", 10), True),
        (10, ("--kernel-start", 10), False),
        (0, (), True),
        (5, (), False),
    ],
)
def test_a_difference_before_the_kernel_gets_a_warning(tmp_path, leak_at, flags, warned):
    a, b = normal(1, 500, 30), normal(2, 500, 30)
    a[:, leak_at] += 1
    outcome = leaklab("tvla", *save_pair(tmp_path, a, b), *flags)
    assert outcome.code == 1
    assert ("check the set-up" in outcome.out) == warned


def test_shares_at_two_samples_need_the_bivariate_test(tmp_path):
    classes = rng().integers(0, 2, 4000)
    secrets, masks = random_bytes(4000, 2).T
    samples = normal(1, 4000, 40)
    samples[:, 10] += WEIGHTS[masks]
    samples[:, 25] += WEIGHTS[masks ^ np.where(classes, 0, secrets)]
    path = save_set(tmp_path / "x.zarr", samples, classes)
    alone = leaklab("tvla", path, "--order", 4, "--chi-squared")
    assert alone.code == 0
    assert "--window" in alone.out
    assert leaklab("tvla", path, "--order", 2, "--window", 14).code == 0
    paired = leaklab("tvla", path, "--order", 2, "--window", 15, "--samples", "5:40", "--json")
    found = paired.json["statistics"]["bivariate"]
    assert (paired.code, found["paired_sample"], found["sample"]) == (1, 10, 25)
    assert "405 pairs a trace" in paired.err


def test_long_clean_traces_pass_though_they_cross_the_classic_line(tmp_path):
    a, b = rng().integers(-100, 100, (2, 60, 400_000), np.int8)
    result = api.ttest(*save_pair(tmp_path, a, b))
    assert result.max_t > 4.5
    assert result.verdict == result.classic_verdict == "no-leak-detected"
