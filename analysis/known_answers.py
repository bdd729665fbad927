"""A set's plaintexts and ciphertexts, as known answers that its AES key must reproduce."""

from collections.abc import Mapping

import numpy as np

from leaklab._errors import InputError
from leaklab._files import TraceSet
from leaklab.analysis import aes
from leaklab.analysis.aes import Bytes

TEXTS = ("plaintext", "ciphertext")

_PLACES, _ROWS_A_PLACE = 8, 32
# A capture garbles a reply now and then.
_ENOUGH = 0.9


def spread_rows(traces: TraceSet, count: int) -> dict[str, Bytes]:
    """The texts and keys of some of the first `count` traces, from their start to their end."""
    starts = np.linspace(0, max(count - _ROWS_A_PLACE, 0), _PLACES).astype(int).tolist()
    ends = [*starts[1:], count]
    places = [range(a, min(b, a + _ROWS_A_PLACE)) for a, b in zip(starts, ends, strict=True)]
    return {
        name: np.concatenate([traces.data(name, place) for place in places if place])
        for name in (*TEXTS, "key")
        if name in traces.inputs or name in traces.outputs
    }


def explained_share(keys: Bytes, values: Mapping[str, Bytes], *, swapped: bool) -> float | None:
    """How many of the plaintexts encrypt to their ciphertexts. None if there are no such pairs."""
    if any(name not in values or values[name].shape[1] != aes.BLOCK for name in TEXTS):
        return None
    texts = [values[name] for name in TEXTS]
    # Capture tools store zeros for a reply that they did not read.
    answered = texts[1].any(axis=1)
    if not answered.any():
        return None
    given, expected = texts[::-1] if swapped else texts
    return float((aes.encrypt(keys, given) == expected).all(axis=1)[answered].mean())


def are_swapped(
    key: bytes | None, values: Mapping[str, Bytes], where: object, *, decrypts: bool
) -> bool:
    """Whether the texts have each other's names, which only a decryption may.

    Raises if they contradict the key. Without one, the traces' own keys count.
    """
    keys = values["key"] if key is None else np.frombuffer(key, np.uint8)
    share = explained_share(keys, values, swapped=False)
    if share is None or share >= _ENOUGH:
        return False
    whose = f"The key of {where}" if key is None else "The key given"
    if (explained_share(keys, values, swapped=True) or 0) >= _ENOUGH:
        if decrypts:
            return True
        raise InputError(
            f"{whose} encrypts the ciphertexts of {where} to its plaintexts, so the two have each "
            "other's names. Read them the other way round (for a .trs file, with --trs-data). If "
            "the device decrypts, name aes-decrypt-sbox or aes-decrypt-last-round."
        )
    which = f"only {share:.0%}" if share else "none"
    raise InputError(
        f"{whose} encrypts {which} of the plaintexts of {where} that were tried to their "
        f"ciphertexts, under AES-{8 * keys.shape[-1]}, so the values that follow from it would be "
        "wrong. Give the whole, right key with --key HEX, or the block cipher's own inputs and "
        "outputs with --plaintexts and --ciphertexts."
    )


def require_credible(key: bytes | None, values: Mapping[str, Bytes], where: object) -> None:
    """For a test that a wrong key would pass, of a set with no ciphertexts to try the key on."""
    own = values.get("key")
    if own is None or own.shape[1] not in aes.KEY_SIZES:
        return
    if explained_share(own, values, swapped=False) is not None:
        return
    if not own.any():
        if key is None:
            raise InputError(
                f"The key of {where} is all zeros, as capture tools store one that they do not "
                "know. Give the key with --key HEX, also if it is zero."
            )
    elif key is not None and np.mean([row.tobytes() == key for row in own]) < _ENOUGH:
        raise InputError(
            f"--key is not the key that the traces of {where} have, and no ciphertexts tell which "
            "is right. Leave out --key, or replace the set's keys with --keys FILE."
        )
