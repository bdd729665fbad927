"""Results of the commands that analyse traces."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leaklab._results.base import Result
from leaklab._results.details import CorrelationCurves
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
class _Reported(_Analysis, Reportable):
    set_samples: int | None = None
    """How many samples the set's traces have, of which `samples` were used."""
    leakage_model: str | None = None
    """That of a simulated set, if its file says."""
    core: str | None = None
    """Likewise."""


@dataclass(frozen=True, kw_only=True)
class TvlaResult(_Reported, OfTraces):
    """True only if the verdict is `no-leak-detected`."""

    leaking_ranges: tuple[tuple[int, int], ...]
    """The first 1,000 runs of leaking samples, each as its start and its end, which is excluded."""
    class_traces: tuple[int, ...]
    backend: str
    t_by_statistic: NDArray[np.float64] = field(repr=False, compare=False)
    """Likewise, with a row for each of `statistics`."""


@dataclass(frozen=True, kw_only=True)
class KeyPart(Result):
    """The best guess for one part of a key: for AES, a byte of the attacked round's key."""

    guess: int
    score: float
    """Its largest |correlation|. With several models, the root of their sum of squares."""
    runner_up: float
    sample: int
    paired_sample: int | None
    """At second order, the other factor of the product."""
    above_noise: bool
    rank: int | None
    """Of the right guess, if the key is known. 1 is best."""


@dataclass(frozen=True, kw_only=True)
class Ranking(Result):
    """How the right guesses ranked after some traces, on average over the attacks."""

    traces: int
    guessing_entropy: float
    """The mean rank over all parts. 1 is best."""
    worst_rank: float
    parts_found: float
    success_rate: float
    """The share of attacks that returned the whole key."""


@dataclass(frozen=True, kw_only=True)
class CpaResult(_Reported):
    notes: tuple[str, ...]
    key: bytes
    """The attack's best guess at the cipher key. The known key has no say in it."""
    key_correct: bool | None
    """By the known key or else by encrypting a plaintext. None if neither is possible."""
    known_key: bytes | None
    traces_to_disclosure: int | None
    """The first point of `ranks` from which the attack kept returning the known key."""
    parts: tuple[KeyPart, ...]
    noise_level: float
    """The |correlation| that noise gives a part's best guess once in a hundred attacks."""
    ranks: tuple[Ranking, ...]
    """Against the number of traces, if the key is known."""
    repeats: int
    repeated_ranks: tuple[Ranking, ...]
    """Likewise, over `repeats` attacks that share no traces."""
    target: str
    model: str
    order: int
    window: int | None
    backend: str
    scores: NDArray[np.float64] = field(repr=False, compare=False)
    """(parts, guesses)"""
    peak_samples: NDArray[np.int64] | None = field(default=None, repr=False, compare=False)
    """(parts, guesses): where each correlates most."""
    correlations: NDArray[np.float64] | None = field(default=None, repr=False, compare=False)
    """(points of `ranks`, parts, 2): the score of the right guess, and of the best other one."""
    curves: CorrelationCurves | None = field(default=None, repr=False, compare=False)
    """A wide attack has them only if it drew a plot or a report, and scared's has none."""


@dataclass(frozen=True, kw_only=True)
class SnrPeak(Result):
    """The largest SNR of one byte."""

    snr: float
    sample: int
    noise_floor: float
    """The typical SNR of a sample that does not leak."""
    threshold: float
    """The SNR that noise passes, anywhere, once in 100,000 analyses."""
    values_seen: int


@dataclass(frozen=True, kw_only=True)
class SnrResult(_Reported):
    notes: tuple[str, ...]
    target: str
    max_snr: float
    noise_floor: float
    """That of the byte with the largest SNR."""
    peaks: tuple[SnrPeak, ...]
    snr: NDArray[np.float64] = field(repr=False, compare=False)
    """(bytes, samples)"""


@dataclass(frozen=True, kw_only=True)
class AlignResult(_Analysis):
    notes: tuple[str, ...]
    path: Path
    pattern: tuple[int, int]
    reference: int
    shift_range: tuple[int, int]
    """The lowest and highest shift found. It is positive in a trace that ran late."""
    worst_correlation: float
    poor_matches: int
