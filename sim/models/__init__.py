"""The leakage models."""

from collections.abc import Mapping
from dataclasses import replace

from leaklab._errors import InputError, unknown_name
from leaklab._registry import Registry
from leaklab.core.configs import BASE, Core
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.sim.models import datapath, gates, glitch, overwrite, values
from leaklab.sim.probes import LeakageModel
from leaklab.sim.timed.delays import Delays

MODELS = Registry("model", values.MODEL, overwrite.MODEL, datapath.MODEL, gates.MODEL, glitch.MODEL)

MAX_WEIGHT = 16
_MAX_NOISE = 1_000_000


def model_for(kernel: Kernel, name: str | None, core: Core = BASE) -> str:
    """What a kernel must withstand, unless the user names another model."""
    return name or kernel.model or core.default_model


def find_model(
    name: str,
    weights: Mapping[str, int] | None = None,
    noise: float = 0.0,
    delays: str | None = None,
) -> LeakageModel:
    model = MODELS.find(name)
    if not 0 <= noise <= _MAX_NOISE:
        raise InputError(f"--noise must be from 0 to {_MAX_NOISE:,} bit flips, not {noise}.")
    if delays is not None:
        model = replace(model, delays=Delays.parse(delays))
        if not model.glitches:
            raise InputError(f"The {name} model has no gate delays. Add --model glitch.")
    groups = {group.value: group for group in model.groups}
    chosen = []
    for group, weight in sorted((weights or {}).items()):
        if group not in groups:
            raise unknown_name(f"probe group of the {name} model", group, groups)
        if weight not in range(MAX_WEIGHT + 1):
            raise InputError(
                f"The weight of {group} must be a whole number from 0 to {MAX_WEIGHT}, not "
                f"{weight}. For a fraction, raise the other groups."
            )
        if weight != 1:
            chosen.append((groups[group], int(weight)))
    return replace(model, weights=tuple(chosen), noise=float(noise))
