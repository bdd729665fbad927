"""Compiled gadgets modulo 3,329: the sound ones are proved, and each flaw is a leak."""

import pytest

import leaklab
from support.kernels import write_kernel
from support.tiers import case

MODULO_Q = 'word_bytes = 4\nsharing = "arithmetic"\nmodulus = 3329'
COMPARISON = """
#include "lattice.h"

void kernel(const uint32_t* x, const uint16_t* expected, const uint32_t* randomness, uint32_t* z) {
  masked_randomness fresh = {randomness};
  masked_planes difference;
  masked_compress(&difference, x, 32, 1, expected, &fresh);
  masked_word differs = masked_plane(&difference, MASKED_FRACTION_BITS);
  if (SHOWS_EACH_VERDICT) differs = masked_public(masked_unmask(differs, &fresh));
  masked_store(z, 1, 0, differs);
}
"""
# From Boolean shares of a bit: Schneider, Paglialonga, Oder and Güneysu, PKC 2019.
CONVERSION = """
#include "lattice.h"

static uint32_t negated_if(uint32_t bit, uint32_t a) {
  const uint32_t negated = residue_reduce(residue_subtract(0, a, 1));
  return SHARE_XOR(a, SHARE_AND(SHARE_XOR(a, negated), SHARE_SUB(0, bit)));
}

void kernel(const uint32_t* x, const uint16_t* drawn, uint32_t* z) {
  const uint32_t r = MASK, first = SHARE_AND(x[0], 1), second = SHARE_AND(x[1], 1);
  const uint32_t masked = residue_reduce(residue_subtract(first, r, 1));
  z[0] = residue_reduce(residue_add(negated_if(second, masked), second));
  z[1] = negated_if(second, r);
}
"""


def proof_of(folder, c, args, **defines):
    c = "".join(f"#define {name} {value}\n" for name, value in defines.items()) + c
    return leaklab.prove(write_kernel(folder, c=c, args=args, model="values"))


@pytest.mark.parametrize(("flawed", "verdict"), [(0, "proved"), (1, "leak")])
def test_a_comparison_may_not_unmask_a_part_of_its_verdict(flawed, verdict, tmp_path):
    """The flaw that Bhasin, D'Anvers, Heinz, Pöppelmann and Van Beirendonck found, TCHES 2021."""
    args = (
        ("x", "secret", 128, MODULO_Q),
        ("expected", "public", 64, "word_bytes = 2\nrange = [0, 1]\nvary = true"),
        ("randomness", "random", 128),
        ("z", "output", 4),
    )
    assert proof_of(tmp_path, COMPARISON, args, SHOWS_EACH_VERDICT=flawed).verdict == verdict


@pytest.mark.parametrize(
    ("drawn", "mask", "verdict"),
    [
        ("modulus = 3329", "*drawn", "proved"),
        ("range = [0, 3327]", "*drawn", "leak"),
        case("range = [0, 4095]", "residue_reduce(*drawn)", "leak", long=True),
    ],
)
def test_a_conversion_needs_an_exactly_uniform_mask(drawn, mask, verdict, tmp_path):
    args = (
        ("x", "secret", 4),
        ("drawn", "random", 2, f"word_bytes = 2\n{drawn}"),
        ("z", "output", 4, MODULO_Q),
    )
    assert proof_of(tmp_path, CONVERSION, args, MASK=mask).verdict == verdict
