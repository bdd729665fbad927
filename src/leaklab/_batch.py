"""The one type between trace sources and analyses."""

import os
import re
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from leaklab._native import RowSink

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_worker = threading.local()


@dataclass(frozen=True)
class TraceBatch:
    """Consecutive traces, with what went into each and what came out.

    Attributes:
        first: The number of the first trace in its measurement or set.
        samples: (traces, samples), in any memory order. Where the traces of a kernel differ in
            length, the shorter ones end in zeros, and batches may differ in width.
        classes: (traces,). 0 is the random class, and k is fixed input k.
        inputs: Argument name to (traces, bytes): the values, not their shares.
        outputs: Likewise.
    """

    first: int
    samples: NDArray[Any]
    classes: NDArray[np.uint8] | None = None
    inputs: Mapping[str, NDArray[np.uint8]] = field(default_factory=dict)
    outputs: Mapping[str, NDArray[np.uint8]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.samples)


SHARE_NAMES = re.compile(r".+_share\d+")


def share_name(argument: str, number: int) -> str:
    """Among the inputs of a profiling set."""
    return f"{argument}_share{number}"


class TraceSource(Protocol):
    """Gives any range of its traces, on any thread."""

    @property
    def batch_size(self) -> int:
        """How many traces it makes well at once, in a short time and little memory."""

    def batch(self, traces: range) -> TraceBatch: ...


OpenSink = Callable[[NDArray[np.uint8], int, int], "RowSink"]
"""From the classes of some traces, the first one's place in its block, and the sample count."""


@runtime_checkable
class StreamingSource(Protocol):
    """Hands samples to an accumulator while they are in the cache, and keeps none."""

    @property
    def stream_size(self) -> int:
        """Like `batch_size`. Zero if it cannot stream."""

    def stream(self, traces: range, open_sink: OpenSink) -> TraceBatch:
        """The batch has no samples, and may have no outputs."""


class Stimulus(Protocol):
    """Chooses each trace's class and input values, for sources that run a kernel."""

    def draw(self, blocks: range) -> tuple[NDArray[np.uint8], dict[str, NDArray[np.uint8]]]:
        """The classes and inputs of whole blocks of traces, shaped as in a batch."""


def split(traces: range, size: int) -> Iterator[range]:
    """Cuts a range at the multiples of `size`."""
    start = traces.start
    while start < traces.stop:
        stop = min(traces.stop, (start // size + 1) * size)
        yield range(start, stop)
        start = stop


def available_cpus() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_in_order(
    work: Callable[[_Item], _Result],
    items: Iterable[_Item],
    jobs: int,
    abandon: Callable[[], object] = bool,
) -> Generator[_Result, None, None]:
    """Like `map`, on threads. Few results wait at a time, so memory stays flat.

    `abandon` tells running work that its result is no longer wanted.
    """
    if jobs == 1:
        yield from map(work, items)
        return
    ended = threading.Event()
    pool = ThreadPoolExecutor(jobs, initializer=setattr, initargs=(_worker, "ended", ended))
    waiting: deque[Future[_Result]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > jobs + 1:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        abandon()
        ended.set()
        pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """For work under `map_in_order` in which one item takes long."""
    if hasattr(_worker, "ended") and _worker.ended.is_set():
        raise CancelledError
