"""The quantile functions that every t-test needs, from scipy."""

import sys
import threading
from contextlib import suppress
from importlib import import_module, util
from types import ModuleType

_PACKAGE = "scipy.special"


def _compiled_functions() -> ModuleType:
    """Without the package's `__init__`, which takes longer than the whole test of a gadget.

    An empty package stands in for it meanwhile, which another thread must not find.
    """
    is_safe = _PACKAGE not in sys.modules and threading.active_count() == 1
    if is_safe and (spec := util.find_spec(_PACKAGE)):
        sys.modules[_PACKAGE] = util.module_from_spec(spec)
        try:
            with suppress(ImportError, AttributeError):  # another layout than today's
                compiled = import_module(f"{_PACKAGE}._ufuncs")
                if compiled.ndtri and compiled.stdtrit:
                    return compiled
        finally:
            del sys.modules[_PACKAGE]
    return import_module(_PACKAGE)


_functions = _compiled_functions()


def normal_quantile(probability: float) -> float:
    return float(_functions.ndtri(probability))


def student_quantile(degrees_of_freedom: float, probability: float) -> float:
    return float(_functions.stdtrit(degrees_of_freedom, probability))
