"""Leaks planted at known lines, on pipelines with several instructions in flight."""

import re

import numpy as np
import pytest

import leaklab
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.cores.finding import build_on, find_core
from leaklab.sim.hardware import load_netlist, signals_of
from leaklab.sim.models import find_model
from leaklab.sim.target import prepare
from support import cli
from support.cores import tiny_core
from support.engines import assert_same
from support.kernels import EXAMPLE, source_of, write_kernel

QUIET = "nop; nop; nop"
CLEAR = f"{QUIET}; lw zero, 0(a1); {QUIET}"
# t3 and t4 get the shares of x, and s2 and s3 fresh words. Nothing has met so far.
LOAD = f"lw t3, 0(a0); {CLEAR}; lw t4, 4(a0); {CLEAR}; lw s2, 4(a1); lw s3, 8(a1); {QUIET}"
ZEROS = "def reference(x): return {'y': bytes(4)}"
BUSY = "xor s4, s2, s3"


def planted(folder, *lines, model="datapath", **keys):
    """The first of these is line 3, between lines that work on masks."""
    body = "\n".join([LOAD, BUSY, *lines, BUSY, BUSY, QUIET])
    args = (("x", "secret", 4), ("r", "random", 16), ("y", "output", 4))
    return write_kernel(
        folder,
        body + "; sw zero, 0(a2); sw zero, 4(a2)",
        args=args,
        model=model,
        reference=ZEROS,
        **keys,
    )


def line_of(place):
    return place and int(place.source.rpartition(":")[2])


def causes(result):
    return {(line_of(leak), line_of(leak.earlier)) for leak in result.leaks}


def test_the_lines_around_the_plants_are_proved(core, tmp_path):
    kernel = planted(tmp_path, "or s5, t3, zero", QUIET, "or s6, t4, zero")
    assert leaklab.prove(kernel, core=core).verdict == "proved"


@pytest.mark.parametrize(
    ("lines", "signal"),
    [
        (("or s5, t3, zero", "xor s6, s2, s3", "or s5, t4, zero"), "s5"),
        (("lw s5, 0(a0)", "lw s6, 0(a1)", "lw s5, 4(a0)"), "s5"),
        (("lw s5, 0(a0)", BUSY, "lw s6, 4(a0)"), "read buffer"),
        (("sw t3, 0(a2)", BUSY, "sw t4, 4(a2)"), "write buffer"),
    ],
)
def test_an_overwrite_names_both_of_its_lines(core, tmp_path, lines, signal):
    result = leaklab.prove(planted(tmp_path, *lines, model="overwrite"), core=core)
    assert signal in {leak.signal for leak in result.leaks}
    assert causes(result) == {(5, 3)}


@pytest.mark.parametrize(
    "lines", [("lw t0, 0(a0)", "lw t0, 0(a1)"), ("or t0, t3, zero", "or t0, s2, zero")]
)
def test_a_write_is_not_laid_to_the_next_writer(core, tmp_path, lines):
    kernel = planted(tmp_path, "or t0, t4, zero", QUIET, *lines, model="overwrite")
    result = leaklab.prove(kernel, core=core)
    assert ([leak.signal for leak in result.leaks], causes(result)) == (["t0"], {(5, 3)})


def test_operands_that_follow_each_other_name_their_lines_in_every_stage(core, tmp_path):
    kernel = planted(tmp_path, "or s5, t3, zero", "or s6, t4, zero")
    for result in (leaklab.prove(kernel, core=core), leaklab.check(kernel, core=core, traces=4000)):
        assert len({leak.cycle for leak in result.leaks}) > 1
        assert causes(result) == {(4, 3)}


@pytest.mark.parametrize("model", ["gates", "glitch"])
def test_gates_name_the_lines_of_their_own_stage(core, tmp_path, model):
    lines = ("or s5, t3, zero", "or s6, t4, zero")
    kernel = planted(tmp_path, *lines, model=model)
    result = leaklab.check(kernel, core=core, traces=2000)
    # The multiplexers of a read port also join the shares at other lines.
    assert (4, 3) in causes(result)
    on_port = (leak for leak in result.leaks if leak.signal == "read port A")
    assert {(line_of(leak), line_of(leak.earlier)) for leak in on_port} == {(4, 3)}
    assert not any(re.search(r"\b_\d+_|word\d|u_wrapper", leak.signal) for leak in result.leaks)


def test_a_declassified_value_is_no_leak(core, tmp_path):
    def verdict(marker):
        lines = ("andi s5, t3, 1", QUIET, "andi s6, t4, 1", QUIET, "xor s7, s5, s6", marker, QUIET)
        kernel = planted(tmp_path, '\n#include "leaklab.h"', *lines)
        return leaklab.prove(kernel, core=core).verdict

    assert verdict("") == "leak"
    if core == "picorv32":
        with pytest.raises(leaklab.InputError, match=r"has no \[declassify] table"):
            verdict("LEAKLAB_DECLASSIFY(s7)")
    else:
        assert verdict("LEAKLAB_DECLASSIFY(s7)") == "proved"


def test_a_write_port_is_observed_without_being_among_the_wires(tiny, tmp_path):
    kernel = planted(tmp_path, "or s5, t3, zero", "or s6, t4, zero")
    assert "write port 1" in {leak.signal for leak in leaklab.prove(kernel, core=tiny).leaks}


def test_a_hidden_register_leaks_under_overwrite(core, tmp_path):
    """Two-stage Ibex has none between its read ports and its register file."""
    kernel = planted(tmp_path, "or s5, t3, zero", "or s6, t4, zero", model="overwrite")
    assert leaklab.prove(kernel).verdict == "proved"
    result = leaklab.prove(kernel, core=core)
    assert (causes(result), {leak.group for leak in result.leaks}) == ({(4, 3)}, {"pipeline"})


def test_an_unmasked_value_names_its_line_and_register(core, tmp_path):
    kernel = planted(
        tmp_path, "xor s5, t3, t4", BUSY, "sw s5, 0(a2)", "lw s6, 0(a2)", model="values"
    )
    leaks = leaklab.prove(kernel, core=core).leaks
    assert {(line_of(leak), leak.signal[:6]) for leak in leaks} == {
        (3, "s5"),
        (5, "memory"),
        (6, "s6"),
    }


def test_markers_cover_a_write_in_a_later_stage(core, tmp_path):
    lines = ("start:", "lw t3, 4(a0)", "stop:")
    kernel = planted(tmp_path, *lines, model="overwrite", extra='start = "start"\nstop = "stop"')
    assert [leak.signal for leak in leaklab.prove(kernel, core=core).leaks] == ["t3"]


def test_every_flip_flop_is_observed(core):
    found = find_core(core)
    netlist = load_netlist(found, signals_of(found).flip_flops)
    unseen = set(netlist.flip_flops[:, 0].tolist()) - set((netlist.ports["probes_o"] // 2).tolist())
    # The lab's own: the fetched word, three handshakes, two pins, and a scratch word.
    assert len(unseen) <= 37 + (0 if found.isa.has_csrs else 33)


@pytest.mark.long
def test_without_named_wires_datapath_observes_them_all(tiny, tmp_path):
    wires = tiny.read_text().partition("\n[wires]")[2]
    core = tiny_core(tmp_path / "core", ("core.toml", f"[wires]{wires}", ""))
    kernel = planted(tmp_path, "or s5, t3, zero", "or s6, t4, zero")
    result = leaklab.prove(kernel, core=core)
    assert {"data_addr_o", "u_core.written"} <= {leak.signal for leak in result.leaks}
    assert (4, 3) in causes(result)


@pytest.mark.long
def test_a_gated_clock_is_an_enable(tiny, tmp_path):
    gate = """logic open, gated; always_latch if (!clk_i) open = writes;
    assign gated = clk_i & open;
    always_ff @(posedge gated) if (rd != '0) registers[rd] <= written; endmodule"""
    edits = ("if (writes && rd != '0) registers[rd] <= written;", ""), ("endmodule", gate)
    gated = tiny_core(tmp_path / "core", *(("tiny_core.sv", *edit) for edit in edits))
    results = (leaklab.prove(EXAMPLE, core=core, model="overwrite") for core in (tiny, gated))
    first, second = ([(leak.cycle, leak.signal) for leak in result.leaks] for result in results)
    assert first == second != []


@pytest.mark.long
@pytest.mark.parametrize("model", ["values", "datapath"])
def test_both_engines_give_the_same_traces(core, tmp_path, model):
    build = build_on("flush", core)
    kernel = "aes128" if build.core.isa.multiplies else "gadget-and"
    plain, leakage = compile_kernel(find_kernel(kernel)), find_model(model)
    sliced, verilated = (
        prepare(plain, build, leakage, engine) for engine in ("sliced", "verilator")
    )
    assert (sliced.engine.name, verilated.engine.name) == ("sliced", "verilator")
    np.testing.assert_array_equal(sliced.timeline.rows, verilated.timeline.rows)
    assert_same(source_of(sliced).batch(range(3)), source_of(verilated).batch(range(3)))


@pytest.mark.parametrize("kind", ["uint32", "buffer"])
def test_the_labs_random_functions_give_fresh_masks(core, tmp_path, kind):
    draw = "unsigned m = draw();" if kind == "uint32" else "unsigned m; draw(&m, 4);"
    source = f"""unsigned draw();
    void kernel(volatile unsigned *x, volatile unsigned *y) {{
      {draw} y[0] = x[0] ^ m; y[1] = x[1] ^ m; }}"""
    args, extra = (
        (("x", "secret", 4), ("y", "output", 4)),
        f'random_functions = {{ draw = "{kind}" }}',
    )
    reference = "def reference(x): return {'y': x}"
    kernel = write_kernel(
        tmp_path, c=source, args=args, extra=extra, reference=reference, model="values"
    )
    result = leaklab.check(kernel, core=core, traces=2000)
    assert (result.verdict, result.proof, result.random_bits) == ("no-leak-detected", "proved", 32)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("lui t0, 0x40000; lw t0, 0(t0)", "or went outside the RAM, in 'lw t0"),
        (".word 0x02a50533", "mul a0, a0, a0.* which the tiny core does not have"),
    ],
)
def test_what_a_core_cannot_run_is_named(tiny, tmp_path, line, message):
    with pytest.raises(leaklab.InputError, match=message):
        leaklab.check(planted(tmp_path, line), core=tiny)


def test_the_commands_take_a_new_core(tmp_path):
    made = cli.leaklab("new", tmp_path / "tiny", "--core")
    assert "check gadget-and --core" in made.out
    on = ("--core", tmp_path / "tiny", "--traces", 2000)
    assert "masked-and, plain on tiny: leak" in cli.leaklab("check", EXAMPLE, *on).out
    assert cli.leaklab("simulate", EXAMPLE, *on, "-o", tmp_path / "set.npy").code == 0
    compared = cli.leaklab("compare", EXAMPLE, *on, "-o", tmp_path / "report", "--json").json
    assert {name: check["core"] for name, check in compared["builds"].items()} == {
        "plain": "tiny",
        "flush": "tiny",
    }
    inputs = ("--input", "x=0f0f0f0f", "--input", "y=ff00ff00")
    assert "0f000f00" in cli.leaklab("run", EXAMPLE, *on[:2], *inputs).out

    campaign = tmp_path / "campaign.toml"
    campaign.write_text(
        'traces = 2000\n[[tests]]\nkernels = ["gadget-and"]\nbuilds = ["plain"]\n'
        'cores = ["base", "tiny"]\nexpect = "leak"\n'
    )
    result = leaklab.campaign(campaign)
    assert result
    assert [case.check.core for case in result.cases] == ["base", "tiny"]
