"""Stored and captured traces are of the real code, so they show what it declassifies."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import split
from leaklab.core.timeline import ranges_of
from leaklab.kernels.builds import Build
from leaklab.kernels.compile.image import Image
from leaklab.kernels.declassifying.markers import declassifies
from leaklab.sim.declassifying.substituting import substituted
from leaklab.sim.probes import LeakageModel
from leaklab.sim.target import target_of
from leaklab.tvla.design import FixedVersusRandom

_TRACES = 256


class Exposure(NamedTuple):
    cycles: NDArray[np.intp]
    """Counted from the trigger: those that depend on a declassified value that varies."""
    cautions: list[str]

    def samples(self, cycles: NDArray[np.intp], reach: int = 0) -> list[list[int]]:
        """As ranges, from each sample's cycle. On a board, a cycle may `reach` into others."""
        near = np.add.outer(self.cycles, np.arange(-reach, reach + 1))
        found = np.flatnonzero(np.isin(cycles, near))
        return list(map(list, ranges_of(found))) if len(found) else []


def exposure_of(
    image: Image, build: Build, model: LeakageModel, engine: str, design: FixedVersusRandom
) -> Exposure:
    """They are where the traces differ from those with one public value in its place."""
    if not (declassifies(image) and design.fixed_inputs):
        return Exposure(np.zeros(0, np.intp), [])
    public = substituted(image, engine)
    # With the same buffers, both get the same masks.
    real = public.substituting(None, public.layout.arguments[len(image.layout.arguments) :])
    targets = [
        target_of(side, build, replace(model, noise=0.0), engine, quietly=True)
        for side in (public, real)
    ]
    tested, sources = targets[0].tested, [target.source(design) for target in targets]
    varies, first = np.zeros(len(tested), np.bool_), None
    for part in split(range(_TRACES), min(source.batch_size for source in sources)):
        difference = np.zeros((len(part), len(tested)), np.int32)
        for combine, source in zip((np.add, np.subtract), sources, strict=True):
            samples = source.batch(part).samples[:, : len(tested)]
            own = difference[:, : samples.shape[1]]
            combine(own, samples, out=own)
        first = difference[0].copy() if first is None else first
        varies |= (difference != first).any(axis=0)
    varies[targets[0].declassifying_samples] = True
    cycles = tested[varies]
    if varies.any() and targets[1].engine.divergences:  # then no later cycle is like with like
        cycles = np.arange(cycles[0], image.max_cycles)
    text = (
        "The kernel declassifies values that differ between the traces. A t-test cannot tell those "
        "from a leak in the cycles that handle them; `check` can."
    )
    return Exposure(cycles, [text] if len(cycles) else [])
