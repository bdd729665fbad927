"""`leaklab template`, on synthetic leaks and on simulated masked AES."""

import itertools

import numpy as np
import pytest
from scipy import stats

import leaklab as api
from leaklab._files import open_set
from leaklab.analysis import masks
from leaklab.analysis.lda import Scatter
from leaklab.analysis.wide_sums import WideSums
from leaklab.reports.terminal import render
from support.aes_rounds import states_of
from support.cli import leaklab
from support.kernels import MASKED_AND
from support.synthetic import KEY, SBOX, WEIGHTS, random_bytes, rng, save_set


def traces_of(leak, count, seed, key=None):
    """`leak` gets the S-box inputs and two masks, and returns what each sample shows."""
    keys = random_bytes(count, seed=seed) if key is None else np.tile(list(key), (count, 1))
    plaintexts, first, second = (random_bytes(count, seed=seed + k) for k in (1, 2, 3))
    clean = np.pad(leak(plaintexts ^ keys, first, second), ((0, 0), (3, 3)))
    samples = (3000 + clean + rng(seed).normal(0, 0.5, clean.shape)).astype(np.float32)
    masks = np.hstack([first, second])
    return {"traces": samples, "plaintext": plaintexts, "key": keys.astype("u1"), "masks": masks}


def bare(value, *_):
    return WEIGHTS[SBOX[value]]


def one_mask_for_all(value, mask, _):
    return WEIGHTS[np.hstack([SBOX[value] ^ mask[:, 5:6], mask[:, 5:6]])]


def three_shares(value, first, second):
    return np.hstack([SBOX[value] ^ first ^ second, first, second]) / 4


def sets_of(leak, attacked=200):
    return traces_of(leak, 3000, 10), traces_of(leak, attacked, 20, KEY)


@pytest.mark.parametrize("others", [[], [np.array([1, 4])]], ids=["one matrix", "one each"])
def test_lda_against_the_gaussian_densities_and_scalib(others):
    from scalib.modeling import Lda, LdaAcc

    generator, points = rng(), np.array([0, 2, 3, 5])
    labels = generator.integers(7, size=3000)
    noise = generator.normal(size=(3000, 6)) @ generator.normal(0, 9, (6, 6))
    samples = (2000 + generator.normal(0, 9, (7, 6))[labels] + noise).astype(np.int16)
    scatter, chosen = Scatter([points, *others], 7), np.ascontiguousarray(samples[:, points])
    for rows in (slice(1100), slice(1100, None)):
        scatter.add(samples[rows], np.tile(labels[rows, None], 1 + len(others)))

    means = np.array([chosen[labels == label].mean(axis=0) for label in range(7)])
    pooled = np.cov((chosen - means[labels]).T, ddof=7)
    densities = np.array([stats.multivariate_normal(m, pooled).pdf(chosen) for m in means]).T
    expected = densities / densities.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(scatter.templates(4)[0].probabilities(samples), expected, atol=0.01)
    assert np.abs(scatter.templates()[0].probabilities(samples) - expected).mean() < 0.01

    peer = LdaAcc(7, [points.tolist()])
    peer.fit_u(samples, labels.astype(np.uint16)[:, None])
    found = scatter.templates(2)[0].probabilities(samples)
    np.testing.assert_allclose(found, Lda(peer, 2).predict_proba(samples)[0], atol=0.01)


@pytest.mark.parametrize(("classes", "add"), [(256, False), (13, True)])
def test_joined_shares_against_a_sum_over_all_sharings(classes, add):
    first, second = rng().dirichlet(np.ones(classes), (2, 3))
    expected = np.zeros_like(first)
    for a, b in itertools.product(range(classes), repeat=2):
        expected[:, (a + b) % classes if add else a ^ b] += first[:, a] * second[:, b]
    np.testing.assert_allclose(masks.joined([first, second], add=add), expected)


def test_the_snr_of_wide_labels_against_an_analysis_of_variance():
    labels = rng().integers(300, size=(2000, 2))
    samples = 500 + labels[:, :1] / 50 + rng(1).normal(size=(2000, 3))
    sums, more = (WideSums(2, 3, 300, samples[0]) for _ in range(2))
    sums.add(samples[:700], labels[:700])
    more.add(samples[700:], labels[700:])
    sums.merge(more)
    for column, found in zip(labels.T, sums.snr(), strict=True):
        groups = [samples[column == label] for label in np.unique(column)]
        ratio = (len(groups) - 1) / (2000 - len(groups))
        np.testing.assert_allclose(found, stats.f_oneway(*groups).statistic * ratio)


def test_points_are_those_that_leak_and_few_traces_suffice(tmp_path):
    result = api.template(*sets_of(bare, 40), repeats=2, output=tmp_path / "r.html")
    assert (result.key, result.key_correct) == (KEY, True)
    assert result.traces_to_disclosure <= 20
    assert [part.sample for part in result.parts] == list(range(3, 19))
    assert {(found.points, found.dimensions) for found in result.templates} == {(1, 1)}
    assert "A template attack on &lt;array&gt; recovered the key" in result.report.read_text()
    assert api.load_result(result.report) == result


@pytest.mark.parametrize(
    ("leak", "given"),
    [
        (one_mask_for_all, "masks:5"),
        (one_mask_for_all, lambda data: data["masks"][:, 5]),
        (three_shares, ["masks:0:16", "masks:16:32"]),
    ],
)
def test_masked_code_falls_only_if_profiling_knows_the_masks(leak, given):
    profile, attacked = sets_of(leak)
    assert api.template(profile, attacked, masks=given).key_correct
    blind = api.template(profile, attacked)
    assert not any(part.above_noise for part in blind.parts)
    assert blind.keys_left.upper == 128
    assert "--mask" in blind.notes[-1]


def test_the_attacked_sets_key_and_masks_play_no_part():
    def peeking(data, guess):
        seen.append((len(data["plaintext"]), set(data)))
        return SBOX[data["plaintext"][:, :2] ^ guess]

    (profile, attacked), seen = sets_of(one_mask_for_all, 77), []
    without = {name: attacked[name] for name in ("traces", "plaintext")}
    wrong = attacked | {"key": 0 * attacked["key"], "masks": attacked["masks"][::-1]}
    first, *others = (
        api.template(profile, arrays, masks="masks:5") for arrays in (attacked, without, wrong)
    )
    for other in others:
        np.testing.assert_allclose(other.scores, first.scores, atol=1e-9)
    api.template(profile | {"key": profile["key"][:, :2]}, attacked, peeking, masks="masks:5")
    assert {frozenset(names) for rows, names in seen if rows == 77} == {frozenset({"plaintext"})}


def test_attacked_traces_of_fixed_classes_are_left_out():
    profile, attacked = sets_of(bare, 60)
    mixed = api.template(profile, attacked | {"classes": np.arange(60) % 2})
    random = api.template(profile, {name: rows[::2] for name, rows in attacked.items()})
    np.testing.assert_allclose(mixed.scores, random.scores, atol=1e-9)
    assert "30 traces of fixed classes" in mixed.notes[0]


def test_traces_of_something_else_stay_under_the_noise_level():
    profile, attacked = sets_of(bare)
    result = api.template(profile, attacked | {"plaintext": attacked["plaintext"][::-1]})
    assert not any(part.above_noise for part in result.parts)


def test_a_long_key_from_its_last_rounds():
    def arrays(count, seed):
        key = random_bytes(1, 32, seed).tobytes()
        inputs, _ = states_of(key, random_bytes(count, seed=seed))
        leaks = WEIGHTS[np.hstack([inputs[-2] ^ inputs[-1], inputs[-3] ^ inputs[-2]])]
        samples = leaks + rng(seed).normal(0, 0.5, leaks.shape)
        return {"traces": samples, "ciphertext": inputs[-1]}, key

    (profile, profiled_key), (attacked, key) = arrays(3000, 1), arrays(30, 2)
    read = api.ReadOptions(keys=np.frombuffer(profiled_key, np.uint8))
    assert api.template(profile, attacked, "aes-last-round-distance", read_profile=read).key == key


def test_guesses_and_values_wider_than_a_byte():
    modulus, secret = 521, np.array([300, 519], "<u2")

    def product(data, guess):
        return data["plaintext"].view("<u2").astype(int) * guess % modulus

    product.guesses = product.modulus = modulus

    def arrays(count, seed, keys=None):
        public, mask, drawn = rng(seed).integers(modulus, size=(3, count, 2)).astype("<u2")
        keys = drawn if keys is None else np.tile(keys, (count, 1))
        value = public.astype(int) * keys % modulus
        shown = np.hstack([(value - mask) % modulus / 20, mask / 20, np.bitwise_count(value)])
        fields = {"plaintext": public, "key": keys, "mask": mask}
        samples = shown + rng(seed).normal(0, 0.5, shown.shape)
        return {"traces": samples} | {name: rows.view("u1") for name, rows in fields.items()}

    profile, attacked = arrays(3000, 1), arrays(60, 2, secret)
    known = secret.tobytes()
    result = api.template(profile, attacked, product, masks="mask", samples="0:4", key=known)
    assert (result.key, result.key_correct) == (known, True)
    assert api.cpa(attacked, product, samples="4:6").key == known


def test_the_command_with_side_files_and_fixed_classes(tmp_path):
    profile, attacked = sets_of(bare, 30)
    classes = np.arange(3000) % 3 == 0
    save_set(tmp_path / "p.zarr", profile["traces"], classes, plaintext=profile["plaintext"])
    arrays = {"keys": profile["key"], "a": attacked["traces"], "texts": attacked["plaintext"]}
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
    words = [tmp_path / "p.zarr", tmp_path / "a.npy", "--plaintexts", tmp_path / "texts.npy"]
    assert "--profile-keys" in leaklab("template", *words).err
    found = leaklab("template", *words, "--profile-keys", tmp_path / "keys.npy", "--json").json
    assert (found["key"], found["profile_traces"]) == (KEY.hex(), 2000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"masks": "mask"}, "Did you mean 'masks'"),
        ({"masks": "masks"}, "has the shape"),
        ({"masks": "masks:32"}, "outside masks"),
        ({"masks": "masks:0:3^masks:0:16"}, "raised ValueError"),
        ({"masks": lambda data: data["masks"][:, 0] / 2}, "whole numbers below 256"),
        ({"masks": ["masks:0"] * 8}, "at most 7 masks"),
        ({"target": "ascon-init"}, "no templates"),
        ({"target": "aes-last-round"}, "--profile-ciphertexts"),
        ({"profile_traces": 500}, "at least 512 profiling traces"),
        ({"points": 0}, "--points"),
        ({"key": bytes(32)}, "has 32 bytes"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(api.InputError, match=message):
        api.template(*sets_of(bare, 9), **options)


def test_sets_that_are_unlike_or_not_apart_are_refused():
    profile, attacked = sets_of(bare, 9)
    with pytest.raises(api.InputError, match="Record both alike"):
        api.template(profile, attacked | {"traces": attacked["traces"][:, :20]})
    with pytest.raises(api.InputError, match="start with the same traces"):
        api.template(profile, profile)


def test_a_profiling_set_has_its_shares_and_masks_of_its_own(tmp_path):
    paths = [tmp_path / name for name in ("a.zarr", "b.zarr", "c.zarr")]
    for path, profiling in zip(paths, (True, False, False), strict=True):
        api.simulate(MASKED_AND, output=path, traces=600, fixed_inputs=0, profiling=profiling)
    with open_set(paths[0]) as profile, open_set(paths[1]) as other:
        inputs, others = profile.batch(range(600)).inputs, other.batch(range(600)).inputs
    for name, value in others.items():
        np.testing.assert_array_equal(
            inputs[f"{name}_share0"] ^ inputs[f"{name}_share1"], inputs[name]
        )
        assert (inputs[name] != value).mean() > 0.9
    with pytest.raises(api.InputError, match="same masks"):
        api.template(*paths[1:])


@pytest.mark.parametrize(
    ("build", "cycles"),
    [("ise-latency", "0:700"), pytest.param("flush", "0:2000", marks=pytest.mark.long)],
)
def test_two_share_aes_falls_to_fewer_traces_than_second_order_cpa_needs(tmp_path, build, cycles):
    profile, attacked = tmp_path / "profile.zarr", tmp_path / "attack.zarr"
    api.simulate("aes128", build, output=profile, traces=30_000, profiling=True, cycles=cycles)
    held = {"inputs": {"key": KEY}, "fixed_inputs": 0}
    api.simulate("aes128", build, output=attacked, traces=5000, cycles=cycles, **held)
    result = api.template(profile, attacked, points=100)
    assert result.key == KEY, render(result)
    assert result.traces_to_disclosure <= 5000


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1, 5), (0.2, 0), (-1, 8)])
def test_another_vertical_setting_is_undone(gain, offset):
    profile, attacked = sets_of(bare)
    result = api.template(profile, attacked | {"traces": gain * attacked["traces"] + offset})
    assert result.key_correct
    assert any("undone" in note for note in result.notes) == ((gain, offset) != (1, 0))


def test_the_plot_and_the_report_of_an_unknown_key(tmp_path):
    profile, attacked = sets_of(bare, 20)
    del attacked["key"]
    api.template(profile, attacked, plot=tmp_path / "plot.svg", output=tmp_path / "page.html")
    assert "part of the key" in (tmp_path / "plot.svg").read_text()
    assert KEY.hex() in (tmp_path / "page.html").read_text()
