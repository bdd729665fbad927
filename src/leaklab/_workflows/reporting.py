"""Gives a result the record of how it came about, and writes its report."""

import hashlib
import json
import platform
import shlex
from collections import defaultdict
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, wraps
from importlib import metadata
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import numpy as np
import scipy

from leaklab import _progress
from leaklab._cache import cached
from leaklab._command_line import ARGUMENTS
from leaklab._errors import InputError, ToolError
from leaklab._options import FileName
from leaklab._outputs import can_write_in
from leaklab._read_options import ReadOptions
from leaklab._results.details import Record
from leaklab._results.reportable import Reportable
from leaklab._tools import RISCV_GCC, VERILATOR, Tool
from leaklab.reports.destination import Destination

if TYPE_CHECKING:
    from leaklab._files import TraceSet

_R = TypeVar("_R", bound=Reportable)

_P = ParamSpec("_P")

_CALL = ContextVar[str]("call")
_LONGEST_FACT = 300
_LONGEST_LIST = 16
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def recorded(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Notes how a public function was called, for the record in its result."""

    @wraps(function)
    def with_record(*given: _P.args, **named: _P.kwargs) -> _R:
        parameters = signature(function).parameters
        arguments = dict(zip(parameters, given, strict=False)) | named
        changed = (
            f"{name}={_shown(arguments[name])}"
            for name, parameter in parameters.items()
            if name in arguments and _shown(arguments[name]) != _shown(parameter.default)
        )
        token = _CALL.set(f"leaklab.{function.__name__}({', '.join(changed)})")
        try:
            return function(*given, **named)
        finally:
            _CALL.reset(token)

    return with_record


def _shown(value: object) -> str:
    if isinstance(value, PathLike):
        return repr(str(value))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_shown(item)}" for key, item in value.items()) + "}"
    if isinstance(value, ReadOptions):
        given = (f"{key}={_shown(item)}" for key, item in vars(value).items() if item is not None)
        return f"ReadOptions({', '.join(given)})"
    if getattr(value, "shape", ()):
        return f"<array of shape {tuple(value.shape)}>"  # type: ignore[attr-defined]
    if isinstance(value, list) and len(value) > _LONGEST_LIST:
        return f"<list of {len(value):,}>"
    return getattr(value, "__name__", None) or repr(value)


class Reporting:
    """Made by a `recorded` function before long work, so that a bad path does not waste it."""

    def __init__(self, output: FileName, plot: FileName = None) -> None:
        self.destination = None if output is None else Destination.checked(Path(output))
        self.picture = None if plot is None else _checked_picture(Path(plot))
        typed = ARGUMENTS.get()
        self._command = shlex.join(["leaklab", *typed]) if typed else _CALL.get()
        self._facts: dict[str, str] = {}

    def describe(self, *sets: "TraceSet") -> None:
        """Hashing reads a set again, so only a report gets that."""
        for stored in sets:
            facts = {
                key: value if isinstance(value, str) else json.dumps(value)
                for key, value in stored.provenance.items()
            }
            facts |= _hashes(stored) if self.destination else {}
            prefix = f"{stored.path}: " if len(sets) > 1 else ""
            self._facts |= {prefix + key: text[:_LONGEST_FACT] for key, text in facts.items()}

    def finish(self, result: _R, *, simulates: bool = False) -> _R:
        date = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
        versions = _versions() | (_simulator_versions() if simulates else {})
        record = Record(command=self._command, date=date, versions=versions, facts=self._facts)
        page = self.destination.page if self.destination else None
        result = replace(result, record=record, report=page)
        if self.destination or self.picture:
            from leaklab.reports import writer

            if self.picture:
                writer.write_overview(result, self.picture)
            if self.destination:
                writer.write_new(result, self.destination)
        return result


def _checked_picture(path: Path) -> Path:
    if path.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"End the plot's name, {path}, in one of {', '.join(_PLOT_SUFFIXES)}.")
    if path.is_dir() or not can_write_in(path.parent):
        raise InputError(f"Cannot write a plot to {path}. Choose another place.")
    return path


@cache
def _versions() -> dict[str, str]:
    versions = {"leaklab": metadata.version("leaklab"), "Python": platform.python_version()}
    return versions | {"numpy": np.__version__, "scipy": scipy.__version__}


@cache
def _simulator_versions() -> dict[str, str]:
    from leaklab.core.ibex.sources import IBEX_REVISION
    from leaklab.core.yosys import yosys_version

    def installed(tool: Tool) -> dict[str, str]:
        def ask(entry: Path) -> None:
            (entry / "version").write_text(tool.version())

        try:
            return {tool.name: (cached("version", [tool.identity()], ask) / "version").read_text()}
        except ToolError:
            return {}

    tools = installed(RISCV_GCC) | installed(VERILATOR)
    return {"Ibex": IBEX_REVISION, "Yosys": yosys_version(), **tools}


def _hashes(traces: "TraceSet") -> dict[str, str]:
    """Of the arrays, row by row, so that they do not depend on the file's format."""
    hashes: dict[str, Any] = defaultdict(hashlib.sha256)
    with _progress.task(f"Hashing {traces.path}", len(traces)) as advance:
        for batch in traces.batches():
            values = {**batch.outputs, **batch.inputs}
            arrays = {f"samples ({traces.dtype})": batch.samples, "classes": batch.classes}
            for name, array in (arrays | values).items():
                if array is not None:
                    hashes[name].update(array.tobytes())
            advance(len(batch))
    return {f"SHA-256 of the {name}": digest.hexdigest() for name, digest in hashes.items()}
