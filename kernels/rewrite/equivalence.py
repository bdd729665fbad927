"""Compares a library with the code as written, also on calls that no case makes."""

import hashlib
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from leaklab.kernels.compile.call import Parameter
from leaklab.kernels.compile.elf import read_elf
from leaklab.kernels.compile.image import Image
from leaklab.kernels.isa.instructions import GP, SP, TP, Kind
from leaklab.kernels.manifest.kernel import Argument, Kernel
from leaklab.kernels.rewrite.emulation.calls import (
    STACK,
    STACK_TOP,
    Program,
    buffer_address,
    placed_call,
)
from leaklab.kernels.rewrite.emulation.machine import Machine
from leaklab.kernels.rewrite.emulation.memory import UndefinedError, Word
from leaklab.kernels.rewrite.emulation.values import WORD, Value
from leaklab.kernels.rewrite.library.flow import ARGUMENTS, SAVED
from leaklab.kernels.rewrite.library.linking import Linked
from leaklab.kernels.rewrite.library.original import Original
from leaklab.kernels.rewrite.library.program import Library
from leaklab.kernels.rewrite.library.signatures import ARGUMENT_REGISTERS, Signature

_MOST_CALLS, _FEWEST_CALLS = 24, 4
_STEPS_FOR_EACH = 60_000
"""For a case or an exported function. Long ones get fewer calls."""
_MOST_ARGUMENTS, _REACH = 128, 1 << 20
_SMALL_NUMBERS = (0, 1, 2, 3, 4, 5, 7, 8, 16, 17, 32)
_SLOWDOWN, _GUARD_STEPS = 20, 1_000_000


@dataclass(frozen=True)
class Call:
    entry: str
    arguments: tuple[int, ...]
    contents: Mapping[int, bytes]
    """By address. All other bytes near a buffer are arbitrary."""
    seed: int
    result_words: int
    most_steps: int
    moved: Mapping[int, bytes] | None = None
    """The contents for the library, if its variables hold some."""

    def __str__(self) -> str:
        return f"{self.entry}({', '.join(map(hex, self.arguments))})"


class Comparison:
    def __init__(
        self,
        before: Image,
        after: Image,
        symbols: Mapping[str, int],
        variables: Sequence[tuple[range, int]] = (),
    ) -> None:
        """`symbols` are those of `after`, and `variables` say where it has moved each."""
        self._sides = (Program(before), read_elf(before.elf).symbols), (Program(after), symbols)
        self._variables = variables
        self.calls = 0
        """That returned as written, and so could be compared."""

    @staticmethod
    def of_library(original: Original, library: Library, linked: Linked) -> "Comparison":
        variables = [
            (section.variables, linked.variables(number))
            for number, section in enumerate(library.sections)
            if section.variables
        ]
        return Comparison(original.image, linked.image, linked.symbols, variables)

    def first_difference(
        self, cases: Sequence[Kernel], exported: Mapping[str, Signature | None]
    ) -> Call | None:
        """`cases` include other lengths. Arguments that no manifest describes are guessed."""
        words = {name: _result_words(signature) for name, signature in exported.items()}
        for calls in (
            *(self._variations(case, words.get(case.entry, 0)) for case in cases),
            *(_guesses(name, signature) for name, signature in exported.items()),
            *(
                self._round_trip(case, cases, words.get(case.entry, 0))
                for case in cases
                if case.decrypts
            ),
        ):
            steps = 0
            for count, call in enumerate(calls):
                if steps > _STEPS_FOR_EACH and (count >= _FEWEST_CALLS or len(cases) > 2):
                    break
                before, taken = self._run(0, call)
                steps += taken
                if before is not None:
                    self.calls += 1
                    longer = replace(call, most_steps=_SLOWDOWN * taken + _GUARD_STEPS)
                    if not self._agree(call, before, self._run(1, longer)[0]):
                        return call
        return None

    def _run(self, side: int, call: Call) -> tuple[Machine | None, int]:
        program, symbols = self._sides[side]
        contents = call.moved if side and call.moved else call.contents
        placed = {at + i: byte for at, data in contents.items() for i, byte in enumerate(data)}

        def filled(address: int, word: Word) -> Word:
            for lane in range(4):
                if address + lane in placed:
                    word = word.written(placed[address + lane] << 8 * lane, 0xFF << 8 * lane)
            return word

        def buffers(address: int) -> Word:
            number = (address + _REACH - buffer_address(0)) // (
                buffer_address(1) - buffer_address(0)
            )
            if (
                number not in range(_MOST_ARGUMENTS)
                or abs(address - buffer_address(number)) > _REACH
            ):
                raise UndefinedError
            noise = hashlib.shake_128(f"{call.seed} {address}".encode()).digest(4)
            return Word(int.from_bytes(noise, "little"))

        machine, steps = program.machine(call.arguments, buffers, filled), 0
        entry_sp = cast(int, machine.registers[SP])
        for register in SAVED:
            machine.registers[register] = _callers(register)
        try:
            for _ in program.run(machine, symbols[call.entry], call.most_steps):
                steps += 1
                sp = machine.registers[SP]
                if not side and not (isinstance(sp, int) and STACK.start <= sp <= entry_sp):
                    return None, steps  # as for an array of a guessed, negative length
                if not side and _has_read_a_saved_register(machine):
                    return None, steps  # past the end of an array of a guessed length
        except UndefinedError:
            return None, steps
        return machine, steps

    def _agree(self, call: Call, before: Machine, after: Machine | None) -> bool:
        if after is None:
            return False
        kept = (SP, GP, TP, *(name for name in SAVED if before.registers[name] == _callers(name)))
        pairs = [
            (before.registers[n], after.registers[n])
            for n in (*kept, *ARGUMENTS[: call.result_words])
        ]
        return (
            all(self._is_same(*pair) for pair in pairs)
            and self._same_buffers(before, after)
            and self._same_variables(before, after)
        )

    def _same_buffers(self, before: Machine, after: Machine) -> bool:
        written = before.memory.written.keys() | after.memory.written.keys()
        words = {
            at: (before.memory[at].read(WORD), after.memory[at].read(WORD))
            for at in written
            if buffer_address(-1) < at < STACK.start
        }
        differing = [at for at, pair in words.items() if not self._is_same(*pair)]
        return all(self._holds_moved_addresses(words, at) for at in differing)

    def _holds_moved_addresses(self, words: Mapping[int, tuple[Value, Value]], at: int) -> bool:
        """Whether all that differs in this word is part of addresses at misaligned places."""
        old, new = words[at]
        if not (isinstance(old, int) and isinstance(new, int)):
            return False
        differs = old ^ new
        for low in (at - 4, at):
            halves = (*words.get(low, ()), *words.get(low + 4, ()))
            if len(known := [half for half in halves if isinstance(half, int)]) < 4:
                continue
            for shift in (8, 16, 24):
                pair = ((known[side + 2] << 32 | known[side]) >> shift & WORD for side in (0, 1))
                if self._is_same(*pair):
                    differs &= ~(WORD << shift >> 8 * (at - low))
        return not differs

    def _same_variables(self, before: Machine, after: Machine) -> bool:
        for addresses, start in self._variables:
            shift = start - addresses.start
            changed = {at + lane for at in before.memory.written for lane in range(4)}
            changed |= {at + lane - shift for at in after.memory.written for lane in range(4)}
            for old in (address for address in changed if address in addresses):
                words = (
                    before.memory[old & ~3].read(WORD),
                    after.memory[old + shift & ~3].read(WORD),
                )
                if self._is_same(*words) and shift % 4 == 0:
                    continue
                first, second = words
                if not isinstance(first, int):
                    continue
                if (
                    not isinstance(second, int)
                    or (first >> 8 * (old % 4) ^ second >> 8 * ((old + shift) % 4)) & 0xFF
                ):
                    return False
        return True

    def _is_same(self, before: Value, after: Value) -> bool:
        """What is undefined as written may be anything, and code and data have moved."""
        if not isinstance(before, int) or before == after:
            return True
        if not isinstance(after, int):
            return False
        images = (program.image for program, _ in self._sides)
        spans = [range(image.layout.free, image.text.stop + 1) for image in images]
        on_stack = all(STACK.start <= value <= STACK_TOP for value in (before, after))
        return on_stack or (before in spans[0] and after in spans[1])

    def _variations(self, case: Kernel, words: int) -> Iterator[Call]:
        """The case itself, then with other alignments, public values and integers."""
        (before, _), (after, _) = self._sides
        for seed in range(_MOST_CALLS):
            arguments, contents = _variation(before, case, seed)
            moved = _variation(after, case, seed)[1] if case.in_variables else None
            yield Call(case.entry, arguments, contents, seed, words, case.max_cycles, moved)

    def _round_trip(
        self, decryption: Kernel, cases: Sequence[Kernel], words: int
    ) -> Iterator[Call]:
        """A message that is accepted: encryption as written makes it."""
        sizes = {argument.name: argument.size for argument in decryption.arguments}
        for encryption in cases:
            own = {argument.name: argument.size for argument in encryption.arguments}
            if (
                not encryption.aead
                or encryption.decrypts
                or any(own[n] != sizes[n] for n in ("ad", "message"))
            ):
                continue
            sealing = next(self._variations(encryption, 0))
            if (machine := self._run(0, sealing)[0]) is None:
                return
            start, size, sealed = (
                sealing.arguments[-1],
                own["ciphertext"],
                bytearray(own["ciphertext"]),
            )
            for offset in range(size * encryption.shares):
                word = machine.memory[start + offset & ~3].value
                sealed[offset % size] ^= (
                    word >> 8 * (offset % 4) & 0xFF if isinstance(word, int) else 0
                )
            opening = next(self._variations(decryption, words))
            same = {
                at: data for at, data in sealing.contents.items() if at in sealing.arguments[:3]
            }
            yield replace(opening, contents={**same, opening.arguments[3]: bytes(sealed)})
            return


def _callers(register: int) -> int:
    return 0x5A5A_0000 + register


def _has_read_a_saved_register(machine: Machine) -> bool:
    """From its slot on the stack, and not to restore it."""
    last, word = machine.last, machine.read_buffer
    if not (last and last.decoded.kind is Kind.LOAD and isinstance(word, int)):
        return False
    register = word - _callers(0)
    is_on_stack = isinstance(last.result, int) and last.result in STACK
    return is_on_stack and register in SAVED and register != last.decoded.instruction.rd


def _result_words(signature: Signature | None) -> int:
    return 2 if signature is None or signature.result_words is None else signature.result_words


def _variation(
    program: Program, case: Kernel, seed: int
) -> tuple[tuple[int, ...], dict[int, bytes]]:
    rng = random.Random(f"{case.name} {seed}" if seed else 0)
    case = replace(
        case,
        arguments=tuple(
            _varied(argument, rng) if seed else argument for argument in case.arguments
        ),
    )
    buffers, call = placed_call(program, case, lambda: rng.randrange(4) if seed % 2 else 0)
    contents = {address: bytes([byte]) for address, byte in call.constants.items()}
    for buffer in buffers:
        argument = buffer.argument
        if argument.is_in_clear:
            contents[buffer.address] = argument.held or rng.randbytes(argument.size)
        elif (
            argument.integer is None
            and argument.role != "struct"
            and (argument.passing.at or argument.passing.by_value)
        ):
            contents |= {region.start: rng.randbytes(len(region)) for region in buffer.regions}

    def passed(parameter: Parameter) -> int:
        if not parameter.is_loaded:
            return parameter.value & WORD
        start = max(at for at in contents if at <= parameter.value)
        data = contents[start][parameter.value - start :][:4]
        return int.from_bytes(data, "little", signed=parameter.kind != "lw") & WORD

    return tuple(map(passed, call.parameters)), contents


def _varied(argument: Argument, rng: random.Random) -> Argument:
    if argument.integer is not None and rng.random() < 0.5:
        others = (*_SMALL_NUMBERS, argument.integer + 1, max(argument.integer - 1, 0))
        return replace(argument, integer=rng.choice(others))
    if argument.role != "public":
        return argument
    size, small = argument.size, bytes([rng.choice(_SMALL_NUMBERS)])
    values = (bytes(size), b"\xff" * size, small.ljust(size, b"\0")[:size], rng.randbytes(size))
    return replace(argument, held=rng.choice(values))


def _guesses(name: str, signature: Signature | None) -> Iterator[Call]:
    for seed in range(_MOST_CALLS):
        rng, arguments = random.Random(f"{name} {seed}"), []
        pointers = signature.pointers if signature else None
        if pointers is None:
            pointers = tuple(not seed or rng.random() < 0.7 for _ in range(ARGUMENT_REGISTERS))
        for number, is_pointer in enumerate(pointers[:_MOST_ARGUMENTS]):
            address = buffer_address(number) + (rng.randrange(4) if seed % 2 else 0)
            value = rng.choice(_SMALL_NUMBERS) if rng.random() < 0.9 else rng.getrandbits(32)
            arguments.append(address if is_pointer else value)
        yield Call(name, tuple(arguments), {}, seed, _result_words(signature), _STEPS_FOR_EACH)
