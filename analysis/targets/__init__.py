"""What can be attacked. A module here adds targets by naming them in its `TARGETS` table."""

import importlib
import pkgutil
from collections.abc import Callable

from leaklab._errors import unknown_name
from leaklab.analysis.targets.base import AttackTarget, Values
from leaklab.analysis.targets.custom import Custom, TargetFunction, load_function


def choose_target(name: str | TargetFunction, model: str | None, example: Values) -> AttackTarget:
    """`example` holds the inputs and outputs of a few traces, for a user's function to try."""
    if not isinstance(name, str):
        return Custom(name, model, example)
    if ":" in name or name.endswith(".py"):
        return Custom(load_function(name), model, example)
    known: dict[str, Callable[[str | None], AttackTarget]] = {}
    for module in pkgutil.iter_modules(__path__):
        known.update(getattr(importlib.import_module(f"{__name__}.{module.name}"), "TARGETS", {}))
    if name not in known:
        raise unknown_name("target", name, [*known, "FILE.py:FUNCTION"])
    return known[name](model)
