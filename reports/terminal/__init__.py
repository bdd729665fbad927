"""Results as text for a terminal or a log. Each module here registers some with `text.render`."""

import importlib
import pkgutil
from collections.abc import Callable

from leaklab.reports.terminal import text


def _renderer_of(result: object) -> Callable[[object], str]:
    """Loads modules until one knows the result, first the one named as the result's own is."""
    home = type(result).__module__.rpartition(".")[2]
    names = (module.name for module in pkgutil.iter_modules(__path__))
    for name in sorted(names, key=lambda name: name != home):
        if type(result) not in text.render.registry:
            importlib.import_module(f"{__name__}.{name}")
    return text.render.dispatch(type(result))


def has_text(result: object) -> bool:
    return _renderer_of(result) is not text.render.dispatch(object)


def render(result: object) -> str:
    return _renderer_of(result)(result)
