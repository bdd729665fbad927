"""A leakage-assessment lab for masked software on the Ibex RISC-V core.

The names in `__all__` are the public API. Everything else, subpackages included, is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

from leaklab._errors import InputError, LeaklabError, ToolError
from leaklab._progress import show_progress

if TYPE_CHECKING:
    from leaklab._results import (
        Catalogue,
        CheckResult,
        CompareResult,
        Control,
        Diagnosis,
        KernelInfo,
        Leak,
        RunResult,
        SimulateResult,
        ToolStatus,
        Verdict,
    )
    from leaklab._workflows.catalogue import catalogue
    from leaklab._workflows.check import check
    from leaklab._workflows.compare import compare
    from leaklab._workflows.doctor import doctor
    from leaklab._workflows.run import run
    from leaklab._workflows.simulate import simulate

__all__ = [
    "Catalogue",
    "CheckResult",
    "CompareResult",
    "Control",
    "Diagnosis",
    "InputError",
    "KernelInfo",
    "Leak",
    "LeaklabError",
    "RunResult",
    "SimulateResult",
    "ToolError",
    "ToolStatus",
    "Verdict",
    "catalogue",
    "check",
    "compare",
    "doctor",
    "run",
    "show_progress",
    "simulate",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Loads on first use, so that `leaklab --help` does not wait for numpy."""
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("leaklab")
        if name not in __all__:
            raise AttributeError(f"module 'leaklab' has no attribute '{name}'")
        module = "_results" if name[0].isupper() else f"_workflows.{name}"
        return getattr(importlib.import_module(f"leaklab.{module}"), name)

    def __dir__() -> list[str]:
        return __all__

else:
    __version__: str
