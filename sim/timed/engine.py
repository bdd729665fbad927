"""The sliced engine with the nets followed cycle by cycle, where a circuit could not hold them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._random import BLOCK
from leaklab.core.timeline import Timeline
from leaklab.sim.engine import ALL_PROBES, Engine, Tap, Traces
from leaklab.sim.graph import Words
from leaklab.sim.timed.transitions import ALL_NETS, TimedNets, Transitions, net_taps

# The blocks of a batch share the work of following the waveforms.
_BATCH_BYTES = 128 << 20
_MOST_BLOCKS = 8
# A test by default takes about ten seconds on one processor, unless it would then be too short.
_USUAL_BITS, _FEWEST_TRACES = 400_000_000_000, 4_000


@dataclass(frozen=True)
class NetActivity:
    """All that decides what a design's nets do in the tested cycles."""

    nets: TimedNets
    nodes: Words
    history: Words
    cycles: NDArray[np.intp]
    """Each sample's, counted as in the history."""

    def transitions(self, taps: Words) -> Transitions:
        return Transitions(self.nets, self.nodes, self.history, taps)


class TimedEngine:
    """Adds the nets' transitions to the samples of an engine that counts all other probes."""

    name = "sliced"

    def __init__(
        self,
        others: Engine,
        activity: NetActivity,
        probe: int,
        weight: int,
        taps: list[Tap] | None = None,
    ) -> None:
        """The nets are one `probe`."""
        self._others, self.activity, self._probe, self._weight = others, activity, probe, weight
        self.divergences: dict[int, Timeline] = {}
        self.paths: dict[int, Timeline] = {}
        every = [Tap(sample) for sample in range(len(activity.cycles))]
        samples, probes, counted = np.array(every if taps is None else taps).T
        rows = net_taps(activity.cycles[samples], ALL_NETS, counted, weight)
        chosen = ((probes == ALL_PROBES) | (probes == probe)) & (weight > 0)
        self._transitions = activity.transitions(rows[chosen])
        blocks = _BATCH_BYTES // (2 * BLOCK * len(samples))
        self.batch_size = BLOCK * min(max(blocks, 1), _MOST_BLOCKS)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "activity"}

    @property
    def estimated_bits(self) -> int:
        return self._transitions.estimated_bits

    def usual_traces(self, most: int) -> int:
        affordable = _USUAL_BITS // max(self.estimated_bits, 1) // 1000 * 1000
        return min(max(affordable, _FEWEST_TRACES), most)

    def simulate(self, planes: NDArray[np.uint8], lanes: slice) -> Traces:
        traces = self._others.simulate(planes, slice(None))
        samples = np.ascontiguousarray(traces.samples.T, np.uint16)
        self._transitions.add_to(samples, planes)
        return replace(traces, samples=samples.T[lanes], outputs=traces.outputs[lanes])

    def tapped(self, taps: list[Tap]) -> "TimedEngine":
        others = self._others.tapped(taps)
        return TimedEngine(others, self.activity, self._probe, self._weight, taps)

    def varying_probes(self, sample: int) -> list[int]:
        return [*self._others.varying_probes(sample), *([self._probe] if self._weight else [])]

    def state(self) -> dict[str, NDArray[Any]]:
        return {}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """It learns nothing from its traces."""
