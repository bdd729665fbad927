"""Counts the transitions of any netlist's nets, given what its flip-flops and ports hold."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leaklab import _native
from leaklab._batch import stop_if_abandoned
from leaklab._errors import InputError
from leaklab.core.netlist import SOURCE, Netlist
from leaklab.sim.engine import TOO_HEAVY, Count
from leaklab.sim.graph import Words
from leaklab.sim.timed.delays import Delays

ALL_NETS = 0xFFFF_FFFF

_ROOM = 512 << 20
_BITS_FOR_AN_ESTIMATE = 25_000_000


@dataclass(frozen=True)
class TimedNets:
    gates: Words
    """As in a `Netlist`."""
    delays: Words
    """Of each gate. They are inertial: a pulse that is shorter does not pass."""
    observed: Words
    """The gates whose transitions count."""
    set_at_first: Words
    """The flip-flops that start at 1."""

    @staticmethod
    def of(netlist: Netlist, delays: Delays) -> "TimedNets":
        """Observes every gate that leads to a flip-flop or to a port of the design."""
        gates, is_used = netlist.gates, np.zeros(len(netlist.gates), np.bool_)
        reached = netlist.roots() // 2
        while len(reached):
            is_used[reached] = True
            reached = np.setdiff1d(gates[reached, 1:] // 2, np.flatnonzero(is_used))
        observed = np.flatnonzero(is_used & (gates[:, 0] != SOURCE)).astype(np.uint32)
        flip_flops, _, _, initial = netlist.flip_flops.T
        return TimedNets(gates, delays.of(gates, observed), observed, flip_flops[initial == 1])


def net_taps(
    cycles: NDArray[np.intp],
    gates: ArrayLike = ALL_NETS,
    counted: ArrayLike = Count.FLIPS,
    weight: int = 1,
) -> Words:
    """Rows of cycle, gate, `Count`, weight, and the row of samples that they add to.

    A cycle's transitions are those that follow the clock edge at its end.
    """
    columns = np.broadcast_arrays(cycles, gates, counted, weight, np.arange(len(cycles)))
    return np.column_stack(columns).astype(np.uint32)


class Transitions:
    def __init__(self, nets: TimedNets, nodes: Words, history: Words, taps: Words) -> None:
        """`nodes` and `history` are a specialiser's, and `taps` come from `net_taps`."""
        self._nets = nets
        taps = taps[np.argsort(taps[:, 0], kind="stable")]
        # The state before each tapped edge and the one after. What lies between is skipped.
        states = np.union1d(taps[:, 0], taps[:, 0] + 1)
        start = np.column_stack([nets.set_at_first, np.ones_like(nets.set_at_first)])
        self._changes, self._ends = _changes_up_to(states, np.concatenate([start, history]))
        taps[:, 0] = np.searchsorted(states, taps[:, 0] + 1)
        self._taps = taps
        varies = self._changes[:, 1] > 1
        fed = np.append(0, np.cumsum(varies)).astype(np.uint32)
        self._feeds = _native.lower_feeds(nodes, self._changes[varies, 1], fed[self._ends])
        self._room, self._kept = _ROOM, list[_native.TimedSteps]()

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_kept": []}

    @cached_property
    def estimated_bits(self) -> int:
        """How many transitions of one trace depend on its inputs. A block's time follows that."""
        bits = cycles = 0
        for steps in self._steps():
            bits, cycles = bits + steps.bits, cycles + steps.cycles
            if bits > _BITS_FOR_AN_ESTIMATE:
                break
        return bits * len(self._ends) // max(cycles, 1)

    def add_to(self, samples: NDArray[np.uint16], planes: NDArray[np.uint8]) -> None:
        """`samples` is (rows, traces), and `planes` has the inputs of those traces' blocks."""
        run = _native.TimedRun(self._feeds, planes)
        try:
            for steps in self._steps():
                run.add(steps, samples)
        except OverflowError:
            raise InputError(TOO_HEAVY) from None

    def bit_by_bit(self, planes: NDArray[np.uint8], groups: int) -> Iterator[tuple[Words, Words]]:
        """Each value, and each transition at each time, that depends on the inputs.

        A few cycles at a time, it gives rows of their taps' row and their gate, and as (groups,
        bits) how many traces have them set. The groups are equal runs of the blocks.
        """
        run = _native.TimedRun(self._feeds, planes)
        for steps in self._steps():
            owners = steps.owners()
            ones, is_real = np.zeros((groups, len(owners)), np.uint32), owners[:, 1] > 0
            run.count(steps, ones)
            yield owners[is_real], ones[:, is_real]

    def _steps(self) -> Iterator[_native.TimedSteps]:
        """Making them takes far longer than running them, so they are kept if there is room."""
        if self._kept:
            yield from self._kept
            return
        nets, kept = self._nets, list[_native.TimedSteps]()
        compiler = _native.TimedCompiler(
            nets.gates,
            nets.delays,
            nets.observed,
            self._changes,
            self._ends,
            self._taps,
            self._room,
        )
        while not compiler.is_done():
            stop_if_abandoned()
            kept.append(steps := compiler.next())
            if not compiler.fits():
                self._room, kept = 0, []
            yield steps
        self._kept = kept


def _changes_up_to(states: Words, history: Words) -> tuple[Words, Words]:
    """Each source's last change since the previous of these states, and where each state's end."""
    is_end = history[:, 0] == 0
    if len(states) and states[-1] >= is_end.sum():
        raise ValueError(f"The history has {is_end.sum()} states, and so no state {states[-1]}.")
    steps = np.searchsorted(states, np.cumsum(is_end)[~is_end])
    changes = history[~is_end][: np.searchsorted(steps, len(states))][::-1]
    steps = steps[: len(changes)][::-1]
    _, last = np.unique(steps << 32 | changes[:, 0], return_index=True)
    ends = np.searchsorted(steps[last], np.arange(len(states)), "right")
    return changes[last], ends.astype(np.uint32)
