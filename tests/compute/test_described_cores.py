"""`--ext` with `--core`."""

import pytest

import leaklab
from support.compute import demo_kernel
from support.cores import tiny_core
from support.kernels import write_kernel

# Nothing but Ibex's own two-cycle rotation brings the shares together.
ROTATED = """
    lw t3, 0(a0); lw zero, 0(a2); lw t4, 4(a0); nop; nop
    rori t5, t3, 8; nop; nop
    rori t6, t4, 8
    sw t5, 0(a2); sw zero, 4(a2); sw t6, 4(a2)
"""
REFERENCE = "def reference(x): return x[1:] + x[:1]"


@pytest.mark.parametrize(
    ("ext", "cause"),
    [("zbkb", r"no zbkb in the table \[ext\]"), ("custom", "plugs into the lab's own Ibex")],
)
def test_a_core_that_cannot_have_it_says_why(ext, cause, tmp_path):
    kernel, core = demo_kernel(tmp_path / "kernel", ROTATED), tiny_core(tmp_path / "core")
    with pytest.raises(leaklab.InputError, match=f"{cause}.*leave out --ext or --core"):
        leaklab.check(kernel, core=core, ext=ext)


@pytest.mark.long
def test_a_description_that_claims_too_much_fails_its_self_test(tmp_path):
    core = tiny_core(tmp_path / "core", ("core.toml", "[retire]", "[ext]\nzbb = {}\n[retire]"))
    with pytest.raises(leaklab.InputError, match=r"in the self-test, .* and its model"):
        leaklab.check(write_kernel(tmp_path / "kernel", ROTATED), core=core, ext="zbb")


@pytest.mark.long
@pytest.mark.parametrize("ext", ["zbb", "zbkb"])
def test_what_ibex_keeps_of_a_rotation_is_found_and_cleared(ext, tmp_path):
    kernel = write_kernel(tmp_path, ROTATED, reference=REFERENCE)
    options = {"core": "ibex-3stage", "ext": ext}
    (leak,) = leaklab.prove(kernel, **options).leaks
    assert leak.instruction == "rori t6, t4, 8"
    assert leaklab.prove(kernel, "flush", **options).verdict == "proved"
    hardened = leaklab.harden(kernel, output=tmp_path / "out", traces=4000, **options)
    assert leaklab.prove(hardened.manifest, "flush", core="ibex-3stage").verdict == "proved"
