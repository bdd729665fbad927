"""Probes every net of a netlist, and writes that netlist as Verilog for Verilator."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from leaklab.core.net_names import NetNames
from leaklab.core.netlist import AND, MUX, SOURCE, XOR, Netlist
from leaklab.core.sources import StagedSources
from leaklab.sim.top_level import TOP

# A netlist makes ten megabytes of C++. Fully optimised, it would take minutes to compile.
FLAGS = ("--output-split-cfuncs", "400", "-fno-dfg", "-fno-gate")
LEVELS = ("-Og", "-O0")

CONTROL_SIGNALS = ("reads", "writes", "be", "index")
"""Of the top level: what the RAM gets beside its data."""

_GATES = {AND: "{0} & {1}", XOR: "{0} ^ {1}", MUX: "{2} ? {1} : {0}"}


def with_control_port(netlist: Netlist) -> Netlist:
    """The RAM's address and enables as the RAM gets them: `status_o` has them only in accesses."""
    signals = NetNames.of(netlist).signals
    control = np.concatenate([signals[name] for name in CONTROL_SIGNALS])
    return replace(netlist, ports=netlist.ports | {"control_o": control.astype(np.uint32)})


def with_every_net_probed(netlist: Netlist) -> Netlist:
    """An inverter's output flips with its input, so it is not counted again.

    Neither are the gates that only report the status to the engines, nor those inside the RAM.
    """
    gates = netlist.gates.tolist()
    used = ("probes_o", "fetch_index_o", "ram_wdata_o")
    # An enable is part of its flip-flop, unless a synchronous reset comes between the two.
    built = netlist.next_states[:, None]
    inputs = np.where(netlist.gates[built // 2, 0] == AND, built, netlist.flip_flops[:, 1:3])
    roots = np.concatenate([inputs.ravel(), *map(netlist.ports.__getitem__, used)])
    waiting, nets = set((roots // 2).tolist()), set()
    while waiting:
        gate = waiting.pop()
        if gate not in nets and gates[gate][0] != SOURCE:
            nets.add(gate)
            waiting.update(operand // 2 for operand in gates[gate][1:])
    nets -= _inside_the_ram(netlist)
    literals = np.array([2 * gate for gate in sorted(nets)] + [0] * (-len(nets) % 32), np.uint32)
    probes = np.concatenate([netlist.ports["probes_o"], literals])
    return replace(netlist, ports=netlist.ports | {"probes_o": probes})


def _inside_the_ram(netlist: Netlist) -> set[int]:
    """The gates between its array and its read buffer, such as those that flush it.

    The engines sample before they play the array, so a probe may depend on flip-flops alone.
    """
    found: list[int] = (netlist.ports["ram_rdata_i"] // 2).tolist()
    inside: set[int] = set()
    while found:
        inside.update(found)
        found = np.flatnonzero(np.isin(netlist.gates[:, 1:] // 2, found).any(axis=1)).tolist()
    return inside


def stage_netlist(netlist: Netlist, folder: Path) -> StagedSources:
    def signal(literal: int) -> str:
        return f"{'~' * (literal & 1)}n{literal // 2}"

    ports = [
        f"{'input' if name.endswith('_i') else 'output'} logic [{len(bits) - 1}:0] {name}"
        for name, bits in netlist.ports.items()
    ]
    lines = [f"module {TOP} ({', '.join(ports)});"]
    lines += [f"logic n{gate};" for gate in range(len(netlist.gates))]
    lines.append("assign n0 = 1'b0;")
    for gate, (kind, *operands) in enumerate(netlist.gates.tolist()):
        if kind != SOURCE:
            lines.append(f"assign n{gate} = {_GATES[kind].format(*map(signal, operands))};")
    for gate, data, enable, initial in netlist.flip_flops.tolist():
        lines.append(
            f"always_ff @(posedge clk_i) n{gate} <= "
            f"!rst_ni ? 1'b{initial} : {signal(enable)} ? {signal(data)} : n{gate};"
        )
    for name, port in netlist.ports.items():
        bits = port.tolist()
        if name.endswith("_o"):
            for low in range(0, len(bits), 32):
                word = bits[low : low + 32]
                parts = ", ".join(map(signal, reversed(word)))
                lines.append(f"assign {name}[{low}+:{len(word)}] = {{{parts}}};")
        elif len(bits) > 1:
            lines += [f"assign {signal(bit)} = {name}[{i}];" for i, bit in enumerate(bits)]
    (folder / f"{TOP}.sv").write_text("\n".join([*lines, "endmodule\n"]))
    return StagedSources((f"{TOP}.sv",), ())
