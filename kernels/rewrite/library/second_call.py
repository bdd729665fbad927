"""A caller that leaves shares everywhere, and then calls a kernel twice."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, cycle, islice
from pathlib import Path

from leaklab.core.isa import Isa
from leaklab.kernels.compile.call import Parameter
from leaklab.kernels.compile.compiler import assemble
from leaklab.kernels.compile.layout import Layout, lay_out
from leaklab.kernels.execution.taint import TaintRecord, lanes_of
from leaklab.kernels.isa.instructions import REGISTER_NAMES
from leaklab.kernels.manifest.kernel import Argument, Kernel, Passing, occupied
from leaklab.kernels.rewrite.library.flow import ARGUMENTS, SAVED, TEMPORARIES

_ENTRY, _AGAIN = "leaklab_twice", ", again"
_FRAME, _MOST_STACK_WORDS, _MOST_OUTPUT_WORDS = 32, 128, 64
_CYCLES_TO_COPY = 30


def called_twice(kernel: Kernel, spoilt: frozenset[str], *, keeps_state: bool) -> Kernel:
    """The second call has fresh randomness, and works on whatever the first one has changed.

    An input that is `spoilt`, or that an output has replaced, is given anew.
    """
    replaced = _under_outputs(kernel) | spoilt
    arguments = tuple(
        replace(argument, size=2 * _whole_words(argument.size))
        if _is_doubled(argument)
        else argument
        for argument in kernel.arguments
    )
    arguments += tuple(
        replace(argument, name=argument.name + _AGAIN, passing=Passing())
        for argument in arguments
        if (argument.role == "random" and not _is_doubled(argument)) or argument.name in replaced
    )
    changes_inputs = keeps_state or replaced or any(argument.in_place for argument in arguments)
    return replace(
        kernel,
        name=f"{kernel.name}, called twice",
        entry=_ENTRY,
        arguments=arguments,
        reference=None if changes_inputs else kernel.reference,
        max_cycles=2 * kernel.max_cycles
        + 20_000
        + _CYCLES_TO_COPY * sum(arg.stored_bytes for arg in arguments),
        stack_bytes=kernel.stack_bytes
        + _FRAME
        + 4 * _MOST_STACK_WORDS
        + lay_out(kernel).call.stack_bytes,
    )


def assemble_caller(
    entry: str, layout: Layout, folder: Path, isa: Isa, *, soils: bool, clears_outputs: bool
) -> Path:
    """`layout` is that of the kernel `called_twice`."""
    source, call = folder / "caller.s", layout.call
    again = {buffer.address for buffer in layout.arguments if buffer.argument.name.endswith(_AGAIN)}
    call = replace(call, parameters=call.parameters[: len(call.parameters) - len(again)])
    halves = {
        Parameter("pointer", buffer.address): buffer.address + buffer.argument.size // 2
        for buffer in layout.arguments
        if _is_doubled(buffer.argument)
    }
    second = [word._replace(value=halves.get(word, word.value)) for word in call.parameters]
    lines = [f"addi sp, sp, -{_FRAME}", "sw zero, 0(sp)", "sw ra, 4(sp)"]
    if soils:
        lines += _soil(
            layout, len(call.parameters), () if clears_outputs else _output_words(layout)
        )
    for turn, parameters in enumerate((call.parameters, second)):
        if turn:
            for address in chain(*_output_bytes(layout)) if clears_outputs else ():
                lines += [*_constant("ra", address), "sb zero, 0(ra)"]
            lines += _renew(layout)
        lines += replace(call, parameters=parameters).passing(_constant)
        lines += [f"lui ra, %hi({entry})", f"addi ra, ra, %lo({entry})", "jalr ra, 0(ra)"]
        if call.stack_bytes:
            lines.append(f"addi sp, sp, {call.stack_bytes}")
    kept = () if call.returned is None else ARGUMENTS[:2]
    lines += [f"li {REGISTER_NAMES[number]}, 0" for number in range(5, 32) if number not in kept]
    lines += ["lw ra, 4(sp)", f"addi sp, sp, {_FRAME}", "ret"]
    # With a nop on either side, no instruction of the caller's own can make two shares meet.
    body = "".join(f"  nop\n  {line}\n" for line in lines)
    source.write_text(f'  .section .text.{_ENTRY}, "ax"\n  .globl {_ENTRY}\n{_ENTRY}:\n{body}')
    return assemble(source, folder / "caller.o", isa=isa)


def spoilt_inputs(layout: Layout, taint: TaintRecord) -> frozenset[str]:
    """Those that the code wipes or uses as scratch space."""
    stores = (access for access in taint.accesses if access.is_store)
    written = {address for store in stores for address in lanes_of(store.word, store.byte_enables)}
    inputs = (b for b in layout.inputs if b.argument.is_input and not b.argument.in_place)
    return frozenset(b.argument.name for b in inputs if not written.isdisjoint(b.addresses))


def _under_outputs(kernel: Kernel) -> set[str]:
    outputs = list(occupied(arg for arg in kernel.arguments if arg.role == "output"))
    return {
        name
        for name, spot, size in occupied(kernel.inputs)
        for _, other, other_size in outputs
        if spot.base == other.base and -size < spot.offset - other.offset < other_size
    }


def _is_doubled(argument: Argument) -> bool:
    """Then the second call points to its second half."""
    return argument.role == "random" and argument.passing == Passing()


def _renew(layout: Layout) -> Iterator[str]:
    """Fresh randomness where it has a fixed place, and the pointers and integers as they were."""
    buffers = {buffer.argument.name: buffer for buffer in layout.arguments}
    for name, buffer in buffers.items():
        if fresh := buffers.get(name + _AGAIN):
            ends = (end for region in buffer.regions for end in (region.start, region.stop))
            step, width = (1, "b") if any(end % 4 for end in ends) else (4, "w")
            for source, target in zip(
                fresh.addresses[::step], buffer.addresses[::step], strict=True
            ):
                yield from (*_constant("t0", source), "lw zero, 0(sp)", f"l{width} t0, 0(t0)")
                yield from (
                    *_constant("ra", target),
                    f"s{width} zero, 0(ra)",
                    f"s{width} t0, 0(ra)",
                )
    for address, byte in layout.call.constants.items():
        yield from (f"li t0, {byte}", *_constant("ra", address), "sb t0, 0(ra)")


def _whole_words(size: int) -> int:
    return size + 3 & ~3


def _constant(register: str, value: int) -> list[str]:
    value %= 1 << 32
    return [f"lui {register}, %hi({value})", f"addi {register}, {register}, %lo({value})"]


def _output_bytes(layout: Layout) -> Iterator[list[int]]:
    for buffer in layout.arguments:
        if buffer.argument.role == "output":
            yield sorted(set(buffer.addresses).difference(*(b.addresses for b in layout.inputs)))


def _output_words(layout: Layout) -> Iterator[int]:
    for own in _output_bytes(layout):
        whole = (
            at for at, last in zip(own, own[3:], strict=False) if at % 4 == 0 and last == at + 3
        )
        yield from islice(whole, _MOST_OUTPUT_WORDS)


def _soil(layout: Layout, parameters: int, outputs: Iterable[int]) -> Iterator[str]:
    """Shares of the inputs go to the outputs, the stack, both buffers and every free register."""
    if not (shares := _share_words(layout)):
        return
    sources = cycle(shares)

    def fetch(register: str) -> Iterator[str]:
        yield from (*_constant("ra", next(sources)), "lw zero, 0(sp)")
        yield from (f"li {register}, 0", f"lw {register}, 0(ra)")

    top = layout.stack.stop - layout.call.stack_bytes - _FRAME
    for address in (*range(top - 4, top - 4 * _MOST_STACK_WORDS, -4), *outputs):
        yield from (*fetch("t0"), *_constant("ra", address), "sw zero, 0(ra)", "sw t0, 0(ra)")
    for register in (*TEMPORARIES, *SAVED, *ARGUMENTS[parameters:]):
        yield from fetch(REGISTER_NAMES[register])


def _share_words(layout: Layout) -> list[int]:
    """Each word's shares in turn, the last one first, since code mostly starts with share 0."""
    secrets = [b for b in layout.arguments if b.argument.role == "secret" and b.argument.shares > 1]
    words = [
        buffer.addresses[share * buffer.argument.share_bytes + offset] & ~3
        for offset in range(0, max((b.argument.share_bytes for b in secrets), default=0), 4)
        for buffer in secrets
        if offset < buffer.argument.share_bytes
        for share in reversed(range(buffer.argument.shares))
    ]
    return words + words[:1] if len(words) % 2 == 0 else words  # so that the turns shift
