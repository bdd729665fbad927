"""The sliced engine: evaluates a specialised circuit, one trace in each bit of a vector."""

import numpy as np
from numpy.typing import NDArray

from leaklab import _native
from leaklab._random import BLOCK, PLANE_BYTES, from_planes
from leaklab.sim.circuit import Circuit, Words
from leaklab.sim.engine import ALL_PROBES, Tap, Traces

# Short kernels run many blocks a batch, so that Python's share of the time stays small.
_BATCH_BYTES = 4 << 20
_MAX_BLOCKS = 64


class SlicedEngine:
    name = "sliced"
    saw_timing_vary = False  # a circuit has one timeline

    def __init__(self, circuit: Circuit, input_bytes: int, taps: list[Tap] | None = None) -> None:
        self._circuit, self._input_bytes = circuit, input_bytes
        flips, samples = (circuit.flips, circuit.samples) if taps is None else self._select(taps)
        self._code = _native.LoweredCircuit(circuit.nodes, flips, samples, circuit.outputs)
        blocks = _BATCH_BYTES // (BLOCK * (len(samples) + input_bytes))
        self.batch_size = BLOCK * min(max(blocks, 1), _MAX_BLOCKS)

    def simulate(self, planes: NDArray[np.uint8], lanes: slice) -> Traces:
        shape = (self._code.samples, len(planes) * BLOCK)
        narrow = self._code.largest_sample <= np.iinfo(np.uint8).max
        samples = np.empty(shape, np.uint8) if narrow else np.empty(shape, np.uint16)
        outputs = np.empty((len(planes), self._code.outputs, PLANE_BYTES), np.uint8)
        self._code.evaluate(planes, samples, outputs)
        return Traces(samples.T[lanes], from_planes(outputs)[lanes])

    def tapped(self, taps: list[Tap]) -> "SlicedEngine":
        return SlicedEngine(self._circuit, self._input_bytes, taps)

    def varying_probes(self, sample: int) -> list[int]:
        return [int(probe) for probe in np.unique(self._flips_of(sample)[:, 2])]

    def _flips_of(self, sample: int) -> Words:
        ends = self._circuit.samples[:, 0]
        return self._circuit.flips[ends[sample - 1] if sample else 0 : ends[sample]]

    def _select(self, taps: list[Tap]) -> tuple[Words, Words]:
        chosen, constants = [], []
        for sample, probe in taps:
            flips = self._flips_of(sample)
            chosen.append(flips if probe == ALL_PROBES else flips[flips[:, 2] == probe])
            constants.append(self._circuit.samples[sample, 1] if probe == ALL_PROBES else 0)
        ends = np.cumsum([len(flips) for flips in chosen])
        return np.concatenate(chosen), np.column_stack([ends, constants]).astype(np.uint32)
