"""Which files of a folder are its traces, and in which order."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from leaklab._errors import InputError
from leaklab._files import formats, limits
from leaklab._files.errors import some_of
from leaklab._files.naming import standard_name
from leaklab._read_options import ReadOptions

# A name may hold its trace's plaintext or key, in hex.
_NUMBER = re.compile(r"((?<![0-9a-z])[0-9a-f]{16,}(?![0-9a-z])|[0-9]+)")
_CHANNEL = re.compile(r"(?:^c|(?<![a-z])ch)(\d+)")
_PROJECTS = (".cwp", ".zip", ".zarr")


def files_in(folder: Path, options: ReadOptions) -> tuple[list[Path], list[str]]:
    """In the order of their numbers, so that trace 10 follows trace 9; and the names left out."""
    given = (options.plaintexts, options.ciphertexts, options.keys, options.classes)
    paths = [Path(file) for file in given if isinstance(file, str | os.PathLike)]
    side_files = {file.name for file in paths if file.exists() and file.parent.samefile(folder)}
    present = sorted(
        (file for file in folder.iterdir() if file.name[0] != "." and file.name not in side_files),
        key=_natural_order,
    )
    if options.files is not None:
        pattern = options.files.lower()
        files = [file for file in present if fnmatchcase(file.name.lower(), pattern)]
        if not files:
            names = some_of([file.name for file in present], 5)
            raise InputError(f"No file of {folder} matches '{options.files}'. It has: {names}.")
        return files, []
    files = _of_one_kind(folder, [file for file in present if not _is_accessory(file)], options)
    _require_one_channel(folder, files, options)
    _require_one_series(folder, files)
    return files, [file.name for file in sorted(set(present) - set(files))]


def is_series(files: Iterable[Path]) -> bool:
    """Whether their names differ only in numbers."""
    return len(set(map(_pattern, files))) == 1


def folder_of_sets(folder: Path, example: Path) -> InputError:
    return InputError(
        f"{folder} is a folder of sets. Name one, such as {example}, or join them with "
        "--files PATTERN."
    )


def _is_accessory(file: Path) -> bool:
    return bool(standard_name(file.stem)) or file.name.lower().startswith(("licen", "readme"))


def _of_one_kind(folder: Path, entries: list[Path], options: ReadOptions) -> list[Path]:
    """Beside many files with one extension, a lone notes.txt is no trace."""
    if projects := [entry for entry in entries if entry.suffix.lower() in _PROJECTS]:
        raise folder_of_sets(folder, projects[0])
    files = [entry for entry in entries if not entry.is_dir()]
    known = [file for file in files if file.suffix.lower() in formats.by_suffix()]
    kinds = _grouped(files if options.format else known or files, lambda file: file.suffix.lower())
    if not kinds:
        remedy = f"Name a set, such as {entries[0]}" if entries else "Name a set"
        raise InputError(f"{folder} is a folder, but no .zarr set and has no traces. {remedy}.")
    if len(kinds) > 1:
        kinds = [kind for kind in kinds if len(kind) > 1 or _NUMBER.search(kind[0].stem)]
    if not kinds:
        raise folder_of_sets(folder, (known or files)[0])
    if len(kinds) > 1:
        raise _several(folder, "kinds of file", kinds, f"*{max(kinds, key=len)[0].suffix}")
    return kinds[0]


def _require_one_channel(folder: Path, files: list[Path], options: ReadOptions) -> None:
    """C1trace7 is of a channel, and c79 is a trace. C1 to C4 alone may be either."""
    marks = {file: found for file in files if (found := _CHANNEL.search(file.stem.lower()))}
    channels = sorted({int(mark[1]) for mark in marks.values()})
    if not 1 < len(channels) <= limits.MOST_CHANNELS:
        return
    file, mark = next(iter(marks.items()))
    remedy = f"Choose one, as with --files '*{file.stem[mark.start() : mark.end()]}*'"
    if len(marks) == len(channels):
        if options.csv_traces or channels[0] == 0 or channels[-1] > limits.MOST_CHANNELS:
            return
        remedy += f", or pass --files '*{file.suffix}' if the numbers count traces"
    listing = " and ".join(map(str, channels))
    raise InputError(f"{folder} has files of channels {listing}. {remedy}.")


def _require_one_series(folder: Path, files: list[Path]) -> None:
    """Neither power7 beside trigger7, nor mean beside trace7, nor scope_7_1 beside scope_7_2."""
    series = _grouped(files, _pattern)
    if 1 < len(series) < len(files):
        raise _several(folder, "series of files", series, _pattern(max(series, key=len)[0]))
    if len(series) > 1:
        return
    parts = {file: _NUMBER.split(file.name.lower()) for file in files}
    for at in range(1, len(parts[files[0]]), 2):
        groups = _grouped(files, lambda file, at=at: parts[file][at])  # type: ignore[misc]
        others = {(*words[:at], *words[at + 1 :]) for words in parts.values()}
        numbers = [parts[group[0]][at] for group in groups]
        are_channels = all(
            len(number) <= 2 and int(number) <= limits.MOST_CHANNELS for number in numbers
        )
        if are_channels and 1 < len(others) < len(files):
            words = enumerate(parts[files[0]])
            example = "".join("*" if i % 2 and i != at else word for i, word in words)
            raise _several(folder, "series of files, which may be channels", groups, example)


def _several(folder: Path, what: str, groups: list[list[Path]], example: str) -> InputError:
    shown = [
        f"{group[0].name} and {len(group) - 1:,} like it" if group[1:] else group[0].name
        for group in groups
    ]
    return InputError(
        f"{folder} has {len(groups):,} {what}: {some_of(shown, 4)}. Say which are the traces, as "
        f"with --files '{example}'."
    )


def _grouped(files: list[Path], key: Callable[[Path], str]) -> list[list[Path]]:
    groups = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return list(groups.values())


def _pattern(file: Path) -> str:
    return _NUMBER.sub("*", file.stem.lower()) + file.suffix.lower()


def _natural_order(file: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", file.stem.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], file.name
