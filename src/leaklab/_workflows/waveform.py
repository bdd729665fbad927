"""Saves the probed signals around a leak as a waveform."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leaklab._outputs import write_text
from leaklab._random import derive_key
from leaklab._results.simulation import CheckResult
from leaklab.reports.vcd import waveform
from leaklab.sim.circuit import execute, probe_values
from leaklab.sim.modules.causes import split_name
from leaklab.sim.modules.outputs import values_in_time
from leaklab.sim.modules.running import planes_of
from leaklab.sim.modules.target import GROUPS, ModuleSimulation
from leaklab.sim.source import share_one
from leaklab.sim.target import Target
from leaklab.tvla.design import FixedVersusRandom

_CYCLES_EACH_SIDE = 24


def save_waveform(
    target: Target, design: FixedVersusRandom, result: CheckResult, path: Path
) -> None:
    """Around the first leak listed or, with none, the largest |t|. Its inputs are all zero."""
    sample = _marked_sample(result)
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
    timeline = target.timeline if target.specialised else execute(image, inputs).timeline
    pcs = timeline.pc.take(cycles, mode="clip").tolist()
    instructions = [str(image.instruction(pc)) for pc in pcs]
    title = f"Simulated: {result.kernel}, {result.build}. The marker is at sample {sample}."
    first_sample = sample - (centre - cycles.start)
    write_text(path, waveform(signals, instructions, first_sample, centre - cycles.start, title))


def save_module_waveform(simulation: ModuleSimulation, result: CheckResult, path: Path) -> None:
    """Its ports and flip-flops, in words of 32 bits."""
    inputs = simulation.wiring.kernel.inputs
    zeros = {argument.name: bytes(argument.size) for argument in inputs if argument.held is None}
    target = simulation.holding(zeros).target()
    design, recording = target.design, target.recording
    sample = _marked_sample(result)
    centre = int(target.tested.take(sample, mode="clip"))
    first, end = max(0, centre - _CYCLES_EACH_SIDE), centre + _CYCLES_EACH_SIDE + 1
    gates = np.append(design.input_bits // 2, design.netlist.flip_flops[:, 0])
    gates = gates[2 * gates != design.clock]
    literals = np.array(list(map(design.named_literal, gates.tolist())), np.uint32)
    planes = planes_of(target, derive_key(result.seed, "waveform"))
    bits = values_in_time(design, recording, literals, planes)[recording.lead :][first:end]
    words: dict[tuple[str, str], NDArray[np.int64]] = {}
    for gate, column in zip(gates.tolist(), bits.T.astype(np.int64), strict=True):
        name, index = split_name(design.net(gate).name)
        word, place = divmod(index or 0, 32)
        key = GROUPS[target.groups[gate]].value, name + (f" from bit {32 * word}" if word else "")
        words[key] = words.get(key, 0) | column << place
    signals = {key: values.tolist() for key, values in words.items()}
    labels = [f"cycle {first + row}" for row in range(len(bits))]
    title = f"Simulated: {result.kernel}. The marker is at sample {sample}."
    write_text(path, waveform(signals, labels, sample - (centre - first), centre - first, title))


def _marked_sample(result: CheckResult) -> int:
    strongest = int(np.abs(result.t).argmax()) if len(result.t) else 0
    return result.leaks[0].cycle if result.leaks else strongest
