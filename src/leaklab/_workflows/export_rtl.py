"""`leaklab export-rtl`."""

from os import PathLike
from pathlib import Path

from leaklab._cache import package_path
from leaklab._outputs import write_export
from leaklab._results.hardware import ExportResult
from leaklab.core.configs import CORES
from leaklab.core.export import FILE_LIST, TOP, exported_files
from leaklab.kernels.compile.compute_macros import HEADER, header_of
from leaklab.kernels.manifest.selection import KernelName, chosen_compute

_SOFTWARE = {"sec": ("sec.h", "sec.inc"), "fence": ("fence.h", "fence.inc")}


def export_rtl(
    core: str,
    output: str | PathLike[str],
    *,
    ext: str | None = None,
    kernel: KernelName | None = None,
) -> ExportResult:
    """Writes a core's SystemVerilog, a file list and the licence notices, for use without the lab.

    An extended core comes with the assembler macros and the C header, in `software/`.

    Args:
        core: `base`, `area`, `latency`, `isolated` or `fence`.
        output: A folder, which is made if need be. No file in it is ever changed.
        ext: A compute extension for it, as for `check`.
        kernel: Whose extension `custom` is.

    Raises:
        InputError: The core is unknown, or the folder cannot take the files.
    """
    chosen = CORES.find(core).computing(chosen_compute(ext, kernel))
    files = exported_files(chosen)
    if chosen.isa.compute:
        files["software/ext.h"] = package_path("kernels", "include", "ext.h").read_bytes()
        files[f"software/{HEADER}"] = header_of(chosen.isa.compute).encode()
    for extension in chosen.extensions:
        for name in _SOFTWARE.get(extension, ()):
            files[f"software/{name}"] = package_path("kernels", "include", name).read_bytes()

    folder = Path(output)
    write_export(folder, files)
    return ExportResult(
        core=chosen.label,
        folder=folder,
        top=TOP,
        file_list=folder / FILE_LIST,
        files=tuple(sorted(files)),
    )
