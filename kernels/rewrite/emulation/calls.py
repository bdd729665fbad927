"""Calls a function of a linked image in the emulator, with buffers of its own."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count

import numpy as np

from leaklab._random import BLOCK, derive_key, from_planes, random_planes
from leaklab._ranges import Rows, picked, random_values
from leaklab.core.configs import SEED_CSRS
from leaklab.kernels.compile.call import Buffer, Call, Parameter, place
from leaklab.kernels.compile.generator import function_addresses
from leaklab.kernels.compile.image import Image
from leaklab.kernels.declassifying.markers import declassifies
from leaklab.kernels.isa.instructions import GP, RA, SP, TP, ZERO, Kind
from leaklab.kernels.manifest.kernel import Argument, Kernel
from leaklab.kernels.rewrite.emulation import generator
from leaklab.kernels.rewrite.emulation.arithmetic import apply
from leaklab.kernels.rewrite.emulation.machine import Decoded, Machine, definite
from leaklab.kernels.rewrite.emulation.memory import UNDEFINED, Memory, UndefinedError, Word
from leaklab.kernels.rewrite.emulation.values import (
    CALLS,
    CLASSES,
    WORD,
    Sampled,
    Unknown,
    Value,
    Words,
    by_class,
)
from leaklab.kernels.rewrite.library.flow import ARGUMENTS
from leaklab.kernels.rewrite.library.program import Step
from leaklab.kernels.splitting import fill

STACK_TOP, RETURN_ADDRESS = 0x7000_0000, 0x7F00_0000
STACK = range(STACK_TOP - (1 << 20), STACK_TOP)

_BUFFERS, _BUFFER_BITS = 0x4000_0000, 22
_DRAWS = 1 << 32  # names the generator's words apart from any argument's


def buffer_address(number: int) -> int:
    return _BUFFERS + (number << _BUFFER_BITS)


class Program:
    """An image's code and data."""

    def __init__(self, image: Image, steps: Mapping[int, Step] | None = None) -> None:
        self.image, self._steps, self._decoded = image, steps, dict[int, Decoded]()
        kinds, addresses = (
            image.kernel.generator.functions,
            function_addresses(image.kernel, image.layout),
        )
        self._random_functions = {addresses[name]: kind for name, kind in kinds.items()}

    def at(self, pc: int) -> Decoded:
        if pc not in self._decoded:
            if pc not in self.image.text:
                raise UndefinedError
            instruction, step = self.image.instruction(pc), (self._steps or {}).get(pc)
            origin = pc if self._steps is None else step.origin if step else None
            symbol = step.instruction.symbol if step else None
            self._decoded[pc] = Decoded(replace(instruction, symbol=symbol), pc, origin)
        return self._decoded[pc]

    def machine(
        self,
        arguments: Sequence[Value],
        buffers: Callable[[int], Word],
        placed: Callable[[int, Word], Word] = lambda _address, word: word,
    ) -> Machine:
        """About to enter a function, from a caller of whom nothing is known.

        `placed` gives a word of a buffer or a variable with what the caller has put in it.
        """
        image = self.image
        span = range(image.layout.free, image.core.ram.banks[0] + len(image.memory))

        @lru_cache(maxsize=1024)
        def initial(address: int) -> Word:
            if address in STACK:
                return UNDEFINED
            if address == image.kernel.generator.status:
                return Word(image.kernel.generator.ready)
            if address not in span:
                return placed(address, buffers(address))
            # An earlier call may have left a share in a variable.
            is_variable = any(address in section for section in image.writable)
            value = int.from_bytes(image.read(address, 4), "little")
            return placed(address, Word(value, WORD if is_variable else 0))

        registers: list[Value] = [Unknown() for _ in range(32)]
        fixed = {ZERO: 0, RA: RETURN_ADDRESS, SP: STACK_TOP, GP: 0x6800_0800, TP: image.layout.free}
        for register, value in (*fixed.items(), *zip(ARGUMENTS, arguments, strict=False)):
            registers[register] = value
        machine = Machine(registers, Memory(initial), masks_memory=image.core.has_seeds)
        machine.declassifies = declassifies(image)
        machine.random_register = image.kernel.generator.data
        machine.random_word = lambda number: int(_random(2, _DRAWS, number)[0])
        for offset, value in enumerate(arguments[len(ARGUMENTS) :]):
            machine.memory.written[STACK_TOP + 4 * offset] = UNDEFINED.written(value, WORD)
        return machine

    def run(self, machine: Machine, entry: int, most_steps: int) -> Iterator[Decoded]:
        """Gives each instruction before it runs."""
        pc = entry
        for _ in range(most_steps):
            if pc in self._random_functions:
                pc = generator.call(machine, self._random_functions[pc])
            if pc == RETURN_ADDRESS:
                return
            decoded = self._decoded.get(pc) or self.at(pc)
            if decoded.kind is Kind.OTHER and not decoded.name.startswith(("fence", ".insn")):
                break
            yield decoded
            following = machine.execute(decoded)
            if isinstance(following, Sampled) and not following.is_share:
                following = int(following.words[0])  # as in rejection sampling: all follow one call
            pc = following if isinstance(following, int) else definite(following)
        raise UndefinedError


def placed_call(
    program: Program, kernel: Kernel, shift: Callable[[], int] = lambda: 0
) -> tuple[list[Buffer], Call]:
    """With each block far from the next. `shift` may misalign it."""
    starts = map(buffer_address, count())
    return place(kernel.arguments, lambda _size: next(starts) + shift(), program.image.variables)


def shared_call(program: Program, kernel: Kernel) -> Machine:
    """With the arguments that a manifest describes, freshly shared in each of `CALLS` calls."""
    buffers, call = placed_call(program, kernel)
    buffers.sort(key=lambda buffer: buffer.argument.is_input)  # they may lie under outputs
    constants = call.constants
    structs = {argument.name for argument in kernel.arguments if argument.role == "struct"}

    def blank(address: int) -> Word:
        number = address - _BUFFERS >> _BUFFER_BITS
        if number not in range(len(call.blocks)):
            raise UndefinedError
        return Word(0, WORD * (call.blocks[number].name in structs))

    def placed(address: int, word: Word) -> Word:
        for lane in range(4):
            if (byte := constants.get(address + lane)) is not None:
                word = word.written(byte << 8 * lane, 0xFF << 8 * lane)
        for buffer in buffers:
            word = _with_bytes(
                word, buffer.argument, [buffer.index_of(address + n) for n in range(4)]
            )
        return word

    def passed(parameter: Parameter) -> Value:
        if not parameter.is_loaded:
            return parameter.value & WORD
        sign = {"lb": 0x80, "lh": 0x8000}.get(parameter.kind, 0)
        word = placed(parameter.value, Word(0)).value
        return apply(lambda a, b: a | (a & b) * (WORD // b) if sign else a, word, sign)

    machine = program.machine([passed(parameter) for parameter in call.parameters], blank, placed)
    machine.csrs = {csr: Sampled(_random(csr), is_share=False) for csr in SEED_CSRS}
    machine.random_word = lambda number: Sampled(_random(_DRAWS, number), is_share=False)
    return machine


def _random(*name: int) -> Words:
    return np.random.PCG64(name).random_raw(CALLS // 2).view(np.uint32)


def _with_bytes(word: Word, argument: Argument, indices: list[int | None]) -> Word:
    """`indices` say which of the argument's bytes lie in the word."""
    lanes = {8 * lane: index for lane, index in enumerate(indices) if index is not None}
    mask = sum(0xFF << shift for shift in lanes)
    if not mask or argument.role == "struct":
        return word
    if argument.role == "output":
        return word._replace(stale=word.stale | mask)
    if argument.is_in_clear:
        value = argument.held or picked(_arbitrary(argument, argument.size), argument.within)
        return word.written(sum(value[index] << shift for shift, index in lanes.items()), mask)
    if argument.role == "random" and not argument.within:  # there may be very much of it
        words = _random(*_arbitrary(argument, 8), min(lanes.values()))
    else:
        words, rows = np.zeros(CALLS, np.uint32), _in_all_calls(argument)
        for shift, index in lanes.items():
            words |= rows[:, index].astype(np.uint32) << shift
    return word.written(Sampled(words, is_share=argument.role == "secret"), mask)


def _arbitrary(argument: Argument, size: int) -> bytes:
    return hashlib.shake_128(argument.name.encode()).digest(size)


@lru_cache(maxsize=8)
def _in_all_calls(argument: Argument) -> Rows:
    key, blocks, size = _arbitrary(argument, 32), range(CALLS // BLOCK), argument.size
    secrets = random_values(derive_key(0, argument.name), range(1), size, argument.within).copy()
    for number, byte in enumerate((b"\0", b"\xff")):
        secrets[number] = np.frombuffer(picked(byte * size, argument.within), np.uint8)
    if argument.role == "public":
        secrets[:] = secrets[-1]
    if argument.held is not None:
        secrets[:] = np.frombuffer(argument.held, np.uint8)
    values = secrets[by_class(np.arange(CLASSES, dtype=np.uint32))]
    planes = random_planes(key, blocks, argument.stored_bytes)
    fill(planes, argument, values if argument.is_input else None, key, blocks)
    return from_planes(planes)
