"""Results of the commands that analyse traces."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leaklab._results.base import Result
from leaklab._results.judged import OfTraces
from leaklab._results.reportable import Reportable


@dataclass(frozen=True, kw_only=True)
class _Analysis(Result):
    source: str
    """The set, or the build, that the traces came from."""
    origin: str
    """`simulated`, `measured` or `unknown`."""
    traces: int
    samples: int
    first_sample: int
    """Sample numbers count from the start of a trace. Arrays start at this one."""


@dataclass(frozen=True, kw_only=True)
class OfSet(_Analysis, Reportable):
    set_samples: int | None = None
    """How many samples the set's traces have, of which `samples` were used."""
    leakage_model: str | None = None
    """That of a simulated set, if its file says."""
    core: str | None = None
    """Likewise."""


@dataclass(frozen=True, kw_only=True)
class TvlaResult(OfSet, OfTraces):
    """True only if the verdict is `no-leak-detected`."""

    leaking_ranges: tuple[tuple[int, int], ...]
    """The first 1,000 runs of leaking samples, each as its start and its end, which is excluded."""
    class_traces: tuple[int, ...]
    backend: str
    t_by_statistic: NDArray[np.float64] = field(repr=False, compare=False)
    """Likewise, with a row for each of `statistics`."""


@dataclass(frozen=True, kw_only=True)
class SnrPeak(Result):
    """The largest SNR of one part: a byte, or a wider word."""

    snr: float
    sample: int
    noise_floor: float
    """The typical SNR of a sample that does not leak."""
    threshold: float
    """The SNR that noise passes, anywhere, once in 100,000 analyses."""
    values_seen: int


@dataclass(frozen=True, kw_only=True)
class SnrResult(OfSet):
    notes: tuple[str, ...]
    target: str
    max_snr: float
    noise_floor: float
    """That of the part with the largest SNR."""
    peaks: tuple[SnrPeak, ...]
    snr: NDArray[np.float64] = field(repr=False, compare=False)
    """(parts, samples)"""
    word_bytes: int = 1
    """Of each part."""


@dataclass(frozen=True, kw_only=True)
class AlignResult(_Analysis):
    notes: tuple[str, ...]
    path: Path
    side_files: tuple[Path, ...] = ()
    pattern: tuple[int, int]
    reference: int
    shift_range: tuple[int, int]
    """The lowest and highest shift found. It is positive in a trace that ran late."""
    worst_correlation: float
    poor_matches: int
