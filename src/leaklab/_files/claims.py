"""One writer at a time for each name, and the folder in which it works."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from leaklab._errors import InputError

_SUFFIX = ".leaklab-partial"
# Another writer's sweep holds a lock for a moment.
_TRIES, _SECONDS_BETWEEN_TRIES = 5, 0.02


@contextmanager
def claimed(path: Path) -> Iterator[Path]:
    """Gives an empty folder beside `path`, and removes those that killed runs left there.

    The set that is being replaced may be moved into it as `old`. It is put back unless a new
    one has taken its name.
    """
    folder = path.with_name(f".{path.name}{_SUFFIX}")
    for abandoned in path.parent.glob(f".*{_SUFFIX}"):
        with suppress(OSError):
            if not abandoned.is_symlink() and (lock := _lock(abandoned)) is not None:
                _release(abandoned, lock)
    for _ in range(_TRIES):
        with suppress(FileExistsError):
            folder.mkdir()
        if not folder.is_symlink() and (lock := _lock(folder, is_ours=True)) is not None:
            break
        time.sleep(_SECONDS_BETWEEN_TRIES)
    else:
        raise InputError(
            f"Another process is writing {path}, by way of {folder.name}. Stop it, or choose "
            "another name."
        )
    try:
        _empty(folder)
        yield folder
    finally:
        _release(folder, lock)


def _lock(folder: Path, *, is_ours: bool = False) -> int | None:
    """The system lets go of it when a process dies. None if another process has it."""
    import fcntl

    file = folder / "lock"
    try:
        descriptor = os.open(file, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    except FileNotFoundError:
        return None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            # A file system without locks cannot tell a dead writer from a live one.
            if isinstance(error, BlockingIOError) or not is_ours or len([*folder.iterdir()]) > 1:
                raise
        if os.path.samestat(os.fstat(descriptor), file.stat()):  # or its last holder removed it
            return descriptor
    except OSError:
        pass
    os.close(descriptor)
    return None


def _release(folder: Path, lock: int) -> None:
    try:
        _empty(folder)
        (folder / "lock").unlink()
        with suppress(OSError):  # the next writer is in it already
            folder.rmdir()
    finally:
        os.close(lock)


def _empty(folder: Path) -> None:
    path, old = folder.with_name(folder.name[1:].removesuffix(_SUFFIX)), folder / "old"
    if os.path.lexists(old) and not os.path.lexists(path):
        old.rename(path)
    for entry in folder.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        elif entry.name != "lock":
            entry.unlink()
