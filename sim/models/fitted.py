"""The file of weights that `leaklab fit` writes and `check --fit` reads."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import tomli_w
from pydantic import Field

from leaklab._errors import InputError, unknown_name
from leaklab._outputs import write_text
from leaklab._toml import Table, read_table
from leaklab.core.signals import Group
from leaklab.sim.models import MAX_WEIGHT, find_model
from leaklab.sim.probes import LeakageModel


class _Fit(Table):
    source: str = ""
    weights: Annotated[dict[str, Annotated[int, Field(ge=0, le=MAX_WEIGHT)]], Field(min_length=1)]


def write_fit(path: Path, source: str, weights: Mapping[str, int]) -> None:
    write_text(path, tomli_w.dumps(_Fit(source=source, weights=dict(weights)).model_dump()))


def with_fit(model: LeakageModel, path: Path) -> LeakageModel:
    """No weight is zero, whatever the file says, and a group that it lacks gets its largest."""
    if model.weights:
        raise InputError("--fit gives all the weights. Leave out --weight.")
    weights, known = read_table(path, _Fit).weights, [group.value for group in Group]
    for name in weights.keys() - known:
        raise unknown_name(f"probe group in {path}", name, known)
    largest = max(weights.values())
    chosen = {group.value: max(1, weights.get(group.value, largest)) for group in model.groups}
    unequal = find_model(model.name, chosen).weights
    return replace(model, weights=unequal, is_fitted=bool(unequal))
