"""A scope that samples a leakage model. It has what we use of the library's `OpenADC`."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab.capture.scope import MODELS
from leaklab.capture.virtual.fault_injector import FaultInjector
from leaklab.capture.virtual.machine import Machine
from leaklab.capture.virtual.uart import VirtualUart

# Each model's name, and the samples that it holds in one trace and in segments.
SCOPES = {
    "husky": ("ChipWhisperer Husky", 131_070, 98_304),
    "pro": ("ChipWhisperer Pro", 96_000, 0),
    "lite": ("ChipWhisperer Lite", 24_400, 0),
}

# At this gain, the ADC's range is so many bit flips either side of the resting level.
_NOMINAL_GAIN, _FULL_SCALE_FLIPS, _RESTING_FLIPS = 25, 200, 30
# A cycle's current starts at the clock edge, and falls to 1/e in this part of the cycle.
_DECAY_CYCLES = 0.5
_GLITCH_CYCLES = 2


class Analogue(NamedTuple):
    noise: float
    """A standard deviation in bit flips."""
    jitter: float
    """Of each trace's sampling instants, as a standard deviation in cycles."""
    seed: tuple[int, ...]


class _Memory(NamedTuple):
    hwMaxSamples: int  # noqa: N815 (the library's names)
    hwMaxSegmentSamples: int  # noqa: N815


@dataclass(slots=True)
class _Adc:
    oa: _Memory
    samples: int = 5000
    offset: int = 0
    segments: int = 1
    timeout: float = 2
    bits_per_sample: int = 10
    segment_cycle_counter_en: bool = False
    trig_count: int = 0
    errors: str | int = 0
    basic_mode: str = "low"
    presamples: int = 0
    decimate: int = 1


@dataclass(slots=True)
class _Trigger:
    triggers: str = "tio4"
    module: str = "basic"


@dataclass(slots=True)
class _Gain:
    db: float = _NOMINAL_GAIN


@dataclass(slots=True)
class _Clock:
    clkgen_freq: float = 7.37e6
    adc_mul: int = 4
    adc_src: str = "clkgen_x4"
    clkgen_src: str = "system"
    clkgen_locked: bool = True
    adc_locked: bool = True


@dataclass(slots=True)
class _Pins:
    _machine: Machine
    tio1: str | None = None
    tio2: str | None = None
    tio4: str | None = None
    hs2: str | None = None
    pdic: bool | None = None
    cdc_settings: int = 1

    def _drive_reset(self, level: bool | None) -> None:
        self._machine.hold_in_reset(level is False)

    tio3 = nrst = property(fset=_drive_reset)

    @property
    def tio_states(self) -> tuple[int, ...]:
        return self._machine.pins()


class VirtualScope:
    sn = "virtual"

    def __init__(
        self,
        machine: Machine,
        model: str,
        analogue: Analogue,
        injector: FaultInjector,
        divider: int = 1,
    ) -> None:
        """The core runs at the scope's clock over `divider`."""
        self._name, *memory = SCOPES[model]
        self._model, self._machine, self._divider = MODELS[self._name], machine, divider
        self._analogue, self._injector = analogue, injector
        self._random = np.random.default_rng(analogue.seed)
        self.adc, self.gain, self.clock = _Adc(_Memory(*memory)), _Gain(), _Clock()
        self.io, self.trigger = _Pins(machine), _Trigger()
        self._uart = VirtualUart(machine, lambda: self.clock.clkgen_freq / divider, injector)
        self._codes = np.zeros(0, np.uint16)

    def get_name(self) -> str:
        return self._name

    def dis(self) -> bool:
        return True

    def _get_usart(self) -> VirtualUart:
        return self._uart

    def _getNAEUSB(self) -> VirtualUart:  # noqa: N802 (the library's name)
        return self._uart

    def arm(self) -> None:
        self._injector.begin_capture()
        adc = self.adc
        most = adc.oa.hwMaxSegmentSamples if adc.segments > 1 else adc.oa.hwMaxSamples
        if adc.samples * adc.segments > most:
            raise ValueError(f"{adc.segments} times {adc.samples} samples do not fit")
        self._machine.record(adc.segments, math.ceil((adc.offset + adc.samples) / self._rate) + 1)

    def capture(self, poll_done: bool = False) -> bool:
        """True on a timeout. Like a real scope, it then still has samples to give."""
        self._uart.settle()
        flips, triggers, high, recorded = self._machine.activity()
        overlapped = recorded < min(triggers, len(flips)) * flips.shape[1]
        if self._injector.fires("missed-trigger") and triggers:
            flips, high, triggers = np.roll(flips, -1, 0), high - high // triggers, triggers - 1
        if self._injector.fires("false-trigger"):
            flips = np.concatenate([np.full_like(flips[:1], _RESTING_FLIPS), flips[:-1]])
            high, triggers = high + _GLITCH_CYCLES, triggers + 1
        self._machine.record(0, 0)
        self._injector.end_capture()

        self._codes, self.adc.trig_count = self._sample(flips).ravel(), high * self._rate
        raised = {
            "slow FIFO underflow": 0 < triggers < len(flips),
            "ADC clipped": self._codes.min() == 0 or self._codes.max() == self._highest_code,
            "segmenting error": overlapped and len(flips) > 1,
        }
        errors = "".join(f"{name}, " for name, is_raised in raised.items() if is_raised)
        self.adc.errors = f"{self.adc.errors or ''}{errors}" or False
        return triggers == 0

    def get_last_trace(self, as_int: bool = False) -> NDArray[Any]:
        return self._codes if as_int else self._codes / (self._highest_code + 1) - 0.5

    @property
    def _rate(self) -> int:
        """Samples per cycle."""
        multiplier = self.clock.adc_mul if self._model.is_husky else int(self.clock.adc_src[-1])
        return multiplier * self._divider

    @property
    def _highest_code(self) -> int:
        return (1 << self._model.bits) - 1

    def _sample(self, flips: NDArray[np.uint16]) -> NDArray[np.uint16]:
        noise, jitter, _ = self._analogue
        instants = (self.adc.offset + np.arange(self.adc.samples) + 0.5) / self._rate
        shifts = self._random.normal(0, jitter, (len(flips), 1))
        phases, cycles = np.modf(np.clip(instants + shifts, 0, flips.shape[1] - 0.5))
        pulses = np.take_along_axis(flips, cycles.astype(np.intp), 1)
        current = self._random.normal(pulses * np.exp(-phases / _DECAY_CYCLES), noise)
        # Across a shunt, more current is a lower voltage.
        level = (_RESTING_FLIPS - current) / _FULL_SCALE_FLIPS
        level *= 10 ** ((self.gain.db - _NOMINAL_GAIN) / 20)
        codes = np.rint((level + 1) * (self._highest_code + 1) / 2).clip(0, self._highest_code)
        return np.asarray(codes, np.uint16)
