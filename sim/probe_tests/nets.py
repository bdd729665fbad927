"""Tests each net's value and each of its transitions, where the circuit does not hold them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from leaklab import _progress
from leaklab._random import BLOCK
from leaklab._results.diagnostics import GLITCH, UNMASKED_VALUE, Leak
from leaklab.core.net_names import NetNames
from leaklab.core.signals import NETS
from leaklab.sim.causes.origins import Origins, Suspect
from leaklab.sim.engine import Count
from leaklab.sim.hardware import load_netlist
from leaklab.sim.source import Buffers, share
from leaklab.sim.target import Target
from leaklab.sim.timed.engine import NetActivity, TimedEngine
from leaklab.sim.timed.transitions import net_taps
from leaklab.tvla.bit_tests import BitStatistics, BitTest, Classes, pooled_t

MOST_TRACES = 100_000
"""All classes go through the cycles side by side, and each block takes a megabyte."""


class CycleNetProbes:
    def __init__(self, activity: NetActivity, layout: Buffers, samples: NDArray[np.intp]) -> None:
        cycles = activity.cycles[samples]
        openings = np.flatnonzero(np.diff(cycles, prepend=-2) > 1)
        every = np.arange(len(samples))
        places = np.concatenate([every, every, openings])
        kinds = [Count.FLIPS, Count.ONES_AFTER, Count.ONES_BEFORE]
        self._samples = samples[places]
        self._counted = np.repeat(kinds, [len(every), len(every), len(openings)])
        self._transitions = activity.transitions(net_taps(cycles[places], counted=self._counted))
        self._layout, self._cycles = layout, len(samples)

    def count(self, classes: Classes) -> BitStatistics:
        """A test's name is its tap, gate, bit and class."""
        blocks = range(-(-min(classes.traces, MOST_TRACES // len(classes)) // BLOCK))
        traces, done = BLOCK * len(blocks), 0
        drawn = (classes.draw(number, blocks) for number in range(len(classes)))
        planes = np.concatenate([share(self._layout, *inputs, blocks) for inputs in drawn])
        found = BitStatistics(len(classes) * traces)
        with _progress.task("Testing the nets one by one", self._cycles) as advance:
            for owners, ones in self._transitions.bit_by_bit(planes, len(classes)):
                pair = ones[:1].astype(np.float64), ones[1:].astype(np.float64)
                names = np.column_stack([owners, found.bits + np.arange(len(owners))])
                found.add(
                    pooled_t(pair, pair, (traces, traces)),
                    lambda k, at, names=names: np.column_stack([names[at], k]).astype(np.uint64),
                )
                found.bits += len(owners)
                found.tests += len(owners) * (len(classes) - 1)
                if len(owners):
                    advance((now := int(owners[-1, 0]) % self._cycles) - done)
                    done = now
        return found

    def suspects(self, test: BitTest) -> list[tuple[int, int, bool, float]]:
        """For each leaking sample: it, a net, whether that net's value is bare, and the t."""
        taps, gates = test.leaking[:, :2].astype(np.intp).T
        samples, is_bare = self._samples[taps], self._counted[taps] != Count.FLIPS
        order = np.lexsort([-np.abs(test.t), ~is_bare, samples])
        rows = order[np.unique(samples[order], return_index=True)[1]]
        columns = (column[rows].tolist() for column in (samples, gates, is_bare, test.t))
        return list(zip(*columns, strict=True))


class NetProbes(CycleNetProbes):
    """For a program on a core."""

    def __init__(self, target: Target, samples: NDArray[np.intp] | None = None) -> None:
        assert isinstance(target.engine, TimedEngine)
        samples = np.arange(len(target.tested)) if samples is None else samples
        samples = np.setdiff1d(samples, target.unjudged_samples())
        super().__init__(target.engine.activity, target.image.layout, samples)
        self._target = target

    def leaks(self, test: BitTest, _classes: Classes, most_sites: int) -> Sequence[Leak]:
        model, core, origins = self._target.model, self._target.image.core, Origins(self._target)
        found, probe = self.suspects(test), model.probes(core).index(NETS)
        sites = origins.sites(np.array([sample for sample, *_ in found]))
        _, firsts, repeats = np.unique(sites, axis=0, return_index=True, return_counts=True)
        gates = {}
        for first, times in sorted(zip(firsts.tolist(), repeats.tolist(), strict=True))[
            :most_sites
        ]:
            sample, gate, is_bare, t = found[first]
            gates[Suspect(sample, probe, False, is_bare, times, t)] = gate
        names, leaks = NetNames.of(load_netlist(core, ())), []
        for leak, suspect in origins.leaks(gates):
            kind = GLITCH if model.glitches and leak.kind != UNMASKED_VALUE else leak.kind
            leaks.append(replace(leak, signal=str(names[gates[suspect]]), kind=kind))
        return leaks
