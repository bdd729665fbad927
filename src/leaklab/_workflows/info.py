"""`leaklab info`."""

import math

import numpy as np

from leaklab import _files, _progress
from leaklab._batch import split
from leaklab._files.errors import some_of
from leaklab._read_options import ReadOptions, Traces
from leaklab._results.files import SetInfo

_CLASSES_PER_READ = 1 << 16


def info(path: Traces, *, verify: bool = False, read: ReadOptions | None = None) -> SetInfo:
    """Describes a stored set from its header and classes.

    With `verify` it also reads every trace, and raises `InputError` at damage, NaN or infinity.
    """
    with _files.open_set(path, read=read) as traces:
        unread = [f"Not read: {some_of(traces.unread, 100)}."]
        return SetInfo(
            path=traces.path,
            format=traces.format,
            traces=len(traces),
            samples=traces.samples,
            dtype=traces.dtype.name,
            origin=traces.provenance["origin"],
            provenance=traces.provenance,
            inputs=traces.inputs,
            outputs=traces.outputs,
            classes=_class_sizes(traces) if traces.has_classes else (),
            sample_range=_sample_range(traces) if verify else None,
            notes=(*traces.notes, *(unread if traces.unread else ())),
        )


def _class_sizes(traces: _files.TraceSet) -> tuple[int, ...]:
    sizes = np.zeros(256, np.int64)
    with _progress.task("Counting classes", len(traces)) as advance:
        for part in split(range(len(traces)), _CLASSES_PER_READ):
            sizes += np.bincount(traces.classes(part), minlength=len(sizes))
            advance(len(part))
    return tuple(map(int, np.trim_zeros(sizes, "b")))


def _sample_range(traces: _files.TraceSet) -> tuple[float, float]:
    lowest, highest = math.inf, -math.inf
    with _progress.task(f"Verifying {traces.path.name}", len(traces)) as advance:
        for batch in traces.batches():
            lowest = min(lowest, float(batch.samples.min()))
            highest = max(highest, float(batch.samples.max()))
            advance(len(batch))
    return lowest, highest
