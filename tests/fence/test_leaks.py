"""Each thing that the fence flushes is needed and is enough, on both engines."""

import numpy as np
import pytest

import leaklab
from leaklab.sim.cores.finding import builds_on
from support.cli import leaklab as command
from support.engines import assert_engines_agree
from support.fence import MEETINGS, RESOURCES, meeting_kernel
from support.kernels import ALL_BUILDS, CLEAN_COPY, MASKED_AND, source_of, target_of, write_kernel
from support.programs import PROGRAM_ARGS, random_program
from support.tiers import case

INCLUDE = '.include "fence.inc"'


def only(name):
    return "fence.leak t5" if name == "destination" else f"fence.leak zero, {name}"


def all_but(name):
    # Flushing the divider takes the multiplier's register too.
    left_out = (name, "divider") if name == "multiplier" else (name,)
    return f"fence.leak zero, {', '.join(r for r in RESOURCES if r not in left_out)}"


@pytest.mark.parametrize("name", MEETINGS)
def test_the_leak_returns_if_all_else_is_flushed(name, tmp_path):
    leaks = leaklab.prove(meeting_kernel(tmp_path, name, all_but(name)), "fence", jobs=1).leaks
    assert MEETINGS[name].signal in {leak.signal for leak in leaks}
    assert all(leak.source.endswith(":3") for leak in leaks)


@pytest.mark.parametrize("name", MEETINGS)
def test_it_is_proved_if_that_alone_is_flushed(name, tmp_path):
    kernel = meeting_kernel(tmp_path, name, only(name))
    assert leaklab.prove(kernel, "fence", jobs=1).verdict == "proved"


@pytest.mark.parametrize("name", MEETINGS)
def test_the_build_places_the_fence_by_itself(name, tmp_path):
    result = leaklab.check(meeting_kernel(tmp_path, name), "fence", traces=2000, jobs=1)
    assert (result.verdict, result.proof, result.rewritten) == ("no-leak-detected", "proved", True)


def test_a_masked_address_of_a_store_is_flushed_too(tmp_path):
    kernel = meeting_kernel(tmp_path, "address")
    source = tmp_path / "kernel.S"
    source.write_text(source.read_text().replace("lbu zero", "sb zero"))
    verdicts = [leaklab.prove(kernel, build, jobs=1).verdict for build in ("plain", "fence")]
    assert verdicts == ["leak", "proved"]


@pytest.mark.parametrize(("flushed", "line"), [("write_buffer", 2), ("address", 1)])
def test_a_diagnostic_names_the_fence_if_that_left_the_earlier_value(flushed, line, tmp_path):
    unmask = "lw t0, 0(a0); lw t1, 4(a0); xor t0, t0, t1; sw a0, 0(a2)"
    body = f"{INCLUDE}; {unmask}\nfence.leak zero, {flushed}\nsw t0, 0(a1)"
    leaks = leaklab.prove(write_kernel(tmp_path, body), "fence", jobs=1).leaks
    (leak,) = (leak for leak in leaks if leak.signal == "write buffer")
    assert leak.earlier.source.endswith(f":{line}")


@pytest.mark.long
def test_it_goes_with_a_compute_extension(tmp_path):
    kernel = meeting_kernel(tmp_path, "read_buffer", "rori t2, t3, 7; rori t2, t4, 7")
    result = leaklab.check(kernel, "fence", ext="zbkb", traces=2000, jobs=1)
    assert (result.verdict, result.proof) == ("no-leak-detected", "proved")
    assert leaklab.harden(kernel, core="fence", ext="zbkb", output=tmp_path / "out", traces=2000)


def test_a_load_takes_one_cycle_less_than_with_flushes(tmp_path):
    kernel = write_kernel(tmp_path, "lw t0, 0(a0); lw t1, 4(a0); " * 10)
    plain, fenced, flushed = (
        len(target_of(kernel, b).triggered) for b in ("plain", "fence", "flush")
    )
    assert (fenced - plain, flushed - plain) == (20, 2 + 40)  # `flush` also sets a pointer


@pytest.mark.parametrize(
    ("seed", "model"),
    [(0, "datapath"), case(1, "overwrite", long=True), case(2, "gates", long=True)],
)
def test_both_engines_give_the_same_samples_and_the_results_as_written(seed, model, tmp_path):
    kernel = write_kernel(tmp_path, random_program(seed), args=PROGRAM_ARGS)
    fenced = assert_engines_agree(kernel, "fence", range(70), model=model)
    plain = source_of(target_of(kernel)).batch(range(70))
    np.testing.assert_equal(dict(fenced.outputs), dict(plain.outputs))


@pytest.mark.parametrize("model", ["gates", "glitch"])
def test_loads_are_right_while_every_net_is_probed(model, tmp_path):
    """The gates that flush the read buffer must not be sampled before the RAM has answered."""
    kernel = write_kernel(tmp_path, CLEAN_COPY)
    batch = source_of(target_of(kernel, "fence", model=model)).batch(range(8))
    np.testing.assert_array_equal(batch.outputs["y"], batch.inputs["x"])


def test_code_with_a_fence_runs_as_written_and_needs_its_core(tmp_path):
    body = f"{INCLUDE}; {CLEAN_COPY}; fence.leak t0, write_buffer"
    kernel = write_kernel(tmp_path, body)
    result = leaklab.check(kernel, "fence", traces=2000, jobs=1)
    assert (result.verdict, result.rewritten, result.lint) == ("no-leak-detected", False, ())
    assert result.left_behind == ("t1", "t2", "read buffer")
    for build in ("plain", "ise-area"):
        with pytest.raises(leaklab.InputError, match=r"t0, write_buffer.*needs the build fence"):
            leaklab.check(kernel, build)


@pytest.mark.parametrize(("cleared", "code"), [("t0", 1), ("t1", 0)])
def test_the_lint_finds_a_fence_that_destroys_an_operand(cleared, code, tmp_path):
    body = f"{INCLUDE}; lw t0, 0(a0); lw t1, 0(a1)\nfence.leak {cleared}\nslli t0, t0, 1"
    outcome = command("lint", write_kernel(tmp_path, body))
    assert (outcome.code, "kernel.S:3" in outcome.out) == (code, bool(code))
    assert ("[fence-destroys-operand]" in outcome.out) == bool(code)
    assert outcome.out.rstrip().endswith("in 1 executed fence")


def test_compare_has_it_only_when_asked():
    assert [build.name for build in builds_on("base")] == list(ALL_BUILDS)
    builds = leaklab.compare(MASKED_AND, core="fence", traces=2000, prove=False, jobs=1).builds
    assert list(builds) == [*ALL_BUILDS, "fence"]
    assert (builds["fence"].core, builds["fence"].verdict) == ("fence", "no-leak-detected")
    assert builds["plain"].cycles < builds["fence"].cycles < builds["flush"].cycles
