"""Named arrays in a zip, as numpy.savez and savez_compressed store them."""

from contextlib import ExitStack
from pathlib import Path

from leaklab._files.archives import Archive
from leaklab._files.arrays import Array
from leaklab._files.contents import Contents, Format
from leaklab._files.named_arrays import OPTIONS, contents_of
from leaklab._files.npy_arrays import read_header
from leaklab._read_options import ReadOptions


def _arrays(path: Path, stack: ExitStack) -> dict[str, Array]:
    archive = Archive(path, stack)
    arrays: dict[str, Array] = {}
    for name in archive.names:
        if name.endswith(".npy"):
            arrays |= read_header(archive.member(name)).arrays(name.removesuffix(".npy"))
    return arrays


def _read(path: Path, options: ReadOptions, stack: ExitStack) -> Contents:
    return contents_of(_arrays(path, stack), options, path)


FORMAT = Format(name="npz", suffixes=(".npz",), read=_read, arrays=_arrays, options=OPTIONS)
