"""Verdicts on stand-alone RTL, and what a leak says."""

import operator
import random

import numpy as np
import pytest

import leaklab
from leaklab.kernels.manifest.catalogue import built_in_modules
from support import cli
from support.modules import (
    AFTER_DOM_AND,
    AND,
    DOM_AND,
    PORTS,
    A,
    B,
    R,
    Z,
    argument,
    design,
    line_of,
)
from support.tiers import case, every

MODELS = ("overwrite", "gates", "glitch")
QUICK = {"traces": 4000, "jobs": 1}
OPERATORS = {"^": operator.xor, "&": operator.and_, "|": operator.or_}

UNREGISTERED = """\
always_ff @(posedge clk) begin
  z0 <= ((a0 & b1) ^ r) ^ (a0 & b0);
  z1 <= ((a1 & b0) ^ r) ^ (a1 & b1);
end"""
TAKING_TURNS = f"""{DOM_AND}logic late, second, q;
always_ff @(posedge clk) {{late, second}} <= {{!rst, a1}};
always_ff @(posedge clk) q <= late ? second : a0;"""


def verdicts(manifest, **options):
    return [leaklab.prove(manifest, model=model, jobs=1, **options).verdict for model in MODELS]


def test_a_sound_gadget_passes_under_glitches_by_default(tmp_path):
    manifest = design(tmp_path, DOM_AND, reference=AND)
    assert verdicts(manifest) == ["proved"] * 3
    result = leaklab.assert_no_leakage(manifest, **QUICK)
    assert (result.model, result.proof, result.cycles, result.samples) == ("glitch", "proved", 3, 4)
    assert (result.gates, result.flip_flops, result.reference_checked) == (8, 4, True)
    assert [control.verdict for control in result.controls.values()] == ["leak", "no-leak-detected"]
    unproved = leaklab.check(manifest, prove=False, **QUICK)
    assert unproved
    assert unproved.probe_test.probes


def test_a_glitch_is_told_by_its_net_cycle_line_and_shares(tmp_path):
    manifest = design(tmp_path, UNREGISTERED, reference=AND)
    assert verdicts(manifest) == ["proved", "proved", "leak"]
    leak = min(leaklab.prove(manifest).leaks, key=line_of)
    assert (leak.source, leak.cycle, leak.kind) == (f"{tmp_path}/top.sv:3", 0, "glitch")
    assert (leak.signal, leak.shares) == ("XOR into z0", ("b0", "b1"))
    assert sorted(value.signal for value in leak.values) == ["b0", "b1"]
    shown = cli.leaklab("check", manifest, "--traces", 4000, "--jobs", 1)
    assert shown.code == 1
    assert "top.sv:3: error: a glitch can join shares on the XOR into z0" in shown.out
    assert "the shares b0, b1 meet" in shown.out
    assert "pc 0x" not in shown.out
    tested = leaklab.check(manifest, prove=False, **QUICK)
    assert tested.verdict == "leak"
    assert {line_of(leak) for leak in tested.leaks} == {3, 4}


def test_the_order_of_xors_is_kept(tmp_path):
    body = UNREGISTERED.replace("((a0 & b1) ^ r) ^ (a0 & b0)", "a0 & b1 ^ a0 & b0 ^ r")
    manifest = design(tmp_path, body)
    assert verdicts(manifest) == ["proved", "leak", "leak"]
    (leak,) = leaklab.prove(manifest, model="gates").leaks
    assert (line_of(leak), leak.kind, leak.shares) == (3, "unmasked-value", ("b0", "b1"))
    assert sorted(leak.witness.probabilities) == [0, 0.5]
    tested = leaklab.check(manifest, model="gates", prove=False, **QUICK)
    assert (tested.verdict, line_of(tested.leaks[0])) == ("leak", 3)


def test_one_share_replaces_the_other_in_a_register(tmp_path):
    manifest = design(tmp_path, TAKING_TURNS)
    assert verdicts(manifest) == ["leak"] * 3
    (leak,) = leaklab.prove(manifest, model="overwrite").leaks
    assert (leak.signal, leak.cycle, leak.kind, leak.shares) == ("q", 2, "overwrite", ("a0", "a1"))
    early = leaklab.prove(manifest, model="overwrite", cycles="0:2")
    assert (early.verdict, early.tested_cycles) == ("proved", ((0, 2),))
    assert leaklab.prove(manifest, model="overwrite", weights={"registers": 0})


@pytest.mark.parametrize(
    ("extra", "signal", "first_model"),
    [
        ("logic dead; always_ff @(posedge clk) dead <= a0 ^ a1;", "dead", 0),
        ("logic dead; assign dead = (a0 ^ a1) & 1'b0;", "unused XOR output", 1),
        ("logic same; assign same = (a0 ^ a1) ^ a1;", "XOR into same", 1),
    ],
)
def test_what_synthesis_would_remove_is_probed(tmp_path, extra, signal, first_model):
    manifest = design(tmp_path, DOM_AND + extra)
    assert verdicts(manifest) == ["proved"] * first_model + ["leak"] * (3 - first_model)
    leak = leaklab.prove(manifest, model=MODELS[first_model]).leaks[0]
    assert (leak.signal, line_of(leak)) == (signal, AFTER_DOM_AND)


def test_equal_registers_and_gates_stay_apart(tmp_path):
    twins = "logic x, y; always_ff @(posedge clk) {x, y} <= {a0 & b0, a0 & b0};"
    result = leaklab.prove(design(tmp_path, DOM_AND + twins))
    assert (result.gates, result.flip_flops) == (10, 6)


def test_a_leak_in_a_submodule_names_its_instance(tmp_path):
    inner = "module join_up (input logic [3:2] x, output logic y);\nassign y = ^x;\nendmodule"
    body = DOM_AND + "join_up u_join (.x({a0, a1}), .y());"
    (leak,) = leaklab.prove(design(tmp_path, body, files={"inner file.sv": inner})).leaks
    assert (leak.signal, leak.source) == ("u_join.y", f"{tmp_path}/inner file.sv:2")
    assert leak.stack[1].source == f"{tmp_path}/top.sv:{AFTER_DOM_AND}"


def test_a_module_beside_a_cell_is_no_cell(tmp_path):
    text = """`celldefine
    module cell_xor (input x, y, output z); assign z = x ^ y; endmodule
    `endcelldefine
    // no `celldefine here
    module own (input x, y, r, inout z); wire bare = x ^ y; assign z = bare ^ r; endmodule"""
    manifest = design(tmp_path, DOM_AND + "own u (a0, a1, r, );", files={"both.sv": text})
    assert [leak.signal for leak in leaklab.prove(manifest, model="gates").leaks] == ["u.bare"]


@pytest.mark.parametrize("model", every(2, MODELS))
def test_second_order_takes_three_shares(tmp_path, model):
    shared = [
        argument(name, role, *(f"{name}_{way}[{share}]" for share in range(3)))
        for name, role, way in (("x", "secret", "i"), ("y", "secret", "i"), ("z", "output", "o"))
    ]
    manifest = design(
        tmp_path,
        "",
        args=[*shared, argument("r", "random", "random_i")],
        rtl={"top": "hpc2_and", "clock": "clk_i", "reset": None, "parameters": {"Shares": 3}},
        sources=[str(built_in_modules()["rtl-hpc2-and"].with_name("hpc2_and.sv"))],
        shares=3,
    )
    assert leaklab.check(manifest, model=model, order=2, **QUICK).proof == "proved"
    two = leaklab.check("rtl-hpc2-and", model=model, order=2, **QUICK)
    assert (two.verdict, two.t_test, two.leaks[0].kind) == ("leak", "leak", "higher-order")
    assert two.leaks[0].shares


def test_a_pair_may_include_a_mask_that_never_changes(tmp_path):
    ports = "input logic clk, rst, a0, a1, a2, r, output logic z"
    body = "always_ff @(posedge clk) z <= rst ? 0 : a0 ^ r ^ a1 ^ a2;"
    secret = argument("a", "secret", "a0", "a1", "a2")
    args = [secret, R | {"fresh": False}, argument("z", "output")]
    manifest = design(tmp_path, body, ports=ports, args=args, shares=3)
    (leak,) = leaklab.prove(manifest, model="overwrite", order=2).leaks
    assert (leak.signal, leak.paired_signal, leak.shares) == ("z", "r", ("a0", "a1", "a2"))


def test_a_public_mode_is_judged_at_each_value(tmp_path):
    """While it rests, a multiplexer shows one input."""
    more = {"ports": f"input logic [1:0] mode, {PORTS}"}
    more["args"] = [A, B, R, Z, argument("mode", "public")]
    late = f"{DOM_AND}logic x0, x1; always_ff @(posedge clk) {{x0, x1}} <= {{a0, a1}}; wire y = "
    assert leaklab.prove(design(tmp_path / "safe", late + "mode[0] ? x0 : x1;", **more))
    rare = design(tmp_path / "rare", late + "(mode == 2 & x0) ^ x1;", **more)
    assert leaklab.prove(rare).leaks[0].public_inputs == "mode=02"
    assert verdicts(rare) == ["proved", "leak", "leak"]
    assert leaklab.prove(rare, inputs={"mode": "01"})


@pytest.mark.parametrize("value", every(2, ["a0 & u ^ a1", "a0 ^ u ^ a1"]))
def test_what_a_register_holds_at_power_up_is_no_mask_and_no_zero(tmp_path, value):
    manifest = design(
        tmp_path, f"{DOM_AND}logic u, q; always @(posedge clk) {{u, q}} <= {{u, {value}}};"
    )
    assert leaklab.prove(manifest, model="overwrite").verdict == "leak"
    assert leaklab.check(manifest, model="overwrite", prove=False, **QUICK).verdict == "leak"


def random_logic(seed):
    """Rows of name, operator and operands. `q` is a flip-flop."""
    chance, rows = random.Random(seed), []
    known = ["a0", "b0", "r", chance.choice(["a1", "b1"])]
    for number in range(chance.randint(2, 7)):
        rows.append((f"n{number}", chance.choice("^^&|qq"), *chance.sample(known[-5:], 2)))
        known.append(f"n{number}")
    return rows


def enumerated(rows):
    """The verdict in each model over cycles 0 to 2, from every value of every input."""
    bits = np.arange(256) >> np.arange(8)[:, None] & 1
    (a, b, a1, b1, *randoms), zero = bits, 0 * bits[0]
    leaks, before = [False] * 3, {}

    def depends(*seen):
        joint = sum(value << place for place, value in enumerate(seen))
        return len({np.sort(joint[2 * a + b == secret]).tobytes() for secret in range(4)}) > 1

    for cycle, r in enumerate(randoms, -1):
        shares = {"a0": a ^ a1, "a1": a1, "b0": b ^ b1, "b1": b1}
        now = {name: value * (cycle >= 0) for name, value in shares.items()} | {"r": r}
        now |= {name: before[x] if cycle > 0 else zero for name, op, x, _ in rows if op == "q"}
        sources, before = list(now), before or now
        reach = {s: {s} if (before[s] | now[s]).any() else set() for s in sources}
        for name, op, x, y in (row for row in rows if row[1] != "q"):
            now[name] = OPERATORS[op](now[x], now[y])
            is_closed = op == "&" and not (reach[x] and reach[y])
            reach[name] = set() if is_closed else reach[x] | reach[y]
        for name in now if cycle >= 0 else ():
            bare = depends(now[name]) or depends(now[name] ^ before[name])
            leaks[0] |= bare and name in sources
            leaks[1] |= bare
            leaks[2] |= depends(zero, *(at[s] for s in reach[name] for at in (before, now)))
        before = now
    return ["leak" if leak else "proved" for leak in leaks]


@pytest.mark.parametrize("seed", [case(seed, long=seed > 1) for seed in range(80)])
def test_random_logic_against_enumeration(tmp_path, seed):
    rows = random_logic(seed)
    lines = [
        f"logic {name} = 0; always @(posedge clk) {name} <= {x};"
        if op == "q"
        else f"wire {name} = {x} {op} {y};"
        for name, op, x, y in rows
    ]
    body = "\n".join([*lines, "assign {z0, z1} = {a0, b0, a1, b1};"])
    ports = PORTS.replace("logic z0", "logic [1:0] z0")
    args = [A, B, R, Z, argument("rst", "control", value=0)]
    manifest = design(tmp_path, body, ports=ports, args=args, rtl={"reset": None, "cycles": 8})
    assert verdicts(manifest, cycles="0:3") == enumerated(rows)
