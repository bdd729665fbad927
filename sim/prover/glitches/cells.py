"""A design's logic as cells with truth tables, be they gates or an FPGA's LUTs."""

from dataclasses import dataclass, replace

import numpy as np

from leaklab.core.configs import Core
from leaklab.core.net_names import NetNames
from leaklab.core.netlist import AND, LAB_PORTS, MUX, SOURCE, XOR, Netlist, Words
from leaklab.sim.hardware import load_netlist

INPUTS = 6


@dataclass(frozen=True)
class Cells:
    """Flip-flops and input ports have the numbers of their gates in the simulated netlist."""

    rows: Words
    """As the native `Cell`: the count of inputs, six inputs, and the table's low and high half.

    One with no inputs is a source, or if its table is 1, a net that is never steady.
    """
    roots: Words
    """Every net that leads to one of these is probed."""
    ones: Words
    """The flip-flops that start as 1."""
    names: NetNames


def soc_netlist(core: Core) -> Netlist:
    """Without the ports through which the lab watches it and puts declassified values in."""
    netlist, added = load_netlist(core, ()), (*LAB_PORTS, "forcing_i", "forced_i")
    ports = {name: bits for name, bits in netlist.ports.items() if name not in added}
    return replace(netlist, ports=ports)


def cells_of(netlist: Netlist) -> Cells:
    """All its ports and flip-flops are roots."""
    kinds, operands = netlist.gates[:, 0], netlist.gates[:, 1:]
    a, b, select = (np.array([0xAA, 0xCC, 0xF0], np.uint32) ^ 0xFF * (operands & 1)).T
    rows = np.zeros((len(kinds), INPUTS + 3), np.uint32)
    rows[:, 0] = np.select([kinds == SOURCE, kinds == MUX], [0, 3], 2)
    rows[:, 1:4] = operands // 2
    tables = {AND: a & b, XOR: a ^ b, MUX: select & b | ~select & a}
    rows[:, -2] = np.select([kinds == kind for kind in tables], list(tables.values()), 0)
    gates, _, _, initial = netlist.flip_flops.T
    if len(netlist.next_states) != len(gates):
        raise ValueError("Each flip-flop needs its next state.")
    roots = np.concatenate([netlist.roots(), *netlist.ports.values()])
    return Cells(rows, roots // 2, gates[initial == 1], NetNames.of(netlist))
