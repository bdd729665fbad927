"""Kernels that leak, and that a t-test on each cycle's sum of flips lets pass."""

import shutil
from pathlib import Path

import pytest

import leaklab
from support.cli import leaklab as command

CASES = Path(__file__).parent / "cases"


def first_leak(result):
    return Path(result.leaks[0].source).name, result.leaks[0].kind


@pytest.mark.parametrize("prove", [True, False])
@pytest.mark.parametrize(
    ("case", "build", "line", "kind"),
    [
        ("regrouped", "flush", "k.c:4", "unmasked-value"),
        ("dual-rail", "ise-area", "k.S:16", "unmasked-value"),
        ("cancelling", "plain", "k.S:7", "overwrite"),
        ("zero-value", "flush", "k.c:12", "unmasked-value"),
        ("rare-nonce", "plain", "k.S:10", "unmasked-value"),
    ],
)
def test_the_t_test_passes_and_the_check_does_not(case, build, line, kind, prove):
    result = leaklab.check(CASES / case, build, model="overwrite", prove=prove, traces=10_000)
    assert (result.verdict, result.t_test, bool(result)) == ("leak", "no-leak-detected", False)
    assert result.proof == ("leak" if prove else "not-run")
    assert first_leak(result) == (line, kind)


@pytest.mark.parametrize("case", ["regrouped", "dual-rail", "cancelling", "rare-nonce"])
def test_on_verilator(case):
    result = leaklab.check(CASES / case, model="overwrite", engine="verilator", traces=300)
    assert (result.verdict, result.proof) == ("leak", "not-run")


@pytest.mark.parametrize(
    ("case", "line"),
    [("random-delay", "k.S:11"), pytest.param("rejection", "k.c:16", marks=pytest.mark.long)],
)
@pytest.mark.parametrize("engine", ["sliced", "verilator"])
def test_a_leak_behind_a_delay(case, line, engine):
    result = leaklab.check(CASES / case, model="overwrite", traces=300, engine=engine)
    assert (result.verdict, result.engine) == ("leak", engine)
    assert line in {Path(leak.source).name for leak in result.leaks}


def test_a_fall_back_to_verilator_is_announced_as_the_run_starts():
    outcome = command("check", "mod3", "-n", "100")
    assert outcome.err.index("Verilator, which is far slower") < outcome.err.index("Testing")


def test_too_little_randomness_is_an_error():
    outcome = command("check", CASES / "short-random")
    assert outcome.code == 2
    assert "k.c:4" in outcome.err
    assert "past the end of 'r'" in outcome.err


@pytest.mark.parametrize("case", ["moved-past-marker", "rare-nonce"])
def test_nor_is_it_proved(case):
    assert leaklab.prove(CASES / case, model="overwrite").verdict == "leak"
    assert leaklab.check(CASES / case, traces=2000).verdict == "leak"


def test_every_form_of_a_comparison_has_the_provers_leak(tmp_path):
    junit, sarif, page = tmp_path / "a.xml", tmp_path / "a.sarif", tmp_path / "a.html"
    options = ("-n", "2000", "--junit", junit, "--sarif", sarif, "-o", page)
    found = command("compare", CASES / "dual-rail", *options, "--json").json
    assert {build["verdict"] for build in found["builds"].values()} == {"leak"}
    assert found["builds"]["flush"]["t_test"] == "no-leak-detected"
    assert junit.read_text().count("<failure") == 10  # under overwrite, and each default
    assert sarif.read_text().count('"level": "error"') >= 4
    assert "The prover found a leak in" in page.read_text()
    again = leaklab.load_result(page).builds["flush"]
    assert (again.verdict, again.leaks[0].witness.observed) == ("leak", "value")


def test_the_compiler_is_blamed_only_where_the_source_is_right(tmp_path):
    def blames(kernel):
        result = leaklab.check(kernel, model="values", traces=2000)
        assert first_leak(result) == ("k.c:4", "unmasked-value")
        return result.has_caveat(leaklab.CaveatKind.REGROUPED)

    assert blames(CASES / "regrouped")
    source = shutil.copytree(CASES / "regrouped", tmp_path / "wrong") / "k.c"
    source.write_text(source.read_text().replace("(x[0] ^ m) ^ x[1]", "(x[0] ^ x[1]) ^ m"))
    assert not blames(source.parent)
