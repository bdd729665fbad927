"""Reads a kernel's manifest."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from leaklab._errors import InputError
from leaklab._ranges import WordRange, picked
from leaklab._toml import about
from leaklab.core.compute.custom import CUSTOM, built_in_extensions, find_compute
from leaklab.core.compute.table import Compute
from leaklab.core.isa import Isa
from leaklab.kernels.manifest.declassify import declassify_from
from leaklab.kernels.manifest.expressions import evaluate
from leaklab.kernels.manifest.generator import generator_of
from leaklab.kernels.manifest.joint_inputs import bundles_of, with_example
from leaklab.kernels.manifest.kernel import Aead, Argument, Kernel, parse_hex, parse_value
from leaklab.kernels.manifest.passing import passing_of, require_consistent
from leaklab.kernels.manifest.provenance import require_current
from leaklab.kernels.manifest.tables import (
    MAX_CYCLES,
    SHARING_KEYS,
    ArgumentTable,
    ManifestTable,
    read_manifest,
)
from leaklab.kernels.manifest.values import encoding_of, range_of, sharing_of, word_bytes_of

SOURCE_SUFFIXES = (".c", ".S", ".s", ".o", ".a")

_MAX_ARGUMENT_BYTES = 1 << 19

_BUFFER_KEYS = {"bytes", "at", "pointer_at", "modulus", "signed", "range", "word_bytes"}
_INPUT_KEYS = _BUFFER_KEYS | {"min_bytes", "max_bytes", "vary", "value", "in_place", "by_value"}
_KEYS_OF_ROLE = {
    "secret": _INPUT_KEYS | SHARING_KEYS,
    "public": _INPUT_KEYS | SHARING_KEYS,
    "random": _BUFFER_KEYS | {"by_value"},
    "output": _BUFFER_KEYS | SHARING_KEYS,
    "integer": {"value", "bytes", "at"},
    "struct": {"bytes", "pointer_at"},
}


class _Numbers:
    """Works out expressions, in which a buffer's name stands for the bytes of one share."""

    def __init__(self, table: ManifestTable, shares: int, lengths: Mapping[str, int]) -> None:
        self.shares, self.lengths = shares, lengths
        self._sizes = {
            argument.name: argument.bytes for argument in table.args if argument.bytes is not None
        }
        self._known = {"shares": shares, "pairs": shares * (shares - 1) // 2}
        self._pending: set[str] = set()

    def of(self, expression: int | str) -> int:
        return evaluate(expression, self._value_of)

    def _value_of(self, name: str) -> int | None:
        if name not in self._known and name in self._sizes:
            if name in self._pending:
                raise ValueError(f"the size of '{name}' depends on itself. Give it a number.")
            self._pending.add(name)
            size = self.of(self.lengths.get(name, self._sizes[name]))
            self._known[name] = self.checked_size(name, size, 0)
        return self._known.get(name)

    def checked_size(self, name: str, size: int, smallest: int) -> int:
        if size > _MAX_ARGUMENT_BYTES and self.lengths:
            raise ValueError(
                f"with inputs this long, '{name}' needs {size:,} bytes, and an argument may have "
                f"{_MAX_ARGUMENT_BYTES:,}. Give shorter inputs."
            )
        if not smallest <= size <= _MAX_ARGUMENT_BYTES:
            raise ValueError(
                f"'{name}' has {size} bytes. Give it from {smallest} to {_MAX_ARGUMENT_BYTES}."
            )
        return size


def load_manifest(
    path: Path,
    shares: int | None = None,
    lengths: Mapping[str, int] = {},
    *,
    decrypts: bool = False,
    ext: str | None = None,
) -> Kernel:
    """`lengths` replace the default ones of variable-length inputs, and `ext` the manifest's."""
    table = read_manifest(path, decrypts=decrypts)
    with about(path):
        if table.made_from:
            require_current(table.made_from, path.parent)
        return kernel_from(table, path, shares, lengths, ext)


def kernel_from(
    table: ManifestTable,
    path: Path,
    shares: int | None,
    lengths: Mapping[str, int],
    ext: str | None = None,
) -> Kernel:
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
    numbers = _Numbers(table, shares, lengths)
    may_be_empty = any(argument.max_bytes is not None for argument in table.args)
    arguments = tuple(_argument(argument, numbers, may_be_empty, path) for argument in table.args)
    require_consistent(arguments)
    arguments = with_example(table, path, arguments, lengths)
    max_cycles = numbers.of(table.max_cycles)
    if not 100 <= max_cycles <= MAX_CYCLES:
        raise ValueError(f"'max_cycles' is {max_cycles:,}. Give it from 100 to {MAX_CYCLES:,}.")
    return Kernel(
        name=table.name,
        description=table.description,
        manifest=path,
        entry=table.entry,
        shares=shares,
        supported_shares=supported,
        arguments=arguments,
        reference=table.reference,
        bundles=bundles_of(table, path, arguments),
        max_cycles=max_cycles,
        stack_bytes=table.stack_bytes,
        sources=tuple(table.sources),
        support=tuple(table.support),
        return_bytes=table.return_bytes,
        flags=(
            *(f"-I{folder}" for folder in table.include_dirs),
            *(f"-D{name}={value}" for name, value in defines.items()),
            *table.cflags,
        ),
        compiler=table.compiler,
        heap_bytes=table.heap_bytes,
        skip_constructors=table.skip_constructors,
        unsettled=_unsettled(table),
        elf=table.elf,
        model=table.model,
        rewrite=table.rewrite and table.elf is None,
        markers={symbol: opens for symbol, opens in markers.items() if symbol},
        caller_sets_seeds=table.caller_sets_seeds,
        declassify=tuple(
            declassify_from(entry, table, arguments, numbers.of) for entry in table.declassify
        ),
        generator=generator_of(table.random_functions, table.random_register, table.entry),
        aead=Aead(table.entry.endswith("_decrypt"), table.aead.known_answers)
        if table.aead
        else None,
        isa=Isa(compute=_compute(table, path.parent, table.ext if ext is None else ext)),
    )


def _compute(table: ManifestTable, folder: Path, ext: str | None) -> Compute | None:
    if ext != CUSTOM:
        return find_compute(ext)
    if table.extension is None:
        raise ValueError(
            f"{table.name} has no custom extension. Name one with the key 'extension', or choose "
            "--ext zbb or zbkb."
        )
    if table.extension.endswith(".py"):
        return find_compute(ext, folder / table.extension)
    if table.extension not in (known := built_in_extensions()):
        raise ValueError(
            f"'extension' is {table.extension!r}. Give the path of a table NAME.py, or one of: "
            f"{', '.join(known)}."
        )
    return find_compute(ext, known[table.extension])


def _unsettled(table: ManifestTable) -> str | None:
    tables = [*table.args, *(argument for case in table.cases for argument in case.args or ())]
    places = ["the top"] if table.guessed is not None else []
    places += [f"'{argument.name}'" for argument in tables if argument.guessed is not None]
    if not places:
        return None
    return (
        f"The manifest is a draft, with guesses at {', '.join(places)}. Correct them, and delete "
        "each 'guessed' line."
    )


def _require_code(table: ManifestTable, folder: Path) -> None:
    if bool(table.sources) == bool(table.elf):
        raise ValueError("give either 'sources' or a prebuilt 'elf'.")
    if table.elf and (table.include_dirs or table.defines or table.cflags):
        raise ValueError("an 'elf' is not compiled. Remove 'include_dirs', 'defines' and 'cflags'.")
    if table.elf and table.support:
        raise ValueError("an 'elf' is linked already. Remove 'support'.")
    if both := sorted(set(table.sources) & set(table.support)):
        raise ValueError(f"{both[0]!r} is in 'sources' and in 'support'. Keep it in one.")
    for source in (*table.sources, *table.support):
        if Path(source).suffix not in SOURCE_SUFFIXES:
            raise ValueError(f"the source {source!r} must end in {', '.join(SOURCE_SUFFIXES)}.")
    for file in (*(table.sources or [table.elf or ""]), *table.support):
        if not (folder / file).is_file():
            raise ValueError(f"{file!r} was not found. Paths start from the manifest's folder.")
    for included in table.include_dirs:
        if not (included and (folder / included).is_dir()):
            raise ValueError(f"{included!r} is no folder. Paths start from the manifest's folder.")
    if table.start and table.start == table.stop:
        raise ValueError("'start' and 'stop' are the same symbol, which leaves nothing to test.")


def _argument(table: ArgumentTable, numbers: _Numbers, may_be_empty: bool, path: Path) -> Argument:
    name, role = table.name, table.role
    if extra := sorted(table.model_fields_set - _KEYS_OF_ROLE[role] - {"name", "role", "guessed"}):
        raise ValueError(f"'{name}' is {role}, so it takes no '{extra[0]}'.")
    needed, given = ("value", table.value) if role == "integer" else ("bytes", table.bytes)
    if given is None:
        raise ValueError(f"the key '{needed}' is missing for '{name}'. Add it.")
    number = numbers.of(numbers.lengths.get(name, given))
    if role == "integer":
        return _integer(table, number)

    numbers.checked_size(name, number, 0 if may_be_empty or role in ("random", "public") else 1)
    shares = (table.shares or numbers.shares) if table.is_shared else 1
    word_bytes = word_bytes_of(table, number)
    sharing, within = sharing_of(table, word_bytes), range_of(table, word_bytes)
    argument = Argument(
        name,
        role,
        number,
        shares=shares,
        held=_held_value(table, number, numbers.of(given), within),
        in_place=table.in_place,
        sharing=sharing,
        word_bytes=None if sharing.is_bitwise else word_bytes,
        lengths=_lengths(table, number),
        has_value=table.value is not None,
        is_free=role == "public" and table.value is None and table.vary is not False,
        within=within,
        encoding=encoding_of(table, path, number, shares, within),
        passing=passing_of(table, shares, word_bytes, 4),
    )
    if argument.held:
        parse_value(argument.held, argument, f"{path}: the value of '{name}'")
    return argument


def _integer(table: ArgumentTable, number: int) -> Argument:
    size = 4 if table.bytes is None else table.bytes
    if isinstance(size, str) or size not in (1, 2, 4, 8):
        raise ValueError(f"the integer '{table.name}' may have 1, 2, 4 or 8 'bytes'.")
    if not -(1 << 8 * size - 1) <= number < 1 << 8 * size:
        what = "a 32-bit register. Add bytes = 8" if size == 4 else f"{size} bytes"
        raise ValueError(f"'{table.name}' is {number}, which does not fit {what}.")
    return Argument(table.name, "integer", 0, integer=number, passing=passing_of(table, 1, 0, size))


def _lengths(table: ArgumentTable, size: int) -> range | None:
    if table.max_bytes is None:
        if "min_bytes" in table.model_fields_set:
            raise ValueError(f"'{table.name}' has 'min_bytes': add 'max_bytes'.")
        return None
    if not table.min_bytes <= size <= table.max_bytes:
        raise ValueError(
            f"'{table.name}' has {size} bytes. Give it from {table.min_bytes} to {table.max_bytes}."
        )
    return range(table.min_bytes, table.max_bytes + 1)


def _held_value(
    table: ArgumentTable, size: int, default_size: int, within: WordRange | None
) -> bytes | None:
    if table.value is None:
        if table.vary is False or (table.role == "public" and not table.vary):
            # Not zero, which could cancel a leak, and not seeded, so one build serves all seeds.
            return picked(hashlib.shake_128(table.name.encode()).digest(size), within)
        return None
    if table.vary:
        raise ValueError(f"'{table.name}' has a 'value', so it cannot vary. Remove one of the two.")
    if isinstance(table.value, int):
        raise ValueError(f"the value of '{table.name}' must be its bytes as hex digits, in quotes.")
    try:
        value = parse_hex(table.value, default_size, f"the value of '{table.name}'")
    except InputError as error:
        raise ValueError(str(error)) from None
    return value[:size].ljust(size, b"\0")
