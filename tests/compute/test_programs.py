"""Code that uses a compute extension, through the commands."""

import numpy as np
import pytest

import leaklab
from leaklab._files import open_set
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.building import execute
from leaklab.sim.probe_tests.histories import histories
from leaklab.sim.probe_tests.steering import Steering
from leaklab.sim.source import example_inputs
from support.cli import leaklab as cli
from support.compute import CARELESS, demo_kernel
from support.kernels import ALL_BUILDS, CLEAN_COPY
from support.tiers import case

# Each share is rotated in one register, where the second replaces the first.
SHARE_BY_SHARE = """
    lw t0, 0(a0)
    lw t1, 0(a1)
    lw t2, 4(a0)
    demo.spread t3, t0, 2
    rori t4, t3, 8
    sw t4, 0(a2)
    demo.spread t3, t2, 2
    rori t4, t3, 8
    sw t4, 4(a2)
"""
IN_C = """
void kernel(const unsigned *x, const unsigned *r, unsigned *y) {
  for (int i = 0; i < 2; i++) y[i] = rv_rotl(demo_spread(x[i], 2), 24);
}
"""
REFERENCE = """
def rotated(word, amount):
    return (word >> amount | word << 32 - amount) % 2**32

def reference(x):
    word = int.from_bytes(x, "little")
    return rotated(word ^ rotated(word, 9) ^ rotated(word, 7), 8).to_bytes(4, "little")
"""
SHORT = {"traces": 4000, "jobs": 1, "ext": "custom"}


def test_c_has_a_macro_for_each_instruction(tmp_path):
    kernel = demo_kernel(tmp_path, c=IN_C, reference=REFERENCE)
    assert leaklab.run(kernel, inputs={"x": "0123abcd"}, ext="custom").matches_reference


def test_shares_that_meet_in_a_result_are_found_and_listed(tmp_path):
    result = leaklab.check(demo_kernel(tmp_path, SHARE_BY_SHARE, reference=REFERENCE), **SHORT)
    found = {leak.instruction for leak in result.leaks}
    assert {"demo.spread t3, t2, 2", "rori t4, t3, 8"} <= found


@pytest.mark.parametrize(
    "build", [case(name, long=name not in ("flush", "ise-isolated")) for name in ALL_BUILDS[1:]]
)
def test_each_build_protects_them(build, tmp_path):
    model = "glitch" if build == "ise-isolated" else "overwrite"
    kernel = demo_kernel(tmp_path, SHARE_BY_SHARE, reference=REFERENCE, model=model)
    assert leaklab.check(kernel, build, **SHORT).proof == "proved"


@pytest.mark.parametrize(
    "build", [case(name, long=name not in ("flush", "ise-isolated")) for name in ALL_BUILDS[1:]]
)
def test_what_harden_writes_is_checked_with_the_same_extension(build, tmp_path):
    kernel = demo_kernel(tmp_path, SHARE_BY_SHARE, reference=REFERENCE, model=None)
    hardened = leaklab.harden(kernel, build, output=tmp_path / "out", **SHORT)
    assert leaklab.prove(hardened.manifest, build).verdict == "proved"


def test_results_say_which_extension_they_are_about(tmp_path):
    kernel = demo_kernel(tmp_path, SHARE_BY_SHARE, reference=REFERENCE)
    done = cli("check", kernel, "--ext", "custom", "-n", 2000, "--junit", tmp_path / "junit.xml")
    assert "test, plain with custom: leak" in done.out
    assert "overwrite, custom" in (tmp_path / "junit.xml").read_text()
    stored = leaklab.simulate(kernel, output=tmp_path / "set.zarr", **SHORT)
    with open_set(stored.path) as traces:
        assert traces.provenance["ext"] == stored.ext == "custom"


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ({"body": "rori a3, a3, 1"}, "--ext zbb or --ext zbkb"),
        ({"body": "xperm4 a3, a3, a4"}, "--ext zbkb"),
        ({"body": "sec.cpop a3, a3"}, "--ext zbb"),
        ({"body": "demo.chi a3, a3"}, "--ext custom"),
        ({"body": ".insn r 0x7b, 0, 0, a3, a3, a3"}, "--ext custom"),
        ({"body": ".insn r 0x5b, 7, 0x04, a3, a3, a3"}, "--ext zbkb"),
        ({"c": "void kernel(unsigned *x) { *x = rv_zip(*x); }"}, "--ext zbkb"),
        ({"c": IN_C}, "--ext custom"),
    ],
)
def test_without_the_option_the_error_names_it(source, options, tmp_path):
    with pytest.raises(leaklab.InputError, match=f"needs {options}(?! or)"):
        leaklab.run(demo_kernel(tmp_path, **source), inputs={"x": "00" * 4})


def test_an_immediate_out_of_range_does_not_assemble(tmp_path):
    kernel = demo_kernel(tmp_path, c=IN_C.replace("x[i], 2", "x[i], 5"))
    with pytest.raises(
        leaklab.InputError, match=r"demo\.spread: the immediate must be from 0 to 4"
    ):
        leaklab.run(kernel, inputs={"x": "00" * 4}, ext="custom")


def test_a_share_is_followed_through_the_units_state(tmp_path):
    """Without that, no build would protect the results of demo.take, which reads no register."""
    body = """
        lw t0, 0(a0); demo.put zero, t0; demo.take t3, zero; sw t3, 0(a2)
        lw t0, 4(a0); demo.put zero, t0; demo.take t3, zero; sw t3, 4(a2)
    """
    kernel = demo_kernel(tmp_path, body, reference="def reference(x): return x")
    assert "demo.take t3, zero" in {
        leak.instruction for leak in leaklab.prove(kernel, ext="custom").leaks
    }
    assert leaklab.prove(kernel, "flush", ext="custom").verdict == "proved"
    assert leaklab.harden(kernel, output=tmp_path / "out", **SHORT)


def test_shares_that_meet_in_a_units_own_register_are_a_leak(tmp_path):
    body = "lw t0, 0(a0); demo.put zero, t0; lw t1, 4(a0); demo.put zero, t1"
    (leak, *_) = leaklab.prove(demo_kernel(tmp_path, body), "flush", ext="custom").leaks
    assert "kept_q" in leak.signal


def test_the_units_state_is_a_value_like_a_registers(tmp_path):
    first, second = "lw t0, 0(a0); demo.put zero, t0", "lw t1, 4(a0); demo.put zero, t1"
    copy = "sw t0, 0(a2); sw t1, 4(a2); demo.take zero, zero"
    joined = demo_kernel(tmp_path / "joined", f"{first}; {second}; {copy}", model="values")
    assert {leak.instruction for leak in leaklab.check(joined, **SHORT).leaks} == {
        "demo.put zero, t1"
    }
    body = f"{first}; demo.take zero, zero; {second}; {copy}"
    apart = leaklab.check(demo_kernel(tmp_path / "apart", body, model="values"), **SHORT)
    assert (apart.proof, "the custom unit" in apart.left_behind) == ("proved", False)


def test_a_branch_on_a_mask_is_seen_through_the_units_state(tmp_path):
    body = "lw t0, 0(a1); demo.put zero, t0; demo.take t1, zero; bltz t1, 1f; nop; 1:"
    image = compile_kernel(find_kernel(demo_kernel(tmp_path, body), ext="custom"))
    steering = Steering(image, ())
    histories(image, execute(image, "sliced", example_inputs(image)).timeline, steering)
    assert [image.instruction(pc).mnemonic for pc, _ in steering.ways] == ["blt"]


def test_a_pointer_may_pass_through_the_units_state(tmp_path):
    body = "sub t3, a2, a0; demo.put zero, t3; demo.take t4, zero; add t4, t4, a0; lw t5, 0(t4)"
    kernel = demo_kernel(tmp_path, f"{CLEAN_COPY}{body}")
    assert leaklab.prove(kernel, "flush", ext="custom").verdict == "proved"


@pytest.mark.long
def test_a_share_in_a_register_that_the_table_does_not_name_is_left_behind(tmp_path):
    def left(name, body):
        kernel = demo_kernel(tmp_path / name, f"{CLEAN_COPY}{body}", table=CARELESS)
        return "the custom unit" in leaklab.prove(kernel, ext="custom").left_behind

    assert left("kept", "careless.xor zero, t0, zero")
    assert not left("replaced", "careless.xor zero, t0, zero; careless.xor zero, zero, zero")
    assert not left("wiped", "careless.put zero, t0, 1; careless.wipe zero, zero")


@pytest.mark.long
def test_verilator_probes_an_array_in_a_unit(tmp_path):
    body = "careless.put zero, t0, 1; careless.put zero, t2, 1; careless.wipe zero, zero"
    kernel, samples = demo_kernel(tmp_path, f"{CLEAN_COPY}{body}", table=CARELESS), []
    for engine in ("sliced", "verilator"):
        leaklab.simulate(kernel, output=tmp_path / f"{engine}.npy", engine=engine, **SHORT)
        samples.append(np.load(tmp_path / f"{engine}.npy"))
    assert np.array_equal(*samples)


def test_a_declassified_value_is_followed_back_through_linear_instructions(tmp_path):
    body = """
        lw t0, 0(a0); lw t1, 0(a1); lw t2, 8(a0)
        xnor t3, t0, t2; rori t4, t3, 8; rev8 t5, t4; sw t5, 0(a2)
    """
    arguments = (("x", "secret", 8), ("r", "random", 4), ("y", "output", 4, "shares = 1"))
    extra = 'declassify = [{ output = "y" }]'
    kernel = demo_kernel(tmp_path, body, args=arguments, extra=extra)
    proof = leaklab.prove(kernel, ext="custom")
    assert (proof.verdict, proof.declassified[0].bits) == ("proved", 32)


def test_aes_meets_its_target_with_zbkb():
    inputs = {"key": "2b" * 16, "plaintext": "6b" * 16}
    result = leaklab.run("aes128", inputs=inputs, ext="zbkb")
    assert (result.matches_reference, result.cycles <= 11_000) == (True, True)


@pytest.mark.long
def test_both_engines_give_the_same_samples(tmp_path):
    body = SHARE_BY_SHARE + "demo.add2 t5, t0, t1; demo.put t5, t5; xperm4 t6, t5, t1"
    kernel, samples = demo_kernel(tmp_path, body), []
    for engine in ("sliced", "verilator"):
        path = tmp_path / f"{engine}.npy"
        leaklab.simulate(kernel, output=path, model="datapath", engine=engine, **SHORT)
        samples.append(np.load(path))
    assert np.array_equal(*samples)


@pytest.mark.long
@pytest.mark.parametrize("build", ["flush", "fence", "ise-isolated"])
def test_a_gadget_with_rotations_and_and_not_is_hardened(build, tmp_path):
    hardened = leaklab.harden("gadget-add-two", build, output=tmp_path, **SHORT | {"ext": "zbkb"})
    assert hardened, hardened.reason
    assert "andn" in hardened.assembly.read_text()
