"""Holds a compute extension's RTL to its table, by running each instruction on a core."""

from collections.abc import Iterator
from functools import cache
from itertools import product, zip_longest

import numpy as np

from leaklab import _progress
from leaklab._cache import cached, code_digest
from leaklab._errors import InputError
from leaklab.core.compute.table import Operation
from leaklab.core.configs import Core, Registers
from leaklab.kernels.compile.compute_macros import assembler_macros
from leaklab.kernels.isa.instructions import Kind
from leaklab.sim.cores.bench import DATA, Bench, Words, emulated, memory_of, program_of
from leaklab.sim.hardware import netlist_key

_EDGES = (0, 0xFFFF_FFFF, 0x8000_0000, 1)
_RESULTS, _FEWEST_PAIRS = 3000, 24
_MOST_CYCLES_FOR_A_RESULT = 40


@cache
def require_unit_as_described(core: Core) -> None:
    """Repairs, and what is declassified, rest on the table's models."""
    if not (core.isa.compute and (custom := core.isa.compute.custom)):
        return

    def test(_: object) -> None:
        with _progress.task(f"Testing {custom.unit.name} against its table (once)"):
            if problem := next(mismatches(core, custom.operations), None):
                raise InputError(f"{custom.unit}: {problem}. Correct it, or {custom.table.name}.")

    cached("unit", [netlist_key(core), custom.key, code_digest("sim", "cores/*.py")], test)


def mismatches(core: Core, rows: tuple[Operation, ...]) -> Iterator[str]:
    """Of each form and immediate, on edge cases and random words."""
    random = np.random.default_rng(0)
    calls = [*_calls(core, rows)]
    calls += [call for call in calls if call[0].stateful] * 3  # so that each follows each
    operands = _operands(random, max(_FEWEST_PAIRS, _RESULTS // len(calls)))
    order: list[int] = random.permutation(len(calls)).tolist()
    body = [line for n in order for line in _stored(*calls[n], n)]
    start = core.boot_address + DATA
    lines = [assembler_macros(rows), f"li s0, {start}", f"li s1, {start + operands.nbytes}"]
    lines += ["2: lw a0, 0(s0)", "lw a1, 4(s0)", *body, "addi s0, s0, 8", "beq s0, s1, 3f", "j 2b"]
    memory = memory_of(program_of([*lines, "3:"], core), np.append(operands, np.uint32(0)))

    steps = list(emulated(memory, core))
    expected = [step for step in steps if step.instruction.operation]
    seen = Bench(core).observe(memory, _MOST_CYCLES_FOR_A_RESULT * len(expected))
    writes = np.flatnonzero(seen.timeline.writes)
    assert sum(step.instruction.kind is Kind.STORE for step in steps) == len(expected) + 1
    for step, word in zip_longest(expected, seen.stored[writes][: len(expected)].tolist()):
        if word != step.written:
            gives = "does not finish" if word is None else f"gives {word:#010x}"
            yield (
                f"`{step.instruction}` on {step.first:#010x} and {step.second:#010x} {gives}, "
                f"and its model {step.written:#010x}"
            )


def _calls(core: Core, rows: tuple[Operation, ...]) -> Iterator[tuple[Operation, str, int]]:
    for row in rows:
        is_protected = row.secure_word is not None and core.registers is not Registers.PLAIN
        for prefix in ("", "sec.") if is_protected else ("",):
            yield from ((row, prefix, immediate) for immediate in range(row.immediates or 1))


def _stored(row: Operation, prefix: str, immediate: int, number: int) -> list[str]:
    """In turns, the destination is apart, or is either operand."""
    copied, sources = [("zero", "a0 a1"), ("a0", "a2 a1"), ("a1", "a0 a2")][number % 3]
    operands = ["a2", *sources.split()[: row.registers]]
    operands += [str(immediate)] if row.immediates else []
    return [f"mv a2, {copied}", f"{prefix}{row.mnemonic} {', '.join(operands)}", "sw a2, 0(s1)"]


def _operands(random: np.random.Generator, pairs: int) -> Words:
    """A third of the random words is sparse, and a third short."""
    dense, first, second = random.integers(0, 1 << 32, (3, pairs, 2))
    kinds = [dense, dense & first & second, dense >> first % 32]
    words = np.choose(random.integers(0, 3, (pairs, 2)), kinds)
    return np.concatenate([list(product(_EDGES, repeat=2)), words]).astype(np.uint32).ravel()
