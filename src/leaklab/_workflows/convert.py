"""`leaklab convert`."""

from pathlib import Path

from leaklab import _files
from leaklab._errors import InputError
from leaklab._files.copies import is_the_set, write_copy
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
    with _files.open_set(path, read=read) as traces:
        if is_the_set(target, traces):
            raise InputError(f"{target} is the set to convert. Choose another name.")
        provenance = {"converted_from": traces.path.name, **traces.provenance}
        description = f"Converting {traces.path.name}"
        copy = write_copy(traces, traces.batches(), target, provenance, overwrite, description)
    return ConvertResult(
        source=traces.path,
        path=target,
        format=chosen.name,
        traces=len(traces),
        samples=traces.samples,
        origin=traces.provenance["origin"],
        side_files=copy.side_files,
        notes=copy.notes,
    )
