"""What the commands return. `to_json()` gives the document that `--json` prints."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

JSON_VERSION = 1

# JSON has no infinity. |t| is infinite where both classes are constant and differ.
_INFINITE_T = 1e9


class Verdict(StrEnum):
    LEAK = "leak"
    NO_LEAK_DETECTED = "no-leak-detected"
    INVALID = "invalid"


@dataclass(frozen=True, kw_only=True)
class _Result:
    def to_json(self) -> dict[str, Any]:
        """The fields as plain dicts, lists, strings and finite numbers, without the arrays."""
        return {"json_version": JSON_VERSION, **_plain(self)}


def _plain(value: object) -> Any:
    match value:
        case _Result():
            members = {one.name: getattr(value, one.name) for one in fields(value)}
            return {k: _plain(v) for k, v in members.items() if not isinstance(v, np.ndarray)}
        case Mapping():
            return {key: _plain(member) for key, member in value.items()}
        case list() | tuple():
            return [_plain(member) for member in value]
        case bytes():
            return value.hex()
        case Path() | Verdict():
            return str(value)
        case float() if math.isinf(value):
            return math.copysign(_INFINITE_T, value)
    return value


@dataclass(frozen=True, kw_only=True)
class Leak(_Result):
    """One instruction and signal that leak, at the cycle where they leak most."""

    cycle: int
    """Counted from the trigger, so it is also the sample."""
    pc: int
    source: str
    """`file:line`."""
    signal: str
    instruction: str
    t: float | None
    """None for the signal `timing`, which is found in the code and not in the traces."""
    repeats: int
    """In how many cycles this instruction leaks, as in a loop."""


@dataclass(frozen=True, kw_only=True)
class Control(_Result):
    verdict: Verdict
    traces: int
    max_t: float
    threshold: float


@dataclass(frozen=True, kw_only=True)
class CheckResult(_Result):
    """A first-order, fixed-against-random t-test of one build."""

    verdict: Verdict
    reason: str | None
    """Why the verdict is `invalid`."""
    traces: int
    samples: int
    max_t: float
    threshold: float
    traces_to_detection: int | None
    detectable_effect: float | None
    """The mean difference, in bit flips, that the test finds nine times in ten at any sample."""
    leaking_samples: int
    leaks: tuple[Leak, ...]
    """Strongest first, for at most 200 instructions."""
    constant_time: bool
    reference_checked: bool
    controls: Mapping[str, Control]
    notes: tuple[str, ...]
    kernel: str
    shares: int
    build: str
    core: str
    cycles: int
    code_bytes: int
    elf_sha256: str
    simulated: bool
    engine: str
    model: str
    order: int
    fixed_inputs: int
    seed: int
    t: NDArray[np.float64] = field(repr=False, compare=False)
    """For each sample, the t furthest from zero over the fixed inputs."""


@dataclass(frozen=True, kw_only=True)
class CompareResult(_Result):
    kernel: str
    builds: Mapping[str, CheckResult]
    controls: Mapping[str, CheckResult]
    """Both controls on the plain build, at the full number of traces."""
    report: Path | None

    @property
    def valid(self) -> bool:
        return all(result.verdict is not Verdict.INVALID for result in self.builds.values())


@dataclass(frozen=True, kw_only=True)
class RunResult(_Result):
    outputs: Mapping[str, bytes]
    """Recombined from their shares."""
    cycles: int
    code_bytes: int
    matches_reference: bool | None
    """None if the manifest gives no reference."""
    kernel: str
    build: str
    simulated: bool
    engine: str


@dataclass(frozen=True, kw_only=True)
class SimulateResult(_Result):
    path: Path
    traces: int
    samples: int
    kernel: str
    build: str
    simulated: bool
    engine: str
    model: str
    seed: int
    notes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class KernelInfo(_Result):
    name: str
    description: str
    shares: int
    supported_shares: tuple[int, ...]
    inputs: Mapping[str, int]
    """Name to bytes."""
    outputs: Mapping[str, int]
    manifest: Path


@dataclass(frozen=True, kw_only=True)
class Catalogue(_Result):
    kernels: tuple[KernelInfo, ...]
    builds: Mapping[str, str]
    """Name to description."""
    models: Mapping[str, str]
    engines: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class ToolStatus(_Result):
    name: str
    needed_for: str
    ok: bool
    version: str | None
    path: Path | None
    remedy: str | None


@dataclass(frozen=True, kw_only=True)
class Diagnosis(_Result):
    ok: bool
    tools: tuple[ToolStatus, ...]
    vector_path: str
    cache: Path
