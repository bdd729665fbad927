"""A kernel, as its manifest describes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from leaklab._errors import InputError, unknown_name

Role = Literal["secret", "public", "random", "output", "integer"]


@dataclass(frozen=True)
class Argument:
    name: str
    role: Role
    size: int
    """Bytes in one share."""
    shares: int = 1
    held: bytes | None = None
    """The value of an input that the test does not vary."""
    in_place: bool = False
    word_bytes: int | None = None
    """Arithmetic shares add up in little-endian words of this size. Boolean ones have none."""
    integer: int | None = None
    """What is passed in place of a pointer."""

    @property
    def is_input(self) -> bool:
        """It has a value of its own, unlike randomness."""
        return self.role in ("secret", "public")

    @property
    def is_output(self) -> bool:
        return self.role == "output" or self.in_place


@dataclass(frozen=True)
class Kernel:
    name: str
    description: str
    manifest: Path
    entry: str
    shares: int
    supported_shares: tuple[int, ...]
    arguments: tuple[Argument, ...]
    reference: str | None
    max_cycles: int
    stack_bytes: int
    sources: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    """The compiler's include paths, defines and further flags."""
    elf: str | None = None
    """A linked program, in place of the sources."""
    rewrite: bool = True
    """If not, every build runs the code as written."""
    markers: Mapping[str, bool] = field(default_factory=dict)
    """Symbols at which the tested window opens (true) or closes."""
    caller_sets_seeds: bool = False

    @property
    def folder(self) -> Path:
        return self.manifest.parent

    @property
    def inputs(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.is_input]

    @property
    def outputs(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.is_output]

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


def parse_hex(text: str, size: int, what: str) -> bytes:
    """Bytes in memory order, as people type them: with or without 0x, spaces or separators."""
    digits = "".join(text.split()).lower().removeprefix("0x").replace("_", "").replace(":", "")
    if len(digits) != 2 * size or digits.strip("0123456789abcdef"):
        shown = text if len(text) <= 80 else f"{text[:80]}..."
        raise InputError(f"{what} needs {size} bytes as {2 * size} hex digits, not '{shown}'.")
    return bytes.fromhex(digits)
