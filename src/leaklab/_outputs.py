"""Checks where results will go before long work, so that the work is not wasted."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from leaklab._errors import InputError


def can_write_in(folder: Path) -> bool:
    """It need not exist yet."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    return existing.is_dir() and os.access(existing, os.W_OK)


def require_folder(folder: Path) -> None:
    if not can_write_in(folder):
        raise InputError(f"Cannot write to {folder}. Choose another folder.")


def report_file(name: str | PathLike[str] | None, *suffixes: str) -> Path | None:
    """An old report is replaced. The suffix keeps a slip of the shell from replacing a source."""
    if name is None:
        return None
    path = Path(name)
    require_folder(path.parent)
    if path.is_dir() or (path.exists() and path.suffix.lower() not in suffixes):
        raise InputError(f"{path} exists and does not end in {suffixes[0]}. Choose another name.")
    return path


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name to write to, so that the file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_export(folder: Path, files: dict[str, bytes]) -> None:
    try:
        _write_missing(folder, files)
    except OSError as error:
        raise InputError(
            f"Cannot write {error.filename or folder}: {error.strerror}. Choose another folder."
        ) from None


def _write_missing(folder: Path, files: dict[str, bytes]) -> None:
    """Writes nothing unless all of it fits, and completes an export that was interrupted."""
    missing = {}
    for name, content in files.items():
        path = folder / name
        if not path.exists():
            missing[path] = content
        elif not path.is_file() or path.read_bytes() != content:
            raise InputError(
                f"{path} exists and differs from what would be written. Choose an empty folder."
            )
    for path, content in missing.items():
        with replacing(path) as partial:
            partial.write_bytes(content)
