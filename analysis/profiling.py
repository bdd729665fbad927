"""Learns a template of each share of each part, from traces whose keys and masks are known."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab import _progress
from leaklab._batch import TraceBatch
from leaklab._errors import InputError
from leaklab.analysis.arrays import Doubles
from leaklab.analysis.columns import Cropper, Pass, PassReader
from leaklab.analysis.intermediates import values_of
from leaklab.analysis.key_recovery import CHANCE_OF_NOISE
from leaklab.analysis.lda import Scatter, Template
from leaklab.analysis.masks import Mask, shares_of
from leaklab.analysis.snr import measure_snr
from leaklab.analysis.targets.base import AttackTarget

_TRACES_A_CLASS = 2
_TRACES_A_POINT = 10
_MAX_SUMS = 1 << 28


@dataclass(frozen=True)
class Profile:
    samples: range
    """The points of the templates count from its start."""
    templates: list[Template]
    snr: Doubles
    """(templates, samples): how their points were chosen."""
    shares: NDArray[np.intp]
    """(parts, shares): each one's template. Parts with one mask have one template of it."""
    traces: int


@dataclass(frozen=True)
class Profiling:
    crop: Cropper
    source: str
    samples: range
    traces: int
    points: int
    """At most so many for a template."""
    dimensions: int | None
    jobs: int

    def run(self, target: AttackTarget, masks: Sequence[Mask]) -> Profile:
        def shares(batch: TraceBatch) -> list[NDArray[Any]]:
            values = values_of(batch)
            value = target.true_intermediates(values, values["key"])
            return shares_of(value, [mask(values, target) for mask in masks], target)

        def labels(batch: TraceBatch) -> NDArray[Any]:
            return np.concatenate(shares(batch), axis=1)

        example = next(self._blocks(), None)
        if example is None:
            raise self._too_few(0, target)
        widths = [share.shape[1] for share in shares(example)]
        numbers = np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1])
        measured = measure_snr(
            self.crop, self.samples, self.traces, labels, sum(widths), self.jobs, target.classes
        )
        if measured.traces < _TRACES_A_CLASS * target.classes:
            raise self._too_few(measured.traces, target)
        most = min(self.points, (measured.traces - target.classes) // _TRACES_A_POINT + 1)
        points = [
            np.sort(np.argsort(-row, kind="stable")[: min(most, np.count_nonzero(row > threshold))])
            for row, threshold in zip(
                measured.values, measured.threshold(CHANCE_OF_NOISE), strict=True
            )
        ]
        if sum(len(own) * (len(own) + target.classes) for own in points) > _MAX_SUMS:
            raise InputError("The templates would need over 2 GiB. Ask for fewer --points.")
        scatter = Scatter(points, target.classes, self.jobs)
        with _progress.task(f"Profiling {self.source}", measured.traces) as advance:
            for block in self._blocks():
                scatter.add(block.samples, labels(block))
                advance(len(block))
        return Profile(
            self.samples,
            scatter.templates(self.dimensions),
            measured.values,
            np.stack(np.broadcast_arrays(*numbers), axis=1),
            measured.traces,
        )

    def _blocks(self) -> Iterator[TraceBatch]:
        whole = Pass(self.samples, None, self.samples.start)
        return PassReader(self.crop, whole, self.traces, self.jobs).blocks(range(self.traces))

    def _too_few(self, traces: int, target: AttackTarget) -> InputError:
        return InputError(
            f"Templates of {target.classes} values need at least "
            f"{_TRACES_A_CLASS * target.classes:,} profiling traces with random inputs, and "
            f"{self.source} has {traces:,}. Use more."
        )
