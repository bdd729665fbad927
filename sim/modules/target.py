"""A stand-alone design under one leakage model, on the engine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import OpenSink, TraceBatch
from leaklab._cache import digest
from leaklab._errors import InputError
from leaklab._options import Span, cycle_range
from leaklab._random import derive_key
from leaklab.core.modules.design import Design, Words
from leaklab.core.signals import Group
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.manifest.rtl import Module
from leaklab.kernels.manifest.selection import Inputs
from leaklab.sim.circuit import Circuit
from leaklab.sim.engine import Engine
from leaklab.sim.models import find_model
from leaklab.sim.modules.late_shares import last_stirring
from leaklab.sim.modules.outputs import PortBuffers, blind_spot_of, require_no_power_up
from leaklab.sim.modules.recording import POWER_UP, Recording
from leaklab.sim.modules.testbench import Testbench
from leaklab.sim.modules.wiring import Wiring
from leaklab.sim.probes import LeakageModel
from leaklab.sim.sliced import CircuitEngine
from leaklab.sim.source import Noise, SimulatedSource, example_value
from leaklab.sim.timed.delays import Delays
from leaklab.sim.timed.engine import NetActivity, TimedEngine
from leaklab.sim.timed.transitions import TimedNets
from leaklab.tvla.design import FixedVersusRandom

DESCRIPTIONS = {
    "overwrite": "bit flips in every flip-flop and port",
    "gates": "bit flips in every flip-flop and port and at every gate's output, without glitches",
    "glitch": "every transition of every flip-flop, port and gate, with gate delays",
}
GROUPS = (Group.REGISTERS, Group.BUFFERS, Group.LOGIC)
"""Flip-flops, ports and gates."""

_DEFAULT_MODEL = "glitch"


@dataclass(frozen=True)
class ModuleSimulation:
    """What a command is to simulate."""

    wiring: Wiring
    model: LeakageModel
    cycles: range | None = None

    @staticmethod
    def of(
        module: Module,
        build_and_core: tuple[str, object],
        inputs: Inputs | None,
        model: str | None,
        weights: Mapping[str, int] | None = None,
        noise: float = 0.0,
        engine: str = CircuitEngine.name,
        cycles: Span | None = None,
        delays: str | None = None,
    ) -> "ModuleSimulation":
        name, groups = module.table.name, [group.value for group in GROUPS]
        if build_and_core != ("plain", "base"):
            raise InputError(
                f"{name} is stand-alone RTL, which has no builds and runs on no core. Leave out "
                "--build and --core."
            )
        if engine != CircuitEngine.name:
            raise InputError(f"Only `run` has another engine for stand-alone RTL, such as {name}.")
        chosen = find_model(model or module.table.model or _DEFAULT_MODEL, weights, noise, delays)
        if chosen.name not in DESCRIPTIONS:
            raise InputError(
                f"The {chosen.name} model is about a processor, and {name} is stand-alone RTL. "
                f"Choose from: {', '.join(DESCRIPTIONS)}."
            )
        if other := sorted((weights or {}).keys() - groups):
            raise InputError(
                f"Stand-alone RTL has no probe group '{other[0]}'. Its flip-flops are "
                "'registers', its ports 'buffers' and its gates 'logic'."
            )
        span = cycle_range(cycles)
        return ModuleSimulation(Wiring.of(module, inputs), chosen, span)

    def with_delays(self, delays: str | None) -> "ModuleSimulation":
        """For one of several models, of which some may have no use for them."""
        return (
            replace(self, model=replace(self.model, delays=Delays.parse(delays)))
            if delays
            else self
        )

    def holding(self, values: Inputs) -> "ModuleSimulation":
        return replace(self, wiring=self.wiring.holding(values))

    def target(self, watch: Callable[[int], None] = lambda _size: None) -> "ModuleTarget":
        """`watch` is that of `Testbench.record`."""
        design = self.wiring.design
        groups = _groups_of(design, self.model)
        gates = np.flatnonzero(groups >= 0).astype(np.uint32)
        watched = np.array(list(map(design.named_literal, gates.tolist())), np.uint32)
        bench = Testbench(self.wiring, watched)
        recording = bench.record(watch)
        is_open_ended = self.wiring.module.table.rtl.cycles is None
        if is_open_ended and (late := last_stirring(self.wiring, recording)):
            bench = Testbench(self.wiring, watched, recording.power_up)
            recording = bench.record(watch, past=late)
        require_no_power_up(self.wiring, recording)
        tested = np.arange(recording.cycles + 1)
        if self.cycles:
            if self.cycles.start > recording.cycles:
                raise InputError(
                    f"--cycles starts at {self.cycles.start:,}, and the last cycle of {design.top} "
                    f"is {recording.cycles:,}. Choose earlier ones."
                )
            tested = tested[self.cycles.start : self.cycles.stop]
        return ModuleTarget(self.wiring, self.model, recording, tested, gates, groups, bench)


def _groups_of(design: Design, model: LeakageModel) -> NDArray[np.int8]:
    """For each gate its place in `GROUPS`, or -1 if the circuit need not have its flips."""
    groups = np.full(len(design.netlist.gates), -1, np.int8)
    if not model.glitches:
        groups[design.output_bits // 2] = GROUPS.index(Group.BUFFERS)
        if Group.LOGIC in model.groups:
            groups[design.nets] = GROUPS.index(Group.LOGIC)
    groups[design.input_bits // 2] = GROUPS.index(Group.BUFFERS)
    groups[design.netlist.flip_flops[:, 0]] = GROUPS.index(Group.REGISTERS)
    groups[0] = -1
    return groups


@dataclass(frozen=True)
class ModuleTarget:
    wiring: Wiring
    model: LeakageModel
    recording: Recording
    tested: NDArray[np.intp]
    """Each sample's cycle."""
    gates: Words
    """Those that the recording watched."""
    groups: NDArray[np.int8]
    _bench: Testbench = field(repr=False)

    @property
    def design(self) -> Design:
        return self.wiring.design

    @cached_property
    def kernel(self) -> Kernel:
        """With the state at power-up as one more public input."""
        unlisted = tuple(a for a in self.recording.arguments if a.name == POWER_UP)
        return replace(self.wiring.kernel, arguments=self.wiring.kernel.arguments + unlisted)

    @cached_property
    def layout(self) -> PortBuffers:
        return PortBuffers.of(self.recording.arguments, self.kernel.outputs)

    @cached_property
    def weights(self) -> Words:
        return np.array([dict(self.model.weights).get(group, 1) for group in GROUPS], np.uint32)

    @cached_property
    def blind_spot(self) -> str | None:
        """Why a test of it would not be a test of what the design is for."""
        return blind_spot_of(self.wiring, self.recording, self._bench)

    @property
    def identity(self) -> tuple[str | bytes, ...]:
        recording, model = self.recording, self.model
        tables = (recording.nodes, recording.history, recording.outputs, self.design.netlist.gates)
        settings = (model.name, model.weights, model.noise, model.delays, recording.arguments)
        return digest(table.tobytes() for table in (*tables, self.tested)), repr(settings)

    @cached_property
    def engine(self) -> Engine:
        recording, varying, constants = self.recording, [], []
        for flips in recording.flips:
            groups = self.groups[self.gates[flips[:, 2]]].astype(np.uint32)
            varies = flips[:, 0] // 2 != flips[:, 1] // 2
            rows = np.column_stack([flips[:, :2], groups])[varies]
            varying.append(rows[np.argsort(rows[:, 2], kind="stable")])
            constants.append(self.weights[groups[~varies]].sum())
        samples = np.column_stack([np.cumsum(list(map(len, varying))), constants]).astype(np.uint32)
        nothing = np.zeros((0, 2), np.uint32)
        circuit = Circuit(
            recording.nodes, np.concatenate(varying), samples, recording.outputs, *[nothing] * 4
        )
        engine = CircuitEngine(circuit, self.tested, self.weights, self.layout.input_bytes)
        if not self.model.glitches:
            return engine
        netlist = self.design.netlist
        delays = self.model.delays.of(netlist.gates, self.design.nets)
        nets = replace(
            TimedNets.of(netlist, self.model.delays), delays=delays, observed=self.design.nets
        )
        edges = self.tested + recording.lead - 1
        activity = NetActivity(nets, recording.nodes, recording.history, edges)
        logic = GROUPS.index(Group.LOGIC)
        return TimedEngine(engine, activity, logic, int(self.weights[logic]))

    def source(self, design: FixedVersusRandom, *, masked: bool = True) -> SimulatedSource:
        sigma = self.model.noise
        noise = Noise(sigma, derive_key(design.seed, design.run, "noise")) if sigma else None
        unlisted = {a.name: example_value(a) for a in self.kernel.inputs if a.name == POWER_UP}
        stimulus = replace(design, held={**unlisted, **design.held})
        key = design.mask_key if masked else None
        return _PortSource(self.engine, self.layout, stimulus, key, noise)


class _PortSource(SimulatedSource):
    def batch(self, traces: range) -> TraceBatch:
        return _as_listed(super().batch(traces))

    def stream(self, traces: range, open_sink: OpenSink) -> TraceBatch:
        return _as_listed(super().stream(traces, open_sink))


def _as_listed(batch: TraceBatch) -> TraceBatch:
    return replace(batch, inputs={n: value for n, value in batch.inputs.items() if n != POWER_UP})
