"""Tests single values and flips of a circuit in segments."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab import _native, _progress
from leaklab._batch import map_in_order, split, stop_if_abandoned
from leaklab._random import BLOCK
from leaklab._results.diagnostics import Leak
from leaklab.sim.causes.of_events import ProbeEventCauses
from leaklab.sim.circuit import with_openings
from leaklab.sim.probe_tests.sliced import leaks_by_strength
from leaklab.sim.probes import Measure
from leaklab.sim.prover.observations import Activity, Observations, ProbeEvents, bit_by_bit
from leaklab.sim.segments.shelf import Shelf
from leaklab.sim.segments.tables import Routine, SegmentedCircuit
from leaklab.sim.source import share
from leaklab.sim.target import Target
from leaklab.tvla.bit_tests import BitStatistics, BitTest, Classes, pooled_t

COUNTER_BYTES = 384 << 20
"""For one class. With more probes than that, the traces run again for each part of them."""

_COMPARED_AT_ONCE = 1 << 18
_MOST_LEAKING_EVENTS = 2_000_000


class _View(NamedTuple):
    """A routine, and which of its flips count. Each but the first has a byte for each."""

    routine: Routine
    weighty_probes: bytes
    wire_probes: bytes
    tested_cycles: bytes
    cycles_of_tested_wires: bytes


class SegmentedProbes:
    def __init__(self, target: Target, jobs: int) -> None:
        self._target, self._jobs, self._shelf = target, jobs, Shelf()
        self._circuit = _with_resting_values(target)
        self._views, self._codes = list(self._all_views()), list[int]()
        counts = [0]
        with _progress.task("Preparing the probes", len(self._views)) as advance:
            for view in self._views:
                self._codes.append(self._shelf.number_of(view, partial(self._lowered, view)))
                counts.append(self._shelf[self._codes[-1]].counters)
                advance(1)
        self._firsts: list[int] = np.cumsum(counts).tolist()
        """The number of each segment's first observation, and then how many there are."""

    def count(self, classes: Classes) -> BitStatistics:
        bits, traces = self._firsts[-1], len(classes) * classes.traces
        found = BitStatistics(traces, bits, tests=bits * (len(classes) - 1))
        dtype = np.min_scalar_type(classes.traces)
        parts = list(self._parts(COUNTER_BYTES // dtype.itemsize))
        with _progress.task(f"Testing {bits:,} probes one by one", len(parts) * traces) as advance:
            for part in parts:
                first, end = self._firsts[part.start], self._firsts[part.stop]
                codes = [*map(self._without_counts, self._views[: part.start])]
                codes += self._codes[part.start : part.stop]
                random, fixed = np.zeros((2, end - first), dtype)
                for number in range(len(classes)):
                    ones = fixed if number else random
                    ones[:] = 0
                    add = partial(self._add, classes, number, codes, part, ones, threading.Lock())
                    blocks = range(classes.traces // BLOCK)
                    with closing(map_in_order(add, blocks, self._jobs)) as added:
                        for _ in added:
                            advance(BLOCK)
                    if number:
                        _compare(found, first, number, (random, fixed), classes.traces)
        return found

    def leaks(self, test: BitTest, _classes: Classes, most_sites: int) -> Sequence[Leak]:
        numbers = test.leaking[:, 0].astype(np.int64)
        order = np.argsort(numbers)
        numbers, t = numbers[order], np.abs(test.t[order])
        bounds, by_view = np.searchsorted(numbers, self._firsts), defaultdict(list)
        for at in np.flatnonzero(np.diff(bounds)).tolist():
            by_view[self._views[at]].append(at)
        cycles: list[NDArray[Any]] = []
        probes, strengths = [], []
        for view, segments in by_view.items():
            events, counted = self._events(view)
            for at in segments[: 1 if sum(map(len, cycles)) > _MOST_LEAKING_EVENTS else None]:
                segment, own = self._circuit.segments[at], slice(*bounds[at : at + 2])
                strength = np.zeros(len(events.observations))
                np.maximum.at(strength, counted[numbers[own] - self._firsts[at]], t[own])
                rows = np.flatnonzero(strength[events.seen].any(axis=1))
                cycles.append(segment.cycles.start + events.cycles[rows])
                probes.append(self._circuit.kept(segment.probes)[events.probes[rows]])
                strengths.append(strength[events.seen[rows]])
        in_time = np.argsort(np.concatenate(cycles), kind="stable")
        strength = np.concatenate(strengths)[in_time]
        seen = np.arange(strength.size, dtype=np.uint32).reshape(strength.shape)
        leaking = ProbeEvents(
            Observations.of([]),
            np.concatenate(cycles)[in_time],
            np.concatenate(probes)[in_time],
            seen,
            np.zeros(seen.shape, np.int8),
        )
        causes = ProbeEventCauses(self._target, leaking, most_sites)
        return leaks_by_strength(causes, leaking, strength.ravel())

    def _all_views(self) -> Iterator[_View]:
        image, model, triggered = self._target.image, self._target.model, self._target.triggered
        is_weighty, is_wire = model.probe_weights(image.core) > 0, model.wires(image.core)
        is_tested = np.zeros(len(triggered) + 1, np.bool_)
        is_tested[self._target.tested] = True
        # The wires' flips in a stretch's last cycle lead into an instruction outside the markers.
        has_tested_wires, last = is_tested.copy(), image.last_marked_cycles(triggered)
        has_tested_wires[last] = is_tested[last + 1]
        for segment in self._circuit.segments:
            probes = self._circuit.kept(segment.probes)
            cycles = slice(segment.cycles.start, segment.cycles.stop)
            marks = is_weighty[probes], is_wire[probes], is_tested[cycles], has_tested_wires[cycles]
            yield _View(segment.routine, *(mark.tobytes() for mark in marks))

    def _events(self, view: _View) -> tuple[ProbeEvents, NDArray[np.intp]]:
        """With the numbers of their observations, in the order in which those are counted."""
        flips, ends = (
            self._circuit.flips(view.routine),
            self._circuit.read(view.routine.sample_ends),
        )
        lengths: NDArray[Any] = np.diff(ends.astype(np.int64), prepend=0)
        cycles = np.repeat(np.arange(len(ends), dtype=np.int32), lengths)
        is_weighty, is_wire, is_tested, has_tested_wires = (
            np.frombuffer(marks, np.bool_) for marks in view[1:]
        )
        is_seen = np.where(is_wire[flips[:, 2]], has_tested_wires[cycles], is_tested[cycles])
        activity = Activity(flips, cycles, np.ones(len(ends), np.bool_))
        events = bit_by_bit(activity.only(is_seen & is_weighty[flips[:, 2]]))
        return events, 1 + np.argsort(events.observations.bits[1:].max(axis=1), kind="stable")

    def _lowered(self, view: _View) -> _native.LoweredCircuit:
        events, counted = self._events(view)
        nodes, outputs = self._circuit.nodes(view.routine), self._circuit.read(view.routine.outputs)
        return _native.lower_counts(nodes, events.observations.bits[counted], outputs)

    def _without_counts(self, view: _View) -> int:
        blind = view._replace(weighty_probes=bytes(len(view.weighty_probes)))
        return self._shelf.number_of(blind, partial(self._lowered, blind))

    def _parts(self, most: int) -> Iterator[range]:
        """Runs of segments with at most so many observations, unless one alone has more."""
        start = 0
        while self._firsts[start] < self._firsts[-1]:
            limit = min(self._firsts[start] + most, self._firsts[-1])
            stop = max(int(np.searchsorted(self._firsts, limit, "right")) - 1, start + 1)
            stop = min(stop, self._firsts.index(self._firsts[-1]))
            yield range(start, stop)
            start = stop

    def _add(
        self,
        classes: Classes,
        number: int,
        codes: list[int],
        part: range,
        ones: NDArray[Any],
        lock: threading.Lock,
        block: int,
    ) -> None:
        circuit, blocks = self._circuit, range(block, block + 1)
        inputs = share(self._target.image.layout, *classes.draw(number, blocks), blocks)
        store, done = _native.Store(circuit.planes, inputs[0]), 0
        for segment, code in zip(circuit.segments[: part.stop], codes, strict=True):
            stop_if_abandoned()
            lowered = self._shelf[code]
            counters = np.zeros(lowered.counters, np.uint64)
            sources, targets = circuit.kept(segment.sources), circuit.kept(segment.targets)
            store.count(lowered, sources, targets, counters)
            with lock:
                ones[done : done + len(counters)] += counters.astype(ones.dtype)
            done += len(counters)


def _with_resting_values(target: Target) -> SegmentedCircuit:
    """A value may come to rest in a signal before a tested stretch, and never flip in it."""
    circuit, openings = target.specialised, tuple(start for start, _ in target.stretches() if start)
    assert isinstance(circuit, SegmentedCircuit)
    if not openings or target.model.measure is Measure.VALUES:  # which shows them in every cycle
        return circuit
    image, model, known = target.image, target.model, target.known
    return with_openings(circuit, image, model, known, openings, keep=target.is_kept)


def _compare(
    found: BitStatistics, first: int, number: int, ones: tuple[NDArray[Any], ...], traces: int
) -> None:
    def names(start: int, at: NDArray[np.intp]) -> NDArray[np.uint64]:
        return np.column_stack([start + at, np.full(len(at), number)]).astype(np.uint64)

    for part in split(range(len(ones[0])), _COMPARED_AT_ONCE):
        random, fixed = (counts[part.start : part.stop].astype(np.float64) for counts in ones)
        t = pooled_t((random, fixed), (random, fixed), (traces, traces))
        found.add(t, partial(names, first + part.start))
