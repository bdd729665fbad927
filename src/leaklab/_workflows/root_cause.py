"""Names the instruction and the signal behind each leaking sample."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from leaklab._results.simulation import Leak
from leaklab._workflows.target import Target
from leaklab.kernels.image import Location
from leaklab.kernels.isa import REGISTER_NAMES
from leaklab.sim.engine import Tap
from leaklab.sim.probes import MEMORY_WORD, Group
from leaklab.tvla.verdict import Crossings
from leaklab.tvla.welch import Welch

_MAX_SITES = 200


class RootCauses:
    """Plans the columns of the confirming run, and reads the causes from its result.

    A site is one step of one instruction, however often a loop repeats it. At each site's
    strongest sample, the run also records the probes one by one.
    """

    def __init__(self, target: Target, crossings: Crossings) -> None:
        self._target, self._crossings = target, crossings
        self._strongest_class = np.abs(crossings.t).argmax(axis=0)
        self._t = crossings.t[self._strongest_class, range(len(crossings.samples))]

        window = target.window
        cycles = np.minimum(crossings.samples, len(window) - 1)  # some traces may be longer
        self._pcs: list[int] = window.pc[cycles].tolist()
        steps = (window.retires + 2 * window.reads + 4 * window.writes)[cycles].tolist()
        sites = defaultdict(list)
        for crossing in np.argsort(-np.abs(self._t), kind="stable").tolist():
            sites[self._pcs[crossing], steps[crossing]].append(crossing)
        self._sites: list[list[int]] = list(sites.values())[:_MAX_SITES]

        self.taps = [Tap(sample) for sample in crossings.samples.tolist()]
        self._columns = []
        for site in self._sites:
            sample = self.taps[site[0]].sample
            first = len(self.taps)
            self.taps += [Tap(sample, probe) for probe in target.engine.varying_probes(sample)]
            self._columns.append(range(first, len(self.taps)))

    def leaks(self, again: Welch, confirmed: NDArray[np.bool_]) -> list[Leak]:
        locations = self._target.image.locate(self._pcs[site[0]] for site in self._sites)
        threshold = self._crossings.threshold_again(again)
        leaks = []
        for site, columns in zip(self._sites, self._columns, strict=True):
            if not (columns and (repeats := int(confirmed[site].sum()))):
                continue
            strongest = site[0]
            location, sample = locations[self._pcs[strongest]], self.taps[strongest].sample
            # The probes that leak on their own, or else the one that contributes most.
            t = again.t[self._strongest_class[strongest], columns] * np.sign(self._t[strongest])
            probes = [
                self.taps[columns[i]].probe for i in np.flatnonzero(t >= min(threshold, t.max()))
            ]
            signals = dict.fromkeys(self._signal(probe, sample, location) for probe in probes)
            leaks += [
                _leak(sample, location, signal, float(self._t[strongest]), repeats)
                for signal in signals
            ]
        return leaks

    def _signal(self, number: int, sample: int, location: Location) -> str:
        image, window = self._target.image, self._target.window
        probe = self._target.model.probes(image.core)[number]
        if probe is MEMORY_WORD and sample < len(window) and window.writes[sample]:
            address = int(window.word_address[sample])
            return f"{probe.name} {image.layout.name_of(address) or hex(address)}"
        if probe.group is Group.REGISTERS and image.core.has_seeds and location.instruction:
            return REGISTER_NAMES[location.instruction.rd]  # physical registers have no names
        return probe.name


def timing_leaks(target: Target) -> list[Leak]:
    leaks = []
    for pc, location in target.image.locate(sorted(target.secret_timing)).items():
        cycles = np.flatnonzero((target.window.pc == pc) & target.window.retires)
        leaks.append(_leak(int(cycles[0]), location, "timing", None, len(cycles)))
    return leaks


def _leak(cycle: int, location: Location, signal: str, t: float | None, repeats: int) -> Leak:
    return Leak(
        cycle=cycle,
        pc=location.pc,
        source=location.source,
        signal=signal,
        instruction=str(location.instruction or ""),
        t=t,
        repeats=repeats,
    )
