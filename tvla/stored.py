"""The classes of stored traces, and the result of their t-test."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceSource
from leaklab._errors import InputError
from leaklab._files import TraceSet
from leaklab._results.analysis import TvlaResult
from leaklab._results.base import Verdict
from leaklab._results.caveats import Caveat, CaveatKind
from leaklab.analysis import stored
from leaklab.analysis.columns import random_class
from leaklab.analysis.known_answers import spread_rows
from leaklab.analysis.sources import Interleaved, Mapped
from leaklab.tvla import summary
from leaklab.tvla.battery import Battery
from leaklab.tvla.classes import FixedValue, in_step
from leaklab.tvla.declassified import trial_of
from leaklab.tvla.judge import Evidence, judge
from leaklab.tvla.measurement import Measurement
from leaklab.tvla.specific import Specific

_RANGES_LISTED = 1000


class Classified(NamedTuple):
    source: TraceSource
    design: str


def two_sets(first: TraceSet, second: TraceSet) -> Classified:
    first.require_same_unit(second)
    if first.samples != second.samples:
        raise InputError(
            f"{first.path} has {first.samples:,} samples per trace, and {second.path} has "
            f"{second.samples:,}. Both classes must be recorded alike."
        )
    fixed, random = stored.in_class(first, 1), stored.in_class(second, 0)
    return Classified(Interleaved(fixed, range(len(first)), random, range(len(second))), "two sets")


def one_set(
    traces: TraceSet, split_by: str | None, specific: str | None, key: bytes | None
) -> Classified:
    if specific is not None:
        rows = partial(spread_rows, traces, len(traces))
        test = Specific.parse(specific, stored.sizes_of(traces), str(traces.path), key, rows)
        source = Mapped(traces, lambda batch: test.classify(random_class(batch)))
        return Classified(source, f"specific {specific}")
    if traces.has_classes and split_by is None:
        return Classified(in_step(traces, traces.classes, len(traces)), "the set's classes")

    names = (
        [split_by]
        if split_by
        else [needed for needed in ("plaintext", "key") if needed in traces.inputs]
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
    return Classified(source_in_step, f"{fixed.name} {fixed.value[:32].hex()} against the rest")


def result_of(
    measured: Measurement,
    battery: Battery,
    span: range,
    sets: list[TraceSet],
    design: str,
    backend: str,
    alignment: stored.Alignment | None,
    kernel_start: int | None,
) -> TvlaResult:
    statistic, origin = measured.statistic, stored.origin_of(*sets)
    t = statistic.strongest() if statistic else np.zeros(len(span))
    rows = [statistic.part(name).strongest() for name in statistic.names] if statistic else []
    leaking = np.abs(t) > measured.threshold
    edges = span.start + np.flatnonzero(np.diff(leaking, prepend=False, append=False))
    # A probe always has noise. In a simulation, samples that never change are a true answer.
    is_still = origin == "simulated" and measured.detectable_effect == 0
    trial = replace(
        trial_of(measured, sets[0].provenance, span.start),
        is_flat=measured.max_t == 0 and not is_still,
    )
    verdict, reason = judge(Evidence(t_test=trial))
    notes = [*stored.notes_of(alignment, *sets), *_unlike_sets(sets)]
    if verdict is Verdict.NO_LEAK_DETECTED and measured.max_t == 0:
        notes.append("These samples never change, so the code that they cover may handle no data.")
    if edges.size:
        notes += _early_difference(int(edges[0]), origin, kernel_start)
    of_set_up = (Caveat(kind=CaveatKind.SET_UP, text=text) for text in notes)
    return TvlaResult(
        **stored.described(*sets),
        traces=measured.traces,
        samples=len(span),
        first_sample=span.start,
        caveats=(*of_set_up, *summary.caveats(measured, battery)),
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


def _unlike_sets(sets: list[TraceSet]) -> Iterator[str]:
    if len({trace_set.dtype for trace_set in sets}) > 1:
        types = " and ".join(str(trace_set.dtype) for trace_set in sets)
        yield f"The sets hold {types} samples. Check that their scales agree."
    if len(sets) > 1 and any(trace_set.has_classes for trace_set in sets):
        yield "Each set was taken as one class, whatever classes it holds."


def _early_difference(first: int, origin: str, kernel_start: int | None) -> Iterator[str]:
    # A simulated trace starts at the trigger. A recorded one is seldom busy from sample 0.
    if first < (int(origin != "simulated") if kernel_start is None else kernel_start):
        early = "" if kernel_start is None else ", before the kernel starts"
        yield (
            f"The classes already differ at sample {first}{early}. Loading the inputs, "
            "or drift between the classes, looks like leakage: check the set-up."
        )
