"""The timed engine for a program on a core."""

from dataclasses import replace

import numpy as np

from leaklab.core.signals import NETS
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.sim.circuit import Circuit
from leaklab.sim.engine import Engine
from leaklab.sim.forcing import force_netlist
from leaklab.sim.hardware import load_netlist
from leaklab.sim.probes import LeakageModel
from leaklab.sim.timed.delays import NO_DELAYS
from leaklab.sim.timed.engine import NetActivity, TimedEngine
from leaklab.sim.timed.transitions import TimedNets


def with_nets(others: Engine, image: Image, model: LeakageModel, circuit: Circuit) -> TimedEngine:
    """For a circuit that has a history in place of its nets' flips."""
    timeline, core = Timeline(circuit.timeline), image.core
    cycles = np.flatnonzero(timeline.trigger)[image.tested_cycles(timeline.triggered())]
    activity = NetActivity(timed_nets(image, model), circuit.nodes, circuit.history, cycles)
    probe = model.probes(core).index(NETS)
    return TimedEngine(others, activity, probe, int(model.probe_weights(core)[probe]))


def timed_nets(image: Image, model: LeakageModel) -> TimedNets:
    netlist = load_netlist(image.core, model.probes(image.core))
    if model.glitches:
        nets = TimedNets.of(netlist, model.delays)
    else:
        probed = netlist.ports["probes_o"][32 * len(model.signals(image.core)) :]
        nets = replace(TimedNets.of(netlist, NO_DELAYS), observed=probed[probed > 0] // 2)
    if not image.substitution:
        return nets
    # The multiplexers that put declassified values in are no part of the design, and take no time.
    forced = netlist.ports["computed_o"] // 2
    delays = np.append(nets.delays, nets.delays[forced])
    delays[forced] = 0
    return replace(nets, gates=force_netlist(netlist).gates, delays=delays)
