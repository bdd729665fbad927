"""Where the harness keeps a kernel's stack and arguments."""

from dataclasses import dataclass, field

from leaklab._errors import InputError
from leaklab.core.configs import RAM_BASE, SEED_CSRS
from leaklab.core.ram import BANK_BYTES
from leaklab.kernels.manifest.kernel import Argument, Kernel

_TRAP_RECORD_OFFSET = 0x1F0  # after the harness's code
_GENERATOR = range(0x200, 0x600)  # as in target/generator.S

# Below the stack and between buffers lies unused memory, where an overrun shows.
_STACK_GUARD = 1024
_BUFFER_GUARD = 16

_SEEDS = Argument("mask seeds", "random", 4 * len(SEED_CSRS))


@dataclass(frozen=True)
class Buffer:
    argument: Argument
    address: int

    @property
    def addresses(self) -> range:
        return range(self.address, self.address + self.argument.size * self.argument.shares)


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
    generator: range = field(default=range(0), repr=False)
    """The lab's random functions, after the words that they read."""
    fresh_bytes: int = field(default=0, repr=False)
    """So many of the generator's bytes follow `inputs` in a trace's input bytes."""

    @property
    def trap_record(self) -> range:
        """mcause, mepc and mtval."""
        return range(self.origin + _TRAP_RECORD_OFFSET, self.origin + _TRAP_RECORD_OFFSET + 12)

    @property
    def inputs(self) -> list[Buffer]:
        """What the host fills, in the order of a trace's input bytes. All builds get the same."""
        return [
            *(argument for argument in self.arguments if argument.argument.role != "output"),
            self.seeds,
        ]

    @property
    def outputs(self) -> list[Buffer]:
        return [argument for argument in self.arguments if argument.argument.is_output]

    def name_of(self, address: int) -> str | None:
        for buffer in self.arguments:
            if address in buffer.addresses:
                return f"{buffer.argument.name}+{address - buffer.address}"
        return f"stack-{self.stack.stop - address}" if address in self.stack else None


def lay_out(kernel: Kernel, origin: int = RAM_BASE) -> Layout:
    generator = range(0)
    if kernel.generator.functions:
        generator = range(origin + _GENERATOR.start, origin + _GENERATOR.stop)
    bottom = _align(origin + _TRAP_RECORD_OFFSET + len(generator) + _STACK_GUARD, 16)
    stack = range(bottom, bottom + _align(kernel.stack_bytes, 16))
    buffers, end = [], stack.stop
    for argument in (*kernel.arguments, _SEEDS):
        buffers.append(Buffer(argument, _align(end + _BUFFER_GUARD, 16)))
        end = buffers[-1].addresses.stop
    if end - origin > BANK_BYTES:
        raise InputError(
            f"The stack and arguments of {kernel.name} need {end - origin:,} bytes, and the "
            f"simulated RAM has {BANK_BYTES:,}. Test a smaller part of the kernel."
        )
    return Layout(
        origin, stack, tuple(buffers[:-1]), buffers[-1], _align(end + _BUFFER_GUARD, 256), generator
    )


def _align(value: int, step: int) -> int:
    return -(-value // step) * step
