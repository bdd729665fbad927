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


MODELS = {
    "ChipWhisperer Lite": ScopeModel("lite", 10, (-6.5, 56), 24_400, 105e6),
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
_RESET_SECONDS = 0.01
# Clipping is found in the samples, on every model.
_HARMLESS_ERRORS = {"", "ADC clipped", "gain too low error"}


class Acquisition(NamedTuple):
    samples: NDArray[np.uint16]
    """(segments, samples): the ADC's codes."""
    trigger_samples: int
    """For how long the trigger was high."""


def stored_samples(wanted: int) -> int:
    return max(_FEWEST_SAMPLES, -(-wanted // _SAMPLE_STEP) * _SAMPLE_STEP)


class Scope:
    def __init__(self, device: Any) -> None:
        """`device` is the library's scope."""
        name = device.get_name() if hasattr(device, "get_name") else "ChipWhisperer Nano"
        if name not in MODELS:
            raise InputError(f"A {name} cannot be used. Attach a Lite, a Pro or a Husky.")
        self._device, self.model, self.serial_number = device, MODELS[name], str(device.sn)
        device.default_setup(verbose=False)
        device.adc.timeout = _TIMEOUT_SECONDS
        self.capacity = min(self.model.samples, int(device.adc.oa.hwMaxSamples))
        self._segment_capacity = 0
        if self.model.is_husky:
            self._segment_capacity = int(device.adc.oa.hwMaxSegmentSamples)
            device.adc.bits_per_sample = self.model.bits
            device.adc.segment_cycle_counter_en = False  # a segment for each trigger
        self._frame = (0, 0, 1)

    def most_segments(self, samples: int) -> int:
        return max(1, self._segment_capacity // stored_samples(samples))

    def set_clock(self, hertz: float, multiplier: int) -> float:
        """Returns the frequency that it could make. The library only logs a failure."""
        clock = self._device.clock
        # The ADC's clock is never too fast on the way.
        self._multiply(1)
        clock.clkgen_freq = hertz
        self._multiply(multiplier)
        if not self.model.is_husky:  # it would reset the PLL that the library has just put in phase
            clock.reset_adc()
        for _ in range(_LOCK_TRIES):
            made = float(clock.clkgen_freq)
            if clock.adc_locked and abs(made / hertz - 1) < _CLOCK_TOLERANCE:
                return made
            time.sleep(_LOCK_SECONDS)
        raise ToolError(
            f"The scope cannot lock to {hertz / 1e6:g} MHz with its ADC at {multiplier} times "
            "that. Choose another --clock or --samples-per-cycle."
        )

    def set_gain(self, decibels: float) -> None:
        lowest, highest = self.model.gains
        if not lowest <= decibels <= highest:
            raise InputError(f"--gain must be from {lowest:g} to {highest:g} dB on this scope.")
        self._device.gain.db = decibels

    def pulse_low(self, pin: str) -> None:
        """`pin` is `tio3` or `nrst`."""
        setattr(self._device.io, pin, False)
        time.sleep(_RESET_SECONDS)
        setattr(self._device.io, pin, True if pin == "tio3" else None)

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
        if self.model.is_husky:
            errors = {error.strip() for error in (device.adc.errors or "").split(",")}
            if errors := errors - _HARMLESS_ERRORS:
                raise AttemptError(
                    FailureKind.SCOPE, f"the scope reported {', '.join(sorted(errors))}"
                )
        codes = np.asarray(device.get_last_trace(as_int=True))
        if codes.shape != (samples * segments,):
            raise AttemptError(FailureKind.SCOPE, f"the scope gave {codes.size:,} samples")
        return Acquisition(
            codes.astype(np.uint16).reshape(segments, samples), int(device.adc.trig_count)
        )

    def _multiply(self, multiplier: int) -> None:
        if self.model.is_husky:
            self._device.clock.adc_mul = multiplier
        else:
            self._device.clock.adc_src = f"clkgen_x{multiplier}"
