"""Each accumulator equals two passes over the data, however its traces are cut and merged."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leaklab._batch import TraceBatch
from leaklab.analysis.covariance import Covariance
from leaklab.analysis.histograms import BINS, Bins, Histograms
from leaklab.analysis.label_sums import LabelSums
from leaklab.analysis.moments import Moments
from support.synthetic import SBOX, WEIGHTS, pearson, rng, sbox_scores

DTYPES = ("u1", "i1", "u2", "i2", ">i2", "i4", "u8", "f2", "f4", "f8")


@st.composite
def cases(draw):
    """Samples, labels, and the rows cut into pieces in any order."""
    random = rng(draw(st.integers(0, 2**32)))
    traces, width = draw(st.integers(12, 200)), draw(st.integers(1, 150))
    dtype = np.dtype(draw(st.sampled_from(DTYPES)))
    samples = random.integers(0, 100, (traces, width)) + (30_000 if dtype.itemsize > 1 else 0)
    samples = samples * 0.37 if dtype.kind == "f" else samples - 100 * (dtype.kind == "i")
    samples = np.asarray(samples.astype(dtype), order=draw(st.sampled_from("CF")))
    labels = random.integers(0, draw(st.sampled_from([5, 256])), (traces, 2), np.uint8)
    cuts = sorted(draw(st.lists(st.integers(0, traces), max_size=4)))
    pieces = [slice(a, b) for a, b in zip([0, *cuts], [*cuts, traces], strict=True)]
    return samples, labels, draw(st.permutations(pieces))


def gathered(make, add, pieces):
    """Pieces are added and merged in turn, so both ways are covered."""
    total = make()
    for number, rows in enumerate(pieces):
        part = total if number % 2 else make()
        add(part, rows)
        if part is not total:
            total.merge(part)
    return total


@pytest.mark.usefixtures("vector_path")
@settings(max_examples=30)
@given(case=cases(), order=st.integers(1, 4), window=st.integers(0, 70))
def test_moments(case, order, window):
    samples, _, pieces = case
    classes = (np.arange(len(samples)) % 3).astype(np.uint8)
    moments = gathered(
        lambda: Moments(1, order, window),
        lambda sums, rows: sums.add(TraceBatch(0, samples[rows], classes[rows])),
        pieces,
    )
    means, variances = moments.means_and_variances()
    for number in range(3):
        own = samples[classes == number].astype(float)
        centred = own - own.mean(axis=0)
        np.testing.assert_allclose(means[number], own.mean(axis=0), rtol=1e-12, atol=1e-12)
        np.testing.assert_allclose(variances[number], own.var(axis=0, ddof=1), rtol=1e-9)
        for power, found in enumerate(moments.central()):
            expected = (centred**power).mean(axis=0)
            np.testing.assert_allclose(found[number], expected, rtol=1e-8, atol=1e-10 * 30.0**power)
        for lag in {1, window} & set(range(1, min(window + 1, own.shape[1]))):
            products = centred[:, :-lag] * centred[:, lag:]
            mean, square = moments.centred_products(lag)
            np.testing.assert_allclose(mean[number], products.mean(axis=0), atol=1e-7)
            np.testing.assert_allclose(square[number], (products**2).mean(axis=0), atol=1e-4)


@settings(max_examples=20)
@given(cases())
def test_histograms_merge_exactly(case):
    samples, labels, pieces = case
    classes, bins = labels[:, 0] & 1, Bins.covering(samples[:10])
    found = gathered(
        lambda: Histograms(2, bins),
        lambda sums, rows: sums.add(TraceBatch(0, samples[rows], classes[rows])),
        pieces,
    )
    for column in (0, -1):
        edges = bins.centres[column] + bins.widths[column] * (np.arange(1, BINS) - (BINS + 1) / 2)
        for number in (0, 1):
            places = np.digitize(samples[classes == number, column].astype(float), edges)
            expected = np.bincount(places, minlength=BINS)
            # A value exactly on an edge may round to either side.
            assert np.abs(np.cumsum(found.counts[number, :, column] - expected)).max() <= 8 * (
                np.isclose(samples[:, column, None].astype(float), edges, rtol=1e-12).any()
            )


@pytest.mark.usefixtures("vector_path")
@settings(max_examples=20)
@given(case=cases(), jobs=st.integers(1, 3))
def test_label_sums(case, jobs):
    samples, labels, pieces = case
    sums = LabelSums(2, samples.shape[1], jobs)
    for rows in pieces:
        sums.add(samples[rows], labels[rows])
    values = samples.astype(float)
    found = sums.xor_peaks(WEIGHTS[SBOX][None].astype(float))
    np.testing.assert_allclose(
        np.abs(found.correlations[:, 0]), sbox_scores(values, labels), atol=2e-5
    )
    at_peak = pearson(WEIGHTS[SBOX[labels[:, :1] ^ 9]], values[:, found.columns[0, :, 9]])
    assert found.correlations[0, 0, 9] == pytest.approx(at_peak.item(), abs=2e-5)

    fitted = np.array([values[labels[:, 1] == label].mean(axis=0) for label in labels[:, 1]])
    snr = sums.snr()[1]
    np.testing.assert_allclose(snr / (1 + snr), fitted.var(axis=0) / values.var(axis=0), atol=2e-5)


@settings(max_examples=20)
@given(cases())
def test_covariance(case):
    samples, labels, pieces = case
    sums = Covariance(2, samples.shape[1])
    for rows in pieces:
        sums.add(samples[rows], labels[rows])
    expected = pearson(labels, samples.astype(float))
    peaks, columns = sums.peaks()
    np.testing.assert_allclose(np.abs(peaks), np.abs(expected).max(axis=1), atol=1e-5)
    np.testing.assert_allclose(peaks, expected[[0, 1], columns], atol=1e-5)


def test_a_sample_that_a_trace_lacks_counts_as_zero():
    samples = rng().integers(1, 9, (60, 7)).astype(np.uint16)
    samples[:20, 3:] = samples[40:, 5:] = 0
    classes, bins = (np.arange(60) % 2).astype(np.uint8), Bins.covering(samples[:20, :3])
    ragged = [
        TraceBatch(0, samples[a : a + 20, :n], classes[:20]) for a, n in ((0, 3), (20, 7), (40, 5))
    ]
    for make, read in (
        (lambda: Moments(2, 2, 4), lambda sums: [sums.central()[4], *sums.centred_products(4)]),
        (lambda: Histograms(2, bins), lambda sums: [sums.counts]),
    ):
        whole = make()
        whole.add(TraceBatch(0, samples, classes))
        pieces = gathered(make, lambda sums, batch: sums.add(batch), ragged)
        for found, expected in zip(read(pieces), read(whole), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-9)


def test_threads_change_no_bit_of_the_label_sums():
    samples, labels = rng().normal(size=(5000, 600)), rng(1).integers(0, 256, (5000, 1), np.uint8)
    results = []
    for jobs in (1, 3):
        sums = LabelSums(1, 600, jobs)
        sums.add(samples, labels)
        results.append((sums.snr(), *sums.xor_peaks(WEIGHTS[None] * 1.0)))
    for first, other in zip(*results, strict=True):
        np.testing.assert_array_equal(first, other)
