"""Attacks on ML-KEM's base multiplication, whose guesses and values are below 3,329."""

import numpy as np
import pytest

import leaklab as api
from leaklab import InputError
from leaklab.kernels.lattice.reference import start_of_product
from support.cli import leaklab
from support.synthetic import noisy, rng, save_set

Q = 3329
WEIGHTS = np.array([number.bit_count() for number in range(1 << 12)])
KEY = rng(1).integers(1, Q, 16).astype("<u2")


def weights(words):
    return WEIGHTS[words >> 12] + WEIGHTS[words & 0xFFF]


def residues(count, seed):
    return rng(seed).integers(Q, size=(count, 16))


def rows(numbers):
    return np.ascontiguousarray(numbers, "<u2").view("u1")


def results(keys, u):
    pairs = zip(rows(np.broadcast_to(keys, u.shape)), rows(u), strict=True)
    return np.array([np.frombuffer(start_of_product(*map(bytes, pair)), "<u4") for pair in pairs])


def shown(keys, u):
    """What the public u, single products and the results leak."""
    partners = u.reshape(-1, 8, 2)[:, :, ::-1].reshape(-1, 16)
    words = [u, u ^ partners, keys * u, keys * partners, results(keys, u)]
    return noisy(weights(np.hstack(words).astype(int)))


def simulated(path, traces, *options):
    words = ["--fixed-inputs", 0, "--input", f"key={KEY.tobytes().hex()}", "-n", traces, "-o", path]
    assert leaklab("simulate", "mlkem-basemul", *words, *options).code == 0
    return path


def test_cpa_recovers_the_coefficients_of_the_unmasked_kernel(tmp_path):
    stored = simulated(tmp_path / "s.zarr", 100, "--shares", 1, "--build", "plain")
    done = leaklab("cpa", stored, "--target", "mlkem-basemul", "--samples", "340:840")
    assert f"key {KEY.tobytes().hex()}" in done.out
    assert "It is the known key" in done.out
    assert done.out.splitlines()[1].split()[:2] == ["0", str(KEY[0])]


@pytest.mark.long
def test_it_fails_on_a_protected_build(tmp_path):
    stored = simulated(tmp_path / "s.zarr", 1000, "--build", "ise-latency")
    result = api.cpa(stored, "mlkem-basemul")
    assert result.key_correct is False
    assert not any(part.above_noise for part in result.parts)


def test_doubles_and_neighbours_are_told_apart_and_a_zero_is_not_claimed():
    key, u = KEY.copy(), residues(200, 2)
    key[:10] = 1, 2, 1536, 3, 3328, 3328, 7, 14, 0, 5
    result = api.cpa({"traces": shown(key, u), "plaintext": rows(u)}, "mlkem-basemul")
    found = [part.guess if part.above_noise else None for part in result.parts]
    assert found == [*key[:8], None, None, *key[10:]]


def test_what_the_public_factor_leaks_finds_no_key():
    u = residues(600, 3)
    arrays = {"traces": shown(residues(600, 4), u), "plaintext": rows(u)}
    assert not any(part.above_noise for part in api.cpa(arrays, "mlkem-basemul").parts)


def sharing_of_products(count, seed, key=None):
    u, mask, drawn = (residues(count, [seed, n]) for n in range(3))
    keys = drawn if key is None else np.tile(key, (count, 1))
    shares = np.hstack([(keys - mask) * u % Q, mask * u % Q])
    samples = shares / 30 + rng(seed).normal(0, 1, shares.shape)
    return {"traces": samples, "u": rows(u), "key": rows(keys), "key_share1": rows(mask)}


def stored_set(path, arrays):
    return save_set(path, arrays.pop("traces"), **arrays)


def test_templates_join_shares_modulo_q(tmp_path):
    profile = stored_set(tmp_path / "p.zarr", sharing_of_products(12_000, 1))
    attacked = stored_set(tmp_path / "a.zarr", sharing_of_products(20, 2, KEY))
    result = api.template(profile, attacked, "mlkem-basemul")
    assert result.masks == ("key_share1 * u",)
    assert (result.key, result.keys_left.bits) == (KEY.tobytes(), 0)


def test_the_snr_of_values_below_q(tmp_path):
    keys, u = residues(5000, 5), residues(5000, 6)
    values = {"mlkem-basemul": keys * u % Q, "mlkem-basemul-output": results(keys, u)}
    (tmp_path / "own.py").write_text(
        "def first(data):\n    return data['u'].view('<u2')[:, :3]\n\nfirst.modulus = 3329\n"
    )
    values[f"{tmp_path}/own.py:first"] = u[:, :3]
    samples = noisy(np.column_stack([WEIGHTS[value[:, 2]] for value in values.values()]))
    stored = stored_set(tmp_path / "s.zarr", {"traces": samples, "u": rows(u), "key": rows(keys)})
    for sample, (name, value) in enumerate(values.items()):
        result, labels, column = api.snr(stored, name), value[:, 2], samples[:, sample]
        means = (np.bincount(labels, column) / np.maximum(np.bincount(labels), 1))[labels]
        assert result.snr[2, sample] == pytest.approx(means.var() / (column - means).var(), 1e-4)
        assert [n for n, peak in enumerate(result.peaks) if peak.snr > peak.threshold] == [2]
    assert api.ttest(stored, specific="mlkem-basemul:4:0").verdict == "leak"
    with pytest.raises(InputError, match="not the key that"):
        api.snr(stored, "mlkem-basemul", key=KEY.tobytes())
