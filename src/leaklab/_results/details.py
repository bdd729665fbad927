"""What a result carries for its report alone. None of it is in the JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True, eq=False)
class CodeMap:
    """Which instruction each sample belongs to. If timing varies, in one example."""

    steps: NDArray[np.int32]
    """For each sample, an index into the four tuples."""
    pcs: tuple[int, ...]
    instructions: tuple[str, ...]
    sources: tuple[str, ...]
    """Each is `file:line`."""
    functions: tuple[str, ...]
    lines: Mapping[str, str]
    """The text at each of those lines, and at their neighbours."""
    digests: Mapping[str, str] = field(default_factory=dict)
    """Of each of those files, which tells its versions apart."""


@dataclass(frozen=True, kw_only=True, eq=False)
class PairMap:
    """The bivariate test. A cell has the largest |t| of its pairs."""

    values: NDArray[np.float32]
    """(distances from 1, the later sample)"""
    samples_per_cell: int
    distances_per_cell: int


@dataclass(frozen=True, kw_only=True, eq=False)
class CorrelationCurves:
    """CPA against time. A point has the largest |correlation| of its samples, models and pairs."""

    best: NDArray[np.float32]
    """(parts, points): of each part's best guess."""
    others: NDArray[np.float32]
    """Likewise, the envelope of its other guesses."""
    samples_per_point: int


@dataclass(frozen=True, kw_only=True)
class Platform:
    """What a build ran on."""

    build_description: str
    model_description: str
    luts: int | None
    flip_flops: int | None
    base_luts: int
    """Those of unmodified Ibex."""
    area_method: str
    manifest: str | None = None
    """Where the kernel's lay, which tells it from another of the same name."""
    call: tuple[str, ...] = ()
    """The entry and each argument, in words that tell one call of a kernel from another."""
    held: tuple[str, ...] = ()
    """The inputs that the verdict covers at one value only."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """How a result came about."""

    command: str
    """As it was typed, or as a call in Python."""
    date: str
    versions: Mapping[str, str]
    facts: Mapping[str, str]
    """Of stored traces: their hashes, and what their files say of them."""
