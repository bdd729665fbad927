"""`leaklab snr`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch
from leaklab._cluster import connected
from leaklab._errors import InputError
from leaklab._files import TraceSet, open_set
from leaklab._options import Span, job_count
from leaklab._read_options import FilePath, ReadOptions, Traces
from leaklab._results.analysis import SnrPeak, SnrResult
from leaklab._workflows.reporting import Reporting, recorded
from leaklab.analysis import stored
from leaklab.analysis.intermediates import Intermediate, values_of
from leaklab.analysis.known_answers import spread_rows
from leaklab.analysis.snr import Snr, measure_snr
from leaklab.analysis.sources import cropped
from leaklab.analysis.stored_keys import example_of
from leaklab.analysis.targets.base import word_type
from leaklab.analysis.targets.custom import labels_from, load_function
from leaklab.tvla.welch import FALSE_ALARM_RATE

_MAX_BYTES, _BYTE_VALUES = 256, 256


@recorded
def snr(
    path: Traces,
    target: str | None = None,
    *,
    key: bytes | str | None = None,
    traces: int | None = None,
    samples: Span | None = None,
    align: Span | None = None,
    plot: FilePath | None = None,
    output: FilePath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    read: ReadOptions | None = None,
) -> SnrResult:
    """Measures how much of each sample's variance each part of a value explains.

    Args:
        path: A set.
        target: An input or output, `class`, or a value within AES: `aes-sbox-input`, `aes-sbox`,
            `aes-last-round`, `aes-decrypt-sbox`, `aes-decrypt-last-round`, or a last round with
            `-distance`. Within ML-KEM, `mlkem-basemul` or `mlkem-basemul-output`. Or
            `FILE.py:FUNCTION`, which gets the inputs and outputs and returns (traces, parts), below
            its attribute `modulus` or 256. The default is the plaintext, or else the first input,
            or else the class.
        key: For the values within a cipher, if the set has no keys.

    The other arguments and the errors are those of `ttest`.
    """
    reporting = Reporting(output, plot)
    threads = job_count(jobs)
    stored.require_no_cluster_for(scheduler, align)
    with connected(scheduler) as cluster, open_set(path, read=read) as opened:
        count = stored.traces_to_use(traces, len(opened), opened.path)
        span = stored.sample_range("--samples", samples, opened)
        name = target or _default_target(opened)
        label, variables, classes = _labeller(opened, count, name, stored.key_bytes(key))
        alignment = stored.Alignment.of(opened, align)
        reporting.describe(opened)
        crop = partial(cropped, stored.aligned(opened, alignment))
        measured = measure_snr(crop, span, count, label, variables, threads, classes, cluster)

    _require_meaning(measured, name, opened)
    floors, thresholds = measured.noise_floor, measured.threshold(FALSE_ALARM_RATE)
    peaks = tuple(
        SnrPeak(
            snr=float(row.max()),
            sample=span.start + int(row.argmax()),
            noise_floor=float(floors[byte]),
            threshold=float(thresholds[byte]),
            values_seen=int(measured.labels[byte]),
        )
        for byte, row in enumerate(measured.values)
    )
    strongest = max(peaks, key=lambda peak: peak.snr)
    notes = stored.notes_of(alignment, opened)
    if floors.max() > 1:
        notes.append("Too few traces: most values occur once, so the SNR is mostly noise floor.")
    result = SnrResult(
        **stored.described(opened),
        traces=count,
        samples=len(span),
        first_sample=span.start,
        notes=tuple(notes),
        target=name,
        max_snr=strongest.snr,
        noise_floor=strongest.noise_floor,
        peaks=peaks,
        snr=measured.values,
        word_bytes=word_type(classes).itemsize,
    )
    return reporting.finish(result)


def _default_target(opened: TraceSet) -> str:
    if "plaintext" in opened.inputs:
        return "plaintext"
    classes = ["class"] if opened.has_classes else []
    return next(iter([*opened.inputs, *classes, *opened.outputs]), "plaintext")


def _labeller(
    opened: TraceSet, count: int, name: str, key: bytes | None
) -> tuple[Callable[[TraceBatch], NDArray[Any]], int, int]:
    """With how many labels it gives a trace, and how many values each may take."""
    if name == "class":
        opened.classes(range(1))  # raises if there are none
        return lambda batch: np.asarray(batch.classes)[:, None], 1, _BYTE_VALUES
    if ".py:" in name:
        own = labels_from(load_function(name), example_of(opened, count))
        return lambda batch: own.under(values_of(batch), 0), own.shape[0], own.classes
    rows = partial(spread_rows, opened, count)
    value = Intermediate.find(name, stored.sizes_of(opened), str(opened.path), key, rows)
    if not 0 < value.size <= _MAX_BYTES:
        raise InputError(f"'{name}' has {value.size:,} bytes. The SNR takes 1 to {_MAX_BYTES}.")
    return value.words, value.size // word_type(value.classes).itemsize, value.classes


def _require_meaning(measured: Snr, name: str, opened: TraceSet) -> None:
    if measured.labels.max() < 2:
        raise InputError(
            f"The {name} is the same in all traces of {opened.path}, so it has no signal. Choose "
            "a --target that varies."
        )
    if measured.labels.max() >= measured.traces:
        raise InputError(
            f"In the {measured.traces} traces of {opened.path}, a part of the {name} never repeats "
            "a value, so noise cannot be told from signal. Use more traces."
        )
