"""The sliced engine: evaluates a specialised circuit, one trace in each bit of a vector."""

import numpy as np
from numpy.typing import NDArray

from leaklab import _native
from leaklab._errors import InputError
from leaklab._random import BLOCK, PLANE_BYTES, from_planes
from leaklab.core.timeline import Timeline
from leaklab.kernels.image import Image
from leaklab.sim.circuit import Circuit, Words
from leaklab.sim.engine import ALL_PROBES, TOO_HEAVY, Count, Tap, Traces
from leaklab.sim.probes import LeakageModel

# Short kernels run many blocks a batch, so that Python's share of the time stays small.
_BATCH_BYTES = 4 << 20
_MAX_BLOCKS = 64


class SlicedEngine:
    name = "sliced"

    def __init__(
        self,
        image: Image,
        model: LeakageModel,
        circuit: Circuit,
        taps: list[Tap] | None = None,
    ) -> None:
        self._image, self._model, self._circuit = image, model, circuit
        self._tested = image.tested_cycles(Timeline(circuit.timeline).window())
        self.divergences: dict[int, Timeline] = {}  # a circuit has one timeline

        if taps is None and len(self._tested) < len(circuit.samples):
            taps = [Tap(sample) for sample in range(len(self._tested))]
        flips, samples = (circuit.flips, circuit.samples) if taps is None else self._select(taps)
        weights = model.probe_weights(image.core)
        try:
            self._code = _native.LoweredCircuit(
                circuit.nodes, flips, samples, circuit.outputs, weights
            )
        except OverflowError:
            raise InputError(TOO_HEAVY) from None
        blocks = _BATCH_BYTES // (BLOCK * (len(samples) + len(image.input_offsets)))
        self.batch_size = BLOCK * min(max(blocks, 1), _MAX_BLOCKS)

    def simulate(self, planes: NDArray[np.uint8], lanes: slice) -> Traces:
        shape = (self._code.samples, len(planes) * BLOCK)
        narrow = self._code.largest_sample <= np.iinfo(np.uint8).max
        samples = np.empty(shape, np.uint8) if narrow else np.empty(shape, np.uint16)
        outputs = np.empty((len(planes), self._code.outputs, PLANE_BYTES), np.uint8)
        self._code.evaluate(planes, samples, outputs)
        return Traces(samples.T[lanes], from_planes(outputs)[lanes])

    def tapped(self, taps: list[Tap]) -> "SlicedEngine":
        return SlicedEngine(self._image, self._model, self._circuit, taps)

    def varying_probes(self, sample: int) -> list[int]:
        return [int(probe) for probe in np.unique(self._flips_of(sample)[:, 2])]

    def _flips_of(self, sample: int) -> Words:
        cycle, ends = self._tested[sample], self._circuit.samples[:, 0]
        return self._circuit.flips[ends[cycle - 1] if cycle else 0 : ends[cycle]]

    def _select(self, taps: list[Tap]) -> tuple[Words, Words]:
        chosen, constants = [], []
        for sample, probe, counted in taps:
            flips, constant = self._flips_of(sample), self._circuit.samples[self._tested[sample], 1]
            if probe != ALL_PROBES:
                flips, constant = flips[flips[:, 2] == probe], 0
            if counted is not Count.FLIPS:  # a value has as many ones as flips from zero
                flips[:, 1 if counted is Count.ONES_BEFORE else 0] = 0
            chosen.append(flips)
            constants.append(constant)
        ends = np.cumsum([len(flips) for flips in chosen])
        return np.concatenate(chosen), np.column_stack([ends, constants]).astype(np.uint32)
