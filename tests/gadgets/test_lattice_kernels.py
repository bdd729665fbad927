"""The lattice gadgets on the RTL. Each check also compares the outputs with the reference."""

import hashlib
import shutil

import pytest

import leaklab
from leaklab.kernels.lattice.keccak_reference import permute
from leaklab.kernels.manifest.catalogue import find_kernel
from support.lattice import GADGETS, require_right_with_fresh_masks
from support.tiers import case

ISE_BUILDS = ("ise-area", "ise-latency")
# One of each construction, on one core. The others take seconds each.
QUICK = {
    "gadget-modq-linear": "ise-latency",
    "gadget-modq-refresh": "ise-area",
    "gadget-modq-a2b": "ise-latency",
    "gadget-binomial2": "ise-area",
    "gadget-compare": "ise-latency",
}


@pytest.mark.parametrize(
    ("name", "shares"),
    [case(name, shares, long=shares != 2) for name in GADGETS for shares in (1, 2, 3, 4)],
)
def test_results_and_randomness(name, shares):
    require_right_with_fresh_masks(find_kernel(name, shares))


def test_the_reference_permutation_against_hashlib():
    padded = b"\x1f".ljust(167, b"\0") + b"\x80".ljust(33, b"\0")
    assert permute(permute(padded))[:168] == hashlib.shake_128().digest(336)[168:]


@pytest.mark.parametrize(
    ("name", "build"),
    [case(name, build, long=QUICK.get(name) != build) for name in GADGETS for build in ISE_BUILDS],
)
def test_two_shares_are_proved_with_the_extension(name, build):
    result = leaklab.check(name, build, model="overwrite", traces=4_000, jobs=1)
    assert (result.verdict, result.proof) == ("no-leak-detected", "proved")
    assert result.reference_checked
    assert result.constant_time


@pytest.mark.parametrize(
    "name", [case(name, long=name != "gadget-modq-refresh") for name in GADGETS]
)
def test_hardened_for_the_datapath(name, tmp_path):
    result = leaklab.harden(name, output=tmp_path, traces=20_000, jobs=1)
    assert (result.check.model, result.check.verdict) == ("datapath", "no-leak-detected")


def test_a_comparison_that_unmasks_its_verdict_is_caught(tmp_path):
    """Random coefficients always differ, so a t-test needs the example's equal ones to see it."""
    kernel = find_kernel("gadget-compare")
    shutil.copy(kernel.folder.parent / "reference.py", tmp_path)
    folder = shutil.copytree(kernel.folder, tmp_path / "flawed")
    source = (folder / "compare.c").read_text()
    masked = "masked_any(differs, &fresh)"
    flawed = f"({{ masked_word a = {masked}; SHARE_XOR(a.share[0], a.share[1]); a; }})"
    (folder / "compare.c").write_text(source.replace(masked, flawed))
    options = {"model": "values", "traces": 2_000, "jobs": 1}
    options["inputs"] = {"expected": kernel.examples["expected"]}
    assert leaklab.check(folder, prove=False, **options).verdict == "leak"

    manifest = folder / "kernel.toml"
    manifest.write_text(manifest.read_text().replace("example =", "# example ="))
    assert leaklab.check(folder, prove=False, **options).verdict != "leak"
