import numpy as np

from support.kernels import source_of, target_of


def assert_same(first, other):
    np.testing.assert_array_equal(first.samples, other.samples)
    np.testing.assert_equal(dict(first.outputs), dict(other.outputs))


def assert_engines_agree(kernel, build, traces, **model):
    sliced, verilator = (
        target_of(kernel, build, engine, **model) for engine in ("sliced", "verilator")
    )
    assert (sliced.engine.name, verilator.engine.name) == ("sliced", "verilator")
    np.testing.assert_array_equal(sliced.triggered.rows, verilator.triggered.rows)
    batch = source_of(sliced).batch(traces)
    assert_same(batch, source_of(verilator).batch(traces))
    assert batch.samples.std(axis=0).any()
    return batch
