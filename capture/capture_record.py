"""What a captured set says about itself, and whether a set-up may add to it."""

from collections.abc import Mapping
from typing import Any, Literal

import pydantic

from leaklab._errors import InputError
from leaklab._files import GrowingSet
from leaklab._results.boards import CaptureControl
from leaklab.capture.boards import VIRTUAL
from leaklab.capture.rig import Rig
from leaklab.capture.window import CaptureWindow
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.tvla.design import FixedVersusRandom


class CaptureRecord(pydantic.BaseModel):
    """What was found on the board. It is the provenance's `capture`."""

    version: Literal[1] = 1
    planned_traces: int = 0
    window: CaptureWindow
    clock: float
    gain: float
    batch: int = 1
    control: CaptureControl | None = None
    cautions: list[str]
    failures: dict[str, int] = {}
    clipped_traces: int = 0
    cut_traces: int = 0

    @staticmethod
    def of(provenance: Mapping[str, Any]) -> "CaptureRecord | None":
        try:
            return CaptureRecord.model_validate(provenance.get("capture"))
        except pydantic.ValidationError:
            return None

    def all_cautions(self) -> list[str]:
        """For every result on the set."""
        cautions = list(self.cautions)
        if self.clipped_traces:
            cautions.append(
                f"The ADC's range ran out in {_traces(self.clipped_traces)} at "
                f"{self.gain:g} dB. Clipping can hide a leak or make one: capture with a lower "
                "--gain."
            )
        if self.cut_traces:
            cautions.append(f"The kernel ran past the end of {_traces(self.cut_traces)}.")
        return cautions


def set_up_of(rig: Rig, design: FixedVersusRandom, name: str, masked: bool) -> dict[str, Any]:
    """What was asked for. None stands for an option that was left to the lab."""
    return {
        "origin": "simulated" if rig.board == VIRTUAL else "measured",
        "kernel": rig.kernel.name,
        "shares": rig.kernel.shares,
        "board": rig.board,
        **rig.identity,
        "protocol": rig.driver.protocol,
        "seed": design.seed,
        "fixed_inputs": design.fixed_inputs,
        "design": name,
        "inputs": _as_given(rig.kernel),
        "masked": masked,
        "clock": rig.clock_hz / 1e6,
        "gain": rig.setup.gain,
        "samples_per_cycle": rig.setup.samples_per_cycle,
        "cycles": rig.request.cycles and list(rig.request.cycles),
        "delay": rig.setup.delay,
        "batch": rig.setup.batch,
    }


def require_same_set_up(stored: GrowingSet, set_up: Mapping[str, Any]) -> None:
    changes = [
        f"{name} was {_shown(stored.provenance.get(name))} and is {_shown(value)}"
        for name, value in set_up.items()
        if stored.provenance.get(name) != value
    ]
    if stored.traces and changes:
        raise InputError(
            f"The set-up has changed since {stored.path} was begun: {'; '.join(changes)}. Restore "
            "it, or write to another place."
        )


def _as_given(kernel: Kernel) -> dict[str, str]:
    """With these for `--input`, the kernel loads the same again."""
    lengths = {
        argument.name: f"length:{argument.size}"
        for argument in kernel.inputs
        if argument.lengths is not None
    }
    chosen = (argument for argument in kernel.inputs if argument.has_value)
    return lengths | {
        argument.name: argument.held.hex() for argument in chosen if argument.held is not None
    }


def _traces(count: int) -> str:
    return "1 trace" if count == 1 else f"{count:,} traces"


def _shown(value: object) -> str:
    if value is None:
        return "not given"
    return f"{value[:12]}..." if isinstance(value, str) and len(value) == 64 else str(value)
