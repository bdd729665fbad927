"""One run of a stand-alone design."""

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError
from leaklab._random import BLOCK
from leaklab._results.simulation import RunResult
from leaklab.sim.modules import verilator
from leaklab.sim.modules.outputs import evaluate
from leaklab.sim.modules.target import ModuleSimulation, ModuleTarget
from leaklab.sim.modules.values import reference_of
from leaklab.sim.sliced import CircuitEngine
from leaklab.sim.source import example_value, recombine, share


def planes_of(target: ModuleTarget, key: bytes) -> NDArray[np.uint8]:
    """One block of traces, with each input at its held value or else an arbitrary one."""
    repeated = {
        argument.name: np.tile(np.frombuffer(example_value(argument), np.uint8), (BLOCK, 1))
        for argument in target.kernel.inputs
    }
    return share(target.layout, repeated, key, range(1))


def run_module(simulation: ModuleSimulation, engine: str, mask_key: bytes) -> RunResult:
    kernel = simulation.wiring.kernel
    if missing := [argument for argument in kernel.inputs if argument.held is None]:
        wanted = " ".join(f"--input {a.name}=HEX ({a.size} bytes)" for a in missing)
        raise InputError(f"{kernel.name} needs more inputs. Add: {wanted}.")
    reference, target = reference_of(simulation.wiring), simulation.target()
    planes, recording = planes_of(target, mask_key), target.recording
    if engine == CircuitEngine.name:
        shared = evaluate(recording.nodes, recording.outputs, planes)
    else:
        shared = verilator.outputs_of(target, planes)
    outputs = {name: rows[0].tobytes() for name, rows in recombine(target.layout, shared).items()}
    values = {argument.name: argument.held or b"" for argument in kernel.inputs}
    return RunResult(
        outputs=outputs,
        cycles=recording.cycles,
        code_bytes=0,
        matches_reference=outputs == reference(values) if reference else None,
        kernel=kernel.name,
        build=target.design.form,
        simulated=True,
        engine=engine,
    )
