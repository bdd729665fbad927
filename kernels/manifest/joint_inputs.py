"""Inputs that belong together: those of one `example`, and those that a bundle is unpacked into."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from leaklab._errors import InputError
from leaklab.kernels.manifest.kernel import Argument, Bundle, parse_value
from leaklab.kernels.manifest.reference import load_named
from leaklab.kernels.manifest.tables import ManifestTable


@dataclass(frozen=True)
class _Function:
    """One that a manifest names, and that returns values for some of the inputs."""

    manifest: Path
    name: str
    purpose: str
    inputs: tuple[Argument, ...]

    @property
    def subject(self) -> str:
        return f"{self.manifest}: the {self.purpose} '{self.name}'"

    @property
    def code(self) -> Callable[..., Any]:
        file = self.manifest.parent / self.name.rpartition(":")[0]
        return _loaded(self.manifest.absolute(), self.name, self.subject, _text_of(file))

    def values(self, result: object, resized: Collection[str] = ()) -> dict[str, bytes]:
        """An input that was `resized` gets no value, unless that has the new length."""
        inputs = {argument.name: argument for argument in self.inputs}
        if not (
            isinstance(result, dict)
            and result
            and result.keys() <= inputs.keys()
            and all(isinstance(value, bytes | bytearray) for value in result.values())
        ):
            raise InputError(
                f"{self.subject} must return a dict of bytes, for some of: {', '.join(inputs)}."
            )
        return {
            name: parse_value(value, inputs[name], f"{self.subject}: its '{name}'")
            for name, value in result.items()
            if name not in resized or len(value) == inputs[name].size
        }


@dataclass(frozen=True)
class _Unpacker(_Function):
    bundle: str

    def __call__(self, value: bytes) -> dict[str, bytes]:
        code = self.code
        try:
            result = code(value)
        except ValueError as error:
            raise InputError(f"The input '{self.bundle}' is not valid: {error}.") from None
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.subject} raised {error!r}.") from None
        values = self.values(result)
        for name in (part.name for part in self.inputs if part.name not in values):
            raise InputError(f"{self.subject} must also return '{name}'.")
        return values


def _text_of(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


@lru_cache(maxsize=16)
def _loaded(manifest: Path, name: str, subject: str, _text: bytes) -> Callable[..., Any]:
    """A manifest is read many times."""
    return load_named(manifest.parent, name, subject)


@lru_cache(maxsize=16)
def _called_twice(code: Callable[..., Any], numbers: tuple[tuple[str, int], ...]) -> list[object]:
    named = inspect.signature(code).parameters
    return [code(**{name: number for name, number in numbers if name in named}) for _ in range(2)]


def with_example(
    table: ManifestTable, path: Path, arguments: tuple[Argument, ...], resized: Collection[str]
) -> tuple[Argument, ...]:
    """The example's public inputs are held, since its secrets go with those values alone."""
    if table.example is None:
        return arguments
    inputs = tuple(argument for argument in arguments if argument.is_input)
    function = _Function(path, table.example, "example", inputs)
    code = function.code
    numbers = [(argument.name, argument.size) for argument in inputs]
    numbers += [(own.name, own.integer) for own in arguments if own.integer is not None]
    try:
        results = _called_twice(code, tuple(numbers))
    except (Exception, SystemExit) as error:
        raise InputError(f"{function.subject} raised {error!r}.") from None
    values, again = (function.values(result, resized) for result in results)
    if values != again:  # each process that reads the manifest would test other inputs
        raise InputError(
            f"{function.subject} returns other values each time, so no test could be repeated or "
            "resumed. Derive them from a fixed seed."
        )
    return tuple(_given(argument, values) for argument in arguments)


def _given(argument: Argument, values: Mapping[str, bytes]) -> Argument:
    if argument.name not in values or argument.has_value:
        return argument
    value = values[argument.name]
    if argument.held is None:
        return replace(argument, example=value)
    return replace(argument, example=value, held=value, is_free=False)


def bundles_of(
    table: ManifestTable, path: Path, arguments: tuple[Argument, ...]
) -> tuple[Bundle, ...]:
    names = [argument.name for argument in arguments]
    inputs = {argument.name: argument for argument in arguments if argument.is_input}
    bundles = []
    for bundle in table.bundles:
        if bundle.name in names:
            raise ValueError(f"the bundle '{bundle.name}' needs a name of its own.")
        names.append(bundle.name)
        for part in bundle.parts:
            if part not in inputs or inputs[part].lengths:
                raise ValueError(
                    f"'{part}' cannot be part of '{bundle.name}'. Name inputs of one length."
                )
        parts = tuple(inputs[part] for part in bundle.parts)
        unpack = _Unpacker(path, bundle.unpack, "function", parts, bundle.name)
        bundles.append(Bundle(bundle.name, bundle.bytes, tuple(bundle.parts), unpack))
    return tuple(bundles)
