"""Which format a file has."""

import re
from pathlib import Path

from leaklab._errors import InputError, unknown_name
from leaklab._files import formats
from leaklab._files.blobs import FileBlob
from leaklab._files.contents import Format
from leaklab._read_options import ReadOptions

_HEAD_BYTES = 1024
_NUMBERS_AS_TEXT = re.compile(rb"[-+0-9.,;eE\s]+")


def named_format(name: str) -> Format:
    """By its name, or by one of its extensions."""
    known = {suffix[1:]: found for suffix, found in formats.by_suffix().items()}
    known |= {found.name: found for found in known.values()}
    if (wanted := str(name).lower().lstrip(".")) not in known:
        raise unknown_name("--format", name, sorted(known))
    return known[wanted]


def format_of(path: Path, options: ReadOptions) -> Format:
    """By --format, the extension, the first bytes, or an option that only one format takes."""
    known = formats.by_suffix()
    if options.format is not None:
        return named_format(options.format)
    if (path / "zarr.json").is_file():
        return known[".zarr"]
    by_suffix = known.get(path.suffix.lower())
    if by_suffix and path.suffix.lower() != ".trc":
        return by_suffix
    head = FileBlob(path).head(_HEAD_BYTES)
    if by_suffix:  # many scripts call their lists of numbers .trc too
        return known[".csv"] if _NUMBERS_AS_TEXT.fullmatch(head) else by_suffix
    every = {found.name: found for found in known.values()}.values()
    signed = [found for found in every if found.signature and re.match(found.signature, head, re.S)]
    given = {name for name, value in vars(options).items() if value is not None}
    implied = [found for found in every if given.intersection(found.options)]
    if len(candidates := signed or implied) != 1:
        raise InputError(
            f"Cannot tell the format of {path}. Name it with --format: "
            f"{', '.join(sorted(found.name for found in every))}. Save any other as .npy or CSV."
        )
    return candidates[0]
