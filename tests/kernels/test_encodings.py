"""Shares modulo any number, values from a range, and encodings in Python."""

import numpy as np
import pytest
from scipy.stats import chisquare

import leaklab
from leaklab._errors import InputError
from leaklab._random import BLOCK, derive_key, from_planes
from leaklab._ranges import WordRange
from leaklab.kernels.compile.layout import lay_out
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.designs import design_for, design_named
from leaklab.sim.source import recombine, share
from support.forms import APART, FORMS, MOD_Q, write_form
from support.kernels import write_kernel

KEY = derive_key(0, "test")
XOR = "def xor(a, b):\n    return bytes(p ^ q for p, q in zip(a, b))\n"


def kernel_with(folder, keys, size=4, shares=2):
    args = [("x", "secret", size, f"in_place = true\n{keys}")]
    return find_kernel(write_kernel(folder, "", args=args, shares=shares))


def encoded(folder, split, join="xor(*shares)", shares=2, keys=""):
    code = f"class E:\n  def split(value, shares, random):\n    r = random(4)\n    return {split}\n"
    (folder / "e.py").write_text(f"import os\n{XOR}{code}  def join(shares):\n    return {join}\n")
    return kernel_with(folder, f'encoding = "e.py:E"\n{keys}', shares=shares)


def shared(kernel, blocks, key=KEY):
    values = design_for(kernel, 0, 4).draw(blocks)[1]
    rows = from_planes(share(lay_out(kernel), values, key, blocks))
    return values["x"], np.ascontiguousarray(rows[:, : kernel.arguments[0].stored_bytes])


@pytest.mark.parametrize(
    ("modulus", "word"),
    [(3, 1), (251, 1), (3329, 2), (8192, 2), (65535, 2), (8380417, 4), (2**63 + 2**62 + 1, 8)],
)
def test_shares_are_uniform_below_the_modulus_and_add_up(tmp_path, modulus, word):
    keys = f'sharing = "arithmetic"\nmodulus = {modulus}\nword_bytes = {word}'
    kernel = kernel_with(tmp_path, keys, 2 * word, shares=3)
    values, rows = shared(kernel, range(16))
    shares = rows.view(f"<u{word}").reshape(len(rows), 3, 2).astype(object)
    assert shares.max() < modulus
    assert (shares.sum(axis=1) % modulus == np.ascontiguousarray(values).view(f"<u{word}")).all()
    np.testing.assert_array_equal(recombine(lay_out(kernel), rows)["x"], values)
    np.testing.assert_array_equal(shared(kernel, range(3, 4))[1], rows[3 * BLOCK : 4 * BLOCK])
    bins = min(modulus, 16)
    edges = np.array([-(-number * modulus // bins) for number in range(bins + 1)], object)
    for column in shares.transpose(1, 0, 2):
        counts = np.bincount((column.ravel() * bins // modulus).astype(int))
        expected = (np.diff(edges) * column.size / modulus).astype(float)
        assert chisquare(counts, expected).pvalue > 1e-5
    assert not shared(kernel, range(1), None)[1][:, 2 * word :].any()


@pytest.mark.parametrize(("low", "high"), [(-2, 2), (0, 4), (3, 9), (-7, -3), (-128, 126)])
def test_every_class_keeps_to_the_range(tmp_path, low, high):
    design = design_for(kernel_with(tmp_path, f"range = [{low}, {high}]", size=1), 0, 4)
    for chosen in (design, design_named("fixed-vs-fixed", design)):
        assert set(chosen.draw(range(2))[1]["x"].view(np.int8).flat) <= set(range(low, high + 1))
    assert chosen.fixed_input(0) != chosen.fixed_input(1)
    assert set(design.draw(range(16))[1]["x"].view(np.int8).flat) == set(range(low, high + 1))
    picked = np.frombuffer(WordRange(low, high, 1, 256).pick(bytes(range(256))), np.int8)
    assert set(picked) == set(range(low, high + 1))


@pytest.mark.parametrize(("keys", "verdict"), [("[0, 3]", "proved"), ("[-1, 2]", "leak")])
def test_what_is_constant_in_the_range_is_no_secret(tmp_path, keys, verdict):
    body = f"lw t1, 0(a0); srli t1, t1, 2; {APART}; lw t2, 4(a0); srli t2, t2, 2; xor t3, t1, t2"
    args = [("x", "secret", 4, f"range = {keys}\nword_bytes = 4")]
    result = leaklab.prove(write_kernel(tmp_path, body, args=args), model="values")
    assert result.verdict == verdict
    for leak in result.leaks:
        values = {int.from_bytes(s["x"], "little", signed=True) for s in leak.witness.secrets}
        assert {-1} < values <= {-1, 0, 1, 2}


@pytest.mark.parametrize(("mask", "verdict"), [("", "proved"), ("range = [0, 3328]", "leak")])
def test_a_residue_is_no_mask_for_bits(tmp_path, mask, verdict):
    args = [("x", "secret", 2, "shares = 1\nrange = [0, 4095]"), ("r", "random", 2, mask)]
    body = "lhu t0, 0(a0); lhu t1, 0(a1); nop; first: xor t2, t0, t1; nop; last: nop"
    manifest = write_kernel(tmp_path, body, args=args, extra='start = "first"\nstop = "last"')
    assert leaklab.prove(manifest, model="values").verdict == verdict


def test_a_value_outside_the_range_is_refused(tmp_path):
    with pytest.raises(InputError, match="Give each a value from 0 to 3328"):
        leaklab.run(write_form(tmp_path, "modulus"), inputs={"x": "0000010d"})


@pytest.mark.parametrize("name", ["rotated", "spread", "nonlinear"])
def test_the_shares_are_those_of_the_users_functions(tmp_path, name):
    kernel = find_kernel(write_form(tmp_path, name))
    code = {}
    exec((tmp_path / "sharings.py").read_text(), code)
    join = code[FORMS[name].args[0][3].split(":")[1].split('"')[0]].join
    for key in (KEY, None):
        values, rows = shared(kernel, range(1), key)
        assert all(
            join([row[:4].tobytes(), row[4:].tobytes()]) == value.tobytes()
            for value, row in zip(values, rows, strict=True)
        )
        assert (len(np.unique(rows[:, 4:], axis=0)) > 400) == (key is not None)
    assert (kernel.arguments[0].encoding.affine is None) == (name == "nonlinear")


@pytest.mark.parametrize("special", ["r[0] == 0x5A", "r == bytes(4)", "r == b'\\xff' * 4"])
def test_a_special_case_is_not_taken_for_affine(tmp_path, special):
    kernel = encoded(tmp_path, f"[xor(value, m := b'abcd' if {special} else r), m]")
    assert kernel.arguments[0].encoding.affine is None


def test_a_missing_share_proves_nothing_if_the_others_hold_the_value(tmp_path):
    encoded(tmp_path, "[xor(value, r), r, r]", "xor(*shares[:2])", shares=3)
    args = [("x", "secret", 4, 'encoding = "e.py:E"')]
    manifest = write_kernel(tmp_path, "lw t0, 0(a0); lw t1, 8(a0)", args=args, shares=3)
    assert leaklab.prove(manifest).verdict == "leak"


@pytest.mark.parametrize(
    ("split", "join", "message"),
    [
        ("[xor(value, r), r]", "shares[0]", "does not join what it splits"),
        ("[xor(value, r), r]", "b''", r"join\(\) must return 4 bytes"),
        ("[value, r]", "shares[0]", "no masking: share 0"),
        ("[xor(value, m := r[:3] + b'0'), m]", "xor(*shares)", "no masking: share 0"),
        ("[xor(value, m := r[:3] + bytes([r[2] & r[3]])), m]", "xor(*shares)", "no masking"),
        ("[xor(value, m := os.urandom(4)), m]", "xor(*shares)", "differently each time"),
        ("[value]", "shares[0]", "must return 2 shares as bytes"),
        ("[xor(value, r), r + r]", "xor(*shares)", "of one length"),
        ("1 / 0", "0", r"split\(\) raised ZeroDivisionError"),
    ],
)
def test_faulty_encodings(tmp_path, split, join, message):
    with pytest.raises(InputError, match=message):
        encoded(tmp_path, split, join)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("modulus = 3329\nword_bytes = 2", 'add sharing = "arithmetic"'),
        (MOD_Q.replace("= 2", "= 1"), "does not fit 1-byte words"),
        (f"{MOD_Q}\nrange = [0, 3329]", "at most 3,329 values"),
        ("range = [2, -2]\nword_bytes = 1", "lowest value and then a higher"),
        ("range = [0, 1]", "needs 'word_bytes'"),
        ('range = [0, 1]\nword_bytes = 4\nvalue = "02000000"', "has the word 0x2"),
        (f'{MOD_Q}\nencoding = "e.py:E"', "which does the sharing"),
        ('encoding = "e.py:E"', "must be FILE.py:NAME"),
    ],
)
def test_mistakes(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        kernel_with(tmp_path, keys)


def test_the_functions_may_be_methods(tmp_path):
    manifest = write_form(tmp_path, "rotated")
    plain, file = find_kernel(manifest).inputs[0].encoding, tmp_path / "sharings.py"
    file.write_text(
        file.read_text().replace("split(", "split(self, ").replace("join(", "join(self, ")
    )
    assert find_kernel(manifest).inputs[0].encoding == plain
