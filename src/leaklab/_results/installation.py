"""Results of the commands that describe the installation."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from leaklab._results.base import Result


@dataclass(frozen=True, kw_only=True)
class KernelInfo(Result):
    name: str
    description: str
    shares: int
    supported_shares: tuple[int, ...]
    inputs: Mapping[str, int]
    """Name to bytes."""
    outputs: Mapping[str, int]
    manifest: Path


@dataclass(frozen=True, kw_only=True)
class Catalogue(Result):
    kernels: tuple[KernelInfo, ...]
    modules: Mapping[str, str]
    """The stand-alone RTL that ships."""
    builds: Mapping[str, str]
    """Name to description."""
    cores: Mapping[str, str]
    """Those that `--core` takes by name."""
    models: Mapping[str, str]
    engines: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class ToolStatus(Result):
    name: str
    needed_for: str
    ok: bool
    version: str | None
    path: Path | None
    remedy: str | None


@dataclass(frozen=True, kw_only=True)
class BoardStep(Result):
    name: str
    ok: bool
    finding: str
    """What was found, or what is wrong and its remedy."""


@dataclass(frozen=True, kw_only=True)
class Diagnosis(Result):
    ok: bool
    tools: tuple[ToolStatus, ...]
    vector_path: str
    cache: Path
    board: str | None = None
    steps: tuple[BoardStep, ...] = ()
    """Those on the board, up to the first that failed."""
