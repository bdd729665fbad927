"""A trace source that shares each trace's inputs, runs an engine and recombines the outputs."""

import hashlib
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import OpenSink, Stimulus, TraceBatch, split
from leaklab._random import (
    BLOCK,
    covering_blocks,
    derive_key,
    lanes_of,
    random_planes,
)
from leaklab._ranges import random_values
from leaklab.kernels.compile.call import Buffer
from leaklab.kernels.compile.image import Image
from leaklab.kernels.compile.layout import Redraw
from leaklab.kernels.manifest.kernel import Argument
from leaklab.kernels.splitting import fill, join
from leaklab.sim.engine import Engine, StreamingEngine

Values = Mapping[str, NDArray[np.uint8]]

# Where the samples end long before the kernel does, only some traces are taken to its outputs.
_FIRST_WHOLE_BLOCKS = 8
_BATCHES_PER_WHOLE_ONE = 127
_PLANES_AT_ONCE = 256
_NOISY_SAMPLES_AT_ONCE = 4096  # each is drawn for a whole block, however few traces are wanted


class Buffers(Protocol):
    """What a trace's input and output bytes stand for, as in a `Layout`."""

    @property
    def inputs(self) -> Sequence[Buffer]: ...

    @property
    def outputs(self) -> Sequence[Buffer]: ...

    @property
    def fresh_bytes(self) -> int: ...

    @property
    def redraw(self) -> Redraw | None: ...


@dataclass(frozen=True)
class Noise:
    sigma: float
    key: bytes

    def add(self, samples: NDArray[Any], traces: range) -> NDArray[np.float32]:
        """A trace's noise depends on its number alone, like its masks."""
        noisy = np.empty(samples.shape[::-1], np.float32)
        for part in split(traces, BLOCK):
            seed = [int.from_bytes(self.key, "little"), part.start // BLOCK]
            generator = np.random.Generator(np.random.PCG64(seed))
            own = noisy[:, part.start - traces.start : part.stop - traces.start]
            for first in range(0, len(own), _NOISY_SAMPLES_AT_ONCE):
                rows = own[first : first + _NOISY_SAMPLES_AT_ONCE]
                block = generator.standard_normal((len(rows), BLOCK), np.float32)
                np.multiply(block[:, lanes_of(part)], np.float32(self.sigma), out=rows)
        noisy += samples.T
        return noisy.T


@dataclass(frozen=True)
class SimulatedSource:
    engine: Engine
    layout: Buffers
    stimulus: Stimulus
    mask_key: bytes | None
    """None turns masking off: every mask, random word and seed is zero."""
    noise: Noise | None = None
    set_bits: NDArray[np.uint8] | None = None
    """Input bits that are 1 in every trace, for an engine that does not stream."""

    @property
    def batch_size(self) -> int:
        return self.engine.batch_size

    def batch(self, traces: range) -> TraceBatch:
        blocks, lanes = covering_blocks(traces), lanes_of(traces)
        classes, values = self.stimulus.draw(blocks)
        planes = share(self.layout, values, self.mask_key, blocks)
        if self.set_bits is not None:
            planes[:, self.set_bits == 1] = 0xFF
        simulated = self.engine.simulate(planes, lanes)
        return TraceBatch(
            first=traces.start,
            samples=self.noise.add(simulated.samples, traces) if self.noise else simulated.samples,
            classes=classes[lanes],
            inputs={name: value[lanes] for name, value in values.items()},
            outputs=recombine(self.layout, simulated.outputs),
        )

    @cached_property
    def stream_size(self) -> int:
        if self.noise or not isinstance(self.engine, StreamingEngine):
            return 0
        return self.engine.stream_size

    def stream(self, traces: range, open_sink: OpenSink) -> TraceBatch:
        engine = cast(StreamingEngine, self.engine)
        blocks, lanes = covering_blocks(traces), lanes_of(traces)
        classes, values = self.stimulus.draw(blocks)
        to_the_end = (
            engine.sample_inputs is None
            or blocks.start < _FIRST_WHOLE_BLOCKS
            or blocks.start // len(blocks) % _BATCHES_PER_WHOLE_ONE == 0
        )
        wanted = None if to_the_end else self._planes_for_samples
        planes = share(self.layout, values, self.mask_key, blocks, wanted)
        sink = open_sink(classes[lanes], lanes.start, engine.samples)
        outputs = engine.stream(planes, sink, with_outputs=to_the_end)[lanes]
        return TraceBatch(
            first=traces.start,
            samples=np.empty((len(traces), 0), np.uint8),
            classes=classes[lanes],
            inputs={name: value[lanes] for name, value in values.items()},
            outputs=recombine(self.layout, outputs) if to_the_end else {},
        )

    @cached_property
    def _planes_for_samples(self) -> list[range]:
        """Every share is needed to make share 0, but randomness only as far as it is read."""
        buffers = self.layout.inputs
        needed = np.repeat(
            [buffer.argument.is_input for buffer in buffers],
            [8 * len(buffer.addresses) for buffer in buffers],
        )
        needed = np.append(needed, np.zeros(8 * self.layout.fresh_bytes, np.bool_))
        needed[cast(StreamingEngine, self.engine).sample_inputs] = True
        runs = np.logical_or.reduceat(needed, range(0, len(needed), _PLANES_AT_ONCE))
        edges = _PLANES_AT_ONCE * np.flatnonzero(np.diff(runs, prepend=False, append=False))
        return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def share(
    layout: Buffers,
    values: Values,
    key: bytes | None,
    blocks: range,
    wanted: Sequence[range] | None = None,
) -> NDArray[np.uint8]:
    """The contents of all input buffers, as planes. Share 0 makes up the value."""
    size = sum(len(buffer.addresses) for buffer in layout.inputs) + layout.fresh_bytes
    if key is None:
        planes = np.zeros((len(blocks), 8 * size, BLOCK // 8), np.uint8)
    else:
        planes = random_planes(key, blocks, size, None if layout.redraw else wanted)
    if layout.redraw:
        layout.redraw(planes, key, blocks)
    start = 0
    for buffer in layout.inputs:
        argument, stop = buffer.argument, start + 8 * len(buffer.addresses)
        fill(
            planes[:, start:stop],
            argument,
            values[argument.name] if argument.is_input else None,
            key,
            blocks,
        )
        start = stop
    return planes


def share_one(layout: Buffers, values: Mapping[str, bytes], key: bytes) -> bytes:
    """The input bytes of a single execution."""
    repeated = {
        name: np.tile(np.frombuffer(value, np.uint8), (BLOCK, 1)) for name, value in values.items()
    }
    first_lane = share(layout, repeated, key, range(1))[0, :, 0] & np.uint8(1)
    return np.packbits(first_lane, bitorder="little").tobytes()


def _arbitrary(argument: Argument, blocks: range) -> NDArray[np.uint8]:
    return random_values(derive_key(0, argument.name), blocks, argument.size, argument.within)


def example_value(argument: Argument) -> bytes:
    drawn = _arbitrary(argument, range(1))
    return argument.held or argument.example or drawn[0].tobytes()


def example_inputs(image: Image) -> bytes:
    """The same for every seed, so that the builds are too."""
    values = {argument.name: example_value(argument) for argument in image.kernel.inputs}
    return share_one(image.layout, values, derive_key(0, "example masks"))


def fresh_bytes(image: Image, inputs: bytes, size: int) -> bytes:
    """What the generator gives: the last of the inputs, and then a hash of those and the seeds."""
    placed, layout = len(image.input_offsets), image.layout
    key = inputs[: layout.bytes_to_seeds_end][-len(layout.seeds.addresses) :] + inputs[placed:]
    return (inputs[placed:] + hashlib.shake_128(key).digest(size))[:size]


def example_planes(
    image: Image, blocks: range, *, varies_publics: bool = True
) -> NDArray[np.uint8]:
    """Many more, in which all is random that nobody holds."""
    values = {}
    for argument in image.kernel.inputs:
        values[argument.name] = _arbitrary(argument, blocks)
        if argument.held and not (argument.is_free and varies_publics):
            values[argument.name][:] = np.frombuffer(argument.held, np.uint8)
    return share(image.layout, values, derive_key(0, "example masks"), blocks)


def known_bytes(layout: Buffers, symbolic: Container[str] = ()) -> dict[int, int]:
    """The input bytes that are the same in every trace, by their number: held public values.

    Those that are to stay `symbolic` are left out.
    """
    known: dict[int, int] = {}
    start = 0
    for buffer in layout.inputs:
        argument = buffer.argument
        if argument.is_in_clear and argument.held and argument.name not in symbolic:
            known.update(enumerate(argument.held, start))
        start += len(buffer.addresses)
    return known


def recombine(layout: Buffers, shared: NDArray[np.uint8]) -> dict[str, NDArray[np.uint8]]:
    """From (traces, bytes) of the output buffers."""
    outputs, start = {}, 0
    for buffer in layout.outputs:
        argument, stop = buffer.argument, start + len(buffer.addresses)
        outputs[argument.name] = join(argument, shared[:, start:stop])
        start = stop
    return outputs
