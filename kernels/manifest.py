"""Reads a kernel's manifest."""

import ast
import codecs
import hashlib
import operator
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import pydantic
from pydantic import Field

from leaklab._errors import InputError, suggestion, unknown_name

Role = Literal["secret", "public", "random", "output"]

MAX_SHARES = 32
_MAX_MANIFEST_BYTES = 1 << 20
_MAX_ARGUMENT_BYTES = 1 << 19
_SYMBOL = r"^[A-Za-z_][A-Za-z0-9_]*$"


@dataclass(frozen=True)
class Argument:
    name: str
    role: Role
    size: int
    """Bytes in one share."""
    shares: int
    held: bytes | None
    """The value of an input that the test does not vary."""

    @property
    def is_input(self) -> bool:
        """It has a value of its own, unlike randomness."""
        return self.role in ("secret", "public")


@dataclass(frozen=True)
class Kernel:
    name: str
    description: str
    manifest: Path
    sources: tuple[str, ...]
    entry: str
    shares: int
    supported_shares: tuple[int, ...]
    arguments: tuple[Argument, ...]
    reference: str | None
    rewrite: bool
    """If not, every build runs the code as written."""
    max_cycles: int
    stack_bytes: int

    @property
    def folder(self) -> Path:
        return self.manifest.parent

    @property
    def inputs(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.is_input]

    @property
    def outputs(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.role == "output"]

    def parse_inputs(self, given: Mapping[str, bytes | str]) -> dict[str, bytes]:
        """Checks values for some of the inputs, each given as bytes or in hex."""
        sizes = {argument.name: argument.size for argument in self.inputs}
        values = {}
        for name, value in given.items():
            if name not in sizes:
                raise unknown_name("input", name, sizes)
            text = value if isinstance(value, str) else bytes(value).hex()
            values[name] = parse_hex(text, sizes[name], f"The input '{name}'")
        return values

    def holding(self, values: Mapping[str, bytes]) -> "Kernel":
        """The same kernel, with these inputs the same in every trace."""
        arguments = (replace(one, held=values.get(one.name, one.held)) for one in self.arguments)
        return replace(self, arguments=tuple(arguments))


class _Table(pydantic.BaseModel, extra="forbid", strict=True):
    pass


class _ArgumentTable(_Table):
    name: Annotated[str, Field(pattern=_SYMBOL)]
    role: Role
    bytes: int | str
    vary: bool | None = None
    value: str | None = None


class _ManifestTable(_Table):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    description: str = ""
    sources: Annotated[list[str], Field(min_length=1)]
    entry: Annotated[str, Field(pattern=_SYMBOL)]
    shares: Annotated[int, Field(ge=1, le=MAX_SHARES)]
    supported_shares: list[Annotated[int, Field(ge=1, le=MAX_SHARES)]] = []
    reference: str | None = None
    rewrite: bool = True
    max_cycles: Annotated[int, Field(ge=100, le=20_000_000)] = 250_000
    stack_bytes: Annotated[int, Field(ge=16, le=1 << 19)] = 4096
    args: Annotated[list[_ArgumentTable], Field(min_length=1, max_length=8)]


def load_manifest(path: Path, shares: int | None = None) -> Kernel:
    try:
        return _kernel(_ManifestTable.model_validate(_read_toml(path)), path, shares)
    except pydantic.ValidationError as error:
        raise InputError(f"{path}: {_explain(error)}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def parse_hex(text: str, size: int, what: str) -> bytes:
    """Bytes in memory order, as people type them: with or without 0x, spaces or separators."""
    digits = "".join(text.split()).lower().removeprefix("0x").replace("_", "").replace(":", "")
    if len(digits) != 2 * size or digits.strip("0123456789abcdef"):
        shown = text if len(text) <= 80 else f"{text[:80]}..."
        raise InputError(f"{what} needs {size} bytes as {2 * size} hex digits, not '{shown}'.")
    return bytes.fromhex(digits)


def _read_toml(path: Path) -> dict[str, object]:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_MANIFEST_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot read it: {error.strerror}.") from None
    if len(content) > _MAX_MANIFEST_BYTES:
        raise ValueError("a manifest is at most 1 MiB. Is this the right file?")
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if wide else "utf-8-sig")
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text. Save the manifest as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"it is not valid TOML: {error}.") from None


def _explain(error: pydantic.ValidationError) -> str:
    # A mistyped key also shows as a missing one, and the first is the useful news.
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    place = problem["loc"]
    in_argument = place[0] == "args" and len(place) > 2
    key = str(place[2] if in_argument else place[0])
    where = f" in [[args]] number {int(place[1]) + 1}" if in_argument else ""
    if problem["type"] == "extra_forbidden":
        known = (_ArgumentTable if in_argument else _ManifestTable).model_fields
        if in_argument and key in _ManifestTable.model_fields:
            return f"'{key}' must come before the first [[args]]."
        return f"unknown key '{key}'{where}.{suggestion(key, known)} Keys: {', '.join(known)}."
    if problem["type"] == "missing":
        return f"the key '{key}' is missing{where}. Add it."
    if problem["type"] == "string_pattern_mismatch":
        return f"'{key}'{where} must be a C identifier, not {problem['input']!r}."
    return f"'{key}'{where}: {problem['msg']}. It is {str(problem['input'])[:80]!r}."


def _kernel(table: _ManifestTable, path: Path, shares: int | None) -> Kernel:
    supported = tuple(sorted({table.shares, *table.supported_shares}))
    shares = table.shares if shares is None else shares
    if shares not in supported:
        raise ValueError(
            f"{table.name} is not written for {shares} shares. "
            f"Choose from: {', '.join(map(str, supported))}."
        )
    for source in table.sources:
        if Path(source).suffix not in (".c", ".S", ".s"):
            raise ValueError(f"the source '{source}' must end in .c, .S or .s.")
        if not (path.parent / source).is_file():
            raise ValueError(f"the source '{source}' was not found beside the manifest.")
    names = [argument.name for argument in table.args]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"two arguments are named '{name}'. Rename one.")
    return Kernel(
        name=table.name,
        description=table.description,
        manifest=path,
        sources=tuple(table.sources),
        entry=table.entry,
        shares=shares,
        supported_shares=supported,
        arguments=tuple(_argument(argument, shares) for argument in table.args),
        reference=table.reference,
        rewrite=table.rewrite,
        max_cycles=table.max_cycles,
        stack_bytes=table.stack_bytes,
    )


def _argument(table: _ArgumentTable, shares: int) -> Argument:
    size = table.bytes if isinstance(table.bytes, int) else _evaluate(table.bytes, shares)
    smallest = 0 if table.role in ("random", "public") else 1
    if not smallest <= size <= _MAX_ARGUMENT_BYTES:
        raise ValueError(
            f"'{table.name}' has {size} bytes. Give it from {smallest} to {_MAX_ARGUMENT_BYTES}."
        )
    is_input = table.role in ("secret", "public")
    if not is_input and (table.vary is not None or table.value is not None):
        raise ValueError(f"'{table.name}' is {table.role}, so it takes no 'vary' or 'value'.")
    if table.vary and table.value is not None:
        raise ValueError(f"'{table.name}' has a 'value', so it cannot vary. Remove one of the two.")

    held = None
    if table.value is not None:
        try:
            held = parse_hex(table.value, size, f"the value of '{table.name}'")
        except InputError as error:
            raise ValueError(str(error)) from None
    elif is_input and not (table.role == "secret" if table.vary is None else table.vary):
        # Not zero, which could cancel a leak, and not seeded, so that one build serves all seeds.
        held = hashlib.shake_128(table.name.encode()).digest(size)
    shared = table.role in ("secret", "output")
    return Argument(table.name, table.role, size, shares if shared else 1, held)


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
            f"cannot work out bytes = {expression[:80]!r}. Use integers, 'shares', + - * // "
            "and brackets."
        ) from None
