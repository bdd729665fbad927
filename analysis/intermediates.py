"""Values that a computation handles, for those who know its key: SNR and specific tests."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch
from leaklab._errors import InputError, unknown_name
from leaklab.analysis import aes
from leaklab.analysis.aes import Bytes
from leaklab.analysis.known_answers import TEXTS, are_swapped, require_credible
from leaklab.analysis.targets.aes import FORMS, AesRound
from leaklab.analysis.targets.mlkem import BaseMultiplication

OF_AES = {name: (name, "hw") for name in FORMS} | {
    f"{name}-distance": (name, "hd") for name, form in FORMS.items() if form.replaced_by is not None
}
OF_MLKEM = {
    "mlkem-basemul": BaseMultiplication.true_intermediates,
    "mlkem-basemul-output": BaseMultiplication.results,
}
_FLAGS = {"plaintext": "--plaintexts FILE", "ciphertext": "--ciphertexts FILE", "key": "--key HEX"}


def values_of(batch: TraceBatch) -> dict[str, Bytes]:
    return {**batch.outputs, **batch.inputs}


def require_value(
    name: str, allowed: Collection[int], sizes: Mapping[str, int], user: str, where: str
) -> None:
    """`sizes` are the bytes in each input and output of `where`."""
    if name not in sizes:
        has = f" It has: {', '.join(sizes)}." if sizes else ""
        remedy = f" For a stored set, pass {_FLAGS[name]}." if name in _FLAGS else ""
        raise InputError(f"{where} has no {name}s, which {user} needs.{has}{remedy}")
    if sizes[name] not in allowed:
        raise InputError(
            f"Each {name} of {where} has {sizes[name]} bytes, and {user} needs "
            f"{' or '.join(map(str, allowed))}. Check the data, or choose another target."
        )


def orient(
    target: AesRound, key: bytes | None, rows: Mapping[str, Bytes], where: object
) -> list[str]:
    """Holds the key to the texts in `rows`, and finds a decryption's. Returns notes."""
    is_lone_input = [name for name in TEXTS if name in rows] == ["plaintext"]
    has_key = key is not None or "key" in rows
    swapped = has_key and are_swapped(key, rows, where, decrypts=target.form.decrypts)
    if swapped or (target.form.decrypts and is_lone_input and not target.at_plaintext):
        target.swap_texts()
        return [swapped_note(where)]
    return []


def swapped_note(where: object) -> str:
    return f"What {where} calls its plaintexts was taken for the input of a decryption."


@dataclass(frozen=True)
class Intermediate:
    name: str
    size: int
    key: bytes | None = None
    """Stands in for the traces' own keys."""
    round: AesRound | None = field(default=None, repr=False)
    classes: int = 256
    """How many values each of its words takes. Above 256, a word has two bytes."""

    @staticmethod
    def find(
        name: str,
        sizes: Mapping[str, int],
        where: str,
        key: bytes | None = None,
        rows: Callable[[], Mapping[str, Bytes]] = dict,
    ) -> "Intermediate":
        """Any input or output by its name, or a value within a cipher. `rows` gives known texts."""
        if name in OF_AES:
            target = AesRound(*OF_AES[name])
            if not target.form.decrypts:
                require_value(target.data, [aes.BLOCK], sizes, name, where)
            keyed = sizes if key is None else {"key": len(key)}
            require_value("key", aes.KEY_SIZES, keyed, name, where)
            known = rows()
            orient(target, key, known, where)
            require_credible(key, known, where)
            require_value(target.data, [aes.BLOCK], sizes, name, where)
            return Intermediate(name, aes.BLOCK, key, target)
        if name in OF_MLKEM:
            product = BaseMultiplication(None)
            require_value(product.data, [product.data_bytes], sizes, name, where)
            keyed = sizes if key is None else {"key": len(key)}
            require_value("key", product.key_sizes, keyed, name, where)
            own = rows().get("key")
            if key and own is not None and not any(row.tobytes() == key for row in own):
                raise InputError(f"--key is not the key that {where} has. Leave it out.")
            return Intermediate(name, product.data_bytes, key, classes=product.classes)
        if name in sizes:
            return Intermediate(name, sizes[name])
        if name in _FLAGS:
            require_value(name, (), sizes, "this analysis", where)
        raise unknown_name("value", name, [*sizes, *OF_AES, *OF_MLKEM])

    def __call__(self, batch: TraceBatch) -> Bytes:
        """(traces, size)"""
        return np.ascontiguousarray(self.words(batch)).view(np.uint8)

    def words(self, batch: TraceBatch) -> NDArray[Any]:
        """(traces, words)"""
        values = values_of(batch)
        if self.round is None and self.name not in OF_MLKEM:
            return values[self.name]
        keys = values["key"] if self.key is None else np.frombuffer(self.key, np.uint8)
        if self.round is None:
            return OF_MLKEM[self.name](BaseMultiplication(None), values, keys)
        return self.round.true_intermediates(values, keys)
