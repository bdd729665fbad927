"""The default model, the `values` model, and what a verdict says of itself."""

import numpy as np
import pytest

import leaklab
from leaklab._random import BLOCK, to_planes
from support.cli import leaklab as command
from support.engines import assert_engines_agree
from support.kernels import CLEAN_COPY, EXAMPLE, target_of, write_kernel
from support.programs import PROGRAM_ARGS, random_program

ON_WIRES = "lw t3, 0(a0); lw zero, 0(a1); lw t4, 4(a0); lw zero, 0(a1); not s2, t3; not s3, t4"


def test_the_default_is_datapath_or_the_manifests(tmp_path):
    kernel = write_kernel(tmp_path / "k", ON_WIRES + CLEAN_COPY, model=None)
    campaign = tmp_path / "campaign.toml"
    campaign.write_text('[[tests]]\nkernels = ["k"]\nbuilds = ["plain"]\ntraces = 2000')

    def outcomes():
        check, case = leaklab.check(kernel, traces=2000), leaklab.campaign(campaign).cases[0]
        return {(found.model, bool(found)) for found in (check, leaklab.prove(kernel), case.check)}

    assert outcomes() == {("datapath", False)}
    with pytest.raises(AssertionError, match="`--model overwrite`, the thesis's model"):
        leaklab.assert_no_leakage(kernel, traces=2000)
    write_kernel(tmp_path / "k", ON_WIRES + CLEAN_COPY, model="overwrite")
    assert outcomes() == {("overwrite", True)}
    assert not leaklab.check(kernel, model="datapath", traces=2000)


def test_a_leak_in_a_register_is_not_put_down_to_wires():
    assert not leaklab.check(EXAMPLE, traces=2000).has_caveat(leaklab.CaveatKind.WIRES_ONLY)


def test_compare_puts_the_default_beside_the_thesis(tmp_path):
    outcome = command("compare", EXAMPLE, "-n", "5k", "-o", tmp_path / "a.html")
    result = leaklab.load_result(tmp_path / "a.html")
    own, beside = result.builds["ise-area"], result.under_default["ise-area"]
    assert (own.model, own.verdict) == ("overwrite", "no-leak-detected")
    assert (beside.model, beside.verdict) == ("datapath", "leak")
    assert "datapath: leak" in outcome.out
    assert "glitch: no-leak-detected" in outcome.out
    assert "ise-area and ise-latency still leak" in (tmp_path / "a.html").read_text()
    assert list(leaklab.compare(EXAMPLE, model="datapath", traces=500).under_default) == [
        "ise-isolated"
    ]


def test_values_are_the_weights_of_what_is_written(tmp_path):
    body = "lw t3, 0(a0); not t4, t3; not t4, t3; xor zero, t3, t4; sb t4, 0(a2); sb t4, 0(a2)"
    target = target_of(write_kernel(tmp_path, body), model="values")
    inputs = np.zeros((BLOCK, len(target.image.input_offsets)), np.uint8)
    inputs[1, :4] = 0x07, 0x01, 0, 0
    zero, some = target.engine.simulate(to_planes(inputs), slice(2)).samples.astype(int)
    assert (some - zero)[some != zero].tolist() == [4, -4, -4, -3, -3]


def test_both_engines_give_the_same_values(tmp_path):
    kernel = write_kernel(tmp_path, random_program(0), args=PROGRAM_ARGS)
    assert_engines_agree(kernel, "plain", range(32), model="values")


@pytest.mark.parametrize("probe", ["bit", "word"])
def test_values_ignore_overwrites_and_see_a_bare_value(tmp_path, probe):
    assert leaklab.prove(EXAMPLE, model="values", probe=probe)
    kernel = write_kernel(tmp_path, f"lw t3, 0(a0); lw t4, 4(a0)\nxor t3, t3, t4\n{CLEAN_COPY}")
    (leak,) = leaklab.prove(kernel, model="values", probe=probe).leaks
    assert (leak.source, leak.signal, leak.kind) == (
        f"{tmp_path}/kernel.S:2",
        "t3",
        "unmasked-value",
    )


@pytest.mark.parametrize("name", ["check", "prove"])
@pytest.mark.parametrize("build", ["plain", "flush", "ise-area"])
def test_a_rewritten_copy_says_so_first(name, build):
    first = command(name, EXAMPLE, "--build", build).out.splitlines()[0]
    rewritten = command(name, EXAMPLE, "--build", build, "--json").json["rewritten"]
    assert ("rewritten" in first) == rewritten == (build != "plain")


@pytest.mark.parametrize(
    "mistake", [["--build", "nothing"], ["--no-such-option"], ["--input", "x"], ["-n", "many"]]
)
def test_an_error_leaves_no_earlier_pass(tmp_path, mistake):
    junit, sarif = tmp_path / "a.xml", tmp_path / "a.sarif"
    run = ["check", EXAMPLE, "--model", "values", "--junit", junit, f"--sarif={sarif}"]
    assert command(*run).code == 0
    assert sorted(tmp_path.iterdir()) == [sarif, junit]
    assert command(*run, *mistake).code == 2
    assert list(tmp_path.iterdir()) == []


def test_nor_does_one_in_python(tmp_path):
    leaklab.check(EXAMPLE, model="values", junit=tmp_path / "a.xml")
    with pytest.raises(leaklab.InputError):
        leaklab.campaign(tmp_path / "missing.toml", junit=tmp_path / "a.xml")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("option", "name", "text"),
    [
        ("--junit", "pom.xml", "<project/>"),
        ("--junit", "notes.xml", "no XML"),
        ("--sarif", "package.json", '{"version": "1"}'),
        ("--sarif", "a.sarif", "[]"),
    ],
)
def test_a_file_that_is_no_report_is_kept(tmp_path, option, name, text):
    (tmp_path / name).write_text(text)
    outcome = command("check", EXAMPLE, option, tmp_path / name)
    assert (outcome.code, (tmp_path / name).read_text()) == (2, text)
    assert "Choose another name" in outcome.err
