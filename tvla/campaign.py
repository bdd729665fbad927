"""Streams a source's traces through a t-test."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from leaklab import _progress
from leaklab._batch import TraceBatch, TraceSource, map_in_order, split
from leaklab.analysis.sums import ClassSums
from leaklab.tvla.welch import Welch, welch

# Enough to make the cost of fresh sums small, and few enough to stop soon after Ctrl-C.
_BATCHES_PER_TASK = 16


class Look(NamedTuple):
    traces: int
    max_t: float
    threshold: float


@dataclass(frozen=True)
class Measurement:
    traces: int
    samples: int
    statistic: Welch | None
    looks: list[Look]
    """The test's course, ending with its result."""
    problem: str | None
    """Why the result cannot be trusted."""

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
) -> Measurement:
    """Tests classes 1 and up against class 0.

    Only the last look decides, unless `stop_early` lets each one: then each counts as a test.
    """

    def accumulate(part: range) -> tuple[range, ClassSums, str | None]:
        sums = ClassSums(classes)
        for numbers in split(part, source.batch_size):
            batch = source.batch(numbers)
            sums.add(batch)
            if problem := audit(batch):
                return part, sums, problem
        return part, sums, None

    stops = _checkpoints(traces)
    stages = itertools.starmap(range, itertools.pairwise([0, *stops]))
    size = source.batch_size * _BATCHES_PER_TASK
    parts = itertools.chain.from_iterable(split(stage, size) for stage in stages)

    total, statistic, looks, problem = ClassSums(classes), None, [], None
    with (
        _progress.task(description, traces) as advance,
        closing(map_in_order(accumulate, parts, jobs)) as results,
    ):
        for part, sums, problem in results:
            total.merge(sums)
            advance(len(part))
            if (problem or part.stop in stops) and (statistic := welch(total)):
                threshold = statistic.threshold(
                    statistic.t.size * (len(stops) if stop_early else 1)
                )
                looks.append(Look(int(total.counts.sum()), statistic.max_t, threshold))
                if stop_early and statistic.max_t > threshold:
                    break
            if problem:
                break

    if statistic is None and problem is None:
        problem = (
            f"With {traces} traces, a class has {total.counts.min()} of them, and a t-test needs "
            "at least two in each. Use more traces."
        )
    return Measurement(int(total.counts.sum()), total.samples, statistic, looks, problem)


def _checkpoints(traces: int) -> list[int]:
    def round_numbers() -> Iterator[int]:
        for exponent in itertools.count():
            yield from (step * 10**exponent for step in (20, 30, 50, 70, 100, 150))

    return [*itertools.takewhile(lambda count: count < traces, round_numbers()), traces]
