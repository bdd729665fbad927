"""Reads a custom extension's table, checks it, and gives each row its encoding."""

import re
import runpy
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from leaklab._cache import digest, package_path
from leaklab._errors import InputError, unknown_name
from leaklab.core.compute.bitmanip import ZBB, ZBKB
from leaklab.core.compute.table import Compute, Custom, Operation, trial_words

CUSTOM, NONE = "custom", "none"
EXT_NAMES = (NONE, ZBB.name, ZBKB.name, CUSTOM)
OPCODE, ROWS = 0x7B, 16

_LIMITS = {"registers": range(1, 3), "immediates": range(33), "cycles": range(1, 9)}
_STATE_WORDS = range(9)
_PROTECTED = 1 << 14
_QUADRUPLES = 64
_MNEMONIC = re.compile(r"[a-z][a-z0-9_]*(\.[a-z0-9_]+)*")
# The lab and the assembler know RISC-V's own instructions by these.
_RESERVED = re.compile(
    r"(sec[._]|c\.|mul|div|rem|s[lr][la]|csr|fence|ebreak).*|\w{,4}|sltiu|auipc|ecall"
)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_READS_A_FILE = re.compile(r"`include\b|\$readmem[bh]\b")


def built_in_extensions() -> dict[str, Path]:
    units = sorted(package_path("core", "extensions").glob("*.sv"))
    return {unit.stem: unit.with_suffix(".py") for unit in units}


def find_compute(ext: str | None, table: Path | None = None) -> Compute | None:
    """`custom` needs a table."""
    if ext is not None and ext not in EXT_NAMES:
        raise unknown_name("extension", str(ext), EXT_NAMES)
    if ext != CUSTOM:
        return {ZBB.name: ZBB, ZBKB.name: ZBKB}.get(ext or NONE)
    assert table is not None
    return replace(ZBKB, name=CUSTOM, custom=load_custom(table))


def load_custom(table: Path) -> Custom:
    try:
        contents = [path.read_bytes() for path in (table, table.with_suffix(".sv"))]
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename}: {error.strerror}. An extension is a table NAME.py, "
            "with its unit NAME.sv beside it."
        ) from None
    try:
        return _loaded(table.resolve(), digest(contents))
    except ValueError as error:
        raise InputError(f"{table}: {error}") from None


@cache
def _loaded(table: Path, key: str) -> Custom:
    name = table.stem
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name in EXT_NAMES:
        raise ValueError("rename it, with small letters, digits and _, and not as --ext names one.")
    rtl = _COMMENT.sub(" ", table.with_suffix(".sv").read_text("latin-1"))
    if not re.search(rf"\bmodule\s+{name}_unit\b", rtl):
        raise ValueError(f"{name}.sv must define the module {name}_unit.")
    if found := _READS_A_FILE.search(rtl):  # no cache would notice a change there
        raise ValueError(f"{name}.sv has {found[0]}. Put all of the unit into that one file.")
    try:
        content = runpy.run_path(str(table))
    except (Exception, SystemExit) as error:
        raise ValueError(f"it does not load: {error!r}.") from None
    rows, state_words = content.get("INSTRUCTIONS"), content.get("STATE_WORDS", 0)
    if not (
        isinstance(rows, tuple | list)
        and 0 < len(rows) <= ROWS
        and all(isinstance(row, Operation) for row in rows)
    ):
        raise ValueError(f"INSTRUCTIONS must be a tuple with from 1 to {ROWS} of Operation.")
    if state_words not in _STATE_WORDS or bool(state_words) != any(row.stateful for row in rows):
        raise ValueError(f"stateful rows go with STATE_WORDS, from 1 to {_STATE_WORDS[-1]}.")
    taken = {_squeezed(row.mnemonic) for row in (*ZBB.operations, *ZBKB.operations)}
    operations = tuple(_placed(row, number, state_words) for number, row in enumerate(rows))
    for row in operations:
        _require_sound(row)
        if _RESERVED.fullmatch(row.mnemonic) or _squeezed(row.mnemonic) in taken:
            raise ValueError(f"'{row.mnemonic}' is too like another. Call it '{name}.' and more.")
        taken.add(_squeezed(row.mnemonic))
    return Custom(name, key, table, operations)


def _squeezed(mnemonic: str) -> str:
    """C and the RTL spell it with other separators."""
    return re.sub(r"[._]", "", mnemonic)


def _placed(row: Operation, number: int, state_words: int) -> Operation:
    word = number % 4 << 30 | number // 4 << 12 | OPCODE
    secure_word = word | _PROTECTED if row.linear or row.protected else None
    return replace(row, word=word, secure_word=secure_word, state_words=state_words * row.stateful)


def _require_sound(row: Operation) -> None:
    if not (isinstance(row.mnemonic, str) and _MNEMONIC.fullmatch(row.mnemonic)):
        raise ValueError(f"{row.mnemonic!r} is no mnemonic. Use small letters, digits and dots.")
    for key, allowed in _LIMITS.items():
        if not (isinstance(value := getattr(row, key), int) and value in allowed):
            raise ValueError(f"give {row.mnemonic} '{key}' from {allowed[0]} to {allowed[-1]}.")
    # Three operands and their sum: an affine function's four results cancel.
    operands = trial_words(np.random.default_rng(0), 2 + row.state_words, 4, _QUADRUPLES)
    operands[1] *= row.registers - 1
    operands[:, 3] = np.bitwise_xor.reduce(operands[:, :3], axis=1)
    for immediate in range(row.immediates or 1):
        try:
            made = row.apply(immediate, *operands.reshape(len(operands), -1))
        except Exception as error:
            raise ValueError(f"the model of {row.mnemonic} raised {error!r}.") from None
        if len(made) != 1 + row.state_words:
            raise ValueError(f"the model of {row.mnemonic} must return its result, then the state.")
        sums = np.bitwise_xor.reduce(np.reshape(made, (-1, 4, _QUADRUPLES)), axis=1)
        if row.linear and sums.any():
            raise ValueError(
                f"{row.mnemonic} is not affine over GF(2). If it handles shares all the same, "
                "write protected=True in place of linear=True."
            )
