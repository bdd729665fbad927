"""The leakage models. A new one is a module here that defines `MODEL`."""

import importlib
import pkgutil
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from leaklab._errors import InputError, unknown_name
from leaklab.core.configs import BASE
from leaklab.kernels.kernel import Kernel
from leaklab.sim.probes import LeakageModel

DEFAULT_MODEL = "datapath"

_MAX_WEIGHT = 16
_MAX_NOISE = 1_000_000


@cache
def all_models() -> dict[str, LeakageModel]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    models = (importlib.import_module(f"{__name__}.{name}").MODEL for name in names)
    return {model.name: model for model in sorted(models, key=lambda one: len(one.probes(BASE)))}


def model_for(kernel: Kernel, name: str | None) -> str:
    """What a kernel must withstand, unless the user names another model."""
    return name or kernel.model or DEFAULT_MODEL


def find_model(
    name: str, weights: Mapping[str, int] | None = None, noise: float = 0.0
) -> LeakageModel:
    if name not in all_models():
        raise unknown_name("model", name, all_models())
    model = all_models()[name]
    if not 0 <= noise <= _MAX_NOISE:
        raise InputError(f"--noise must be from 0 to {_MAX_NOISE:,} bit flips, not {noise}.")
    groups = {probe.group.value: probe.group for probe in model.probes(BASE)}
    chosen = []
    for group, weight in sorted((weights or {}).items()):
        if group not in groups:
            raise unknown_name(f"probe group of the {name} model", group, groups)
        if weight not in range(_MAX_WEIGHT + 1):
            raise InputError(
                f"The weight of {group} must be a whole number from 0 to {_MAX_WEIGHT}, not "
                f"{weight}. For a fraction, raise the other groups."
            )
        chosen += [(groups[group], int(weight))] * (weight != 1)
    return replace(model, weights=tuple(chosen), noise=float(noise))
