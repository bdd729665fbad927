"""From sets of values that reach a net back to the kernel's lines, the net and the registers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from leaklab._results import diagnostics
from leaklab._results.diagnostics import Leak, Place
from leaklab._results.proofs import MetValue, Net, ProvedLeak
from leaklab.core.signals import Group
from leaklab.kernels.compile.places import places_in
from leaklab.kernels.execution.call_stacks import Callers
from leaklab.sim.causes.of_proofs import witness_of
from leaklab.sim.causes.origins import Origins, Suspect
from leaklab.sim.graph import Words
from leaklab.sim.hardware import load_netlist
from leaklab.sim.prover.decisions import LEAK, UNDECIDED, Decisions
from leaklab.sim.prover.glitches.of_soc import GlitchGoal
from leaklab.sim.prover.glitches.search import GlitchSearch
from leaklab.sim.prover.glitches.sweep import MEMORY_NET, Meeting, Origin, meetings
from leaklab.sim.prover.observations import MEMORY_PROBE
from leaklab.sim.prover.search import Outcome
from leaklab.sim.target import Target

_MOST_SIGNALS_PER_SITE = 3


class GlitchCauses:
    def __init__(self, target: Target, goal: GlitchGoal, most_sites: int) -> None:
        self._target, self._goal, self._most_sites = target, goal, most_sites
        self._reaches, self._origins = goal.reaches, Origins(target)
        self._from_reset = np.flatnonzero(target.timeline.trigger)
        self._name = cache(goal.run.cells.names.__getitem__)
        self._places: dict[tuple[int, Callers], Place] = {}

    def proved(self, search: GlitchSearch, outcome: Outcome) -> list[ProvedLeak]:
        if not (outcome.count(LEAK) and self._most_sites):
            return []
        if not len(outcome.singles.having(LEAK)):
            return self._pairs(search, outcome)
        sites = list(self._by_site(outcome.singles.verdicts == LEAK))
        found = search.smallest([(outcome.singles, self._set(row)) for row, _ in sites])
        met = self._meetings(
            [(row, part) for (row, _), (part, _) in zip(sites, found, strict=True)]
        )
        leaks: dict[object, ProvedLeak] = {}
        for (row, repeats), (part, distinction), meeting in zip(sites, found, met, strict=True):
            leak = ProvedLeak(
                **vars(self._leak(row, repeats, meeting, len(part))),
                witness=witness_of(self._target, self._goal.real, "glitch", distinction),
                net=self._net(meeting),
                values=self._values(meeting),
            )
            holders = frozenset(value.signal for value in leak.values)
            leaks.setdefault((leak.pc, leak.stack, leak.earlier, leak.kind, holders), leak)
        return sorted(leaks.values(), key=lambda leak: leak.kind != diagnostics.UNMASKED_VALUE)

    def undecided(self, outcome: Outcome) -> list[Leak]:
        if outcome.count(LEAK) or not outcome.count(UNDECIDED):
            return []
        is_open = outcome.singles.verdicts == UNDECIDED
        for pairs, decisions in outcome.pairs:
            is_open[pairs[decisions.having(UNDECIDED)]] = True
        return [replace(leak, kind=diagnostics.UNDECIDED) for leak, _ in self.of_sets(is_open)]

    def of_sets(self, chosen: NDArray[np.bool_]) -> list[tuple[Leak, int]]:
        """From a flag for each set. Each leak comes with its set's number."""
        sites = list(self._by_site(chosen))
        sets = [self._reaches.sets[self._set(row)][:, 0] for row, _ in sites]
        met = self._meetings([(row, values) for (row, _), values in zip(sites, sets, strict=True)])
        return [
            (self._leak(row, repeats, meeting), self._set(row))
            for (row, repeats), meeting in zip(sites, met, strict=True)
        ]

    def _pairs(self, search: GlitchSearch, outcome: Outcome) -> list[ProvedLeak]:
        numbers, cycles = self._reaches.numbers, self._reaches.cycles
        first_row = np.zeros(len(self._reaches.sets), np.intp)
        first_row[numbers[::-1]] = np.arange(len(numbers))[::-1]
        chosen: dict[int, tuple[list[int], tuple[Decisions, int]]] = {}
        for pairs, decisions in outcome.pairs:
            for number in decisions.having(LEAK).tolist():
                rows = sorted(first_row[pairs[number]].tolist(), key=cycles.__getitem__)
                if len(chosen) < self._most_sites:
                    pc = int(self._target.timeline.pc[cycles[rows[1]]])
                    chosen.setdefault(pc, (rows, (decisions, number)))
        found = search.smallest([leak for _, leak in chosen.values()])
        places = [
            (row, np.intersect1d(part, self._reaches.sets[self._set(row)][:, 0]))
            for (rows, _), (part, _) in zip(chosen.values(), found, strict=True)
            for row in rows
        ]
        met, leaks = iter(zip(places, self._meetings(places), strict=True)), []
        for _, distinction in found:
            ((earlier, _), first), ((later, _), second) = next(met), next(met)
            other = self._leak(earlier, 1, first)
            leak = replace(
                self._leak(later, 1, second),
                kind=diagnostics.HIGHER_ORDER,
                statistic="order-2",
                paired_cycle=other.cycle,
            )
            leaks.append(
                ProvedLeak(
                    **vars(leak),
                    witness=witness_of(self._target, self._goal.real, "pair", distinction),
                    paired_signal=other.signal,
                    net=self._net(second),
                    values=self._values(second) + self._values(first),
                )
            )
        return leaks

    def _by_site(self, chosen: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
        """A few rows of each site's first such cycle, and in how many cycles the site has any."""
        reaches = self._reaches
        rows = np.flatnonzero(chosen[reaches.numbers] & (reaches.numbers > 0))
        rows = rows[np.argsort(reaches.cycles[rows], kind="stable")]
        cycles, starts = np.unique(reaches.cycles[rows], return_index=True)
        sites = self._origins.sites(self._sample(cycles.astype(np.int64) - 1))
        _, firsts, counts = np.unique(sites, axis=0, return_index=True, return_counts=True)
        bounds, sizes = np.append(starts, len(rows)), np.diff(reaches.sets.bounds)
        for first, repeats in sorted(zip(firsts.tolist(), counts.tolist(), strict=True))[
            : self._most_sites
        ]:
            own = rows[bounds[first] : bounds[first + 1]]
            by_signal: dict[str, int] = {}
            for row in own[np.argsort(sizes[reaches.numbers[own]], kind="stable")].tolist():
                by_signal.setdefault(self._name(int(reaches.nets[row])).path.split("[")[0], row)
                if len(by_signal) == _MOST_SIGNALS_PER_SITE:
                    break
            yield from ((row, repeats) for row in by_signal.values())

    def _set(self, row: int) -> int:
        return int(self._reaches.numbers[row])

    def _meetings(self, wanted: Sequence[tuple[int, Words]]) -> list[Meeting]:
        cycles, nets = self._reaches.cycles, self._reaches.nets
        places = [(int(cycles[row]), int(nets[row]), values) for row, values in wanted]
        found = meetings(self._goal.run, self._goal.real, places)
        starts = [origin.since for meeting in found for origin in meeting.origins]
        starts += [meeting.cycle for meeting in found]
        self._look_up([*starts, *(cycle - 1 for cycle in starts)])
        return found

    def _sample(self, cycles: NDArray[np.int64]) -> NDArray[np.intp]:
        tested = self._from_reset[self._target.tested]
        return np.searchsorted(tested, cycles).clip(max=len(tested) - 1)

    def _leak(self, row: int, repeats: int, meeting: Meeting, values: int = 2) -> Leak:
        """Within one flip-flop or bit of memory, it is told as in the other models."""
        is_store = meeting.net == MEMORY_NET
        sample = int(self._sample(np.array(meeting.cycle - (not is_store))))
        probe = MEMORY_PROBE if is_store else self._probes.get(meeting.net, (None,))[0]
        if probe is not None:
            is_new = is_store or any(origin.since == meeting.cycle for origin in meeting.origins)
            suspect = Suspect(sample, probe, values == 1 and not is_new, values == 1, repeats)
            return self._origins.leaks([suspect])[0][0]
        now, before = meeting.cycle, meeting.cycle - 1
        if flight := self._origins.in_flight:
            step = flight.owner_of_net(meeting.net, int(self._from_reset.searchsorted(now)))
            now, before = self._from_reset[flight.retired[[step, max(step - 1, 0)]]].tolist()
        place = self._place(min(now, self._from_reset[-1]))
        assert place is not None
        return Leak(
            **vars(place),
            cycle=sample,
            signal=str(self._name(meeting.net)),
            group=Group.LOGIC.value,
            kind=diagnostics.UNMASKED_VALUE if values == 1 else diagnostics.GLITCH,
            earlier=self._place(before),
            t=None,
            repeats=repeats,
        )

    def _net(self, meeting: Meeting) -> Net | None:
        if meeting.net == MEMORY_NET:
            return None
        name = self._name(meeting.net)
        return Net(signal=name.signal, unit=name.unit, source=name.line, is_exact=name.is_exact)

    def _values(self, meeting: Meeting) -> tuple[MetValue, ...]:
        return tuple(map(self._value, meeting.origins))

    def _value(self, origin: Origin) -> MetValue:
        if origin.source in self._probes:
            probe, bit = self._probes[origin.source]
            holder, cycle = (
                self._target.model.probes(self._target.image.core)[probe],
                origin.since - 1,
            )
            if (flight := self._origins.in_flight) and cycle >= self._from_reset[0]:
                step = flight.owner(holder, int(self._from_reset.searchsorted(cycle)))
                cycle = int(self._from_reset[flight.retired[step]])
            signal, writer = holder.name, self._place(cycle)
        else:
            signal, _, index = self._name(origin.source).path.partition("[")
            bit, writer = int(index.rstrip("]") or 0), self._place(origin.since)
        return MetValue(signal=signal, bit=bit, is_old=origin.is_old, writer=writer)

    def _place(self, cycle: int) -> Place | None:
        """Of a cycle from reset. None outside the kernel."""
        number = int(np.searchsorted(self._from_reset, cycle))
        if cycle not in self._from_reset[number : number + 1]:
            return None
        call = self._target.stacks.at(number)
        if call not in self._places:
            self._places |= places_in(self._target.image, [call])
        return self._places[call]

    def _look_up(self, cycles: Sequence[int]) -> None:
        """Many places at once take no longer than one."""
        numbers = np.searchsorted(self._from_reset, cycles).clip(max=len(self._from_reset) - 1)
        self._places |= places_in(self._target.image, set(map(self._target.stacks.at, numbers)))

    @cached_property
    def _probes(self) -> dict[int, tuple[int, int]]:
        """For each flip-flop's gate, its probe and bit."""
        core, found = self._target.image.core, dict[int, tuple[int, int]]()
        signals = self._target.model.signals(core)
        words = load_netlist(core, signals).ports["probes_o"].reshape(-1, 32) // 2
        for number, (probe, word) in enumerate(zip(signals, words.tolist(), strict=True), 1):
            if not probe.group.is_combinational:
                found |= {gate: (number, bit) for bit, gate in enumerate(word) if gate}
        return found
