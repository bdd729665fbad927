"""Correlation power analysis: streams a source through a correlator, and ranks the guesses."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from leaklab import _progress
from leaklab._cluster import Cluster
from leaklab.analysis.arrays import Doubles
from leaklab.analysis.columns import Cropper, Pass, PassReader, passes, stretches
from leaklab.analysis.correlators import (
    Correlator,
    correlator_for,
)
from leaklab.analysis.curves import Curves
from leaklab.analysis.key_recovery import CHANCE_OF_NOISE, checkpoints
from leaklab.analysis.label_sums import Peaks, stronger
from leaklab.analysis.targets.base import AttackTarget

# Ranking one model takes as long as adding thousands of traces, so wide attacks rank less often.
_MANY_COLUMNS = 50_000
_CHEAP_CORRELATIONS = 1 << 24


@dataclass(frozen=True)
class Correlations:
    """Where an attack stood after some traces. The arrays are (parts, models, guesses)."""

    traces: int
    correlations: Doubles
    samples: NDArray[np.int64]
    lags: NDArray[np.int64]

    @property
    def scores(self) -> Doubles:
        """(parts, guesses). Each model has its own best sample, as each bit of sliced code has."""
        return np.asarray(np.sqrt((self.correlations**2).sum(axis=1)))


class _Stretch(NamedTuple):
    """Some traces of one run, in one pass: what a worker is asked for."""

    planned_pass: Pass
    run: int
    traces: range
    stops: list[int]
    """After how many of the run's traces the guesses are ranked."""
    is_first: bool
    keeps_sums: bool


@dataclass(frozen=True)
class Attack:
    target: AttackTarget
    samples: range
    window: int | None = None
    """If set, the attack is on the centred products of samples at most so far apart."""
    jobs: int = 1
    make_correlator: Callable[[AttackTarget, int, int], Correlator] = correlator_for
    cluster: Cluster | None = None

    @property
    def columns(self) -> int:
        return len(self.samples) * (1 + min(self.window or 0, len(self.samples) - 1))

    def run(
        self,
        crop: Cropper,
        runs: Sequence[range],
        description: str,
        *,
        keep_history: bool,
        curves: Curves | None = None,
    ) -> list[list[Correlations]]:
        """Attacks each run of traces on its own. With `keep_history`, also on the way.

        `curves`, from `new_curves`, takes the first run's correlations.
        """
        parts, models, guesses = self.target.shape
        per_column = parts * guesses * (models if self.target.xor_tables is None else 1)
        if self.make_correlator is not correlator_for:
            per_column = 2 * parts * guesses * models
        planned = passes(self.samples, self.window, 8 * per_column)
        if self.window is not None or len(planned) > 1:
            columns = sum(planned_pass.width for planned_pass in planned)
            description += f" ({columns:,} columns in {len(planned)} passes)"

        # A column is kept as sample * span + lag, which means the same in every pass.
        span = len(self.samples)
        best: list[dict[int, Peaks]] = [{} for _ in runs]
        work = list(self._stretches(planned, runs, keep_history, curves is not None))
        summing = _Summing(
            replace(self, cluster=None, jobs=1) if self.cluster else self,
            crop,
            max(run.stop for run in runs),
        )
        with _progress.task(description, len(planned) * sum(map(len, runs))) as advance:
            results = (
                self.cluster.map(summing, work)
                if self.cluster
                else (summing(stretch, advance) for stretch in work)
            )
            with closing(results):
                sums: Any = None
                for stretch in work:
                    history, more = next(results)
                    advance(len(stretch.traces) if self.cluster else 0)
                    if stretch.is_first:
                        sums = more
                    else:
                        sums.merge(more)
                        history = [(stop, sums.peaks()) for stop in stretch.stops]
                    for traces, peaks in history:
                        samples, lags = stretch.planned_pass.locate(peaks.columns)
                        found = peaks._replace(columns=samples * span + lags)
                        kept = best[stretch.run]
                        kept[traces] = stronger(kept.get(traces, found), found)
                    del more
                    if stretch.traces.stop == runs[stretch.run].stop:
                        if curves and stretch.run == 0:
                            curves.add(stretch.planned_pass.samples, sums.strengths())
                        sums = None  # before the next ones are made
        return [
            [Correlations(n, p.correlations, *np.divmod(p.columns, span)) for n, p in kept.items()]
            for kept in best
        ]

    def new_curves(self, step: AttackTarget | None = None, *, at_any_cost: bool) -> Curves | None:
        """None for another library's sums, or if curves would slow the attack.

        Each step of one attack gets the same points in time.
        """
        parts, models, guesses = self.target.shape
        correlations = parts * models * guesses * len(self.samples) * (1 + (self.window or 0))
        wanted = at_any_cost or correlations <= _CHEAP_CORRELATIONS
        ours = self.make_correlator is correlator_for
        if not (wanted and ours):
            return None
        shape = (step or self.target).shape
        return Curves(shape[0], shape[2], self.samples, parts * guesses)

    def noise_level(self, traces: int) -> float:
        """The |correlation| that noise seldom gives any guess of a part."""
        _, models, guesses = self.target.shape
        tests = models * guesses * self.columns
        t = float(special.stdtrit(max(traces - 2, 1), CHANCE_OF_NOISE / tests / 2))
        return float(np.sqrt(t * t / (t * t + traces - 2)))

    def _stretches(
        self, planned: list[Pass], runs: Sequence[range], keep_history: bool, has_curves: bool
    ) -> Iterator[_Stretch]:
        is_wide = self.target.shape[1] * self.columns > _MANY_COLUMNS
        steps, most = ((10, 30), 4) if is_wide else ((10, 15, 20, 30, 50, 70), 12)
        workers = -(-self.cluster.threads() // len(planned)) if self.cluster else 1
        for planned_pass, (number, run) in itertools.product(planned, enumerate(runs)):
            stops = checkpoints(len(run), steps, most) if keep_history else [len(run)]
            cuts = stretches(len(run), workers, stops)
            keeps_sums = len(cuts) > 1 or (has_curves and number == 0)
            for cut in cuts:
                own = [stop for stop in stops if cut.start < stop <= cut.stop]
                traces = run[cut.start : cut.stop]
                yield _Stretch(planned_pass, number, traces, own, cut.start == 0, keeps_sums)


@dataclass
class _Summing:
    """It may run on another machine. Only a run's first stretch can rank its guesses there."""

    attack: Attack
    crop: Cropper
    traces: int
    _latest: tuple[Pass, PassReader] | None = None

    def __call__(
        self, stretch: _Stretch, advance: Callable[[int], object] = bool
    ) -> tuple[list[tuple[int, Peaks]], Correlator | None]:
        attack, planned_pass = self.attack, stretch.planned_pass
        latest = self._latest
        if latest is None or latest[0] != planned_pass:  # a reader of products first takes means
            reader = PassReader(self.crop, planned_pass, self.traces, attack.jobs)
            latest = self._latest = planned_pass, reader
        correlator = attack.make_correlator(attack.target, planned_pass.width, attack.jobs)
        history, stops = [], stretch.stops if stretch.is_first else []
        for start, stop in itertools.pairwise(sorted({0, *stops, len(stretch.traces)})):
            for block in latest[1].blocks(stretch.traces[start:stop]):
                correlator.add(block)
                advance(len(block))
                del block  # before the next is gathered
            if stop in stops:
                history.append((stop, correlator.peaks()))
        return history, correlator if stretch.keeps_sums else None
