"""Measures the kernel, and from that chooses the sampling rate, the window and the gain."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError, LeaklabError
from leaklab.capture.bench import Bench, TriggerTiming
from leaklab.capture.failures import REMEDIES, FailureKind
from leaklab.capture.jobs import Job
from leaklab.capture.scope import stored_samples
from leaklab.capture.window import TAIL_SAMPLES, CaptureWindow, tail_cycles
from leaklab.core.timeline import ranges_of

PILOT_TRACES = 16

# Where the length varies, later traces may be longer than the first few.
_HEADROOM = 1.25
_FIRST_GAIN, _GAIN_STEPS, _CLIPPED_STEP = 25.0, 12, 8.0
_WANTED_SWING, _GOOD_SWINGS = 0.6, (0.45, 0.7)
_GAIN_TRACES = 8
_EDGE_TRACES, _LONGEST_GAP_BITS = 4, 21


@dataclass(frozen=True)
class WindowRequest:
    rates: tuple[int, ...]
    """Samples per cycle, the best first."""
    cycles: tuple[int, int | None] | None
    """A part of the tested cycles."""
    delay: int
    simulated_cycles: int | None = None
    tested: NDArray[np.intp] | None = None
    """Of the simulated cycles, those between the kernel's markers."""
    must_match: bool = False
    """The board has the RTL that was simulated."""


def choose_window(
    bench: Bench, pilots: Sequence[Job], request: WindowRequest
) -> tuple[CaptureWindow, list[str]]:
    """Also returns what must be said with any verdict on such traces."""
    model = bench.scope.model
    if not (rates := [rate for rate in request.rates if rate * bench.clock_hz <= model.fastest_hz]):
        raise InputError(
            f"The {model.name} scope takes at most {model.fastest_hz / 1e6:g} million samples a "
            "second. Lower --clock or --samples-per-cycle."
        )
    for rate in rates:
        longest, is_constant = _measure(bench, pilots, rate, request)
        window, cautions = _window(longest, is_constant, rate, request)
        if stored_samples(window.span) <= bench.scope.capacity:
            return window, cautions
    fitting = (bench.scope.capacity - 2) // rate - tail_cycles(rate)
    slower = " Try --samples-per-cycle 1, or" if rate > bench.clock_divider else ""
    raise InputError(
        f"The kernel takes {longest:,} cycles, so a trace needs {window.span:,} samples at {rate} "
        f"a cycle, and the {model.name} scope holds {bench.scope.capacity:,}."
        f"{slower or ' Use a larger scope, or'} capture it in parts, starting with "
        f"'leaklab capture --cycles 0:{fitting}'."
    )


def restore_window(
    bench: Bench, pilots: Sequence[Job], request: WindowRequest, window: CaptureWindow
) -> None:
    longest, _ = _measure(bench, pilots, window.samples_per_cycle, request)
    # A device with random delays never repeats its longest run.
    shorter, longer = sorted((longest, window.kernel_cycles))
    if longer > shorter * (1 if window.constant_time else _HEADROOM) + 1:
        raise InputError(
            f"The set-up has changed: the kernel took {window.kernel_cycles:,} cycles, and now "
            f"takes {longest:,}. Restore the firmware, or start another set."
        )


def choose_gain(bench: Bench, pilots: Sequence[Job], window: CaptureWindow) -> float:
    lowest, highest = bench.scope.model.gains
    middle, gain = 1 << bench.scope.model.bits - 1, _FIRST_GAIN
    for _ in range(_GAIN_STEPS):
        bench.set_gain(gain)
        captured = [bench.capture(job, window) for job in pilots[:_GAIN_TRACES]]
        codes = np.concatenate([traces.samples[traces.samples > 0] for traces in captured]).astype(
            int
        )
        swing = max(1, np.abs(codes - middle).max(initial=0)) / middle
        if any(traces.clipped.any() for traces in captured):
            better = gain - _CLIPPED_STEP
        elif _GOOD_SWINGS[0] <= swing <= _GOOD_SWINGS[1]:
            break
        else:
            better = gain + 20 * math.log10(_WANTED_SWING / swing)
        if gain == (gain := round(min(max(better, lowest), highest), 1)):
            break
    bench.set_gain(gain)
    return gain


def choose_batch(bench: Bench, window: CaptureWindow, wanted: int | None) -> int:
    # Where the length varies, a short run's successor would trigger within its segment.
    segments = bench.scope.most_segments(window.span) if window.constant_time else 1
    most = min(segments, bench.driver.most_traces)
    if wanted is not None and wanted > most:
        raise InputError(f"--batch can be at most {most} with this scope, target and kernel.")
    return wanted or most


def _measure(
    bench: Bench, pilots: Sequence[Job], rate: int, request: WindowRequest
) -> tuple[int, bool]:
    """The longest run in cycles, and whether all took as long."""
    bench.start(rate)
    acquisitions = [bench.acquire(job, CaptureWindow(rate, 1, ((0, 1),))) for job in pilots]
    high = np.array([acquisition.trigger_samples for acquisition, _ in acquisitions])
    counts = [
        response.counted_cycles
        for _, response in acquisitions
        if response.counted_cycles is not None
    ]
    if not counts:
        longest, is_constant = max(1, round(high.max() / rate)), bool(np.ptp(high) <= rate)
        if any(acquisition.is_retriggered for acquisition, _ in acquisitions):
            # The scope's count leaves out the gaps, and no one pulse is longer than it.
            longest += _last_rise(bench, pilots[:_EDGE_TRACES], rate)
        return longest, is_constant

    counted = np.concatenate(counts)
    extra = rate * counted - high
    usual = int(np.median(extra))
    # The scope samples the trigger, so its count may be off by one. Further off is a stray edge.
    if len(near := extra[np.abs(extra - usual) <= 1]) < len(extra) * 3 // 4:
        raise LeaklabError(
            "The scope and the firmware disagree about how long the kernel runs. Check that the "
            "trigger reaches IO4, and that the target takes its clock from the scope."
        )
    extra_cycles, is_constant = round(usual / rate), not np.ptp(counted)
    longest = int(counted.max()) - extra_cycles
    if is_constant and request.simulated_cycles is not None:
        if abs(longest - request.simulated_cycles) <= 1:
            longest, extra_cycles = (
                request.simulated_cycles,
                int(counted[0]) - request.simulated_cycles,
            )
        elif request.must_match:
            raise LeaklabError(
                f"The trigger is high for {longest:,} cycles, and in a simulation for "
                f"{request.simulated_cycles:,}. Check that it reaches IO4, that the target takes "
                "its clock from the scope, and that the bitstream is from this version of leaklab."
            )
    bench.timing = TriggerTiming(extra_cycles, range(int(near.min()), int(near.max()) + 1))
    return longest, is_constant


def _last_rise(bench: Bench, pilots: Sequence[Job], rate: int) -> int:
    """A cycle by which a device that pulses its trigger several times has begun the last pulse."""

    def is_past(cycle: int) -> bool:
        window = CaptureWindow(rate, 1, ((cycle, cycle + 1),))
        return not any(bench.acquire(job, window)[0].is_retriggered for job in pilots)

    ends = (1 << bits for bits in range(_LONGEST_GAP_BITS))
    if (end := next(filter(is_past, ends), None)) is None:
        raise LeaklabError(f"The trigger never stops pulsing. {REMEDIES[FailureKind.TRIGGER]}")
    return bisect.bisect_left(range(end), True, end // 2, key=is_past) + stored_samples(1) // rate


def _window(
    longest: int, is_constant: bool, rate: int, request: WindowRequest
) -> tuple[CaptureWindow, list[str]]:
    cautions, end = [], longest if is_constant else math.ceil(longest * _HEADROOM)
    cycles = np.arange(end)
    if not is_constant:
        cautions.append("The kernel's length varies, so traces may drift apart as they go on.")
    if request.tested is not None and len(request.tested) != request.simulated_cycles:
        if is_constant and longest == request.simulated_cycles:
            cycles = request.tested
            cautions.append(
                f"Only the {len(cycles):,} of {longest:,} cycles between the markers were captured."
            )
        else:
            cautions.append("The markers were ignored, since the timing is not the simulation's.")
    if request.cycles:
        (start, stop), whole = request.cycles, len(cycles)
        if request.simulated_cycles is None and stop:  # a device's trigger may be a mere pulse
            cycles = np.arange(stop)
        cycles = cycles[start:stop]
        if not len(cycles):
            raise InputError(f"--cycles starts after the kernel's end. Stay within 0:{whole}.")
        if start or len(cycles) < whole:
            cautions.append(
                f"Only cycles {start}:{start + len(cycles)} of {whole:,} were captured. A verdict "
                "says nothing about the others."
            )
    # With the masks off the firmware's own work leaks too, so the control would not notice.
    if request.delay > TAIL_SAMPLES:
        cautions.append(
            f"--delay {request.delay} is more than a scope lags, so traces may miss the kernel's "
            f"first {min(longest, request.delay // rate):,} cycles and show the firmware after it."
        )
    if cycles[-1] == end - 1:
        cycles = np.append(cycles, end + np.arange(tail_cycles(rate)))
    return CaptureWindow(rate, longest, ranges_of(cycles), request.delay, is_constant), cautions
