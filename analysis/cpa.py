"""Correlation power analysis: streams a source through a correlator, and ranks the guesses."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import special

from leaklab import _progress
from leaklab._batch import TraceBatch
from leaklab.analysis.arrays import Doubles
from leaklab.analysis.columns import Cropper, PassReader, passes, selected
from leaklab.analysis.covariance import Covariance
from leaklab.analysis.curves import Curves, Strengths
from leaklab.analysis.intermediates import values_of
from leaklab.analysis.label_sums import LabelSums, Peaks, stronger
from leaklab.analysis.targets.base import AttackTarget

CHANCE_OF_NOISE = 0.01
"""How often noise alone may lift one of a part's guesses over the noise level."""

_HYPOTHESES_AT_ONCE = 1 << 22
# Ranking one model takes as long as adding thousands of traces, so wide attacks rank less often.
_MANY_COLUMNS = 50_000
_CHEAP_CORRELATIONS = 1 << 24


class Correlator(Protocol):
    def add(self, batch: TraceBatch) -> None: ...
    def peaks(self) -> Peaks: ...


class XorCorrelator:
    def __init__(self, target: AttackTarget, width: int, jobs: int) -> None:
        assert target.data and target.xor_tables is not None
        self._data, self._tables = target.data, target.xor_tables.astype(np.float64)
        self._sums = LabelSums(target.shape[0], width, jobs)

    def add(self, batch: TraceBatch) -> None:
        self._sums.add(batch.samples, values_of(batch)[self._data])

    def peaks(self) -> Peaks:
        return self._sums.xor_peaks(self._tables)

    def strengths(self) -> Iterator[Strengths]:
        return self._sums.xor_strengths(self._tables)


class GeneralCorrelator:
    def __init__(self, target: AttackTarget, width: int) -> None:
        self._target = target
        self._covariance = Covariance(int(np.prod(target.shape)), width)

    def add(self, batch: TraceBatch) -> None:
        for samples, hypotheses in with_hypotheses(self._target, batch):
            self._covariance.add(samples, hypotheses)

    def peaks(self) -> Peaks:
        correlations, columns = self._covariance.peaks()
        return Peaks(correlations.reshape(self._target.shape), columns.reshape(self._target.shape))

    def strengths(self) -> Iterator[Strengths]:
        return self._covariance.strengths(self._target.shape)


def correlator_for(target: AttackTarget, width: int, jobs: int) -> Correlator:
    if target.xor_tables is None:
        return GeneralCorrelator(target, width)
    return XorCorrelator(target, width, jobs)


def with_hypotheses(
    target: AttackTarget, batch: TraceBatch
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """The batch in pieces: their samples, and their (traces, hypotheses)."""
    step = max(64, _HYPOTHESES_AT_ONCE // int(np.prod(target.shape)))
    for start in range(0, len(batch), step):
        piece = selected(batch, slice(start, start + step))
        yield piece.samples, target.hypotheses(values_of(piece)).reshape(len(piece), -1)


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

    def ranks(self, right: NDArray[Any]) -> NDArray[np.int64]:
        """1 is best. A tie counts against the right guess, so knowing nothing never ranks well."""
        scores = self.scores
        own = scores[np.arange(len(scores)), right]
        # Guesses that are equivalent differ by rounding alone.
        return np.asarray((scores >= own[:, None] * (1 - 1e-6)).sum(axis=1))


@dataclass(frozen=True)
class Attack:
    target: AttackTarget
    samples: range
    window: int | None = None
    """If set, the attack is on the centred products of samples at most so far apart."""
    jobs: int = 1
    make_correlator: Callable[[AttackTarget, int, int], Correlator] = correlator_for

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
        sums = parts * guesses * (models if self.target.xor_tables is None else 1)
        if self.make_correlator is not correlator_for:
            sums = 2 * parts * guesses * models
        planned = passes(self.samples, self.window, 8 * sums)
        if self.window is not None or len(planned) > 1:
            columns = sum(planned_pass.width for planned_pass in planned)
            description += f" ({columns:,} columns in {len(planned)} passes)"

        # A column is kept as sample * span + lag, which means the same in every pass.
        span = len(self.samples)
        best: list[dict[int, Peaks]] = [{} for _ in runs]
        with _progress.task(description, len(planned) * sum(map(len, runs))) as advance:
            for planned_pass in planned:
                reader = PassReader(crop, planned_pass, max(run.stop for run in runs), self.jobs)
                for run, kept in zip(runs, best, strict=True):
                    correlator = self.make_correlator(self.target, planned_pass.width, self.jobs)
                    for traces, peaks in self._history(
                        correlator, reader, run, keep_history, advance
                    ):
                        samples, lags = planned_pass.locate(peaks.columns)
                        found = peaks._replace(columns=samples * span + lags)
                        kept[traces] = stronger(kept.get(traces, found), found)
                    if curves and kept is best[0]:
                        assert isinstance(correlator, XorCorrelator | GeneralCorrelator)
                        curves.add(planned_pass.samples, correlator.strengths())
                    del correlator  # before the next one's sums are made
        return [
            [Correlations(n, p.correlations, *np.divmod(p.columns, span)) for n, p in kept.items()]
            for kept in best
        ]

    def new_curves(self, *, at_any_cost: bool) -> Curves | None:
        """None for another library's sums, or if curves would slow the attack."""
        parts, models, guesses = self.target.shape
        correlations = parts * models * guesses * len(self.samples) * (1 + (self.window or 0))
        wanted = at_any_cost or correlations <= _CHEAP_CORRELATIONS
        ours = self.make_correlator is correlator_for
        return Curves(parts, guesses, self.samples) if wanted and ours else None

    def noise_level(self, traces: int) -> float:
        """The |correlation| that noise seldom gives any guess of a part."""
        _, models, guesses = self.target.shape
        pairs = 1 + min(self.window or 0, len(self.samples) - 1)
        tests = models * guesses * len(self.samples) * pairs
        t = float(special.stdtrit(max(traces - 2, 1), CHANCE_OF_NOISE / tests / 2))
        return float(np.sqrt(t * t / (t * t + traces - 2)))

    def _history(
        self,
        correlator: Correlator,
        reader: PassReader,
        run: range,
        keep_history: bool,
        advance: _progress.Advance,
    ) -> Iterator[tuple[int, Peaks]]:
        stops = self._checkpoints(len(run)) if keep_history else [len(run)]
        for start, stop in itertools.pairwise([0, *stops]):
            for block in reader.blocks(run[start:stop]):
                correlator.add(block)
                advance(len(block))
                del block  # before the next is gathered
            yield stop, correlator.peaks()

    def _checkpoints(self, traces: int) -> list[int]:
        columns = self.target.shape[1] * len(self.samples) * (1 + (self.window or 0))
        steps, most = ((10, 30), 4) if columns > _MANY_COLUMNS else ((10, 15, 20, 30, 50, 70), 12)
        numbers = (step * 10**power for power in itertools.count() for step in steps)
        return [*itertools.takewhile(lambda n: n < traces, numbers), traces][-most:]
