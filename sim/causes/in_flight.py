"""Which of the instructions in a pipeline a probe's flips belong to."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from leaklab.core.pipeline import Pipeline
from leaklab.core.signals import Probe, Writer
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.kernels.isa.instructions import Instruction, Kind
from leaklab.sim.hardware import load_netlist

IS_OF_KIND: dict[Writer, Callable[[Instruction], bool]] = {
    Writer.LOAD: lambda instruction: instruction.kind is Kind.LOAD,
    Writer.STORE: lambda instruction: instruction.kind is Kind.STORE,
    Writer.ACCESS: lambda instruction: instruction.kind in (Kind.LOAD, Kind.STORE),
    Writer.PRODUCT: lambda instruction: instruction.uses_multiplier,
    Writer.QUOTIENT: lambda instruction: instruction.mnemonic.startswith(("div", "rem")),
    Writer.INSTRUCTION: lambda _: True,
}


class InFlight:
    """Instructions go by their number among those that retire."""

    def __init__(self, image: Image, triggered: Timeline, pipeline: Pipeline) -> None:
        self._pipeline, self.retired = pipeline, np.flatnonzero(triggered.retires)
        self._core = image.core
        self.instructions = list(map(image.instruction, triggered.pc[self.retired].tolist()))

    def step_at(self, cycle: int, lag: int = 0) -> int:
        if self._pipeline.is_overlapped:
            cycle, lag = cycle + lag, 0
        return min(max(int(self.retired.searchsorted(cycle)) + lag, 0), len(self.retired) - 1)

    def owner(self, probe: Probe, cycle: int) -> int:
        pipeline, role = self._pipeline, self._pipeline.role_of(probe)
        if role is None:  # such as a gate, which is taken to be in the stage of the retire port
            return self.step_at(
                cycle, probe.writer is Writer.EVERY_CYCLE and pipeline.is_overlapped
            )
        if not role.register:
            return self.step_at(cycle, role.lag)
        for lag, is_load in ((pipeline.result_lag, False), (pipeline.load_lag, True)):
            writer = self.instructions[step := self.step_at(cycle, lag)]
            if (writer.rd, writer.kind is Kind.LOAD) == (role.register, is_load):
                return step
        step = self.step_at(cycle)
        return self._last(step + 1, lambda writer: writer.rd == role.register) or step

    def earlier(self, probe: Probe, step: int) -> int | None:
        """The one that left what this one replaces."""
        role = self._pipeline.role_of(probe)
        if role is None:
            return step - 1 if step and probe.writer is Writer.EVERY_CYCLE else None
        if role.register:
            return self._last(step, lambda writer: writer.rd == role.register)
        if probe.writer is Writer.RESULT:
            return None
        return self._last(step, lambda old: any(IS_OF_KIND[kind](old) for kind in role.feeders))

    def owner_of_net(self, net: int, cycle: int) -> int:
        """A gate is in the stage of the nearest signal with a role that it leads to."""
        if net not in self._stages:
            return self.step_at(cycle)
        lag, is_wire = self._stages[net]
        return self.step_at(cycle - is_wire, lag)  # a wire's lag counts from the cycle before

    @cached_property
    def _stages(self) -> dict[int, tuple[int, bool]]:
        signals, pipeline = self._core.signals, self._pipeline
        probes = (*signals.wires, *signals.flip_flops)
        netlist, stages = load_netlist(self._core, probes), dict[int, tuple[int, bool]]()
        inputs = dict(
            zip(netlist.flip_flops[:, 0].tolist(), netlist.next_states.tolist(), strict=True)
        )
        for probe, word in zip(
            probes, netlist.ports["probes_o"].reshape(-1, 32).tolist(), strict=True
        ):
            if (role := pipeline.role_of(probe)) and role.feeders != (Writer.QUOTIENT,):
                lag = pipeline.result_lag if role.register else role.lag
                for bit in word:
                    gate = inputs.get(bit // 2, bit) // 2
                    stages.setdefault(gate, (lag, bit // 2 not in inputs))
        gates, reached = netlist.gates.tolist(), list(stages)
        for gate in reached:
            for operand in {literal // 2 for literal in gates[gate][1:]} - stages.keys():
                stages[operand] = stages[gate]
                reached.append(operand)
        return stages

    def _last(self, before: int, matches: Callable[[Instruction], bool]) -> int | None:
        return next((n for n in reversed(range(before)) if matches(self.instructions[n])), None)
