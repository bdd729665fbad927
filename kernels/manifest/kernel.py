"""A kernel, as its manifest describes it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from leaklab._errors import InputError, unknown_name
from leaklab._ranges import WordRange
from leaklab.core.compute.custom import NONE
from leaklab.core.isa import RV32IMC, Isa
from leaklab.kernels.encoding import Encoding
from leaklab.kernels.manifest.generator import Generator
from leaklab.kernels.sharing import BOOLEAN, Sharing

Role = Literal["secret", "public", "random", "output", "integer", "struct"]
ShareLayout = Literal["consecutive", "interleaved", "separate", "pointers"]

_LENGTH_PREFIX = "length:"


class Spot(NamedTuple):
    base: str
    """A struct argument or, failing that, a global variable."""
    offset: int


@dataclass(frozen=True)
class Passing:
    """How the kernel gets at an argument. The default is one pointer to all its shares."""

    layout: ShareLayout = "consecutive"
    interleaved_bytes: int = 0
    by_value: bool | Literal["signed"] = False
    at: tuple[Spot, ...] = ()
    """One for each part, like the next."""
    pointer_at: tuple[Spot, ...] = ()
    is_returned: bool = False
    integer_bytes: int = 4

    @property
    def is_parameter(self) -> bool:
        return not (self.at or self.pointer_at or self.is_returned)


@dataclass(frozen=True)
class Argument:
    name: str
    role: Role
    size: int
    """Bytes in its value, and so in one share unless it has an encoding."""
    shares: int = 1
    held: bytes | None = None
    """The value of an input that the test does not vary."""
    in_place: bool = False
    word_bytes: int | None = None
    """It is shared in little-endian words of this size, unless its sharing is bitwise."""
    integer: int | None = None
    """What is passed in place of a pointer."""
    lengths: range | None = None
    """The sizes that a variable-length input may have."""
    has_value: bool = False
    """Someone chose its `held` value, which is otherwise arbitrary."""
    # The rest is left out of the text that names a checkpoint, which must not change.
    sharing: Sharing = field(default=BOOLEAN, repr=False)
    is_free: bool = field(default=False, repr=False)
    """A public input that nobody holds. A verdict must hold whatever its value."""
    within: WordRange | None = field(default=None, repr=False)
    encoding: Encoding | None = field(default=None, repr=False)
    """It stands in for the sharing."""
    passing: Passing = field(default=Passing(), repr=False)
    example: bytes | None = field(default=None, repr=False)
    """A value that goes with those of the other inputs, as a key does with its ciphertext."""

    @property
    def share_bytes(self) -> int:
        return self.encoding.share_bytes if self.encoding else self.size

    @property
    def stored_bytes(self) -> int:
        return self.shares * self.share_bytes

    @property
    def length_step(self) -> int:
        in_range = self.within.word_bytes if self.within else 1
        return max(self.word_bytes or 1, in_range, self.passing.interleaved_bytes)

    @property
    def part_sizes(self) -> list[int]:
        """Of the pieces of memory that are each passed or placed."""
        if self.integer is not None and self.passing.at:
            return [self.passing.integer_bytes]
        if self.passing.layout == "separate":
            return [self.share_bytes] * self.shares
        return [4 * self.shares if self.passing.layout == "pointers" else self.stored_bytes]

    @property
    def is_input(self) -> bool:
        """It has a value of its own, unlike randomness."""
        return self.role in ("secret", "public")

    @property
    def is_in_clear(self) -> bool:
        """Its value is public, and lies in memory as it is."""
        return self.role == "public" and self.shares == 1 and not self.encoding

    @property
    def is_output(self) -> bool:
        return self.role == "output" or self.in_place


def occupied(arguments: Iterable[Argument]) -> Iterator[tuple[str, Spot, int]]:
    """What lies in structs and global variables: whose it is, where, and how many bytes."""
    for argument in arguments:
        for spot, size in zip(argument.passing.at, argument.part_sizes, strict=False):
            yield argument.name, spot, size
        for spot in argument.passing.pointer_at:
            yield argument.name, spot, 4


@dataclass(frozen=True)
class Bundle:
    """One value that users give for several inputs, such as a key with a public part."""

    name: str
    size: int
    parts: tuple[str, ...]
    unpack: Callable[[bytes], dict[str, bytes]]


@dataclass(frozen=True)
class Aead:
    """The kernel is one direction of a manifest's [aead] table."""

    decrypts: bool
    known_answers: str | None


@dataclass(frozen=True)
class Declassify:
    kind: Literal["returns", "writes", "output", "variable"]
    name: str
    size: int | None = None
    argument: int | None = None
    """Of what the function `writes`, only the buffer that this parameter points to."""

    @property
    def function(self) -> str | None:
        return self.name if self.kind in ("returns", "writes") else None

    def __str__(self) -> str:
        return f"what {self.name} {self.kind}" if self.function else f"the {self.kind} {self.name}"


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
    support: tuple[str, ...] = ()
    """Sources that only the test needs."""
    flags: tuple[str, ...] = ()
    """The compiler's include paths, defines and further flags."""
    unsettled: str | None = None
    """Why a draft cannot pass."""
    compiler: str = "gcc"
    heap_bytes: int = 16384
    skip_constructors: bool = False
    elf: str | None = None
    """A linked program, in place of the sources."""
    rewrite: bool = True
    """If not, every build runs the code as written."""
    markers: Mapping[str, bool] = field(default_factory=dict)
    """Symbols at which the tested cycles start (true) or stop."""
    caller_sets_seeds: bool = False
    declassify: tuple[Declassify, ...] = ()
    generator: Generator = field(default_factory=Generator)
    aead: Aead | None = None
    bundles: tuple[Bundle, ...] = ()
    model: str | None = None
    """The leakage model that it must withstand."""
    return_bytes: Mapping[str, int] = field(default_factory=dict)
    """The size of what functions in assembly return."""
    isa: Isa = RV32IMC
    """What it is compiled for. The core decides that, except for the compute extension."""

    @property
    def ext(self) -> str:
        """What `--ext` takes for it."""
        return self.isa.compute.name if self.isa.compute else NONE

    @property
    def decrypts(self) -> bool:
        return self.aead is not None and self.aead.decrypts

    @property
    def has_varying_secret(self) -> bool:
        return any(
            argument.role == "secret" and argument.held is None and argument.size
            for argument in self.inputs
        )

    @property
    def folder(self) -> Path:
        return self.manifest.parent

    @property
    def inputs(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.is_input]

    @property
    def outputs(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.is_output]

    @property
    def ranges(self) -> dict[str, WordRange]:
        return {argument.name: argument.within for argument in self.inputs if argument.within}

    @property
    def examples(self) -> dict[str, bytes]:
        return {argument.name: argument.example for argument in self.inputs if argument.example}

    def as_given(self, inputs: Iterable[Argument]) -> dict[str, int]:
        """The names and sizes under which users give these: a bundle stands for all its parts."""
        sizes = {argument.name: argument.size for argument in inputs}
        whole = [bundle for bundle in self.bundles if sizes.keys() >= set(bundle.parts)]
        owners = {part: (bundle.name, bundle.size) for bundle in whole for part in bundle.parts}
        return dict(owners.get(name, (name, size)) for name, size in sizes.items())

    def unpacked(self, given: Mapping[str, bytes | str]) -> dict[str, bytes | str]:
        """With the parts of each bundle in its place."""
        values = dict(given)
        for bundle in (bundle for bundle in self.bundles if bundle.name in given):
            what = f"The input '{bundle.name}'"
            for part in (part for part in bundle.parts if part in values):
                raise InputError(f"{what} contains '{part}'. Give only one of the two.")
            values |= bundle.unpack(_value(values.pop(bundle.name), bundle.size, what))
        return values

    @property
    def in_variables(self) -> list[tuple[str, Spot, int]]:
        structs = {argument.name for argument in self.arguments if argument.role == "struct"}
        return [part for part in occupied(self.arguments) if part[1].base not in structs]

    def lengths_in(self, given: Mapping[str, bytes | str]) -> dict[str, int]:
        """Of the variable-length inputs, each given as bytes, in hex or as `length:N`."""
        lengths = {}
        for name, value in self.unpacked(given).items():
            allowed, what = self._input(name).lengths, f"The input '{name}'"
            length = _bare_length(value, what)
            if allowed is None:
                if length is not None:
                    size = self._input(name).size
                    raise InputError(f"{what} always has {size} bytes, so it takes no length.")
                continue
            lengths[name] = len(_value(value, None, what)) if length is None else length
            if lengths[name] not in allowed:
                raise InputError(
                    f"{what} has {lengths[name]:,} bytes. Give it from {allowed[0]:,} to "
                    f"{allowed[-1]:,}."
                )
        return lengths

    def parse_inputs(self, given: Mapping[str, bytes | str]) -> dict[str, bytes]:
        """Checks values for some of the inputs, and leaves out those given only a length."""
        return {
            name: parse_value(value, self._input(name), f"The input '{name}'")
            for name, value in self.unpacked(given).items()
            if _bare_length(value, f"The input '{name}'") is None
        }

    def _input(self, name: str) -> Argument:
        inputs = {argument.name: argument for argument in self.inputs}
        if name not in inputs:
            raise unknown_name("input", name, [*inputs, *(bundle.name for bundle in self.bundles)])
        return inputs[name]

    def holding(self, values: Mapping[str, bytes]) -> "Kernel":
        """The same kernel, with these inputs the same in every trace."""
        arguments = (
            replace(argument, held=values[argument.name], has_value=True, is_free=False)
            if argument.name in values
            else argument
            for argument in self.arguments
        )
        return replace(self, arguments=tuple(arguments))


def _bare_length(value: bytes | str, what: str) -> int | None:
    if not (isinstance(value, str) and value.strip().lower().startswith(_LENGTH_PREFIX)):
        return None
    digits = re.sub(r"[\s,_]", "", value.partition(":")[2])
    if not re.fullmatch(r"[0-9]{1,12}", digits):
        raise InputError(f"{what} needs a number of bytes, as in length:64, not '{value[:80]}'.")
    return int(digits)


def parse_value(given: bytes | str, argument: Argument, what: str) -> bytes:
    value = _value(given, argument.size, what)
    if argument.within and (word := argument.within.stray_word(value)) is not None:
        raise InputError(
            f"{what} has the word {word:#x}. Give each a value from {argument.within}, "
            f"in {argument.within.word_bytes} bytes with the lowest first."
        )
    return value


def _value(value: bytes | str, size: int | None, what: str) -> bytes:
    if isinstance(value, int):  # bytes(5) would be five zeros
        raise InputError(f"{what} must be bytes, hex digits or 'length:N', not the number {value}.")
    return parse_hex(value if isinstance(value, str) else bytes(value).hex(), size, what)


def parse_hex(text: str, size: int | None, what: str) -> bytes:
    """Bytes in memory order, as people type them: with or without 0x, spaces or separators."""
    digits = "".join(text.split()).lower().removeprefix("0x").replace("_", "").replace(":", "")
    fits = len(digits) % 2 == 0 if size is None else len(digits) == 2 * size
    if not fits or digits.strip("0123456789abcdef"):
        shown = text if len(text) <= 80 else f"{text[:80]}..."
        wanted = (
            "two hex digits for each byte"
            if size is None
            else f"{size} bytes as {2 * size} hex digits"
        )
        raise InputError(f"{what} needs {wanted}, not '{shown}'.")
    return bytes.fromhex(digits)
