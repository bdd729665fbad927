"""Streams a source's traces through a battery of tests."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leaklab import _progress
from leaklab._batch import TraceBatch, TraceSource, map_in_order, split
from leaklab.analysis.histograms import Bins
from leaklab.analysis.sums import Sums
from leaklab.tvla.battery import MAX_BYTES, Battery, Statistic, Tally
from leaklab.tvla.higher_order import pair_count

CLASSIC_THRESHOLD = 4.5

# Enough to make the cost of fresh sums small.
_BATCHES_PER_TASK = 16
_PILOT_TRACES = 256
# Measured on one AVX2 core, and only used to say how long a run may take.
_PAIRS_PER_SECOND = 1.3e9


class Look(NamedTuple):
    traces: int
    max_t: float
    threshold: float


@dataclass(frozen=True)
class Measurement:
    traces: int
    samples: int
    statistic: Statistic | None
    looks: list[Look]
    """The test's course, ending with its result."""
    problem: str | None
    """Why the result cannot be trusted."""
    counts: tuple[int, ...] = ()
    """The traces in each class."""
    classic_samples: int | None = None
    """At how many samples both halves of the traces pass 4.5 with one sign, if both were tested."""

    @property
    def traces_to_detection(self) -> int | None:
        """The first look from which max |t| stayed over the threshold."""
        over = itertools.takewhile(lambda look: look.max_t > look.threshold, self.looks[::-1])
        return min((look.traces for look in over), default=None)


def measure(
    source: TraceSource,
    traces: int,
    classes: int,
    *,
    jobs: int,
    description: str,
    audit: Callable[[TraceBatch], str | None] = lambda _batch: None,
    stop_early: bool = False,
    battery: Battery | None = None,
    keep_course: bool = True,
    make_sums: Callable[[Battery], Sums] | None = None,
) -> Measurement:
    """Tests classes 1 and up against class 0, at first order unless `battery` says more.

    Only the last look decides, unless `stop_early` lets each one: then each counts as a test.
    Without `keep_course` there is no other look, and the classic rule is not applied.
    """
    chosen = battery or Battery()
    example = source.batch(range(min(traces, _PILOT_TRACES if chosen.chi_squared else 1))).samples
    samples = example.shape[1]
    chosen = Battery(chosen.order, min(chosen.window, max(samples - 1, 1)), chosen.chi_squared)
    chosen.require_room(classes, samples)
    jobs = max(1, min(jobs, 2 * MAX_BYTES // max(1, chosen.bytes_needed(classes, samples)) - 3))
    if chosen.window and keep_course:
        description += f" ({_cost_of_pairs(pair_count(samples, chosen.window), traces, jobs)})"
    bins = Bins.covering(example) if chosen.chi_squared else None
    ended = threading.Event()

    def empty(tests: Battery) -> Tally:
        sums = make_sums(tests) if make_sums else chosen.sums(classes, example, tests.window)
        return Tally.empty(tests, sums, bins if tests.chi_squared else None)

    def accumulate(part: range) -> tuple[range, Tally, str | None]:
        tally = empty(chosen)
        for numbers in split(part, source.batch_size):
            if ended.is_set():
                break
            batch = source.batch(numbers)
            tally.add(batch)
            if problem := audit(batch):
                return part, tally, problem
        return part, tally, None

    stops, middle = _checkpoints(traces, few=bool(chosen.window or bins)), traces // 2
    if not keep_course:
        stops, middle = [traces], 0
    stages = itertools.starmap(range, itertools.pairwise(sorted({0, middle, *stops})))
    size = source.batch_size * _BATCHES_PER_TASK
    parts = itertools.chain.from_iterable(split(stage, size) for stage in stages)

    total, statistic, looks, problem = empty(chosen), None, [], None
    halves = [empty(Battery(chosen.order)) for _ in range(2)]
    with (
        _progress.task(description, traces) as advance,
        closing(map_in_order(accumulate, parts, jobs)) as results,
    ):
        try:
            for part, tally, problem in results:
                total.merge(tally)
                if middle:
                    halves[part.start >= middle].merge(tally)
                advance(len(part))
                if (problem or part.stop in stops) and (statistic := total.statistic()):
                    tests = statistic.tests * (len(stops) if stop_early else 1)
                    threshold = statistic.threshold(tests)
                    looks.append(Look(int(total.sums.counts.sum()), statistic.max_t, threshold))
                    if stop_early and statistic.max_t > threshold:
                        break
                if problem:
                    break
        finally:
            ended.set()

    counts = tuple(total.sums.counts.tolist())
    if statistic is None and problem is None:
        problem = _too_few(counts, chosen)
    classic = _classic_rule(halves)
    return Measurement(sum(counts), total.sums.samples, statistic, looks, problem, counts, classic)


def _classic_rule(halves: list[Tally]) -> int | None:
    first, second = (half.statistic() for half in halves)
    if first is None or second is None or first.t.shape != second.t.shape:
        return None
    weaker = np.minimum(np.abs(first.t), np.abs(second.t))
    both = (weaker > CLASSIC_THRESHOLD) & (np.sign(first.t) == np.sign(second.t))
    return int(both.any(axis=0).sum())


def _too_few(counts: tuple[int, ...], battery: Battery) -> str:
    needs = "a t-test needs at least two"
    if battery.fewest_traces > 2:
        needs = f"these tests need at least {battery.fewest_traces}"
    return (
        f"With {sum(counts)} traces, a class has {min(counts)} of them (class "
        f"{counts.index(min(counts))}), and {needs} in each. Use more traces."
    )


def _cost_of_pairs(pairs: int, traces: int, jobs: int) -> str:
    seconds = pairs * traces / _PAIRS_PER_SECOND / jobs
    length = f"{seconds:,.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
    return f"{pairs:,} pairs a trace" + (f", about {length}" if seconds >= 1 else "")


def _checkpoints(traces: int, few: bool = False) -> list[int]:
    """`few` is for statistics that take long to compute."""
    steps = (100, 300) if few else (20, 30, 50, 70, 100, 150)

    def round_numbers() -> Iterator[int]:
        for exponent in itertools.count():
            yield from (step * 10**exponent for step in steps)

    return [*itertools.takewhile(lambda count: count < traces, round_numbers()), traces]
