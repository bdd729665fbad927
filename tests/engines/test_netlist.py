"""From RTL to a netlist: resets, what is refused, and the names of nets."""

import json

import pytest

import leaklab
from leaklab.core.net_names import NetNames
from leaklab.core.netlist import AND, MUX, imported, synthesise
from leaklab.core.sources import StagedSources

RTL = """
(* keep_hierarchy *) module gate (input logic a_i, b_i, output logic y_o);
  assign y_o = a_i & b_i;
endmodule
module top (input logic clk_i, rst_ni, clear, enable, input logic [1:0] d, output logic [5:0] y);
  logic [1:0] first_q, cleared_q;
  logic synchronous_q, gated;
  always_ff @(posedge clk_i or negedge rst_ni) if (!rst_ni) first_q <= 2; else first_q <= d;
  always_ff @(posedge clk_i) synchronous_q <= rst_ni ? d[0] ^ d[1] : 1'b1;
  always_ff @(posedge clk_i) if (clear) cleared_q <= '0; else if (enable) cleared_q <= d;
  gate u_gate (.a_i((d[0] ^ clear) & d[1]), .b_i(enable), .y_o(gated));
  assign y = {first_q, cleared_q, synchronous_q, gated};
endmodule
"""


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rtl")
    (folder / "top.sv").write_text(RTL)
    netlist, _ = synthesise(StagedSources(("top.sv",), ()), "top", folder)
    return netlist, NetNames.of(netlist), (folder / "netlist.json").read_text()


def rows_of(design, signal):
    netlist, names, _ = design
    gates = netlist.flip_flops[:, 0].tolist()
    return [gates.index(literal // 2) for literal in names.signals[signal]]


def test_flip_flops_start_as_a_reset_leaves_them(design):
    starts = {"first_q": [0, 1], "synchronous_q": [1], "cleared_q": [0, 0]}
    for signal, values in starts.items():
        assert design[0].flip_flops[rows_of(design, signal), 3].tolist() == values


def test_a_clear_comes_after_the_enables_multiplexer(design):
    netlist, rows = design[0], rows_of(design, "cleared_q")
    clear, enable = netlist.ports["clear"][0], netlist.ports["enable"][0]
    assert len(set(netlist.flip_flops[rows, 2])) == 1
    for row, data in zip(rows, netlist.ports["d"], strict=True):
        kind, held, passes, _ = netlist.gates[netlist.next_states[row] // 2]
        assert (kind, passes) == (AND, clear ^ 1)
        output = 2 * netlist.flip_flops[row, 0]
        assert netlist.gates[held // 2].tolist() == [MUX, output, data, enable]


def test_a_net_has_its_drivers_name_or_that_of_the_next_signal(design):
    netlist, names, _ = design
    assert names[names.signals["gated"][0] // 2] == ("y_o", "u_gate", "top.sv:3", True)
    before = netlist.next_states[rows_of(design, "cleared_q")[1]] // 2
    assert (str(names[before]), names[before].line) == ("logic before cleared_q[1]", "top.sv:10")


@pytest.mark.parametrize(
    ("clock", "reset", "kind", "message"),
    [
        ("enable", "rst_ni", None, "another clock or edge at top.sv:"),
        ("clk_i", None, None, "an asynchronous reset that is not idle"),
        ("clk_i", "d", None, "no port 'd' of one bit"),
        ("clk_i", "rst_ni", "$_DLATCH_P_", "has a latch"),
    ],
)
def test_what_the_engine_cannot_run_is_refused(design, clock, reset, kind, message):
    module = json.loads(design[2])["modules"]["top"]
    cell = next(cell for cell in module["cells"].values() if "Q" in cell["connections"])
    cell["type"] = kind or cell["type"]
    with pytest.raises(leaklab.InputError, match=message):
        imported(module, clock, reset)
