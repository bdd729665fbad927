"""The leakage models. A new one is a module here that defines `MODEL`."""

import importlib
import pkgutil
from functools import cache

from leaklab._errors import unknown_name
from leaklab.sim.probes import LeakageModel


@cache
def all_models() -> dict[str, LeakageModel]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    models = (importlib.import_module(f"{__name__}.{name}").MODEL for name in names)
    return {model.name: model for model in models}


def find_model(name: str) -> LeakageModel:
    if name not in all_models():
        raise unknown_name("model", name, all_models())
    return all_models()[name]
