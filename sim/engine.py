"""What the two engines have in common."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from leaklab.core.timeline import Timeline

ALL_PROBES = -1


class Tap(NamedTuple):
    """A column of a trace: the flips in one cycle, of one probe or of all.

    For one probe, an engine may leave out the flips that happen whatever the inputs.
    """

    sample: int
    probe: int = ALL_PROBES


@dataclass(frozen=True)
class Execution:
    timeline: Timeline
    outputs: bytes
    """The output buffers, still shared."""


@dataclass(frozen=True)
class Traces:
    samples: NDArray[np.uint8] | NDArray[np.uint16]
    """(traces, samples)"""
    outputs: NDArray[np.uint8]
    """(traces, bytes): the output buffers, still shared."""


class Engine(Protocol):
    """Simulates one image under one leakage model. Its methods may run on several threads."""

    @property
    def name(self) -> str: ...

    @property
    def batch_size(self) -> int: ...

    @property
    def saw_timing_vary(self) -> bool:
        """Two of its traces so far differed in which instruction ran in some cycle."""

    def simulate(self, planes: NDArray[np.uint8], lanes: slice) -> Traces:
        """Runs some of the traces whose input bytes the planes hold."""

    def tapped(self, taps: list[Tap]) -> "Engine":
        """The same engine, with these columns for samples."""

    def varying_probes(self, sample: int) -> list[int]:
        """At least the probes whose flips in this cycle depend on the inputs."""
