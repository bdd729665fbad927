"""What a design's outputs depend on. They show whether the run is the one that was meant."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leaklab import _native
from leaklab._errors import InputError
from leaklab._random import BLOCK, PLANE_BYTES, derive_key, from_planes, random_planes
from leaklab.core.modules.design import Design, Words
from leaklab.kernels.compile.call import Buffer
from leaklab.kernels.manifest.kernel import Argument
from leaklab.sim.modules.late_shares import first_new_share, further_cycles
from leaklab.sim.modules.recording import POWER_UP, Recording, input_at
from leaklab.sim.modules.testbench import Testbench
from leaklab.sim.modules.wiring import Wiring
from leaklab.sim.source import recombine

_BLOCKS = range(4)


@dataclass(frozen=True)
class PortBuffers:
    inputs: Sequence[Buffer]
    outputs: Sequence[Buffer]
    fresh_bytes: int = 0
    redraw: None = None

    @staticmethod
    def of(*groups: Iterable[Argument]) -> "PortBuffers":
        inputs, outputs = ([Buffer(a, (range(a.stored_bytes),)) for a in group] for group in groups)
        return PortBuffers(inputs, outputs)

    @property
    def input_bytes(self) -> int:
        return sum(len(buffer.addresses) for buffer in self.inputs)


def evaluate(nodes: Words, literals: Words, planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(traces, bytes): the literals' values, eight to a byte."""
    nothing, padded = np.zeros((0, 3), np.uint32), np.pad(literals, (0, -len(literals) % 8))
    code = _native.LoweredCircuit(nodes, nothing, nothing[:, :2].copy(), padded, np.ones(2, "u4"))
    bits = np.empty((len(planes), code.outputs, PLANE_BYTES), np.uint8)
    code.evaluate(planes, np.empty((0, len(planes) * BLOCK), np.uint8), bits)
    return from_planes(bits)


def values_in_time(
    design: Design, recording: Recording, sources: Words, planes: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """(cycles from the start of the reset, sources): ports and flip-flops in the first trace."""
    state, rows = np.zeros(len(design.netlist.gates), np.uint32), []
    state[design.netlist.flip_flops[:, 0]] = design.netlist.flip_flops[:, 3]
    history = recording.history
    for changes in np.split(history, np.flatnonzero(history[:, 0] == 0) + 1)[:-1]:
        state[changes[:, 0]] = changes[:, 1]
        rows.append(state[sources // 2] ^ (sources & 1))
    literals, places = np.unique(np.array(rows, np.uint32), return_inverse=True)
    packed: NDArray[np.uint8] = evaluate(recording.nodes, literals, planes)[0]
    bits = np.unpackbits(packed, bitorder="little")
    return bits[places].reshape(len(rows), -1)


def _any_inputs(nodes: Words, recording: Recording) -> NDArray[np.uint8]:
    listed = sum(argument.stored_bytes for argument in recording.arguments)
    size = max(listed, 1 + int(nodes[nodes[:, 0] == 1, 1].max(initial=0)) // 8)
    return random_planes(derive_key(0, "example masks"), _BLOCKS, size)


def _differing(wiring: Wiring, first: NDArray[np.uint8], second: NDArray[np.uint8]) -> str | None:
    """An output whose value is not the same in both."""
    layout = PortBuffers.of((), wiring.kernel.outputs)
    one, other = recombine(layout, first), recombine(layout, second)
    return next((name for name in one if not np.array_equal(one[name], other[name])), None)


def require_no_power_up(wiring: Wiring, recording: Recording) -> None:
    """Whatever else depends on it is judged for each of its values."""
    if not len(recording.power_up):
        return
    bits = {
        number: bit
        for number in recording.cones.inputs(recording.outputs)
        for argument, _, bit in [input_at(recording.arguments, number)]
        if argument.name == POWER_UP
    }
    planes, numbers = _any_inputs(recording.nodes, recording), list(bits)
    usual = evaluate(recording.nodes, recording.outputs, planes)

    def changed_by(chosen: list[int]) -> str | None:
        other = planes.copy()
        other[:, chosen] = 0
        return _differing(wiring, usual, evaluate(recording.nodes, recording.outputs, other))

    if not (numbers and (output := changed_by(numbers))):
        return
    while len(numbers) > 1:
        half = numbers[: len(numbers) // 2]
        numbers = half if changed_by(half) else numbers[len(half) :]
    net = wiring.design.net(int(recording.power_up[bits[numbers[0]]]))
    raise InputError(
        f"{net.line}: {net.name} is uninitialised, and the output '{output}' depends on what it "
        "holds at power-up. Reset it or, if the output is not ready yet, give more 'cycles'."
    )


def blind_spot_of(wiring: Wiring, recording: Recording, bench: Testbench) -> str | None:
    """`bench` has just made the recording."""
    reaching = recording.cones.inputs(recording.outputs)
    used = {input_at(recording.arguments, number)[0].name for number in reaching}
    for secret in wiring.having("secret"):
        if secret.name not in used:
            ports = secret.table.ports
            return (
                f"{wiring.design.line_of(ports[0])}: no output depends on the secret "
                f"'{secret.name}' ({', '.join(ports)}), so the run may not process it. Check the "
                "reset, the controls, the schedule and the 'cycles'."
            )
    return _unready_output(wiring, recording, bench) or _late_share(wiring, recording)


def _late_share(wiring: Wiring, recording: Recording) -> str | None:
    if wiring.module.table.rtl.cycles is None or not (late := first_new_share(wiring, recording)):
        return None
    net = wiring.design.net(late[1])
    return (
        f"{net.line}: the run ends in cycle {recording.cycles}, and {net.name} would get a new "
        f"share in cycle {late[0]}, which nothing would probe. Give more 'cycles'. To read an "
        "output before the end, give it a 'start'."
    )


def _unready_output(wiring: Wiring, recording: Recording, bench: Testbench) -> str | None:
    is_timed = not any(output.table.is_read_at_the_end for output in wiring.having("output"))
    if wiring.kernel.reference or is_timed or not len(wiring.design.netlist.flip_flops):
        return None
    further = further_cycles(recording)
    nodes, later = bench.run_on(further)
    values = evaluate(
        nodes, np.concatenate([recording.outputs, *later]), _any_inputs(nodes, recording)
    )
    first, *others = np.split(values, 1 + further, axis=1)
    for cycle, other in enumerate(others, recording.cycles + 1):
        if output := _differing(wiring, first, other):
            return (
                f"The run ends in cycle {recording.cycles}, and the output '{output}' would change "
                f"in cycle {cycle}, so it may not be ready. Give more 'cycles'. If it is ready, "
                "say so with a 'reference', or the output's 'valid' or 'start'."
            )
    return None
