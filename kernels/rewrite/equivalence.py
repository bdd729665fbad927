"""Compares a library with the code as written, also on calls that no case makes."""

import hashlib
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

from leaklab.kernels.compile.elf import read_elf
from leaklab.kernels.isa.instructions import GP, SP, TP
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.rewrite.emulation.calls import STACK, STACK_TOP, Program, buffer_address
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
_MOST_ARGUMENTS, _REACH = 64, 1 << 20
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

    def __str__(self) -> str:
        return f"{self.entry}({', '.join(map(hex, self.arguments))})"


class Comparison:
    def __init__(self, original: Original, library: Library, linked: Linked) -> None:
        symbols = read_elf(original.image.elf).symbols
        self._sides = (Program(original.image), symbols), (Program(linked.image), linked.symbols)
        self._variables = [
            (section.variables, linked.variables(number))
            for number, section in enumerate(library.sections)
            if section.variables
        ]
        self.calls = 0
        """That returned as written, and so could be compared."""

    def first_difference(
        self, cases: Sequence[Kernel], exported: Mapping[str, Signature | None]
    ) -> Call | None:
        """`cases` include other lengths. Arguments that no manifest describes are guessed."""
        words = {name: _result_words(signature) for name, signature in exported.items()}
        for calls in (
            *(_variations(case, words.get(case.entry, 0)) for case in cases),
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
        placed = {at + i: byte for at, data in call.contents.items() for i, byte in enumerate(data)}

        @cache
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
            data = bytes(placed.get(address + lane, noise[lane]) for lane in range(4))
            return Word(int.from_bytes(data, "little"))

        machine, steps = program.machine(call.arguments, buffers), 0
        entry_sp = cast(int, machine.registers[SP])
        for register in SAVED:
            machine.registers[register] = _callers(register)
        try:
            for _ in program.run(machine, symbols[call.entry], call.most_steps):
                steps += 1
                sp = machine.registers[SP]
                if not side and not (isinstance(sp, int) and STACK.start <= sp <= entry_sp):
                    return None, steps  # as for an array of a guessed, negative length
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
        written = before.memory.written.keys() | after.memory.written.keys()
        for at in (address for address in written if buffer_address(-1) < address < STACK.start):
            pairs.append((before.memory[at].read(WORD), after.memory[at].read(WORD)))
        return all(self._is_same(*pair) for pair in pairs) and self._same_variables(before, after)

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
            sealing = next(_variations(encryption, 0))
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
            opening = next(_variations(decryption, words))
            same = {
                at: data for at, data in sealing.contents.items() if at in sealing.arguments[:3]
            }
            yield replace(opening, contents={**same, opening.arguments[3]: bytes(sealed)})
            return


def _callers(register: int) -> int:
    return 0x5A5A_0000 + register


def _result_words(signature: Signature | None) -> int:
    return 2 if signature is None or signature.result_words is None else signature.result_words


def _variations(case: Kernel, words: int) -> Iterator[Call]:
    """The case itself, then with other alignments, public values and integers."""
    for seed in range(_MOST_CALLS):
        rng, arguments, contents = random.Random(f"{case.name} {seed}" if seed else 0), [], {}
        for number, argument in enumerate(case.arguments):
            if argument.integer is not None:
                others = (*_SMALL_NUMBERS, argument.integer + 1, max(argument.integer - 1, 0))
                is_usual = not seed or rng.random() < 0.5
                arguments.append((argument.integer if is_usual else rng.choice(others)) & WORD)
                continue
            arguments.append(buffer_address(number) + (rng.randrange(4) if seed % 2 else 0))
            if argument.role == "public":
                size, small = argument.size, bytes([rng.choice(_SMALL_NUMBERS)])
                values = (
                    bytes(size),
                    b"\xff" * size,
                    small.ljust(size, b"\0")[:size],
                    rng.randbytes(size),
                )
                contents[arguments[-1]] = (
                    rng.choice(values) if seed else argument.held or values[-1]
                )
        yield Call(case.entry, tuple(arguments), contents, seed, words, case.max_cycles)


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
