"""Finds misuse of the mask seeds in hand-written sec.* code, from one execution."""

from collections.abc import Iterator
from typing import NamedTuple

from leaklab.core.configs import SEED_CSRS
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.taint import TaintRecord, lanes_of, steps_of
from leaklab.kernels.isa.instructions import ZERO, Instruction, Kind


class Violation(NamedTuple):
    rule: str
    pc: int
    message: str
    earlier: int | None = None


class _Stored(NamedTuple):
    pc: int
    seed: int
    generation: int
    """How often the seed had been written."""


def lint(image: Image, timeline: Timeline, taint: TaintRecord) -> list[Violation]:
    """One violation for each rule and instruction, in the order in which they first occur."""
    violations: dict[tuple[str, int], Violation] = {}
    for violation in _Linter(image, taint).run(timeline):
        violations.setdefault((violation.rule, violation.pc), violation)
    return list(violations.values())


class _Linter:
    def __init__(self, image: Image, taint: TaintRecord) -> None:
        self._image, self._taint = image, taint
        self._masked: dict[int, _Stored] = {}
        self._generations = [0] * len(SEED_CSRS)
        self._is_random = [image.kernel.caller_sets_seeds] * len(SEED_CSRS)

    def run(self, timeline: Timeline) -> Iterator[Violation]:
        for pc, instruction, transfers in steps_of(self._image, timeline):
            if pc not in self._image.text:
                continue
            if instruction.kind in (Kind.CSR, Kind.CSR_IMMEDIATE):
                self._write_seed(pc, instruction)
            addresses = [address for transfer in transfers for address in lanes_of(*transfer)]
            if instruction.secure and addresses and not self._is_random[instruction.extra]:
                self._is_random[instruction.extra] = True  # once is enough
                yield Violation(
                    "seed-unset",
                    pc,
                    f"seed {instruction.extra} holds no randomness here. Write a random word to "
                    f"CSR {SEED_CSRS[instruction.extra]:#x} first or, if the caller does, put "
                    "'caller_sets_seeds = true' in the manifest",
                )
            if instruction.kind is Kind.STORE:
                yield from self._store(pc, instruction, addresses)
            elif instruction.kind is Kind.LOAD:
                yield from self._load(pc, instruction, addresses)
        for buffer in self._image.layout.outputs:
            for stored in filter(None, map(self._masked.get, buffer.addresses)):
                message = f"'{buffer.argument.name}' is left masked. Store outputs with sw or sb"
                yield Violation("masked-read-plainly", stored.pc, message)

    def _write_seed(self, pc: int, instruction: Instruction) -> None:
        writes = "csrrw" in instruction.mnemonic or instruction.rs1 != ZERO or instruction.extra
        if writes and instruction.immediate in SEED_CSRS:
            seed = SEED_CSRS.index(instruction.immediate)
            self._generations[seed] += 1
            self._is_random[seed] = pc in self._taint.random_csr_writes

    def _store(self, pc: int, store: Instruction, addresses: list[int]) -> Iterator[Violation]:
        new = _Stored(pc, store.extra, self._generations[store.extra])
        for address in addresses:
            old = self._masked.pop(address, None)
            if not store.secure:
                continue
            self._masked[address] = new
            both_matter = old and {pc, old.pc} <= self._taint.sensitive
            if old and both_matter and (old.seed, old.generation) == (new.seed, new.generation):
                message = (
                    f"{self._name(address)} already holds data under seed {new.seed}, so the "
                    "two masks cancel. Use another seed, or store zero there first"
                )
                yield Violation("seed-reused", pc, message, old.pc)

    def _load(self, pc: int, load: Instruction, addresses: list[int]) -> Iterator[Violation]:
        for address in addresses:
            stored, place = self._masked.get(address), self._name(address)
            if stored is None:
                if load.secure:
                    message = f"{place} is not masked, so this garbles it. Use an ordinary load"
                    yield Violation("plain-read-masked", pc, message)
            elif not load.secure:
                message = (
                    f"{place} is masked. Load it with sec.lw or sec.lbu and seed {stored.seed}"
                )
                yield Violation("masked-read-plainly", pc, message, stored.pc)
            elif stored.seed != load.extra:
                message = f"{place} was stored with seed {stored.seed}, not {load.extra}. Use that"
                yield Violation("seed-mismatch", pc, message, stored.pc)
            elif stored.generation != self._generations[stored.seed]:
                message = (
                    f"seed {stored.seed} has changed since {place} was stored. Change it later"
                )
                yield Violation("seed-mismatch", pc, message, stored.pc)

    def _name(self, address: int) -> str:
        return self._image.layout.name_of(address) or hex(address)
