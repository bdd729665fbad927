"""The matrix that a page opens with, and the sentences that count what was found."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from leaklab import ModelVerdict, ProbeTest, Verdict
from leaklab._results.proofs import ProofVerdict
from leaklab.reports import findings, proofs, scope, wording
from leaklab.reports.ci.files import case_of
from leaklab.reports.contents import gather
from leaklab.reports.opening import opening
from leaklab.reports.paper import exports
from leaklab.reports.tables import tables_of
from leaklab.reports.terminal import render
from leaklab.sim.prover import search
from leaklab.sim.prover.proof import no_circuit
from leaklab.tvla.judge import Judgement, judge_proof
from support.reports import comparison, on_the_buses, page_of, stored


def cells(*results):
    """By row and column, without the small print."""
    found = opening(gather(results))
    return {
        row[0].partition(":")[0]: {
            column: cell.partition(":")[0] for column, cell in zip(found.columns, row, strict=True)
        }
        for row in found.rows
    }


def test_a_comparison_has_one_matrix_with_all_its_verdicts_and_costs(tmp_path):
    further = {"gates": ModelVerdict(verdict=Verdict.NO_LEAK_DETECTED)}
    result = replace(
        comparison(), matrix={"flush": further}, under_default={"ise-area": on_the_buses()}
    )
    found = cells(result)
    assert {
        name: [row[model] for model in ("overwrite", "datapath", "gates")]
        for name, row in found.items()
    } == {
        "plain": ["leak", "not run", "not run"],
        "flush": ["proved", "not run", "tested"],
        "ise-area": ["proved", "leak", "not run"],
        "ise-latency": ["proved", "not run", "not run"],
        "ise-isolated": ["proved", "not run", "not run"],
    }
    for name, check in result.builds.items():
        costs = [found[name][cost] for cost in ("Cycles", "Code bytes", "Core LUTs")]
        assert costs == [f"{n:,}" for n in (check.cycles, check.code_bytes, check.platform.luts)]
    tables = [tag.get("class") for name, tag in page_of(result, tmp_path).tags if name == "table"]
    assert (tables[0], tables.count("models")) == ("models", 1)


def test_what_the_matrix_shows_is_not_called_untested():
    alone = replace(comparison(), builds={"ise-area": comparison().builds["ise-area"]})
    assert "Buses and logic" in " ".join(scope.not_tested(gather([alone])))
    both = replace(alone, under_default={"ise-area": on_the_buses()})
    assert "Buses and logic" not in " ".join(scope.not_tested(gather([both])))
    assert "leaks under datapath" in findings.caveats(gather([both]).tests[0])
    assert "leaks under datapath" not in findings.caveats(gather([alone]).tests[0])


def test_glitches_are_untested_unless_every_build_had_them():
    glitchy = replace(on_the_buses(), model="glitch")
    assert "glitches" not in scope.not_tested(gather([glitchy]))[0]
    assert "glitches only under" in scope.not_tested(gather([glitchy, on_the_buses()]))[0]


def test_checks_of_one_binary_share_a_row():
    found = cells(on_the_buses(), comparison().builds["ise-area"])
    assert list(found) == ["ise-area"]
    assert list(found["ise-area"].items())[1:3] == [("overwrite", "proved"), ("datapath", "leak")]


def test_stored_traces_have_a_row_only_beside_builds():
    assert not opening(gather(stored())).rows
    row = cells(on_the_buses(), stored()[0])["t.zarr"]
    assert row["stored traces (measured), orders 1 to 2, pairs within 8 samples"] == "leak"
    assert (row["datapath, order 1"], row["Cycles"]) == ("not run", "-")


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({}, "proved"),
        ({"proof_result": None, "proof": ProofVerdict.NOT_RUN}, "tested: 10,000 traces"),
        ({"order": 2}, "tested: 10,000 traces"),
        ({"window": 4}, "tested: 10,000 traces"),
        ({"statistics": {"chi-squared": None}}, "tested: 10,000 traces"),
        ({"board": "cw305"}, "tested: 10,000 traces"),
        ({"weights": {"memory": 0}}, "proved: probe groups left out"),
        ({"unreached": ("a.c:1",)}, "proved: some code never ran"),
        ({"verdict": Verdict.INVALID}, "invalid"),
    ],
)
def test_a_cell_claims_no_more_than_was_proved(change, text):
    (row,) = opening(gather([replace(comparison().builds["flush"], **change)])).rows
    assert row[1] == text


def test_each_exported_row_has_its_own_number_of_traces():
    longer = replace(comparison().builds["flush"], traces=10**6)
    tables = {table.kind: table for table in tables_of(gather([longer, on_the_buses()]))}
    for kind in ("controls", "verdicts"):
        rows = list(csv.DictReader(io.StringIO(exports.table_csv(tables[kind]))))
        assert len({row["Traces"] for row in rows}) > 1
        assert all(f"(n = {int(row['Traces']):,})" in row["Origin"] for row in rows)
    assert "n = 4,000 to 10,000" in tables["controls"].caption


def test_the_count_of_leaking_cycles_says_who_found_them():
    plain = comparison().builds["plain"]
    t = np.where(np.arange(plain.samples) == 3, 99.0, 0)
    seen, unseen = (replace(plain.leaks[0], cycle=cycle) for cycle in (3, 5))
    result = replace(plain, t=t, leaking_samples=1, leaks=(seen,))
    start = f"The t-test shows a leak in 1 of {plain.samples} cycles"
    assert wording.conclusion(result) == f"{start}."
    proved = replace(plain.proof_result.leaks[0], cycle=5)
    assert wording.conclusion(replace(result, leaks=(seen, proved, proved))) == (
        f"{start}, and the prover in at least 1 more."
    )
    assert "at least 1 more" in wording.conclusion(replace(result, leaks=(seen, unseen)))


def test_a_search_that_never_started_has_no_percentage():
    proof = comparison().proofs["flush"]
    unknown = replace(proof, verdict=ProofVerdict.UNKNOWN, probes=0, probes_proved=0)
    assert proofs.tally(unknown) == "no probe was examined"
    assert proofs.tally(proof).endswith("(100%)")


def test_only_prove_sends_its_reader_to_check():
    leak = Judgement(Verdict.LEAK)
    verdict, reason = judge_proof(ProofVerdict.UNKNOWN, "It is too long.", leak, is_assumed=False)
    proof = replace(comparison().proofs["plain"], verdict=verdict, reason=reason, leaks=())
    text = render(replace(comparison().builds["plain"], proof=verdict, proof_result=proof))
    assert reason in text
    assert "`check`" not in text
    assert "`check`" in render(proof)


def test_no_reason_of_the_prover_sends_check_to_itself():
    reasons = search._NOT_AFFINE, search._NOT_UNIFORM, no_circuit("It branches")
    assert not any("`check`" in reason for reason in reasons)


def test_a_proof_with_ideal_masks_has_its_star_in_every_cell():
    flush = comparison().builds["flush"]
    test = ProbeTest(verdict=flush.verdict, probes=9, traces=10**5, max_t=1, threshold=5)
    proof = replace(flush.proof_result, assumes_ideal_masks=True)
    assert cells(replace(flush, proof_result=proof, probe_test=test))["flush"]["overwrite"] == (
        "proved*"
    )


def test_costs_are_multiples_of_plain_on_the_same_core():
    plain, flush = (comparison().builds[name] for name in ("plain", "flush"))
    slow = [replace(check, core="picorv32", cycles=3 * check.cycles) for check in (plain, flush)]
    ratios = [findings.ratios(test)[0] for test in gather([plain, *slow]).tests]
    assert ratios == [1, 1, pytest.approx(flush.cycles / plain.cycles)]
    assert findings.ratios(gather([plain, slow[1]]).tests[1])[0] is None
    assert case_of(slow[0]).name != case_of(plain).name


def test_the_exported_matrix_says_its_order():
    (table,) = (table for table in tables_of(gather([comparison()])) if table.kind == "models")
    assert exports.table_csv(table).count("; order 1") == len(table.rows)
