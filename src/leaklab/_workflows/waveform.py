"""Saves the probed signals around a leak as a waveform."""

from pathlib import Path

import numpy as np

from leaklab._outputs import write_text
from leaklab._random import derive_key
from leaklab._results.simulation import CheckResult
from leaklab.reports.vcd import waveform
from leaklab.sim.circuit import execute, probe_values
from leaklab.sim.source import share_one
from leaklab.sim.target import Target
from leaklab.tvla.design import FixedVersusRandom

_CYCLES_EACH_SIDE = 24


def save_waveform(
    target: Target, design: FixedVersusRandom, result: CheckResult, path: Path
) -> None:
    """Around the first leak listed or, with none, the largest |t|. Its inputs are all zero."""
    strongest = int(np.abs(result.t).argmax()) if len(result.t) else 0
    sample = result.leaks[0].cycle if result.leaks else strongest
    triggered = np.flatnonzero(target.timeline.trigger)
    centre = int(triggered[target.tested.take(sample, mode="clip")])
    cycles = range(
        max(int(triggered[0]), centre - _CYCLES_EACH_SIDE),
        min(len(target.timeline), centre + _CYCLES_EACH_SIDE + 1),
    )
    image = target.image
    held = {argument.name: argument.held or b"" for argument in image.kernel.inputs}
    inputs = share_one(
        image.layout, held | design.fixed_input(1), derive_key(design.seed, "waveform")
    )
    values = probe_values(image, target.model, inputs, cycles)
    signals = {
        (probe.group.value, probe.name): column
        for probe, column in zip(target.model.signals(image.core), values.T.tolist(), strict=True)
    }
    timeline = execute(image, inputs).timeline if target.circuit is None else target.timeline
    pcs = timeline.pc.take(cycles, mode="clip").tolist()
    instructions = [str(image.instruction(pc)) for pc in pcs]
    title = f"Simulated: {result.kernel}, {result.build}. The marker is at sample {sample}."
    first_sample = sample - (centre - cycles.start)
    write_text(path, waveform(signals, instructions, first_sample, centre - cycles.start, title))
