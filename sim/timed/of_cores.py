"""The timed engine for a program on a core."""

from dataclasses import replace

import numpy as np

from leaklab.core.configs import Core
from leaklab.core.signals import NETS
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.sim.circuit import Circuit
from leaklab.sim.engine import Engine
from leaklab.sim.hardware import load_netlist
from leaklab.sim.probes import LeakageModel
from leaklab.sim.timed.delays import NO_DELAYS
from leaklab.sim.timed.engine import NetActivity, TimedEngine
from leaklab.sim.timed.transitions import TimedNets


def with_nets(others: Engine, image: Image, model: LeakageModel, circuit: Circuit) -> TimedEngine:
    """For a circuit that has a history in place of its nets' flips."""
    timeline, core = Timeline(circuit.timeline), image.core
    cycles = np.flatnonzero(timeline.trigger)[image.tested_cycles(timeline.triggered())]
    activity = NetActivity(_timed_nets(core, model), circuit.nodes, circuit.history, cycles)
    probe = model.probes(core).index(NETS)
    return TimedEngine(others, activity, probe, int(model.probe_weights(core)[probe]))


def _timed_nets(core: Core, model: LeakageModel) -> TimedNets:
    """Like the prover's, they are the design's own, and take no declassified values."""
    netlist = load_netlist(core, model.probes(core))
    if model.glitches:
        return TimedNets.of(netlist, model.delays)
    probed = netlist.ports["probes_o"][32 * len(model.signals(core)) :]
    return replace(TimedNets.of(netlist, NO_DELAYS), observed=probed[probed > 0] // 2)
