"""One module for each format, found by its FORMAT. Each loads its library only when used."""

import importlib
import pkgutil
from functools import cache

from leaklab._files.contents import Format


@cache
def by_suffix() -> dict[str, Format]:
    modules = (f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__))
    found: list[Format] = [importlib.import_module(module).FORMAT for module in modules]
    return {suffix: known for known in found for suffix in known.suffixes}
