"""Randomness, classes and sharing."""

import struct
from dataclasses import replace

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from leaklab import _native
from leaklab._random import derive_key, from_planes, to_planes
from leaklab.kernels.compile.layout import lay_out
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.source import share
from leaklab.tvla.design import FixedVersusRandom

DESIGN = FixedVersusRandom({"key": 16, "plaintext": 16}, {"nonce": b"abc"}, seed=7)


def test_the_generator_is_chacha(vector_path):
    key, block = bytes(range(32)), 2**40 + 5
    planes = np.empty((1, 35, 64), np.uint8)
    _native.random_planes(key, block, 20, planes)
    cipher = Cipher(algorithms.ChaCha20(key, struct.pack("<QQ", 0, block)), None)
    stream = np.frombuffer(cipher.encryptor().update(bytes(48 * 64)), np.uint32)
    expected = stream.reshape(3, 16, 16).swapaxes(1, 2).reshape(48, 16)[:35]
    np.testing.assert_array_equal(planes[0].view(np.uint32), expected)


@given(seed=st.integers(0, 2**32), blocks=st.integers(1, 3), size=st.integers(0, 5))
def test_planes(vector_path, seed, blocks, size):
    values = np.random.default_rng(seed).integers(0, 256, (512 * blocks, size), np.uint8)
    planes = to_planes(values)
    np.testing.assert_array_equal(from_planes(planes), values)
    if size:
        # Bit k of a plane's byte j belongs to trace 64 k + j.
        assert planes[-1, 8 * size - 1, 3] >> 2 & 1 == values[-512 + 64 * 2 + 3, -1] >> 7


def test_classes_are_drawn_at_random():
    classes, _ = DESIGN.draw(range(64))
    is_random = classes == 0
    assert (
        stats.chisquare(np.bincount(classes), len(classes) * np.array([4, 1, 1, 1, 1]) / 8).pvalue
        > 1e-4
    )
    assert (
        stats.binomtest(int((is_random[1:] == is_random[:-1]).sum()), len(classes) - 1).pvalue
        > 1e-4
    )
    assert set(classes[:100]) == {0, 1, 2, 3, 4}


def test_inputs_follow_the_class():
    classes, values = DESIGN.draw(range(8))
    fixed = [DESIGN.fixed_input(number) for number in range(1, 5)]
    assert fixed[0] == {"key": bytes(16), "plaintext": bytes(16), "nonce": b"abc"}
    assert len({inputs[name] for inputs in fixed[1:] for name in ("key", "plaintext")}) == 6
    for number, inputs in enumerate(fixed, start=1):
        for name, value in inputs.items():
            assert {row.tobytes() for row in values[name][classes == number]} == {value}
    both = np.concatenate([values["key"][classes == 0], values["plaintext"][classes == 0]])
    assert len(np.unique(both, axis=0)) == len(both)


def test_the_random_control_has_no_fixed_inputs():
    classes, values = replace(DESIGN, really_fixed=False).draw(range(2))
    assert classes.any()
    assert len(np.unique(values["key"], axis=0)) == len(classes)


def test_a_repeated_run_keeps_only_the_fixed_inputs():
    again = DESIGN.repeated()
    assert again.fixed_input(3) == DESIGN.fixed_input(3)
    assert again.mask_key != DESIGN.mask_key
    assert 0.4 < (again.draw(range(4))[0] == DESIGN.draw(range(4))[0]).mean() < 0.6


def test_shares_are_uniform_and_recombine():
    layout, blocks = lay_out(find_kernel("aes128", 3)), range(4)
    values = {name: np.full((2048, 16), 0x5A, np.uint8) for name in ("key", "plaintext")}
    memory = from_planes(share(layout, values, derive_key(0), blocks))
    key = memory[:, :48].reshape(-1, 3, 16)
    np.testing.assert_array_equal(np.bitwise_xor.reduce(key, axis=1), values["key"])
    for part in (key[:, 0], key[:, 0] ^ key[:, 1], key[:, 1] ^ key[:, 2], memory[:, 96:]):
        assert stats.chisquare(np.bincount(part.ravel())).pvalue > 1e-4

    unmasked = from_planes(share(layout, values, None, blocks))
    assert (unmasked[:, :16] == 0x5A).all()
    assert not unmasked[:, 16:48].any()
    assert not unmasked[:, 96:].any()
