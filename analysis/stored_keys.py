"""What an attack needs of a stored set: data that varies, and one key."""

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import split
from leaklab._errors import InputError
from leaklab._files import TraceSet
from leaklab.analysis import stored
from leaklab.analysis.intermediates import require_value
from leaklab.analysis.targets.base import AttackTarget

_ROWS_AT_ONCE = 1 << 14


def _varying_bytes(opened: TraceSet, name: str, count: int) -> NDArray[np.bool_]:
    first = opened.data(name, range(1))
    varies = np.zeros(first.shape[1], bool)
    for part in split(range(count), _ROWS_AT_ONCE):
        varies |= (opened.data(name, part) != first).any(axis=0)
        if varies.all():
            break
    return varies


def check_data(opened: TraceSet, target: AttackTarget, count: int) -> list[str]:
    if target.data is None:
        return []
    require_value(target.data, 16, stored.sizes_of(opened), target.name, str(opened.path))
    varies = _varying_bytes(opened, target.data, count)
    if not varies.any():
        raise InputError(
            f"{opened.path} has one {target.data} only: it is the same in all {count:,} traces, "
            f"so no guess can correlate. CPA needs {target.data}s that vary."
        )
    constant = ", ".join(map(str, np.flatnonzero(~varies)))
    note = f"Bytes {constant} of the {target.data} never vary, so part of the key is not attacked."
    return [note] if constant else []


def known_key(
    opened: TraceSet, target: AttackTarget, count: int, given: bytes | None
) -> bytes | None:
    """A user's own target need not guess the bytes of the set's key, or need them constant."""
    if given is not None and len(given) != target.key_bytes:
        raise InputError(
            f"--key has {len(given)} bytes, and {target.name} needs {target.key_bytes}."
        )
    if given is not None or target.data is None or "key" not in opened.inputs:
        return given
    if _varying_bytes(opened, "key", count).any():
        raise InputError(
            f"The key varies between the traces of {opened.path}, and CPA needs one key. Simulate "
            "with --fixed-inputs 0 --input key=HEX, or name the key to rank with --key HEX."
        )
    key = opened.data("key", range(1)).tobytes()
    return key if len(key) == target.key_bytes else None
