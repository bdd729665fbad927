"""Finds kernels. A built-in one is a folder with a kernel.toml, under kernels/."""

import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from leaklab._cache import package_path
from leaklab._errors import InputError, suggestion
from leaklab.core.compute.custom import NONE
from leaklab.core.modules.elaboration import VERILOG_SUFFIXES
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.manifest.loader import SOURCE_SUFFIXES, load_manifest
from leaklab.kernels.manifest.rtl import Module, is_module, load_module
from leaklab.kernels.manifest.tables import DECRYPT_SUFFIX

_MANIFEST = "kernel.toml"
_HARDWARE = "hardware"
# Parsing every manifest would slow every command, and let one broken manifest stop them all.
_AEAD_TABLE = re.compile(r"^\s*(\[\s*aead\s*\]|aead\s*[.=])", re.MULTILINE)


def built_in_manifests() -> dict[str, Path]:
    """An authenticated cipher's manifest stands under two names: NAME and NAME-decrypt."""
    found = {}
    for path in package_path("kernels").glob(f"*/*/{_MANIFEST}"):
        if path.parent.parent.name == _HARDWARE:
            continue
        found[path.parent.name] = path
        if _AEAD_TABLE.search(path.read_text("utf-8")):
            found[path.parent.name + DECRYPT_SUFFIX] = path
    return dict(sorted(found.items()))


def built_in_modules() -> dict[str, Path]:
    """The manifests of stand-alone RTL."""
    paths = sorted(package_path("kernels", _HARDWARE).glob(f"*/{_MANIFEST}"))
    return {path.parent.name: path for path in paths}


def built_in_kernels() -> list[Kernel]:
    return [
        load_manifest(path, decrypts=name != path.parent.name)
        for name, path in built_in_manifests().items()
    ]


def is_built_in(kernel: Kernel) -> bool:
    return kernel.manifest.parent.parent.parent == package_path("kernels")


def find_kernel(
    name: str | PathLike[str],
    shares: int | None = None,
    inputs: Mapping[str, bytes | str] = {},
    ext: str | None = None,
) -> Kernel:
    """`name` is a built-in kernel, a manifest, or a folder with a kernel.toml.

    Variable-length inputs take their lengths from `inputs`.
    """
    path, decrypts = _located(name)
    if is_module(path):
        raise InputError(
            f"{name} is stand-alone RTL, and this command needs a program. Use run, check, prove, "
            "simulate or campaign."
        )
    kernel = load_manifest(path, shares, decrypts=decrypts, ext=ext)
    if lengths := kernel.lengths_in(inputs):
        return load_manifest(path, shares, lengths, decrypts=decrypts, ext=ext)
    return kernel


def find_module(
    name: str | PathLike[str], shares: int | None = None, ext: str | None = None
) -> Module | None:
    """Like `find_kernel`, for stand-alone RTL. None if it is a program."""
    path, decrypts = _located(name)
    if decrypts or not is_module(path):
        return None
    if ext not in (None, NONE):
        raise InputError(f"{name} is stand-alone RTL, which runs on no core. Leave out --ext.")
    return load_module(path, shares)


def named_in(folder: Path, name: str) -> str | Path:
    """What `find_kernel` takes, for a name from a file in this folder."""
    built_in = _built_in()
    if name not in built_in:
        return folder / name
    _require_no_namesake(name, built_in[name], folder)
    return name


def _built_in() -> dict[str, Path]:
    return built_in_manifests() | built_in_modules()


def _require_no_namesake(name: str, manifest: Path, beside: Path) -> None:
    """Testing our kernel in place of the user's would give a verdict on the wrong code."""
    for folder in (name, manifest.parent.name):
        local = beside / folder / _MANIFEST
        if local.is_file() and not local.samefile(manifest):
            raise InputError(
                f"'{folder}' is both a built-in kernel and a folder here. Write ./{name} for "
                "yours, or work in another folder for the built-in one."
            )


def _manifest_at(path: Path) -> Path:
    if path.is_dir():
        if not (path / _MANIFEST).exists():
            raise InputError(
                f"The folder {path} has no {_MANIFEST}. Give a manifest's path, or start a kernel "
                "with 'leaklab new NAME'."
            )
        return path / _MANIFEST
    if path.suffix in (*SOURCE_SUFFIXES, *VERILOG_SUFFIXES, ".elf"):
        beside = path.with_name(_MANIFEST)
        remedy = f"Give {beside}." if beside.is_file() else "'leaklab new NAME' writes an example."
        raise InputError(f"{path} is code, and a kernel is named by its manifest. {remedy}")
    return path


def _located(name: str | PathLike[str]) -> tuple[Path, bool]:
    try:
        return _locate(name)
    except OSError as error:
        raise InputError(f"Cannot read the kernel's manifest: {error.strerror}.") from None


def _locate(name: str | PathLike[str]) -> tuple[Path, bool]:
    """The manifest, and whether its decryption is meant."""
    if isinstance(name, str) and "/" not in name and (manifest := _built_in().get(name)):
        _require_no_namesake(name, manifest, Path())
        return manifest, name != manifest.parent.name
    whole = Path(name)
    for path in (whole, Path(str(whole).removesuffix(DECRYPT_SUFFIX))):
        if path.exists():
            return _manifest_at(path), path != whole
    raise InputError(
        f"Unknown kernel '{name}': it is neither built in nor a file."
        f"{suggestion(str(name), _built_in())} Give a manifest's path, or see "
        "'leaklab list'."
    )
