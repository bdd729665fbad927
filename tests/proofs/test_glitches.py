"""`leaklab prove --model glitch`, from a manifest to a verdict and its causes."""

from functools import cache

import numpy as np
import pytest

import leaklab
from leaklab.core.configs import ISOLATED
from leaklab.kernels.builds import find_build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.reports.terminal import render
from leaklab.sim.building import build_image
from leaklab.sim.declassifying.substituting import substituted
from leaklab.sim.models import find_model
from leaklab.sim.prover.decisions import LEAK
from leaklab.sim.prover.glitches import search
from leaklab.sim.prover.glitches.cells import soc_netlist
from leaklab.sim.prover.glitches.luts import MappedDesign, mapped_module
from leaklab.sim.prover.glitches.of_soc import cells_for, watched_run
from leaklab.sim.prover.goal import problem_of
from leaklab.sim.prover.limits import Limits
from leaklab.sim.prover.proof import Proof
from leaklab.sim.target import sliced_target
from support import declassifying
from support.ciphers import CIPHERS
from support.kernels import target_of, write_kernel
from support.tiers import case

# t3 and t4 get the shares of x, and the read buffer is left empty.
BOTH_SHARES = "sec.lw t3, a0, 0, 0; sec.lw t4, a0, 4, 0; lw zero, 0(a2); nop\n"
COPY = "\nnop; sec.sw t3, a2, 0, 0; sec.sw t4, a2, 4, 0; sw zero, -4(sp)"
MASKED = ["aes128", "gimli", *(name for name, cipher in CIPHERS.items() if cipher.shares > 1)]
MARKERS = 'start = "first"\nstop = "last"'


def kernel(folder, body, **options):
    return write_kernel(folder, BOTH_SHARES + body + COPY, model="glitch", **options)


def line_of(place):
    return int(place.source.rpartition(":")[2])


def search_in(manifest):
    """Without the test of traces that follows a proof."""
    build, kernel = find_build("ise-isolated"), find_kernel(manifest)
    image = substituted(build_image(compile_kernel(kernel), build, "sliced"), "sliced")
    target, proof = sliced_target(image, build, find_model("glitch")), Proof.of(kernel)
    return proof.attempt(target, proof.limits()).result


def test_a_gadget_is_proved_on_the_isolated_core():
    result = leaklab.prove("gadget-and", "ise-isolated", jobs=1)
    assert (result.verdict, result.model, result.probe) == ("proved", "glitch", "net")
    assert result.probes == result.probes_proved > 1000
    assert not any("no glitches" in assumption for assumption in result.assumptions)


def test_a_leak_names_the_net_and_the_values_that_meet():
    result = leaklab.prove("gadget-and", "ise-area", model="glitch", jobs=1)
    assert result.verdict == "leak"
    assert len(result.leaks) < 40 < result.probes_leaking
    leak = next(leak for leak in result.leaks if "rdata_a_o" in leak.signal)
    assert (leak.kind, leak.net.unit) == ("glitch", "g_direct.u_registers")
    assert leak.net.source.startswith("ibex/rtl/ibex_register_file_ff.sv:")
    first, second = leak.values
    assert first.bit == second.bit
    for value in leak.values:
        assert value.writer.instruction.split()[1] == f"{value.signal},"
    assert len({secrets["x"] + secrets["y"] for secrets in leak.witness.secrets}) == 2
    assert f"it sees bit {first.bit} of {first.signal}, from `" in render(result)


@pytest.mark.parametrize(
    ("between", "verdict"), [("", "leak"), ("nop", "proved")], ids=("in turn", "apart")
)
def test_shares_in_consecutive_instructions_meet(tmp_path, between, verdict):
    result = search_in(kernel(tmp_path, f"xori t5, t3, 1\n{between}\nxori t6, t4, 1"))
    assert result.verdict == verdict
    for leak in result.leaks:
        assert (line_of(leak.earlier), line_of(leak)) == (2, 4)
    assert verdict == "proved" or {"t3", "t4"} in (
        {value.signal for value in leak.values} for leak in result.leaks
    )


def test_a_rotation_shows_a_whole_word(tmp_path):
    """One bit of each share, in different lanes of one register: no single flip shows that."""
    packed = "sec.andi t5, t3, 1; sec.andi t6, t4, 1; sec.slli t6, t6, 9; sec.xor t5, t5, t6\n"
    assert search_in(kernel(tmp_path / "xor", packed + "sec.xori t6, t5, 1")).verdict == "proved"
    (leak, *_) = search_in(kernel(tmp_path / "shift", packed + "sec.srli t6, t5, 1")).leaks
    assert {(value.signal, value.bit) for value in leak.values} == {("t5", 0), ("t5", 9)}


def test_a_share_that_replaces_the_other_in_memory_is_an_overwrite(tmp_path):
    body = "sw t3, 0(a2); nop; sw zero, 4(a2); nop\nsw t4, 0(a2)\nnop; sw zero, 4(a2)"
    (leak,) = search_in(kernel(tmp_path, body)).leaks
    assert (leak.kind, line_of(leak), leak.group) == ("overwrite", 3, "memory")


def test_the_rams_ports_are_probed_and_the_labs_own_are_not():
    cells = cells_for(ISOLATED, "gates")
    for name in ("index", "be", "ram_wdata_o", "ram_rdata_i", "forced_i"):
        nets = [net // 2 for net in cells.names.signals[name]]
        assert set(np.isin(nets, cells.roots)) == {name != "forced_i"}


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("first: xori t5, t3, 1\nlast: xori t6, t4, 1", "proved"),
        ("xori t5, t3, 1\nfirst: xori t6, t4, 1\nlast: nop", "leak"),
        ("xor t5, t3, t4; nop; nop\nfirst: xori t6, t3, 1\nlast: nop", "leak"),
        ("mv t5, t3; nop; nop\nfirst: nop; mv t5, t4\nlast: nop", "leak"),
    ],
    ids=("after it", "into it", "at rest in it", "by its last instruction"),
)
def test_a_window_covers_what_happens(tmp_path, body, verdict):
    assert search_in(kernel(tmp_path, body, extra=MARKERS)).verdict == verdict


@pytest.mark.parametrize(("bits", "verdict"), [(1, "proved"), (3, "leak")])
def test_only_the_declassified_shares_may_meet(tmp_path, bits, verdict):
    body = f"""{BOTH_SHARES}
        sec.andi t5, t3, {bits}; sec.andi t6, t4, {bits}; nop
        sec.xor t5, t5, t6
        andi t5, t5, 1
        LEAKLAB_DECLASSIFY(t5)
        sw t5, 0(a3){COPY}"""
    manifest = declassifying.in_assembly(tmp_path, body, model="glitch")
    assert search_in(manifest).verdict == verdict


@pytest.mark.parametrize(("kept", "verdict"), [("nop", "proved"), ("andi t5, t5, 255", "leak")])
def test_arithmetic_shares_may_meet_in_the_adder_as_far_as_declassified(tmp_path, kept, verdict):
    body = f"{BOTH_SHARES} sec.add t5, t3, t4\n{kept}\nLEAKLAB_DECLASSIFY(t5)\nsw t5, 0(a3){COPY}"
    args = (("x", "secret", 4, 'sharing = "arithmetic"\nword_bytes = 4'), *declassifying.ARGS[1:])
    manifest = declassifying.in_assembly(tmp_path, body, args, model="glitch")
    assert search_in(manifest).verdict == verdict


@pytest.mark.parametrize(("shares", "verdict"), [(2, "leak"), case(3, "proved", long=True)])
def test_second_order(shares, verdict):
    result = leaklab.prove("gadget-and", "ise-isolated", shares=shares, order=2, jobs=1)
    assert result.verdict == verdict
    for leak in result.leaks:
        assert (leak.kind, leak.witness.observed) == ("higher-order", "pair")
        assert leak.paired_cycle <= leak.cycle
        assert len(leak.values) >= 2


def test_a_long_kernel_that_leaks_is_decided_on_its_first_cycles(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "_LEAST_MEMBERS", 1)
    monkeypatch.setattr(search, "_MEMBERS_PER_CYCLE", 1)
    body = "lw t3, 0(a0); lw t4, 4(a0); li t5, 300\n1: slli t3, t3, 1; addi t5, t5, -1; bnez t5, 1b"
    target = target_of(write_kernel(tmp_path, body), model="glitch")
    run = watched_run(target)
    reaches, outcome = search.GlitchSearch(run, problem_of(target), Limits(600, 4)).run()
    assert outcome.count(LEAK)
    assert reaches.cycles.max() < len(run.watches) // 2


def test_a_sweep_that_is_cut_short_proves_nothing(tmp_path, monkeypatch):
    manifest = kernel(tmp_path, "")
    assert search_in(manifest).verdict == "proved"
    monkeypatch.setattr("leaklab.sim.prover.glitches.sweep._BYTES_PER_MEMBER", 1 << 40)
    result = search_in(manifest)
    assert (result.verdict, "--memory-limit" in result.reason) == ("unknown", True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"probe": "word"}, "Drop --probe"),
        ({"weights": {"logic": 0}}, "no net is left out"),
        ({"netlist": "lut"}, "luts"),
        ({"netlist": "luts", "model": "gates"}, "Add --model glitch"),
    ],
)
def test_options_that_do_not_fit(options, message):
    with pytest.raises(leaklab.InputError, match=message):
        leaklab.prove("gadget-and", "ise-isolated", **options)


@pytest.mark.long
def test_a_whole_cipher_on_the_base_core_leaks_within_the_limits():
    result = leaklab.prove("aes128", model="glitch", memory_limit=1.5)
    assert result.verdict == "leak"


@pytest.mark.long
@pytest.mark.parametrize("cipher", MASKED)
def test_every_masked_cipher_is_proved(cipher):
    assert leaklab.prove(cipher, "ise-isolated", time_limit=3600).verdict == "proved"


@pytest.mark.long
def test_the_gates_survive_the_mapping_to_luts(tmp_path):
    assert any("u_write_enable" in name for name in mapped_module(ISOLATED)["cells"])
    result = leaklab.prove("gadget-add", "ise-isolated", netlist="luts")
    assert (result.verdict, result.netlist) == ("proved", "luts")
    assert "LUT-mapped" in render(result)
    in_turn = kernel(tmp_path, "xori t5, t3, 1; xori t6, t4, 1")
    leaks = leaklab.prove(in_turn, "ise-isolated", netlist="luts").leaks
    assert {"t3", "t4"} in ({value.signal for value in leak.values} for leak in leaks)


@pytest.mark.long
def test_the_luts_compute_what_the_simulated_netlist_does(tmp_path):
    """In every cycle of a run, each flip-flop's input is what the history gives it next."""
    netlist = soc_netlist(ISOLATED)
    design = MappedDesign(mapped_module(ISOLATED), netlist)
    rows = design.cells().rows.tolist()
    circuit = target_of("gadget-add", "ise-isolated", model="glitch").circuit
    rng, nodes = np.random.default_rng(0), []
    for kind, a, b in circuit.nodes.tolist():
        x, y = ((nodes[one // 2] ^ one & 1) if kind > 1 else 0 for one in (a, b))
        nodes.append((0, int(rng.integers(2)), x & y, x ^ y)[kind])
    state, states = np.zeros(len(rows), np.uint64), []
    state[netlist.flip_flops[:, 0]] = netlist.flip_flops[:, 3]
    for gate, literal in circuit.history.tolist():
        state[gate] = nodes[literal // 2] ^ literal & 1
        states += [] if gate else [state.copy()]
    states = np.array(states).T

    @cache
    def value(literal):
        count, *inputs, low, high = rows[literal // 2]
        index = sum(value(2 * net) << np.uint64(at) for at, net in enumerate(inputs[:count]))
        found = np.uint64(high << 32 | low) >> index & np.uint64(1) if count else None
        return (states[literal // 2] if found is None else found) ^ np.uint64(literal & 1)

    assert len(design.next_states) > 1900
    for output, next_state in design.next_states:
        np.testing.assert_array_equal(value(next_state)[:-1], value(output)[1:])
