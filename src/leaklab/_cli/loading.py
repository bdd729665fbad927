"""Loads a command's modules quickly, since a check of a gadget takes less time than they do."""

import dataclasses
import gc
import marshal
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from types import CodeType
from typing import Any

import leaklab
from leaklab import _cache
from leaklab._command_line import FUNCTIONS
from leaklab._outputs import replacing

_SETTINGS = {
    # It would read the metadata of every installed package.
    "PYDANTIC_DISABLE_PLUGINS": "__all__",
    # Idle threads spin for 2^this cycles, by default 2^26, and they are idle from the start.
    "OPENBLAS_THREAD_TIMEOUT": "20",
}


@contextmanager
def own_process() -> Iterator[None]:
    """Modules are never garbage, so the collector waits for `load`, and skips them at the exit."""
    os.environ.update(_SETTINGS | os.environ)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()


def load(command: str) -> None:
    folder = _cache.directory() / "bytecode" / MAGIC_NUMBER.hex()
    with kept_methods(folder / command):
        getattr(leaklab, FUNCTIONS.get(command, command.replace("-", "_")))
    gc.freeze()
    gc.enable()


@contextmanager
def kept_methods(path: Path) -> Iterator[None]:
    """What `__pycache__` is to a module, for the methods that `dataclasses` generates.

    Each is found by its whole source text, so none can be stale.
    """
    kept: dict[str, CodeType] = {}
    used: dict[str, CodeType] = {}
    with suppress(OSError, EOFError, ValueError, TypeError):
        kept.update(marshal.loads(path.read_bytes()))

    def run(source: str, *scopes: Any) -> None:
        used[source] = kept.get(source) or compile(source, "<string>", "exec")
        exec(used[source], *scopes)

    vars(dataclasses)["exec"] = run
    try:
        yield
    finally:
        del vars(dataclasses)["exec"]
    if used.keys() - kept.keys():
        with suppress(OSError), replacing(path) as partial:
            partial.write_bytes(marshal.dumps(used))
