"""Follows each argument's pointer, to find a read that jumps from its buffer into another."""

from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.call import REGISTERS
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.faults import stray_read, whole_words
from leaklab.kernels.execution.taint import Transfer, steps_of
from leaklab.kernels.isa.instructions import REGISTER_NAMES, ZERO, Instruction, Kind
from leaklab.kernels.manifest.passing import MOST_BLOCKS

_FIRST_ARGUMENT = REGISTER_NAMES.index("a0")
_WEIGHT_BITS = 64

_Origin = int | None
"""A sum of the pointers' weights, since compilers also reach one buffer as p + (q - p).

It is 0 for a plain number, and None once anything but a sum has been made of a pointer.
"""


def require_reads_within_buffers(image: Image, timeline: Timeline) -> None:
    call = image.layout.call
    buffers = {1 << _WEIGHT_BITS * number: block for number, block in enumerate(call.blocks)}
    by_start = {block.addresses.start: weight for weight, block in buffers.items()}
    passed = [by_start[value] if kind == "pointer" else 0 for kind, value in call.parameters]
    weights = dict(enumerate(passed[:REGISTERS], _FIRST_ARGUMENT))
    registers: list[_Origin] = [0] * len(REGISTER_NAMES)
    memory: dict[int, _Origin] = {at: by_start.get(to, 0) for at, to in call.pointers.items()}
    memory.update(zip(image.layout.stack_slots, passed[REGISTERS:], strict=True))
    for pc, instruction, transfers in steps_of(image, timeline):
        first, second = registers[instruction.rs1], registers[instruction.rs2]
        if pc in image.harness:
            written: _Origin = weights.get(instruction.rd, 0)
        elif instruction.kind is Kind.STORE:
            memory.update({word: _moved(second, lanes) for word, lanes in transfers})
            continue
        elif instruction.kind is Kind.LOAD:
            buffer = buffers.get(first or 0)
            for word, _ in transfers:
                if buffer and word not in whole_words(buffer.addresses):
                    raise stray_read(image, pc, word, buffer)
            written = _loaded(memory, transfers)
        else:
            written = _computed(instruction, first, second)
        if instruction.rd != ZERO:
            registers[instruction.rd] = written


def _moved(origin: _Origin, byte_enables: int) -> _Origin:
    return origin if origin == 0 or byte_enables == 0b1111 else None


def _loaded(memory: dict[int, _Origin], transfers: list[Transfer]) -> _Origin:
    origins = {_moved(memory.get(word, 0), lanes) for word, lanes in transfers}
    return origins.pop() if len(origins) == 1 else None


def _computed(instruction: Instruction, first: _Origin, second: _Origin) -> _Origin:
    if first is None or second is None or instruction.is_stateful:
        return None
    name = instruction.mnemonic.removeprefix("sec.")
    if name in ("add", "addi"):
        total = first + second
    elif name == "sub":
        total = first - second
    else:
        return None if first or second else 0
    return total if abs(total) < 1 << _WEIGHT_BITS * MOST_BLOCKS else None
