"""`leaklab cpa` on synthetic leaks whose key is known."""

import numpy as np
import pytest

import leaklab as api
from leaklab.analysis import columns
from support.aes_rounds import encrypted
from support.cli import leaklab
from support.synthetic import (
    KEY,
    LAST_ROUND_KEY,
    SBOX,
    WEIGHTS,
    noisy,
    random_bytes,
    rng,
    save_set,
    sbox_outputs,
    sbox_scores,
)

PLAINTEXTS = random_bytes(800)
OUTPUTS = sbox_outputs(PLAINTEXTS)
KEY_BYTES = np.frombuffer(KEY, np.uint8)


CIPHERTEXTS = encrypted(KEY, PLAINTEXTS)


@pytest.fixture
def leaking(tmp_path):
    return lambda leaks, sigma=1.0, **data: save_set(
        tmp_path / "x.zarr", noisy(leaks, sigma), **(data or {"plaintext": PLAINTEXTS})
    )


@pytest.mark.parametrize(
    ("model", "leaks"),
    [
        ("hw", WEIGHTS[OUTPUTS]),
        ("hd", WEIGHTS[OUTPUTS ^ PLAINTEXTS ^ KEY_BYTES]),
        ("bit6", -2.0 * (OUTPUTS >> 6 & 1)),
        ("bits", np.unpackbits(OUTPUTS, axis=1)),
    ],
)
def test_first_round_models(leaking, model, leaks):
    path = leaking(leaks)
    assert leaklab("cpa", path, "--model", model, "--json").json["key"] == KEY.hex()
    if model == "bit6":
        assert api.cpa(path, model="bit5").key != KEY


@pytest.mark.parametrize("model", [None, "hw"])
def test_the_last_round_gives_the_cipher_key(leaking, model):
    shifted = np.argsort(SBOX)[CIPHERTEXTS ^ np.frombuffer(LAST_ROUND_KEY, np.uint8)]
    state = shifted.reshape(-1, 4, 4).copy()  # by column and row
    for row in range(4):
        state[:, :, row] = np.roll(state[:, :, row], row, axis=1)
    state = state.reshape(-1, 16)
    leaks = WEIGHTS[state if model else state ^ CIPHERTEXTS]
    path = leaking(leaks, ciphertext=CIPHERTEXTS, key=np.tile(KEY_BYTES, (800, 1)))
    result = api.cpa(path, "aes-last-round", model=model)
    assert (result.key, result.key_correct) == (KEY, True)
    assert bytes(part.guess for part in result.parts) == LAST_ROUND_KEY
    peaks = api.snr(path, "aes-last-round" if model else "aes-last-round-distance").peaks
    assert [peak.sample for peak in peaks] == [part.sample for part in result.parts]


@pytest.mark.parametrize("leaks", [True, False])
def test_a_key_is_checked_against_the_ciphertexts(leaking, leaks):
    result = api.cpa(
        leaking(leaks * WEIGHTS[OUTPUTS], plaintext=PLAINTEXTS, ciphertext=CIPHERTEXTS)
    )
    assert result.key_correct is leaks
    above = sum(part.above_noise for part in result.parts)
    assert above == 16 if leaks else above <= 1


def test_the_known_key_has_no_say(leaking):
    result = api.cpa(leaking(WEIGHTS[OUTPUTS]), key=bytes(16))
    assert (result.key, result.key_correct, result.traces_to_disclosure) == (KEY, False, None)


def test_ranks_and_guessing_entropy_against_two_passes(leaking, tmp_path):
    samples, path = noisy(WEIGHTS[OUTPUTS], 4), leaking(WEIGHTS[OUTPUTS], 4)

    def mean_rank(rows):
        scores = sbox_scores(samples[rows], PLAINTEXTS[rows])
        return (scores >= scores[range(16), KEY_BYTES][:, None]).sum(axis=1).mean()

    result = api.cpa(path, key=KEY.hex(), repeats=4, plot=tmp_path / "ranks.svg")
    ranks = {ranks.traces: ranks.guessing_entropy for ranks in result.ranks}
    assert ranks[50] == mean_rank(slice(50)) > ranks[800] == 1
    repeated = {ranks.traces: ranks.guessing_entropy for ranks in result.repeated_ranks}
    expected = np.mean([mean_rank(slice(n, n + 70)) for n in (0, 200, 400, 600)])
    assert repeated[70] == pytest.approx(expected, abs=0.05)  # a near tie may go either way
    assert api.cpa(path, traces=result.traces_to_disclosure).key == KEY
    assert "mean of 4 attacks" in (tmp_path / "ranks.svg").read_text()
    assert "mean over 4 attacks" in leaklab("cpa", path, "--key", KEY.hex(), "--repeats", 4).out


def test_a_byte_that_never_varies_ranks_last(leaking):
    plaintexts = PLAINTEXTS * (np.arange(16) != 3).astype(np.uint8)
    result = api.cpa(leaking(WEIGHTS[sbox_outputs(plaintexts)], plaintext=plaintexts), key=KEY)
    assert [part.rank for part in result.parts] == [1] * 3 + [256] + [1] * 12
    assert "Bytes 3 of the plaintext never vary" in result.notes[0]


@pytest.mark.parametrize("columns_per_pass", [5000, 20])
def test_second_order_against_two_passes(leaking, monkeypatch, columns_per_pass):
    monkeypatch.setattr(columns, "_MAX_PASS_COLUMNS", columns_per_pass)
    masks = random_bytes(800, seed=3)
    leaks = np.stack([WEIGHTS[masks], 0 * masks, WEIGHTS[OUTPUTS ^ masks]], axis=2).reshape(800, -1)
    path, samples = leaking(leaks, 0.3), noisy(leaks, 0.3)
    assert not any(part.above_noise for part in api.cpa(path).parts)
    assert api.cpa(path, order=2, window=1).key != KEY

    result = api.cpa(path, order=2, window=2)
    assert result.key == KEY
    assert (result.parts[5].paired_sample, result.parts[5].sample) == (15, 17)
    c = samples - samples.mean(axis=0)
    products = np.hstack([c[:, lag:] * c[:, : c.shape[1] - lag] for lag in range(3)])
    np.testing.assert_allclose(result.scores, sbox_scores(products, PLAINTEXTS), atol=1e-5)


ASCON_SBOX = bytes.fromhex("040b1f141a1509021b0508121d03061c1e13070e000d1118100c0119160a0f17")


def ascon_round(words):
    """The first round of the permutation, from the specification's table."""
    words[2] ^= 0xF0
    out = [0] * 5
    for bit in range(64):
        column = ASCON_SBOX[sum((word >> bit & 1) << 4 - i for i, word in enumerate(words))]
        out = [word | (column >> 4 - i & 1) << bit for i, word in enumerate(out)]
    rotations = ((19, 28), (61, 39), (1, 6), (10, 17), (7, 41))
    return [
        (x ^ (x << 64 | x) >> a ^ (x << 64 | x) >> b) % 2**64
        for x, (a, b) in zip(out, rotations, strict=True)
    ]


@pytest.mark.parametrize(
    ("target", "order", "iv", "stored_as"),
    [
        ("ascon-init", "little", 0x00001000808C0001, "nonce"),
        ("ascon-v12-init", "big", 0x80400C0600000000, "plaintext"),
    ],
)
def test_ascon(leaking, target, order, iv, stored_as):
    def weights(nonce):
        block = KEY + nonce.tobytes()
        state = ascon_round(
            [iv, *(int.from_bytes(block[i : i + 8], order) for i in (0, 8, 16, 24))]
        )
        return [(word >> half & 0xFFFFFFFF).bit_count() for word in state for half in (0, 32)]

    nonces = random_bytes(2000)
    result = api.cpa(
        leaking([weights(nonce) for nonce in nonces], **{stored_as: nonces}),
        target,
        key=KEY,
    )
    assert result.key == KEY
    assert result.ranks[-1].parts_found > 120 > result.ranks[0].parts_found


def test_a_users_own_target(leaking, tmp_path):
    (tmp_path / "mine.py").write_text(
        "def cubed(data, guess):\n"
        "    return (data['plaintext'][:, :2] ^ guess).astype(int) ** 3 % 251\n"
    )
    values = (PLAINTEXTS[:, :2] ^ KEY_BYTES[:2]).astype(int) ** 3 % 251
    for model, leaks in (("hw", WEIGHTS[values]), ("value", values)):
        flags = ("--target", f"{tmp_path / 'mine.py'}:cubed", "--model", model, "--json")
        assert leaklab("cpa", leaking(leaks), *flags).json["key"] == KEY[:2].hex()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda data, guess: data["nonce"], "raised KeyError"),
        (lambda data, guess: guess, "returned shape"),
        (lambda data, guess: data["plaintext"][:, : 1 + guess], "same parts"),
        (lambda data, guess: data["plaintext"] * 0.5, "--model value"),
        (lambda data, guess: data["plaintext"] * np.nan, "finite"),
    ],
)
def test_a_faulty_target_is_named(leaking, function, message):
    with pytest.raises(api.InputError, match=message):
        api.cpa(leaking(OUTPUTS), function)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--target", "aes-last-round"), "has no ciphertexts"),
        (("--target", "aes-box"), "Did you mean 'aes-sbox'"),
        (("--target", "missing.py:f"), "does not exist"),
        (("--model", "bit8"), "Unknown model"),
        (("--key", "2b7e"), "has 2 bytes"),
        (("--key", "xyz"), "hex digits"),
        (("--repeats", 2), "needs --key"),
        (("--repeats", 400, "--key", KEY.hex()), "fewer --repeats"),
        (("--window", 2), "Add --order 2"),
        (("--order", 3), "from 1 to 2"),
        (("-n", 2), "at least 3 traces"),
    ],
)
def test_refusals(leaking, flags, message):
    outcome = leaklab("cpa", leaking(OUTPUTS), *flags)
    assert outcome.code == 2
    assert message in outcome.err


def test_missing_plaintexts_and_a_varying_key_are_refused(leaking, tmp_path):
    np.save(tmp_path / "bare.npy", rng().normal(size=(9, 9)))
    assert "--plaintexts FILE" in leaklab("cpa", tmp_path / "bare.npy").err
    assert "key varies" in leaklab("cpa", leaking(OUTPUTS, plaintext=PLAINTEXTS, key=OUTPUTS)).err
