"""Each teaching kernel shows what the manual says it does."""

import struct

import pytest

import leaklab
from support.kernels import BUILDS
from support.tiers import case

# The test vector of Gimli's reference code.
GIMLI_IN = struct.pack("<12I", *((i**3 + i * 0x9E3779B9) % 2**32 for i in range(12)))
GIMLI_OUT = (
    "ba11c85a 91bad119 380ce880 d24c2c68 3eceffea 277a921c "
    "4f73a0bd da5a9cd8 84b673f0 34e52ff7 9e2bef49 f41bb8d6"
)


@pytest.mark.parametrize("shares", [1, 2, 3])
def test_gimli_vector(shares):
    result = leaklab.run("gimli", "plain", inputs={"state": GIMLI_IN}, shares=shares)
    words = struct.unpack("<12I", result.outputs["permuted"])
    assert " ".join(f"{word:08x}" for word in words) == GIMLI_OUT
    assert result.matches_reference


@pytest.mark.parametrize(
    ("build", "verdict"),
    [
        ("plain", "leak"),
        case("ise-area", "no-leak-detected", long=True),
        ("ise-latency", "no-leak-detected"),
    ],
)
def test_gimli_needs_the_extension(build, verdict):
    result = leaklab.check("gimli", build, traces=10_000, model="overwrite", prove=False, jobs=1)
    assert (result.verdict, result.reference_checked) == (verdict, True)


@pytest.mark.parametrize(("condition", "swaps"), [("00", False), ("01", True), ("fe", False)])
def test_cswap_swaps(condition, swaps):
    a, b = bytes(range(32)), bytes(range(100, 132))
    outputs = leaklab.run("cswap", inputs={"condition": condition, "a": a, "b": b}).outputs
    assert (outputs["a"], outputs["b"]) == ((b, a) if swaps else (a, b))


@pytest.mark.parametrize("build", BUILDS)
def test_cswap_leaks_its_condition_in_constant_time(build):
    result = leaklab.check("cswap", build, traces=2_000, model="overwrite", jobs=1)
    assert (result.verdict, result.constant_time) == ("leak", True)
    assert "cswap.c:14" in {leak.source for leak in result.leaks}  # mask & (a[i] ^ b[i])


def test_mod3_takes_longer_for_a_larger_operand():
    cycles = []
    for x in (3, 1000, 2**32 - 2):
        result = leaklab.run("mod3", inputs={"x": x.to_bytes(4, "little")})
        assert result.outputs["remainder"] == (x % 3).to_bytes(4, "little")
        cycles.append(result.cycles)
    assert cycles[0] < cycles[1] < cycles[2]


def test_mod3_is_not_constant_time():
    result = leaklab.check("mod3", traces=300, model="overwrite", jobs=1)
    assert (result.verdict, result.constant_time) == ("leak", False)
