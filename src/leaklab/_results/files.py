"""Results of the commands that describe and convert stored sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leaklab._results.base import Result


@dataclass(frozen=True, kw_only=True)
class SetInfo(Result):
    path: Path
    format: str
    traces: int
    samples: int
    dtype: str
    origin: str
    """Simulated, measured or unknown, in lower case."""
    provenance: Mapping[str, Any]
    inputs: Mapping[str, int]
    """Name to bytes per trace."""
    outputs: Mapping[str, int]
    classes: tuple[int, ...]
    """How many traces each class has, the random class first. Empty if there are no classes."""
    sample_range: tuple[float, float] | None
    """The lowest and the highest sample, if the set was verified."""
    notes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ConvertResult(Result):
    source: Path
    path: Path
    format: str
    traces: int
    samples: int
    origin: str
    side_files: tuple[Path, ...]
    """Where inputs, outputs and classes went, if the format holds only samples."""
    notes: tuple[str, ...]
