"""Keeps finished measurements in out/results, so that a stopped script goes on where it was."""

import inspect
import json
import os
import subprocess
from collections.abc import Callable, Iterator
from functools import cache, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

from tables import ROOT

import leaklab
from leaklab._cache import digest
from leaklab._outputs import replacing
from leaklab._tools import RISCV_GCC

P, Kept = ParamSpec("P"), TypeVar("Kept")

# Besides the package itself, these can change a measurement.
_INPUTS = ("examples", "tests/support", "tests/hardware/rig")


def _contents(top: Path) -> Iterator[str | bytes]:
    for parent, _, names in sorted(os.walk(top, followlinks=True)):
        if "__pycache__" not in parent:
            for path in sorted(Path(parent, name) for name in names):
                yield from (str(path.relative_to(top)), path.read_bytes())


@cache
def folder() -> Path:
    """It is another after any change to the product, its pins or the compiler."""
    tops = [Path(leaklab.__file__).parent, *(ROOT / name for name in _INPUTS)]
    parts = [part for top in tops for part in _contents(top)]
    parts += [(ROOT / "requirements.lock").read_bytes()]
    parts += [subprocess.check_output([RISCV_GCC.find(), "--version"])]
    return ROOT / "out" / "results" / digest(parts)[:16]


def kept(measure: Callable[P, Kept]) -> Callable[P, Kept]:
    """Calls it once for each set of arguments, until the product or the function's file changes.

    It must return JSON values, or a named tuple of them.
    """
    source = Path(inspect.getfile(measure)).read_bytes()
    kind = measure.__annotations__["return"]

    @wraps(measure)
    def recall(*arguments: P.args, **options: P.kwargs) -> Kept:
        key = digest([source, repr(arguments), repr(sorted(options.items()))])
        path = folder() / f"{measure.__name__}-{key[:16]}.json"
        if not path.exists():
            with leaklab.show_progress():
                text = json.dumps(measure(*arguments, **options))
            with replacing(path) as partial:
                partial.write_text(text)
        value = json.loads(path.read_text())
        return kind(*value) if hasattr(kind, "_fields") else value

    return recall
