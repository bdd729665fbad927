"""Results of the commands about the cores themselves."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from leaklab._results.base import Result


@dataclass(frozen=True, kw_only=True)
class CoreArea(Result):
    """One bare core on an Artix-7. Ratios are to `base`."""

    luts: int
    flip_flops: int
    dsps: int
    logic_depth: int
    """The most LUTs on a path between flip-flops or ports."""
    lut_ratio: float
    flip_flop_ratio: float
    published_lut_ratio: float | None
    """None for a core that the thesis does not have."""
    published_flip_flop_ratio: float | None


@dataclass(frozen=True, kw_only=True)
class AreaResult(Result):
    cores: Mapping[str, CoreArea]
    """A name that ends in `-class1` is that core without the sec.* loads and stores."""
    yosys_version: str


@dataclass(frozen=True, kw_only=True)
class ExportResult(Result):
    core: str
    folder: Path
    top: str
    file_list: Path
    files: tuple[str, ...]
    """Everything in the export, relative to `folder`."""
