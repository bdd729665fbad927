"""Inputs of variable length, and the expressions that follow them."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import leaklab
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.manifest.expressions import evaluate
from leaklab.kernels.manifest.selection import held_kernel
from support.cli import leaklab as command
from support.kernels import write_kernel

# y = ~x, with each byte's two shares loaded one after the other.
INVERT = """
void kernel(const volatile char* x, int length, volatile char* y) {
  for (int i = 0; i < length; i++) {
    y[i] = ~x[i];
    y[length + i] = x[length + i];
  }
}
"""
REFERENCE = "def reference(x):\n    return bytes(255 - byte for byte in x)\n"
KEY = {"key": bytes(16)}


def invert(folder, x="max_bytes = 100", y='"x"', extra=""):
    args = (("x", "secret", 4, x), ("length", "integer", None, 'value = "x"'), ("y", "output", y))
    return write_kernel(folder, c=INVERT, args=args, reference=REFERENCE, extra=extra)


@pytest.mark.parametrize(
    ("options", "output"),
    [([], ""), (["--input", "x="], ""), (["--input", "x=0x00 01 FF"], "fffe00")],
)
@pytest.mark.parametrize("engine", ["sliced", "verilator"])
def test_the_length_follows_the_value(tmp_path, options, output, engine):
    outcome = command("run", invert(tmp_path), *options, "--engine", engine, "--json")
    assert outcome.json["outputs"] == {"y": output}
    assert outcome.json["matches_reference"]


def test_a_length_alone_holds_nothing(tmp_path):
    kernel = invert(tmp_path)
    default = leaklab.check(kernel, traces=2000)
    longer = leaklab.check(kernel, traces=2000, inputs={"x": "length:12"})
    assert default.verdict == longer.verdict == "leak"
    assert longer.cycles > 2 * default.cycles
    assert longer.reference_checked


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("abc", "two hex digits for each byte"),
        ("00" * 101, "101 bytes. Give it from 0 to 100"),
        ("length:1,000,000", "1,000,000 bytes"),
        ("length:-1", "as in length:64"),
        (12, "not the number 12"),
        ("length:0", "No input of test varies"),
    ],
)
def test_bad_lengths(tmp_path, value, message):
    with pytest.raises(leaklab.InputError, match=message):
        leaklab.check(invert(tmp_path), inputs={"x": value})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": "max_bytes = 3"}, "from 0 to 3"),
        ({"x": "min_bytes = 1"}, "add 'max_bytes'"),
        ({"x": 'max_bytes = 8\nsharing = "arithmetic"'}, "add 'word_bytes'"),
        ({"y": '"y + 1"'}, "depends on itself"),
        ({"y": '"z"'}, "cannot work out 'z'"),
        ({"y": '"x - 5"'}, "has -1 bytes"),
        ({"extra": 'max_cycles = "x"'}, "'max_cycles' is 4"),
        ({"extra": "aead = {random_words = 1}"}, "gives the arguments"),
    ],
)
def test_bad_manifests(tmp_path, changes, message):
    with pytest.raises(leaklab.InputError, match=message):
        find_kernel(invert(tmp_path, **changes))


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [
        ("ascon128", {"key": "length:32"}, "always has 16 bytes"),
        ("ascon128", KEY | {"message": bytes(60_000)}, "'randomness' needs .* shorter inputs"),
        ("ascon128", KEY | {"message": "length:3"}, r"--input message=HEX \(3 bytes\)"),
        ("ascon128", KEY | {"ad": "length:3"}, r"--input ad=HEX \(3 bytes\)"),
        ("ascon128-decrypt", KEY, r"--input ciphertext=HEX \(at least 16 bytes\)"),
        ("ascon128-decrypt", KEY | {"ciphertext": "00"}, "from 16 to"),
        ("aes128-decrypt", KEY, "Unknown kernel"),
    ],
)
def test_bad_inputs_of_a_cipher(name, inputs, message):
    with pytest.raises(leaklab.InputError, match=message):
        leaklab.run(name, inputs=inputs)


@given(st.integers(0, 1000), st.integers(1, 50))
def test_expressions(length, size):
    names = {"length": length, "size": size}.get
    assert evaluate("blocks(length, size)", names) == len(range(0, length, size))
    assert evaluate("length // size * size\n  + length % size", names) == length
    assert evaluate("min(length, size) + max(length, size)", names) == length + size


def test_harden_keeps_the_tested_length_and_takes_others(tmp_path):
    result = leaklab.harden(
        invert(tmp_path / "in"),
        "ise-latency",
        output=tmp_path / "out",
        inputs={"x": "length:8"},
        traces=10_000,
    )
    assert result.other_paths_untested
    again = leaklab.check(result.manifest, "ise-latency", traces=10_000, seed=99)
    assert (again.verdict, again.cycles) == ("no-leak-detected", result.cycles)
    assert leaklab.run(result.manifest, "ise-latency", inputs={"x": "0f"}).outputs == {"y": b"\xf0"}


def test_a_cipher_of_ones_own_decrypts(tmp_path):
    folder = shutil.copytree(find_kernel("tinyjambu").folder, tmp_path / "mine")
    inputs = KEY | {"ad": b"header"}
    sealed = leaklab.run(folder, inputs=inputs | {"message": b"hello"}, engine="verilator").outputs
    opened = leaklab.run(f"{folder}-decrypt", inputs=inputs | sealed, engine="verilator").outputs
    assert opened == {"message": b"hello", "valid": b"\1"}


def test_a_test_of_a_cipher_varies_its_secrets():
    kernel = held_kernel("ascon128", None, {"message": "length:40", "ad": ""})
    assert {
        argument.name: argument.size for argument in kernel.inputs if argument.held is None
    } == {
        "key": 16,
        "message": 40,
    }


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("random_word = 1", r"toml:6: unknown key 'random_word' in \[aead\].*'random_words'"),
        ("tag_bytes = 16", r"'random_words' is missing in \[aead\]"),
        ("random_words = 1\ntag_bytes = 6", r"toml:7: 'tag_bytes' in \[aead\]"),
        ("random_words = 1\nreference = 'r.py'", r"'reference' must come before \[aead\]"),
    ],
)
def test_bad_aead_tables(tmp_path, table, message):
    manifest = write_kernel(tmp_path, "", args=(), model=None)
    manifest.write_text(f"{manifest.read_text().strip()}\n[aead]\n{table}\n")
    with pytest.raises(leaklab.InputError, match=message):
        find_kernel(manifest)
