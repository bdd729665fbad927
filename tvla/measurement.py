"""Streams a source's traces through a battery of tests."""

import itertools
import math
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from leaklab import _progress
from leaklab._batch import TraceSource, map_in_order, split
from leaklab._cluster import Cluster
from leaklab.analysis.arrays import Doubles, in_parts
from leaklab.analysis.histograms import Bins
from leaklab.analysis.sums import Sums
from leaklab.tvla.battery import MAX_BYTES, Battery, Statistic
from leaklab.tvla.checkpoints import CheckpointFile, Checkpoints, Resumable, Saver
from leaklab.tvla.higher_order import pair_count
from leaklab.tvla.judge import Trial
from leaklab.tvla.outputs import OutputAudit
from leaklab.tvla.pair_costs import Forecast, Room
from leaklab.tvla.running_sums import Look, RunningSums
from leaklab.tvla.work import Summed, Work

_PILOT_TRACES = 256
_LONG_TRACE, _LONG_LOOKS = 1_000_000, [512 * 4**step for step in range(12)]


@dataclass(frozen=True)
class Measurement:
    traces: int
    samples: int
    statistic: Statistic | None
    looks: list[Look]
    """The test's history, ending with its result."""
    problem: str | None
    """Why the result cannot be trusted."""
    counts: tuple[int, ...] = ()
    """The traces in each class."""
    classic_samples: int | None = None
    """At how many samples both halves of the traces pass 4.5 with one sign, if both were tested."""
    mean: Doubles | None = None
    """The mean trace."""
    has_wrong_output: bool = False
    """That is the `problem`."""

    def trial(self, confirmed: bool | None = None) -> Trial:
        return Trial(
            fewest_traces=min(self.counts),
            crossed=self.max_t > self.threshold,
            confirmed=confirmed,
            problem=self.problem,
        )

    @property
    def max_t(self) -> float:
        return self.looks[-1].max_t if self.statistic else 0.0

    @property
    def threshold(self) -> float:
        return self.looks[-1].threshold if self.statistic else 0.0

    @property
    def detectable_effect(self) -> float | None:
        return self.statistic.detectable_effect(self.threshold) if self.statistic else None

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
    audit: OutputAudit | None = None,
    stop_early: bool = False,
    battery: Battery | None = None,
    keep_history: bool = True,
    make_sums: Callable[[Battery], Sums] | None = None,
    checkpoints: Checkpoints | None = None,
    cluster: Cluster | None = None,
) -> Measurement:
    """Tests classes 1 and up against class 0, at first order unless `battery` says more.

    Only the last look decides, unless `stop_early` lets each one: then each counts as a test.
    Without `keep_history` there is no other look, and the classic rule is not applied.
    The parts, and the order in which they merge, do not depend on who sums them or when.
    """
    chosen = battery or Battery()
    example = source.batch(range(min(traces, 1))).samples
    samples = example.shape[1]
    chosen = Battery(chosen.order, min(chosen.window, max(samples - 1, 1)), chosen.chi_squared)
    chosen.require_room(classes, samples)
    if chosen.chi_squared:
        example = source.batch(range(min(traces, _PILOT_TRACES))).samples
    if not chosen.window:  # with less than a batch each, threads would only wait for one another
        copies = 2 * MAX_BYTES // max(1, chosen.bytes_needed(classes, samples))
        jobs = max(1, min(jobs, copies - 3, traces // source.batch_size))
    bins = Bins.covering(example) if chosen.chi_squared else None
    witnesses = audit.find_witnesses if audit else None
    work = Work(source, chosen, classes, example.dtype, bins, make_sums, witnesses)

    stops, middle = _look_points(traces, few=bool(chosen.window or bins)), traces // 2
    if samples > _LONG_TRACE:  # a look inside a block would cost a pass of the whole block
        stops = [*(stop for stop in _LONG_LOOKS if stop < traces), traces]
    if not keep_history:
        stops, middle = [traces], 0
    running = RunningSums(work, middle, jobs)
    plan = (repr((chosen, classes, stops, stop_early, work.part_size)), example.tobytes())
    file = _resume(checkpoints, plan, running, audit)

    start = traces if stop_early and running.has_crossed else running.next_trace
    parts = partial(_parts, start, (middle, *stops))
    forecast = Forecast(description, stops, start + source.batch_size if chosen.window else traces)
    batch_bytes = min(traces, source.batch_size) * samples * example.itemsize
    room = Room.of(chosen, classes, samples, batch_bytes, jobs) if chosen.window else None
    if cluster:
        summing = cluster.map(work, parts(work.part_size))
    elif room and room.shares_sums:
        summing = _in_turns(work, parts(source.batch_size), room.batches)
    else:
        summing = _on_threads(work, parts(work.part_size), room.batches if room else jobs)
    if room and keep_history:
        memory = "" if cluster else f", in at most {math.ceil(room.most_bytes / 2**20):,} MiB"
        description += f" ({pair_count(samples, chosen.window):,} pairs a trace{memory})"
    if start:
        description += f", resumed after {running.next_trace:,} traces"

    statistic, problem = None, None
    with (
        _progress.task(description, traces - start) as advance,
        closing(summing) as results,
        Saver(file) as saver,
    ):
        for summed in results:
            saver.unsettle()
            running.take(summed)
            problem = audit.judge(summed.witnesses) if audit else None
            part = summed.part
            del summed  # as large as the total
            if problem or part.stop in stops:
                with forecast.looking():
                    statistic = running.look(len(stops) if stop_early else 1)
            if problem:
                break
            saver.settle()
            advance(len(part))
            forecast.reached(part.stop)
            if stop_early and running.has_crossed:
                break

    statistic = statistic or running.total.statistic()
    counts = tuple(running.total.sums.counts.tolist())
    is_wrong = problem is not None
    if statistic is None and problem is None:
        problem = _too_few(counts, chosen)
    samples, classic = running.total.sums.samples, running.classic_samples()
    mean = None
    if statistic and keep_history:
        means = (running.total.sums.means_and_variances(some)[0] for some in in_parts(samples))
        mean = np.concatenate([np.average(mean, axis=0, weights=counts) for mean in means])
    return Measurement(
        sum(counts), samples, statistic, running.looks, problem, counts, classic, mean, is_wrong
    )


def _resume(
    checkpoints: Checkpoints | None,
    plan: tuple[str, bytes],
    running: RunningSums,
    audit: OutputAudit | None,
) -> CheckpointFile | None:
    """Brings the sums and the audit to where an earlier run of the same plan left them."""
    if checkpoints is None:
        return None
    holders: list[Resumable] = [running, audit] if audit else [running]
    file = CheckpointFile(checkpoints.of(*plan, holders=holders))
    file.restore()
    return file


def _parts(start: int, stops: Iterable[int], size: int) -> Iterator[range]:
    """No part runs across a stop."""
    bounds = sorted({start, *(stop for stop in stops if stop > start)})
    for first, stop in itertools.pairwise(bounds):
        yield from split(range(first, stop), size)


def _on_threads(work: Work, parts: Iterable[range], jobs: int) -> Generator[Summed, None, None]:
    ended = threading.Event()
    yield from map_in_order(partial(work, stopped=ended.is_set), parts, jobs, ended.set)


def _in_turns(work: Work, parts: Iterator[range], batches: int) -> Generator[Summed, None, None]:
    """No batch is made while the pairs of others are summed, which takes all the threads."""
    while some := list(itertools.islice(parts, batches)):
        yield from list(map_in_order(work.without_pairs, some, len(some)))


def _too_few(counts: tuple[int, ...], battery: Battery) -> str:
    needs = "a t-test needs at least two"
    if battery.fewest_traces > 2:
        needs = f"these tests need at least {battery.fewest_traces}"
    fewest, remedy = min(counts), "Use more traces."
    if max(counts) == sum(counts) >= 100:
        remedy = "All are in one class, so there is nothing to compare them with."
    elif not fewest and sum(counts) >= 100 * np.count_nonzero(counts):
        remedy = "Number the classes from 0 without gaps. Each is compared with class 0."
    return (
        f"Class {counts.index(fewest)} has {fewest} of the {sum(counts):,} traces, and {needs} in "
        f"each. {remedy}"
    )


def _look_points(traces: int, few: bool = False) -> list[int]:
    """`few` is for statistics that take long to compute."""
    steps = (100, 300) if few else (20, 30, 50, 70, 100, 150)

    def round_numbers() -> Iterator[int]:
        for exponent in itertools.count():
            yield from (step * 10**exponent for step in steps)

    return [*itertools.takewhile(lambda count: count < traces, round_numbers()), traces]
