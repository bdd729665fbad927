"""A Vivado project for a board, and what the open tools say of the design's size and speed."""

import json
import os
import shutil
import tempfile
from collections import Counter
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from leaklab import _tools
from leaklab._cache import cached
from leaklab._errors import ToolError
from leaklab.capture.board_rtl import TOP, board_files, design_key, render, stage_design
from leaklab.capture.boards import FASTEST_CLOCK_HZ, Fpga
from leaklab.core.configs import Core
from leaklab.core.ecp5 import Routed, place_and_route
from leaklab.core.export import FILE_LIST, default_to, exported_files
from leaklab.core.sources import StagedSources
from leaklab.core.yosys import run_yosys, yosys_version

SCRIPT = "build.tcl"
VIVADO_VARIABLE = "LEAKLAB_VIVADO"

# The plainest mapping to LUTs takes a fraction of the time, and is enough to show a fit.
_YOSYS_SCRIPT = """
read_slang -j 1 {flags} --top {top} {files}
synth_xilinx -family xc7 -flatten -top {top} -run :map_luts
abc -lut 6 -script +strash;if
setattr -mod -unset keep_hierarchy
flatten
opt_clean
tee -q -o cells.json stat -json
"""


@dataclass(frozen=True)
class Resources:
    luts: int
    flip_flops: int
    block_rams: float
    """Of 36 kibibits."""
    dsps: int

    def fit(self, fpga: Fpga) -> bool:
        return all(used <= getattr(fpga, name) for name, used in asdict(self).items())


def project_files(fpga: Fpga, core: Core) -> dict[str, bytes]:
    """Contents by relative path."""
    files = {name: content for name, content in exported_files(core).items() if name != "README.md"}
    files |= {name: default_to(core, text.encode()) for name, text in board_files().items()}
    files[FILE_LIST] += "".join(f"{name}\n" for name in board_files()).encode()
    listed = files[FILE_LIST].decode().split()

    def options(prefix: str) -> list[str]:
        return [line.removeprefix(prefix) for line in listed if line.startswith(prefix)]

    script = render(
        SCRIPT,
        fpga=fpga,
        core=core,
        top=TOP,
        files=[line for line in listed if not line.startswith("+")],
        include=options("+incdir+")[0],
        defines=options("+define+"),
    )
    pins = render("pins.xdc", fpga=fpga, period=1e9 / FASTEST_CLOCK_HZ)
    return files | {SCRIPT: script.encode(), "pins.xdc": pins.encode()}


def run_vivado(project: Path, bitstream: Path) -> None:
    vivado = shutil.which(os.environ.get(VIVADO_VARIABLE) or "vivado")
    if vivado is None:
        raise ToolError(
            f"Vivado was not found. Put it on PATH, or set {VIVADO_VARIABLE} to its path. Or take "
            f"{project} to a machine that has it, and run: vivado -mode batch -source {SCRIPT}"
        )
    bitstream.unlink(missing_ok=True)
    done = _tools.attempt([Path(vivado).absolute(), "-mode", "batch", "-source", SCRIPT], project)
    if done.returncode != 0 or not bitstream.is_file():
        errors = [line for line in done.stdout.splitlines() if line.startswith("ERROR")]
        said = "\n".join(errors[:10]) or _tools.complaint(done)
        raise ToolError(f"Vivado made no bitstream. Its log is {project / 'vivado.log'}.\n{said}")


def resources(core: Core) -> Resources:
    """The boards differ in their pins alone, so one synthesis serves all."""

    def build(entry: Path) -> None:
        with tempfile.TemporaryDirectory(dir=entry) as scratch:
            sources = _staged(core, Path(scratch))
            flags, files = " ".join(sources.flags), " ".join(sources.files)
            run_yosys(_YOSYS_SCRIPT.format(flags=flags, top=TOP, files=files), Path(scratch))
            shutil.copy(Path(scratch, "cells.json"), entry)

    key = [design_key(core), yosys_version(), _YOSYS_SCRIPT]
    report = json.loads((cached("board-cells", key, build) / "cells.json").read_text())
    return _count(report["design"]["num_cells_by_type"])


def routed(core: Core, seed: int) -> Routed:
    """On an ECP5, with the clock that Vivado is asked for."""
    megahertz = FASTEST_CLOCK_HZ / 1e6
    return place_and_route(partial(_staged, core), [design_key(core)], TOP, megahertz, seed)


def _staged(core: Core, folder: Path) -> StagedSources:
    sources = stage_design(core, folder)
    # Without the first, Yosys would merge the gates that the RTL marks to be kept.
    flags = "--best-effort-hierarchy", f"-G Variant={core.parameters['Variant']}"
    return replace(sources, flags=(*sources.flags, *flags))


def _count(cells: dict[str, int]) -> Resources:
    flip_flops = ("FDCE", "FDPE", "FDRE", "FDSE")
    known = {"$lut", *flip_flops, "RAMB36E1", "RAMB18E1", "DSP48E1", "CARRY4", "IBUF", "OBUF"}
    if unknown := cells.keys() - known - {"$scopeinfo"}:
        raise ValueError(f"Yosys used cells whose cost is not known: {', '.join(sorted(unknown))}")
    counts = Counter(cells)
    return Resources(
        luts=counts["$lut"],
        flip_flops=sum(counts[kind] for kind in flip_flops),
        block_rams=counts["RAMB36E1"] + counts["RAMB18E1"] / 2,
        dsps=counts["DSP48E1"],
    )
