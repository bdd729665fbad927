"""Looks past the end of a run for shares that are still on the move."""

from array import array
from collections.abc import Iterator
from hashlib import sha256

import numpy as np

from leaklab.core.modules.design import Words
from leaklab.sim.graph import INPUT
from leaklab.sim.modules.recording import Recording
from leaklab.sim.modules.testbench import Testbench
from leaklab.sim.modules.wiring import Wiring

_FEWEST_FURTHER_CYCLES, _MOST_FURTHER_CYCLES = 64, 1024


def further_cycles(recording: Recording) -> int:
    return min(max(4 * recording.cycles, _FEWEST_FURTHER_CYCLES), _MOST_FURTHER_CYCLES)


def first_new_share(wiring: Wiring, recording: Recording) -> tuple[int, int] | None:
    """A cycle after the run, and a gate that then gets a share which it never had."""
    had = np.zeros(len(wiring.design.netlist.gates), np.uint32)
    for cycle, gates, _, after in _changes(wiring, recording):
        if cycle > recording.cycles and len(new := gates[after & ~had[gates] > 0]):
            return cycle, int(new[0])
        had[gates] |= after
    return None


def last_stirring(wiring: Wiring, recording: Recording) -> int:
    """By this cycle, each net that takes in shares again after the run has begun to."""
    size = len(wiring.design.netlist.gates)
    changed_in, has_stirred, last = np.full(size, -1), np.zeros(size, np.bool_), 0
    for cycle, gates, before, after in _changes(wiring, recording):
        stirs = (after & ~before > 0) | (after > 0) & (changed_in[gates] < cycle - 1)
        if cycle > recording.cycles and not has_stirred[gates[stirs]].all():
            has_stirred[gates[stirs]], last = True, cycle
        changed_in[gates] = cycle
    return last


def _changes(wiring: Wiring, recording: Recording) -> Iterator[tuple[int, Words, Words, Words]]:
    """Each cycle, with the gates that change in it, and their shares before and after.

    It stops early once the constants, the shares and what changes all repeat.
    """
    design, tables = wiring.design, [connection.table for connection in wiring.connections]
    if not len(design.netlist.flip_flops):
        return
    gates = np.concatenate([design.netlist.flip_flops[:, 0], design.nets])
    bench, shares = Testbench(wiring, 2 * gates, recording.power_up), _Shares(recording)
    own, seen = bench.record(), set[bytes]()
    shares.extend(own.nodes)
    values, last = own.start.copy(), own.cycles + further_cycles(own)
    steady = max(max(len(each.values or ()), own.cycles + (each.hold or 1)) for each in tables)
    for cycle in range(last + 1):
        if cycle == len(bench.flips):
            shares.extend(bench.run_on(min(max(cycle - own.cycles, 4), last + 1 - cycle))[0])
        before, after, places = bench.flips[cycle].T
        yield cycle, gates[places], shares.of(before), shares.of(after)
        values[places] = after
        if cycle >= steady:
            parts = (np.minimum(values, 2), shares.of(values), places)
            if (state := sha256(b"".join(part.tobytes() for part in parts)).digest()) in seen:
                return
            seen.add(state)


class _Shares:
    """For each node, bit i says that share i of some secret goes into it."""

    def __init__(self, recording: Recording) -> None:
        self._of_nodes, self._of_inputs, first = array("I", [0]), dict[int, int](), 0
        for argument in recording.arguments:
            for bit in range(8 * argument.stored_bytes) if argument.role == "secret" else ():
                self._of_inputs[first + bit] = 1 << bit // (8 * argument.size)
            first += 8 * argument.stored_bytes

    def extend(self, nodes: Words) -> None:
        known, inputs = self._of_nodes, self._of_inputs
        for kind, a, b in zip(*(row.data for row in nodes[len(known) :].T.copy()), strict=True):
            known.append(inputs.get(a, 0) if kind == INPUT else known[a >> 1] | known[b >> 1])

    def of(self, literals: Words) -> Words:
        return np.frombuffer(self._of_nodes, np.uint32)[literals // 2]
