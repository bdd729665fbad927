"""`leaklab convert`."""

from contextlib import ExitStack
from pathlib import Path

from leaklab import _files, _progress
from leaklab._errors import InputError
from leaklab._files.errors import some_of
from leaklab._files.layout import data_of
from leaklab._files.npy_side_files import side_files_for
from leaklab._read_options import FilePath, ReadOptions, Traces
from leaklab._results.files import ConvertResult


def convert(
    path: Traces, output: FilePath, *, overwrite: bool = False, read: ReadOptions | None = None
) -> ConvertResult:
    """Copies a stored set to `.zarr`, `.ets`, `.trs` or `.npy`, whole or not at all.

    `.npy` holds only samples, so inputs, outputs and classes go beside it, in files such as
    `NAME.plaintext.npy`. Nothing is replaced without `overwrite`, which also removes the old
    side files.
    """
    target = Path(output)
    chosen = _files.require_room(target, overwrite)
    with _files.open_set(path, read=read) as traces, ExitStack() as stack:
        if target.exists() and traces.path.exists() and target.samefile(traces.path):
            raise InputError(f"{target} is the set to convert. Choose another name.")
        side_files = side_files_for(target, data_of(traces.batch(range(1))) if chosen.bare else ())
        provenance = {"converted_from": traces.path.name, **traces.provenance}
        if traces.notes:  # what was left out of the source is missing from the copy too
            provenance["source_notes"] = [*traces.notes]

        writer = stack.enter_context(
            _files.writing(target, provenance, overwrite, keep_partial=False, side_files=side_files)
        )
        with _progress.task(f"Converting {traces.path.name}", len(traces)) as advance:
            for batch in traces.batches():
                writer.append(batch)
                advance(len(batch))
    notes = [*traces.notes, *writer.notes]
    if traces.unread:
        notes.append(f"Not copied, as they were not read: {some_of(traces.unread, 100)}.")
    if chosen.bare and traces.provenance["origin"] != "unknown":
        notes.append(f"{target} cannot record that its traces are {traces.provenance['origin']}.")
    return ConvertResult(
        source=traces.path,
        path=target,
        format=chosen.name,
        traces=len(traces),
        samples=traces.samples,
        origin=traces.provenance["origin"],
        side_files=tuple(side_files.values()),
        notes=tuple(notes),
    )
