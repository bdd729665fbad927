"""A kernel as a command's options choose it."""

from collections.abc import Mapping
from os import PathLike

from leaklab._errors import InputError
from leaklab.core.compute.custom import CUSTOM, find_compute
from leaklab.core.compute.table import Compute
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.manifest.kernel import Kernel

KernelName = str | PathLike[str]
Inputs = Mapping[str, bytes | str]


def held_kernel(
    name: KernelName,
    shares: int | None,
    inputs: Inputs | None,
    ext: str | None = None,
    *,
    accepts_draft: bool = False,
) -> Kernel:
    if not isinstance(inputs or {}, Mapping):
        raise InputError('`inputs` maps names to values, as in {"key": "00ff"}.')
    kernel = find_kernel(name, shares, inputs or {}, ext)
    if kernel.unsettled and not accepts_draft:
        raise InputError(f"{kernel.manifest}: {kernel.unsettled} Only run and check take a draft.")
    return kernel.holding(kernel.parse_inputs(inputs or {}))


def chosen_compute(ext: str | None, kernel: KernelName | None) -> Compute | None:
    """For a command about cores alone. A kernel without `ext` means its custom extension."""
    if kernel is not None:
        return find_kernel(kernel, ext=ext or CUSTOM).isa.compute
    if ext == CUSTOM:
        raise InputError("--ext custom is a kernel's own extension. Name the kernel with --kernel.")
    return find_compute(ext)
