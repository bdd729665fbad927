"""The signal-to-noise ratio of each byte of a value, with what noise alone would give."""

import itertools
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from leaklab import _progress
from leaklab._batch import TraceBatch
from leaklab._cluster import Cluster
from leaklab.analysis.arrays import Doubles, ratio
from leaklab.analysis.columns import Cropper, Pass, PassReader, passes, stretches
from leaklab.analysis.label_sums import LABELS, LabelSums
from leaklab.analysis.wide_sums import WideSums


@dataclass(frozen=True)
class Snr:
    values: Doubles
    """(variables, samples)"""
    labels: NDArray[np.int64]
    """How many different values each variable took."""
    traces: int

    @property
    def noise_floor(self) -> Doubles:
        """Each variable's typical SNR where nothing leaks: the means of few traces scatter."""
        return ratio(self.labels.astype(np.float64) - 1, self.traces - self.labels)

    def threshold(self, false_alarm_rate: float) -> Doubles:
        """The SNR that Gaussian noise passes anywhere at this rate, from the F distribution."""
        between, within = np.maximum(self.labels - 1, 1), np.maximum(self.traces - self.labels, 1)
        noise_share = special.betaincinv(
            within / 2, between / 2, false_alarm_rate / self.values.size
        )
        return np.asarray(1 / noise_share - 1)


def measure_snr(
    crop: Cropper,
    samples: range,
    traces: int,
    label: Callable[[TraceBatch], NDArray[Any]],
    variables: int,
    jobs: int,
    classes: int = LABELS,
    cluster: Cluster | None = None,
) -> Snr:
    """`label` gives (traces, variables), each below `classes`."""
    planned = passes(samples, None, 8 * max(classes, LABELS) * variables)
    cuts = stretches(traces, -(-cluster.threads() // len(planned)) if cluster else 1)
    work = list(itertools.product(planned, cuts))
    summing = _Summing(crop, traces, label, variables, 1 if cluster else jobs, classes)
    measured: list[Snr] = []
    with _progress.task("Measuring the SNR", traces * len(planned)) as advance:
        results = cluster.map(summing, work) if cluster else (summing(w, advance) for w in work)
        with closing(results):
            for _ in planned:
                found = next(results)
                if not isinstance(found, Snr):
                    for _ in cuts[1:]:
                        found.merge(next(results))
                    found = _snr_of(found)
                measured.append(found)
                advance(traces if cluster else 0)
    return replace(measured[0], values=np.concatenate([part.values for part in measured], axis=1))


def _snr_of(sums: LabelSums | WideSums) -> Snr:
    return Snr(sums.snr(), np.count_nonzero(sums.counts, axis=1), int(sums.counts[0].sum()))


@dataclass(frozen=True)
class _Summing:
    """It may run on another machine. It returns its sums only if they have to meet others."""

    crop: Cropper
    traces: int
    label: Callable[[TraceBatch], NDArray[Any]]
    variables: int
    jobs: int
    classes: int

    def __call__(self, work: tuple[Pass, range], advance: Callable[[int], object] = bool) -> Any:
        planned_pass, traces = work
        reader = PassReader(self.crop, planned_pass, self.traces, self.jobs)
        sums: LabelSums | WideSums
        if self.classes <= LABELS:
            sums = LabelSums(self.variables, planned_pass.width, self.jobs)
        else:
            origin = next(reader.blocks(range(self.traces))).samples[0]
            sums = WideSums(self.variables, planned_pass.width, self.classes, origin)
        for block in reader.blocks(traces):
            sums.add(block.samples, self.label(block))
            advance(len(block))
            del block  # before the next is gathered
        return _snr_of(sums) if len(traces) == self.traces else sums
