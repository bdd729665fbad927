"""Tells a branch that really depends on data from one that a cut only makes seem to."""

from collections.abc import Mapping

import numpy as np

from leaklab import _native
from leaklab._batch import split
from leaklab._random import from_planes
from leaklab.kernels.compile.image import Image
from leaklab.sim.models import overwrite
from leaklab.sim.source import example_inputs, example_planes
from leaklab.sim.stepping import Run

_TRIALS = 5
_CYCLES_AT_ONCE = 10_000  # between looks for Ctrl-C
_CYCLES_TO_SHOW = 8  # a branch takes a few to reach its target


def is_steered_by_data(image: Image, known: Mapping[int, int], cycle: int) -> bool:
    """True if two runs with the same randomness have parted by then. False proves nothing."""
    example, layout = np.frombuffer(example_inputs(image), np.uint8), image.layout
    is_data = np.repeat(
        [*(buffer.argument.is_input for buffer in layout.inputs), False],
        [*(len(buffer.addresses) for buffer in layout.inputs), layout.fresh_bytes],
    )
    others = np.where(is_data, from_planes(example_planes(image, range(1)))[:_TRIALS], example)
    runs = (
        _instructions(image, {**dict(enumerate(row.tobytes())), **known}, cycle + _CYCLES_TO_SHOW)
        for row in (example, *others)
    )
    first = next(runs)
    return any(run != first for run in runs)


def _instructions(image: Image, inputs: Mapping[int, int], cycles: int) -> bytes:
    run = Run(image, overwrite.MODEL, inputs)
    for step in split(range(cycles), _CYCLES_AT_ONCE):
        if run.advance(len(step)) is not _native.State.RUNNING:
            break
    return run.soc.timeline()[:, 0].tobytes()
