"""The byte-oriented AES."""

import pytest

import leaklab
from support.kernels import BUILDS, write_kernel
from support.tiers import case

# FIPS 197, appendix B
INPUTS = {
    "key": "2b7e151628aed2a6abf7158809cf4f3c",
    "plaintext": "3243f6a8885a308d313198a2e0370734",
}
CIPHERTEXT = "3925841d02dc09fbdc118597196a0b32"


@pytest.mark.parametrize(
    ("build", "shares"), [("plain", 1), case("flush", 2, long=True), ("ise-area", 2)]
)
def test_fips_197(build, shares):
    result = leaklab.run("aes128-table", build, inputs=INPUTS, shares=shares)
    assert result.outputs["ciphertext"].hex() == CIPHERTEXT
    assert result.matches_reference


@pytest.mark.parametrize(
    ("build", "verdict"),
    [("plain", "leak"), case("ise-latency", "no-leak-detected", long=True)],
)
def test_first_order(build, verdict):
    result = leaklab.check(
        "aes128-table", build, traces=5_000, model="overwrite", prove=False, jobs=1
    )
    assert (result.verdict, result.reference_checked) == (verdict, True)


# Two look-ups under one mask.
LOOK_UPS = """
#include "masked.h"
static const volatile uint8_t table[256] __attribute__((aligned(256))) = {0};
void kernel(const volatile uint8_t* x, const volatile uint8_t* r) {
  const uint32_t mask = r[0];
  const uint32_t first = SHARE_XOR(SHARE_XOR(x[0], mask), x[4]);
  const uint32_t second = SHARE_XOR(SHARE_XOR(x[1], mask), x[5]);
  table[first];
  BETWEEN;
  table[second];
}
"""


@pytest.mark.parametrize("between", ["", "r[0]"])
@pytest.mark.parametrize("build", BUILDS)
def test_indices_meet_in_the_address_register_unless_an_access_parts_them(tmp_path, build, between):
    """On the other two builds, the load that clears the read buffer is such an access."""
    args = (("x", "secret", 4), ("r", "random", 1))
    kernel = write_kernel(tmp_path, c=LOOK_UPS.replace("BETWEEN", between), args=args)
    signals = {leak.signal for leak in leaklab.check(kernel, build, traces=5_000, jobs=1).leaks}
    assert ("data address register" in signals) == (not between and build in ("plain", "ise-area"))
