"""The known results of public trace files, from the command line."""

import pytest

from support.cli import leaklab
from support.kernels import ROOT
from support.synthetic import KEY

TRACES = ROOT.parent / "shared/data/traces"

pytestmark = pytest.mark.skipif(not TRACES.is_dir(), reason=f"{TRACES} is absent")


def test_the_tutorial_capture_gives_its_key_from_30_traces():
    found = leaklab("cpa", TRACES / "chipwhisperer/Tutorial_B5.cwp", "-n", 30, "--json").json
    assert (found["key"], found["traces"]) == (KEY.hex(), 30)


def test_the_jittered_capture_gives_its_key_only_once_aligned(tmp_path):
    path = TRACES / "chipwhisperer/jittertime.cwp"
    found = bytes.fromhex(leaklab("cpa", path, "--json").json["key"])
    assert not any(ours == right for ours, right in zip(found, KEY, strict=True))
    assert leaklab("cpa", path, "--align", "700:1700", "-n", 35, "--json").json["key"] == KEY.hex()
    assert leaklab("align", path, "--on", "700:1700", "-o", tmp_path / "x.zarr").code == 0
    assert leaklab("cpa", tmp_path / "x.zarr", "-n", 35, "--json").json["key"] == KEY.hex()


def test_a_capture_of_one_plaintext_says_why_it_cannot_be_attacked():
    outcome = leaklab("cpa", TRACES / "ot-sca/aes_128_ecb_static.zip")
    assert outcome.code == 2
    assert "one plaintext only" in outcome.err


def test_a_set_without_a_key_opens_and_gives_none():
    path = TRACES / "trsfile/90x500xfloat.trs"
    found = leaklab("tvla", path, "--specific", "plaintext:0:0", "--json").json
    assert (found["traces"], found["samples"]) == (90, 500)
    outcome = leaklab("cpa", path)
    assert outcome.code == 2
    assert "has 8 bytes, and aes-sbox needs 16" in outcome.err
