"""A scope and a target together. It gives out only traces that passed every check."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import LeaklabError
from leaklab.capture import library
from leaklab.capture.failures import REMEDIES, AttemptError, FailureKind
from leaklab.capture.jobs import Bytes, Driver, Job, Response
from leaklab.capture.scope import Acquisition, Scope
from leaklab.capture.window import CaptureWindow, tail_cycles

_T = TypeVar("_T")

LOST = "The connection to the scope was lost ({}). Check its USB cable."


@dataclass(frozen=True)
class TriggerTiming:
    """How the scope's count of the trigger follows from the firmware's count of cycles."""

    extra_cycles: int
    """What the firmware counts outside the trigger."""
    extra_samples: range
    """The same in samples, as far as it was seen to vary."""


class CapturedTraces(NamedTuple):
    samples: NDArray[np.uint16]
    outputs: Bytes
    clipped: NDArray[np.bool_]
    cut: NDArray[np.bool_]
    """The kernel ran for longer than the trace."""


class Bench:
    def __init__(
        self, device: Any, driver: Driver, clock_hz: float, clock_divider: int, retries: int
    ) -> None:
        """`device` is the library's scope, whose clock is `clock_divider` times the core's."""
        self.driver, self.clock_divider, self._retries = driver, clock_divider, retries
        self.clock_hz = self._wanted_hz = clock_hz
        self.failures: Counter[str] = Counter()
        self.timing: TriggerTiming | None = None
        self.device = device
        self.doubt: str | None = None
        """What programming gave to suspect, should the target not start."""
        with library.usb_errors(LOST):
            self.scope = Scope(device)
            self.link = library.open_link(device, driver.protocol, driver.baud(clock_hz))

    def start(self, samples_per_cycle: int) -> None:
        """Setting the clock may upset the target, so that comes first."""
        self.set_clock(samples_per_cycle)
        remedy = self.doubt or self.driver.if_silent
        self._with_retries("The target does not start", lambda: None, restart=True, remedy=remedy)
        self.doubt = None

    def set_clock(self, samples_per_cycle: int) -> None:
        with library.usb_errors(LOST):
            multiplier = samples_per_cycle // self.clock_divider
            made = self.scope.set_clock(self._wanted_hz * self.clock_divider, multiplier)
        self.clock_hz, self.timing = made / self.clock_divider, None
        self.link.baud = self.driver.baud(self.clock_hz)

    def set_gain(self, decibels: float) -> None:
        with library.usb_errors(LOST):
            self.scope.set_gain(decibels)

    def acquire(self, job: Job, window: CaptureWindow) -> tuple[Acquisition, Response]:
        last = job.first + len(job) - 1
        what = f"Trace {last:,}" if len(job) == 1 else f"Traces {job.first:,} to {last:,}"
        return self._with_retries(f"{what} failed", lambda: self._attempt(job, window))

    def capture(self, job: Job, window: CaptureWindow) -> CapturedTraces:
        acquisition, response = self.acquire(job, window)
        samples, rate = acquisition.samples[:, window.columns], window.samples_per_cycle
        cycles = np.array([round(acquisition.trigger_samples / rate)])
        ended = np.zeros(samples.shape, np.bool_)
        if self.timing and response.counted_cycles is not None:
            # After a shorter run the firmware moves the shares, which is not the kernel's doing.
            cycles = response.counted_cycles - self.timing.extra_cycles
            ended = window.sample_cycles >= cycles[:, None] + tail_cycles(rate)
        at_limit = (samples == 0) | (samples >= (1 << self.scope.model.bits) - 1)
        samples[ended] = 0
        clipped = np.asarray((at_limit & ~ended).any(axis=1))
        cut = window.cuts(cycles) | (acquisition.is_retriggered and window.reaches_the_end)
        return CapturedTraces(samples, response.outputs, clipped, cut)

    def _attempt(self, job: Job, window: CaptureWindow) -> tuple[Acquisition, Response]:
        run = self.driver.load(self.link, job)
        self.link.require_silence()
        self.scope.arm(window.offset, window.span, len(job))
        with self._disarming():
            response = run()
        acquisition = self.scope.collect()
        self.link.require_silence()
        self._require_trigger(acquisition, response, window.samples_per_cycle)
        if problem := job.check(response.outputs):
            raise AttemptError(FailureKind.WRONG_RESULT, problem)
        return acquisition, response

    @contextmanager
    def _disarming(self) -> Iterator[None]:
        try:
            yield
        except AttemptError:
            self.scope.abandon()
            raise

    def _require_trigger(self, acquisition: Acquisition, response: Response, rate: int) -> None:
        """A stray edge would start a trace early, and give each later segment the wrong inputs."""
        if acquisition.trigger_samples <= 0:
            raise AttemptError(FailureKind.TRIGGER, "the trigger was never high")
        if response.counted_cycles is None:  # a device may pulse it as often as it likes
            return
        if acquisition.is_retriggered:
            raise AttemptError(FailureKind.TRIGGER, "the trigger rose once too often")
        if self.timing is None:
            return
        counted, extra = response.counted_cycles, self.timing.extra_samples
        over = rate * int(counted.sum()) - acquisition.trigger_samples
        if len(counted) * extra[0] - 1 <= over <= len(counted) * extra[-1] + 1:
            return
        expected = int((rate * counted - extra[0]).sum())
        raise AttemptError(
            FailureKind.TRIGGER,
            f"the trigger was high for {acquisition.trigger_samples:,} samples, not {expected:,}",
        )

    def _with_retries(
        self, what: str, work: Callable[[], _T], *, restart: bool = False, remedy: str | None = None
    ) -> _T:
        """Never gives up a trace for the next one: which traces fail may depend on their data."""
        for attempt in range(self._retries + 1):
            try:
                with library.usb_errors(LOST):
                    if restart or attempt > 1:
                        self.driver.start(self.scope, self.link, self.clock_hz)
                    elif attempt:
                        self.link.resynchronise()
                    return work()
            except AttemptError as error:
                self.failures[error.kind.value] += 1
                last = error
        times = f" in {self._retries + 1} attempts" if self._retries else ""
        if remedy is None or last.kind is not FailureKind.TIMEOUT:
            remedy = REMEDIES[last.kind]
        raise LeaklabError(f"{what}{times}: {last}. {remedy}")
