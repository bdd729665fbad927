"""From what leaks back to the net, its cycle, its line and the shares that meet there."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from leaklab._results import diagnostics
from leaklab._results.diagnostics import Leak, StackFrame
from leaklab._results.proofs import MetValue, ProvedLeak, Witness
from leaklab._text import printable
from leaklab.core.modules.design import Net, Words
from leaklab.core.signals import Group
from leaklab.sim.modules.recording import POWER_UP, input_at
from leaklab.sim.modules.target import GROUPS, ModuleTarget
from leaklab.sim.modules.values import trimmed
from leaklab.sim.prover.decisions import LEAK, UNDECIDED, Decisions, Distinction
from leaklab.sim.prover.glitches.search import GlitchSearch
from leaklab.sim.prover.glitches.sweep import Meeting, WatchedRun, meetings
from leaklab.sim.prover.goal import ProofGoal
from leaklab.sim.prover.observations import AFTER, BEFORE, FLIP
from leaklab.sim.prover.search import Outcome

_INDEXED = re.compile(r"(.*)\[(-?\d+)]")
_MAX_LINE = 200


def leak_at(target: ModuleTarget, net: Net, cycle: int, kind: str, group: Group | None) -> Leak:
    frames, scope, line = list[StackFrame](), net.scope, net.line
    while scope.parent:
        frames.append(StackFrame(pc=len(frames), source=str(line), function=scope.module))
        scope, line = scope.parent, scope.line
    frames.append(StackFrame(pc=len(frames), source=str(line), function=scope.module))
    text = "".join(net.line.file.lines[max(net.line.number - 1, 0) : net.line.number])
    return Leak(
        pc=0,
        source=str(net.line),
        source_text=printable(text.strip())[:_MAX_LINE],
        instruction="",
        stack=tuple(frames) if len(frames) > 1 else (),
        cycle=int(np.searchsorted(target.tested, cycle)),
        signal=net.name,
        group=group and group.value,
        kind=kind,
        earlier=None,
        t=None,
        repeats=1,
    )


class NetCauses:
    """A goal's events have a gate for their probe."""

    def __init__(self, target: ModuleTarget, goal: ProofGoal, most_sites: int) -> None:
        self._target, self._goal, self._most_sites = target, goal, most_sites
        self._events = goal.events

    def proved(self, outcome: Outcome) -> list[ProvedLeak]:
        if not len(outcome.singles.having(LEAK)):
            return self._pairs(outcome)
        leaks = []
        for leak, row, column in self._singles(outcome.singles.verdicts == LEAK):
            found = outcome.singles.distinction(int(self._events.seen[row, column]))
            sign = int(self._events.signs[row, column])
            witness = self._witness("flip" if column == FLIP else "value", found, sign)
            leaks.append(ProvedLeak(**vars(leak), witness=witness))
        return leaks

    def undecided(self, outcome: Outcome) -> list[Leak]:
        if outcome.count(LEAK):
            return []
        is_open = outcome.singles.verdicts == UNDECIDED
        for pairs, decisions in outcome.pairs:
            is_open[pairs[decisions.having(UNDECIDED)]] = True
        is_open[0] = False
        found = self._singles(is_open)
        return [replace(leak, kind=diagnostics.UNDECIDED, shares=()) for leak, _, _ in found]

    def tested(self, strengths: NDArray[np.float64]) -> list[Leak]:
        """From each observation's |t|, which is 0 unless it leaks."""
        return [
            replace(leak, t=float(strengths[self._events.seen[row, column]]))
            for leak, row, column in self._singles(strengths > 0)
        ]

    def _singles(self, chosen: NDArray[np.bool_]) -> Iterator[tuple[Leak, int, int]]:
        """Each with its event, and a column of `seen`."""
        for row, repeats in self._first_events(chosen):
            seen = self._events.seen[row]
            column = next(column for column in (AFTER, BEFORE, FLIP) if chosen[seen[column]])
            gate = int(self._events.probes[row])
            kind = diagnostics.UNMASKED_VALUE
            if column == FLIP:
                is_stored = self._group(gate) is Group.REGISTERS
                kind = diagnostics.OVERWRITE if is_stored else diagnostics.BUS_TRANSITION
            leak = self._leak(gate, row, kind, self._events.observations[seen[column]])
            yield replace(leak, repeats=repeats), row, column

    def _first_events(self, chosen: NDArray[np.bool_]) -> list[tuple[int, int]]:
        """For each net its first, and how many it has. A gate after one that leaks is no news."""
        rows = np.flatnonzero(chosen[self._events.seen].any(axis=1))
        gates, cycles = self._events.probes[rows], self._events.cycles[rows].astype(np.int64)
        operands = self._target.design.netlist.gates[gates, 1:] // 2
        causes = np.isin(cycles[:, None] << 32 | operands, cycles << 32 | gates).sum(axis=1)
        order = np.lexsort((gates, cycles))
        order = order[causes[order] == 0]
        rows, gates = rows[order], gates[order]
        _, firsts, counts = np.unique(gates, return_index=True, return_counts=True)
        kept = np.argsort(firsts)[: self._most_sites]
        return list(zip(rows[firsts[kept]].tolist(), counts[kept].tolist(), strict=True))

    def _leaking_pairs(self, outcome: Outcome) -> Iterator[tuple[list[int], Decisions, int]]:
        """One for each later net: its two events and their observations, and the decision."""
        seen, nets = self._events.seen, set[int]()
        first_row = np.full(len(outcome.singles.verdicts), len(seen))
        np.minimum.at(first_row, seen, np.arange(len(seen))[:, None])
        for pairs, decisions in outcome.pairs:
            for number in decisions.having(LEAK).tolist():
                rows = sorted(
                    first_row[pairs[number]].tolist(), key=self._events.cycles.__getitem__
                )
                if (net := self._events.probes[rows[1]]) not in nets and len(
                    nets
                ) < self._most_sites:
                    nets.add(net)
                    yield rows, decisions, number

    def _pairs(self, outcome: Outcome) -> list[ProvedLeak]:
        return [
            self._pair(
                [(int(self._events.probes[row]), row) for row in rows],
                decisions.observations[number],
                decisions.distinction(number),
            )
            for rows, decisions, number in self._leaking_pairs(outcome)
        ]

    def _pair(
        self, probes: Sequence[tuple[int, int]], values: Words, found: Distinction
    ) -> ProvedLeak:
        """Each probe is a gate and an event."""
        earlier, later = (self._leak(*probe, diagnostics.HIGHER_ORDER, values) for probe in probes)
        return ProvedLeak(
            **vars(replace(later, statistic="order-2", paired_cycle=earlier.cycle)),
            witness=self._witness("pair", found),
            paired_signal=earlier.signal,
        )

    def _group(self, gate: int) -> Group:
        return GROUPS[self._target.groups[gate]]  # an unwatched gate has -1, and logic is the last

    def _leak(self, gate: int, row: int, kind: str, values: Words) -> Leak:
        net, cycle = self._target.design.net(gate), int(self._events.cycles[row])
        leak = leak_at(self._target, net, cycle, kind, self._group(gate))
        return replace(leak, shares=self._shares(values))

    def _shares(self, values: Words) -> tuple[str, ...]:
        """The ports of those secret bits of which every share goes into the values."""
        target, recording = self._target, self._target.recording
        present: dict[tuple[str, int], int] = defaultdict(int)
        for number in recording.cones.inputs(self._goal.real.in_circuit(values).ravel()):
            argument, _, bit = input_at(recording.arguments, number)
            if argument.role == "secret" and argument.held is None:
                present[argument.name, bit] += 1
        literals: dict[tuple[str, int], set[int]] = defaultdict(set)
        for (name, bit), count in present.items():
            ports = target.wiring[name].bits
            for share in range(len(ports)) if count == len(ports) else ():
                literals[name, share].add(int(ports[share, bit % ports.shape[1]]))
        names = ([target.design.net(bit // 2).name for bit in own] for own in literals.values())
        return tuple(dict.fromkeys(text for own in names for text in _as_ranges(own)))

    def _witness(self, observed: str, found: Distinction, sign: int = 0) -> Witness:
        wiring = self._target.wiring
        first, second = (trimmed(self._goal.real.values(bits), wiring) for bits in found.secrets)
        if not any(first.get(POWER_UP, b"")):
            first.pop(POWER_UP, None), second.pop(POWER_UP, None)
        chances = None
        if found.chances and sign:
            one, other = (float(chance if sign > 0 else 1 - chance) for chance in found.chances)
            chances = one, other
        return Witness(observed=observed, secrets=(first, second), probabilities=chances)


class GlitchNetCauses(NetCauses):
    """Each event is a set of values that reaches a net. The net to blame is the first they do."""

    def __init__(
        self, target: ModuleTarget, goal: ProofGoal, most_sites: int, run: WatchedRun
    ) -> None:
        super().__init__(target, goal, most_sites)
        self._run = run

    def proved_by(self, search: GlitchSearch, outcome: Outcome) -> list[ProvedLeak]:
        if not len(outcome.singles.having(LEAK)):
            return self._pairs_by(search, outcome)
        events = self._first_events(outcome.singles.verdicts == LEAK)
        found = search.smallest([(outcome.singles, self._set(row)) for row, _ in events])
        met = self._meetings((row, part) for (row, _), (part, _) in zip(events, found, strict=True))
        leaks: dict[int, ProvedLeak] = {}
        for (row, repeats), (part, distinction), meeting in zip(events, found, met, strict=True):
            leak = self._leak(meeting.net, row, self._kind(meeting, len(part)), part)
            leaks.setdefault(
                meeting.net,
                ProvedLeak(
                    **vars(replace(leak, repeats=repeats)),
                    witness=self._witness("glitch", distinction),
                    values=self._values(meeting),
                ),
            )
        return list(leaks.values())

    def _singles(self, chosen: NDArray[np.bool_]) -> Iterator[tuple[Leak, int, int]]:
        for row, repeats in self._first_events(chosen):
            gate, values = int(self._events.probes[row]), self._events.observations[self._set(row)]
            leak = self._leak(gate, row, diagnostics.GLITCH, values)
            yield replace(leak, repeats=repeats), row, FLIP

    def _pairs_by(self, search: GlitchSearch, outcome: Outcome) -> list[ProvedLeak]:
        pairs, sets = list(self._leaking_pairs(outcome)), self._events.observations
        found = search.smallest([(decisions, number) for _, decisions, number in pairs])
        met = iter(
            self._meetings(
                (row, np.intersect1d(part, sets[self._set(row)][:, 0]))
                for (rows, _, _), (part, _) in zip(pairs, found, strict=True)
                for row in rows
            )
        )
        return [
            self._pair([(next(met).net, row) for row in rows], *finding)
            for (rows, _, _), finding in zip(pairs, found, strict=True)
        ]

    def _set(self, row: int) -> int:
        return int(self._events.seen[row, FLIP])

    def _meetings(self, wanted: Iterable[tuple[int, Words]]) -> list[Meeting]:
        cycles, nets, lead = self._events.cycles, self._events.probes, self._target.recording.lead
        places = [(int(cycles[row]) + lead, int(nets[row]), values) for row, values in wanted]
        return meetings(self._run, self._goal.real, places)

    def _kind(self, meeting: Meeting, values: int) -> str:
        if values == 1:
            return diagnostics.UNMASKED_VALUE
        kinds = {Group.REGISTERS: diagnostics.OVERWRITE, Group.BUFFERS: diagnostics.BUS_TRANSITION}
        return kinds.get(self._group(meeting.net), diagnostics.GLITCH)

    def _values(self, meeting: Meeting) -> tuple[MetValue, ...]:
        names = ((self._target.design.net(o.source).name, o.is_old) for o in meeting.origins)
        return tuple(
            MetValue(
                signal=split_name(name)[0], bit=split_name(name)[1] or 0, is_old=is_old, writer=None
            )
            for name, is_old in names
        )


def split_name(name: str) -> tuple[str, int | None]:
    found = _INDEXED.fullmatch(name)
    return (found[1], int(found[2])) if found else (name, None)


def _as_ranges(names: Iterable[str]) -> Iterator[str]:
    """x[0], x[1] and x[2] are x[2:0]."""
    bits = sorted(map(split_name, names), key=lambda pair: (pair[0], pair[1] or 0))
    runs = groupby(enumerate(bits), lambda pair: (pair[1][0], (pair[1][1] or 0) - pair[0]))
    for (port, _), run in runs:
        ends = [index for _, (_, index) in run if index is not None]
        yield port + (f"[{':'.join(map(str, dict.fromkeys([ends[-1], ends[0]])))}]" if ends else "")
