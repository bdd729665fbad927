"""`leaklab new`."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from leaklab._cache import package_path
from leaklab._errors import InputError
from leaklab._outputs import require_folder, write_text
from leaklab._results.repair import NewResult

_TEMPLATES = {
    "kernel.toml": "kernel.toml",
    "kernel.c": "kernel.c",
    "reference.py": "reference.py",
    "test_leakage.py": "test_{identifier}.py",
    "workflow.yml": ".github/workflows/leakage.yml",
}


def new(
    name: str | PathLike[str],
    *,
    sources: str | PathLike[str] | Sequence[str | PathLike[str]] = (),
    entry: str | None = None,
    shares: int | None = None,
    include_dirs: Sequence[str | PathLike[str]] = (),
    defines: Mapping[str, str | int] | None = None,
    cflags: Sequence[str] = (),
    compiler: str | None = None,
    ext: str | None = None,
    core: bool = False,
) -> NewResult:
    """Writes a small masked kernel with its manifest, reference, pytest file and CI workflow.

    With `sources`, it drafts a manifest for that code instead, and marks what it had to guess.

    Args:
        name: The folder. It must be new or empty, or for a draft have no `kernel.toml`.
        sources: Source files, objects, archives or folders of sources; or one linked ELF.
        entry: The function to test. The default is the only one that no other calls.
        shares: The share count. The default is a guess.
        include_dirs: As in a manifest, but from the working directory.
        defines: As in a manifest.
        cflags: As in a manifest.
        compiler: `gcc` or `clang`.
        ext: `zbb` or `zbkb`, if the code uses those instructions.
        core: Writes a small processor, its wrapper and its description instead.
    """
    folder = Path(name)
    require_folder(folder)
    label = re.sub(r"[^\w.-]+", "-", folder.resolve().name)[:100]
    options = {
        "shares": shares,
        "compiler": compiler,
        "ext": ext,
        "include_dirs": list(map(str, include_dirs)),
        "defines": dict(defines or {}),
        "cflags": list(cflags),
    }
    given = {key: value for key, value in options.items() if value or value == 0}
    if core and (sources or given or entry):
        raise InputError("--core writes an example of a processor, and takes no other option.")
    if sources:
        paths = [sources] if isinstance(sources, str | PathLike) else sources
        return _draft(folder, list(map(Path, paths)), entry, {"name": label or "kernel"} | given)
    if given or entry:
        raise InputError("These options describe existing code. Name that with --from.")
    if folder.exists() and any(path.name != ".git" for path in folder.iterdir()):
        raise InputError(f"{folder} exists and is not empty. Choose another name.")
    identifier = re.sub(r"\W", "_", label, flags=re.ASCII)
    files, templates = (
        [],
        {
            package_path("kernels", "starter", f"{template}.in"): target
            for template, target in _TEMPLATES.items()
        },
    )
    if core:
        templates = {path: path.name for path in sorted(package_path("core", "starter").iterdir())}
    for template, target in templates.items():
        text = template.read_text("utf-8")
        files.append(folder / target.format(identifier=identifier))
        write_text(files[-1], text.replace("@NAME@", label))
    return NewResult(folder=folder, files=tuple(files), is_core=core)


def _draft(folder: Path, paths: list[Path], entry: str | None, given: dict[str, Any]) -> NewResult:
    from leaklab.kernels.drafting.manifest import draft

    manifest = folder / "kernel.toml"
    if manifest.exists():
        raise InputError(f"{manifest} exists. Choose another folder, or remove it.")
    entry, text, notes = draft(folder, paths, entry, given)
    write_text(manifest, text)
    return NewResult(folder=folder, files=(manifest,), entry=entry, notes=tuple(notes))
