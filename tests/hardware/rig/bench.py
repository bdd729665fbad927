"""Runs programs on the RTL of a bare core, with its assertions on."""

import re
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from hardware.rig.model import Model
from hardware.rig.simulators import build_simulator
from leaklab import _tools

_TOP = Path(__file__).with_name("bench_top.sv")


@dataclass(frozen=True)
class Conditions:
    """Zero turns each one off."""

    seed: int = 0
    fetch_waits: int = 0
    data_waits: int = 0
    """The most cycles for which the bus holds back a grant, and then a response."""
    fail_every: int = 0
    """Every so many data accesses, one is a bus error."""
    unfetchable: int = 0
    """A word whose fetch is a bus error."""
    irq_at: int = 0
    irq_every: int = 0
    """The mean number of cycles between random interrupts."""
    irq_cycles: int = 0
    """Withdraws an interrupt after so long. Otherwise it stays until it is taken."""
    mutation: int = 0
    assertions: int = 1
    verbose: int = 1
    dump_from: int = 0
    dump_to: int = 0
    max_cycles: int = 400_000


@dataclass(frozen=True)
class Trace:
    events: list[tuple]
    """('done', pc, changed register, value), ('trap', cause), ('halt', status), ('memory', word),
    and ('read' or 'write', address, byte enables, data written, error)."""
    cycles: list[int]
    """Of each event."""
    failed_assertions: set[str]

    def of_kind(self, kind):
        return [event[1:] for event in self.events if event[0] == kind]

    def end_cycles(self):
        """The last cycle of each instruction, by its address."""
        pairs = zip(self.events, self.cycles, strict=True)
        return {event[1]: cycle for event, cycle in pairs if event[0] == "done"}

    def registers(self):
        values = [0] * 32
        for _, *changes in self.of_kind("done"):
            for number, value in zip(changes[::2], changes[1::2], strict=True):
                values[number] = value
        return values


class MismatchError(AssertionError):
    pass


class Bench:
    def __init__(self, core, memory_ops=True, mutations=()):
        """`mutations` are compiled in, and `Conditions.mutation` picks one, counting from 1."""
        self.core, self._memory_ops = core, memory_ops

        def stage(folder):
            sources = core.sources.stage(folder)
            for number, mutation in enumerate(mutations, start=1):
                mutation.apply(folder, when=f"bench_top.mutation_i == {number}")
            return [
                *sources.flags,
                "-DLEAKLAB_ASSERTIONS",
                f"-GFence={core.has_fence:d}",
                f"-GIsolated={core.isolates_operands:d}",
                f"-GRegisters={core.registers:d}",
                f"-GBus={core.bus:d}",
                f"-GMemoryOps={int(memory_ops)}",
                *sources.files,
                _TOP,
            ]

        key = [core.rtl_key, repr((memory_ops, mutations)), _TOP.read_text()]
        self._simulator = build_simulator(key, stage, "bench_top", _TOP.with_name("bench.cpp"))

    def run(self, program, **settings):
        arguments = (f"{name}={value}" for name, value in asdict(Conditions(**settings)).items())
        done = _tools.attempt([self._simulator, program.path, *arguments])
        failed = set(re.findall(r"Assertion failed in \S*\.(\w+):", done.stdout))
        assert done.returncode == 0 or failed, done.stderr
        rows = [line.split() for line in done.stdout.splitlines() if line[0].isalnum()]
        rows = [row for row in rows if row[0] != "Aborting..."]
        events = [(kind, *(int(number, 16) for number in numbers)) for _, kind, *numbers in rows]
        return Trace(events, [int(row[0], 16) for row in rows], failed)

    def run_against_model(self, program, **settings):
        """Returns the trace and the model, which agree on every event."""
        trace, conditions = self.run(program, **settings), Conditions(**settings)
        assert not trace.failed_assertions, f"{trace.failed_assertions} under {settings}"
        interrupts = {
            place: event[1]
            for place, event in enumerate(trace.events)
            if event[0] == "trap" and event[1] >> 31
        }
        model = Model(
            program.image,
            self.core,
            memory_ops=self._memory_ops,
            fail_every=conditions.fail_every,
            unfetchable=conditions.unfetchable,
        ).run(interrupts, most_steps=len(trace.events) + 1)
        if trace.events != model.events or model.status is None:
            raise MismatchError(f"{self.core.name}, {settings}: {_difference(trace, model)}")
        return trace, model


bench_of = cache(Bench)


def _difference(trace, model):
    def show(events):
        return "; ".join(" ".join([kind, *map(hex, numbers)]) for kind, *numbers in events)

    pairs = zip(trace.events, model.events, strict=False)
    shorter = min(len(trace.events), len(model.events))
    place = next((i for i, (ours, theirs) in enumerate(pairs) if ours != theirs), shorter)
    return (
        f"after {show(trace.events[max(0, place - 3) : place])}\n"
        f"the RTL has   {show(trace.events[place : place + 2]) or 'no more events'}\n"
        f"the model has {show(model.events[place : place + 2]) or 'no more events'}"
    )
