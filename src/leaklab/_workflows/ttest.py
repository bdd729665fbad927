"""`leaklab tvla`. The function has another name, because `leaklab.tvla` is a package."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch, TraceSource
from leaklab._cluster import connected
from leaklab._errors import InputError
from leaklab._files import TraceSet, open_set
from leaklab._read_options import FilePath, ReadOptions
from leaklab._results.analysis import TvlaResult
from leaklab._results.base import Verdict
from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._workflows.analysing import stored
from leaklab._workflows.shared import options
from leaklab._workflows.shared.reporting import Reporting
from leaklab.analysis.columns import selected
from leaklab.analysis.moments import Moments
from leaklab.analysis.scared_backend import ScaredSums
from leaklab.analysis.sources import Interleaved, Mapped, cropped
from leaklab.tvla import summary
from leaklab.tvla.battery import Battery
from leaklab.tvla.campaign import Measurement, measure
from leaklab.tvla.classes import FixedValue, in_step
from leaklab.tvla.judge import Evidence, judge
from leaklab.tvla.specific import Specific

_RANGES_LISTED = 1000


class _Classified(NamedTuple):
    source: TraceSource
    design: str


def ttest(
    path: FilePath,
    other: FilePath | None = None,
    *,
    order: int = 1,
    window: int = 0,
    chi_squared: bool = False,
    split_by: str | None = None,
    specific: str | None = None,
    key: bytes | str | None = None,
    kernel_start: int | None = None,
    traces: int | None = None,
    samples: stored.Span | None = None,
    align: stored.Span | None = None,
    backend: str = "leaklab",
    plot: FilePath | None = None,
    output: FilePath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    read: ReadOptions | None = None,
) -> TvlaResult:
    """Tests stored traces for leakage: the classes of one set, or one set against another.

    Args:
        path: A set. Its classes are its own, or else follow from a fixed plaintext or key.
        other: A second set. Each set is then one class, and t is positive where `path` is higher.
        order: Every statistical order up to this one is tested, at most 4.
        window: Also test pairs of samples at most so far apart. It needs order 2.
        chi_squared: Also compare each sample's whole distribution.
        split_by: An input. The traces with its commonest value are the fixed class.
        specific: Split the random traces by a bit or a byte: `aes-sbox:0:7` or `aes-sbox:0=ff`.
        key: For `specific`, if the set has no keys.
        kernel_start: The kernel's first sample. A difference before it gets a warning.
        traces: Use only so many.
        samples: Use only these, as "START:STOP" or (start, stop).
        align: First align each trace on these samples of trace 0.
        backend: `leaklab`, or `scared` for a second opinion at first order.
        plot: Where to draw t, as PNG, SVG or PDF.
        output: A folder for the report, or a name that ends in `.html` for its page alone.
        jobs: Threads. The default is one for each available processor.
        scheduler: The address of a Dask scheduler. Its workers must find the sets at the same path.
        read: How to read the sets, where their files do not say.

    Raises:
        InputError: An argument or a file is wrong.
        ToolError: The backend is not installed.
    """
    reporting = Reporting(ttest, locals())
    battery, threads = options.battery_of(order, window, chi_squared), options.job_count(jobs)
    stored.require_backend(backend)
    if backend == "scared" and battery != Battery():
        raise InputError(
            "--backend scared runs the first-order t-test only. Leave one of them out."
        )
    if sum(one is not None for one in (other, split_by, specific)) > 1:
        raise InputError(
            "A second set, --split-by and --specific each choose the classes. Give one."
        )
    if scheduler is not None and (align is not None or backend == "scared"):
        raise InputError(
            "--scheduler goes with neither --align nor --backend scared. Run `leaklab align` "
            "first, or leave it out."
        )
    picture = stored.plot_path(plot)

    with ExitStack() as stack:
        cluster = stack.enter_context(connected(scheduler))
        paths = [path] if other is None else [path, other]
        sets = [stack.enter_context(open_set(one, read=read)) for one in paths]
        name = " against ".join(str(one.path) for one in sets)
        span = stored.sample_range("--samples", samples, sets[0])
        if kernel_start is not None:
            kernel_start = options.whole_number("--kernel-start", kernel_start, 0, sets[0].samples)
        count = stored.trace_count(traces, sum(map(len, sets)), name)
        alignment = stored.Alignment.of(sets[0], align)
        if other is None:
            source, design = _one_set(sets[0], split_by, specific, stored.key_bytes(key))
        else:
            source, design = _two_sets(*sets)
        source = cropped(stored.aligned(source, alignment), span)
        origin = sets[0].batch(range(1)).samples[0, span.start : span.stop]
        reporting.describe(*sets)
        measured = measure(
            source,
            count,
            2,
            jobs=1 if backend == "scared" else threads,
            description="Testing",
            battery=battery,
            cluster=cluster,
            make_sums=lambda tests: (
                ScaredSums(origin) if backend == "scared" else Moments(2, tests.order, tests.window)
            ),
        )

    result = _result(measured, battery, span, name, stored.origin_of(*sets), design, backend)
    texts = [*stored.notes_of(alignment, *sets), *_warnings(result, sets, kernel_start)]
    of_set_up = (Caveat(kind=CaveatKind.SET_UP, text=text) for text in texts)
    result = replace(result, caveats=(*of_set_up, *summary.caveats(measured, battery)))
    result = stored.with_set(result, *sets)
    stored.draw(result, picture)
    return reporting.finish(result)


def _two_sets(first: TraceSet, second: TraceSet) -> _Classified:
    first.require_same_unit(second)
    if first.samples != second.samples:
        raise InputError(
            f"{first.path} has {first.samples:,} samples per trace, and {second.path} has "
            f"{second.samples:,}. Both classes must be recorded alike."
        )
    fixed, random = stored.in_class(first, 1), stored.in_class(second, 0)
    return _Classified(
        Interleaved(fixed, range(len(first)), random, range(len(second))), "two sets"
    )


def _one_set(
    traces: TraceSet, split_by: str | None, specific: str | None, key: bytes | None
) -> _Classified:
    if specific is not None:
        test = Specific.parse(specific, stored.sizes_of(traces), str(traces.path), key)
        source = Mapped(traces, lambda batch: test.classify(_random_class(batch)))
        return _Classified(source, f"specific {specific}")
    if traces.has_classes and split_by is None:
        return _Classified(in_step(traces, traces.classes, len(traces)), "the set's classes")

    names = (
        [split_by] if split_by else [one for one in ("plaintext", "key") if one in traces.inputs]
    )
    for name in names:
        if fixed := FixedValue.find(name, partial(traces.data, name), len(traces)):
            break
    else:
        found = f", and no {' or '.join(names)} is fixed in just part of it" if names else ""
        raise InputError(
            f"{traces.path} has no classes to compare{found}. Give a second set, --classes FILE "
            "or --specific."
        )

    def classes(numbers: range) -> NDArray[np.uint8]:
        return fixed.classes_of(traces.data(fixed.name, numbers))

    source_in_step = in_step(Mapped(traces, fixed.classify), classes, len(traces))
    return _Classified(source_in_step, f"{fixed.name} {fixed.value[:32].hex()} against the rest")


def _random_class(batch: TraceBatch) -> TraceBatch:
    if batch.classes is None or not batch.classes.any():
        return batch
    return selected(batch, batch.classes == 0)


def _result(
    measured: Measurement,
    battery: Battery,
    span: range,
    name: str,
    origin: str,
    design: str,
    backend: str,
) -> TvlaResult:
    statistic = measured.statistic
    t = statistic.strongest() if statistic else np.zeros(len(span))
    rows = [statistic.part(one).strongest() for one in statistic.names] if statistic else []
    leaking = np.abs(t) > measured.threshold
    edges = span.start + np.flatnonzero(np.diff(leaking, prepend=False, append=False))
    # A probe always has noise. In a simulation, samples that never change are a true answer.
    is_still = origin == "simulated" and measured.detectable_effect == 0
    trial = replace(measured.trial(), is_flat=measured.max_t == 0 and not is_still)
    verdict, reason = judge(Evidence(t_test=trial))
    return TvlaResult(
        source=name,
        origin=origin,
        traces=measured.traces,
        samples=len(span),
        first_sample=span.start,
        caveats=(),
        verdict=verdict,
        reason=reason,
        max_t=measured.max_t,
        threshold=measured.threshold,
        traces_to_detection=measured.traces_to_detection if statistic else None,
        detectable_effect=measured.detectable_effect,
        leaking_samples=int(leaking.sum()),
        leaking_ranges=tuple(map(tuple, edges.reshape(-1, 2)[:_RANGES_LISTED].tolist())),
        class_traces=measured.counts,
        design=design,
        order=battery.order,
        window=battery.window,
        statistics=summary.statistics(measured, span.start),
        classic_verdict=summary.classic_verdict(measured),
        history=summary.history(measured),
        backend=backend,
        t=t,
        t_by_statistic=np.array(rows).reshape(len(rows), len(span)),
        mean=measured.mean,
        pairs=statistic.pairs if statistic else None,
    )


def _warnings(result: TvlaResult, sets: list[TraceSet], kernel_start: int | None) -> list[str]:
    """Signs that the set-up, and not the code, made the result."""
    notes = []
    if len({one.dtype for one in sets}) > 1:
        types = " and ".join(str(one.dtype) for one in sets)
        notes.append(f"The sets hold {types} samples. Check that their scales agree.")
    if len(sets) > 1 and any(one.has_classes for one in sets):
        notes.append("Each set was taken as one class, whatever classes it holds.")
    if result.verdict is Verdict.NO_LEAK_DETECTED and result.max_t == 0:
        notes.append("These samples never change, so the code that they cover may handle no data.")
    if result.leaking_ranges:
        # A simulated trace starts at the trigger. A recorded one is seldom busy from sample 0.
        start = int(result.origin != "simulated") if kernel_start is None else kernel_start
        if (first := result.leaking_ranges[0][0]) < start:
            notes.append(
                f"The classes already differ at sample {first}"
                f"{', before the kernel starts' * (kernel_start is not None)}. Loading the inputs, "
                "or drift between the classes, looks like leakage: check the set-up."
            )
    return notes
