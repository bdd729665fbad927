"""Ties what `harden` and `rewrite` write to the files that it was made from."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from leaklab.kernels.manifest.tables import MadeFromTable


def relative_to(folder: Path, path: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()


def record(manifest: Path, files: Iterable[Path], folder: Path) -> MadeFromTable:
    """For an output in `folder`."""
    hashes = {relative_to(folder, path): _sha256(path) for path in (manifest, *files)}
    return MadeFromTable(manifest=relative_to(folder, manifest), sha256=hashes)


def changed_file(made_from: MadeFromTable, folder: Path) -> str | None:
    """An output that was shipped without its sources has nothing to be compared with."""
    paths = {name: Path(os.path.normpath(folder.resolve() / name)) for name in made_from.sha256}
    has_sources = paths.get(made_from.manifest, folder).is_file()
    for name, path in paths.items():
        if _sha256(path) != made_from.sha256[name] if path.is_file() else has_sources:
            return name
    return None


def require_current(made_from: MadeFromTable, folder: Path) -> None:
    original = os.path.normpath(folder / made_from.manifest)
    if made_from.withdrawn:
        raise ValueError(
            f"it is out of date: a later run on {original} did not succeed. Harden it again."
        )
    if changed := changed_file(made_from, folder):
        raise ValueError(
            f"it is out of date: {os.path.normpath(folder / changed)} has changed since it was "
            f"made. Run leaklab harden on {original} again."
        )


def _sha256(path: Path) -> str:
    # A checkout on Windows has other line ends, and is the same source.
    content = path.read_bytes()
    is_binary = path.suffix in (".o", ".a") or b"\0" in content
    return hashlib.sha256(content if is_binary else content.replace(b"\r\n", b"\n")).hexdigest()
