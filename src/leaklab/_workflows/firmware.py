"""`leaklab firmware`."""

from os import PathLike

from leaklab._outputs import report_file
from leaklab._results.boards import FirmwareResult
from leaklab.capture import rig
from leaklab.capture.boards import DEMO_SYSTEM, OURS
from leaklab.capture.firmware import build_firmware
from leaklab.kernels.builds import find_build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.selection import Inputs, KernelName, held_kernel
from leaklab.sim.building import build_image


def firmware(
    kernel: KernelName,
    build: str = "plain",
    *,
    output: str | PathLike[str],
    stock: bool = False,
    protocol: str | None = None,
    ext: str | None = None,
    shares: int | None = None,
    inputs: Inputs | None = None,
) -> FirmwareResult:
    """Writes the SimpleSerial firmware for one build of a kernel, as an ELF.

    `acquire` builds and loads it by itself, except on NewAE's `stock` bitstream. `protocol` is
    "2.1", or with `stock` "1.1", unless it is given.

    Raises:
        InputError: An argument is wrong, or the kernel does not fit the board's RAM.
    """
    chosen, system = find_build(build), DEMO_SYSTEM if stock else OURS
    version, path = rig.protocol_named(protocol or system.protocol), report_file(output, ".elf")
    assert path is not None
    loaded = held_kernel(kernel, shares, inputs, ext)
    if stock:
        rig.require_stock_core(chosen, loaded)
    image = build_image(compile_kernel(loaded), chosen, "sliced")
    built = build_firmware(image, system, version)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(built.elf.read_bytes())
    return FirmwareResult(
        path=path,
        kernel=loaded.name,
        build=chosen.name,
        core=image.core.label,
        protocol=version,
        elf_sha256=image.sha256,
        ram_bytes=built.ram_bytes,
        batch=built.job_traces,
    )
