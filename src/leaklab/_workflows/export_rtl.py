"""`leaklab export-rtl`."""

from os import PathLike
from pathlib import Path

from leaklab._cache import package_path
from leaklab._outputs import write_export
from leaklab._results.hardware import ExportResult
from leaklab.core.configs import CORES
from leaklab.core.export import FILE_LIST, TOP, exported_files

_SOFTWARE = ("sec.h", "sec.inc")


def export_rtl(core: str, output: str | PathLike[str]) -> ExportResult:
    """Writes a core's SystemVerilog, a file list and the licence notices, for use without the lab.

    An extended core comes with the assembler macros and the C header, in `software/`.

    Args:
        core: `base`, `area`, `latency` or `isolated`.
        output: A folder, which is made if need be. No file in it is ever changed.

    Raises:
        InputError: The core is unknown, or the folder cannot take the files.
    """
    files = exported_files(CORES.find(core))
    if CORES[core].extended:
        for name in _SOFTWARE:
            files[f"software/{name}"] = package_path("kernels", "include", name).read_bytes()

    folder = Path(output)
    write_export(folder, files)
    return ExportResult(
        core=core, folder=folder, top=TOP, file_list=folder / FILE_LIST, files=tuple(sorted(files))
    )
