"""A ChipWhisperer project, on disk or in the zip that `Project.export` makes."""

import configparser
import posixpath
import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from leaklab._errors import InputError
from leaklab._files import limits
from leaklab._files.archives import Archive
from leaklab._files.blobs import Blob, FileBlob
from leaklab._files.contents import Contents, Format, Rows
from leaklab._files.errors import damaged, foreign, some_of
from leaklab._files.npy_arrays import read_header
from leaklab._files.rows import first_rows, joined
from leaklab._read_options import ReadOptions

# The segment's `knownkey` is a pickle, and `keylist` says the same.
_DATA_FILES = {"plaintext": "textin", "key": "keylist", "ciphertext": "textout"}

# Gives the file at a path relative to the project's folder, if there is one.
_Finder = Callable[[str], Blob | None]


@dataclass
class _Segment:
    samples: Rows
    data: dict[str, Rows]
    settings: dict[str, str]


class _MissingError(Exception):
    """A segment's file is not there."""


def _read(path: Path, _options: ReadOptions, stack: ExitStack) -> Contents:
    if path.suffix.lower() == ".zip" or FileBlob(path).head(2) == b"PK":
        return _read_project(path, *_in_zip(path, stack))

    def find(name: str) -> Blob | None:
        return FileBlob(path.parent / name) if (path.parent / name).is_file() else None

    return _read_project(path, FileBlob(path), find)


def _in_zip(path: Path, stack: ExitStack) -> tuple[Blob, _Finder]:
    archive = Archive(path, stack)
    projects = [name for name in archive.names if name.lower().endswith(".cwp")]
    if len(projects) != 1:
        raise InputError(
            f"{path} holds {len(projects)} ChipWhisperer projects (.cwp), and one is needed. "
            "Unpack it, and name the set inside."
        )

    def find(name: str) -> Blob | None:
        full = posixpath.normpath(posixpath.join(posixpath.dirname(projects[0]), name))
        return archive.member(full) if full in archive.names else None

    return archive.member(projects[0]), find


def _read_project(path: Path, project: Blob, find: _Finder) -> Contents:
    listing = _section(project, "Trace Management", "a ChipWhisperer project")
    numbers = [found[1] for key in listing if (found := re.fullmatch(r"tracefile(\d{1,9})", key))]
    segments, disabled, missing = [], [], []
    for number in sorted(numbers, key=int):
        name = listing[f"tracefile{number}"].replace("\\", "/")
        if listing.get(f"enabled{number}", "true").lower() in ("false", "0", "no", "off"):
            disabled.append(f"{number}{_size_of(name, find)}")
            continue
        try:
            if segment := _read_segment(name, find):
                segments.append(segment)
        except _MissingError as error:
            missing.append(f"{number} ({error})")
    notes = [
        f"{path}: {len(left)} of {len(numbers)} segments left out as {reason}: {some_of(left, 5)}."
        for reason, left in (("disabled", disabled), ("missing", missing))
        if left
    ]
    if not segments:
        remedy = "Keep a project's _data folder beside it, and enable a segment."
        raise InputError(" ".join([f"{path} has no traces to read.", *notes, remedy]))

    contents = Contents(
        samples=joined(str(path), [segment.samples for segment in segments]),
        provenance=_provenance(segments[0].settings),
        notes=notes,
    )
    for name in _DATA_FILES:
        parts = [segment.data[name] for segment in segments if name in segment.data]
        if len(parts) == len(segments):
            contents.add(name, joined(f"{name} in {path}", parts))
        else:
            notes.append(
                f"{path} gives no {name}s: in {len(segments) - len(parts)} of {len(segments)} "
                "segments they are missing, or stored as a pickle, which is never loaded."
            )
    return contents


def _read_segment(name: str, find: _Finder) -> _Segment | None:
    name, config = _find_config(name, find)
    settings = _section(config, "Trace Config", "the settings of a ChipWhisperer segment")
    count = _count(config, settings, "numTraces")
    if count == 0:
        return None
    prefix = posixpath.join(posixpath.dirname(name), settings.get("prefix", ""))
    if not (traces := find(f"{prefix}traces.npy")):
        raise _MissingError(f"{count:,} traces, no {prefix}traces.npy")
    samples = _declared_rows(read_header(traces).rows(), count, config)
    if samples.shape[1] != (points := _count(config, settings, "numPoints")):
        raise damaged(
            traces.name, f"it has {samples.shape[1]:,} samples, and {config.name} says {points:,}"
        )
    data = {}
    for ours, theirs in _DATA_FILES.items():
        # ChipWhisperer pickles a list that holds None, as after a capture without a key.
        if (blob := find(f"{prefix}{theirs}.npy")) and not (
            header := read_header(blob)
        ).dtype.hasobject:
            rows = header.rows()
            if 0 not in rows.shape:
                data[ours] = _declared_rows(rows, count, config)
    return _Segment(samples, data, settings)


def _find_config(name: str, find: _Finder) -> tuple[str, Blob]:
    """Old projects list absolute paths, of which only the end survives a move."""
    for candidate in (name, "/".join(name.split("/")[-3:])):
        if config := find(candidate):
            return candidate, config
    raise _MissingError(f"no {name}")


def _declared_rows(rows: Rows, count: int, config: Blob) -> Rows:
    """Arrays are allocated ahead, so the rows past the declared count are no traces."""
    if rows.shape[0] < count:
        raise damaged(rows.name, f"it has {rows.shape[0]:,} rows, and {config.name} says {count:,}")
    return first_rows(rows, count)


def _size_of(name: str, find: _Finder) -> str:
    try:
        config = _find_config(name, find)[1]
        return f" ({_count(config, _section(config, 'Trace Config', ''), 'numTraces'):,} traces)"
    except (_MissingError, InputError):
        return ""


def _section(blob: Blob, title: str, expected: str) -> dict[str, str]:
    limits.require_at_most(limits.MAX_HEADER_BYTES, blob.size, "bytes of settings", blob.name)
    text = blob.head(blob.size).decode("utf-8-sig", "replace")
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_file(line.strip() for line in text.splitlines())
        return {key: value.strip("\"'") for key, value in parser[title].items()}
    except (configparser.Error, KeyError):
        raise foreign(blob.name, expected) from None


def _count(config: Blob, settings: dict[str, str], key: str) -> int:
    if not re.fullmatch(r"[0-9]{1,30}", settings.get(key.lower(), "")):
        raise damaged(config.name, f"its {key} is no count")
    return int(settings[key.lower()])


def _provenance(settings: dict[str, str]) -> dict[str, str]:
    """A project can hold any array, so it is measured only if it names a scope."""
    names = {
        "date": "date",
        "scopename": "scope",
        "scopesamplerate": "sample_rate",
        "targethw": "target",
        "targetsw": "firmware",
        "notes": "description",
    }
    known = {
        ours: settings[theirs]
        for theirs, ours in names.items()
        if settings.get(theirs, "") not in ("", "0", "unknown")
    }
    return {"origin": "measured" if "scope" in known else "unknown", **known}


FORMAT = Format(name="cwp", suffixes=(".cwp", ".zip"), read=_read)
