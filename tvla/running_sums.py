"""What a measurement has gathered so far."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab._results.statistics import CLASSIC_THRESHOLD
from leaklab.analysis.arrays import in_parts
from leaklab.analysis.moments import Moments
from leaklab.tvla.battery import Battery, Statistic
from leaklab.tvla.work import Summed, Work


class Look(NamedTuple):
    traces: int
    max_t: float
    threshold: float


class RunningSums:
    """Takes the parts in order. Traces from `middle` on form the classic rule's second half."""

    def __init__(self, work: Work, middle: int, jobs: int) -> None:
        self.total = work.empty(work.battery)
        self.looks: list[Look] = []
        self.next_trace = 0
        self._middle, self._jobs = middle, jobs
        self._halves = [work.empty(Battery(work.battery.order)) for _ in range(2)]

    def take(self, summed: Summed) -> None:
        self.total.merge(summed.tally)
        if (batch := summed.unpaired) is not None:
            assert isinstance(self.total.sums, Moments)
            assert batch.classes is not None
            self.total.sums.add_pairs(batch.samples, batch.classes, self._jobs)
        if self._middle:
            self._halves[summed.part.start >= self._middle].merge(summed.tally)
        self.next_trace = summed.part.stop

    def look(self, deciding_looks: int) -> Statistic | None:
        if statistic := self.total.statistic():
            threshold = statistic.threshold(statistic.tests * deciding_looks)
            self.looks.append(Look(int(self.total.sums.counts.sum()), statistic.max_t, threshold))
        return statistic

    @property
    def has_crossed(self) -> bool:
        return bool(self.looks) and self.looks[-1].max_t > self.looks[-1].threshold

    def classic_samples(self) -> int | None:
        first, second = (half.statistic() for half in self._halves)
        if first is None or second is None or first.t.shape != second.t.shape:
            return None
        count = 0
        for part in in_parts(first.t.shape[1]):
            halves = np.array([first.t[:, part], second.t[:, part]])
            weaker = np.maximum(halves.min(axis=0), -halves.max(axis=0))
            count += int((weaker > CLASSIC_THRESHOLD).any(axis=0).sum())
        return count

    def state(self) -> dict[str, NDArray[Any]]:
        arrays = {key: getattr(owner, name) for key, (owner, name) in self._arrays().items()}
        return arrays | {"looks": np.array(self.looks), "next_trace": np.array(self.next_trace)}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        for key, (owner, name) in self._arrays().items():
            setattr(owner, name, state[key])
        self.looks = [Look(int(traces), *rest) for traces, *rest in state["looks"].tolist()]
        self.next_trace = int(state["next_trace"])

    def _arrays(self) -> dict[str, tuple[object, str]]:
        """An accumulator's arrays are all that it has learnt."""
        owners = [self.total.sums, *(half.sums for half in self._halves), self.total.histograms]
        return {
            f"{number}.{name}": (owner, name)
            for number, owner in enumerate(owners)
            for name, value in (vars(owner) if owner else {}).items()
            if isinstance(value, np.ndarray)
        }
