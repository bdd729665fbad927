"""What an attack needs of a stored set: data that varies, and one key that fits it."""

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import split
from leaklab._errors import InputError
from leaklab._files import TraceSet
from leaklab._options import whole_number
from leaklab.analysis import stored
from leaklab.analysis.intermediates import orient, require_value
from leaklab.analysis.known_answers import TEXTS, spread_rows
from leaklab.analysis.targets.aes import AesRound
from leaklab.analysis.targets.base import AttackTarget, Values

_ROWS_AT_ONCE = 1 << 14
_EXAMPLES = 8


def example_of(opened: TraceSet, count: int) -> Values:
    """The inputs and outputs of a few traces."""
    first = range(min(count, _EXAMPLES))
    return {name: opened.data(name, first) for name in stored.sizes_of(opened)}


def fit_to_set(
    target: AttackTarget, opened: TraceSet, count: int, given: bytes | None, key_bits: int | None
) -> tuple[bytes | None, list[str]]:
    """Tells the target where its data lies and how long the key is. Returns the key, and notes."""
    if key_bits is not None:
        sizes = [8 * size for size in target.key_sizes]
        if whole_number("--key-bits", key_bits, 1, 1 << 16) not in sizes:
            raise InputError(f"--key-bits of {target.name} is {_either(sizes)}, not {key_bits}.")
        target.key_sizes = (int(key_bits) // 8,)
    key, notes = _known_key(opened, target, count, given)
    if key is not None:
        target.key_sizes = (len(key),)
    notes += find_data(target, opened)
    if isinstance(target, AesRound):
        rows = spread_rows(opened, count)
        if key is None:
            rows.pop("key", None)
        notes += orient(target, given, rows, opened.path)
    return key, notes + _check_data(opened, target, count)


def find_data(target: AttackTarget, opened: TraceSet) -> list[str]:
    """Other tools' formats have no other input than the plaintext."""
    if target.data in (None, *TEXTS, *opened.inputs) or "plaintext" not in opened.inputs:
        return []
    name, target.data = target.data, "plaintext"
    return [f"The set has no {name}s, so its plaintexts were taken for them."]


def _either(numbers: list[int] | tuple[int, ...]) -> str:
    return " or ".join(map(str, numbers))


def _varying_bytes(opened: TraceSet, name: str, count: int) -> NDArray[np.bool_]:
    first = opened.data(name, range(1))
    varies = np.zeros(first.shape[1], bool)
    for part in split(range(count), _ROWS_AT_ONCE):
        varies |= (opened.data(name, part) != first).any(axis=0)
        if varies.all():
            break
    return varies


def _check_data(opened: TraceSet, target: AttackTarget, count: int) -> list[str]:
    if target.data is None:
        return []
    require_value(
        target.data, [target.data_bytes], stored.sizes_of(opened), target.name, str(opened.path)
    )
    varies = _varying_bytes(opened, target.data, count)
    if count == 1:
        return []
    if not varies.any():
        raise InputError(
            f"{opened.path} has one {target.data} only: it is the same in all {count:,} traces, "
            f"so no guess can correlate. An attack needs {target.data}s that vary."
        )
    constant = ", ".join(map(str, np.flatnonzero(~varies)))
    note = f"Bytes {constant} of the {target.data} never vary, so part of the key is not attacked."
    return [note] if constant else []


def _known_key(
    opened: TraceSet, target: AttackTarget, count: int, given: bytes | None
) -> tuple[bytes | None, list[str]]:
    """A user's own target need not guess the bytes of the set's key, or need them constant."""
    if given is not None and len(given) not in target.key_sizes:
        raise InputError(
            f"--key has {len(given)} bytes, and {target.name} needs {_either(target.key_sizes)}."
        )
    if given is not None and (target.guesses_of(given) >= target.shape[2]).any():
        raise InputError(f"Each part of the --key of {target.name} is below {target.shape[2]}.")
    if target.data is None or "key" not in opened.inputs:
        return given, []
    if not _varying_bytes(opened, "key", count).any():
        key = opened.data("key", range(1)).tobytes()
        if given is not None:
            return given, [] if given == key else [f"--key is not the key that {opened.path} has."]
        if isinstance(target, AesRound):
            require_value("key", target.key_sizes, opened.inputs, target.name, str(opened.path))
        return key if len(key) in target.key_sizes else None, []
    if given is None:
        simulated = opened.provenance["origin"] == "simulated"
        remedy = "Simulate with --input key=HEX" if simulated else "Attack traces that share one"
        raise InputError(
            f"The key varies between the traces of {opened.path}, and an attack needs one key. "
            f"{remedy}. A set like this one suits `leaklab template` as the profiling set."
        )
    parts = (opened.data("key", part) for part in split(range(count), _ROWS_AT_ONCE))
    having = sum(row.tobytes() == given for keys in parts for row in keys)
    if not having:
        raise InputError(
            f"The key varies between the traces of {opened.path}, and none has the one given. "
            "Attack traces that share one key."
        )
    return given, [
        f"The key varies between the traces: {having:,} of {count:,} have the one given, and the "
        "others add nothing but noise."
    ]
