"""A caller that leaves shares everywhere, and then calls a kernel twice."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from leaklab.kernels.compile.compiler import assemble
from leaklab.kernels.compile.layout import Layout, lay_out
from leaklab.kernels.isa.instructions import REGISTER_NAMES
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.rewrite.library.flow import ARGUMENTS, SAVED, TEMPORARIES

_ENTRY = "leaklab_twice"
_FRAME, _MOST_STACK_WORDS, _MOST_OUTPUT_WORDS = 32, 128, 64


def called_twice(kernel: Kernel, *, keeps_state: bool) -> Kernel:
    """The second call has fresh randomness, and works on whatever the first one has changed."""
    arguments = tuple(
        replace(argument, size=2 * _whole_words(argument.size))
        if argument.role == "random"
        else argument
        for argument in kernel.arguments
    )
    changes_inputs = keeps_state or any(argument.in_place for argument in arguments)
    return replace(
        kernel,
        name=f"{kernel.name}, called twice",
        entry=_ENTRY,
        arguments=arguments,
        reference=None if changes_inputs else kernel.reference,
        max_cycles=2 * kernel.max_cycles + 20_000,
        stack_bytes=kernel.stack_bytes + _FRAME + 4 * _MOST_STACK_WORDS,
    )


def assemble_caller(entry: str, twice: Kernel, folder: Path, *, soils: bool) -> Path:
    layout, source = lay_out(twice), folder / "caller.s"
    lines = [f"addi sp, sp, -{_FRAME}", "sw zero, 0(sp)", "sw ra, 4(sp)"]
    if soils:
        lines += _soil(layout)
    for turn in range(2):
        for register, buffer in zip(ARGUMENTS, layout.arguments, strict=False):
            argument = buffer.argument
            offset = turn * argument.size // 2 if argument.role == "random" else 0
            value = buffer.address + offset if argument.integer is None else argument.integer
            lines += _constant(REGISTER_NAMES[register], value)
        lines += [f"lui ra, %hi({entry})", f"addi ra, ra, %lo({entry})", "jalr ra, 0(ra)"]
    lines += [f"li {REGISTER_NAMES[register]}, 0" for register in range(5, 32)]
    lines += ["lw ra, 4(sp)", f"addi sp, sp, {_FRAME}", "ret"]
    # With a nop on either side, no instruction of the caller's own can make two shares meet.
    body = "".join(f"  nop\n  {line}\n" for line in lines)
    source.write_text(f'  .section .text.{_ENTRY}, "ax"\n  .globl {_ENTRY}\n{_ENTRY}:\n{body}')
    return assemble(source, folder / "caller.o")


def _whole_words(size: int) -> int:
    return size + 3 & ~3


def _constant(register: str, value: int) -> list[str]:
    value %= 1 << 32
    return [f"lui {register}, %hi({value})", f"addi {register}, {register}, %lo({value})"]


def _soil(layout: Layout) -> Iterator[str]:
    """Shares of the inputs go to the outputs, the stack, both buffers and every free register."""
    if not (shares := _share_words(layout)):
        return
    sources = cycle(shares)

    def fetch(register: str) -> Iterator[str]:
        yield from (*_constant("ra", next(sources)), "lw zero, 0(sp)")
        yield from (f"li {register}, 0", f"lw {register}, 0(ra)")

    top = layout.stack.stop - _FRAME
    words = [*range(top - 4, top - 4 * _MOST_STACK_WORDS, -4)]
    for buffer in layout.arguments:
        if buffer.argument.role == "output":
            words += buffer.addresses[: len(buffer.addresses) & ~3 : 4][:_MOST_OUTPUT_WORDS]
    for address in words:
        yield from (*fetch("t0"), *_constant("ra", address), "sw zero, 0(ra)", "sw t0, 0(ra)")
    for register in (*TEMPORARIES, *SAVED, *ARGUMENTS[len(layout.arguments) :]):
        yield from fetch(REGISTER_NAMES[register])


def _share_words(layout: Layout) -> list[int]:
    """Each word's shares in turn, the last one first, since code mostly starts with share 0."""
    secrets = [b for b in layout.arguments if b.argument.role == "secret" and b.argument.shares > 1]
    words = [
        buffer.address + share * buffer.argument.size + offset & ~3
        for offset in range(0, max((buffer.argument.size for buffer in secrets), default=0), 4)
        for buffer in secrets
        if offset < buffer.argument.size
        for share in reversed(range(buffer.argument.shares))
    ]
    return words + words[:1] if len(words) % 2 == 0 else words  # so that the turns shift
