"""Reads a kernel's manifest."""

import ast
import hashlib
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from leaklab._errors import InputError
from leaklab._toml import Table, about, read_table
from leaklab.kernels.kernel import Argument, Kernel, Role, parse_hex

_MAX_ARGUMENT_BYTES = 1 << 19
_SOURCE_SUFFIXES = (".c", ".S", ".s", ".o", ".a")

_Symbol = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
_Shares = Annotated[int, Field(ge=1, le=32)]

_KEYS_OF_ROLE = {
    "secret": {"bytes", "shares", "sharing", "word_bytes", "vary", "value", "in_place"},
    "public": {"bytes", "vary", "value", "in_place"},
    "random": {"bytes"},
    "output": {"bytes", "shares", "sharing", "word_bytes"},
    "integer": {"value"},
}


class ArgumentTable(Table):
    name: _Symbol
    role: Role
    bytes: int | str | None = None
    shares: _Shares | None = None
    sharing: Literal["boolean", "arithmetic"] = "boolean"
    word_bytes: Literal[1, 2, 4, 8] | None = None
    in_place: bool = False
    vary: bool | None = None
    value: int | str | None = None


class ManifestTable(Table):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    description: str = ""
    sources: list[str] = Field(default_factory=list)
    include_dirs: list[str] = Field(default_factory=list)
    defines: dict[_Symbol, str | int | bool] = Field(default_factory=dict)
    cflags: list[str] = Field(default_factory=list)
    elf: str | None = None
    entry: _Symbol
    start: _Symbol | None = None
    stop: _Symbol | None = None
    shares: _Shares
    supported_shares: list[_Shares] = Field(default_factory=list)
    reference: str | None = None
    rewrite: bool = True
    caller_sets_seeds: bool = False
    max_cycles: Annotated[int, Field(ge=100, le=20_000_000)] = 250_000
    stack_bytes: Annotated[int, Field(ge=16, le=1 << 19)] = 4096
    args: Annotated[list[ArgumentTable], Field(min_length=1, max_length=8)]


def load_manifest(path: Path, shares: int | None = None) -> Kernel:
    table = read_table(path, ManifestTable)
    with about(path):
        return _kernel(table, path, shares)


def _kernel(table: ManifestTable, path: Path, shares: int | None) -> Kernel:
    supported = tuple(sorted({table.shares, *table.supported_shares}))
    shares = table.shares if shares is None else shares
    if shares not in supported:
        raise ValueError(
            f"{table.name} is not written for {shares} shares. "
            f"Choose from: {', '.join(map(str, supported))}."
        )
    _require_code(table, path.parent)
    names = [argument.name for argument in table.args]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"two arguments are named '{name}'. Rename one.")
    defines = {
        name: int(value) if isinstance(value, bool) else value
        for name, value in table.defines.items()
    }
    markers = {table.start: True, table.stop: False}
    return Kernel(
        name=table.name,
        description=table.description,
        manifest=path,
        entry=table.entry,
        shares=shares,
        supported_shares=supported,
        arguments=tuple(_argument(argument, shares) for argument in table.args),
        reference=table.reference,
        max_cycles=table.max_cycles,
        stack_bytes=table.stack_bytes,
        sources=tuple(table.sources),
        flags=(
            *(f"-I{folder}" for folder in table.include_dirs),
            *(f"-D{name}={value}" for name, value in defines.items()),
            *table.cflags,
        ),
        elf=table.elf,
        rewrite=table.rewrite and table.elf is None,
        markers={symbol: opens for symbol, opens in markers.items() if symbol},
        caller_sets_seeds=table.caller_sets_seeds,
    )


def _require_code(table: ManifestTable, folder: Path) -> None:
    if bool(table.sources) == bool(table.elf):
        raise ValueError("give either 'sources' or a prebuilt 'elf'.")
    if table.elf and (table.include_dirs or table.defines or table.cflags):
        raise ValueError("an 'elf' is not compiled. Remove 'include_dirs', 'defines' and 'cflags'.")
    for source in table.sources:
        if Path(source).suffix not in _SOURCE_SUFFIXES:
            raise ValueError(f"the source {source!r} must end in {', '.join(_SOURCE_SUFFIXES)}.")
    for file in table.sources or [table.elf or ""]:
        if not (folder / file).is_file():
            raise ValueError(f"{file!r} was not found. Paths start from the manifest's folder.")
    for included in table.include_dirs:
        if not (included and (folder / included).is_dir()):
            raise ValueError(f"{included!r} is no folder. Paths start from the manifest's folder.")
    if table.start and table.start == table.stop:
        raise ValueError("'start' and 'stop' are the same symbol, which leaves nothing to test.")


def _argument(table: ArgumentTable, shares: int) -> Argument:
    name, role = table.name, table.role
    if extra := sorted(table.model_fields_set - _KEYS_OF_ROLE[role] - {"name", "role"}):
        raise ValueError(f"'{name}' is {role}, so it takes no '{extra[0]}'.")
    needed, given = ("value", table.value) if role == "integer" else ("bytes", table.bytes)
    if given is None:
        raise ValueError(f"the key '{needed}' is missing for '{name}'. Add it.")
    number = given if isinstance(given, int) else _evaluate(given, shares)
    if role == "integer":
        if not -(1 << 31) <= number < 1 << 32:
            raise ValueError(f"'{name}' is {number}, which does not fit a 32-bit register.")
        return Argument(name, role, 0, integer=number)

    smallest = 0 if role in ("random", "public") else 1
    if not smallest <= number <= _MAX_ARGUMENT_BYTES:
        raise ValueError(
            f"'{name}' has {number} bytes. Give it from {smallest} to {_MAX_ARGUMENT_BYTES}."
        )
    return Argument(
        name,
        role,
        number,
        shares=(table.shares or shares) if role in ("secret", "output") else 1,
        held=_held_value(table, number),
        in_place=table.in_place,
        word_bytes=_word_bytes(table, number),
    )


def _held_value(table: ArgumentTable, size: int) -> bytes | None:
    if table.value is None:
        if table.vary is False or (table.role == "public" and not table.vary):
            # Not zero, which could cancel a leak, and not seeded, so one build serves all seeds.
            return hashlib.shake_128(table.name.encode()).digest(size)
        return None
    if table.vary:
        raise ValueError(f"'{table.name}' has a 'value', so it cannot vary. Remove one of the two.")
    if isinstance(table.value, int):
        raise ValueError(f"the value of '{table.name}' must be its bytes as hex digits, in quotes.")
    try:
        return parse_hex(table.value, size, f"the value of '{table.name}'")
    except InputError as error:
        raise ValueError(str(error)) from None


def _word_bytes(table: ArgumentTable, size: int) -> int | None:
    if table.sharing == "boolean":
        if table.word_bytes:
            raise ValueError(f"'{table.name}' has 'word_bytes': add sharing = \"arithmetic\".")
        return None
    word_bytes = table.word_bytes or (size if size in (1, 2) else 4)
    if size % word_bytes:
        raise ValueError(
            f"the {size} bytes of '{table.name}' are no whole number of {word_bytes}-byte words. "
            "Set 'word_bytes'."
        )
    return word_bytes


_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


def _evaluate(expression: str, shares: int) -> int:
    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(number)):
                return number
            case ast.Name(id="shares"):
                return shares
            case ast.BinOp(left, operation, right) if type(operation) in _OPERATORS:
                return _OPERATORS[type(operation)](value(left), value(right))
        raise SyntaxError

    try:
        if len(expression) > 200:
            raise SyntaxError
        return value(ast.parse(expression.strip(), mode="eval").body)
    except (SyntaxError, ZeroDivisionError):
        raise ValueError(
            f"cannot work out {expression[:80]!r}. Use integers, 'shares', + - * // and brackets."
        ) from None
