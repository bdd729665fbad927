"""What the results of leakage tests and proofs have in common."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from leaklab._results.base import Result, Verdict
from leaklab._results.caveats import Qualified
from leaklab._results.details import PairMap
from leaklab._results.reportable import Reportable
from leaklab._results.statistics import Checkpoint, StatisticSummary


@dataclass(frozen=True, kw_only=True)
class OfTraces(Qualified, Reportable):
    """A verdict with a t-test behind it. True only if the verdict is `no-leak-detected`."""

    verdict: Verdict
    reason: str | None
    """Why the verdict is `invalid`."""
    traces: int
    samples: int
    max_t: float
    threshold: float
    traces_to_detection: int | None
    detectable_effect: float | None
    """The mean difference, in the samples' unit, that the test finds nine times in ten."""
    leaking_samples: int
    order: int
    """The highest that was tested."""
    window: int
    """How many samples apart the pairs of the bivariate test may lie, or 0."""
    design: str
    statistics: Mapping[str, StatisticSummary]
    """`order-1` and up, `bivariate` and `chi-squared`, as far as they were asked for."""
    classic_verdict: Verdict
    """Whether both halves of the traces pass 4.5 at one sample. It decides nothing."""
    history: tuple[Checkpoint, ...]
    t: NDArray[np.float64] = field(repr=False, compare=False)
    """For each sample, the t furthest from zero over the fixed classes and statistics."""
    mean: NDArray[np.float64] | None = field(default=None, repr=False, compare=False)
    """The mean of all traces."""
    pairs: PairMap | None = field(default=None, repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.verdict is Verdict.NO_LEAK_DETECTED


@dataclass(frozen=True, kw_only=True)
class Declassified(Result):
    """What one marker, or one entry of the manifest's `declassify`, has made public."""

    name: str
    bits: int
    """That depend on a secret, in one call. Copies of a bit count once."""
    sources: tuple[str, ...]
    """The lines, as `file:line`, that unmask them. With no bits, the line after the marker."""
    has_run: bool
    passed_by: bool
    """A jump led to the marker's address, and that did not count."""


@dataclass(frozen=True, kw_only=True)
class OfCode(Qualified):
    """Says which code a verdict is about."""

    kernel: str
    shares: int
    build: str
    core: str
    ext: str | None = None
    """The compute extension that the core and the compiler had, as `--ext` names it."""
    model: str
    rewritten: bool = False
    """The code that was tested is the lab's rewriting of the user's."""
    tested_cycles: tuple[tuple[int, int], ...] = ()
    """The stretches of `cycles` that the markers and `--cycles` left, each as start and stop."""
    code_bytes: int
    elf_sha256: str
    gates: int | None = None
    """Of stand-alone RTL, like the next. `core` is then its top module, `build` is `rtl` or
    `netlist`, and the hash is that of its sources."""
    flip_flops: int | None = None
    random_bits: int | None = None
    """What one call took from the lab's generator, if the manifest asks for one."""
    paths: int = 1
    """How many ways through its branches on randomness were examined one by one."""
    unreached: tuple[str, ...] = ()
    """The lines, as `file:line`, with code that may handle a share and that no test ran."""
    left_behind: tuple[str, ...] = ()
    """The registers, buffers and stack that may hold a share or mask after the return."""
    declassified: tuple[Declassified, ...] = ()
    """The verdict says that nothing leaks but these values."""
