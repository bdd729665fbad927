"""Long keys, decryption, ties, and keys that a set's own texts contradict."""

import numpy as np
import pytest

import leaklab as api
from leaklab.analysis import aes
from leaklab.reports.terminal import render
from support.aes_rounds import encrypted, states_of
from support.cli import leaklab
from support.kernels import write_kernel
from support.synthetic import SBOX, WEIGHTS, noisy, random_bytes, rng
from support.tiers import in_turns

PLAINTEXTS = random_bytes(150)
KEYS = {bits: bytes(range(16, 16 + bits // 8)) for bits in (128, 192, 256)}


def leaks_of(target, model, key, rounds=2):
    """A register holds each round's input: before SubBytes, or in a decryption after ShiftRows."""
    inputs, shifted = states_of(key, PLAINTEXTS)
    values = {
        ("aes-sbox", "hw"): [SBOX[state] for state in inputs[:2]],
        ("aes-sbox", "hd"): [SBOX[state] ^ state for state in inputs[:2]],
        ("aes-last-round", "hw"): [inputs[-2], inputs[-3]],
        ("aes-last-round", "hd"): [inputs[-2] ^ inputs[-1], inputs[-3] ^ inputs[-2]],
        ("aes-decrypt-sbox", "hw"): [inputs[-2], inputs[-3]],
        ("aes-decrypt-sbox", "hd"): [SBOX[state] ^ state for state in (inputs[-2], inputs[-3])],
        ("aes-decrypt-last-round", "hw"): shifted[:2],
        ("aes-decrypt-last-round", "hd"): [shifted[0] ^ PLAINTEXTS, shifted[1] ^ shifted[0]],
    }[target, model]
    return noisy(WEIGHTS[np.hstack(values[:rounds])], 0.5)


def set_of(key, samples=None, *, with_key=False):
    samples = leaks_of("aes-sbox", "hw", key) if samples is None else samples
    texts = {"plaintext": PLAINTEXTS, "ciphertext": encrypted(key, PLAINTEXTS)}
    keys = {"key": np.tile(np.frombuffer(key, np.uint8), (len(samples), 1))} if with_key else {}
    return {"traces": samples, **texts, **keys}


def swapped(arrays):
    return arrays | {"plaintext": arrays["ciphertext"], "ciphertext": arrays["plaintext"]}


@pytest.mark.parametrize("size", aes.KEY_SIZES)
def test_the_cipher_against_an_independent_one(size):
    keys = random_bytes(20, size, seed=1)
    ours = aes.encrypt(keys, PLAINTEXTS[:20])
    for key, block, found in zip(keys, PLAINTEXTS, ours, strict=False):
        assert (found == encrypted(key.tobytes(), block)).all()
    assert (aes.cipher_key(np.hstack(aes.round_keys(keys))[:, -size:]) == keys).all()


TARGETS = ["aes-sbox", "aes-last-round", "aes-decrypt-sbox", "aes-decrypt-last-round"]


@pytest.mark.parametrize("model", ["hw", "hd"])
@pytest.mark.parametrize(("target", "bits"), in_turns(TARGETS, [192, 256, 128], first=1))
def test_the_whole_key_and_its_length_from_either_end(target, model, bits):
    result = api.cpa(set_of(KEYS[bits], leaks_of(target, model, KEYS[bits])), target, model=model)
    assert (result.key, result.key_correct, len(result.parts)) == (KEYS[bits], True, bits // 8)


@pytest.mark.parametrize("bits", [192, 256])
def test_a_long_key_that_is_stated_or_known(bits):
    samples = leaks_of("aes-last-round", "hw", KEYS[bits])
    arrays = set_of(KEYS[bits], samples)
    del arrays["plaintext"]
    assert "--key-bits" in render(api.cpa(arrays, "aes-last-round", model="hw"))
    assert api.cpa(arrays, "aes-last-round", model="hw", key_bits=bits).key == KEYS[bits]
    known = api.cpa(arrays, "aes-last-round", model="hw", key=KEYS[bits], repeats=2)
    assert known.key_correct
    assert known.curves.best.shape[0] == bits // 8
    # With the first round wrong, the second cannot have been attacked.
    early = known.ranks[0]
    assert early.parts_found < 16
    assert early.bits_left >= bits - 128


@pytest.mark.parametrize("with_key", [False, True])
def test_one_round_of_a_long_key_is_not_called_wrong(with_key):
    key = KEYS[256]
    first = api.cpa(set_of(key, leaks_of("aes-sbox", "hw", key, 1), with_key=with_key))
    assert (first.key, first.round_key, first.key_correct) == (key[:16], "first", None)
    assert "wrong" not in render(first)
    assert 120 < first.keys_left.bits <= 128 if with_key else first.keys_left is None
    arrays = set_of(key, leaks_of("aes-last-round", "hw", key, 1), with_key=with_key)
    last = api.cpa(arrays, "aes-last-round", model="hw")
    assert (last.key.hex(), last.round_key) == ("72db9f159562f8c13a34ce6b40668ff0", "last")


@pytest.mark.parametrize("has", ["key", "both texts", "its input"])
def test_a_decryption_whose_input_is_called_the_plaintext(has):
    key = KEYS[128]
    arrays = swapped(set_of(key, leaks_of("aes-decrypt-sbox", "hw", key), with_key=has == "key"))
    if has == "its input":
        del arrays["ciphertext"]
    result = api.cpa(arrays, "aes-decrypt-sbox")
    assert result.key == key
    assert "input of a decryption" in result.notes[-1]


ANALYSES = {
    "cpa": lambda arrays, key: api.cpa(arrays, key=key),
    "snr": lambda arrays, key: api.snr(arrays, "aes-sbox", key=key),
    "tvla": lambda arrays, key: api.ttest(arrays, specific="aes-last-round:0:0", key=key),
}


@pytest.mark.parametrize("analyse", ANALYSES.values(), ids=ANALYSES)
def test_a_key_that_the_texts_contradict_is_refused(analyse):
    key, other = KEYS[256], bytes(32)
    arrays = set_of(key)
    analyse(arrays, key)
    for wrong in (other, key[:16]):
        with pytest.raises(api.InputError, match="key given encrypts none"):
            analyse(arrays, wrong)
    with pytest.raises(api.InputError, match="key of <array> encrypts none"):
        analyse(set_of(other, with_key=True) | arrays, None)
    with pytest.raises(api.InputError, match="each other's names"):
        analyse(swapped(arrays), key)

    changed = np.vstack([arrays["ciphertext"][:100], encrypted(other, PLAINTEXTS[100:])])
    with pytest.raises(api.InputError, match="encrypts only 67%"):
        analyse(arrays | {"ciphertext": changed}, key)
    garbled = arrays["ciphertext"] ^ (np.arange(150) % 50 == 0)[:, None].astype(np.uint8)
    analyse(arrays | {"ciphertext": garbled}, key)


def test_a_doubtful_key_without_ciphertexts_passes_no_test():
    key = np.frombuffer(KEYS[128], np.uint8)
    arrays = {"traces": noisy(WEIGHTS[SBOX[PLAINTEXTS ^ key]], 0.5), "plaintext": PLAINTEXTS}
    with pytest.raises(api.InputError, match="no ciphertexts tell"):
        api.ttest(arrays | {"key": key}, specific="aes-sbox:0:0", key=bytes(range(16)))
    with pytest.raises(api.InputError, match="all zeros"):
        api.snr(arrays | {"key": 0 * key}, target="aes-sbox")
    for stored in (key, 0 * key):
        assert api.ttest(arrays | {"key": stored}, specific="aes-sbox:0:0", key=KEYS[128]).max_t > 3


def test_replies_that_were_not_read_contradict_nothing():
    arrays = set_of(KEYS[128], with_key=True) | {"ciphertext": 0 * PLAINTEXTS}
    assert api.cpa(arrays).key_correct


def test_a_kernel_that_is_not_aes_is_refused_a_test_of_its_s_box(tmp_path):
    args = (("key", "secret", 16), ("plaintext", "secret", 16), ("ciphertext", "output", 16))
    body = "".join(f"lw t0, {4 * k}(a1)\n sw t0, {4 * k}(a2)\n" for k in range(8))
    outcome = leaklab(
        "check", write_kernel(tmp_path, body, args=args), "--specific", "aes-sbox:0:0"
    )
    assert outcome.code == 2
    assert "encrypts none" in outcome.err


def test_tied_guesses_are_undetermined():
    key, plaintexts = np.frombuffer(KEYS[128], np.uint8), PLAINTEXTS.copy()
    plaintexts[:, 0] = 0xFF * rng().integers(2, size=len(plaintexts))
    arrays = {"traces": noisy(WEIGHTS[SBOX[plaintexts ^ key]], 0.5), "plaintext": plaintexts}
    result = api.cpa(arrays)
    assert [part.undetermined for part in result.parts] == [True] + [False] * 15
    text = render(result)
    for words in (f"key ??{KEYS[128][1:].hex()}", "Part 0 is undetermined", "15 of 16 parts"):
        assert words in text
    assert 6 < result.keys_left.upper < 8
    lucky = api.cpa(arrays, key=result.key)
    assert (lucky.key_correct, lucky.traces_to_disclosure) == (False, None)


def test_a_key_given_for_a_set_whose_keys_vary():
    arrays = {"traces": noisy(PLAINTEXTS), "plaintext": PLAINTEXTS, "key": PLAINTEXTS[::-1]}
    assert "1 of 150 have the one given" in api.cpa(arrays, key=bytes(PLAINTEXTS[0])).notes[0]
    for key in (None, bytes(16)):
        with pytest.raises(api.InputError, match="Attack traces that share one"):
            api.cpa(arrays, key=key)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key_bits": 64}, "128 or 192 or 256"),
        ({"key_bits": 256, "key": bytes(16)}, "has 16 bytes"),
        ({"key_bits": 256}, "needs 32"),
    ],
)
def test_a_length_that_does_not_fit(options, message):
    with pytest.raises(api.InputError, match=message):
        api.cpa(set_of(KEYS[128], with_key=True), **options)
