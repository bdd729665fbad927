"""The options of a t-test."""

from dataclasses import dataclass
from pathlib import Path

from leaklab._errors import InputError
from leaklab._options import FileName, whole_number
from leaklab._outputs import require_folder
from leaklab.tvla.battery import HIGHEST_ORDER, Battery
from leaklab.tvla.checkpoints import Checkpoints

DESIGNS = ("fixed-vs-random", "fixed-vs-fixed", "fixed-vs-random-key")

_MAX_WINDOW = 100_000
# A processor handles shares in different cycles, so a higher order means little without pairs.
_DEFAULT_WINDOW = 32


@dataclass(frozen=True, kw_only=True)
class TTestOptions:
    """For a source that makes new traces. They are as `check` takes them, and not yet checked."""

    traces: int | float | str | None = None
    order: int = 1
    window: int | None = None
    chi_squared: bool = False
    design: str = DESIGNS[0]
    specific: str | None = None
    fixed_inputs: int = 4
    stop_early: bool = False
    seed: int = 0
    jobs: int | None = None
    checkpoint: FileName = None

    def battery(self) -> Battery:
        default = 0 if self.order == 1 else _DEFAULT_WINDOW
        return battery_of(
            self.order, default if self.window is None else self.window, self.chi_squared
        )

    def checkpoints(self) -> Checkpoints | None:
        if self.checkpoint is None:
            return None
        require_folder(Path(self.checkpoint))
        return Checkpoints(Path(self.checkpoint))


def battery_of(order: int, window: int, chi_squared: bool) -> Battery:
    order = whole_number("--order", order, 1, HIGHEST_ORDER)
    window = whole_number("--window", window, 0, _MAX_WINDOW)
    if window and order == 1:
        raise InputError("--window tests pairs of samples at second order. Add --order 2.")
    return Battery(order, window, bool(chi_squared))
