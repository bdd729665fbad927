"""Our statistics against scared's, through its own interface and as `--backend scared`."""

import sys

import numpy as np
import pytest
import scared

import leaklab as api
from leaklab.analysis.aes import encrypt
from support.cli import leaklab
from support.synthetic import KEY, WEIGHTS, noisy, random_bytes, rng, save_set, sbox_outputs

PLAINTEXTS = random_bytes(1000)
CIPHERTEXTS = encrypt(np.frombuffer(KEY, np.uint8), PLAINTEXTS)
CLASSES = rng().integers(0, 3, 1000)
SAMPLES = noisy(WEIGHTS[sbox_outputs(PLAINTEXTS)]) + (CLASSES == 1)[:, None] * (np.arange(20) == 18)


@pytest.fixture
def path(tmp_path):
    samples = np.pad(SAMPLES + 2048, ((0, 0), (0, 1)), constant_values=0.1)
    return save_set(
        tmp_path / "x.zarr", samples, CLASSES, plaintext=PLAINTEXTS, ciphertext=CIPHERTEXTS
    )


def test_both_backends_agree(path):
    ours, theirs = (api.ttest(path, backend=name) for name in ("leaklab", "scared"))
    np.testing.assert_allclose(theirs.t, ours.t, atol=1e-9)
    assert (theirs.leaking_ranges, theirs.backend) == (((18, 19),), "scared")
    for options in ({}, {"order": 2, "window": 1}, {"target": "aes-last-round"}):
        ours, theirs = (api.cpa(path, backend=name, **options) for name in ("leaklab", "scared"))
        np.testing.assert_allclose(theirs.scores, ours.scores, atol=1e-5)


@pytest.mark.parametrize(
    ("target", "theirs"), [("aes-sbox", "FirstSubBytes"), ("aes-last-round", "DeltaRLastRounds")]
)
def test_attacks_against_scareds_own(path, target, theirs):
    attack = scared.CPAAttack(
        selection_function=getattr(scared.aes.selection_functions.encrypt, theirs)(),
        model=scared.HammingWeight(),
        discriminant=scared.maxabs,
        precision="float64",
    )
    traces = scared.traces.read_ths_from_ram(SAMPLES, plaintext=PLAINTEXTS, ciphertext=CIPHERTEXTS)
    attack.run(scared.Container(traces))
    np.testing.assert_allclose(api.cpa(path, target).scores, attack.scores.T, atol=1e-5)


@pytest.mark.parametrize("command", ["tvla", "cpa"])
def test_without_scared_the_backend_says_how_to_get_it(path, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "scared", None)
    outcome = leaklab(command, path, "--backend", "scared")
    assert outcome.code == 3
    assert "pip install scared" in outcome.err
