"""The gadgets' results and their composition properties, without the processor."""

from functools import reduce
from operator import xor

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.random import default_rng

from support.gadgets import Gadget, Probing, pairs_that_leak
from support.tiers import case

WORD = 2**32
# Runs of ones and zeros make long carry chains, which random words do not.
RUNS = st.builds(lambda a, b: (2**a - 2**b) % WORD, st.integers(0, 32), st.integers(0, 32))
WORDS = st.integers(0, WORD - 1) | RUNS


def rotated(word):
    return (word >> 7 | word << 25) % WORD


EXPECTED = {
    "refresh": lambda x, _: x,
    "unmask": lambda x, _: x,
    "and": lambda x, y: x & y,
    "and+andn": lambda x, y: x & y,
    "and_not": lambda x, y: x & ~y,
    "and_quick": lambda x, y: x & y,
    "or": lambda x, y: x | y,
    "add": lambda x, y: x + y,
    "two_add": lambda x, y: (x + rotated(y)) ^ (y + rotated(WORD - 1 - x)) << 1,
    "is_zero": lambda x, _: x == 0,
    "equal": lambda x, y: x == y,
    "less_than": lambda x, y: x < y,
    "to_arithmetic": lambda x, _: x,
    "to_boolean": lambda x, _: x,
}


def xor_of(words):
    return reduce(xor, words, 0)


def check_every_gadget(shares, x, y, rng):
    def fresh(count):
        return rng.integers(WORD, size=count).tolist()

    for name, expected in EXPECTED.items():
        gadget, x_masks, y_masks = Gadget(name, shares), fresh(shares - 1), fresh(shares - 1)
        masked = (x - sum(x_masks)) % WORD if name == "to_boolean" else x ^ xor_of(x_masks)
        case = [masked, *x_masks, y ^ xor_of(y_masks), *y_masks, *fresh(gadget.random_words)]
        result = gadget.run([case])[0].tolist()
        value = sum(result) if name == "to_arithmetic" else xor_of(result)
        assert value % WORD == expected(x, y) % WORD, name


@pytest.mark.parametrize("shares", [1, 2, 3, 4, 5])
@given(x=WORDS, y=WORDS, seed=st.integers(0, WORD))
@example(x=0, y=0, seed=0)
@example(x=WORD - 1, y=1, seed=0)
@example(x=WORD - 1, y=1 << 7, seed=0)
def test_results(shares, x, y, seed):
    check_every_gadget(shares, x, y, default_rng(seed))


@pytest.mark.parametrize("shares", [2, 3])
def test_every_bit_counts_in_a_comparison(shares):
    rng = default_rng(0)
    for bit in (1 << position for position in range(32)):
        check_every_gadget(shares, bit, 0, rng)
        check_every_gadget(shares, 0x9E3779B9 & ~bit, 0x9E3779B9 | bit, rng)


@pytest.mark.parametrize("shares", [2, 3])
@pytest.mark.parametrize("name", ["and", "and+andn", "and_not", "and_quick", "or"])
def test_multiplications_are_pini(name, shares):
    assert Probing(name, shares).is_pini()


@pytest.mark.parametrize("shares", [2, 3, 4])
def test_refresh_is_sni_and_pini(shares):
    probing = Probing("refresh", shares, operands=1)
    assert probing.is_sni()
    assert probing.is_pini()


@pytest.mark.parametrize(("shares", "bits"), [(2, 4), (3, 1), case(3, 2, long=True)])
def test_conversion_to_arithmetic_is_sni(shares, bits):
    assert Probing("to_arithmetic", shares, operands=1, bits=bits).is_sni()


def test_two_probes_learn_nothing_from_a_conversions_carries():
    """A refresh that gathers its masks in the wrong share is SNI on two bits, and not on three."""
    assert pairs_that_leak("to_arithmetic", 3) == 0
    assert pairs_that_leak("to_arithmetic", 2) > 0


@pytest.mark.parametrize("shares", [2, 3, 4])
def test_unmasking_reveals_only_the_value(shares):
    assert Probing("unmask", shares, operands=1).reveals_only_its_value()


def test_the_checker_tells_the_properties_apart():
    isw, share_wise = Probing("isw", 3), Probing("xor", 3)
    assert (isw.is_sni(), isw.is_pini()) == (True, False)
    assert (share_wise.is_sni(), share_wise.is_pini()) == (False, True)
    assert not Probing("bare_unmask", 4, operands=1).reveals_only_its_value()
