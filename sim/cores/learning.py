"""Learns a pipeline from the outside, by running single instructions on different data.

A probe that differs between the runs holds that instruction's data. When it starts to differ gives
its stage, and the harmless instruction after which it stops tells what replaces its value.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab.core.compute.table import Operation
from leaklab.core.configs import Core
from leaklab.core.pipeline import Pipeline, Role
from leaklab.core.signals import Group, Probe, Writer
from leaklab.kernels.isa.instructions import SP
from leaklab.sim.cores.bench import DATA, Bench, Observed, memory_of, program_of
from leaklab.sim.graph import Words

_QUIET = 4
"""The nops on either side of a checkpoint. No pipeline that passes the self-test is deeper."""
_CLEARING = {
    Writer.INSTRUCTION: "li t0, 0",
    Writer.LOAD: "lw zero, 0(sp)",
    Writer.STORE: "sw zero, 0(sp)",
    Writer.PRODUCT: "mul zero, zero, zero",
    Writer.QUOTIENT: "divu zero, zero, sp",
}
# Each immediate is a multiple of 32, whose low bits name x0. a2 is a pointer that varies.
_TRIALS = {
    "add t0, a0, a1": Writer.INSTRUCTION,
    "lw t0, 160(sp)": Writer.LOAD,
    "sw a0, 192(sp)": Writer.STORE,
    "and t0, a0, a1": Writer.INSTRUCTION,
    "mul t0, a0, a1": Writer.PRODUCT,
    "mulhu t0, a0, a1": Writer.PRODUCT,
    "div t0, a0, a1": Writer.QUOTIENT,
    "rem t0, a0, a1": Writer.QUOTIENT,
    "lw t0, 0(a2)": Writer.ACCESS,
}
_POINTER, _RESULT = 12, 5
_LONGER_LASTING = (Writer.ACCESS, Writer.EVERY_CYCLE, *_CLEARING, Writer.OTHER, Writer.RESULT)
_IBEX_CYCLES = {"lw": 2, "sw": 2, "mul": 3, "mulhu": 4, "div": 37, "rem": 37}
_MOST_CYCLES = 300_000


class _Trial(NamedTuple):
    """Instructions, by their number in the program."""

    text: str
    before: int
    tested: int
    after: dict[Writer, int]


class _Program:
    """It has no branch, and each line is one instruction."""

    def __init__(self, core: Core) -> None:
        self._clearing = dict(list(_CLEARING.items())[: None if core.isa.multiplies else 3])
        self.lines = [f"lui sp, {core.boot_address + DATA >> 12}"]
        self.lines += [f"lw x{number}, {4 * number}(sp)" for number in range(1, 32) if number != SP]
        self.lines += list(self._clearing.values())[1:]
        self.loaded = self._checkpoint()
        self._clear()
        kinds = (*self._clearing, Writer.ACCESS)
        self.trials = [self._trial(text) for text, kind in _TRIALS.items() if kind in kinds]
        rows = core.isa.compute.operations if core.isa.compute and core.isa.multiplies else ()
        self.computing = {row.mnemonic: self._trial(_example(row)) for row in rows}
        self.stale = [self._stale_read(distance) for distance in range(1, _QUIET)]

    def _checkpoint(self) -> int:
        self.lines += ["nop"] * 2 * _QUIET
        return len(self.lines) - _QUIET

    def _clear(self) -> dict[Writer, int]:
        after = {}
        for writer, text in self._clearing.items():
            self.lines.append(text)
            after[writer] = self._checkpoint()
        return after

    def _trial(self, text: str) -> _Trial:
        tested = len(self.lines)
        self.lines.append(text)
        return _Trial(text, tested - _QUIET, tested, self._clear())

    def _stale_read(self, distance: int) -> tuple[int, int, int]:
        """The register, and the checkpoints around a read of it soon after a load of zero."""
        register, before = 18 + distance, len(self.lines) - _QUIET
        self.lines += [f"lw x{register}, 0(sp)", *["nop"] * (distance - 1)]
        self.lines.append(f"or zero, x{register}, zero")
        return register, before, self._checkpoint()


def _example(row: Operation) -> str:
    word = row.word | _RESULT << 7 | 10 << 15 | (row.registers - 1) * 11 << 20
    return f".4byte {word | row.immediates // 3 << row.immediate_at}"


def _data(core: Core) -> Iterator[Words]:
    """Each bit takes both values."""
    for seed in range(2):
        words = np.random.default_rng(seed).integers(2**32, size=64, dtype=np.uint32)
        for data in (words, ~words):
            data[0], data[_POINTER] = 0, core.boot_address + DATA + 256 + (data[_POINTER] & 0xFFC)
            yield data


def learn(core: Core) -> Pipeline:
    program, probes, data = _Program(core), core.signals.probes, list(_data(core))
    code, bench = program_of(program.lines, core), Bench(core, probes)
    runs = _Runs([bench.observe(memory_of(code, words), _MOST_CYCLES) for words in data], program)
    seen: dict[int, list[Role]] = defaultdict(list)
    for trial in program.trials:
        for number, role in _roles(probes, trial, runs):
            seen[number].append(role)
    roles = {number: _merged(found) for number, found in seen.items()}
    registers = dict(_registers(probes, program, runs, data))
    roles |= {n: Role(probes[n].name, Writer.OTHER, 0, name) for n, name in registers.items()}

    written = (role for n in registers if registers[n] == _RESULT for role in seen[n])
    lags = {role.feeders[0]: role.lag for role in written}
    others = [number for number in range(len(probes)) if number not in registers]
    stale = (
        distance
        for distance, (register, start, stop) in enumerate(program.stale, start=1)
        if data[0][register] in runs.between(start, stop)[:, others]
    )
    slowdowns = (
        runs.cycles_of(trial.tested) / _IBEX_CYCLES.get(trial.text.split()[0], 1)
        for trial in program.trials
    )
    products = [number for number, role in roles.items() if role.writer is Writer.PRODUCT]
    multiplying = (
        mnemonic
        for mnemonic, trial in program.computing.items()
        if runs.differ(trial.after[Writer.INSTRUCTION])[products].any()
    )
    return Pipeline(
        tuple(roles.values()),
        runs.is_overlapped,
        slowdown=math.ceil(2 * max(slowdowns)),  # as jumps and waits for a load may cost more too
        result_lag=lags.get(Writer.INSTRUCTION, 0),
        load_lag=lags.get(Writer.LOAD, 0),
        stale_reads=max(stale, default=0),
        multiplying=tuple(multiplying),
    )


def _roles(probes: Sequence[Probe], trial: _Trial, runs: "_Runs") -> Iterator[tuple[int, Role]]:
    """As this trial alone shows them."""
    dirty = {writer: runs.differ(step) for writer, step in trial.after.items()}
    for number, arrival in runs.arrivals(trial):
        probe, kind = probes[number], _TRIALS[trial.text]
        writer = next((writer for writer in dirty if not dirty[writer][number]), Writer.OTHER)
        if writer is Writer.INSTRUCTION and probe.writer is not Writer.OTHER:
            writer = probe.writer  # a wire, or what a write port writes
        elif (kind, writer) == (Writer.ACCESS, Writer.LOAD):
            writer = kind
        # A value counts in its own cycle, and a change in the cycle before it shows.
        lag = runs.lag(arrival - (writer is not Writer.RESULT), trial.tested)
        yield number, Role(probe.name, writer, lag, feeders=(kind,))


def _merged(roles: list[Role]) -> Role:
    """A load's address only counts for what nothing else reaches."""
    roles = [role for role in roles if role.feeders != (Writer.ACCESS,)] or roles
    writer = max((role.writer for role in roles), key=_LONGER_LASTING.index)
    feeders = tuple(dict.fromkeys(role.feeders[0] for role in roles))
    return roles[0]._replace(writer=writer, feeders=feeders)


def _registers(
    probes: Sequence[Probe], program: _Program, runs: "_Runs", data: list[Words]
) -> Iterator[tuple[int, int]]:
    """Each probe that keeps what was loaded into a register, and that register."""
    held = runs.at(program.loaded).T
    for register in range(1, 32):
        matches = (held == [words[register] for words in data]).all(axis=1)
        for number in np.flatnonzero(matches).tolist():
            if probes[number].group is Group.PIPELINE:
                yield number, register


class _Runs:
    """They may differ in timing, so they are compared where an instruction retires."""

    def __init__(self, runs: list[Observed], program: _Program) -> None:
        self._runs = [(run.probes, np.flatnonzero(run.timeline.retires)) for run in runs]
        self._retired = self._runs[0][1]
        self.is_overlapped = self.cycles_of(program.trials[0].before) == 1

    def at(self, step: int) -> Words:
        """(runs, probes)"""
        return np.array([probes[retired[step]] for probes, retired in self._runs])

    def differ(self, step: int) -> NDArray[np.bool_]:
        return np.asarray(np.ptp(self.at(step), axis=0) > 0)

    def between(self, start: int, stop: int) -> Words:
        """(cycles, probes), in the first run."""
        return self._runs[0][0][self._retired[start] : self._retired[stop]]

    def cycles_of(self, step: int) -> int:
        return int(self._retired[step] - self._retired[step - 1])

    def arrivals(self, trial: _Trial) -> Iterator[tuple[int, int]]:
        """Each probe that the instruction's data reaches, and the first run's cycle of that."""
        stop = trial.after[Writer.INSTRUCTION]
        parts = [probes[retired[trial.before] : retired[stop]] for probes, retired in self._runs]
        differs = np.ptp([part[: min(map(len, parts))] for part in parts], axis=0) > 0
        for number in np.flatnonzero(differs.any(axis=0) & ~differs[0]).tolist():
            yield number, int(self._retired[trial.before] + differs[:, number].argmax())

    def lag(self, sample: int, step: int) -> int:
        if not self.is_overlapped:
            return step - int(np.searchsorted(self._retired, sample))
        return int(np.clip(sample, self._retired[step - 1] + 1, self._retired[step])) - sample
