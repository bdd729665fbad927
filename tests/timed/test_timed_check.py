"""`check` and `simulate` where the nets are followed cycle by cycle."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import leaklab
from leaklab._random import from_planes
from leaklab.sim import target as targets
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.checking.examination import Examination
from leaklab.sim.hardware import load_netlist
from leaklab.sim.prover.glitches.sweep import Sweep
from leaklab.sim.prover.search import Search
from leaklab.sim.source import example_planes
from leaklab.sim.timed import transitions
from leaklab.sim.timed.engine import TimedEngine
from leaklab.tvla.options import TTestOptions
from support.declassifying import ARGS, UNMASK_BIT, in_assembly
from support.engines import assert_same
from support.icarus import Icarus
from support.kernels import EXAMPLE, source_of, target_of, write_kernel
from support.tiers import case

NETS_ALONE = dict.fromkeys(("registers", "memory", "buffers", "pipeline", "datapath"), 0)
REST = "nop; nop"
# y = x, with each share gone from the core before the other comes.
COPY = f"""lw t0, 0(a0); {REST}; sw t0, 0(a2); {REST}; li t0, 0; {REST}
    lw zero, -4(sp); {REST}; sw zero, -4(sp); {REST}
    lw t0, 4(a0); {REST}; sw t0, 4(a2); {REST}; li t0, 0; {REST}
    lw zero, -4(sp); {REST}; sw zero, -4(sp); {REST}"""


def at_rest(first, second, read):
    """The shares rest in two registers while a third is read."""
    return f"""lw {first}, 0(a0); {REST}; lw zero, -4(sp); {REST}; lw {second}, 4(a0); {REST}
    lw zero, -4(sp); {REST}
    mv t3, {read}; {REST}; li {first}, 0; li {second}, 0; li t3, 0; {REST}
    {COPY}"""


# From x0 to x1, a multiplexer of the read port goes from x6 to x7.
ON_A_NET = at_rest("x6", "x7", "x1")
# From x0 to x3, one goes from x4 to x7, and only a glitch takes it through x5 and x6.
BY_A_GLITCH = at_rest("x5", "x6", "x3")


def check(kernel, *args, **options):
    return leaklab.check(kernel, *args, **{"traces": 4000, "jobs": 1, **options})


@pytest.fixture
def all_is_long(monkeypatch):
    monkeypatch.setattr(targets, "_MOST_NET_FLIPS", -1)


@pytest.mark.parametrize(
    ("build", "delays"),
    [
        ("ise-isolated", "random:5"),
        case("plain", "unit", long=True),
        case("ise-latency", "fanout", long=True),
    ],
)
def test_the_soc_matches_icarus_sample_for_sample(build, delays, tmp_path):
    target = target_of(EXAMPLE, build, model="glitch", delays=delays, weights=NETS_ALONE)
    activity, planes = target.engine.activity, example_planes(target.image, range(1))
    icarus = Icarus(load_netlist(target.image.core, ()), activity.nets, tmp_path)
    states = activity.cycles[-1] + 2
    answers = [icarus.ram_answers(target, inputs, states) for inputs in from_planes(planes)[:2]]
    ours = target.engine.simulate(planes, slice(2)).samples
    np.testing.assert_array_equal(ours, icarus.counts(np.array(answers))[:, activity.cycles])
    assert (ours[0] != ours[1]).any()


@pytest.mark.parametrize("build", ["plain", case("ise-latency", long=True)])
def test_under_gates_a_long_kernel_has_the_same_samples(build, request):
    options = {"model": "gates", "weights": {"logic": 3}, "cycles": range(5, 25)}
    short = target_of(EXAMPLE, build, **options)
    request.getfixturevalue("all_is_long")
    long = target_of(EXAMPLE, build, **options)
    assert [isinstance(target.engine, TimedEngine) for target in (short, long)] == [False, True]
    assert_same(*(source_of(target).batch(range(600)) for target in (short, long)))


def test_samples_depend_neither_on_kept_code_nor_on_the_process(monkeypatch):
    source = source_of(target_of(EXAMPLE, model="glitch"))
    first, kept = source.batch(range(600)), source.batch(range(600))
    assert_same(first, kept)
    assert_same(first, pickle.loads(pickle.dumps(source)).batch(range(600)))
    monkeypatch.setattr(transitions, "_ROOM", 1000)
    assert_same(first, source_of(target_of(EXAMPLE, model="glitch")).batch(range(600)))


@pytest.mark.usefixtures("all_is_long")
def test_under_gates_a_long_kernels_nets_are_tested_and_never_called_proved(tmp_path):
    quiet = check(write_kernel(tmp_path / "quiet", COPY), model="gates")
    assert (quiet.verdict, quiet.proof) == ("no-leak-detected", "unknown")
    assert quiet.probe_test.probes > 1000
    # So much noise blinds the t-test.
    leaky = check(write_kernel(tmp_path / "leaky", ON_A_NET), model="gates", noise=3000)
    assert (leaky.verdict, leaky.t_test) == ("leak", "no-leak-detected")
    assert any(
        "t3, zero, ra" in leak.instruction and "u_registers." in leak.signal for leak in leaky.leaks
    ), leaky.leaks


@pytest.mark.parametrize("prove", [True, False])
def test_the_isolated_core_passes_by_a_proof_or_by_joint_tests(prove):
    result = check("gadget-and", "ise-isolated", prove=prove, traces=20_000)
    assert (result.verdict, result.model, result.delays) == ("no-leak-detected", "glitch", "unit")
    assert result.proof == ("proved" if prove else "not-run")
    assert (result.probe_test is None) == prove
    assert [control.verdict for control in result.controls.values()] == ["leak", "no-leak-detected"]


def test_a_glitch_is_found_where_gates_passes_also_without_the_prover_or_the_t_test(tmp_path):
    kernel = write_kernel(tmp_path, BY_A_GLITCH)
    assert check(kernel, model="gates").proof == "proved"
    result = check(kernel, model="glitch", prove=False, noise=3000)
    assert (result.verdict, result.t_test) == ("leak", "no-leak-detected")
    assert any(leak.kind == "glitch" and "u_registers." in leak.signal for leak in result.leaks)


def test_a_leak_in_the_traces_names_its_net_without_the_prover():
    result = check(EXAMPLE, "ise-area", model="glitch", prove=False, delays="fanout", traces=10_000)
    assert (result.t_test, result.delays) == ("leak", "fanout")
    nets = [leak for leak in result.leaks if leak.group == "logic"]
    assert any("multdiv_i.mac_res" in leak.signal for leak in nets)
    assert all(leak.kind == "glitch" and "and.S:" in leak.source for leak in nets)


def test_sets_too_wide_for_a_test_are_no_pass(tmp_path):
    """The last carry sees a whole share."""
    kernel = write_kernel(tmp_path, f"lw t0, 0(a0); addi t0, t0, 1\n{COPY}", model="glitch")
    result = check(kernel, "ise-isolated", prove=False)
    assert (result.verdict, result.t_test) == ("invalid", "no-leak-detected")
    assert "no proof covers them" in result.reason


def test_a_search_that_ends_early_leaves_no_cycle_untested(monkeypatch, tmp_path):
    def first_cycles(self, most_members=None):
        if most_members is None:
            return advance(self)
        watches = self._run.watches
        return self._native.advance(self._run.history, watches[: watches.argmax() + 10])

    def give_up(*args, **options):
        return replace(decide(*args, **options), reached_limit=True)

    advance, decide = Sweep.advance, Search.run
    monkeypatch.setattr(Sweep, "advance", first_cycles)
    monkeypatch.setattr(Search, "run", give_up)
    result = check(write_kernel(tmp_path, BY_A_GLITCH), model="glitch", noise=3000)
    assert (result.verdict, result.proof) == ("leak", "unknown")


def test_what_only_verilator_can_run_is_never_a_pass(tmp_path):
    on_a_share = write_kernel(tmp_path / "share", f"lw t0, 0(a0)\nbltz t0, 1f\nnop\n1: {COPY}")
    assert check(on_a_share, model="glitch", traces=600).verdict == "leak"
    with pytest.raises(leaklab.InputError, match="Verilator has no gate delays"):
        leaklab.simulate(on_a_share, output=tmp_path / "set.npy", model="glitch")
    with pytest.raises(leaklab.InputError, match="Verilator has no gate delays"):
        check(EXAMPLE, "ise-isolated", engine="verilator")

    args = (("x", "secret", 4), ("p", "public", 4, "vary = true"), ("y", "output", 4))
    body = f"{COPY}\nlw t0, 0(a1)\nbltz t0, 1f\nnop\n1:"
    target = target_of(
        write_kernel(tmp_path / "public", body, args=args), engine="verilator", model="glitch"
    )
    test = Assessment.of(target.image.kernel, TTestOptions(traces=600, jobs=1))
    result = Examination(test).run(target)
    assert (result.verdict, result.t_test) == ("invalid", "invalid")
    assert "sees no glitches" in result.reason


@pytest.mark.parametrize("also", ["", "xor t2, t2, t3"])
def test_what_is_declassified_is_no_leak_and_hides_none(also, tmp_path):
    body = f"""{UNMASK_BIT}
    LEAKLAB_DECLASSIFY(t0)
    sw t0, 0(a3); lw t2, 0(a1); sw t2, 0(a2); lw t3, 4(a1); sw t3, 4(a2); {also}"""
    result = check(in_assembly(tmp_path, body, model=None), "ise-isolated", traces=20_000)
    assert result.max_t > result.threshold
    assert result.verdict == ("leak" if also else "no-leak-detected")


def test_a_declassified_sum_is_no_leak(tmp_path):
    args = (("x", "secret", 8, 'sharing = "arithmetic"', "word_bytes = 4"), *ARGS[1:])
    body = """lw t0, 0(a0); lw t1, 8(a0); add t0, t0, t1
    LEAKLAB_DECLASSIFY(t0)
    sw t0, 0(a3); lw t2, 0(a1); sw t2, 0(a2); lw t3, 4(a1); sw t3, 4(a2)"""
    result = check(in_assembly(tmp_path, body, args, model=None), "ise-isolated")
    assert result.max_t > result.threshold
    assert (result.verdict, result.proof) == ("no-leak-detected", "proved")


def test_delays_are_recorded_and_keep_checkpoints_apart(tmp_path):
    names = ("unit", "random:1", "random:2")
    assert len({target_of(EXAMPLE, model="glitch", delays=name).identity for name in names}) == 3
    path = tmp_path / "set.zarr"
    result = leaklab.simulate(EXAMPLE, output=path, traces=50, model="glitch", delays="random:1")
    assert result.delays == leaklab.info(path).provenance["delays"] == "random:1"
    with pytest.raises(leaklab.InputError, match="datapath model has no gate delays"):
        check(EXAMPLE, delays="unit")
