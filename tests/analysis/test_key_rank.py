"""Keys left, against a list of all keys and against SCALib."""

import math
from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leaklab as api
from leaklab.analysis.key_rank import rank_of
from leaklab.reports.attack_wording import keys_left
from support.cli import leaklab
from support.synthetic import KEY, WEIGHTS, noisy, random_bytes, rng, save_set, sbox_outputs


def all_keys(fits):
    return reduce(np.add.outer, fits)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32),
    shape=st.sampled_from([(1, 9), (2, 256), (3, 40), (5, 7), (14, 2)]),
    spreads=st.sampled_from([0, 3]),
    has_ties=st.booleans(),
)
def test_the_bounds_hold_the_enumerated_rank(seed, shape, spreads, has_ties):
    generator = rng(seed)
    scales = 10 ** generator.uniform(0, spreads, (shape[0], 1))
    # Sixty-fourths add up exactly, so the list has no rounding.
    fits = np.rint(generator.normal(size=shape) * scales * (1 if has_ties else 2**20)) / 64
    right = np.argsort(-fits)[range(shape[0]), generator.geometric(0.3, shape[0]) % shape[1]]
    keys = all_keys(fits)
    bits = np.log2((keys >= keys[tuple(right)]).sum())
    found = rank_of(fits, right)
    assert found.lower - 1e-9 <= bits <= found.upper + 1e-9
    assert has_ties or found.upper - found.lower <= 1


def test_the_ends():
    fits = rng().normal(size=(32, 256))
    assert rank_of(fits, fits.argmax(axis=1)) == (0, 0, 0)
    assert rank_of(fits, fits.argmin(axis=1)).upper == pytest.approx(256)
    assert rank_of(0 * fits, fits.argmax(axis=1)) == (256, 256, 256)


def test_a_256_bit_key_against_exact_integers():
    """A polynomial with a term for each guess, as digits of one large number."""
    costs, digit = rng(2).integers(40, size=(32, 256)), 2**264
    costs[:, 0] = 5
    product = reduce(
        lambda total, row: total * sum(digit ** int(cost) for cost in row) % digit**161, costs, 1
    )
    found = rank_of(-1.0 * costs, np.zeros(32, int))
    assert found.lower <= math.log2(product % (digit - 1)) <= found.upper <= found.lower + 1


def test_more_keys_than_a_double_counts():
    fits = np.tile(np.arange(3329) % 2.0, (100, 1))
    right = np.arange(100) > 0
    expected = 100 * np.log2(1664) + np.log2(1 + 100 * 1665 / 1664)
    assert rank_of(fits, right.astype(int)).upper == pytest.approx(expected)


def test_against_scalib():
    from scalib.postprocessing import rank_nbin

    for lead in (0.5, 1.5, 2.5):
        fits = rng(1).normal(size=(16, 256))
        fits[:, 0] += lead
        lower, _, upper = np.log2(rank_nbin(fits.max() - fits, [0] * 16, 1024))
        found = rank_of(fits, np.zeros(16, int))
        assert found.lower <= upper
        assert lower <= found.upper <= found.lower + 1


@pytest.mark.parametrize("repeats", [1, 10])
@pytest.mark.parametrize("sigma", [5, 6])
def test_an_unknown_key_gets_a_limit_that_holds_and_no_estimate(sigma, repeats):
    """Also where a scope takes many samples of each value."""
    plaintexts = random_bytes(400, seed=sigma)
    samples = rng(sigma).normal(0, sigma, (400, 32))
    samples[:, :16] += WEIGHTS[sbox_outputs(plaintexts)]
    arrays = {"traces": samples.repeat(repeats, axis=1), "plaintext": plaintexts}
    blind, ranked = api.cpa(arrays), api.cpa(arrays, key=KEY).keys_left
    assert blind.keys_left.bits is None
    assert ranked.lower <= blind.keys_left.upper < 128
    assert keys_left(blind).startswith("At most")


@pytest.mark.parametrize("leaking_parts", [0, 12, 16])
def test_a_partial_attack_says_how_many_keys_are_left(tmp_path, leaking_parts):
    plaintexts = random_bytes(300)
    leaks = WEIGHTS[sbox_outputs(plaintexts)][:, :leaking_parts]
    path = save_set(tmp_path / "x.zarr", noisy(leaks, spare=100), plaintext=plaintexts)
    hidden = 8 * (16 - leaking_parts)
    ranked, estimated = api.cpa(path, key=KEY).keys_left, api.cpa(path).keys_left
    assert (ranked.certain, estimated.certain) == (True, False)
    assert hidden - 8 <= ranked.lower <= ranked.upper <= hidden
    assert estimated.bits is None
    assert hidden - 8 <= estimated.upper <= hidden
    said = f"2^{ranked.bits:.1f} keys left" in leaklab("cpa", path, "--key", KEY.hex()).out
    assert said == bool(hidden)
