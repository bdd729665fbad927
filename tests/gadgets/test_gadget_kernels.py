"""The gadgets on the RTL. Each check also compares the outputs with the reference."""

import pytest

import leaklab
from leaklab.kernels.manifest.catalogue import built_in_manifests, find_kernel
from support.gadgets import Gadget
from support.tiers import case, in_turns

GADGETS = [name for name, path in built_in_manifests().items() if path.parts[-3] == "gadgets"]
ISE_BUILDS = ("ise-area", "ise-latency")
SLOW = ("gadget-a2b", "gadget-b2a", "gadget-add-two", "gadget-less-than")
WORD, LARGER = "feffffff", "ffffffff"


def verdict(name, build, **options):
    result = leaklab.check(name, build, jobs=1, model="overwrite", **options)
    assert result.reference_checked
    assert result.constant_time
    return result.verdict


@pytest.mark.parametrize(("name", "build"), in_turns(GADGETS, ISE_BUILDS, first=1))
def test_two_shares_are_quiet_only_with_the_extension(name, build):
    assert verdict(name, "plain", traces=2_000) == "leak"
    assert verdict(name, build, traces=20_000) == "no-leak-detected"
    assert leaklab.prove(name, build, model="overwrite", probe="word").verdict == "proved"


@pytest.mark.parametrize(
    ("name", "build"),
    [
        *in_turns([name for name in GADGETS if name not in SLOW], ISE_BUILDS),
        *(case(name, build, long=True) for name in SLOW for build in ISE_BUILDS),
    ],
)
def test_the_third_share_stops_the_second_order_leak(name, build):
    options = {"order": 2, "window": 16, "traces": 5_000}
    assert verdict(name, build, shares=2, **options) == "leak"
    assert verdict(name, build, shares=3, **options) == "no-leak-detected"


@pytest.mark.parametrize("shares", [1, 4])
@pytest.mark.parametrize("name", ["gadget-add-two", "gadget-a2b", "gadget-b2a"])
def test_other_share_counts(name, shares):
    kernel = find_kernel(name, shares)
    secrets = [argument for argument in kernel.arguments if argument.role == "secret"]
    inputs = {
        secret.name: word * (secret.size // 4)
        for secret, word in zip(secrets, (WORD, LARGER), strict=False)
    }
    assert leaklab.run(name, "plain", inputs=inputs, shares=shares).matches_reference


@pytest.mark.parametrize(("name", "answer"), [("gadget-equal", 1), ("gadget-less-than", 0)])
def test_equal_operands(name, answer):
    """Random operands never are."""
    result = leaklab.run(name, "ise-latency", inputs={"x": WORD, "y": WORD})
    assert result.outputs["z"] == bytes([answer, 0, 0, 0])


@pytest.mark.parametrize("shares", [1, 2, 3, 4])
@pytest.mark.parametrize("name", GADGETS)
def test_the_manifest_gives_the_randomness_that_the_gadget_takes(name, shares):
    """Too little would be read from whatever follows it, and the result would still be right."""
    on_host = {"add-two": "two_add", "a2b": "to_boolean", "b2a": "to_arithmetic"}
    short = name.removeprefix("gadget-")
    gadget = Gadget(on_host.get(short, short.replace("-", "_")), shares)
    sizes = {argument.name: argument.size for argument in find_kernel(name, shares).arguments}
    assert sizes["randomness"] == 4 * gadget.random_words
