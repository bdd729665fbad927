"""Results as text for a terminal or a log. Each module here registers some with `render`."""

import importlib
import pkgutil

from leaklab.reports.terminal.text import render

__all__ = ["render"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
