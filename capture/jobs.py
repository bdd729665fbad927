"""What a capture asks of the device under test."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from leaklab.capture.link import Link
from leaklab.capture.scope import Scope

Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Job:
    """Consecutive traces. It does not hold their classes, so nothing done with it can differ."""

    first: int
    inputs: Bytes
    """(traces, bytes): the layout's input buffers, shared."""
    key: bytes | None
    """What the target expands its randomness from. None makes that zero."""
    check: Callable[[Bytes], str | None]
    """Says what is wrong with these output buffers, if anything is."""

    def __len__(self) -> int:
        return len(self.inputs)


class Response(NamedTuple):
    outputs: Bytes
    """(traces, bytes): the layout's output buffers, still shared."""
    counted_cycles: NDArray[np.int64] | None
    """Each trace's by the target's own counter, which adds a constant."""


class Driver(Protocol):
    """Speaks to one kind of firmware. Any method may raise `AttemptError`."""

    @property
    def protocol(self) -> str: ...

    @property
    def most_traces(self) -> int:
        """In one job."""

    @property
    def if_silent(self) -> str | None:
        """What to do if the target does not start, where the usual advice would not help."""

    def baud(self, clock_hz: float) -> int: ...

    def start(self, scope: Scope, link: Link, clock_hz: float) -> None:
        """From any state to ready, as far as the board allows."""

    def load(self, link: Link, job: Job) -> Callable[[], Response]:
        """Sends all but the command that raises the trigger. The function sends that."""
