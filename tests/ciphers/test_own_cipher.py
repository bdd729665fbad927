"""A cipher is one folder, inside the package or elsewhere."""

import pytest

import leaklab
from leaklab.kernels.manifest import catalogue
from support import ciphers
from support.tiers import case

# Its tag is zero under every key, so a test can take the path of an accepted message.
SOURCE = """
#include "aead.h"

MASKED_INLINE void cipher(const aead* call, masked_word tag[]) {
  for (int at = 0; at < call->message_bytes; at += 4) aead_crypt(call, at, aead_key(call, at));
  tag[0] = masked_refresh(masked_public(0), call->fresh);
}

AEAD_DEFINE(toy, cipher, 16, 4)
"""
REFERENCE = """
from leaklab.kernels.aead_reference import both_directions, xor

encrypt, decrypt = both_directions(lambda key, _n, _a, text, _d: (xor(text, key), bytes(4)), 4)
"""
MANIFEST = """
name = "toy"
sources = ["toy.c"]
entry = "toy"
shares = 2
reference = "reference.py"

[aead]  # in place of the arguments
tag_bytes = 4
message_bytes = 8
random_words = "pairs"
"""
ACCEPTED = {"inputs": {"ciphertext": b"accepted" + bytes(4)}, "traces": 5000}


@pytest.fixture
def toy(tmp_path):
    folder = tmp_path / "masked" / "toy"
    folder.mkdir(parents=True)
    for name, text in {"toy.c": SOURCE, "reference.py": REFERENCE, "kernel.toml": MANIFEST}.items():
        (folder / name).write_text(text)
    return folder


def test_a_folder_in_the_package_gives_both_directions(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "package_path", lambda _: tmp_path)
    assert [kernel.name for kernel in catalogue.built_in_kernels()] == ["toy", "toy-decrypt"]


def test_its_known_answers_are_in_its_folder_or_else_the_references(toy, monkeypatch):
    def answers():
        monkeypatch.setitem(ciphers.CIPHERS, "toy", catalogue.find_kernel(toy))
        return ciphers.known_answers.__wrapped__("toy")

    assert len(answers()) == 1089
    assert answers()[33 * 2 + 1][2:] == (b"\0\1", b"\0", bytes(6))
    (toy / "toy.txt").write_text("Count = 1\nKey = 01\nNonce = 02\nPT = \nAD = 03\nCT = 04\n")
    (toy / "kernel.toml").write_text(MANIFEST + 'known_answers = "toy.txt"')
    assert answers() == [(b"\1", b"\2", b"", b"\3", b"\4")]


@pytest.mark.parametrize("name", ["tinyjambu", case("ascon128", long=True)])
def test_a_whole_decryption_is_proved(name):
    result = leaklab.prove(f"{name}-decrypt", "ise-area", model="overwrite")
    assert (result.verdict, [found.bits for found in result.declassified]) == ("proved", [1])


@pytest.mark.parametrize("build", ["plain", "ise-latency"])
def test_a_build_protects_an_accepted_message(toy, build):
    result = leaklab.check(f"{toy}-decrypt", build, model="overwrite", **ACCEPTED)
    assert result.verdict == ("leak" if build == "plain" else "no-leak-detected")


@pytest.mark.long  # tests/declassifying/test_repair.py does so on a smaller kernel
@pytest.mark.parametrize(("build", "model"), [("flush", "overwrite"), ("ise-latency", "datapath")])
def test_harden_protects_an_accepted_message_that_it_never_saw(toy, tmp_path, build, model):
    output = tmp_path / "hardened"
    result = leaklab.harden(f"{toy}-decrypt", build, model=model, output=output, traces=5000)
    again = leaklab.check(f"{output}-decrypt", build, model=model, **ACCEPTED)
    assert (result.verdict, again.verdict) == ("no-leak-detected", "no-leak-detected")
