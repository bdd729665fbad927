"""Sets a specialiser up to step one program."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from leaklab import _native
from leaklab.core.signals import NETS, Group, Probe, Writer
from leaklab.kernels.compile.image import Image
from leaklab.sim.hardware import load_netlist, nets_of
from leaklab.sim.paths.guide import Guide, Route
from leaklab.sim.probes import LeakageModel
from leaklab.sim.source import example_inputs, fresh_bytes

ANY_ROUTE = Route()
STEPS_FROM = 20_000
"""Cycles. A shorter kernel would not earn back what it costs to specialise each step."""


class Run:
    """A specialiser in its SoC, with the generator's bytes made as they are read."""

    def __init__(
        self, image: Image, model: LeakageModel, known: Mapping[int, int], route: Route = ANY_ROUTE
    ) -> None:
        probes = model.signals(image.core) if model.needs_history else model.probes(image.core)
        netlist = load_netlist(image.core, probes, forced=bool(image.substitution))
        placed = len(image.input_offsets)
        memory = np.frombuffer(image.memory, np.uint8).copy()
        numbers = [number for number in known if number < placed]
        memory[image.input_offsets[numbers]] = [known[number] for number in numbers]
        offsets = image.input_offsets.copy()
        offsets[numbers] = np.iinfo(np.uint32).max  # nowhere, so that they never become symbols
        self.is_symbolic = len(numbers) < placed
        example = example_inputs(image) if self.is_symbolic else bytes(known.values())
        self._fresh = _endless(image, example)
        self.probes, weights = netlist.ports["probes_o"], model.probe_weights(image.core)
        self.specialiser = _native.Specialiser(
            netlist.gates, netlist.flip_flops, self.probes, weights, model.measure
        )
        if model.needs_history:
            self.specialiser.keep_history()
        if NETS not in probes:  # or else no gate could be left out of a step
            data = nets_of(image.core, _is_data)
            self.specialiser.learn_steps(data, nets_of(image.core, lambda _: True), STEPS_FROM)
        words, generator = memory.view(np.uint32), image.generator_words
        self.soc = _native.SymbolicSoc(
            self.specialiser,
            netlist.ports,
            words,
            offsets,
            example[:placed],
            generator,
            image.substitution_table,
        )
        self.is_whole = True
        """No segment has ended, so each literal still shows how it came about."""
        self._example = bytearray(example[:placed])
        self.guide = Guide(self.specialiser, self.soc, image.layout, route, self._example)

    def advance(self, cycles: int) -> _native.State:
        end = self.soc.cycles() + cycles
        state = self.soc.advance(cycles)
        while True:
            if state is _native.State.NEEDS_RANDOMNESS:
                self._example.append(next(self._fresh))
                self.soc.supply(self._example[-1], self.is_symbolic)
            elif not (state is _native.State.DATA_DEPENDENT and self.guide.decide()):
                return state
            state = self.soc.advance(end - self.soc.cycles() + 1)

    def start_segment(self) -> None:
        self.is_whole = False
        self.guide.start_segment()

    def constant_bytes(self, offsets: NDArray[np.uint32]) -> bytes:
        return constant_bytes(self.soc.read_bytes(offsets).ravel())


def constant_bytes(literals: NDArray[np.uint32]) -> bytes:
    return np.packbits(literals.astype(np.uint8), bitorder="little").tobytes()


def _is_data(probe: Probe) -> bool:
    """Whatever else turns out to be, the specialiser finds by itself."""
    return probe.group is not Group.PIPELINE or probe.writer not in (Writer.OTHER, Writer.ACCESS)


def _endless(image: Image, inputs: bytes) -> Iterator[int]:
    size = 0
    while True:
        yield from fresh_bytes(image, inputs, 2 * size + 256)[size:]
        size = 2 * size + 256
