"""Where the harness keeps a kernel's stack and arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError, suggestion
from leaklab.core.configs import RAM_BASE, SEED_CSRS
from leaklab.core.ram import BANK_BYTES
from leaklab.kernels.compile.call import REGISTERS, Buffer, Call, place
from leaklab.kernels.declassifying.substitution import VALUE
from leaklab.kernels.manifest.kernel import Argument, Kernel

_HARNESS_BYTES = 0x1F0
_BYTES_TO_PASS_A_WORD = 32
_GENERATOR = range(0x200, 0x600)

# Below the stack and between buffers lies unused memory, where an overrun shows.
_STACK_GUARD = 1024
_BUFFER_GUARD = 16

_UNFILLED = ("output", "struct")
_SEEDS = Argument("mask seeds", "random", 4 * len(SEED_CSRS))

Redraw = Callable[[NDArray[np.uint8], bytes | None, range], None]


@dataclass(frozen=True)
class Layout:
    origin: int
    """The harness's first address."""
    stack: range
    arguments: tuple[Buffer, ...]
    seeds: Buffer
    free: int
    """The kernel's own data and code start here."""
    # The rest is left out of the text that names a checkpoint, which must not change.
    call: Call = field(repr=False, compare=False)
    generator: range = field(default=range(0), repr=False)
    """The lab's random functions, after the words that they read."""
    fresh_bytes: int = field(default=0, repr=False)
    """So many of the generator's bytes follow `inputs` in a trace's input bytes."""
    redraw: Redraw | None = field(default=None, repr=False, compare=False)
    """Changes the planes of some blocks, given a key, so that their randomness takes one path."""

    @property
    def trap_record(self) -> range:
        """mcause, mepc and mtval."""
        start = self.stack.start - _STACK_GUARD - len(self.generator)
        return range(start, start + 12)

    @property
    def stack_slots(self) -> range:
        """Of the parameters that get no register."""
        start = self.stack.stop - self.call.stack_bytes
        return range(start, start + 4 * len(self.call.parameters[REGISTERS:]), 4)

    @property
    def inputs(self) -> list[Buffer]:
        """What the host fills, in the order of a trace's input bytes. All builds get the same."""
        filled = (buffer for buffer in self.arguments if buffer.argument.role not in _UNFILLED)
        return sorted([*filled, self.seeds], key=lambda buffer: buffer.argument.name == VALUE)

    @property
    def bytes_to_seeds_end(self) -> int:
        """Only what stands in for declassified values follows, so that it shifts no mask."""
        own = (buffer for buffer in self.inputs if buffer.argument.name != VALUE)
        return sum(len(buffer.addresses) for buffer in own)

    @property
    def outputs(self) -> list[Buffer]:
        return [argument for argument in self.arguments if argument.argument.is_output]

    def name_of(self, address: int) -> str | None:
        """A member's name comes before that of its struct."""
        for buffer in sorted(self.arguments, key=lambda buffer: buffer.argument.role == "struct"):
            if (index := buffer.index_of(address)) is not None:
                return f"{buffer.argument.name}+{index}"
        return f"stack-{self.stack.stop - address}" if address in self.stack else None


def lay_out(kernel: Kernel, origin: int = RAM_BASE, variables: Mapping[str, range] = {}) -> Layout:
    """The global `variables` are known only after linking, and move nothing else."""
    _, draft = place(kernel.arguments, lambda _size: 0, {})
    harness_bytes = _HARNESS_BYTES + _BYTES_TO_PASS_A_WORD * sum(
        parameter.is_loaded or number >= REGISTERS
        for number, parameter in enumerate(draft.parameters)
    )
    generator = range(0)
    if kernel.generator.functions:
        start = origin + harness_bytes - _HARNESS_BYTES
        generator = range(start + _GENERATOR.start, start + _GENERATOR.stop)
    bottom = _align(origin + harness_bytes + len(generator) + _STACK_GUARD, 16)
    stack = range(bottom, bottom + _align(kernel.stack_bytes, 16) + draft.stack_bytes)
    end = stack.stop

    def allocate(size: int) -> int:
        nonlocal end
        end = _align(end + _BUFFER_GUARD, 16) + size
        return end - size

    buffers, call = place(kernel.arguments, allocate, variables)
    seeds = Buffer(_SEEDS, (range(allocate(_SEEDS.size), end),))
    if end - origin > BANK_BYTES:
        raise InputError(
            f"The stack and arguments of {kernel.name} need {end - origin:,} bytes, and the "
            f"simulated RAM has {BANK_BYTES:,}. Test a smaller part of the kernel."
        )
    return Layout(
        origin, stack, tuple(buffers), seeds, _align(end + _BUFFER_GUARD, 256), call, generator
    )


def require_variables(kernel: Kernel, variables: Mapping[str, range]) -> None:
    """That the program has room for what the manifest puts in its global variables."""
    for name, spot, size in kernel.in_variables:
        if spot.base not in variables:
            raise InputError(
                f"{kernel.manifest}: '{name}' is placed in '{spot.base}', which is no struct "
                f"argument, nor one writable variable of the program."
                f"{suggestion(spot.base, variables)} The compiler drops a variable that the entry "
                "does not use, and a static one that nothing writes."
            )
        if spot.offset + size > len(variables[spot.base]):
            raise InputError(
                f"{kernel.manifest}: '{name}' ends at byte {spot.offset + size:,} of "
                f"'{spot.base}', which has {len(variables[spot.base]):,}. Correct the offset, or "
                "the 'bytes'."
            )


def _align(value: int, step: int) -> int:
    return -(-value // step) * step
