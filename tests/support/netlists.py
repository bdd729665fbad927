"""Random netlists with long paths, and what a specialiser makes of them."""

import numpy as np

from leaklab import _native
from leaklab.core.netlist import AND, MUX, SOURCE, XOR, Netlist
from leaklab.sim.probes import Measure


def words(values):
    return np.array(values, np.uint32)


def random_netlist(rng, inputs=4, flip_flops=6, gates=60):
    """Gates mostly read recent ones, so paths are long and of many lengths."""
    rows = [(SOURCE, 0, 0, 0)] * (1 + inputs + flip_flops)

    def literal():
        recent = rng.random() < 0.6
        return int(rng.integers(2 * max(len(rows) - 6, 0) * recent, 2 * len(rows)))

    for kind in rng.choice([AND, XOR, MUX], gates):
        rows.append((kind, literal(), literal(), literal() * (kind == MUX)))
    stored, states = [], []
    for gate in range(1 + inputs, 1 + inputs + flip_flops):
        data, enable = literal(), literal() if rng.random() < 0.5 else 1
        stored.append((gate, data, enable, rng.integers(2)))
        states.append(data if enable == 1 else 2 * len(rows))
        if enable != 1:
            rows.append((MUX, 2 * gate, data, enable))
    ports = {
        "in_i": 2 * np.arange(1, 1 + inputs, dtype=np.uint32),
        "out_o": words([literal() for _ in range(6)]),
    }
    return Netlist(words(rows), words(stored), ports, words(states))


def specialised(netlist, drives):
    """Its nodes and history. In (states, inputs), 0 and 1 are constants, and 2 + i is input i."""
    design = _native.Specialiser(
        netlist.gates, netlist.flip_flops, words([]), words([1, 1]), Measure.TRANSITIONS
    )
    design.keep_history()
    for state, row in enumerate(drives.tolist()):
        if state:
            design.clock_edge()
        literals = [drive if drive < 2 else design.input(drive - 2) for drive in row]
        design.drive(netlist.ports["in_i"], words(literals))
    return design.nodes(), design.history()
