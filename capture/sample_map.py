"""A captured set beside a simulation of the same code: which sample is which cycle, what leaks."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leaklab._files import TraceSet
from leaklab._random import BLOCK
from leaklab._results.boards import BOARD_ONLY, BOTH, MODEL_ONLY, CrosscheckResult, Finding
from leaklab._results.simulation import CheckResult
from leaklab.capture.captured_sets import require_simulated_timing
from leaklab.capture.window import TAIL_SAMPLES, CaptureWindow
from leaklab.kernels.compile.places import places_in
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.target import Target
from leaklab.tvla.measurement import Measurement

_POOR_FIT = 0.25


@dataclass(frozen=True)
class SampleMap:
    """Where each of a set's samples lies in the kernel."""

    window: CaptureWindow
    target: Target
    delay: int
    fit: float
    notes: tuple[str, ...] = ()

    @staticmethod
    def of(
        traces: TraceSet,
        window: CaptureWindow,
        target: Target,
        assessment: Assessment,
        delay: int | None,
    ) -> "SampleMap":
        """Without a `delay`, it takes the one at which the two mean traces agree best."""
        notes = []
        if not window.constant_time:
            notes.append("Cycles and lines hold only up to the first branch that depends on data.")
        else:
            require_simulated_timing(window, target)
        measured = traces.samples_of(range(min(len(traces), BLOCK))).mean(axis=0)
        simulated = target.source(assessment.design).batch(
            range(min(target.engine.batch_size, BLOCK))
        )
        modelled = np.full(len(target.triggered), np.nan)
        means = simulated.samples.mean(axis=0)[: len(target.tested)]
        modelled[target.tested[: len(means)]] = means

        def fitted(lag: int) -> SampleMap:
            mapping = SampleMap(window, target, lag, 0.0, tuple(notes))
            return replace(mapping, fit=mapping._explained(measured, modelled))

        if delay is not None:
            return fitted(delay)
        lags = sorted(range(-window.samples_per_cycle, TAIL_SAMPLES + 1), key=abs)
        best = max(map(fitted, lags), key=lambda mapping: mapping.fit)
        if best.fit < _POOR_FIT:
            notes.append(
                "The mean trace is too unlike the model's to show its delay, so none was assumed, "
                "and lines may be a few cycles late. Give --delay if you know it."
            )
            return fitted(0)
        return best

    @cached_property
    def _instants(self) -> NDArray[np.intp]:
        window = self.window
        return window.columns + (window.ranges[0][0] * window.samples_per_cycle - self.delay)

    @cached_property
    def cycles(self) -> NDArray[np.intp]:
        """Each sample's. Those just outside the trigger count to the nearest cycle within it."""
        return (self._instants // self.window.samples_per_cycle).clip(
            0, len(self.target.triggered) - 1
        )

    def by_cycle(self, t: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """For each cycle its t furthest from zero and that sample, or 0 and -1 if it has none."""
        samples, order = (
            np.full(len(self.target.triggered), -1),
            np.argsort(np.abs(t), kind="stable"),
        )
        np.maximum.at(samples, self.cycles[order], np.arange(len(order)))
        samples = np.where(samples < 0, -1, order[samples])
        return np.where(samples < 0, 0.0, t[samples]), samples

    def mean_by_cycle(self, mean: NDArray[np.float64]) -> NDArray[np.float64]:
        """It is 0 for a cycle that has no sample."""
        counts = np.bincount(self.cycles, minlength=len(self.target.triggered))
        return np.bincount(self.cycles, mean, len(counts)) / np.maximum(counts, 1)

    def _explained(self, measured: NDArray[np.float64], modelled: NDArray[np.float64]) -> float:
        """Each phase of the clock has its own scale, of either sign."""
        cycles, phases = np.divmod(self._instants, self.window.samples_per_cycle)
        expected = np.where(cycles == self.cycles, modelled[self.cycles], np.nan)
        explained = total = 0.0
        for phase in range(self.window.samples_per_cycle):
            chosen = (phases == phase) & ~np.isnan(expected)
            if chosen.sum() > 2:
                ours, theirs = (
                    trace[chosen] - trace[chosen].mean() for trace in (measured, expected)
                )
                explained += (ours @ theirs) ** 2 / (theirs @ theirs or 1)
                total += ours @ ours
        return float(explained / total) if total else 0.0


def side_by_side(
    traces: TraceSet, mapping: SampleMap, measured: Measurement, check: CheckResult, tolerance: int
) -> CrosscheckResult:
    """A leak on one side is also on the other if that has one at most `tolerance` cycles away."""
    assert measured.statistic is not None
    target, threshold, t = (
        mapping.target,
        measured.looks[-1].threshold,
        measured.statistic.strongest(),
    )
    board_t, samples = mapping.by_cycle(t)
    model_t = np.zeros(len(target.triggered))
    model_t[target.tested] = check.t[: len(target.tested)]
    on_board = np.abs(board_t) > threshold
    in_model = (np.abs(model_t) > check.threshold) & bool(check.leaking_samples)

    def near(leaking: NDArray[np.bool_]) -> NDArray[np.bool_]:
        counts = np.convolve(leaking, np.ones(2 * tolerance + 1))
        return counts[tolerance : tolerance + len(leaking)] > 0

    pcs, shared = target.triggered.pc, on_board & near(in_model)
    groups = {
        BOTH: shared,
        BOARD_ONLY: on_board & ~shared,
        # An instruction in a loop need not show on the board in every round.
        MODEL_ONLY: in_model & ~near(on_board) & (samples >= 0) & ~np.isin(pcs, pcs[shared]),
    }
    calls = {
        cycle: target.stacks.at(cycle) for cycle in np.flatnonzero(on_board | in_model).tolist()
    }
    places = places_in(target.image, set(calls.values()))
    signals = defaultdict(list)
    for leak in check.leaks:
        signals[int(pcs[target.tested.take(leak.cycle, mode="clip")])].append(leak.signal)

    def findings(name: str) -> tuple[Finding, ...]:
        strength, cycles = (
            np.abs(model_t if name == MODEL_ONLY else board_t),
            np.flatnonzero(groups[name]),
        )
        sites = defaultdict(list)
        for cycle in cycles[np.argsort(-strength[cycles], kind="stable")].tolist():
            sites[int(pcs[cycle])].append(cycle)
        return tuple(
            Finding(
                **vars(places[calls[found[0]]]),
                cycle=found[0],
                sample=int(samples[found[0]]),
                measured_t=float(board_t[found[0]]),
                simulated_t=float(model_t[found[0]]),
                signals=() if name == BOARD_ONLY else tuple(dict.fromkeys(signals[pc])),
                repeats=len(found),
            )
            for pc, found in sites.items()
        )

    notes = [*traces.notes, *mapping.notes, *check.notes]
    if groups[MODEL_ONLY].any():
        notes.append("The model has no noise. What only it finds may show in more captured traces.")
    if unseen := int((in_model & (samples < 0)).sum()):
        notes.append(f"The model also leaks in {unseen:,} cycles that were not captured.")
    return CrosscheckResult(
        source=str(traces.path),
        origin=traces.provenance["origin"],
        kernel=check.kernel,
        build=check.build,
        board=str(traces.provenance["board"]),
        model=check.model,
        traces=measured.traces,
        simulated_traces=check.traces,
        threshold=threshold,
        simulated_threshold=check.threshold,
        samples_per_cycle=mapping.window.samples_per_cycle,
        delay=mapping.delay,
        fit=mapping.fit,
        both=findings(BOTH),
        board_only=findings(BOARD_ONLY),
        model_only=findings(MODEL_ONLY),
        notes=tuple(dict.fromkeys(notes)),
        sample_cycles=mapping.cycles,
        sample_pcs=pcs[mapping.cycles],
        t=t,
    )
