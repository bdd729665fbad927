"""Synthetic traces, and textbook two-pass statistics to check the streaming ones against."""

import runpy

import numpy as np

from leaklab import _files
from leaklab._batch import TraceBatch
from leaklab.analysis.histograms import Bins
from leaklab.analysis.moments import Moments
from leaklab.tvla.battery import Battery, Tally
from support.kernels import ROOT

KEY = bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c")
# FIPS 197, appendix A.1.
LAST_ROUND_KEY = bytes.fromhex("d014f9a8c9ee2589e13f0cc8b6630ca6")
SBOX = np.array(list(runpy.run_path(ROOT / "kernels/masked/aes128/reference.py")["_SBOX"]), "u1")
WEIGHTS = np.array([byte.bit_count() for byte in range(256)])


def rng(seed=0):
    return np.random.default_rng(seed)


def random_bytes(traces, size=16, seed=0):
    return rng([seed, 1]).integers(0, 256, (traces, size), np.uint8)


def sbox_outputs(plaintexts):
    return SBOX[plaintexts ^ np.frombuffer(KEY, np.uint8)]


def noisy(leaks, sigma=1.0, spare=4):
    """The leaks, then some samples of nothing, all with noise."""
    clean = np.pad(np.asarray(leaks, float), ((0, 0), (0, spare)))
    return clean + rng(7).normal(0, sigma, clean.shape)


def save_set(path, samples, classes=None, origin="unknown", ciphertext=None, **inputs):
    outputs = {} if ciphertext is None else {"ciphertext": ciphertext}
    classes = None if classes is None else np.asarray(classes, np.uint8)
    with _files.writing(path, {"origin": origin}, True) as writer:
        writer.append(TraceBatch(0, samples, classes, inputs, outputs))
    return path


def save_pair(folder, first, second):
    np.save(folder / "a.npy", first)
    np.save(folder / "b.npy", second)
    return folder / "a.npy", folder / "b.npy"


def statistic_of(random, fixed, battery=None):
    battery = battery or Battery()
    samples = np.concatenate([random, fixed])
    classes = np.repeat(np.array([0, 1], np.uint8), [len(random), len(fixed)])
    bins = Bins.covering(samples[:256]) if battery.chi_squared else None
    tally = Tally.empty(battery, Moments(2, battery.order, battery.window), bins)
    tally.add(TraceBatch(0, samples, classes))
    return tally.statistic()


def pearson(hypotheses, samples):
    """(hypotheses, samples), and zero for a constant."""

    def unit(values):
        centred = values - values.mean(axis=0, dtype=float)
        norms = np.linalg.norm(centred, axis=0)
        return centred / np.where(norms > 1e-9, norms, np.inf)

    return unit(hypotheses).T @ unit(samples)


def sbox_scores(samples, plaintexts, table=WEIGHTS):
    """(bytes, guesses)"""
    guesses = np.arange(256, dtype=np.uint8)
    hypotheses = (table[SBOX[column[:, None] ^ guesses]] for column in plaintexts.T)
    return np.array([np.abs(pearson(hypothesis, samples)).max(axis=1) for hypothesis in hypotheses])
