"""Results of the commands about boards."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leaklab._results.base import Result
from leaklab._results.diagnostics import Place

BOTH, BOARD_ONLY, MODEL_ONLY = "both", "board-only", "model-only"


@dataclass(frozen=True, kw_only=True)
class CaptureControl(Result):
    """The test with the masks off that came before a capture, and found a leak."""

    traces: int
    max_t: float
    threshold: float


@dataclass(frozen=True, kw_only=True)
class CaptureResult(Result):
    path: Path
    traces: int
    resumed_from: int
    """How many of them were there already."""
    samples: int
    kernel: str
    build: str | None
    """None for a device that runs its own firmware."""
    board: str
    scope: str
    simulated: bool
    cycles: int
    """With the trigger high, as measured."""
    samples_per_cycle: int
    clock: float
    """The core's, in MHz."""
    gain: float
    batch: int
    seed: int
    failures: Mapping[str, int]
    """The attempts that were thrown away and repeated, by cause, over all runs of the set."""
    clipped_traces: int
    control: CaptureControl | None
    max_t: float | None
    """At first order. None without two traces in each class."""
    threshold: float | None
    traces_per_second: float | None
    """In this run."""
    notes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class FirmwareResult(Result):
    path: Path
    kernel: str
    build: str
    core: str
    protocol: str
    elf_sha256: str
    """The kernel's, which the firmware reports."""
    ram_bytes: int
    batch: int
    """The most traces that one command can run."""


@dataclass(frozen=True, kw_only=True)
class FpgaProject(Result):
    folder: Path
    bitstream: Path | None
    used: Mapping[str, float] | None
    """Yosys's count of `luts`, `flip_flops`, `block_rams` and `dsps`, if it was asked for."""
    fits: bool | None


@dataclass(frozen=True, kw_only=True)
class BitstreamResult(Result):
    board: str
    available: Mapping[str, int]
    cores: Mapping[str, FpgaProject]


@dataclass(frozen=True, kw_only=True)
class RoutedCore(Result):
    """A core's whole design for a board, with its RAM and UART."""

    megahertz: float
    """The median of `placements`."""
    ratio: float
    """To that of `base`."""
    placements: tuple[float, ...]
    """The fastest clock that each meets, in MHz."""
    meets_timing: bool
    luts: int
    """Of four inputs."""
    flip_flops: int
    block_rams: int


@dataclass(frozen=True, kw_only=True)
class RouteResult(Result):
    device: str
    wanted_megahertz: float
    cores: Mapping[str, RoutedCore]
    nextpnr_version: str


@dataclass(frozen=True, kw_only=True)
class FittedGroup(Result):
    fitted: float | None
    """None if the group's flips are the same in every trace of this kernel."""
    error: float | None
    """Its standard error."""
    weight: int
    """The whole number for `check`, which is never 0."""


@dataclass(frozen=True, kw_only=True)
class FitResult(Result):
    """A model's weights, fitted to a captured set. Only their ratios mean anything."""

    source: str
    origin: str
    """The set's: `measured`, or `simulated` from the virtual board."""
    kernel: str
    build: str
    board: str
    model: str
    traces: int
    held_out_traces: int
    groups: Mapping[str, FittedGroup]
    explained: float
    """The share of the held-out traces' variance, noise included, that the fit explains."""
    explained_unweighted: float
    """Likewise with all weights equal."""
    noise: float
    """What is left, as `check` takes it with these weights."""
    notes: tuple[str, ...]
    path: Path | None = None

    @property
    def weights(self) -> dict[str, int]:
        return {name: group.weight for name, group in self.groups.items()}


@dataclass(frozen=True, kw_only=True)
class Finding(Place):
    """An instruction that leaks, at the cycle where it leaks most."""

    cycle: int
    """Counted from the trigger."""
    sample: int
    """The set's, at which that cycle's t is largest."""
    measured_t: float
    simulated_t: float
    signals: tuple[str, ...]
    """Those that the model blames."""
    repeats: int


@dataclass(frozen=True, kw_only=True)
class CrosscheckResult(Result):
    """A captured set beside a simulation of the same code and fixed inputs."""

    source: str
    origin: str
    """The set's: `measured`, or `simulated` from the virtual board."""
    kernel: str
    build: str
    board: str
    model: str
    traces: int
    simulated_traces: int
    threshold: float
    simulated_threshold: float
    samples_per_cycle: int
    delay: int
    """By how many samples the set was taken to lag behind the cycles."""
    fit: float
    """The share of the mean trace's variance that the model's mean trace explains."""
    both: tuple[Finding, ...]
    board_only: tuple[Finding, ...]
    model_only: tuple[Finding, ...]
    notes: tuple[str, ...]
    sample_cycles: NDArray[np.intp] = field(repr=False, compare=False)
    sample_pcs: NDArray[np.uint32] = field(repr=False, compare=False)
    t: NDArray[np.float64] = field(repr=False, compare=False)
    """For each sample of the set."""
