"""The lab computes what a simulator does, on schedules and handshakes, and from netlists."""

import random

import pytest

import leaklab
from leaklab.core.yosys import run_yosys
from support.modules import AND, DOM_AND, A, Z, argument, design, in_icarus, line_of
from support.tiers import case

OPERATORS = """\
`include "mix.svh"
logic [7:0] table_q [0:2];
logic [1:0] place;
logic signed [7:0] sum;
logic [0:7] chosen;
always @* case (x[1:0])
  0: chosen = x * k;
  1: chosen = sum >>> k[2:0];
  2: chosen = (x < k) ? x - k : {x[2:0], k[7:3]};
  default: chosen = ~(x << place) ^ {8{^k}};
endcase
always @(negedge clk or negedge rst_n)
  if (!rst_n) begin place <= 0; sum <= START; end
  else begin place <= place == 2 ? 0 : place + 1; sum <= sum + `MIX(chosen, k); end
always @(negedge clk) table_q[place] <= sum;
assign y = {table_q[k[0]], table_q[2], 1'b1, sum};"""


def with_operators(folder):
    (folder / "headers").mkdir()
    (folder / "headers" / "mix.svh").write_text("`define MIX(a, b) ((a) ^ (b) ^ `SALT)\n")
    return design(
        folder,
        f"parameter START = 0;\n{OPERATORS}",
        ports="input logic clk, rst_n, input logic [7:0] x, k, output logic [24:0] y",
        args=[argument("x", "secret"), argument("k", "public"), argument("y", "output")],
        rtl={"reset": "rst_n", "cycles": 7, "parameters": {"START": 77}},
        shares=1,
        include_dirs=["headers"],
        defines={"SALT": "8'h5a"},
    )


def test_operators_and_memories_against_icarus(tmp_path):
    manifest, chance = with_operators(tmp_path), random.Random(0)
    pairs = [(4 * chance.randrange(64) + n % 4, chance.randrange(256)) for n in range(12)]
    runs = "".join(f"once({x}, {k});" for x, k in pairs)
    (tmp_path / "headers" / "salt.sv").write_text("`define SALT 8'h5a\n")
    expected = in_icarus(
        tmp_path,
        [tmp_path / "headers" / "salt.sv", tmp_path / "top.sv"],
        f"""reg clk = 1, rst_n = 1; reg [7:0] x, k; wire [24:0] y;
        top #(.START(77)) dut (.*);
        task once(input [7:0] a, b); begin
          #1 rst_n = 0; #1 rst_n = 1; x = a; k = b;
          repeat (7) begin #1 clk = 0; #1 clk = 1; end
          $display("%h", y);
        end endtask
        initial begin {runs} end""",
    )
    results = [leaklab.run(manifest, inputs={"x": bytes([x]), "k": bytes([k])}) for x, k in pairs]
    assert [int.from_bytes(result.outputs["y"], "little") for result in results] == expected


@pytest.mark.long
def test_verilator_is_the_other_engine(tmp_path):
    for kernel, inputs in (
        (with_operators(tmp_path), {"x": "a7", "k": "39"}),
        ("rtl-aes-sbox", {"x": "0053"}),
        ("rtl-friet", {"state": bytes(range(48))}),
    ):
        ours = leaklab.run(kernel, inputs=inputs)
        assert leaklab.run(kernel, inputs=inputs, engine="verilator").outputs == ours.outputs


# It takes a word in every third cycle, and gives the XOR of each two.
STREAM = """\
logic [1:0] pause; logic is_second;
assign ready = pause == 0;
always_ff @(posedge clk) begin
  done <= !rst && (valid && ready ? is_second : done && !taken);
  if (rst) {pause, is_second, z0, z1} <= 0;
  else if (valid && ready) begin
    {pause, is_second} <= {2'd2, !is_second};
    z0 <= is_second ? z0 ^ d0 : d0;
    z1 <= is_second ? z1 ^ d1 : d1;
  end else if (!ready) pause <= pause - 1;
end"""
STREAM_PORTS = """input logic clk, rst, valid, taken, input logic [3:0] d0, d1,
output logic ready, done, output logic [3:0] z0, z1"""
XORS = """def f(key, text):
    low, high = (value[0] % 16 ^ value[0] // 16 for value in (key, text))
    return bytes([low + 16 * high])"""


def test_two_secrets_take_turns_on_a_bus_with_handshakes(tmp_path):
    bus = {"words": 2, "valid": "valid", "ready": "ready"}
    args = [
        argument("key", "secret", "d0", "d1", start=1, **bus),
        argument("text", "secret", "d0", "d1", after="key", **bus),
        Z | {"words": 2, "valid": "done", "ready": "taken"},
    ]
    manifest = design(
        tmp_path, STREAM, ports=STREAM_PORTS, args=args, rtl={"cycles": None}, reference=XORS
    )
    result = leaklab.run(manifest, inputs={"key": "5c", "text": "17"})
    assert (result.outputs, result.cycles, result.matches_reference) == ({"z": b"\x69"}, 13, True)
    assert leaklab.prove(manifest)


def test_a_schedule_decides_whether_shares_follow_each_other(tmp_path):
    body = "wire bus = turn[0] & a0 | turn[1] & a1; always_ff @(posedge clk) {z0, z1} <= {a0, a1};"
    ports = "input logic clk, rst, a0, a1, input logic [1:0] turn, output logic z0, z1"

    def proof(turns):
        args = [A, Z, argument("turn", "control", values=turns)]
        return leaklab.prove(design(tmp_path, body, ports=ports, args=args, rtl={"cycles": 4}))

    assert proof([1, 0, 0, 2, 0])
    assert [(leak.signal, leak.cycle) for leak in proof([1, 1, 2, 0]).leaks] == [("bus", 2)]


def pins(inputs, **outputs):
    listed = [f"pin ({name}) {{ direction: input; }}" for name in inputs.split()]
    listed += (f'pin ({n}) {{ direction: output; function: "{f}"; }}' for n, f in outputs.items())
    return "\n".join(listed)


LIBERTY = f"""library (small) {{
cell (INV) {{ {pins("A", Y="!A")} }}
cell (NAND) {{ {pins("A B", Y="!(A&B)")} }}
cell (XOR) {{ {pins("A B", Y="(A&!B) | (!A&B)")} }}
cell (DFF) {{ ff (IQ, IQN) {{ next_state: "D"; clocked_on: "CK"; clear: "!RN"; preset: "!SN"; }}
  {pins("D CK RN SN", Q="IQ", QN="IQN")} }}
cell (LATCH) {{ latch (IQ, IQN) {{ data_in: "D"; enable: "G"; }} {pins("D G", Q="IQ")} }}
cell (FILL) {{ area: 1; }}
cell ("UNREADABLE") {{ /* }} */ statetable ("D", "IQ") {{ table: "L : - : L"; }}
  {pins("D", Q="IQ")} }}
}}"""
MODELS = """`timescale 1ns/1ps
`celldefine
module INV (A, Y); input A; output Y; not #1 (Y, A); specify (A => Y) = 1; endspecify endmodule
module NAND (A, B, Y); input A, B; output Y; nand (Y, A, B); endmodule
module XOR (A, B, Y); input A, B; output Y; assign Y = A & ~B | ~A & B; endmodule
module DFF (D, CK, RN, SN, Q, QN); input D, CK, RN, SN; output reg Q; output QN; assign QN = ~Q;
  always @(posedge CK or negedge RN or negedge SN)
    if (!RN) Q <= 0; else if (!SN) Q <= 1; else Q <= D;
endmodule
module LATCH (D, G, Q); input D, G; output reg Q; always @* if (G) Q <= D; endmodule
module FILL (); endmodule
`endcelldefine"""
PRIMITIVES = """
primitive differ (output y, input a, b);
  table 0 0 : 0; 0 1 : 1; 1 0 : 1; 1 1 : 0; endtable
endprimitive
primitive store (q, d, clock, clear, set, notifier); output q; reg q;
  input d, clock, clear, set, notifier;
  table // a comment; with : marks
    0 (01) ? 0 ? : ? : 0;  1 r 0 ? ? : ? : 1;  1 * 0 ? ? : 1 : 1;  ? f ? ? ? : ? : -;
    * b ? ? ? : ? : -;  ? ? ? 1 ? : ? : 1;  ? ? 1 0 ? : ? : 0;  ? ? ? ? * : ? : x;
  endtable
endprimitive
primitive pass (q, d, g); output q; reg q; input d, g;
  table 0 1 : ? : 0; 1 1 : ? : 1; ? 0 : ? : -; endtable
endprimitive
`celldefine
module INV (input A, output Y); not (Y, A); endmodule
module NAND (input A, B, output Y); nand (Y, A, B); endmodule
module XOR (input A, B, output Y); differ (Y, A, B); endmodule
module DFF (input D, CK, RN, SN, output Q, QN); reg notifier;
  store (Q, D, CK, !RN, !SN, notifier); not (QN, Q);
  specify $setup(D, posedge CK, 1, notifier); endspecify
endmodule
module LATCH (input D, G, output Q); pass (Q, D, G); endmodule
module FILL (); endmodule
`endcelldefine"""
NETLIST = """\
wire rn, ck, ckn, n00, n11, n01, n10, m0, m1, p0, p1, c0, c1;
INV i0 (.A(rst), .Y(rn)); INV i1 (.A(clk), .Y(ckn)); INV i2 (.A(ckn), .Y(ck)); FILL fill ();
NAND g0 (.A(a0), .B(b0), .Y(n00)); NAND g1 (.A(a1), .B(b1), .Y(n11));
NAND g2 (.A(a0), .B(b1), .Y(n01)); NAND g3 (.A(a1), .B(b0), .Y(n10));
XOR x0 (.A(n01), .B(r), .Y(m0)); XOR x1 (.A(n10), .B(r), .Y(m1));
DFF f0 (.D(n00), .CK(ck), .RN(rn), .SN(1'b1), .QN(p0));
DFF f1 (.D(n11), .CK(ck), .RN(1'b1), .SN(rn), .QN(p1));
DFF f2 (.D(m0), .CK(clk), .RN(1'b1), .SN(1'b1), .QN(c0));
DFF f3 (.D(m1), .CK(clk), .RN(1'b1), .SN(1'b1), .QN(c1));
XOR x2 (.A(p0), .B(c0), .Y(z0)); XOR x3 (.A(p1), .B(c1), .Y(z1));
"""
AFTER_NETLIST = 2 + NETLIST.count("\n")
LIBRARIES = {"liberty.lib": LIBERTY, "primitives.v": PRIMITIVES, "models.v": MODELS}


@pytest.mark.parametrize("name", [case(name, long=name == "models.v") for name in LIBRARIES])
def test_a_netlist_with_its_cells(tmp_path, name):
    cells = {name: LIBRARIES[name]}
    manifest = design(tmp_path, NETLIST, files=cells, reference=AND)
    result = leaklab.check(manifest, traces=2000, jobs=1)
    assert (result.proof, result.build) == ("proved", "netlist")
    assert (result.gates, result.flip_flops) == (8, 4)

    flawed = NETLIST + "wire early; XOR x4 (.A(m0), .B(n00), .Y(early));"
    manifest = design(tmp_path, flawed, files=cells)
    assert leaklab.prove(manifest, model="gates")
    (leak,) = leaklab.prove(manifest).leaks
    assert (leak.signal, line_of(leak), leak.shares) == ("early", AFTER_NETLIST, ("b0", "b1"))

    manifest = design(tmp_path, NETLIST + "wire q; LATCH l (.D(a0), .G(r), .Q(q));", files=cells)
    with pytest.raises(leaklab.InputError, match=f"top.sv:{AFTER_NETLIST}: q (is a latch|feeds)"):
        leaklab.prove(manifest)


@pytest.mark.long
def test_a_netlist_that_yosys_wrote_is_judged_as_it_is(tmp_path):
    """Synthesis drops the gate that leaks in the RTL."""
    manifest = design(tmp_path, DOM_AND + "wire dead = a0 ^ a1;")
    assert not leaklab.prove(manifest)
    run_yosys("read_slang -j 1 top.sv; synth -noabc -top top; write_verilog netlist.v", tmp_path)
    manifest.write_text(manifest.read_text().replace("top.sv", "netlist.v"))
    assert leaklab.prove(manifest)


@pytest.mark.long
def test_sources_as_windows_and_old_tools_write_them(tmp_path):
    manifest = design(tmp_path, DOM_AND, sources=["top.V"])
    text = """// \u00b5
    module top (clk, rst, a0, a1, b0, b1, r, z0, z1);
    input clk, rst, a0, a1, b0, b1, r; output z0, z1;
    wire bit = a0 ^ a1; assign {z0, z1} = {a0 ^ b0, a1 ^ b1};
    endmodule"""
    (tmp_path / "top.V").write_text(text, "utf-16", newline="\r\n")
    (leak,) = leaklab.prove(manifest).leaks
    assert (leak.signal, line_of(leak)) == ("bit", 4)
