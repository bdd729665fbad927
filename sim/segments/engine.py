"""Takes each block of traces through all segments in turn."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab import _native, _progress
from leaklab._batch import stop_if_abandoned
from leaklab._errors import InputError
from leaklab._random import BLOCK, PLANE_BYTES, from_planes
from leaklab.core.timeline import Timeline
from leaklab.sim.engine import ALL_PROBES, MAX_SAMPLE, TOO_HEAVY, Tap, Traces
from leaklab.sim.graph import Words
from leaklab.sim.segments.shelf import Shelf
from leaklab.sim.segments.tables import Routine, Segment, SegmentedCircuit
from leaklab.sim.sliced import SlicedEngine, batch_size_for, counted_flips, stream_size_for

# A batch costs a pass of a whole block, however few traces it has.
_BATCH_BYTES = 256 << 20
_NONE = np.zeros(0, np.uint16)


class _Call(NamedTuple):
    code: int
    sources: Words
    targets: Words
    constants: NDArray[np.uint16]
    largest: int
    """A bound on the picked samples."""
    picks: Words
    """Rows of one of the code's samples, and its column in the trace."""


class SegmentedEngine:
    name = SlicedEngine.name

    def __init__(
        self,
        circuit: SegmentedCircuit,
        tested: NDArray[np.intp],
        weights: Words,
        inputs: int,
        taps: list[Tap] | None = None,
        shelf: Shelf | None = None,
    ) -> None:
        """`tested` are some of the circuit's samples, and `inputs` the bytes that a trace takes."""
        self._circuit, self._tested, self._weights, self._inputs = circuit, tested, weights, inputs
        self._shelf, self._planes, self._outputs = shelf or Shelf(), circuit.planes, circuit.outputs
        self.divergences: dict[int, Timeline] = {}  # a circuit has one timeline
        self.paths: dict[int, Timeline] = {}
        self.samples = len(tested if taps is None else taps)
        self.stream_size, self._taps = stream_size_for(self.samples, inputs), taps

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets the lowered code alone, and so needs no toolchain and no cache."""
        state = vars(self) | {"_calls": self._calls}
        return {name: state[name] for name in state.keys() - {"_circuit", "_tested", "_taps"}}

    @cached_property
    def batch_size(self) -> int:
        fitting = max(_BATCH_BYTES // (self.samples * self._dtype.itemsize), 1)
        return min(batch_size_for(self.samples, self._inputs), fitting)

    @cached_property
    def sample_inputs(self) -> Words | None:
        if 4 * len(self._sampling_calls) >= 3 * len(self._calls):
            return None
        sources = np.concatenate([call.sources for call in self._sampling_calls])
        return sources[sources < _native.FIRST_CARRIED]

    def simulate(self, planes: NDArray[np.uint8], lanes: slice) -> Traces:
        traces = range(len(planes) * BLOCK)[lanes]
        samples = np.empty((self.samples, len(traces)), self._dtype)
        outputs = self.stream(planes, _native.LaneSink(samples, traces.start), with_outputs=True)
        return Traces(samples.T, outputs[lanes])

    def stream(
        self, planes: NDArray[np.uint8], sink: _native.RowSink, *, with_outputs: bool
    ) -> NDArray[np.uint8]:
        sink.expect(len(planes), self.samples)
        bits = self._outputs if with_outputs else self._outputs[:0]
        outputs = np.empty((len(planes), len(bits), PLANE_BYTES), np.uint8)
        for block, inputs in enumerate(planes):
            sink.start_block(block)
            store = _native.Store(self._planes, inputs)
            for call in self._calls if with_outputs else self._sampling_calls:
                stop_if_abandoned()
                code = self._shelf[call.code]
                store.stream(code, *call[1:-1], sink, call.picks)
            store.read(bits >> np.uint32(1), outputs[block])
        outputs[:, bits & 1 == 1] ^= 0xFF
        return from_planes(outputs)

    def tapped(self, taps: list[Tap]) -> "SegmentedEngine":
        return SegmentedEngine(
            self._circuit, self._tested, self._weights, self._inputs, taps, self._shelf
        )

    def state(self) -> dict[str, NDArray[Any]]:
        return {}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """It learns nothing from its traces."""

    def varying_probes(self, sample: int) -> list[int]:
        circuit, cycle = self._circuit, self._tested[sample]
        segment = circuit.segments[circuit.numbers_at(cycle)]
        own = circuit.probes_in(segment.routine, cycle - segment.cycles.start)
        return [int(probe) for probe in np.unique(circuit.kept(segment.probes)[own])]

    @cached_property
    def _dtype(self) -> np.dtype[Any]:
        return np.min_scalar_type(max(call.largest for call in self._calls))

    @cached_property
    def _sampling_calls(self) -> list[_Call]:
        return self._calls[: 1 + max(at for at, call in enumerate(self._calls) if len(call.picks))]

    @cached_property
    def _calls(self) -> list[_Call]:
        """They take long to make, and a proof needs none."""
        segments, cycles, of_probes = self._circuit.segments, self._tested, set[int]()
        taps, columns = self._taps, np.arange(self.samples)
        if taps is not None:
            cycles = cycles[np.fromiter((tap.sample for tap in taps), np.intp, len(taps))]
            is_part = [tap.probe != ALL_PROBES or bool(tap.counted) for tap in taps]
            of_probes = set(self._circuit.numbers_at(cycles[is_part]).tolist())
            columns = np.argsort(cycles, kind="stable")
            cycles = cycles[columns]
        bounds = np.searchsorted(cycles, [0, *(segment.cycles.stop for segment in segments)])
        # What runs most often is lowered first, and so stays in memory.
        uses, calls = Counter(segment.routine for segment in segments), {}
        with _progress.task("Preparing the segments", len(segments)) as advance:
            for number in sorted(range(len(segments)), key=lambda n: -uses[segments[n].routine]):
                segment, chosen = segments[number], slice(*bounds[number : number + 2])
                picks = np.column_stack([cycles[chosen] - segment.cycles.start, columns[chosen]])
                own_taps = (
                    [taps[n] for n in columns[chosen]] if taps and number in of_probes else []
                )
                try:
                    calls[number] = self._call(segment, picks.astype(np.uint32), own_taps)
                except OverflowError:
                    raise InputError(TOO_HEAVY) from None
                advance(1)
        return [calls[number] for number in range(len(segments))]

    def _call(self, segment: Segment, picks: Words, taps: list[Tap]) -> _Call:
        """`taps` has one for each pick, if some of them are of single probes."""
        circuit, routine = self._circuit, segment.routine
        probes, constants = circuit.kept(segment.probes), circuit.read(segment.constants)
        weights = self._weights[probes]
        largest = int(circuit.read(segment.bounds)[picks[:, 0]].max(initial=0))
        if largest > MAX_SAMPLE:
            raise OverflowError
        if taps:
            flips, ends = circuit.flips(routine), np.append(0, circuit.read(routine.sample_ends))
            local = {probe: number for number, probe in enumerate(probes.tolist())}
            local[ALL_PROBES] = ALL_PROBES
            chosen = [
                counted_flips(flips[ends[at] : ends[at + 1]], local.get(probe, len(local)), counted)
                for at, (_, probe, counted) in zip(picks[:, 0].tolist(), taps, strict=True)
            ]
            constants = constants[picks[:, 0]] * [tap.probe == ALL_PROBES for tap in taps]
            picks[:, 0] = range(len(picks))
            ends = np.cumsum([len(part) for part in chosen])
            lower = partial(self._lowered, routine, weights, (np.concatenate(chosen), ends))
            code = self._shelf.number_of((segment, *taps), lower)
        elif len(picks):
            lower = partial(self._lowered, routine, weights)
            code = self._shelf.number_of((routine, weights.tobytes()), lower)
        else:
            nothing, constants = (np.zeros((0, 3), np.uint32), _NONE), constants[:0]
            code = self._shelf.number_of(routine, partial(self._lowered, routine, weights, nothing))
        sources, targets = circuit.kept(segment.sources), circuit.kept(segment.targets)
        return _Call(code, sources, targets, constants.astype(np.uint16), largest, picks)

    def _lowered(
        self, routine: Routine, weights: Words, samples: tuple[Words, NDArray[Any]] | None = None
    ) -> _native.LoweredCircuit:
        circuit = self._circuit
        flips, ends = samples or (circuit.flips(routine), circuit.read(routine.sample_ends))
        table = np.column_stack([ends, np.zeros_like(ends)]).astype(np.uint32)
        outputs = circuit.read(routine.outputs)
        return _native.LoweredCircuit(circuit.nodes(routine), flips, table, outputs, weights)
