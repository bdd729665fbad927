"""X25519: its reference, its C on the host, the RTL, and what its swap shows."""

import ctypes
import importlib
import json
from functools import partial
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leaklab
from leaklab.kernels.aead_reference import blocks, xor
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.masked.x25519.reference import x25519
from support.ciphers import KNOWN_ANSWERS, run_in_emulator
from support.gadgets import host_library
from support.kernels import ALL_BUILDS, ROOT, write_kernel
from support.tiers import case

P = 2**255 - 19
FOLDER = find_kernel("x25519").folder
RANDOM_BYTES = {1: 0, 2: find_kernel("x25519", 2).arguments[2].size}
BASE_POINT = (9).to_bytes(32, "little")
# RFC 7748, sections 5.2 and 6.1: the scalar, the point and the result.
RFC_7748 = [
    tuple(map(bytes.fromhex, vector))
    for vector in (
        (
            "a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4",
            "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c",
            "c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552",
        ),
        (
            "4b66e9d4d1b4673c5ad22691957d6af5c11b6421e0ea01d42ca4169e7918ba0d",
            "e5210f12786811d3f4b7959d0538ae2c31dbe7106fc03c3efc4cd549c715a493",
            "95cbde9476e8907d7aade45cb4b873f88b595a68799fa152e6f8f7647aac7957",
        ),
        (
            "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a",
            "de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f",
            "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742",
        ),
    )
]
AFTER_1000_ITERATIONS = "684cf59ba83309552800ef566f2f4d3c1c3887c49360e3875f2eb94d99532c51"

each_share_count = pytest.mark.parametrize("shares", [1, 2])


def on_the_host(shares, scalar, point, draw):
    function = host_library(FOLDER / "x25519.c", shares, "-O1").x25519
    function.restype = ctypes.c_void_p
    mask = draw(32) if shares == 2 else bytes(32)
    randomness = ctypes.create_string_buffer(draw(RANDOM_BYTES[shares]))
    result = ctypes.create_string_buffer(64)
    end = function(xor(scalar, mask) + mask, point, randomness, result)
    assert end - ctypes.addressof(randomness) == RANDOM_BYTES[shares]
    return xor(result.raw[:32], result.raw[32:])


def test_the_reference_gives_the_rfcs_answers():
    assert [x25519(*vector[:2]) for vector in RFC_7748] == [vector[2] for vector in RFC_7748]


@each_share_count
@pytest.mark.parametrize("draw", [Random(0).randbytes, bytes, lambda size: b"\xff" * size])
def test_the_c_gives_them_whatever_the_masks(shares, draw):
    for scalar, point, shared_secret in RFC_7748:
        assert on_the_host(shares, scalar, point, draw) == shared_secret


@pytest.mark.long
@each_share_count
def test_a_thousand_iterations(shares):
    scalar, point, draw = BASE_POINT, BASE_POINT, Random(0).randbytes
    for _ in range(1000):
        scalar, point = on_the_host(shares, scalar, point, draw), scalar
    assert scalar.hex() == AFTER_1000_ITERATIONS


@each_share_count
def test_points_of_small_order_give_zero(shares):
    of_order_8 = 325606250916557431795983626356110631294008115727848805560023387167927233504
    for u in (0, 1, P - 1, P, P + 1, of_order_8):
        point = u.to_bytes(32, "little")
        assert on_the_host(shares, RFC_7748[0][0], point, Random(u).randbytes) == bytes(32)


@each_share_count
def test_wycheproofs_edge_cases(shares):
    if not KNOWN_ANSWERS.is_dir():
        pytest.skip("this clone has no ../shared/data/kat")
    groups = json.loads((KNOWN_ANSWERS / "wycheproof/x25519_test.json").read_text())["testGroups"]
    vectors, draw = [test for group in groups for test in group["tests"]], Random(0).randbytes
    assert len(vectors) == 518
    for vector in vectors:
        scalar, point = bytes.fromhex(vector["private"]), bytes.fromhex(vector["public"])
        assert on_the_host(shares, scalar, point, draw).hex() == vector["shared"], vector["tcId"]


# Carries travel far only near these.
_EDGES = [0, P, 2 * P, 2**255, 2**256, 2**128, 2**224]
_ELEMENTS = st.one_of(
    st.builds(lambda edge, by: (edge + by) % 2**256, st.sampled_from(_EDGES), st.integers(-80, 80)),
    st.integers(0, 2**256 - 1),
)


@settings(max_examples=60)
@given(_ELEMENTS, _ELEMENTS)
def test_the_field_against_integers(a, b):
    library = host_library(FOLDER / "field.h", 1, "-O1", "-DFIELD_FUNCTION=")

    def result(name, *operands):
        element = ctypes.create_string_buffer(32)
        library[f"field_{name}"](element, *operands)
        return int.from_bytes(element.raw, "little")

    x, y = a.to_bytes(32, "little"), b.to_bytes(32, "little")
    assert result("add", x, y) % P == (a + b) % P
    assert result("subtract", x, y) % P == (a - b) % P
    assert result("multiply", x, y) % P == a * b % P
    assert result("square", x) % P == a * a % P
    assert result("scale", x, 121665) % P == 121665 * a % P
    assert result("invert", x) % P == pow(a, P - 2, P)
    assert result("reduce", x) == a % P


_FIELD = f"""#include "{FOLDER}/field.h"
void kernel(const field* a, const field* b, field* c) {{
  mp_madd(~0u, ~0u);  // a carry that other code left
  field_add(&c[0], a, b);
  field_multiply(&c[1], a, b);
  field_square(&c[2], a);
  field_scale(&c[3], a, 121665);
}}
"""
_INTERRUPTED = """#include "ext.h"
void kernel(const unsigned* a, unsigned* carries) {
  mp_madd(a[0], a[1]);
  const unsigned saved = carries[0] = mp_take(0);
  mp_cadd(mp_madd(saved, ~0u), saved);
  carries[1] = mp_take(0);
}
"""


def with_the_unit(folder, source, args):
    return write_kernel(folder, c=source, args=args, shares=1, extra='extension = "multiprecision"')


def test_the_field_with_the_multiply_add_unit(tmp_path):
    args = [("a", "secret", 32), ("b", "secret", 32), ("c", "output", 128)]
    kernel, generator = with_the_unit(tmp_path, _FIELD, args), Random(0)
    elements = [2**256 - 1, P, 0, 2**255 + 2**224 - 1, generator.getrandbits(256)]
    for a, b in [*pairwise(elements), (elements[0], elements[0]), (elements[-1], elements[0])]:
        inputs = {"a": a.to_bytes(32, "little"), "b": b.to_bytes(32, "little")}
        results = blocks(run_in_emulator(kernel, 1, "custom", inputs, generator)["c"], 32)
        expected = [value % P for value in (a + b, a * b, a * a, 121665 * a)]
        assert [int.from_bytes(result, "little") % P for result in results] == expected


def test_a_handler_can_save_and_restore_the_units_carry(tmp_path):
    kernel = with_the_unit(tmp_path, _INTERRUPTED, [("a", "secret", 8), ("c", "output", 8)])
    for a, b in ((0, 0), (2**16, 2**16), (2**32 - 1, 2**32 - 1)):
        inputs = {"a": (a | b << 32).to_bytes(8, "little")}
        outputs = run_in_emulator(kernel, 1, "custom", inputs, Random(0))
        assert outputs["c"] == 2 * (a * b >> 32).to_bytes(4, "little")


@pytest.mark.parametrize(
    ("shares", "build", "ext"),
    [
        (2, "plain", "none"),
        case(1, "plain", "none", long=True),
        case(2, "ise-area", "none", long=True),
        case(1, "plain", "custom", long=True),
        *(case(2, build, "custom", long=True) for build in ALL_BUILDS),
    ],
)
def test_on_the_rtl(shares, build, ext):
    scalar, point, shared_secret = RFC_7748[0]
    inputs = {"scalar": scalar, "point": point}
    result = leaklab.run("x25519", build, shares=shares, ext=ext, inputs=inputs)
    assert (result.outputs, result.engine) == ({"shared_secret": shared_secret}, "verilator")


_SWAP = f"""#include "{FOLDER}/ladder.h"
projective swapped[2];
void kernel(const masked_word* condition, const projective* pair, const uint32_t* randomness) {{
  masked_randomness fresh = {{randomness}};
  swap_points(swapped, pair, condition, &fresh);
}}
"""


@pytest.mark.parametrize(
    ("shares", "build", "model", "verdict"),
    [
        (1, "ise-area", "overwrite", "leak"),
        (2, "plain", "values", "proved"),
        (2, "ise-area", "overwrite", "proved"),
        case(2, "ise-isolated", "glitch", "proved", long=True),
    ],
)
def test_the_swap_of_random_points(tmp_path, shares, build, model, verdict):
    args = [("bit", "secret", 4, "in_place = true"), ("pair", "random", 128), ("r", "random", 4)]
    kernel = write_kernel(tmp_path, c=_SWAP, args=args, shares=shares, model=model)
    assert leaklab.prove(kernel, build).verdict == verdict


@pytest.fixture
def attacks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("results_x25519")


@pytest.mark.long
def test_one_trace_gives_away_the_unshared_scalar(attacks):
    _, victim = attacks.two_traces(1, "plain")
    assert attacks.scalar_of(attacks.clustered(victim.samples)) == victim.scalar
    assert attacks.right_swaps(attacks.clustered, victim, noise=16) > 250


@pytest.mark.long
def test_the_shared_scalar_takes_a_second_order_attack_and_little_noise(attacks):
    profile, victim = attacks.two_traces(2, "plain")

    def right(order, noise):
        attack = partial(attacks.by_templates, profile, noise, order)
        return attacks.right_swaps(attack, victim, noise)

    # Guessing gets 125.5 of the 251, with a standard deviation of 7.9.
    assert right(order=1, noise=0) < 160
    assert right(order=2, noise=0) > 245
    assert right(order=2, noise=16) < 160
