"""`leaklab align`."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from leaklab import _files
from leaklab._batch import TraceBatch, map_in_order, split
from leaklab._files.copies import write_copy
from leaklab._options import Span, job_count
from leaklab._read_options import FilePath, ReadOptions, Traces
from leaklab._results.analysis import AlignResult
from leaklab.analysis import stored
from leaklab.analysis.alignment import POOR_MATCH


def align(
    path: Traces,
    output: FilePath,
    *,
    on: Span | None = None,
    reference: int = 0,
    max_shift: int | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    read: ReadOptions | None = None,
) -> AlignResult:
    """Writes a copy of a set in which each trace is shifted to match a reference trace.

    Args:
        path: A set.
        output: The new set. An existing one is replaced only with `overwrite`. An `.npy` gets
            side files, as from `convert`.
        on: The samples of the reference to match. The default is its middle half.
        reference: The number of the reference trace.
        max_shift: How far a trace may move. The default is the length of the pattern.

    The other arguments and the errors are those of `ttest`.
    """
    threads, destination = job_count(jobs), Path(output)
    _files.require_room(destination, overwrite)
    with _files.open_set(path, read=read) as opened:
        quarter = opened.samples // 4
        pattern = stored.sample_range("--on", on or (quarter, opened.samples - quarter), opened)
        alignment = stored.Alignment(opened, pattern, reference, max_shift)
        how = {"start": pattern.start, "stop": pattern.stop, "reference": alignment.reference}
        provenance = {**opened.provenance, "aligned_on": how}
        parts, poor = split(range(len(opened)), opened.batch_size), 0
        shifted = map_in_order(lambda part: alignment.apply(opened.batch(part)), parts, threads)

        def batches() -> Iterator[TraceBatch]:
            nonlocal poor
            for batch, matches in shifted:
                poor += int((matches.correlations < POOR_MATCH).sum())
                yield batch

        with closing(shifted):
            copy = write_copy(opened, batches(), destination, provenance, overwrite, "Aligning")
    return AlignResult(
        source=str(opened.path),
        origin=stored.origin_of(opened),
        traces=len(opened),
        samples=opened.samples,
        first_sample=0,
        notes=(*copy.notes, *alignment.warnings()),
        path=destination,
        side_files=copy.side_files,
        pattern=(pattern.start, pattern.stop),
        reference=alignment.reference,
        shift_range=(alignment.fit.lowest_shift, alignment.fit.highest_shift),
        worst_correlation=alignment.fit.worst_correlation,
        poor_matches=poor,
    )
