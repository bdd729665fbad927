"""The main job, at a size that CI can afford."""

import shutil

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from hypothesis import given
from hypothesis import strategies as st

import leaklab
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.manifest.reference import load_reference
from support.cli import leaklab as command
from support.kernels import ALL_BUILDS, BUILDS

# FIPS 197, appendix C.1
INPUTS = {
    "key": "000102030405060708090a0b0c0d0e0f",
    "plaintext": "00112233445566778899aabbccddeeff",
}
CIPHERTEXT = "69c4e0d86a7b0430d8cdb78070b4c55a"

AES = find_kernel("aes128")
REFERENCE = load_reference(AES)
BLOCKS = st.binary(min_size=16, max_size=16)


@given(key=BLOCKS, plaintext=BLOCKS)
def test_the_reference_is_aes(key, plaintext):
    expected = Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(plaintext)
    assert REFERENCE({"key": key, "plaintext": plaintext}) == {"ciphertext": expected}


@pytest.mark.parametrize(
    ("build", "shares", "engine"),
    [
        *((build, 2, "verilator") for build in BUILDS),
        ("plain", 1, "sliced"),
        ("plain", 3, "verilator"),
    ],
)
def test_fips_197(build, shares, engine):
    result = leaklab.run("aes128", build, inputs=INPUTS, shares=shares, engine=engine)
    assert result.outputs["ciphertext"].hex() == CIPHERTEXT
    assert result.matches_reference


def test_compare(tmp_path):
    """Under one model, and without the proofs."""
    page, kernel = tmp_path / "aes.html", shutil.copytree(AES.folder, tmp_path / "aes128")
    (kernel / "kernel.toml").write_text(f'model = "overwrite"\n{AES.manifest.read_text()}')
    outcome = command("compare", kernel, "-n", "20k", "--no-prove", "-o", page, "--json")
    builds, controls = outcome.json["builds"], outcome.json["controls"]
    assert outcome.code == 0
    assert tuple(builds) == ALL_BUILDS
    assert controls["masks-off"]["verdict"] == builds["plain"]["verdict"] == "leak"
    assert controls["random-vs-random"]["verdict"] == "no-leak-detected"
    for build in ALL_BUILDS[1:]:
        assert builds[build]["verdict"] == "no-leak-detected"
        assert builds[build]["max_t"] < builds[build]["threshold"]
        assert builds[build]["reference_checked"]
    assert {
        leak["source"].rpartition("/")[2].partition(":")[0] for leak in builds["plain"]["leaks"]
    } == {
        "aes128.c",
        "sbox.h",
    }
    assert builds["plain"]["cycles"] < builds["ise-latency"]["cycles"] < builds["flush"]["cycles"]
    assert page.stat().st_size < 5_000_000


@pytest.mark.long
def test_the_plots_of_compare(tmp_path):
    leaklab.compare("aes128", traces=20_000, prove=False, output=tmp_path)
    for name in ("builds", "plain", "masks-off"):
        assert (tmp_path / f"t-{name}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.long
@pytest.mark.parametrize("build", BUILDS)
def test_the_whole_check(build):
    """`make campaign` has one of these."""
    result = leaklab.check("aes128", build, model="overwrite", traces=20_000)
    assert result.verdict == ("leak" if build == "plain" else "no-leak-detected")
