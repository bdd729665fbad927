"""A ChipWhisperer Lite, Pro or Husky, which gives a whole capture or none."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError, ToolError
from leaklab.capture.failures import AttemptError, FailureKind


@dataclass(frozen=True)
class ScopeModel:
    name: str
    bits: int
    gains: tuple[float, float]
    """The lowest and the highest, in dB."""
    samples: int
    """The most that the library allows in a trace. A Lite and a Pro report more."""
    fastest_hz: float
    """Of the ADC. The library does not refuse more."""
    is_husky: bool = False
    has_trigger_modules: bool = True


MODELS = {
    "ChipWhisperer Lite": ScopeModel(
        "lite", 10, (-6.5, 56), 24_400, 105e6, has_trigger_modules=False
    ),
    "ChipWhisperer Pro": ScopeModel("pro", 10, (-6.5, 56), 96_000, 105e6),
    "ChipWhisperer Husky": ScopeModel("husky", 12, (-15, 65), 131_070, 200e6, is_husky=True),
    "ChipWhisperer Husky Plus": ScopeModel(
        "husky-plus", 12, (-15, 65), 327_828, 250e6, is_husky=True
    ),
}

# Samples are stored in threes, and a Husky needs a few.
_SAMPLE_STEP, _FEWEST_SAMPLES = 3, 12
# The reply is read first, so by then the trigger has come or never will.
_TIMEOUT_SECONDS = 0.5
_LOCK_TRIES, _LOCK_SECONDS = 20, 0.05
_CLOCK_TOLERANCE = 0.02
_TOO_SOON = "trigger too soon error"
# Clipping is found in the samples, on every model.
_HARMLESS_ERRORS = {"", "ADC clipped", "gain too low error"}


class Acquisition(NamedTuple):
    samples: NDArray[np.uint16]
    """(segments, samples): the ADC's codes."""
    trigger_samples: int
    """For how long the trigger was high, in all its pulses."""
    is_retriggered: bool = False
    """It rose again after the last sample. Only a Husky can tell."""


class Levels(NamedTuple):
    uart: bool
    """IO1, from the target."""
    trigger: bool


def stored_samples(wanted: int) -> int:
    return max(_FEWEST_SAMPLES, -(-wanted // _SAMPLE_STEP) * _SAMPLE_STEP)


class Scope:
    def __init__(self, device: Any) -> None:
        """`device` is the library's scope."""
        name = device.get_name() if hasattr(device, "get_name") else "ChipWhisperer Nano"
        if name not in MODELS:
            raise InputError(f"A {name} cannot be used. Attach a Lite, a Pro or a Husky.")
        self._device, self.model, self.serial_number = device, MODELS[name], str(device.sn)
        self._set_up()
        device.adc.timeout = _TIMEOUT_SECONDS
        self.capacity = min(self.model.samples, int(device.adc.oa.hwMaxSamples))
        self._segment_capacity = 0
        if self.model.is_husky:
            self._segment_capacity = int(device.adc.oa.hwMaxSegmentSamples)
            device.adc.bits_per_sample = self.model.bits
            device.adc.segment_cycle_counter_en = False  # a segment for each trigger
        self._frame = (0, 0, 0)

    def _set_up(self) -> None:
        """In place of the library's `default_setup`, which gives the target a clock of its own
        choice, and fails on a Husky unless an old setuptools is installed."""
        device = self._device
        device.adc.basic_mode, device.trigger.triggers = "rising_edge", "tio4"
        device.io.tio1, device.io.tio2, device.io.tio4 = "serial_rx", "serial_tx", None
        device.io.cdc_settings = 0  # or a terminal program could change the baud rate
        # A scope keeps what another program set.
        device.adc.presamples, device.adc.decimate = 0, 1
        if self.model.has_trigger_modules:
            device.trigger.module = "basic"

    def most_segments(self, samples: int) -> int:
        return max(1, self._segment_capacity // stored_samples(samples))

    def set_clock(self, hertz: float, multiplier: int) -> float:
        """Returns the frequency that it could make. The library only logs a failure."""
        clock, io = self._device.clock, self._device.io
        # A PLL in the target may not recover from another frequency, so it gets none but this.
        if not self._has_clock(hertz, multiplier, 0):
            io.hs2, clock.clkgen_src = None, "system"
            setattr(clock, *self._multiplied(1))  # the ADC's clock is never too fast on the way
            clock.clkgen_freq = hertz
            setattr(clock, *self._multiplied(multiplier))
            time.sleep(_LOCK_SECONDS)
        for _ in range(_LOCK_TRIES):
            if self._has_clock(hertz, multiplier, _CLOCK_TOLERANCE):
                io.hs2 = "clkgen"
                return float(clock.clkgen_freq)
            if not self.model.is_husky:  # that would lose the phase that the library has just set
                reset = clock.reset_adc if clock.clkgen_locked else clock.reset_dcms
                reset()
            time.sleep(_LOCK_SECONDS)
        raise ToolError(
            f"The scope cannot lock to {hertz / 1e6:g} MHz with its ADC at {multiplier} times "
            "that. Plug it in again, or choose another --clock or --samples-per-cycle."
        )

    def _has_clock(self, hertz: float, multiplier: int, tolerance: float) -> bool:
        clock, (name, value) = self._device.clock, self._multiplied(multiplier)
        return bool(
            abs((clock.clkgen_freq or 0) / hertz - 1) <= tolerance
            and (clock.clkgen_src, getattr(clock, name)) == ("system", value)
            and clock.clkgen_locked
            and clock.adc_locked
        )

    def _multiplied(self, multiplier: int) -> tuple[str, int | str]:
        """The clock's setting for the ADC, and its value."""
        if self.model.is_husky:
            return "adc_mul", multiplier
        return "adc_src", f"clkgen_x{multiplier}"

    def set_gain(self, decibels: float) -> None:
        lowest, highest = self.model.gains
        if not lowest <= decibels <= highest:
            raise InputError(f"--gain must be from {lowest:g} to {highest:g} dB on this scope.")
        self._device.gain.db = decibels

    def pulse_low(self, *pins: str, seconds: float = 0.01) -> None:
        """Of `tio3`, `nrst` and `pdic`. The last two are let go: a high PDIC can erase a chip."""
        for pin in pins:
            setattr(self._device.io, pin, False)
        time.sleep(seconds)
        for pin in pins:
            setattr(self._device.io, pin, True if pin == "tio3" else None)

    def levels(self) -> Levels:
        from_target, _, _, trigger = self._device.io.tio_states
        return Levels(bool(from_target), bool(trigger))

    def arm(self, offset: int, samples: int, segments: int) -> None:
        adc, frame = self._device.adc, (offset, stored_samples(samples), segments)
        if frame != self._frame:  # each setting is a USB transfer
            adc.offset, adc.samples = frame[:2]
            if self.model.is_husky:
                adc.segments = segments
            self._frame = frame
        if self.model.is_husky:
            adc.errors = 0  # they are sticky
        self._device.arm()

    def abandon(self) -> None:
        """The library disarms only at the end of a capture."""
        self._device.capture(poll_done=False)

    def collect(self) -> Acquisition:
        device, (_, samples, segments) = self._device, self._frame
        if device.capture(poll_done=self.model.is_husky):  # true on a timeout
            raise AttemptError(FailureKind.TRIGGER, "the scope saw no trigger")
        # With too few triggers for its segments, a Husky returns as if all were well.
        reported = device.adc.errors if self.model.is_husky else None
        errors = {error.strip() for error in (reported or "").split(",")}
        if fatal := errors - _HARMLESS_ERRORS - {_TOO_SOON}:
            raise AttemptError(FailureKind.SCOPE, f"the scope reported {', '.join(sorted(fatal))}")
        codes = np.asarray(device.get_last_trace(as_int=True))
        if codes.shape != (samples * segments,):
            raise AttemptError(FailureKind.SCOPE, f"the scope gave {codes.size:,} samples")
        rows = codes.astype(np.uint16).reshape(segments, samples)
        # A Husky says "too soon" of any edge that it is not waiting for, so also of a late one.
        return Acquisition(rows, int(device.adc.trig_count), _TOO_SOON in errors)
