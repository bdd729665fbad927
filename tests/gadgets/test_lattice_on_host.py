"""The lattice gadgets' results at their extremes, and their properties, without the processor."""

import hashlib
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from leaklab import LeaklabError
from support.gadgets import Probing, host_library
from support.tiers import case

Q = 3329
EVERY_RESIDUE = np.resize(np.arange(Q), (105, 32))
LANES = np.arange(32, dtype=np.uint32)
SHARES = [case(1, long=True), 2, 3, case(4, long=True), case(6, long=True)]
RANDOM = np.random.default_rng(0)
RANDOM_WORDS = RANDOM.integers(1 << 32, size=200_000, dtype=np.uint32)


def library(shares, modulus=Q):
    options = [] if modulus == Q else [f"-DRESIDUE_MODULUS={modulus}"]
    return host_library("lattice.c", shares, "-Og", *options)


def run(name, x, size=0, residues=None, modulus=Q):
    """`x` and the result are 32 words of each share."""
    x, z = np.ascontiguousarray(x, np.uint32), np.zeros(x.shape, np.uint32)
    residues = RANDOM.integers(modulus, size=x.size) if residues is None else residues
    residues = np.ascontiguousarray(residues, np.uint16)
    randomness = RANDOM_WORDS[RANDOM.integers(100_000) :]
    gadget = library(len(x), modulus)[name]
    assert not gadget(z.ctypes, x.ctypes, size, randomness.ctypes, residues.ctypes)
    return z


def modulo_q(values, shares, masks=None):
    masks = RANDOM.integers(Q, size=(shares - 1, 32)) if masks is None else masks
    return np.vstack([(values - masks.sum(axis=0)) % Q, masks])


def boolean(words, shares):
    masks = RANDOM.integers(1 << 8 * words.itemsize, size=(shares - 1, len(words)))
    return np.vstack([words ^ np.bitwise_xor.reduce(masks), masks]).astype(words.dtype)


def transposed(words):
    """Between 32 numbers and their planes."""
    return ((words.astype(np.uint32) >> LANES[:, None] & 1) << LANES).sum(axis=1, dtype=np.uint32)


def numbers_in(planes, bits):
    return transposed(np.bitwise_xor.reduce(planes)) % (1 << bits)


def compressed(values, d):
    return np.array([int(Fraction(int(x) << d, Q) + Fraction(1, 2)) % (1 << d) for x in values])


@pytest.mark.parametrize("shares", SHARES)
def test_conversions_of_every_residue(shares):
    for values, mask in product(EVERY_RESIDUE, (0, Q - 1, None)):
        masks = None if mask is None else np.full((shares - 1, 32), mask)
        assert (numbers_in(run("to_planes", modulo_q(values, shares, masks)), 12) == values).all()
        back = run("from_planes", boolean(transposed(values), shares), residues=masks)
        assert (back.sum(axis=0) % Q == values).all()
        assert back.max() < Q


@pytest.mark.parametrize(
    ("modulus", "shares"), [case(3, 2, long=True), case(12289, 2, long=True), (32767, 3)]
)
def test_arithmetic_and_conversions_under_another_modulus(modulus, shares):
    for fill, mask in product((0, modulus - 1, None), repeat=2):
        values = RANDOM.integers(modulus, size=32) if fill is None else np.full(32, fill)
        masks = RANDOM.integers(modulus, size=(shares, 32))
        masks = masks if mask is None else np.full_like(masks, mask)
        x = np.vstack([(values - masks[1:].sum(axis=0)) % modulus, masks[1:]])
        planes = run("to_planes", x, modulus=modulus)
        assert (numbers_in(planes, modulus.bit_length()) == values).all()
        back = run("from_planes", planes, residues=masks, modulus=modulus)
        assert (back.sum(axis=0) % modulus == values).all()
        products = run("multiply", x, residues=masks, modulus=modulus)[:, :16]
        assert (products.sum(axis=0) % modulus == values[:16] * values[16:] % modulus).all()
        assert max(back.max(), products.max()) < modulus


@pytest.mark.parametrize("modulus", [1, 4096, 65537, 8380417])
def test_a_modulus_that_would_give_wrong_results_does_not_compile(modulus):
    with pytest.raises(LeaklabError, match="RESIDUE_MODULUS must be odd, from 3 to 32767"):
        library(2, modulus)


@pytest.mark.parametrize("shares", SHARES)
@pytest.mark.parametrize("d", [1, 4, 5, 10, 11])
def test_compression_is_exact_where_every_share_rounds_the_worst_way(d, shares):
    scale = d + (13 if shares <= 3 else 14 if shares <= 5 else 15)
    by_remainder = np.argsort((np.arange(Q) << scale) % Q)
    for values in EVERY_RESIDUE:
        expected = compressed(values, d)
        for rank, unreduced in product((0, 1, 40, 120, -120, -40, -1), (0, 3 * Q)):
            x = modulo_q(values, shares, np.full((shares - 1, 32), by_remainder[rank])) + unreduced
            assert (numbers_in(run("compress", x, d), d) == expected).all()


@pytest.mark.parametrize("shares", SHARES)
@pytest.mark.parametrize("d", [4, 5, 10, 11])
def test_every_bit_of_every_coefficient_counts_in_a_comparison(d, shares):
    values = RANDOM.integers(Q, size=32)
    right = compressed(values, d)

    def verdict(expected):
        return np.bitwise_xor.reduce(run("compare", modulo_q(values, shares), d, expected))[0]

    assert verdict(right) == 0
    for lane, bit in product(LANES, range(d)):
        assert verdict(right ^ (lane == LANES) << bit) == 0xFFFF_FFFF


@pytest.mark.parametrize("shares", SHARES)
@pytest.mark.parametrize("eta", [2, 3])
def test_binomial_noise_from_every_pattern_in_every_lane(eta, shares):
    for turn in range(4**eta):
        bits = (LANES + turn)[:, None] >> np.arange(2 * eta) & 1
        words = np.resize(np.packbits(bits, bitorder="little"), 128).view("<u4")
        noise = run("binomial", boolean(words, shares), eta)
        assert (noise.sum(axis=0) % Q == bits @ np.repeat([1, -1], eta) % Q).all()
        assert noise.max() < 2 * Q


@pytest.mark.parametrize("shares", SHARES)
def test_decompression(shares):
    message = RANDOM_WORDS[:32]
    coefficients = run("decompress", boolean(message, shares)).sum(axis=0) % Q
    assert (coefficients == 1665 * (message[0] >> LANES & 1)).all()


def test_the_transforms_multiply_polynomials_up_to_their_bounds():
    def applied(name, *operands):
        arrays = [np.array(operand, np.uint32) for operand in operands]
        library(2)[name](*(array.ctypes for array in arrays))
        return arrays[0].astype(np.int64)

    drawn = RANDOM.integers(2 * Q, size=(2, 4, 256))
    for f, g in (drawn, np.full_like(drawn, 2 * Q - 1), drawn // Q * (2 * Q - 1)):
        f_hat, g_hat = (np.array([applied("ntt", row) for row in rows]) for rows in (f, g))
        assert f_hat.max() < 9 * Q
        h_hat = applied("multiply_ntts", np.zeros(256), f_hat % Q + 8 * Q, g_hat % Q)
        assert h_hat.max() < 2 * Q
        whole = np.append(sum(map(np.convolve, f, g)), 0)
        assert (applied("inverse_ntt", h_hat) == (whole[:256] - whole[256:]) % Q).all()
        assert (applied("ntt", applied("inverse_ntt", f[0])) % Q == f[0] % Q).all()


@given(residue=st.integers(1, Q - 1))
def test_a_drawn_mask_steps_at_each_multiple_of_2_to_the_64_over_q(residue):
    first = -(-(residue << 64) // Q)
    for number, expected in ((first - 1, residue - 1), (first, residue), (2**64 - 1, Q - 1)):
        assert library(2).draw(number & 0xFFFF_FFFF, number >> 32) == expected


@pytest.mark.parametrize("shares", SHARES[:4])
@pytest.mark.parametrize(
    ("name", "rate"), [("sha3_256", 136), ("sha3_512", 72), ("shake_128", 168), ("shake_256", 136)]
)
@given(blocks=st.integers(0, 2), beside=st.integers(-9, 9), step=st.integers(1, 200))
@example(blocks=1, beside=-1, step=200)
@example(blocks=1, beside=0, step=3)
@example(blocks=0, beside=0, step=1)
def test_the_sponge_against_hashlib(name, rate, shares, blocks, beside, step):
    message = RANDOM.integers(256, size=abs(blocks * rate + beside), dtype=np.uint8)
    function, is_shake = hashlib.new(name, message.tobytes()), name.startswith("shake")
    expected = function.digest(rate + 8 * step) if is_shake else function.digest()
    digest, shared = np.empty((shares, len(expected)), np.uint8), boolean(message, shares)
    sizes = len(message), step, rate, 0x1F if is_shake else 0x06
    assert not library(shares).hash(
        digest.ctypes, len(expected), shared.ctypes, *sizes, RANDOM_WORDS.ctypes
    )
    assert np.bitwise_xor.reduce(digest).tobytes() == expected


@pytest.mark.parametrize("shares", [2, 3])
def test_the_refresh_modulo_3_is_sni_and_pini(shares):
    probing = Probing("modq_refresh", shares, operands=1, modulus=3)
    assert probing.is_sni()
    assert probing.is_pini()


@pytest.mark.parametrize("shares", [2, case(3, long=True)])
def test_the_multiplication_modulo_3_is_pini_thanks_to_its_refresh(shares):
    assert Probing("modq_multiply", shares, modulus=3).is_pini()
    assert not Probing("modq_unrefreshed", shares, modulus=3).is_pini()
