"""Finds the probes behind each leaking sample of a test."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from leaklab._results.diagnostics import HIGHER_ORDER, TIMING, Leak
from leaklab.kernels.compile.places import places_in
from leaklab.kernels.execution.call_stacks import Callers, CallStacks
from leaklab.sim.causes.origins import Origins, Suspect
from leaklab.sim.engine import Count, Tap
from leaklab.sim.target import Target
from leaklab.tvla.battery import BIVARIATE
from leaklab.tvla.confirmation import Crossings
from leaklab.tvla.measurement import Measurement


class RootCauses:
    """Plans the columns of the confirming run, and reads the causes from its result.

    A site is one step of one instruction, however often a loop repeats it. At each site's
    strongest sample, the run also records each probe's flips, and its value before and after. A
    value that leaks on its own is not masked; otherwise two masked values have met.
    """

    def __init__(self, target: Target, crossings: Crossings, most_sites: int) -> None:
        self._origins = Origins(target)
        self._strongest_class = np.abs(crossings.t).argmax(axis=0)
        self._t = crossings.t[self._strongest_class, range(len(crossings.samples))]

        keys = self._origins.sites(crossings.samples).tolist()
        sites = defaultdict(list)
        for crossing in np.argsort(-np.abs(self._t), kind="stable").tolist():
            sites[tuple(keys[crossing])].append(crossing)
        self._sites: list[list[int]] = list(sites.values())[:most_sites]

        self.taps = [Tap(sample) for sample in crossings.samples.tolist()]
        self._columns = []
        for site in self._sites:
            sample, first = self.taps[site[0]].sample, len(self.taps)
            probes = target.engine.varying_probes(sample)
            self.taps += [Tap(sample, probe, counted) for probe in probes for counted in Count]
            self._columns.append(np.arange(first, len(self.taps)).reshape(-1, len(Count)))

    def leaks(
        self,
        t: NDArray[np.float64],
        first_order_t: NDArray[np.float64],
        threshold: float,
        confirmed: NDArray[np.bool_],
    ) -> list[Leak]:
        """Each t is (fixed classes, taps), from the confirming run."""
        unmasked = np.abs(first_order_t).max(axis=0) > threshold
        suspects = []
        for site, columns in zip(self._sites, self._columns, strict=True):
            if not (len(columns) and (repeats := int(confirmed[site].sum()))):
                continue
            # The probes that leak on their own, or else the one that contributes most.
            flips = t[self._strongest_class[site[0]], columns[:, 0]] * np.sign(self._t[site[0]])
            for flip, before, after in columns[flips >= min(threshold, flips.max())]:
                sample, probe, _ = self.taps[flip]
                values = bool(unmasked[before]), bool(unmasked[after])
                suspects.append(Suspect(sample, probe, *values, repeats, float(self._t[site[0]])))
        return [leak for leak, _ in self._origins.leaks(suspects)]


def with_statistics(leaks: list[Leak], measured: Measurement) -> list[Leak]:
    """Says which test found each leak. Only one of the first order has a single cause."""
    statistic, threshold = measured.statistic, measured.threshold
    assert statistic is not None
    at_first_order = np.abs(statistic.part(statistic.names[0]).strongest()) > threshold
    cycles = np.array([leak.cycle for leak in leaks], np.intp)
    named = []
    for leak, name in zip(leaks, statistic.strongest_tests(cycles), strict=True):
        partner = int(statistic.partners(np.array([leak.cycle]))[0]) if name == BIVARIATE else None
        kind = leak.kind if at_first_order[leak.cycle] else HIGHER_ORDER
        named.append(replace(leak, statistic=name, paired_cycle=partner, kind=kind))
    return named


def timing_leaks(target: Target) -> list[Leak]:
    """In a library's code, one for each of the user's calls that hands it a secret."""
    pcs, calls = target.secret_timing(), dict[tuple[int, int], tuple[int, Callers]]()
    for timeline, seen in target.executions() if pcs else ():
        triggered = timeline.triggered()
        stacks = CallStacks(target.image, triggered)
        for pc in pcs:
            cycles = np.flatnonzero(triggered.retires & (triggered.pc == pc))
            for cycle in cycles[seen.secret_visits.get(pc, [])].tolist():
                calls.setdefault((pc, int(stacks.own_calls[cycle])), stacks.at(cycle))
    places, leaks = places_in(target.image, calls.values()), []
    for (pc, own_call), call in sorted(calls.items()):
        runs = target.triggered.retires & (target.triggered.pc == pc)
        samples = np.flatnonzero((runs & (target.stacks.own_calls == own_call))[target.tested])
        leaks.append(
            Leak(
                **vars(places[call]),
                cycle=int(samples[0]) if len(samples) else 0,
                signal=TIMING,
                group=None,
                kind=TIMING,
                earlier=None,
                t=None,
                repeats=len(samples),
            )
        )
    return leaks
