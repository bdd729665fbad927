"""Calls a function of a linked image in the emulator, with buffers of its own."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab.core.configs import SEED_CSRS
from leaklab.kernels.compile.generator import function_addresses
from leaklab.kernels.compile.image import Image
from leaklab.kernels.isa.instructions import GP, RA, SP, TP, ZERO, Kind
from leaklab.kernels.manifest.kernel import Argument, Kernel
from leaklab.kernels.rewrite.emulation import generator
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

STACK_TOP, RETURN_ADDRESS = 0x7000_0000, 0x7F00_0000
STACK = range(STACK_TOP - (1 << 20), STACK_TOP)

_BUFFERS, _BUFFER_BITS = 0x4000_0000, 24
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

    def machine(self, arguments: Sequence[Value], buffers: Callable[[int], Word]) -> Machine:
        """About to enter a function, from a caller of whom nothing is known."""
        image = self.image
        span = range(image.layout.free, image.core.ram.banks[0] + len(image.memory))

        def initial(address: int) -> Word:
            if address in STACK:
                return UNDEFINED
            if address == image.kernel.generator.status:
                return Word(image.kernel.generator.ready)
            if address not in span:
                return buffers(address)
            # An earlier call may have left a share in a variable.
            is_variable = any(address in section for section in image.writable)
            return Word(int.from_bytes(image.read(address, 4), "little"), WORD * is_variable)

        registers: list[Value] = [Unknown() for _ in range(32)]
        fixed = {ZERO: 0, RA: RETURN_ADDRESS, SP: STACK_TOP, GP: 0x6800_0800, TP: 0x6900_0010}
        for register, value in (*fixed.items(), *zip(ARGUMENTS, arguments, strict=False)):
            registers[register] = value
        machine = Machine(registers, Memory(initial), masks_memory=image.core.has_seeds)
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
            pc = following if isinstance(following, int) else definite(following)
        raise UndefinedError


def shared_call(program: Program, kernel: Kernel) -> Machine:
    """With the arguments that a manifest describes, freshly shared in each of `CALLS` calls."""

    @lru_cache(maxsize=1024)
    def buffers(address: int) -> Word:
        number, offset = divmod(address - _BUFFERS, 1 << _BUFFER_BITS)
        if number not in range(len(kernel.arguments)):
            raise UndefinedError
        return _word_of(kernel.arguments[number], number, offset)

    arguments = [
        buffer_address(number) if argument.integer is None else argument.integer & WORD
        for number, argument in enumerate(kernel.arguments)
    ]
    machine = program.machine(arguments, buffers)
    machine.csrs = {csr: Sampled(_random(CALLS, csr), is_share=False) for csr in SEED_CSRS}
    machine.random_word = lambda number: Sampled(_random(CALLS, _DRAWS, number), is_share=False)
    return machine


def _random(count: int, *name: int) -> Words:
    return np.random.PCG64(name).random_raw(count // 2).view(np.uint32)


def _word_of(argument: Argument, number: int, offset: int) -> Word:
    if argument.role == "output":
        return Word(0, WORD)
    if argument.role == "random":
        return Word(Sampled(_random(CALLS, number, offset), is_share=False))
    if argument.role == "public":
        arbitrary = int(_random(2, number, offset)[0])
        held = argument.held
        return Word(arbitrary if held is None else int.from_bytes(held[offset:][:4], "little"))
    if offset >= argument.size * argument.shares:
        return Word(0)
    words = np.zeros(CALLS, np.uint32)
    for lane in range(min(4, argument.size * argument.shares - offset)):
        words |= _byte_of_share(argument, number, *divmod(offset + lane, argument.size)) << 8 * lane
    return Word(Sampled(words, is_share=True))


def _byte_of_share(argument: Argument, number: int, share: int, place: int) -> Words:
    width = argument.word_bytes or 1
    start, word = place - place % width, np.dtype(f"<u{width}")

    def uniform(count: int, name: int) -> NDArray[Any]:
        return np.random.PCG64((number, name, start)).random_raw(count).astype(word)

    masks = [argument.sharing.draw(uniform(CALLS, other)) for other in range(1, argument.shares)]
    secrets = uniform(CLASSES, 0)
    secrets[:2] = 0, np.iinfo(word).max
    if argument.held is not None:
        secrets[:] = int.from_bytes(argument.held[start : start + width], "little")
    value = masks[share - 1] if share else argument.sharing.split(by_class(secrets), masks)
    return np.asarray(value >> 8 * (place - start) & 0xFF, np.uint32)
