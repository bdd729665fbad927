"""Names the instruction, the signal and the earlier value behind each leaking sample."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab._results.diagnostics import BUS_TRANSITION, OVERWRITE, TIMING, UNMASKED_VALUE, Leak
from leaklab._workflows.places import places_of
from leaklab._workflows.target import Target
from leaklab.kernels.isa import REGISTER_NAMES
from leaklab.sim.engine import Count, Tap
from leaklab.sim.probes import MEMORY_WORD, Group, Probe, Writer
from leaklab.tvla.verdict import Crossings


class _Cause(NamedTuple):
    sample: int
    pc: int
    earlier: int | None
    signal: str
    probe: Probe
    kind: str
    t: float
    repeats: int
    is_echo: bool
    """It only replaces a value that an earlier instruction unmasked."""


class RootCauses:
    """Plans the columns of the confirming run, and reads the causes from its result.

    A site is one step of one instruction, however often a loop repeats it. At each site's
    strongest sample, the run also records each probe's flips, and its value before and after. A
    value that leaks on its own is not masked; otherwise two masked values have met.
    """

    def __init__(self, target: Target, crossings: Crossings, most_sites: int) -> None:
        self._target, self._window = target, target.window
        self._strongest_class = np.abs(crossings.t).argmax(axis=0)
        self._t = crossings.t[self._strongest_class, range(len(crossings.samples))]

        # Where timing varies, some traces are longer than the example.
        self._cycles = target.tested.take(crossings.samples, mode="clip")
        window = self._window
        steps = window.retires + 2 * window.reads + 4 * window.writes
        keys = np.column_stack([window.pc, np.roll(window.pc, -1), steps])[self._cycles].tolist()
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
        causes: dict[tuple[int, int | None, str], _Cause] = {}
        for site, columns in zip(self._sites, self._columns, strict=True):
            if not (len(columns) and (repeats := int(confirmed[site].sum()))):
                continue
            # The probes that leak on their own, or else the one that contributes most.
            flips = t[self._strongest_class[site[0]], columns[:, 0]] * np.sign(self._t[site[0]])
            guilty = columns[flips >= min(threshold, flips.max())]
            for cause in self._causes(site[0], guilty, unmasked, repeats):
                causes.setdefault((cause.pc, cause.earlier, cause.signal), cause)

        pcs = {
            pc for cause in causes.values() for pc in (cause.pc, cause.earlier) if pc is not None
        }
        places = places_of(self._target.image, pcs)
        return [
            Leak(
                **vars(places[cause.pc]),
                cycle=cause.sample,
                signal=cause.signal,
                group=cause.probe.group.value,
                kind=cause.kind,
                earlier=None if cause.earlier is None else places[cause.earlier],
                t=cause.t,
                repeats=cause.repeats,
            )
            for cause in sorted(causes.values(), key=_most_telling_first)
        ]

    def _causes(
        self, crossing: int, guilty: NDArray[np.intp], unmasked: NDArray[np.bool_], repeats: int
    ) -> Iterator[_Cause]:
        cycle = int(self._cycles[crossing])
        for flips, before, after in guilty:
            probe = self._probes[self.taps[flips].probe]
            wire = probe.writer is Writer.EVERY_CYCLE
            pc = int(self._window.pc[min(cycle + wire, len(self._window) - 1)])
            kind = BUS_TRANSITION if probe.group.is_combinational else OVERWRITE
            yield _Cause(
                sample=self.taps[flips].sample,
                pc=pc,
                earlier=int(self._window.pc[cycle]) if wire else self._last_writer(probe, cycle),
                signal=self._signal(probe, cycle),
                probe=probe,
                kind=UNMASKED_VALUE if unmasked[before] or unmasked[after] else kind,
                t=float(self._t[crossing]),
                repeats=repeats,
                is_echo=bool(unmasked[before] and not unmasked[after]),
            )

    @cached_property
    def _probes(self) -> list[Probe]:
        return self._target.model.probes(self._target.image.core)

    @cached_property
    def _destinations_and_products(self) -> NDArray[np.int64]:
        """For each cycle's instruction: its rd, and whether it multiplies or divides."""

        @cache
        def facts(pc: int) -> tuple[int, bool]:
            instruction = self._target.image.instruction(pc)
            return instruction.rd, instruction.mnemonic.startswith(("mul", "div", "rem"))

        return np.array([facts(pc) for pc in self._window.pc.tolist()], np.int64).T

    def _last_writer(self, probe: Probe, cycle: int) -> int | None:
        window = self._window
        destinations, products = self._destinations_and_products
        if probe is MEMORY_WORD:
            wrote = window.writes & (window.word_address == window.word_address[cycle])
        elif probe.group is Group.REGISTERS:
            wrote = window.retires & (destinations == destinations[cycle])
        elif probe.writer is Writer.PRODUCT:
            wrote = window.retires & (products == 1)
        elif probe.writer in (Writer.LOAD, Writer.STORE, Writer.ACCESS):
            wrote = window.reads & (probe.writer is not Writer.STORE)
            wrote |= window.writes & (probe.writer is not Writer.LOAD)
        else:
            return None
        earlier = np.flatnonzero(wrote[:cycle])
        return int(window.pc[earlier[-1]]) if len(earlier) else None

    def _signal(self, probe: Probe, cycle: int) -> str:
        image, window = self._target.image, self._window
        if probe is MEMORY_WORD and window.writes[cycle]:
            address = int(window.word_address[cycle])
            return f"{probe.name} {image.layout.name_of(address) or hex(address)}"
        if probe.group is Group.REGISTERS and image.core.has_seeds:  # physical ones have no names
            return REGISTER_NAMES[int(self._destinations_and_products[0, cycle])]
        return probe.name


def _most_telling_first(cause: _Cause) -> tuple[int, int]:
    """An unmasked value leaks again wherever it goes, so where it arose comes first."""
    if cause.kind != UNMASKED_VALUE:
        return 1, 0
    return (2, 0) if cause.is_echo else (0, cause.sample)


def timing_leaks(target: Target) -> list[Leak]:
    tested_pcs = np.where(target.window.retires, target.window.pc, 0)[target.tested]
    leaks = []
    for pc, place in places_of(target.image, sorted(target.secret_timing())).items():
        samples = np.flatnonzero(tested_pcs == pc)
        leaks.append(
            Leak(
                **vars(place),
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
