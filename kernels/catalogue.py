"""Finds kernels. A built-in one is a folder with a kernel.toml, under kernels/."""

from os import PathLike
from pathlib import Path

from leaklab._cache import package_path
from leaklab._errors import InputError, suggestion
from leaklab.kernels.kernel import Kernel
from leaklab.kernels.manifest import load_manifest

_MANIFEST = "kernel.toml"


def built_in_manifests() -> dict[str, Path]:
    paths = package_path("kernels").glob(f"*/*/{_MANIFEST}")
    return dict(sorted((path.parent.name, path) for path in paths))


def is_built_in(kernel: Kernel) -> bool:
    return kernel.manifest in built_in_manifests().values()


def find_kernel(name: str | PathLike[str], shares: int | None = None) -> Kernel:
    """`name` is a built-in kernel, a manifest, or a folder with a kernel.toml."""
    built_in = built_in_manifests()
    if isinstance(name, str) and name in built_in:
        # Testing our kernel in place of the user's would give a verdict on the wrong code.
        local = Path(name, _MANIFEST)
        if local.is_file() and not local.samefile(built_in[name]):
            raise InputError(
                f"'{name}' is both a built-in kernel and a folder here. Write ./{name} for yours, "
                "or run from another folder for the built-in one."
            )
        return load_manifest(built_in[name], shares)
    path = Path(name)
    try:
        if path.is_dir():
            return load_manifest(path / _MANIFEST, shares)
        if path.exists():
            return load_manifest(path, shares)
    except OSError as error:
        raise InputError(f"Cannot read the kernel's manifest: {error.strerror}.") from None
    raise InputError(
        f"Unknown kernel '{name}': it is neither built in nor a file."
        f"{suggestion(str(name), built_in)} Give a manifest's path, or see 'leaklab list'."
    )
