"""Loads a command's modules quickly, since a check of a gadget takes less time than they do."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

import leaklab
from leaklab._command_line import FUNCTIONS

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
    getattr(leaklab, FUNCTIONS.get(command, command.replace("-", "_")))
    gc.freeze()
    gc.enable()
