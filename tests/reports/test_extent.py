"""A pass says how far it reaches: over the manifest's cases, the cycles, inputs and probes."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest

import leaklab
from leaklab._results.proofs import ProofVerdict
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.reports import findings, scope
from leaklab.reports.contents import gather
from leaklab.reports.headline import headline
from leaklab.reports.opening import opening
from leaklab.reports.terminal import render
from leaklab.sim import coverage
from leaklab.sim.checking.cases import with_cases
from support.kernels import CLEAN_COPY, DEFAULT_ARGS, write_kernel
from support.reports import comparison

QUICK = {"traces": 2000, "jobs": 1}
WITH_MODE = (*DEFAULT_ARGS, ("mode", "integer", None, "value = 0"))
UNMASKS_IN_MODE_1 = f"{CLEAN_COPY}\nbeqz a3, 1f\nxor t3, t0, t2\n1:"
DEBUG_CASE = 'cases = [{ name = "debug", inputs = { mode = 1 } }]'

# x is copied cleanly, and then the shares of k follow each other in the read buffer.
WITH_KEY = (*DEFAULT_ARGS, ("k", "secret", 4))
LEAKS_K_LAST = f"{CLEAN_COPY}\nlw t1, 4(a1)\nnop\nnop\nnop\nlw t4, 0(a3)\nlw t5, 4(a3)"


def rows(*results):
    found = opening(gather(results))
    return {
        row[0].partition(": ")[0]: dict(zip(found.columns, row, strict=True)) for row in found.rows
    }


@pytest.fixture
def with_a_case(tmp_path):
    return write_kernel(tmp_path, UNMASKS_IN_MODE_1, args=WITH_MODE, extra=DEBUG_CASE)


def test_a_comparison_fails_with_a_case_of_the_manifest(with_a_case):
    result = leaklab.compare(with_a_case, models="values", **QUICK)
    assert {check.verdict for check in result.builds.values()} == {"leak"}
    assert {row["values"].verdict for row in result.matrix.values()} == {"leak"}
    assert "test:debug" in render(result)


@pytest.mark.long
@pytest.mark.parametrize(("mode", "shown"), [(1, "test:twice"), (0, "test")])
def test_a_board_captures_each_case(tmp_path, mode, shown):
    cases = ", ".join(f'{{ name = "twice", inputs = {{ mode = {m} }} }}' for m in (mode, 0))
    kernel = write_kernel(tmp_path, UNMASKS_IN_MODE_1, args=WITH_MODE, extra=f"cases = [{cases}]")
    out = tmp_path / "out"
    result = leaklab.compare(kernel, out, board="virtual", traces=600, fixed_inputs=1)
    flush = result.builds["flush"]
    assert (flush.kernel, flush.board, bool(flush)) == (shown, "virtual", not mode)
    assert bool(result.crosschecks["flush"].both) == bool(mode)
    assert flush.has_caveat(leaklab.CaveatKind.CASES) == (not mode)
    assert not flush.has_caveat(leaklab.CaveatKind.SIMULATION_LEAKS)
    stored = leaklab.ttest(out / ("case-1" if mode else "") / "flush.zarr")
    assert flush.max_t == pytest.approx(stored.max_t)


@pytest.mark.long
def test_a_leak_of_a_case_that_the_board_misses_limits_the_pass(tmp_path):
    one_bit = f"{CLEAN_COPY}\nbeqz a3, 1f\nandi t4, t0, 1\nandi t5, t2, 1\nxor t3, t4, t5\n1:"
    kernel = write_kernel(tmp_path, one_bit, args=WITH_MODE, extra=DEBUG_CASE)
    junit = tmp_path / "j.xml"
    result = leaklab.compare(kernel, board="virtual", traces=300, fixed_inputs=1, junit=junit)
    flush = result.builds["flush"]
    assert flush and any("test:debug: Its simulation leaks" in note for note in flush.notes)
    assert "Limited test: its simulation leaks" in junit.read_text()


def test_so_does_a_campaign(with_a_case):
    file = with_a_case.with_name("campaign.toml")
    tests = '[[tests]]\nkernels = ["kernel.toml"]\n'
    file.write_text(f'traces = 2000\n{tests}{tests}cycles = "0:12"\n')
    whole, one_call = leaklab.campaign(file, jobs=1).cases
    assert (whole.check.kernel, whole.as_expected) == ("test:debug", False)
    assert (one_call.check.kernel, one_call.as_expected) == ("test", True)


def test_a_kernel_is_proved_only_if_each_case_is(with_a_case):
    proved, kernel = comparison().builds["flush"], find_kernel(with_a_case)
    tested = replace(proved, proof=ProofVerdict.UNKNOWN, proof_result=None)
    assert with_cases(proved, kernel, lambda _: proved).is_proved
    assert rows(with_cases(proved, kernel, lambda _: tested))["flush"]["overwrite"] == (
        "tested: 10,000 traces"
    )
    ideal = replace(proved.proof_result, assumes_ideal_masks=True)
    assert with_cases(proved.proof_result, kernel, lambda _: ideal).assumes_ideal_masks


def test_results_on_other_inputs_are_named_and_kept_apart(tmp_path):
    kernel = write_kernel(tmp_path, LEAKS_K_LAST, args=WITH_KEY)
    held = leaklab.check(kernel, inputs={"k": "00c0ffee"}, junit=tmp_path / "j.xml", **QUICK)
    free = leaklab.check(kernel, model="datapath", **QUICK)
    found = rows(held, free)
    assert found["plain, k=00c0ffee"]["overwrite"] == "proved: a secret is held; one value of k"
    assert found["plain"]["overwrite"] == "not run"
    assert findings.status(gather([held]).tests[0]) == findings.LIMITED
    assert "Limited test: a secret is held" in (tmp_path / "j.xml").read_text()
    assert "Other values of what was held: k." in scope.not_tested(gather([held]))
    assert "held" not in " ".join(scope.not_tested(gather([free])))


def test_further_models_have_the_limits_of_the_comparison():
    flush = comparison().builds["flush"]
    whole = replace(comparison(), matrix={"flush": {"gates": flush.in_brief()}})
    assert rows(whole)["flush"]["gates"] == "proved"
    part = replace(whole, builds={"flush": replace(flush, cycles=999)})
    limit = f"only {flush.samples} of 999 cycles"
    assert rows(part)["flush"]["gates"] == f"proved: {limit}"
    claim = f"flush is proved under gates at order 1 ({limit})."
    assert (findings.LIMITED, claim, "") in headline(gather([part]))
    assert f"A pass has limits: {limit}." in render(part)


@pytest.mark.parametrize(
    "change", [{"weights": {"buffers": 0}}, {"design": "specific x:0", "proof": "not-run"}]
)
def test_a_pass_of_a_lesser_test_hides_no_leak_under_its_model(change):
    leak, passed = (comparison().builds[name] for name in ("plain", "flush"))
    builds, matrix = {"flush": replace(passed, **change)}, {"flush": {"overwrite": leak.in_brief()}}
    row = rows(replace(comparison(), builds=builds, matrix=matrix))["flush"]
    assert row.get("overwrite", row.get("overwrite, order 1")) == "leak"


def test_junit_has_a_comparisons_verdicts_under_the_default_too(tmp_path):
    kernel = write_kernel(tmp_path, f"{CLEAN_COPY}\nmv t4, t0\nmv t5, t2", model="datapath")
    result = leaklab.compare(kernel, junit=tmp_path / "j.xml", **QUICK)
    assert result.builds["ise-area"]
    failed = ElementTree.parse(tmp_path / "j.xml").findall("*/testcase[failure]")
    assert "test, 2 shares, ise-area, datapath" in [case.get("name") for case in failed]


def test_junit_has_the_verdicts_under_further_models(tmp_path):
    kernel = write_kernel(tmp_path, f"{CLEAN_COPY}\nmv t4, t0\nmv t5, t2", model="overwrite")
    leaklab.compare(kernel, models="datapath", junit=tmp_path / "j.xml", **QUICK)
    cases = ElementTree.parse(tmp_path / "j.xml").findall("*/testcase")
    fails = {case.get("name"): case.find("failure") is not None for case in cases}
    assert len(fails) == len(cases)
    assert not fails["test, 2 shares, ise-area, overwrite"]
    assert fails["test, 2 shares, ise-area, datapath"]


def test_another_ciphertext_than_the_examples_is_never_accepted():
    kernel = find_kernel("mlkem512")
    own = kernel.examples["ciphertext"]
    assert not list(coverage.of_replaced_example(kernel.holding({"ciphertext": own})))
    (caveat,) = coverage.of_replaced_example(kernel.holding({"ciphertext": bytes(len(own))}))
    assert "would go with this ciphertext" in caveat.text
    check = replace(comparison().builds["flush"], caveats=(caveat,))
    assert findings.limits(gather([check]).tests[0]) == ["no matching inputs"]
