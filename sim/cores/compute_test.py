"""Holds a compute extension's RTL to its table, by running each instruction on a core."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import compress, product, zip_longest
from pathlib import Path

import numpy as np

from leaklab import _progress
from leaklab._cache import cached, code_digest
from leaklab._errors import InputError, ToolError
from leaklab.core.compute.table import EDGES, Custom, Operation, trial_words
from leaklab.core.configs import Core, Registers
from leaklab.kernels.compile.compute_macros import assembler_macros
from leaklab.kernels.isa.instructions import Kind
from leaklab.sim.cores.bench import DATA, Bench, emulated, memory_of, program_of
from leaklab.sim.graph import Words
from leaklab.sim.hardware import is_in_custom_unit, netlist_key, signals_of

_Call = tuple[Operation, str, int]
"""With its prefix and its immediate."""

_RESULTS, _FEWEST_PAIRS, _MOST_REPEATS = 3000, 24, 512
_MOST_CYCLES_FOR_A_RESULT = 40


def require_unit_as_described(core: Core) -> None:
    """Repairs, and what is declassified, rest on the table's models."""
    lingering_rows(core)


@cache
def lingering_rows(core: Core) -> list[str]:
    """The rows that leave more in the unit's flip-flops than the table says. It is tested first."""
    if not (core.isa.compute and (custom := core.isa.compute.custom)):
        return []

    def test(entry: Path) -> None:
        _synthesise(core, custom)
        with _progress.task(f"Testing {custom.unit.name} against its table (once)"):
            if problem := next(mismatches(core, custom.operations), None):
                raise InputError(f"{custom.unit}: {problem}. Correct it, or {custom.table.name}.")
            (entry / "lingering").write_text(" ".join(_lingering(core, custom.operations)))

    key = [netlist_key(core), custom.key, code_digest("sim", "cores/*.py")]
    return (cached("unit", key, test) / "lingering").read_text().split()


def _synthesise(core: Core, custom: Custom) -> None:
    try:
        signals_of(core)
    except ToolError as error:
        complaint = str(error).partition("\n")[2]
        if "compute/" not in complaint:
            raise
        complaint = complaint.replace(f"compute/{custom.name}_unit.sv", custom.unit.name)
        raise InputError(f"{custom.unit} does not synthesise:\n{complaint}") from None


def mismatches(core: Core, rows: tuple[Operation, ...]) -> Iterator[str]:
    """Of each form and immediate, alone and back to back, on edge cases and random words."""
    random = np.random.default_rng(0)
    calls = [*_calls(core, rows)]
    # So that each follows each.
    calls += ([call for call in calls if call[0].stateful] * 3)[:_MOST_REPEATS]
    order: list[int] = random.permutation(len(calls)).tolist()
    body = [line for n in order for line in _stored(calls[n], n)]
    samples = [*{calls[n][:2]: calls[n] for n in order}.values()]
    for call, other in zip(samples, [*samples[1:], *samples[:1]], strict=True):
        body += _back_to_back(call, other)
    results = sum(line.startswith("sw ") for line in body)
    pairs = trial_words(random, max(_FEWEST_PAIRS, _RESULTS // results), 2)
    memory = _looping(core, rows, body, np.concatenate([list(product(EDGES, repeat=2)), pairs]))

    steps = list(emulated(memory, core))
    expected = [step for step in steps if step.instruction.operation]
    seen = Bench(core).observe(memory, _MOST_CYCLES_FOR_A_RESULT * len(expected))
    writes = np.flatnonzero(seen.timeline.writes)
    assert sum(step.instruction.kind is Kind.STORE for step in steps) == len(expected) + 1
    before = {step.pc + 4: f"right after `{step.instruction}`, " for step in expected}
    for step, word in zip_longest(expected, seen.stored[writes][: len(expected)].tolist()):
        if word != step.written:
            gives = "does not finish" if word is None else f"gives {word:#010x}"
            yield (
                f"{before.get(step.pc, '')}`{step.instruction}` on {step.first:#010x} and "
                f"{step.second:#010x} {gives}, and its model {step.written:#010x}"
            )


def _lingering(core: Core, rows: tuple[Operation, ...]) -> list[str]:
    """Those after which, with the state cleared and the unit at rest, more flip-flops are set."""
    probes = [*filter(is_in_custom_unit, signals_of(core).flip_flops)]
    calls = [call for call in _calls(core, rows) if not call[1]]
    clearing = [_line(call, "zero", "zero", "zero") for call in calls if call[0].clears_state]
    if not (probes and calls):
        return []
    body = []
    for call in calls:
        used = [_line(call, "a2", "a0", "a1"), *(clearing[:1] if call[0].stateful else ())]
        body += ["sw zero, 0(s1)", *used, "nop", "nop", "sw a2, 0(s1)"]
    pairs = np.random.default_rng(0).integers(0, 1 << 32, (4, 2), np.uint32)
    memory, count = _looping(core, rows, body, pairs), len(calls) * len(pairs)
    seen = Bench(core, probes).observe(memory, _MOST_CYCLES_FOR_A_RESULT * (count + 1))
    held = seen.probes[seen.timeline.writes][: 2 * count].reshape(len(pairs), len(calls), 2, -1)
    is_left = np.ravel((held[:, :, 1] & ~held[:, :, 0]).any(axis=(0, 2)))
    return sorted({row.mnemonic for row, _, _ in compress(calls, is_left)})


def _looping(core: Core, rows: Sequence[Operation], body: list[str], pairs: Words) -> Words:
    """The body runs with each pair in a0 and a1, and may store at s1."""
    start = core.boot_address + DATA
    lines = [assembler_macros(rows), f"li s0, {start}", f"li s1, {start + 8 * len(pairs)}"]
    lines += ["2: lw a0, 0(s0)", "lw a1, 4(s0)", *body, "addi s0, s0, 8", "beq s0, s1, 3f", "j 2b"]
    return memory_of(program_of([*lines, "3:"], core), np.append(pairs, 0).astype(np.uint32))


def _calls(core: Core, rows: tuple[Operation, ...]) -> Iterator[_Call]:
    for row in rows:
        is_protected = row.secure_word is not None and core.registers is not Registers.PLAIN
        for prefix in ("", "sec.") if is_protected else ("",):
            yield from ((row, prefix, immediate) for immediate in range(row.immediates or 1))


def _line(call: _Call, rd: str, *sources: str) -> str:
    row, prefix, immediate = call
    operands = [rd, *sources[: row.registers], *([str(immediate)] if row.immediates else [])]
    return f"{prefix}{row.mnemonic} {', '.join(operands)}"


def _stored(call: _Call, number: int) -> list[str]:
    """In turns, the destination is apart, or is either operand."""
    copied, *sources = [("zero", "a0", "a1"), ("a0", "a2", "a1"), ("a1", "a0", "a2")][number % 3]
    return [f"mv a2, {copied}", _line(call, "a2", *sources), "sw a2, 0(s1)"]


def _back_to_back(call: _Call, other: _Call) -> list[str]:
    """A unit may rely on an idle cycle between instructions, which a repair may take away."""
    return [
        _line(call, "a2", "a0", "a1"),
        _line(call, "a3", "a1", "a2"),
        _line(other, "a4", "a3", "a0"),
        *(f"sw {result}, 0(s1)" for result in ("a2", "a3", "a4")),
    ]
