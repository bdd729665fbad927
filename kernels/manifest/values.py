"""Reads and checks the keys that say which values an argument takes and how they are shared."""

from functools import lru_cache
from pathlib import Path

from leaklab._errors import InputError
from leaklab._ranges import WordRange
from leaklab.kernels.encoding import Encoding
from leaklab.kernels.manifest.reference import load_named
from leaklab.kernels.manifest.tables import ArgumentTable
from leaklab.kernels.sharing import ARITHMETIC, SHARINGS, Modular, Sharing


def word_bytes_of(table: ArgumentTable, size: int) -> int:
    """0 if nothing about it goes by words."""
    has_values = table.range or table.modulus or not _named_sharing(table).is_bitwise
    if not (has_values or table.layout == "interleaved"):
        if table.word_bytes:
            raise ValueError(
                f"'{table.name}' has 'word_bytes': add sharing = \"arithmetic\", a 'range' or "
                'layout = "interleaved".'
            )
        return 0
    if table.max_bytes is not None and not table.word_bytes:
        raise ValueError(f"'{table.name}' is shared in words, at any length: add 'word_bytes'.")
    # Taken for 32-bit words, every other 16-bit coefficient would be zero, and could not leak.
    may_be_narrow = table.range or (table.modulus and table.modulus <= 1 << 16)
    if may_be_narrow and size > 2 and not table.word_bytes:
        raise ValueError(f"'{table.name}' needs 'word_bytes': the size of each number in it.")
    word_bytes = table.word_bytes or (size if size in (1, 2) else 4)
    if has_values and size % word_bytes:
        raise ValueError(
            f"the {size} bytes of '{table.name}' are no whole number of {word_bytes}-byte words. "
            "Set 'word_bytes'."
        )
    return word_bytes


def range_of(table: ArgumentTable, word_bytes: int) -> WordRange | None:
    if not (table.range or table.modulus):
        return None
    words = 1 << 8 * word_bytes
    modulus = table.modulus or words
    if modulus > words:
        raise ValueError(
            f"the modulus of '{table.name}' does not fit {word_bytes}-byte words. Raise "
            "'word_bytes'."
        )
    low, high = table.range or (0, modulus - 1)
    if not (-modulus < low < high < modulus and high - low < modulus):
        raise ValueError(
            f"'range' of '{table.name}' must give the lowest value and then a higher one, with at "
            f"most {modulus:,} values that all fit. It is [{low}, {high}]."
        )
    return None if high - low + 1 == words else WordRange(low, high, word_bytes, modulus)


def sharing_of(table: ArgumentTable, word_bytes: int) -> Sharing:
    sharing = _named_sharing(table)
    if table.encoding and (table.modulus or "sharing" in table.model_fields_set):
        raise ValueError(
            f"'{table.name}' has an 'encoding', which does the sharing. Remove 'sharing' and "
            "'modulus'; 'range' says which values it takes."
        )
    if table.signed and not (table.modulus and table.is_shared):
        raise ValueError(
            f"'{table.name}' is 'signed', which is for shares with a 'modulus'. For negative "
            "values, give a 'range' in its place."
        )
    if table.modulus is None or not table.is_shared:
        return sharing
    if sharing is not ARITHMETIC:
        raise ValueError(f"'{table.name}' has a 'modulus': add sharing = \"arithmetic\".")
    if table.modulus == 1 << 8 * word_bytes:
        return sharing
    return Modular(WordRange(0, table.modulus - 1, word_bytes, table.modulus), table.signed)


def encoding_of(
    table: ArgumentTable, manifest: Path, size: int, shares: int, within: WordRange | None
) -> Encoding | None:
    if table.encoding is None or not size:
        return None
    file = manifest.parent / table.encoding.rpartition(":")[0]
    text = file.read_bytes() if file.is_file() else b""
    encoding = _loaded(manifest.absolute(), table.encoding, text, size, shares, within)
    if table.role == "secret":
        encoding.require_masking()
    return encoding


@lru_cache(maxsize=64)
def _loaded(
    manifest: Path, name: str, _text: bytes, size: int, shares: int, within: WordRange | None
) -> Encoding:
    """A manifest is read many times, and probing is slow."""
    subject = f"{manifest}: the encoding '{name}'"
    return Encoding(load_named(manifest.parent, name, subject), subject, size, shares, within)


def _named_sharing(table: ArgumentTable) -> Sharing:
    try:
        return SHARINGS.find(table.sharing)
    except InputError as error:
        raise ValueError(str(error)) from None
