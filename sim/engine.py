"""What the two engines have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from leaklab import _native
from leaklab.core.timeline import Timeline

ALL_PROBES = -1
MAX_SAMPLE = 65_535
TOO_HEAVY = f"With these weights a sample can pass {MAX_SAMPLE:,}. Use smaller ones."


class Count(IntEnum):
    FLIPS = 0
    ONES_BEFORE = 1
    ONES_AFTER = 2


class Tap(NamedTuple):
    """A column of a trace: in one sample, the flips of all probes, or a count for one.

    For one probe, an engine may leave out the bits whose flips do not depend on the inputs.
    """

    sample: int
    probe: int = ALL_PROBES
    counted: Count = Count.FLIPS


@dataclass(frozen=True)
class Execution:
    timeline: Timeline
    outputs: bytes
    """The output buffers, still shared."""
    engine: str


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
    def divergences(self) -> Mapping[int, Timeline]:
        """The instructions at which timing has varied so far, each with a trace that shows it."""

    @property
    def paths(self) -> Mapping[int, Timeline]:
        """Traces that ran code which no earlier one had, each by the first such instruction."""

    def simulate(self, planes: NDArray[np.uint8], lanes: slice) -> Traces:
        """Runs some of the traces whose input bytes the planes hold."""

    def tapped(self, taps: list[Tap]) -> "Engine":
        """The same engine, with these columns for samples."""

    def varying_probes(self, sample: int) -> list[int]:
        """At least the probes whose flips in this cycle depend on the inputs."""

    def state(self) -> dict[str, NDArray[Any]]:
        """What it has learnt from its traces, for a checkpoint."""

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None: ...


@runtime_checkable
class StreamingEngine(Protocol):
    @property
    def stream_size(self) -> int: ...

    @property
    def samples(self) -> int: ...

    @property
    def sample_inputs(self) -> NDArray[np.uint32] | None:
        """The input bits that the samples need, if leaving out the outputs saves much work."""

    def stream(
        self, planes: NDArray[np.uint8], sink: _native.RowSink, *, with_outputs: bool
    ) -> NDArray[np.uint8]:
        """Returns (traces, bytes) of the output buffers."""
