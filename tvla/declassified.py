"""Samples of real traces that differ between the classes on purpose."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from leaklab.tvla.judge import Trial
from leaklab.tvla.measurement import Measurement

DECLASSIFIED_SAMPLES = "declassified_samples"
"""The key of a set's provenance, with each range of them as its start and stop."""

_ONLY_THERE = (
    "|t| is over the threshold only where the kernel handles values that it declassifies, and "
    "these traces cannot tell those from a leak. Test the kernel with `check`, or leave those "
    "samples out."
)


def trial_of(measured: Measurement, provenance: Mapping[str, Any], first_sample: int = 0) -> Trial:
    """A crossing there is no leak, and no reason to pass."""
    trial, ranges = measured.trial(), provenance.get(DECLASSIFIED_SAMPLES)
    if not (trial.crossed and measured.statistic and isinstance(ranges, list)):
        return trial
    left = first_sample + np.flatnonzero(
        np.abs(measured.statistic.strongest()) > measured.threshold
    )
    for bounds in ranges:
        match bounds:
            case [int(start), int(stop)]:
                left = left[(left < start) | (left >= stop)]
    return trial if len(left) else replace(trial, crossed=False, blind_spot=_ONLY_THERE)
