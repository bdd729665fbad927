"""Build products, keyed by the hash of their inputs."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path

import platformdirs

from leaklab import _progress
from leaklab._errors import ToolError

VARIABLE = "LEAKLAB_CACHE_DIR"

_BYTES_PER_KIND = 2 << 30
# An entry used this recently may be in use by another process.
_GRACE_SECONDS = 3600
# Weighing thousands of entries takes longer than making a small one.
_SECONDS_BETWEEN_WEIGHINGS = 120


def directory() -> Path:
    return Path(os.environ.get(VARIABLE) or platformdirs.user_cache_dir("leaklab")).absolute()


def package_path(*parts: str) -> Path:
    """A file or folder that ships inside the package. External tools need real paths."""
    package, *rest = parts
    return Path(str(resources.files(f"leaklab.{package}"))).joinpath(*rest)


def digest(parts: Iterable[str | bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return total.hexdigest()


@cache
def code_digest(package: str, *patterns: str) -> str:
    """The hash of our own files that make a product, so that new code never reads an old one."""
    folder = package_path(package)
    matches = [sorted(folder.glob(pattern)) for pattern in patterns]
    assert all(matches), f"a file of {package} has moved: {patterns}"
    return digest(path.read_bytes() for paths in matches for path in paths)


def is_cached(kind: str, key: Iterable[str | bytes]) -> bool:
    return _entry(kind, key).is_dir()


def _entry(kind: str, key: Iterable[str | bytes]) -> Path:
    return directory() / kind / digest(key)[:32]


def cached(kind: str, key: Iterable[str | bytes], build: Callable[[Path], None]) -> Path:
    """The folder that `build` filled for this key, now or earlier.

    It appears whole or not at all, and concurrent callers wait for one build.
    """
    entry = _entry(kind, key)
    if entry.is_dir():
        with suppress(OSError):  # a read-only cache still serves
            os.utime(entry)
        return entry
    import filelock  # slow to import

    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(entry.with_suffix(".lock"))
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            with _progress.task(f"Waiting for another process to build the same {kind}"):
                lock.acquire()
    except OSError as error:
        raise ToolError(
            f"Cannot write to the cache in {directory()}: {error.strerror}. "
            f"Set {VARIABLE} to a folder that you can write to."
        ) from None
    partial = entry.with_suffix(".partial")
    try:
        if not entry.is_dir():
            shutil.rmtree(partial, ignore_errors=True)  # left by a killed process
            partial.mkdir()
            build(partial)
            partial.rename(entry)
            _evict(entry.parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        lock.release()
    return entry


def _evict(folder: Path) -> None:
    """Removes the entries unused for longest, once a kind outgrows its allowance."""
    with suppress(OSError):  # another process is evicting too
        stamp = folder / "last.weighed"
        if stamp.exists() and 0 <= time.time() - stamp.stat().st_mtime < _SECONDS_BETWEEN_WEIGHINGS:
            return
        stamp.touch()
        entries = [(path.stat().st_mtime, path) for path in folder.iterdir() if not path.suffix]
        total = 0
        for used, entry in sorted(entries, reverse=True):
            total += sum(file.stat().st_size for file in entry.iterdir())
            if total > _BYTES_PER_KIND and time.time() - used > _GRACE_SECONDS:
                entry.with_suffix(".lock").unlink(missing_ok=True)
                # Renamed first, so that nobody finds half an entry.
                shutil.rmtree(entry.rename(entry.with_suffix(".evicted")))
