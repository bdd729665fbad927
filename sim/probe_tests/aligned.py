"""Tests single values and flips on Verilator, like step with like whatever the timing.

A trace lists only the words that change. So a bit's value is tested through its rises less its
falls: no value's mean depends on the secret exactly if no such difference's does.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from leaklab import _native, _progress
from leaklab._batch import map_in_order, split
from leaklab._random import covering_blocks, from_planes, lanes_of
from leaklab._results.diagnostics import Leak
from leaklab.core.timeline import Timeline
from leaklab.kernels.isa.instructions import Kind
from leaklab.sim.causes.origins import Origins, Suspect
from leaklab.sim.graph import Words
from leaklab.sim.probe_tests.histories import histories
from leaklab.sim.probe_tests.steering import Steering
from leaklab.sim.probe_tests.steps import Steps, anchors_of, mixed, steps_in
from leaklab.sim.probe_tests.visits import Visits
from leaklab.sim.probes import Measure
from leaklab.sim.source import share
from leaklab.sim.target import Target
from leaklab.sim.verilator import VerilatorEngine
from leaklab.tvla.bit_tests import BitStatistics, BitTest, Classes, pooled_t

_PILOT_TRACES = 64
# With so many traces of each class at a step, a bare bit passes any threshold in use.
_FEWEST_VISITS = 200
_MOST_EXTENSION = 8
_MOST_SITES_COUNTED = 4_000_000
_SITES_AT_ONCE = 4096
_VALUE = 1  # as a kind of test, after the flips
_CYCLE, _WORD, _BEFORE, _AFTER = range(4)
_BY_PATHS = "The sliced engine follows each way of a branch on what 'random_functions' give."


class _Tested:
    """Which of one timeline's changes count, and under which names."""

    def __init__(self, target: Target, timeline: Timeline, anchors: Words) -> None:
        image, triggered = target.image, timeline.triggered()
        cycles = image.tested_cycles(triggered, may_end_early=True)
        steering = Steering(image, set(anchors.tolist()))
        in_triggered = histories(image, timeline, steering)[timeline.trigger[timeline.retires]]
        self.ways = steering.ways
        steps = steps_in(triggered, anchors, in_triggered)
        self.names = np.zeros(len(triggered), np.uint64)
        self.names[cycles] = steps.names[cycles]
        self.last_marked = image.last_marked_cycles(triggered)
        is_opening = np.diff(cycles, prepend=-1) > 1
        self.openings = cycles[is_opening & (target.model.measure is not Measure.VALUES)]
        self.resting_names = mixed(self.names[self.openings], 0)
        self.cycles = np.concatenate([cycles, self.openings])
        names = np.concatenate([self.names[cycles], self.resting_names])
        self.steps = Steps(names, *(column[self.cycles] for column in steps[1:]))

    def at_rest(self, changes: Words) -> Words:
        """What the signals hold where a tested stretch opens, as changes from zero."""
        held: dict[int, int] = {}
        rows = []
        ends = np.searchsorted(changes[:, _CYCLE], self.openings)
        for number, part in enumerate(np.split(changes, ends)[:-1]):
            held.update(part[part[:, _WORD] > 0][:, [_WORD, _AFTER]].tolist())
            rows += [(number, word, 0, value) for word, value in held.items() if value]
        return np.array(rows, np.uint32).reshape(-1, 4)


class AlignedProbes:
    def __init__(self, target: Target, classes: Classes, jobs: int) -> None:
        assert isinstance(target.engine, VerilatorEngine)
        self._target, self._engine, self._jobs = target, target.engine, jobs
        self._weights = target.model.probe_weights(target.image.core)
        self._wires = target.model.wires(target.image.core)
        pilot = self._run(classes, 0, range(_PILOT_TRACES))
        self._anchors = anchors_of([timeline.triggered() for timeline, _ in pilot])
        self._visits: dict[str, Visits] = {}
        self._ways: set[tuple[int, int]] = set()

    def count(self, classes: Classes) -> BitStatistics:
        """It takes more traces while shares are handled on a path that too few took."""
        counts, parts = _native.AlignedCounts(len(classes)), list[Visits]()
        done, wanted = 0, classes.traces
        while True:
            parts = [self._count_more(counts, classes, range(done, wanted), parts)]
            blind_spot, may_help = self._blind_spot(parts[0], counts)
            if not may_help or wanted >= _MOST_EXTENSION * classes.traces:
                break
            done, wanted = wanted, 2 * wanted
        found = self._statistics(counts, parts[0], len(classes) * wanted)
        found.blind_spot, self._visits[classes.design.run] = blind_spot, parts[0]
        return found

    def _run(
        self, classes: Classes, number: int, traces: range
    ) -> Iterator[tuple[Timeline, Words]]:
        blocks = covering_blocks(traces)
        planes = share(self._target.image.layout, *classes.draw(number, blocks), blocks)
        return self._engine.changes(from_planes(planes)[lanes_of(traces)])

    def _count_more(
        self, counts: _native.AlignedCounts, classes: Classes, traces: range, parts: list[Visits]
    ) -> Visits:
        batches = list(split(traces, self._engine.batch_size))
        work = ((number, batch) for number in range(len(classes)) for batch in batches)
        count_batch = partial(self._count_batch, counts, classes)
        with (
            _progress.task("Testing probes one by one", len(classes) * len(batches)) as advance,
            closing(map_in_order(count_batch, work, self._jobs)) as counted,
        ):
            for visits in counted:
                parts = [Visits.joined([*parts, visits])]
                advance(1)
                if counts.size() > _MOST_SITES_COUNTED:
                    break
        return parts[0]

    def _count_batch(
        self, counts: _native.AlignedCounts, classes: Classes, work: tuple[int, range]
    ) -> Visits:
        number, traces = work
        paths: dict[bytes, tuple[_Tested, list[int]]] = {}  # with the traces of each timeline
        for trace, (timeline, changes) in enumerate(self._run(classes, *work), traces.start):
            if (path := timeline.rows.tobytes()) not in paths:
                paths[path] = _Tested(self._target, timeline, self._anchors), []
                self._ways |= paths[path][0].ways
            tested, alike = paths[path]
            alike.append(trace)
            if len(tested.openings):
                counts.add(number, tested.resting_names, tested.at_rest(changes))
            if len(tested.last_marked):  # the wires there lead into an untested instruction
                is_wire = self._wires.take(changes[:, _WORD], mode="clip")
                changes = changes[~(is_wire & np.isin(changes[:, _CYCLE], tested.last_marked))]
            counts.add(number, tested.names, changes)
        return Visits.joined(
            [
                Visits.of(tested.steps, len(classes), number, alike[0], len(alike))
                for tested, alike in paths.values()
            ]
        )

    def _blind_spot(self, visits: Visits, counts: _native.AlignedCounts) -> tuple[str | None, bool]:
        """Why a leak could go unseen, and whether more traces may mend that."""
        if counts.size() > _MOST_SITES_COUNTED:
            return (
                f"The traces have over {_MOST_SITES_COUNTED:,} different steps and signals, too "
                "many to compare. Test a part of the kernel, with markers or --cycles."
            ), False
        handling = {pc for _, seen in self._target.executions() for pc in seen.handling_shares}
        steps = visits.steps
        # The stall after a taken branch may be rare where the instruction that waits is not.
        has_shares = np.isin(steps.pcs, list(handling)) & steps.is_last
        is_always = (visits.counts == visits.counts.max()).all(axis=1)
        if (looping := has_shares & steps.is_repeat & ~is_always).any():
            return (
                f"The traces cannot be aligned: {self._place(steps.pcs[looping])} handles a share "
                "in a loop whose length varies, so a leak could be spread too thinly to see. Keep "
                "the shares out of that loop, or test a build in which its length is fixed."
            ), False
        if (rare := has_shares & (visits.counts.min(axis=1) < _FEWEST_VISITS)).any():
            return (
                f"{self._place(steps.pcs[rare])} handles a share on a path that fewer than "
                f"{_FEWEST_VISITS} traces of a class took, too few to see a leak. Use more traces. "
                f"{_BY_PATHS}"
            ), True
        if (one_way := self._taken_one_way()).size:
            return (
                f"{self._place(one_way)} branches on randomness, and no trace went the other way, "
                f"which may leak. Fix that randomness for the test. {_BY_PATHS}"
            ), False
        return None, False

    def _taken_one_way(self) -> Words:
        """The branches on a path that the target follows are led one way on purpose."""
        target, ways = self._target, Counter(pc for pc, _ in self._ways)
        exempt = {decision.pc for decision in target.path}
        exempt.update(*(seen.secret_timing for _, seen in target.executions()))
        branches = (pc for pc in ways if target.image.instruction(pc).kind is Kind.BRANCH)
        return np.array([pc for pc in branches if ways[pc] == 1 and pc not in exempt], np.uint32)

    def _place(self, pcs: Words) -> str:
        pc = int(pcs.min())
        return str(self._target.image.locate([pc])[pc])

    def _statistics(
        self, counts: _native.AlignedCounts, visits: Visits, traces: int
    ) -> BitStatistics:
        found, sites = BitStatistics(traces), counts.sites().astype(np.uint64)
        steps, words = sites[:, 1] << np.uint64(32) | sites[:, 0], sites[:, 2]
        for part in split(range(len(sites)), _SITES_AT_ONCE):
            chosen = slice(part.start, part.stop)
            edges = counts.edges(part.start, part.stop).reshape(len(part), -1, 2, 32)
            rows = np.minimum(visits.rows_of(steps[chosen]), len(visits.counts) - 1)
            visited = visits.counts[rows][:, :, None]
            flips = edges.sum(axis=2, dtype=np.int64)
            both_ways = edges.max(axis=1).min(axis=1) > 0
            varies = (flips.any(axis=1) & (flips != visited).any(axis=1)) | both_ways
            varies &= self._weights.take(words[chosen].astype(np.intp), mode="clip")[:, None] > 0
            at, bits = np.nonzero(varies)
            flips, visited = flips[at, :, bits], visited[at, :, 0]
            net = edges[at, :, 0, bits].astype(np.int64) - edges[at, :, 1, bits]
            # Under a model of values, every flip is from zero.
            kinds = [net] if self._target.model.measure is Measure.VALUES else [flips, net]
            t = np.stack([pooled_t(*map(_apart, (sums, flips, visited))) for sums in kinds])
            t *= (visited[:, :1] > 0) & (visited[:, 1:] > 0)
            found.bits += len(kinds) * len(at)
            found.tests += t.size
            names = np.column_stack([steps[chosen][at], words[chosen][at], bits.astype(np.uint64)])
            found.add(t, partial(_named, names))
        return found

    def leaks(self, test: BitTest, classes: Classes, most_sites: int) -> Sequence[Leak]:
        """Each is traced in a trace that has its step."""
        visits = self._visits[classes.design.run]
        rows = visits.rows_of(test.leaking[:, 0])
        probes = np.minimum(test.leaking[:, 1], len(self._weights) - 1).astype(np.int64)
        sites: dict[tuple[int, int], list[int]] = defaultdict(list)
        for number in np.argsort(-np.abs(test.t), kind="stable").tolist():
            sites[int(visits.steps.pcs[rows[number]]), int(probes[number])].append(number)

        by_trace: dict[tuple[int, ...], list[tuple[int, Suspect]]] = defaultdict(list)
        for (_, probe), numbers in list(sites.items())[:most_sites]:
            is_bare = bool((test.leaking[numbers, 3] == _VALUE).any())
            repeats, t = len(set(rows[numbers].tolist())), float(test.t[numbers[0]])
            witness = tuple(visits.first[rows[numbers[0]]].tolist())
            step = int(test.leaking[numbers[0], 0])
            by_trace[witness].append((step, Suspect(0, probe, False, is_bare, repeats, t)))

        leaks = []
        for (number, trace), suspects in by_trace.items():
            timeline, _ = next(self._run(classes, number, range(trace, trace + 1)))
            tested = _Tested(self._target, timeline, self._anchors)
            example = replace(self._target, timeline=timeline)
            samples = np.searchsorted(example.tested, tested.cycles)
            sample_of = dict(zip(tested.steps.names.tolist(), samples.tolist(), strict=True))
            placed = (suspect._replace(sample=sample_of[step]) for step, suspect in suspects)
            leaks += [leak for leak, _ in Origins(example).leaks(placed)]
        return leaks


def _apart(by_class: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    return by_class[:, :1], by_class[:, 1:]


def _named(
    bits: NDArray[np.uint64], kinds: NDArray[np.intp], at: NDArray[np.intp], fixed: NDArray[np.intp]
) -> NDArray[np.uint64]:
    """Rows of step, word, bit, kind and class."""
    return np.column_stack([bits[at], kinds.astype(np.uint64), fixed.astype(np.uint64)])
