"""`leaklab snr`, `leaklab align` and `--align`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import leaklab as api
from leaklab._files import open_set
from leaklab.analysis import columns
from leaklab.analysis.alignment import Aligner
from support.cli import leaklab
from support.synthetic import KEY, WEIGHTS, noisy, random_bytes, rng, save_set, sbox_outputs


def test_the_snr_is_the_analysis_of_variance(tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "_MAX_PASS_COLUMNS", 7)
    plaintexts = random_bytes(9000)
    samples = noisy(WEIGHTS[sbox_outputs(plaintexts)[:, :8]], 2, spare=12)
    path = save_set(tmp_path / "x.zarr", samples, plaintext=plaintexts)
    result = api.snr(path, "aes-sbox", key=KEY, samples=(2, 20), plot=tmp_path / "snr.png")
    groups = [samples[plaintexts[:, 3] == value, 2:] for value in range(256)]
    theirs = stats.f_oneway(*groups).statistic * 255 / (9000 - 256)
    np.testing.assert_allclose(result.snr[3], theirs, rtol=1e-4)
    assert result.peaks[3].snr == pytest.approx(2 / 4, rel=0.15)
    signals = {
        byte: peak.sample for byte, peak in enumerate(result.peaks) if peak.snr > peak.threshold
    }
    assert signals == {byte: byte for byte in range(2, 8)}
    assert (tmp_path / "snr.png").stat().st_size > 10_000


def test_a_signal_without_noise_has_a_large_finite_snr(tmp_path):
    classes = np.arange(100) % 2
    outcome = leaklab(
        "snr", save_set(tmp_path / "x.zarr", classes[:, None] * 0.3, classes), "--json"
    )
    assert outcome.json["target"] == "class"
    assert outcome.json["max_snr"] > 1e5


@pytest.mark.parametrize(
    ("values", "message"), [(np.zeros(50), "same in all traces"), (np.arange(50), "more traces")]
)
def test_an_snr_without_meaning_is_refused(tmp_path, values, message):
    path = save_set(tmp_path / "x.zarr", noisy(np.zeros((50, 1))), x=values.astype("u1")[:, None])
    outcome = leaklab("snr", path)
    assert outcome.code == 2
    assert message in outcome.err


@given(st.integers(0, 2**32), st.integers(0, 60), st.integers(4, 40), st.integers(1, 120))
def test_the_match_is_the_best_pearson_correlation(seed, start, size, max_shift):
    reference, trace = rng(seed).normal(size=(2, 100)) * [[1], [50]] + [[0], [30_000]]
    found = Aligner(reference, range(start, start + size), max_shift).match(trace[None])
    places = range(max(0, start - max_shift), min(100 - size, start + max_shift) + 1)
    fits = [np.corrcoef(reference[start:][:size], trace[at:][:size])[0, 1] for at in places]
    assert found.shifts.item() == places[np.argmax(fits)] - start
    assert found.correlations.item() == pytest.approx(max(fits))


@pytest.fixture
def jittered(tmp_path):
    """A leaking set, the same with jitter, and the jitter."""
    plaintexts, shifts = random_bytes(300), rng(1).integers(-20, 21, 300)
    shifts[0] = 0
    clean = rng(2).normal(0, 30, 200) + rng(3).normal(0, 1, (300, 200))
    clean[:, 90:106] += WEIGHTS[sbox_outputs(plaintexts)]
    clean = clean.round().astype(np.int16)
    moved = np.array([np.roll(trace, shift) for trace, shift in zip(clean, shifts, strict=True)])
    classes = sbox_outputs(plaintexts)[:, 0] > 127
    path = save_set(tmp_path / "x.zarr", moved, classes, "simulated", plaintext=plaintexts)
    return clean, path, shifts


def test_align_undoes_jitter_and_keeps_the_rest(jittered, tmp_path):
    clean, path, shifts = jittered
    found = leaklab("align", path, "-o", tmp_path / "y.zarr", "--json").json
    assert (found["shift_range"], found["notes"]) == ([shifts.min(), shifts.max()], [])
    with open_set(tmp_path / "y.zarr") as aligned:
        batch = aligned.batch(range(300))
        assert (aligned.provenance["origin"], aligned.dtype) == ("simulated", np.int16)
    np.testing.assert_array_equal(batch.samples[:, 20:-20], clean[:, 20:-20])
    np.testing.assert_array_equal(batch.inputs["plaintext"], random_bytes(300))
    assert "--overwrite" in leaklab("align", path, "-o", tmp_path / "y.zarr").err


def test_each_analysis_can_align_first(jittered):
    _, path, _ = jittered
    assert api.cpa(path).key != KEY
    assert api.cpa(path, align="30:80", samples="80:120").key == KEY
    assert api.ttest(path).verdict == "no-leak-detected"
    assert api.ttest(path, align="30:80").leaking_ranges == ((90, 91),)
    assert api.snr(path, "class", align=range(30, 80)).peaks[0].sample == 90


def test_a_bad_alignment_is_reported(jittered, tmp_path):
    text = leaklab("align", jittered[1], "-o", tmp_path / "y.npy", "--max-shift", 5).out
    assert "match the pattern poorly" in text
    assert "larger --max-shift" in text


def test_a_flat_trace_stays_and_a_flat_pattern_is_refused():
    reference = np.r_[np.zeros(20), rng().normal(size=20)]
    assert Aligner(reference, range(22, 30), 9).match(np.full((1, 40), 0.1)).shifts == 0
    with pytest.raises(api.InputError, match="constant in samples 0:20"):
        Aligner(reference, range(20), 9)
