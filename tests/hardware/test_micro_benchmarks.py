"""Section 9.6.3 of the thesis, for all fourteen instructions and both RAM buffers."""

import shutil

import pytest

import leaklab
from hardware.rig.generator import SECURE
from leaklab._cache import package_path
from leaklab.kernels.manifest.catalogue import built_in_manifests
from support.kernels import target_of, write_kernel
from support.tiers import in_turns

MICRO = package_path("kernels", "micro")
TRACES = 20_000
EXTENDED = ("ise-area", "ise-latency", "ise-isolated")

# Each benchmark's instruction, and the only places where it may leak on the base core.
BENCHMARKS = {
    **{name: (name, {"a2"}) for name in SECURE},
    "lbu": ("lbu", {"a2", "a4", "a5", "a6"}),
    "sw": ("sw", {"memory word stack-16"}),
    "sb": ("sb", {"memory word stack-16"}),
    "read-buffer": ("lw", {"read buffer"}),
    "write-buffer": ("sw", {"write buffer"}),
}


def is_marked(source):
    file, _, line = source.rpartition(":")
    text = (MICRO / file.rpartition("/")[2]).read_text().splitlines()[int(line) - 1]
    return text.endswith("/* meet */")


def test_every_built_in_benchmark_is_tested():
    built_in = {name for name in built_in_manifests() if name.startswith("micro-")}
    assert built_in == {f"micro-{name}" for name in BENCHMARKS}


@pytest.mark.parametrize("name", BENCHMARKS)
def test_it_leaks_on_the_base_core_where_the_shares_meet(name):
    instruction, signals = BENCHMARKS[name]
    result = leaklab.check(f"micro-{name}", "plain", model="overwrite", traces=TRACES)
    assert (result.verdict, result.reference_checked) == ("leak", True)
    assert {leak.signal for leak in result.leaks} == signals
    assert {leak.instruction.split()[0] for leak in result.leaks} == {instruction}
    assert all(is_marked(leak.source) for leak in result.leaks)


@pytest.mark.parametrize(("name", "build"), in_turns(BENCHMARKS, EXTENDED))
def test_its_secure_twin_does_not(name, build):
    result = leaklab.check(f"micro-{name}", build, model="overwrite", traces=TRACES)
    assert (result.verdict, result.reference_checked) == ("no-leak-detected", True)

    # The credit must go to the sec.* instruction, and not to a flush that the rewriter added.
    target = target_of(f"micro-{name}", build)
    places = target.image.locate(sorted(set(target.triggered.pc.tolist()) & set(target.image.text)))
    marked = {
        str(place.instruction).split()[0] for place in places.values() if is_marked(place.source)
    }
    assert marked == {f"sec.{BENCHMARKS[name][0]}"}


def test_a_destroyed_operand_does_not_pass_as_no_leak(tmp_path):
    """As on a core that clears rd before it reads rs1."""
    copy = shutil.copytree(MICRO, tmp_path / "micro")
    source = copy / "compute.S"
    source.write_text(source.read_text().replace("xor  x5, x5, x7", "li x5, 0; xor x5, x5, x7"))
    result = leaklab.check(copy / "micro-xor", "ise-area", model="overwrite", traces=TRACES)
    assert result.verdict == "invalid"
    assert "reference" in result.reason


@pytest.mark.parametrize("build", EXTENDED)
@pytest.mark.parametrize(("offset", "signals"), [(0, set()), (1, {"misaligned load register"})])
def test_the_lab_reports_what_misaligned_loads_leave_in_ibex(build, offset, signals, tmp_path):
    body = f"""
        lw t0, 0(a0); lw zero, 0(a1); lw t1, 4(a0); lw zero, 0(a1)
        addi sp, sp, -16
        sec.sw t0, sp, {offset}, 0; sec.sw t1, sp, {8 + offset}, 1
        sec.lw t2, sp, {offset}, 0; sec.lw t3, sp, {8 + offset}, 1
        addi sp, sp, 16
        sw zero, 0(a2); sw t2, 0(a2); sw zero, 4(a2); sw t3, 4(a2)
    """
    result = leaklab.check(write_kernel(tmp_path, body), build, model="overwrite", traces=TRACES)
    assert result.verdict == ("leak" if signals else "no-leak-detected")
    assert {leak.signal for leak in result.leaks} == signals
