"""Names the instruction, the signal and the earlier value behind a probe that leaks in a cycle."""

from collections.abc import Iterable
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab._results.diagnostics import BUS_TRANSITION, OVERWRITE, UNMASKED_VALUE, Leak
from leaklab.core.signals import MEMORY_WORD, NETS, Group, Probe, Writer
from leaklab.kernels.compile.places import places_in
from leaklab.kernels.execution.call_stacks import Callers
from leaklab.kernels.isa.fence import FLUSHED_BY
from leaklab.kernels.isa.instructions import REGISTER_NAMES, Kind
from leaklab.sim.causes.in_flight import InFlight
from leaklab.sim.hardware import signals_of
from leaklab.sim.probes import Measure
from leaklab.sim.target import Target


class Suspect(NamedTuple):
    sample: int
    probe: int
    unmasked_before: bool
    unmasked_after: bool
    repeats: int
    t: float | None = None


class Origins:
    def __init__(self, target: Target) -> None:
        self._target, self._triggered = target, target.triggered

    def sites(self, samples: NDArray[np.intp]) -> NDArray[np.int64]:
        """A row for each, which is the same for one step of one instruction in a loop.

        In a library's code, it differs between the user's calls.
        """
        triggered = self._triggered
        steps = triggered.retires + 2 * triggered.reads + 4 * triggered.writes
        columns = [triggered.pc, np.roll(triggered.pc, -1), steps, self._target.stacks.own_calls]
        return np.column_stack(columns).astype(np.int64)[self._cycles(samples)]

    def leaks(self, suspects: Iterable[Suspect]) -> list[tuple[Leak, Suspect]]:
        """One for each instruction, earlier instruction and signal, from its first suspect."""
        stacks = self._target.stacks
        causes: dict[tuple[object, ...], tuple[Suspect, list[tuple[int, Callers]], str]] = {}
        suspects = list(suspects)
        named = {found.sample: found for found in suspects if self._probes[found.probe] is not NETS}
        for suspect in suspects:
            cycles, signal = self._cause(suspect)
            if self.in_flight and self._probes[suspect.probe] is NETS:
                # The nets are of all stages, and most likely leak where a named signal does.
                cycles, _ = self._cause(named.get(suspect.sample, suspect))
            calls = list(map(stacks.at, cycles))
            key = *(pc for pc, _ in calls), *stacks.own_calls[cycles].tolist(), signal
            causes.setdefault(key, (suspect, calls, signal))
        places = places_in(
            self._target.image, {c for _, calls, _ in causes.values() for c in calls}
        )
        leaks = []
        for suspect, (call, *earlier), signal in causes.values():
            group = self._probes[suspect.probe].group
            kind = BUS_TRANSITION if group.is_combinational else OVERWRITE
            if self._target.model.measure is Measure.VALUES:
                kind = UNMASKED_VALUE
            leak = Leak(
                **vars(places[call]),
                cycle=suspect.sample,
                signal=signal,
                group=group.value,
                kind=UNMASKED_VALUE if suspect.unmasked_before or suspect.unmasked_after else kind,
                earlier=places[earlier[0]] if earlier else None,
                t=suspect.t,
                repeats=suspect.repeats,
            )
            leaks.append((leak, suspect))
        return sorted(leaks, key=lambda pair: _most_telling_first(pair[1]))

    def _cycles(self, samples: NDArray[np.intp]) -> NDArray[np.intp]:
        """Where timing varies, some traces are longer than the example."""
        return self._target.tested.take(samples, mode="clip")

    def _cause(self, suspect: Suspect) -> tuple[list[int], str]:
        """The cycle of the instruction, then that of the earlier one if any; and the signal."""
        cycle, probe = int(self._cycles(np.array(suspect.sample))), self._probes[suspect.probe]
        if self.in_flight and probe is not MEMORY_WORD:
            return self._cause_in_flight(self.in_flight, probe, cycle)
        if probe in signals_of(self._target.image.core).state:  # it shows for as long as it is held
            writes = self._stateful_cycles[self._stateful_cycles < cycle]
            return [int(writes[-1]) if len(writes) else cycle], probe.name
        wire = probe.writer is Writer.EVERY_CYCLE
        cycles = [min(cycle + wire, len(self._triggered) - 1)]
        earlier = cycle if wire else self._last_writer(probe, cycle)
        if earlier is not None and self._target.model.measure is not Measure.VALUES:
            cycles.append(earlier)
        return cycles, self._signal(probe, cycle)

    def _cause_in_flight(self, flight: InFlight, probe: Probe, cycle: int) -> tuple[list[int], str]:
        steps = [flight.owner(probe, cycle)]
        if (earlier := flight.earlier(probe, steps[0])) is not None:
            steps.append(earlier)
        written = REGISTER_NAMES[flight.instructions[steps[0]].rd]
        return flight.retired[
            steps
        ].tolist(), written if probe.writer is Writer.RESULT else probe.name

    @cached_property
    def in_flight(self) -> InFlight | None:
        image = self._target.image
        pipeline = image.core.pipeline
        return InFlight(image, self._triggered, pipeline) if pipeline else None

    @cached_property
    def _probes(self) -> list[Probe]:
        return self._target.model.probes(self._target.image.core)

    @cached_property
    def _stateful_cycles(self) -> NDArray[np.intp]:
        image, triggered = self._target.image, self._triggered
        stateful = [pc for pc in triggered.executed if image.instruction(pc).is_stateful]
        return np.flatnonzero(triggered.retires & np.isin(triggered.pc, stateful))

    @cached_property
    def _destinations_and_products(self) -> NDArray[np.int64]:
        """For each cycle's instruction: its rd, and whether it multiplies or divides."""

        @cache
        def facts(pc: int) -> tuple[int, bool]:
            instruction = self._target.image.instruction(pc)
            return instruction.rd, instruction.mnemonic.startswith(("mul", "div", "rem"))

        return np.array([facts(pc) for pc in self._triggered.pc.tolist()], np.int64).T

    def _last_writer(self, probe: Probe, cycle: int) -> int | None:
        triggered = self._triggered
        destinations, products = self._destinations_and_products
        if probe is MEMORY_WORD:
            wrote = triggered.writes & (triggered.word_address == triggered.word_address[cycle])
        elif probe.group is Group.REGISTERS:
            wrote = triggered.retires & (destinations == destinations[cycle])
        elif probe.writer is Writer.PRODUCT:
            wrote = triggered.retires & (products == 1)
        elif probe.writer in (Writer.LOAD, Writer.STORE, Writer.ACCESS):
            wrote = triggered.reads & (probe.writer is not Writer.STORE)
            wrote |= triggered.writes & (probe.writer is not Writer.LOAD)
        else:
            return None
        earlier = np.flatnonzero(wrote[:cycle])
        return self._or_later_fence(probe, int(earlier[-1]), cycle) if len(earlier) else None

    def _or_later_fence(self, probe: Probe, written: int, cycle: int) -> int:
        image, triggered = self._target.image, self._triggered
        if image.core.has_fence and (resources := FLUSHED_BY.get(probe.name)):
            for later in range(cycle - 1, written, -1):
                step = image.instruction(int(triggered.pc[later]))
                if (
                    step.kind is Kind.FENCE
                    and step.immediate & resources
                    and triggered.retires[later]
                ):
                    return later
        return written

    def _signal(self, probe: Probe, cycle: int) -> str:
        image, triggered = self._target.image, self._triggered
        if probe is MEMORY_WORD and triggered.writes[cycle]:
            address = int(triggered.word_address[cycle])
            return f"{probe.name} {image.layout.name_of(address) or hex(address)}"
        if probe.writer is Writer.RESULT:
            return REGISTER_NAMES[int(self._destinations_and_products[0, cycle])]
        return probe.name


def _most_telling_first(suspect: Suspect) -> tuple[int, int]:
    """An unmasked value leaks again wherever it goes, so where it arose comes first."""
    if suspect.unmasked_after:
        return 0, suspect.sample
    return (2, 0) if suspect.unmasked_before else (1, 0)
