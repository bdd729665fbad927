"""`leaklab bitstream`."""

from collections.abc import Iterable
from dataclasses import asdict, fields
from os import PathLike
from pathlib import Path

from leaklab import _progress
from leaklab._outputs import write_export
from leaklab._results.boards import BitstreamResult, FpgaProject
from leaklab.capture.board_rtl import board_cores
from leaklab.capture.boards import find_fpga
from leaklab.capture.fpga import Resources, project_files, resources, run_vivado
from leaklab.kernels.manifest.selection import KernelName, chosen_compute


def bitstream(
    board: str,
    output: str | PathLike[str],
    *,
    cores: str | Iterable[str] | None = None,
    ext: str | None = None,
    kernel: KernelName | None = None,
    sources_only: bool = False,
    estimate: bool = False,
) -> BitstreamResult:
    """Writes a Vivado project for each core on a board, and runs Vivado on it.

    Args:
        board: `cw305`, `cw305-a35` or `cw312-a35`.
        output: Takes the folder `BOARD-CORE` and the file `BOARD-CORE.bit` for each core.
        cores: Their names. The default is every Ibex core.
        ext: A compute extension for each, as for `check`. Its name follows theirs after a `+`.
        kernel: Whose extension `custom` is.
        sources_only: Do not run Vivado.
        estimate: In place of Vivado, let Yosys count what each design needs.

    Raises:
        InputError: A name is unknown, or the folder holds other files of those names.
        ToolError: Vivado is missing or failed. The projects are written all the same.
    """
    fpga = find_fpga(board)
    folders = {
        core: Path(output, fpga.stem(core))
        for core in board_cores(cores, chosen_compute(ext, kernel))
    }
    for core, folder in folders.items():
        write_export(folder, project_files(fpga, core))

    projects = {}
    for core, folder in folders.items():
        made, used = None, None
        if estimate:
            with _progress.task(f"Synthesising the {core.label} core's design with Yosys (once)"):
                used = resources(core)
        elif not sources_only:
            made = folder.with_suffix(".bit")
            with _progress.task(f"Running Vivado in {folder}"):
                run_vivado(folder, made)
        projects[core.label] = FpgaProject(
            folder=folder,
            bitstream=made,
            used=asdict(used) if used else None,
            fits=used.fit(fpga) if used else None,
        )
    available = {resource.name: getattr(fpga, resource.name) for resource in fields(Resources)}
    return BitstreamResult(board=fpga.name, available=available, cores=projects)
