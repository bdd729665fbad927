"""The sliced engine: evaluates a specialised circuit, one trace in each bit of a vector."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab import _native
from leaklab._errors import InputError
from leaklab._random import BLOCK, PLANE_BYTES, from_planes
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.sim.circuit import Circuit
from leaklab.sim.engine import ALL_PROBES, TOO_HEAVY, Count, Tap, Traces
from leaklab.sim.graph import Words
from leaklab.sim.probes import LeakageModel

# Short kernels run many blocks a batch, so that Python's share of the time stays small.
_BATCH_BYTES = 4 << 20
_STREAM_BYTES = 64 << 20  # only the inputs are held, and they count eight times
_MAX_BLOCKS = 64


class CircuitEngine:
    name = "sliced"

    def __init__(
        self,
        circuit: Circuit,
        tested: NDArray[np.intp],
        weights: Words,
        inputs: int,
        taps: list[Tap] | None = None,
    ) -> None:
        """`tested` are some of the circuit's samples, and `inputs` the bytes that a trace takes."""
        self._circuit, self._tested, self._weights, self._inputs = circuit, tested, weights, inputs
        self.divergences: dict[int, Timeline] = {}  # a circuit has one timeline
        self.paths: dict[int, Timeline] = {}

        if taps is None and len(self._tested) < len(circuit.samples):
            taps = [Tap(sample) for sample in range(len(self._tested))]
        flips, samples = (circuit.flips, circuit.samples) if taps is None else self._select(taps)
        try:
            self._code = _native.LoweredCircuit(
                circuit.nodes, flips, samples, circuit.outputs, weights
            )
        except OverflowError:
            raise InputError(TOO_HEAVY) from None
        self.samples = len(samples)
        self.batch_size = batch_size_for(self.samples, inputs)
        self.stream_size = stream_size_for(self.samples, inputs)
        ends_early = 4 * self._code.sample_code < 3 * self._code.length and taps is not None
        self.sample_inputs = self._code.sample_inputs().ravel() if ends_early else None

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets the lowered code alone, and so needs no toolchain and no cache."""
        return {name: value for name, value in vars(self).items() if name != "_circuit"}

    def simulate(self, planes: NDArray[np.uint8], lanes: slice) -> Traces:
        shape = (self.samples, len(planes) * BLOCK)
        narrow = self._code.largest_sample <= np.iinfo(np.uint8).max
        samples = np.empty(shape, np.uint8) if narrow else np.empty(shape, np.uint16)
        outputs = np.empty((len(planes), self._code.outputs, PLANE_BYTES), np.uint8)
        self._code.evaluate(planes, samples, outputs)
        return Traces(samples.T[lanes], from_planes(outputs)[lanes])

    def stream(
        self, planes: NDArray[np.uint8], sink: _native.RowSink, *, with_outputs: bool
    ) -> NDArray[np.uint8]:
        outputs = np.empty((len(planes), self._code.outputs * with_outputs, PLANE_BYTES), np.uint8)
        self._code.stream(planes, sink, outputs)
        return from_planes(outputs)

    def tapped(self, taps: list[Tap]) -> "CircuitEngine":
        return CircuitEngine(self._circuit, self._tested, self._weights, self._inputs, taps)

    def state(self) -> dict[str, NDArray[Any]]:
        return {}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """It learns nothing from its traces."""

    def varying_probes(self, sample: int) -> list[int]:
        return [int(probe) for probe in np.unique(self._flips_of(sample)[:, 2])]

    def _flips_of(self, sample: int) -> Words:
        cycle, ends = self._tested[sample], self._circuit.samples[:, 0]
        return self._circuit.flips[ends[cycle - 1] if cycle else 0 : ends[cycle]]

    def _select(self, taps: list[Tap]) -> tuple[Words, Words]:
        chosen, constants = [], []
        for sample, probe, counted in taps:
            chosen.append(counted_flips(self._flips_of(sample), probe, counted))
            constant = self._circuit.samples[self._tested[sample], 1]
            constants.append(constant if probe == ALL_PROBES else 0)
        ends = np.cumsum([len(flips) for flips in chosen])
        return np.concatenate(chosen), np.column_stack([ends, constants]).astype(np.uint32)


class SlicedEngine(CircuitEngine):
    """For a program on a core."""

    def __init__(self, image: Image, model: LeakageModel, circuit: Circuit) -> None:
        tested = image.tested_cycles(Timeline(circuit.timeline).triggered())
        super().__init__(circuit, tested, model.probe_weights(image.core), image.input_bytes)


def counted_flips(flips: Words, probe: int, counted: Count) -> Words:
    """What a tap adds up, of one sample's flips."""
    flips = flips.copy() if probe == ALL_PROBES else flips[flips[:, 2] == probe]
    if counted is not Count.FLIPS:  # a value has as many ones as flips from zero
        flips[:, 1 if counted is Count.ONES_BEFORE else 0] = 0
    return flips


def batch_size_for(samples: int, inputs: int) -> int:
    return _whole_blocks(_BATCH_BYTES // (samples + inputs))


def stream_size_for(samples: int, inputs: int) -> int:
    return _whole_blocks(_STREAM_BYTES // (samples + 8 * inputs))


def _whole_blocks(traces: int) -> int:
    return BLOCK * min(max(traces // BLOCK, 1), _MAX_BLOCKS)
