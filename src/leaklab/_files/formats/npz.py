"""Named arrays in a zip, as numpy.savez and savez_compressed store them."""

from contextlib import ExitStack
from pathlib import Path

from leaklab._files.archives import Archive
from leaklab._files.contents import Contents, Format
from leaklab._files.naming import add_fields, choose_array, standard_name
from leaklab._files.npy_arrays import array_names, read_header
from leaklab._files.rows import as_one_row
from leaklab._read_options import ReadOptions


def _read(path: Path, options: ReadOptions, stack: ExitStack) -> Contents:
    archive = Archive(path, stack)
    names = array_names(archive)
    chosen = choose_array(names, options.array, path)
    array = read_header(archive.member(f"{chosen}.npy"))
    contents = Contents(samples=as_one_row(array.rows()) if len(array.shape) == 1 else array.rows())
    fields = {}
    for name in names:
        if name == chosen:
            continue
        other = read_header(archive.member(f"{name}.npy"))
        if standard_name(name) or (other.dtype.str == "|u1" and len(other.shape) in (1, 2)):
            fields[name] = other.rows()
        else:
            contents.unread.append(name)
    add_fields(contents, fields, path)
    return contents


FORMAT = Format(name="npz", suffixes=(".npz",), read=_read, options=("array",))
