"""Each step of a template attack on two shares, and CPA, beside SCALib.

Both tools get one thread and the same arrays, and take turns. Times are CPU seconds.
"""

import os

os.environ |= {"SCALIB_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import metadata

import numpy as np
from bench_analysis import KEY, WEIGHTS, Data
from scalib.attacks import BPState, Cpa, FactorGraph
from scalib.metrics import SNR
from scalib.modeling import Lda, LdaAcc
from scalib.postprocessing import rank_accuracy
from tables import Rows, table, write_tables

from leaklab._batch import TraceBatch
from leaklab.analysis.aes import SBOX
from leaklab.analysis.cpa import Attack
from leaklab.analysis.key_rank import rank_of
from leaklab.analysis.lda import Scatter
from leaklab.analysis.profiling import Profile
from leaklab.analysis.snr import measure_snr
from leaklab.analysis.sources import cropped
from leaklab.analysis.targets import choose_target
from leaklab.analysis.template_attack import TemplateAttack

SAMPLES, PROFILED, ATTACKED, SHARES, DIMENSIONS = 2_000, 20_000, 1_000, 32, 8
TURNS, SLOW_SECONDS = 5, 1.0
TARGET = choose_target("aes-sbox", "hw", {})
GRAPH = """NC 256
TABLE sbox
VAR SINGLE key
PUB MULTI plaintext
VAR MULTI input
VAR MULTI output
VAR MULTI share0
VAR MULTI share1
PROPERTY input = key ^ plaintext
PROPERTY output = sbox[input]
PROPERTY output = share0 ^ share1
"""


def masked(traces: int, seed: int) -> tuple[Data, np.ndarray]:
    """Each bit of each share of the S-box outputs leaks at a sample of its own."""
    rng = np.random.default_rng(seed)
    plaintexts, masks = rng.integers(0, 256, (2, traces, 16), np.uint8)
    shares = np.hstack([SBOX[plaintexts ^ KEY] ^ masks, masks])
    samples = (40 * rng.standard_normal((traces, SAMPLES), np.float32)).astype(np.int16)
    samples[:, : 8 * SHARES] += 20 * np.unpackbits(shares, axis=1)
    return Data(samples, np.zeros(traces, np.uint8), plaintexts), shares


def race(ours: Callable[[], object], theirs: Callable[[], object]) -> tuple[list, list[str]]:
    """Both answers, and the cells for the best time of each."""
    answers, seconds = [None, None], [np.inf, np.inf]
    for turn in range(TURNS):
        for tool, work in enumerate((ours, theirs)):
            if not turn or seconds[tool] < SLOW_SECONDS:
                start = time.process_time()
                answers[tool] = work()
                seconds[tool] = min(seconds[tool], time.process_time() - start)
    return answers, [*(f"{each:.3g}" for each in seconds), f"{seconds[1] / seconds[0]:.1f}x"]


def agreeing(what: str, ours: np.ndarray, theirs: np.ndarray, tolerance: float) -> str:
    difference = np.abs(ours - theirs).max()
    if not difference <= tolerance:
        sys.exit(f"{what} differ by {difference}")
    return f"{what} within {difference:.1g}"


def template_rows(snr: np.ndarray, count: int, profiled: Data, shares: np.ndarray) -> Iterator:
    points = [np.sort(np.argsort(-row)[:count]) for row in snr]
    labels, (attacked, _) = shares.astype(np.uint16), masked(ATTACKED, 1)

    def our_templates() -> list:
        scatter = Scatter(points, 256)
        for start in range(0, PROFILED, profiled.batch_size):
            rows = slice(start, start + profiled.batch_size)
            scatter.add(profiled.samples[rows], shares[rows])
        return scatter.templates(DIMENSIONS)

    def their_templates() -> Lda:
        sums = LdaAcc(256, [own.tolist() for own in points])
        sums.fit_u(profiled.samples, labels)
        return Lda(sums, DIMENSIONS)

    (templates, peer), cells = race(our_templates, their_templates)
    ours = np.array([template.probabilities(attacked.samples) for template in templates])
    same = agreeing("probabilities", ours, peer.predict_proba(attacked.samples), 1e-3)
    yield f"LDA of {SHARES} shares, {count} points each", same, *cells

    profile = Profile(range(SAMPLES), templates, snr, np.arange(SHARES).reshape(2, -1).T, PROFILED)

    def our_attack() -> np.ndarray:
        crop, attack = partial(cropped, attacked), TemplateAttack(TARGET, profile, 1)
        return attack.run(crop, [range(ATTACKED)], "", keep_history=False)[0][0].fits

    def their_attack() -> np.ndarray:
        graph = FactorGraph(GRAPH, {"sbox": SBOX.astype(np.uint32)})
        probabilities, found = peer.predict_proba(attacked.samples), []
        for part, plaintexts in enumerate(attacked.plaintexts.T):
            state = BPState(graph, ATTACKED, {"plaintext": plaintexts.astype(np.uint32)})
            state.set_evidence("share0", probabilities[part])
            state.set_evidence("share1", probabilities[16 + part])
            state.bp_acyclic("key")
            found.append(state.get_distribution("key"))
        return np.array(found)

    (fits, beliefs), cells = race(our_attack, their_attack)
    odds = np.exp(fits - fits.max(axis=1, keepdims=True))
    same = agreeing("key probabilities", odds / odds.sum(axis=1, keepdims=True), beliefs, 1e-2)
    yield f"Attack on {ATTACKED:,} traces, {count} points", same, *cells


def rank_row(lead: int) -> tuple:
    fits = 3 * np.random.default_rng(2).normal(size=(16, 256))
    fits[:, 0] += lead
    (ours, theirs), cells = race(
        partial(rank_of, fits, np.zeros(16, int)),
        partial(rank_accuracy, fits.max() - fits, [0] * 16, 1.0, "hist", 1 << 16),
    )
    lower, _, upper = np.log2(theirs)
    if ours.lower > upper or lower > ours.upper:
        sys.exit(f"The ranks differ: {ours}, and {lower} to {upper}")
    same = f"2^{ours.lower:.1f} to 2^{ours.upper:.1f}; SCALib's 2^{lower:.1f} to 2^{upper:.1f}"
    return "Rank of a 128-bit key, to 1 bit", same, *cells


@table
def steps() -> Rows:
    yield "Step", "Results", "leaklab", f"SCALib {metadata.version('scalib')}", "Speed-up"
    profiled, shares = masked(PROFILED, 0)
    crop, labels = partial(cropped, profiled), shares.astype(np.uint16)

    def label(batch: TraceBatch) -> np.ndarray:
        return shares[batch.first : batch.first + len(batch)]

    def their_snr() -> np.ndarray:
        peer = SNR(256)
        peer.fit_u(profiled.samples, labels)
        return peer.get_snr()

    (ours, theirs), cells = race(
        partial(measure_snr, crop, range(SAMPLES), PROFILED, label, SHARES, 1), their_snr
    )
    yield f"SNR of {SHARES} shares", agreeing("SNRs", ours.values, theirs, 1e-3), *cells
    for count in (20, 200):
        yield from template_rows(ours.values, count, profiled, shares)
    yield from map(rank_row, (5, 3))

    texts = profiled.plaintexts.astype(np.uint16)
    models = np.tile(WEIGHTS[SBOX].astype(np.float64)[None, :, None], (16, 1, SAMPLES))

    def their_cpa() -> np.ndarray:
        peer = Cpa(256, Cpa.Xor)
        peer.fit_u(profiled.samples, texts)
        return np.abs(peer.get_correlation(models)).max(axis=2)

    attack = Attack(TARGET, range(SAMPLES))
    (ours, theirs), cells = race(
        partial(attack.run, crop, [range(PROFILED)], "", keep_history=False), their_cpa
    )
    yield "CPA of 16 bytes", agreeing("correlations", ours[0][0].scores, theirs, 1e-3), *cells


if __name__ == "__main__":
    write_tables()
