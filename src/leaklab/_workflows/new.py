"""`leaklab new`."""

import re
from os import PathLike
from pathlib import Path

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


def new(name: str | PathLike[str]) -> NewResult:
    """Writes a small masked kernel with its manifest, reference, pytest file and CI workflow.

    `name` is the folder, which must be new or empty.
    """
    folder = Path(name)
    require_folder(folder)
    if folder.exists() and any(path.name != ".git" for path in folder.iterdir()):
        raise InputError(f"{folder} exists and is not empty. Choose another name.")
    label = re.sub(r"[^\w.-]+", "-", folder.resolve().name)[:100]
    identifier = re.sub(r"\W", "_", label, flags=re.ASCII)
    files = []
    for template, target in _TEMPLATES.items():
        text = package_path("kernels", "starter", f"{template}.in").read_text("utf-8")
        files.append(folder / target.format(identifier=identifier))
        write_text(files[-1], text.replace("@NAME@", label))
    return NewResult(folder=folder, files=tuple(files))
