"""Values that a computation handles, for those who know its key: SNR and specific tests."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from leaklab._batch import TraceBatch
from leaklab._errors import InputError, unknown_name
from leaklab.analysis import aes
from leaklab.analysis.aes import Bytes


def _last_round_input(ciphertexts: Bytes, keys: Bytes) -> Bytes:
    """In the order of the ciphertext bytes that they become."""
    return np.asarray(aes.INVERSE_SBOX[ciphertexts ^ aes.round_keys(keys)[-1]])


# A name, to the block that it depends on and its function of that block and the key.
_OF_AES: Mapping[str, tuple[str, Callable[[Bytes, Bytes], Bytes]]] = {
    "aes-sbox-input": ("plaintext", lambda blocks, keys: blocks ^ keys),
    "aes-sbox": ("plaintext", lambda blocks, keys: aes.SBOX[blocks ^ keys]),
    "aes-last-round": ("ciphertext", _last_round_input),
    "aes-last-round-distance": (
        "ciphertext",
        lambda blocks, keys: _last_round_input(blocks, keys) ^ blocks[:, aes.SHIFT_ROWS],
    ),
}
_FLAGS = {"plaintext": "--plaintexts FILE", "ciphertext": "--ciphertexts FILE", "key": "--key HEX"}


def values_of(batch: TraceBatch) -> dict[str, Bytes]:
    return {**batch.outputs, **batch.inputs}


def require_value(name: str, size: int, sizes: Mapping[str, int], user: str, where: str) -> None:
    """`sizes` are the bytes in each input and output of `where`."""
    if name not in sizes:
        has = f" It has: {', '.join(sizes)}." if sizes else ""
        remedy = f" For a stored set, pass {_FLAGS[name]}." if name in _FLAGS else ""
        raise InputError(f"{where} has no {name}s, which {user} needs.{has}{remedy}")
    if sizes[name] != size:
        raise InputError(
            f"Each {name} of {where} has {sizes[name]} bytes, and {user} needs {size}. "
            "Check the data, or choose another target."
        )


@dataclass(frozen=True)
class Intermediate:
    name: str
    size: int
    key: bytes | None
    """Stands in for the traces' own keys."""

    @staticmethod
    def find(
        name: str, sizes: Mapping[str, int], where: str, key: bytes | None = None
    ) -> "Intermediate":
        """Any input or output by its name, or a value within AES-128."""
        if name in _OF_AES:
            require_value(_OF_AES[name][0], 16, sizes, name, where)
            require_value("key", 16, sizes if key is None else {"key": len(key)}, name, where)
            return Intermediate(name, 16, key)
        if name in sizes:
            return Intermediate(name, sizes[name], None)
        if name in _FLAGS:
            require_value(name, 0, sizes, "this analysis", where)
        raise unknown_name("value", name, [*sizes, *_OF_AES])

    def __call__(self, batch: TraceBatch) -> Bytes:
        """(traces, size)"""
        values = values_of(batch)
        if self.name not in _OF_AES:
            return values[self.name]
        block, function = _OF_AES[self.name]
        keys = values["key"] if self.key is None else np.frombuffer(self.key, np.uint8)
        return function(values[block], keys)
