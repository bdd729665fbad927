"""What the lab cannot judge is refused with its name and line, or is invalid. It never passes."""

from pathlib import Path

import pytest

import leaklab
from support import cli
from support.modules import AFTER_DOM_AND, AND, DOM_AND, PORTS, A, B, R, Z, argument, design
from support.tiers import case

HERE = f"top.sv:{AFTER_DOM_AND}"
BOXES = """module sink (input logic x, y); endmodule
module stub (input logic x, y, output logic z); endmodule
(* blackbox *) module marked (input logic x, output logic y); assign y = x; endmodule"""


def refusal(manifest, *options):
    done = cli.leaklab("prove", manifest, *options)
    assert done.code == 2, done.out
    return " ".join(done.err.split())


@pytest.mark.parametrize(
    ("flaw", "words"),
    [
        ("logic q; always_latch if (r) q = a0;", "q is a latch"),
        case("logic q; always @* if (r) q = a0;", "q (is a latch|feeds itself)", long=True),
        ("wire p, q; assign p = q ^ a0; assign q = p & r;", "[pq] feeds itself .* through [pq]"),
        ("logic q; always_ff @(posedge r) q <= a0;", "q has a second clock, r"),
        ("logic q; always_ff @(negedge clk) q <= a0;", "takes the other edge"),
        ("logic q; wire g = clk & r; always_ff @(posedge g) q <= a0;", "q has a gated .* g"),
        ("wire q = clk ? a0 : a1;", "q takes the clock as data"),
        ("logic q; always @(posedge clk, posedge r) if (r) q <= 0; else q <= a0;", "q is set or"),
        case(
            "logic q; always @(posedge clk, negedge rst) if (!rst) q <= 0; else q <= r;",
            "q is held",
            long=True,
        ),
        ("missing u (a0, a1);", "unknown module 'missing'.* black box"),
        case("sink u (a0, a1);", "u is a black box", long=True),
        ("stub u (a0, a1, );", "u is a black box"),
        case("marked u (a0, );", "u is a black box", long=True),
        ("logic q, open; always_ff @(posedge clk) q <= a0 ^ open;", "q is undriven .* open at"),
        ("wire q = r ? a0 : 1'bx;", "q is undriven or x"),
        (
            "logic f = 1, q = 0; always @(posedge clk) begin f <= 0; q <= f ? 1'bx : q; end",
            "q is undriven or x in the reset",
        ),
        case("wire q = r ? a0 : 1'bz;", "q is (driven by a tri-state|undriven)", long=True),
        ("wire open; wire q = open ? a0 : a1;", "q is undriven or x .* open at"),
        case(
            "wire u; logic q; always @(posedge (clk ^ u)) q <= r;", "q has an undriven", long=True
        ),
        ("logic q; always @(posedge clk) begin q <= a0; @(posedge clk) q <= a1; end", "this waits"),
        case("logic q; always @(posedge clk) q <= @(negedge clk) a0;", "this waits", long=True),
        case("logic q; always @(posedge clk) wait (r) q <= a0;", "this waits", long=True),
        case("wire q; assign q = a0; assign q = a1;", "q has two drivers", long=True),
        case("assign q = ;", "expected expression", long=True),
    ],
)
def test_a_flaw_is_named_with_its_line(tmp_path, flaw, words):
    manifest = design(tmp_path, DOM_AND + flaw, files={"boxes.sv": BOXES})
    with pytest.raises(leaklab.InputError, match=f"(?s){HERE}.*({words})"):
        leaklab.check(manifest)


def test_an_x_that_is_never_chosen_does_no_harm(tmp_path):
    body = f"""{DOM_AND}logic unused, q, held; logic [1:0] state;
    always_ff @(posedge clk) state <= rst ? 0 : state == 2 ? 2 : state + 1;
    always_comb case (state) 0, 1, 2: held = a0; default: held = 'x; endcase
    always_comb case ({{a0, b0}}) 0, 3: q = r; 1: q = 0; 2: q = 1; default: q = 'x; endcase
    logic first = 1, late = 0; always @(posedge clk) begin first <= 0; late <= first ? 'x : 0; end
    wire off = 1'b0 ? a0 : 1'bx;"""
    assert leaklab.prove(design(tmp_path, body))


@pytest.mark.long
def test_delays_and_assertions_are_ignored_as_in_synthesis(tmp_path):
    body = DOM_AND.replace("<=", "<= #1") + "assert property (@(posedge clk) r || !r);"
    assert leaklab.prove(design(tmp_path, body))


def test_yosys_reads_no_file_that_the_cache_would_miss(tmp_path):
    """The file is there, and is no Verilog."""
    body = f'`define FILE "{Path(__file__).resolve()}"\n`include `FILE\n{DOM_AND}'
    assert "Give its path as plain text" in refusal(design(tmp_path, body))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"args": [A, B, Z]}, "top.sv:1: the input r is in no argument"),
        ({"args": [A, B, R | {"ports": ["rr"]}, Z]}, "top.sv:1: top has no port 'rr'. Did you"),
        ({"args": [A, B, R | {"ports": ["r[1]"]}, Z]}, "there is no r[1]"),
        ({"args": [A, B, R | {"ports": ["z0"]}, Z]}, "z0 is an output"),
        ({"args": [A, B, R | {"ports": ["r", "a0"]}, Z]}, "the port a0 serves 'a' and 'r'"),
        ({"args": [A | {"ports": ["a0", "a0"]}, B, R, Z]}, "the port a0 serves"),
        ({"args": [A | {"ports": ["a0"]}, B, R, Z]}, "'a' has 2 shares, and 'ports' lists 1"),
        ({"args": [A, B, B | {"name": "c"}, R, Z]}, "'b' and 'c' are both on b0 in cycle 0"),
        ({"args": [A, B, R]}, "no argument has the role 'output'"),
        ({"args": [A, B, argument("r", "control"), Z]}, "Give it a number as its 'value'"),
        ({"args": [A, B, argument("r", "control", value=2), Z]}, "0x2 does not fit 'r'"),
        ({"args": [A, B, R | {"start": 1}, Z]}, "'r' is random, so it takes no 'start'"),
        ({"args": [A | {"after": "b"}, B, R, Z]}, "list that before it"),
        ({"args": [A, B, R, Z | {"start": 9}]}, "the run ends in cycle 3 with 0 of the 1 words"),
        ({"args": [A, B, R, Z | {"valid": "z0"}]}, "top.sv:1: in cycle 0, z0 depends on"),
        ({"rtl": {"clock": None}}, "top.sv:3: "),
        ({"rtl": {"cycles": None}}, "nothing says when the outputs are ready"),
        ({"rtl": {"cylces": 3}}, "unknown key 'cylces' in [rtl]. Did you mean 'cycles'?"),
        ({"rtl": {"parameters": {"W": "1 2"}}}, "must be a number"),
        ({"sources": ["gone.sv"]}, "'gone.sv' was not found"),
        ({"sources": ["top.vhd"]}, "must end in .sv"),
    ],
)
def test_a_wrong_manifest(tmp_path, changes, words):
    assert words in refusal(design(tmp_path, DOM_AND, **changes))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--build", "flush"), "no builds"),
        (("--core", "picorv32"), "no builds"),
        (("--netlist", "luts"), "as it is written"),
        (("--model", "values"), "about a processor"),
        (("--probe", "word"), "net by net"),
        (("--shares", "3"), "has ports for 2 shares"),
        (("--weight", "memory=0"), "no probe group 'memory'"),
        (("--input", "a=02"), "does not fit 'a'"),
        (("--cycles", "7:9"), "the last cycle of top is 3"),
    ],
)
def test_an_option_that_does_not_apply(tmp_path, options, words):
    assert words in refusal(design(tmp_path, DOM_AND), *options)


def test_commands_that_need_a_program_say_so(tmp_path):
    done = cli.leaklab("harden", "rtl-dom-and", "-o", tmp_path / "out")
    assert (done.code, "stand-alone RTL" in done.err) == (2, True)


def test_an_output_that_depends_on_the_state_at_power_up(tmp_path):
    body = DOM_AND.replace("p0 ^ c0", "p0 ^ c0 ^ u")
    manifest = design(tmp_path, f"logic u; {body}always @(posedge clk) u <= !u;")
    assert f"{HERE}: u is uninitialised, and the output 'z' depends" in refusal(manifest)


def test_an_undriven_output(tmp_path):
    manifest = design(tmp_path, DOM_AND.replace("assign z1 = p1 ^ c1;", ""))
    assert "top.sv:1: z1 is undriven" in refusal(manifest)


def no_pass(manifest):
    result = leaklab.check(manifest, traces=2000, jobs=1)
    assert (result.verdict, leaklab.prove(manifest).verdict) == ("invalid", "unknown")
    return result.reason


def test_a_secret_that_is_never_used(tmp_path):
    manifest = design(tmp_path, "always_ff @(posedge clk) {z0, z1} <= {a0, a1};")
    assert "top.sv:1: no output depends on the secret 'b' (b0, b1)" in no_pass(manifest)


def test_a_run_that_ends_too_soon(tmp_path):
    """Until cycle 4 the outputs are a sharing of a ^ b, which is as consistent as the result."""
    body = "logic [3:0] late; always_ff @(posedge clk) late <= rst ? 0 : {late[2:0], 1'b1};"
    body += DOM_AND
    for n in "01":
        body = body.replace(f"p{n} ^ c{n}", f"late[3] ? p{n} ^ c{n} : a{n} ^ b{n}")
    assert "'z' would change in cycle 4" in no_pass(design(tmp_path, body))
    assert "Wrong output" in no_pass(design(tmp_path, body, reference=AND))
    assert leaklab.prove(design(tmp_path, body, rtl={"cycles": 4}))


def test_shares_that_meet_after_the_outputs_are_ready(tmp_path):
    body = f"""{DOM_AND}logic [5:0] age; logic kept; assign done = age[0];
    always_ff @(posedge clk) age <= rst ? 0 : {{age[4:0], 1'b1}};
    always_ff @(posedge clk) kept <= age[5] ? a1 : a0;"""
    more = {"ports": f"{PORTS}, done", "reference": AND}
    assert "into kept would get a new share in cycle 6" in no_pass(design(tmp_path, body, **more))
    more |= {"args": [A, B, R, Z | {"valid": "done"}], "rtl": {"cycles": None}}
    result = leaklab.prove(design(tmp_path, body, **more), model="overwrite")
    assert [(leak.signal, leak.cycle) for leak in result.leaks] == [("kept", 7)]


def test_a_design_that_stays_in_reset(tmp_path):
    body = "always_ff @(posedge clk) {z0, z1} <= rst ? {a0 ^ b0, a1 ^ b1} : 0;"
    assert "no output depends on the secret 'a'" in no_pass(design(tmp_path, body))
    assert leaklab.prove(design(tmp_path, body, rtl={"reset_active": "low"}))


def test_a_handshake_that_never_comes(tmp_path):
    more = {"ports": f"{PORTS}, done", "args": [A, B, R, Z | {"valid": "done"}]}
    manifest = design(tmp_path, f"{DOM_AND}assign done = 0;", rtl={"cycles": None}, **more)
    assert "it still waits for done" in refusal(manifest)
