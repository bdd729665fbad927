"""`harden` on pipelines with forwarding paths and hidden operand registers."""

import pytest

import leaklab
from support import cli
from support.kernels import EXAMPLE, write_kernel
from support.tiers import case

REFERENCE = "def reference(x): return {'y': x}"
# With the second share in t4 until the load replaces it, port A shows that one while t4 is
# forwarded, straight after the first.
FORWARDED = """
    lw t4, 4(a0); sw t4, 4(a2); lw t5, 0(a1); sw t5, 0(a2); lw t3, 0(a0); nop; nop
    or t4, t3, zero
    or t5, t4, zero
    nop; sw t5, 0(a2)
"""
# Each share's bytes have one mask between them, and meet wherever a load is aligned.
BYTES = """
    lbu t3, 0(a0); nop; lbu t4, 5(a0); nop; lbu t5, 1(a0); nop; lbu t6, 4(a0)
    sb t3, 0(a2); sb t5, 1(a2); sb t6, 4(a2); sb t4, 5(a2)
    lhu t3, 2(a0); lhu t4, 6(a0); sh t3, 2(a2); sh t4, 6(a2)
"""


def hardened(kernel, core, folder, **options):
    assert leaklab.prove(kernel, core=core, **options).verdict == "leak"
    result = leaklab.harden(kernel, core=core, output=folder / "hard", traces=4000, **options)
    assert result, (result.reason, result.leaks)
    return result


@pytest.mark.parametrize("body", [FORWARDED, case(BYTES, long=True)])
def test_what_is_written_is_proved_on_that_core(core, tmp_path, body):
    kernel = write_kernel(tmp_path, body, reference=REFERENCE, model="datapath")
    result = hardened(kernel, core, tmp_path)
    assert leaklab.prove(result.manifest, "flush", core=core).verdict == "proved"


@pytest.mark.parametrize("model", ["overwrite", case("datapath", long=True)])
def test_a_gadget_is_repaired_with_and_without_wires(core, tmp_path, model):
    result = hardened(EXAMPLE, core, tmp_path, model=model)
    assert leaklab.check(result.manifest, "flush", core=core, traces=4000)


def test_a_flaw_in_the_masking_is_not_hardened(tiny, tmp_path):
    body = "lw t3, 0(a0); lw t4, 4(a0); xor t3, t3, t4; sw t3, 0(a2); sw zero, 4(a2)"
    kernel = write_kernel(tmp_path, body, reference=REFERENCE, model="datapath")
    result = leaklab.harden(kernel, core=tiny, output=tmp_path / "hard", traces=4000)
    assert (bool(result), result.manifest) == (False, None)
    assert "masking itself is flawed" in result.reason


def test_the_command_says_how_to_check_on_the_same_core(tiny, tmp_path):
    done = cli.leaklab("harden", EXAMPLE, "--core", tiny, "-o", tmp_path / "hard", "-n", 4000)
    assert "flush on tiny" in done.out
    assert f"--core '{tiny}'" in done.out
    assert ".option norvc" in (tmp_path / "hard/kernel.s").read_text()
