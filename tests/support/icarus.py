"""Counts a netlist's transitions by event-driven simulation in Icarus Verilog."""

import itertools
import subprocess

import numpy as np

from leaklab.core.netlist import AND, MUX, SOURCE, XOR
from leaklab.sim.circuit import specialise

_FUNCTIONS = {
    AND: lambda a, b: a & b,
    XOR: lambda a, b: a ^ b,
    MUX: lambda a, b, select: b if select else a,
}
_PERIOD = 10_000


def _primitives():
    """A gate with its inverters is one table, or they would make pulses of width zero."""
    for kind, function in _FUNCTIONS.items():
        ports = "abc"[: function.__code__.co_argcount]
        patterns = list(itertools.product((0, 1), repeat=len(ports)))
        for inverted in patterns:
            yield f"primitive gate{kind}_{''.join(map(str, inverted))} (y, {', '.join(ports)});"
            yield f"output y; input {', '.join(ports)}; table"
            for values in patterns:
                result = function(*np.bitwise_xor(values, inverted))
                yield f"{' '.join(map(str, values))} : {result};"
            yield "endtable endprimitive"


class Icarus:
    """The flip-flops are simulated too. Only the input ports are given."""

    def __init__(self, netlist, nets, folder):
        self._folder = folder
        stored = netlist.flip_flops[:, 0].tolist()
        sources = np.flatnonzero(netlist.gates[:, 0] == SOURCE)[1:]
        self.inputs = np.setdiff1d(sources, stored)
        lines = [*_primitives(), "module bench;", "wire n0 = 0; reg clock = 0, reset = 0;"]
        lines.append(f"reg [{len(self.inputs) - 1}:0] row; integer count, file, ignored;")
        lines += [f"reg n{gate};" for gate in sources]
        lines += [f"wire n{gate};" for gate in nets.observed]
        for gate in nets.observed.tolist():
            kind, *operands = netlist.gates[gate].tolist()
            operands = operands[: 2 + (kind == MUX)]
            name = f"gate{kind}_{''.join(str(operand & 1) for operand in operands)}"
            pins = ", ".join(f"n{operand // 2}" for operand in operands)
            lines.append(f"{name} #{nets.delays[gate]} (n{gate}, {pins});")
            lines.append(f"always @(n{gate}) count = count + 1;")
        lines.append("always @(posedge clock) begin")
        lines += [f"n{gate} <= row[{bit}];" for bit, gate in enumerate(self.inputs)]
        lines.append("if (reset) begin")
        lines += [f"n{gate} <= {initial};" for gate, _, _, initial in netlist.flip_flops.tolist()]
        lines.append("end else begin")
        for gate, state in zip(stored, netlist.next_states.tolist(), strict=True):
            lines.append(f"n{gate} <= {'~' * (state & 1)}n{state // 2};")
        lines.append(f"""end end
            initial begin
              file = $fopen("inputs.txt", "r");
              #1 while ($fscanf(file, "%b %b", reset, row) == 2) begin
                count = 0; clock = 1;
                #{_PERIOD} clock = 0;
                #1 if (!reset) $display("%0d", count);
              end
            end endmodule""")
        (folder / "bench.v").write_text("\n".join(lines))
        subprocess.run(["iverilog", "-o", "bench", "bench.v"], cwd=folder, check=True)

    def counts(self, inputs):
        """From (traces, states, inputs): (traces, clock edges between those states)."""
        rows = (
            f"{int(cycle == 0)} {''.join(map(str, row[::-1]))}\n"
            for trace in inputs.tolist()
            for cycle, row in enumerate(trace)
        )
        (self._folder / "inputs.txt").write_text("".join(rows))
        printed = subprocess.check_output(["vvp", "-n", "bench"], cwd=self._folder, text=True)
        return np.array(printed.split(), int).reshape(len(inputs), inputs.shape[1] - 1)

    def ram_answers(self, target, input_bytes, states):
        """What the SoC's input ports hold in one execution of a target."""
        known = dict(enumerate(input_bytes.tolist()))
        history = specialise(target.image, target.model, known, keep=False).history
        held, rows = np.zeros(self.inputs.max() + 1, int), []
        for gate, value in history[np.isin(history[:, 0], [0, *self.inputs])].tolist():
            held[gate] = value
            if gate == 0:
                rows.append(held[self.inputs])
        return np.array(rows[:states])
