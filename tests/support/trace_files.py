"""Small trace sets, and ways to read them back."""

from pathlib import Path

import numpy as np
import pytest

from leaklab import ReadOptions, _files
from leaklab._batch import TraceBatch
from leaklab.analysis.aes import SBOX
from support.cli import leaklab

KEY = bytes(range(16, 32))
PUBLIC_TRACES = Path(__file__).parents[2].parent / "shared" / "data" / "traces"
needs_public_traces = pytest.mark.skipif(
    not PUBLIC_TRACES.is_dir(), reason="the public trace files are not in ../shared/data/traces"
)


def random_batch(traces=12, samples=7, dtype=np.int16, seed=0):
    generator = np.random.default_rng(seed)

    def blocks():
        return generator.integers(0, 256, (traces, 16), np.uint8)

    if np.dtype(dtype).kind == "f":
        values = generator.normal(0, 100, (traces, samples))
    else:
        limits = np.iinfo(dtype)
        native = np.dtype(dtype).newbyteorder("=")
        values = generator.integers(limits.min, limits.max, (traces, samples), native, True)
    return TraceBatch(
        0,
        values.astype(dtype),
        generator.integers(0, 3, traces, np.uint8),
        {"plaintext": blocks(), "key": blocks()},
        {"ciphertext": blocks()},
    )


def named(batch):
    """Its arrays, as other tools name them."""
    return {"traces": batch.samples, **batch.inputs, **batch.outputs, "classes": batch.classes}


def leaky_aes(traces=100):
    """Sample i shows the weight of S-box output i under KEY. Returns samples and plaintexts."""
    generator = np.random.default_rng(0)
    plaintexts = generator.integers(0, 256, (traces, 16), np.uint8)
    outputs = SBOX[plaintexts ^ np.frombuffer(KEY, np.uint8)]
    weights = np.unpackbits(outputs[..., None], axis=-1).sum(axis=-1)
    return weights + generator.normal(0, 0.3, weights.shape), plaintexts


def write_set(path, *batches, origin="simulated"):
    with _files.writing(path, {"origin": origin}, overwrite=False) as writer:
        for batch in batches:
            writer.append(batch)
    return path


def read_all(path, **options):
    with _files.open_set(path, read=ReadOptions(**options)) as traces:
        return traces.batch(range(len(traces)))


def notes_of(path, **options):
    with _files.open_set(path, read=ReadOptions(**options)) as traces:
        return " ".join(traces.notes)


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual.samples, expected.samples)
    assert actual.samples.shape == expected.samples.shape
    np.testing.assert_equal(actual.classes, expected.classes)
    np.testing.assert_equal(dict(actual.inputs), dict(expected.inputs))
    np.testing.assert_equal(dict(actual.outputs), dict(expected.outputs))


def refusal(path, *options):
    """The one line with which the command refuses a set as bad input."""
    outcome = leaklab("info", path, "--verify", *options)
    assert (outcome.code, outcome.out) == (2, ""), outcome
    (message,) = (line for line in outcome.err.splitlines() if line.startswith("error: "))
    return message
