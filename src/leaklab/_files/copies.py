"""Writes a set that is made from another, trace for trace, and says what it could not keep."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from leaklab import _progress
from leaklab._batch import TraceBatch
from leaklab._errors import InputError
from leaklab._files.errors import some_of
from leaklab._files.layout import data_of
from leaklab._files.npy_side_files import side_files_for
from leaklab._files.trace_set import TraceSet
from leaklab._files.writers import require_room, writing


class Copy(NamedTuple):
    side_files: tuple[Path, ...]
    notes: tuple[str, ...]


def is_the_set(path: Path, source: TraceSet) -> bool:
    return path.exists() and source.path.exists() and path.samefile(source.path)


def write_copy(
    source: TraceSet,
    batches: Iterable[TraceBatch],
    path: Path,
    provenance: Mapping[str, Any],
    overwrite: bool,
    description: str,
) -> Copy:
    """Whole or not at all. It may replace its source, if nothing of that is lost."""
    chosen, in_place = require_room(path, overwrite), is_the_set(path, source)
    unread = some_of(source.unread, 100)
    if in_place and source.unread:
        raise InputError(f"Replacing {path} would lose {unread}. Choose another name.")
    side_files = side_files_for(path, data_of(source.batch(range(1))) if chosen.bare else ())
    if source.notes:  # what was left out of the source is missing from the copy too
        provenance = {**provenance, "source_notes": [*source.notes]}
    with (
        writing(
            path,
            provenance,
            overwrite,
            keep_partial=False,
            side_files=side_files,
            same_traces=in_place,
        ) as writer,
        _progress.task(description, len(source)) as advance,
    ):
        for batch in batches:
            writer.append(batch)
            advance(len(batch))
    notes = [*source.notes, *writer.notes]
    if source.unread:
        notes.append(f"Not copied, as they were not read: {unread}.")
    if chosen.bare and (origin := source.provenance["origin"]) != "unknown":
        notes.append(f"{path} cannot record that its traces are {origin}.")
    return Copy(tuple(side_files.values()), tuple(notes))
