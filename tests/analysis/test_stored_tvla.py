"""`leaklab tvla`: its designs, its statistics and its refusals."""

import numpy as np
import pytest
from scipy import stats

import leaklab as api
from support.cli import leaklab
from support.synthetic import KEY, noisy, random_bytes, rng, save_pair, save_set, sbox_outputs

TRACES = 6000
NOISE = rng().standard_normal((2, TRACES, 6))


def with_moments(seed, values, chances):
    return rng(seed).choice(values, TRACES, p=chances)


# Each pair agrees in all lower moments.
FIRST_DIFFERING_ORDER = {
    1: (NOISE[0, :, 3] + 0.3, NOISE[1, :, 3]),
    2: (NOISE[0, :, 3] * 1.3, NOISE[1, :, 3]),
    3: (with_moments(1, [-1, 2], [2 / 3, 1 / 3]), with_moments(2, [-2, 1], [1 / 3, 2 / 3])),
    4: (with_moments(1, [-2, 0, 2], [1 / 8, 3 / 4, 1 / 8]), with_moments(2, [-1, 1], [0.5, 0.5])),
}


@pytest.mark.parametrize("order", FIRST_DIFFERING_ORDER)
def test_a_leak_shows_from_its_order_on(tmp_path, order):
    a, b = NOISE.copy()
    a[:, 3], b[:, 3] = FIRST_DIFFERING_ORDER[order]
    paths = save_pair(tmp_path, a, b)
    for tested in range(1, 5):
        result = api.ttest(*paths, order=tested)
        assert result.leaking_ranges == (((3, 4),) if tested >= order else ())
    assert api.ttest(*paths, chi_squared=True).statistics["chi-squared"].crossing_samples == 1


def test_a_leak_in_the_classes_of_a_set(tmp_path):
    classes = rng(1).integers(0, 3, TRACES)
    samples = NOISE[0] + 0.4 * (classes == 2)[:, None] * (np.arange(6) == 4)
    path = save_set(tmp_path / "x.zarr", samples, classes, "simulated")
    outcome = leaklab("tvla", path, "--json", "--plot", tmp_path / "t.png")
    theirs = stats.ttest_ind(samples[classes == 2, 4], samples[classes == 0, 4], equal_var=False)
    found = outcome.json
    assert (outcome.code, found["verdict"], found["classic_verdict"]) == (1, "leak", "leak")
    assert (found["traces"], found["samples"], found["origin"]) == (TRACES, 6, "simulated")
    assert found["max_t"] == pytest.approx(theirs.statistic)
    assert found["threshold"] == pytest.approx(stats.norm.isf(1e-5 / 12 / 2), abs=0.02)
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")
    assert "6,000 simulated traces" in leaklab("tvla", path).out
    for look in found["history"][-3:]:
        assert api.ttest(path, traces=look["traces"]).max_t == pytest.approx(look["max_t"])


def test_the_classic_rule_needs_both_halves(tmp_path):
    a, b = NOISE.copy()
    a[: TRACES // 2, 2] += 1
    result = api.ttest(*save_pair(tmp_path, a, b))
    assert (result.verdict, result.classic_verdict) == ("leak", "no-leak-detected")


def test_a_set_sorted_by_class_has_a_course_and_a_classic_verdict(tmp_path):
    classes = np.arange(TRACES) < 2500
    samples = NOISE[0] + classes[:, None] * (np.arange(6) == 4)
    result = api.ttest(save_set(tmp_path / "x.zarr", samples, classes))
    theirs = stats.ttest_ind(samples[classes], samples[~classes], equal_var=False)
    np.testing.assert_allclose(result.t, theirs.statistic)
    assert result.classic_verdict == "leak"
    assert result.traces_to_detection <= 500


@pytest.mark.parametrize("design", ["plaintext", "key", "fixed-vs-fixed"])
@pytest.mark.parametrize("leaks", [True, False])
def test_classes_follow_from_the_inputs(tmp_path, design, leaks):
    fixed = rng(1).random(TRACES) < 0.6
    rest = np.uint8(9) if design == "fixed-vs-fixed" else random_bytes(TRACES)
    split = np.where(fixed[:, None], np.frombuffer(KEY, np.uint8), rest)
    inputs = {"plaintext": split, "key": np.zeros_like(split)}
    if design == "key":
        inputs = {"plaintext": random_bytes(TRACES, seed=2), "key": split}
    samples = NOISE[0] + leaks * fixed[:, None] * (np.arange(6) == 4)
    result = api.ttest(save_set(tmp_path / "x.zarr", samples, **inputs))
    assert result.class_traces == ((~fixed).sum(), fixed.sum())
    assert result.leaking_samples == leaks


def test_specific_tests(tmp_path):
    plaintexts = random_bytes(TRACES)
    value = sbox_outputs(plaintexts)[:, 5]
    samples = noisy(np.column_stack([value >> 3 & 1, 4 * (value == 0xAB)]))
    path = save_set(tmp_path / "x.zarr", samples, plaintext=plaintexts)

    def strongest(specific, key=KEY):
        result = api.ttest(path, specific=specific, key=key)
        return result.statistics["order-1"].sample if result.verdict == "leak" else None

    assert (strongest("aes-sbox:5:3"), strongest("aes-sbox:5=ab")) == (0, 1)
    assert strongest("aes-sbox:5:2") is strongest("aes-sbox:4:3") is None
    assert strongest("aes-sbox:5=ab", bytes(16)) is None


def test_a_specific_test_leaves_out_fixed_traces(tmp_path):
    classes = rng(1).integers(0, 2, TRACES)
    plaintexts = random_bytes(TRACES) * (1 - classes[:, None]).astype(np.uint8)
    path = save_set(tmp_path / "x.zarr", NOISE[0] + classes[:, None], classes, plaintext=plaintexts)
    result = api.ttest(path, specific="plaintext:0:0")
    assert (result.verdict, result.traces) == ("no-leak-detected", (classes == 0).sum())


def test_threads_change_no_bit(tmp_path):
    paths = save_pair(tmp_path, *NOISE)
    alone, three = (api.ttest(*paths, order=3, window=2, jobs=jobs) for jobs in (1, 3))
    assert alone == three


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "has no classes to compare"),
        (("--order", 5), "from 1 to 4"),
        (("--window", 3), "Add --order 2"),
        (("--samples", "4:99"), "Stay within 0:6"),
        (("--samples", "-3:"), "START:STOP"),
        (("-n", "1M"), "has 6,000 traces"),
        (("--split-by", "nonce"), "has no 'nonce'"),
        (("--specific", "aes-sbox"), "VALUE:BYTE:BIT"),
        (("--specific", "aes-sbox:0:0"), "--key HEX"),
        (("--specific", "plaintext:16:0"), "bytes 0 to 15"),
        (("--specific", "plaintext:0:0", "--split-by", "key"), "Give one"),
        (("--backend", "scarde"), "Did you mean 'scared'"),
        (("--backend", "scared", "--order", 2), "first-order t-test only"),
        (("--plot", "t.bmp"), ".png"),
    ],
)
def test_refusals(tmp_path, flags, message):
    path = save_set(tmp_path / "x.zarr", NOISE[0], plaintext=random_bytes(TRACES))
    outcome = leaklab("tvla", path, *flags)
    assert outcome.code == 2
    assert message in outcome.err


def test_sets_of_different_lengths_are_refused(tmp_path):
    outcome = leaklab("tvla", *save_pair(tmp_path, NOISE[0], NOISE[1, :, :5]))
    assert outcome.code == 2
    assert "a.npy has 6 samples" in outcome.err


def test_a_window_too_large_for_memory_is_refused(tmp_path):
    paths = save_pair(tmp_path, *np.zeros((2, 2, 50_000), np.uint8))
    outcome = leaklab("tvla", *paths, "--order", 2, "--window", 50_000)
    assert outcome.code == 2
    assert "smaller --window" in outcome.err
