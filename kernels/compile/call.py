"""Where each argument lies and what the entry is passed, by the RISC-V calling convention."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple

from leaklab.kernels.manifest.kernel import Argument, Passing, Spot

REGISTERS = 8


class Block(NamedTuple):
    """Memory that the caller provides."""

    name: str
    addresses: range


class Parameter(NamedTuple):
    """One word, in a register or on the stack."""

    kind: Literal["number", "pointer", "lw", "lh", "lb"]
    """The last three load it from the address `value`."""
    value: int

    @property
    def is_loaded(self) -> bool:
        return self.kind not in ("number", "pointer")


@dataclass(frozen=True)
class Buffer:
    argument: Argument
    regions: tuple[range, ...]
    """Where its bytes lie: those of share 0, then those of share 1, and so on."""

    def __repr__(self) -> str:
        """It names checkpoints, so it has no more than it had unless the argument has."""
        argument = self.argument
        more = argument.within, argument.encoding, argument.passing
        rest = "" if more == (None, None, Passing()) else f", {more}"
        rest += f", {argument.example!r}" if argument.example else ""
        return f"Buffer(argument={argument!r}, address={self.address}{rest})"

    @property
    def address(self) -> int:
        return self.regions[0].start

    @cached_property
    def addresses(self) -> Sequence[int]:
        return self.regions[0] if len(self.regions) == 1 else tuple(chain(*self.regions))

    def index_of(self, address: int) -> int | None:
        if len(self.regions) > 1:
            return self._indices.get(address)
        return address - self.address if address in self.regions[0] else None

    @cached_property
    def _indices(self) -> dict[int, int]:
        return {address: index for index, address in enumerate(self.addresses)}


def regions_of(buffers: Iterable[Buffer]) -> list[range]:
    return [region for buffer in buffers for region in buffer.regions]


@dataclass
class Call:
    blocks: list[Block] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)
    pointers: dict[int, int] = field(default_factory=dict)
    """Those in memory, by their own address."""
    numbers: dict[int, int] = field(default_factory=dict)
    """The bytes of the integers in memory."""
    returned: int | None = None
    """Where the caller stores a0 and a1."""

    @property
    def constants(self) -> dict[int, int]:
        """The bytes that the caller sets in memory, besides the inputs."""
        return self.numbers | {
            address + lane: pointer >> 8 * lane & 0xFF
            for address, pointer in self.pointers.items()
            for lane in range(4)
        }

    @property
    def stack_bytes(self) -> int:
        return 4 * len(self.parameters[REGISTERS:]) + 15 & ~15

    @property
    def loads_values(self) -> bool:
        return any(parameter.is_loaded for parameter in self.parameters)

    def passing(self, constant: Callable[[str, int], Sequence[str]]) -> Iterator[str]:
        """Assembly that passes the parameters, with no two shares meeting. It lowers sp."""
        if self.stack_bytes:
            yield f"addi sp, sp, -{self.stack_bytes}"
        for number, parameter in enumerate(self.parameters):
            register = f"a{number}" if number < REGISTERS else "t0"
            yield from constant(register, parameter.value)
            if parameter.is_loaded:
                yield from ("sw zero, -4(sp)", "lw zero, -4(sp)")
                yield f"{parameter.kind} {register}, 0({register})"
            if number >= REGISTERS:
                slot = f"{4 * (number - REGISTERS)}(sp)"
                yield from (f"sw zero, {slot}", f"sw t0, {slot}")
        if self.stack_bytes or self.loads_values:
            yield from ("sw zero, -4(sp)", "lw zero, -4(sp)")

    def add(self, words: list[Parameter]) -> None:
        if len(words) == 2 and len(self.parameters) > REGISTERS and len(self.parameters) % 2:
            self.parameters.append(Parameter("number", 0))  # on the stack, a pair is aligned
        self.parameters += words


def place(
    arguments: Sequence[Argument], allocate: Callable[[int], int], variables: Mapping[str, range]
) -> tuple[list[Buffer], Call]:
    """`allocate` gives the address of the next block, from its size.

    Until the program is linked there are no `variables`, and what lies in one is at address 0.
    """
    call = Call()

    def new_block(name: str, size: int) -> int:
        start = allocate(size)
        call.blocks.append(Block(name, range(start, start + size)))
        return start

    own = {
        argument.name: [new_block(argument.name, size) for size in argument.part_sizes]
        for argument in arguments
        if not argument.passing.at
    }
    structs = {arg.name: own[arg.name][0] for arg in arguments if arg.role == "struct"}
    bases = {name: addresses.start for name, addresses in variables.items()} | structs

    def address_of(spot: Spot) -> int:
        return bases.get(spot.base, 0) + spot.offset

    buffers = []
    # A result of more than two words goes where a hidden first parameter says.
    for argument in arguments:
        if argument.passing.is_returned and argument.stored_bytes > 8:
            call.parameters.append(Parameter("pointer", own[argument.name][0]))
        elif argument.passing.is_returned:
            call.returned = own[argument.name][0]
    for argument in arguments:
        passing = argument.passing
        parts = shares = own.get(argument.name) or [address_of(spot) for spot in passing.at]
        if passing.layout == "pointers":
            shares = [
                new_block(argument.name, argument.share_bytes) for _ in range(argument.shares)
            ]
            call.pointers |= {parts[0] + 4 * share: start for share, start in enumerate(shares)}
        buffers.append(Buffer(argument, _regions(argument, shares)))
        call.pointers.update(zip(map(address_of, passing.pointer_at), parts, strict=False))
        if passing.is_parameter:
            for start in parts:
                call.add(_words(argument, start))
        elif argument.integer is not None:
            lanes = range(passing.integer_bytes)
            call.numbers |= {parts[0] + lane: argument.integer >> 8 * lane & 0xFF for lane in lanes}
    return buffers, call


def _regions(argument: Argument, starts: list[int]) -> tuple[range, ...]:
    if word := argument.passing.interleaved_bytes:
        stop, step = starts[0] + argument.stored_bytes, word * argument.shares
        firsts = (starts[0] + share * word for share in range(argument.shares))
        words = (start for first in firsts for start in range(first, stop, step))
        return tuple(range(start, start + word) for start in words) or (range(stop, stop),)
    size = argument.stored_bytes // len(starts)
    return tuple(range(start, start + size) for start in starts)


def _words(argument: Argument, start: int) -> list[Parameter]:
    passing, size = argument.passing, argument.part_sizes[0]
    if argument.integer is not None:
        if passing.integer_bytes < 8:
            return [Parameter("number", argument.integer)]
        return [Parameter("number", argument.integer >> shift & 0xFFFF_FFFF) for shift in (0, 32)]
    if not passing.by_value:
        return [Parameter("pointer", start)]
    if passing.by_value == "signed" and size < 3:
        return [Parameter("lb" if size == 1 else "lh", start)]
    return [Parameter("lw", address) for address in range(start, start + size, 4)]
