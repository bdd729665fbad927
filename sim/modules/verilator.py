"""Runs a design's own sources in Verilator, with the waveform that the lab drove its ports with."""

import ctypes
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leaklab import _progress
from leaklab._cache import cached, code_digest, package_path
from leaklab._errors import InputError
from leaklab.core.modules.design import Design
from leaklab.core.sources import StagedSources
from leaklab.core.verilate import tools_key, verilate
from leaklab.sim.modules.outputs import values_in_time
from leaklab.sim.modules.target import ModuleTarget

_TOP = "leaklab_ports"
_FLAGS = ("--no-timing", "-Wno-style", "-DSYNTHESIS")
_FEWEST_WORDS = 3  # from which on Verilator makes a port an array


def outputs_of(target: ModuleTarget, planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(1, bytes): the shares of the first trace's outputs."""
    design, recording = target.design, target.recording
    if len(design.staging.verilog) < len(design.staging.listed):
        raise InputError("Verilator reads no Liberty file. Give the cells' Verilog models instead.")
    driven = values_in_time(design, recording, design.input_bits, planes)
    if not design.resets:  # so its one idle cycle has no clock edge
        driven = driven[recording.lead :]
    steps = np.repeat(driven, 2, axis=0)
    if design.clock is not None:
        is_clock = design.input_bits == design.clock
        steps[:, is_clock] = (np.arange(len(steps)) % 2 ^ design.takes_falling_edge)[:, None]
    seen = _simulate(design, steps)[::2][-recording.cycles - 1 :]
    places = {int(literal): place for place, literal in enumerate(design.output_bits)}
    parts = []
    for output in target.wiring.having("output"):
        columns = np.vectorize(places.get)(output.bits)
        words = [seen[cycle][columns] for cycle in recording.read_in[output.name]]
        parts.append(np.packbits(np.concatenate(words, axis=1), axis=1, bitorder="little").ravel())
    return np.concatenate(parts)[None]


def _simulate(design: Design, steps: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """From each step's input bits to its output bits."""
    inputs = np.zeros((len(steps), 32 * _words(len(design.input_bits))), np.uint8)
    inputs[:, : steps.shape[1]] = steps
    packed = np.packbits(inputs, axis=1, bitorder="little")
    outputs = np.zeros((len(steps), 4 * _words(len(design.output_bits))), np.uint8)
    library = ctypes.CDLL(str(_library(design)))
    library.run_steps(packed.ctypes, outputs.ctypes, ctypes.c_size_t(len(steps)))
    return np.unpackbits(outputs, axis=1, bitorder="little")


def _words(bits: int) -> int:
    return max(-(-bits // 32), _FEWEST_WORDS)


def _library(design: Design) -> Path:
    def build(entry: Path) -> None:
        design.staging.write(entry)
        (entry / "top.sv").write_text(_wrapper(design))
        sources = StagedSources(("defines.svh", *design.staging.verilog, "top.sv"), ())
        testbench = package_path("sim", "modules", "steps.cpp")
        with _progress.task(f"Compiling {design.top} with Verilator"):
            verilate(sources, _TOP, testbench, entry, entry / "model.so", _FLAGS, ("-O0", "-O0"))

    code = code_digest("sim", "modules/verilator.py", "modules/steps.cpp")
    return (
        cached("verilated-design", [design.staging.sha256, tools_key(), code], build) / "model.so"
    )


def _wrapper(design: Design) -> str:
    ends, pins = {"inputs": 0, "outputs": 0}, []
    for name, port in design.ports.items():
        bus = "inputs" if port.direction == "input" else "outputs"
        pins.append(f".\\{name} ({bus}[{ends[bus]} +: {len(port.bits)}])")
        ends[bus] += len(port.bits)
    parameters = ", ".join(f".{n}({v})" for n, v in design.staging.sources.parameters.items())
    inputs, outputs = (32 * _words(end) - 1 for end in ends.values())
    return (
        f"module {_TOP} (input wire [{inputs}:0] inputs, output wire [{outputs}:0] outputs);\n"
        f"{design.top} #({parameters}) dut ({', '.join(pins)});\nendmodule\n"
    )
