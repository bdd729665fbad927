"""The signal-to-noise ratio of each byte of a value, with what noise alone would give."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from leaklab import _progress
from leaklab._batch import TraceBatch
from leaklab.analysis.arrays import Doubles, ratio
from leaklab.analysis.columns import Cropper, PassReader, passes
from leaklab.analysis.label_sums import LABELS, LabelSums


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
    label: Callable[[TraceBatch], NDArray[np.uint8]],
    variables: int,
    jobs: int,
) -> Snr:
    """`label` gives (traces, variables)."""
    planned = passes(samples, None, 8 * LABELS * variables)
    values, labels = [], np.zeros(variables, np.int64)
    with _progress.task("Measuring the SNR", traces * len(planned)) as advance:
        for planned_pass in planned:
            sums = LabelSums(variables, planned_pass.width, jobs)
            for block in PassReader(crop, planned_pass, traces, jobs).blocks(range(traces)):
                sums.add(block.samples, label(block))
                advance(len(block))
                del block  # before the next is gathered
            values.append(sums.snr())
            labels = np.count_nonzero(sums.counts, axis=1)
            del sums  # before the next ones are made
    return Snr(np.concatenate(values, axis=1), labels, traces)
