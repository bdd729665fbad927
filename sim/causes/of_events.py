"""From observations of single values and flips back to the sites and probes that make them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from leaklab.sim.causes.origins import Origins, Suspect
from leaklab.sim.prover.observations import AFTER, BEFORE, FLIP, ProbeEvents
from leaklab.sim.target import Target

Rows = NDArray[np.intp]


class ProbeEventCauses:
    def __init__(self, target: Target, events: ProbeEvents, most_sites: int) -> None:
        self.origins, self._events, self._most_sites = Origins(target), events, most_sites
        samples = np.searchsorted(target.tested, np.arange(len(target.triggered)))
        self.samples = samples[events.cycles]
        probes = target.model.probes(target.image.core)
        self._is_wire = np.array([probe.group.is_combinational for probe in probes])

    def of_leaks(self, leaks: NDArray[np.bool_]) -> Iterator[tuple[Suspect, int, int]]:
        """From whether each observation leaks. Each comes with a row and column of `seen`."""
        leaking = leaks[self._events.seen]
        is_bare = leaking[:, BEFORE] | leaking[:, AFTER]
        for rows, repeats in self.by_site(is_bare | leaking[:, FLIP], is_bare):
            _, before, after = some = [bool(column.any()) for column in leaking[rows].T]
            column = next(column for column in (AFTER, BEFORE, FLIP) if some[column])
            row = int(rows[leaking[rows, column].argmax()])
            yield self.suspect(row, repeats, before, after), row, column

    def by_site(
        self, chosen: NDArray[np.bool_], is_urgent: NDArray[np.bool_] | None = None
    ) -> list[tuple[Rows, int]]:
        """For each site and probe: its events in the first such cycle, and the repeats.

        If sites are too many, the first to go are those that show on wires alone, and the last
        those that are urgent.
        """
        rows = np.flatnonzero(chosen)
        if not len(rows):
            return []
        probes = self._events.probes[rows]
        places, place_of = np.unique(self.samples[rows] << 32 | probes, return_inverse=True)
        samples, sample_of = np.unique(places >> 32, return_inverse=True)
        _, site_of = np.unique(self.origins.sites(samples), axis=0, return_inverse=True)
        site_of = site_of.ravel()
        repeats, sites = np.bincount(site_of), site_of[sample_of]

        rank = 2 * self._is_wire[probes] + (True if is_urgent is None else ~is_urgent[rows])
        priority = np.full(len(repeats), np.iinfo(np.int64).max)
        np.minimum.at(priority, sites[place_of], rank.astype(np.int64) << 32 | self.samples[rows])
        kept = np.argsort(priority, kind="stable")[: self._most_sites]
        _, firsts = np.unique(sites.astype(np.int64) << 32 | places & 0xFFFFFFFF, return_index=True)
        firsts = np.sort(firsts[np.isin(sites[firsts], kept)])
        order = np.argsort(place_of, kind="stable")
        bounds = np.searchsorted(place_of[order], [firsts, firsts + 1])
        return [
            (rows[order[start:stop]], int(repeats[sites[first]]))
            for first, start, stop in zip(firsts, *bounds, strict=True)
        ]

    def suspect(self, row: int, repeats: int, before: bool = False, after: bool = False) -> Suspect:
        probe = int(self._events.probes[row])
        return Suspect(int(self.samples[row]), probe, before, after, repeats)
