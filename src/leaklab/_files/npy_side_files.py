"""The files such as NAME.plaintext.npy, which hold what NAME.npy cannot."""

import glob
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from leaklab._errors import InputError
from leaklab._files.blobs import FileBlob
from leaklab._files.npy_arrays import read_header

_USUAL_NAMES = ("plaintext", "ciphertext", "key", "nonce", "classes")
# The format has no room for a mark. So a side file is dated this much before its samples.
_MARK_NANOSECONDS = 123_456_700


def side_files_for(path: Path, names: Iterable[str]) -> dict[str, Path]:
    """For names such as "inputs/key"."""
    files: dict[str, Path] = {}
    for name in names:
        short = name.rpartition("/")[2]
        while (file := path.with_name(f"{path.stem}.{short}{path.suffix}")) in files.values():
            short += "_"
        files[name] = file
    return files


def mark_as_side_files(files: Iterable[Path], samples: Path) -> None:
    status = samples.stat()
    for file in files:
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns - _MARK_NANOSECONDS))


def old_side_files(path: Path) -> list[Path]:
    """Those of the set that is there. NAME.aligned.npy may be a set of its own, and is none."""
    found = []
    with suppress(InputError, OSError):
        traces = read_header(FileBlob(path)).shape[:1]
        mark = path.stat().st_mtime_ns - _MARK_NANOSECONDS
        for file in path.parent.glob(f"{glob.escape(path.stem)}.*{path.suffix}"):
            with suppress(InputError, OSError):
                array, name = read_header(FileBlob(file)), file.stem.removeprefix(f"{path.stem}.")
                is_ours = name in _USUAL_NAMES or file.stat().st_mtime_ns == mark
                if is_ours and array.dtype.str == "|u1" and array.shape[:1] == traces:
                    found.append(file)
    return found
