"""What the page says, and where it goes."""

import base64
import gzip
import hashlib
import json
import re
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock
from xml.etree import ElementTree

import numpy as np
import pytest

import leaklab
from leaklab import Verdict
from leaklab._results.diagnostics import TIMING
from leaklab._results.proofs import ProofVerdict
from leaklab.core.sizes import METHOD, SIZES
from leaklab.reports import findings, wording, writer
from leaklab.reports.charts import charts_of
from leaklab.reports.ci.files import case_of
from leaklab.reports.ci.junit import junit
from leaklab.reports.ci.sarif import sarif
from leaklab.reports.contents import gather
from leaklab.reports.destination import Destination
from leaklab.reports.headline import headline
from leaklab.reports.html import listing
from leaklab.reports.html.page_data import packed
from leaklab.reports.tables import tables_of
from support import cli, synthetic
from support.kernels import ALL_BUILDS, MASKED_AND, ROOT, write_kernel
from support.reports import AWKWARD, Page, awkward_check, comparison, page_of, stored


def statuses(page):
    return [found["class"].split()[1] for tag, found in page.tags if tag == "article"]


def test_a_comparison_opens_with_verdicts_costs_controls_and_limits(tmp_path):
    result = comparison()
    page = page_of(result, tmp_path)
    ratio = result.builds["ise-latency"].cycles / result.builds["plain"].cycles
    in_order = [
        "Simulated traces, not measured",
        "overwrite model",
        "Core LUTs",
        f"LUTs are quoted from an earlier run of leaklab area: {METHOD}.",
        "plain leaks.",
        "No leak was detected in flush, ise-area, ise-latency and ise-isolated under the overwrite",
        f"Fastest: ise-latency, at {ratio:.2f} times the cycles",
        "masks-off",
        "Not tested",
        "flatters",
        "distinct probes proved",
        "t against time",
        result.builds["flush"].elf_sha256,
    ]
    places = [page.text.index(text) for text in in_order]
    assert places == sorted(places)
    assert statuses(page) == ["leak", *["quiet"] * 4]
    assert page.text.count("model favours the extension") == 3
    assert all(text in page.text for text in result.proofs["ise-latency"].assumptions)
    links = [
        attributes[key]
        for _, attributes in page.tags
        for key in ("href", "src")
        if key in attributes
    ]
    assert all(link.startswith(("#", "data:")) for link in links)


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"traces": 500, "proof": "not-run", "proof_result": None}, "only 500 traces"),
        ({"samples": 20, "cycles": 51}, "only 20 of 51 cycles"),
        ({"weights": {"memory": 0}}, "probe groups left out"),
    ],
)
def test_a_weak_test_is_no_clean_bill(change, warning, tmp_path):
    weak = replace(comparison().builds["flush"], **change)
    page = page_of(weak, tmp_path)
    assert statuses(page) == ["limited"]
    assert "Only a limited test of flush." in page.text
    assert f"flush: no leak detected ({warning})" in page.text


def test_a_proof_makes_up_for_few_traces(tmp_path):
    assert statuses(page_of(replace(comparison().builds["flush"], traces=500), tmp_path)) == [
        "quiet"
    ]


def test_a_leak_that_only_the_prover_found(tmp_path):
    result = leaklab.check(MASKED_AND, traces=1000, noise=100)
    page = page_of(result, tmp_path)
    assert (result.t_test, statuses(page)) == ("no-leak-detected", ["leak"])
    assert "The prover found a leak in plain." in page.text
    assert "Where plain leaks" in page.text
    assert "plain: no leak detected" not in page.text
    (file,) = listing.files_of(gather([result]).tests)
    marked = {f"{file.name}:{line.number}" for line in file.lines if line.shade >= 3}
    assert marked == {leak.source for leak in result.leaks}


def test_a_proof_never_stands_without_its_doubts():
    builds = dict(comparison().builds)
    changes = {"flush": {"verdict": ProofVerdict.UNKNOWN}}
    changes["ise-latency"] = {"assumes_ideal_masks": True}
    for name, change in changes.items():
        builds[name] = replace(
            builds[name], proof_result=replace(builds[name].proof_result, **change)
        )
    contents = gather([replace(comparison(), builds=builds)])
    assert "The prover could not decide flush." in headline(contents)[-1].detail
    table = tables_of(contents)[0]
    column = [row[table.columns.index("Proof")] for row in table.rows]
    assert column == ["leak", "unknown", "proved", "proved, with ideal masks", "proved"]


def verdicts_in_charts(result):
    """By the chart's name, the verdicts that its titles and legend give."""
    return {
        chart.name: {item.outcome for p in chart.panels for item in (p, *p.series)} - {""}
        for chart in charts_of(gather([result]))
    }


def test_a_flat_line_says_why_it_is_no_clean_bill():
    plain, quiet = (comparison().builds[name] for name in ("plain", "flush"))
    timing = replace(plain.leaks[0], kind=TIMING, t=None)
    found = verdicts_in_charts(replace(quiet, verdict=Verdict.LEAK, leaks=(timing,)))
    assert (found["t"], found["traces"]) == ({"leak (in timing)"}, {"timing leak"})
    assert "timing" in wording.conclusion(replace(plain, leaks=(timing, *plain.leaks)))

    found = verdicts_in_charts(replace(stored()[0], verdict=Verdict.INVALID, reason="Broken."))
    assert [found[name] for name in ("t", "traces", "statistics", "pairs")] == [{"invalid"}] * 4


def test_a_small_class_limits_a_test_of_many_traces(tmp_path):
    samples, classes = synthetic.rng().normal(size=(10_000, 3)), np.arange(10_000) % 500 == 0
    result = leaklab.ttest(synthetic.save_set(tmp_path / "s.zarr", samples, classes * 1), jobs=1)
    assert findings.limits(gather([result]).tests[0]) == ["too few traces in a class"]


def test_what_a_board_missed_is_not_shown_as_quiet():
    quiet = comparison().builds["flush"]
    t = np.where(np.arange(quiet.samples) < 10, 1.0, 0.0)
    (test,) = gather([replace(quiet, board="cw305", t=t)]).tests
    assert {cell.text for cell in listing.worst_of_lines(test).values()} == {"1.00"}
    test.crosscheck = SimpleNamespace(sample_cycles=np.arange(10), model_only=["a finding"])
    assert findings.limits(test) == ["its simulation leaks", f"only 10 of {quiet.cycles} cycles"]


def test_part_of_a_key_is_a_leak():
    attack = replace(stored()[1], key_correct=False)
    assert headline(gather([attack]))[0][:2] == ("leak", "CPA on a.zarr recovered part of the key.")
    assert verdicts_in_charts(attack)["guesses"] == {"16 of 16 key parts recovered"}
    parts = tuple(replace(part, above_noise=False, rank=90) for part in attack.parts)
    assert headline(gather([replace(attack, parts=parts)]))[0].status == "neutral"


def test_the_page_rounds_no_value_across_the_threshold():
    t = np.resize([6.4349, 6.4341], 6000)
    charts = charts_of(contents := gather([replace(stored()[0], t=t, threshold=6.4345)]))
    data = json.loads(gzip.decompress(base64.b64decode(packed(charts[:1], contents.tests))))
    drawn = np.array(data["charts"]["t"]["panels"][0]["series"][0]["y"])
    assert ((drawn > 6.4345) == (t > 6.4345)).all()


def test_ci_files_keep_namesakes_apart_and_name_a_limited_test():
    quiet = comparison().builds["flush"]
    cases = [case_of(quiet), case_of(replace(quiet, samples=20, cycles=51))]
    whole, part = ElementTree.fromstring(junit(cases)).iter("testcase")
    assert part.get("name") == whole.get("name") + " (2)"
    assert part[0].text.startswith("Limited test: only 20 of 51 cycles.")
    (invocation,) = json.loads(sarif(cases))["runs"][0]["invocations"]
    rewritten, notice = invocation["toolExecutionNotifications"]
    assert "rewritten copy" in rewritten["message"]["text"]
    assert (invocation["executionSuccessful"], notice["level"]) == (True, "warning")
    assert "only 20 of 51 cycles" in notice["message"]["text"]


def test_a_failed_control_is_no_clean_bill(tmp_path):
    result = leaklab.check(MASKED_AND, "flush", traces=20, output=tmp_path / "r.html")
    page = Page(result.report.read_text())
    assert result.verdict is Verdict.INVALID
    assert statuses(page) == ["invalid"]
    assert result.reason in page.text
    assert "No leak was detected" not in page.text

    quiet = comparison().builds["flush"]
    controls = {"masks-off": quiet.controls["random-vs-random"]}
    assert "FAILED" in page_of(replace(quiet, controls=controls), tmp_path).text


def test_the_listing_shades_the_line_that_leaks(tmp_path):
    body = "lw t0, 0(a0)\nsw t0, 0(a2)\nlw t1, 0(a1)\nsw t1, 4(a2)\nlw t0, 4(a0)\nsw t0, 4(a2)"
    result = leaklab.check(write_kernel(tmp_path, body), traces=4000, cycles="1:40")
    (file,) = listing.files_of(gather([result]).tests)
    assert [line.number for line in file.lines if line.shade >= 3] == [5]
    assert file.lines[4].text == "lw t0, 4(a0)"
    assert abs(result.t[file.lines[4].cells[0].sample]) == result.max_t
    assert set(result.code.functions) == {"harness", "kernel"}


def test_text_stays_text(tmp_path):
    for page in (page_of(awkward_check(), tmp_path), Page(awkward_check()._repr_html_())):
        assert AWKWARD in page.text
        assert not [tag for tag, found in page.tags if "onerror" in found]
        assert sum(tag == "script" for tag, _ in page.tags) in (0, 3)


@pytest.mark.parametrize("command", ["tvla", "cpa", "snr"])
def test_the_commands_on_stored_traces(command, tmp_path):
    samples = synthetic.rng().normal(size=(600, 20)).astype(np.float32)
    plaintext = synthetic.random_bytes(600)
    path = synthetic.save_set(tmp_path / "s.zarr", samples, np.arange(600) % 2, plaintext=plaintext)
    arguments = (command, str(path), "--samples", "2:12", "-o", str(tmp_path / "r.html"))
    assert f"Report: {tmp_path / 'r.html'}" in cli.leaklab(*arguments).out
    text = Page((tmp_path / "r.html").read_text()).text
    assert "Traces of unknown origin" in text
    assert f"leaklab {' '.join(arguments)}" in text
    assert hashlib.sha256(samples.tobytes()).hexdigest() in text
    assert "10 of the 20 samples of" in text
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["r.html", "r.leaklab", "s.zarr"]


def test_a_campaign_puts_its_surprises_first(tmp_path):
    file = tmp_path / "campaign.toml"
    file.write_text(f'traces = 2000\n[[tests]]\nkernels = ["{MASKED_AND}"]\nbuilds = ["plain"]')
    assert cli.leaklab("campaign", file, "-o", tmp_path / "r.html").code == 1
    result = leaklab.load_result(tmp_path / "r.leaklab")
    quiet = replace(result.cases[0], as_expected=True, check=comparison().builds["flush"])
    text = page_of(replace(result, cases=(quiet,) * 20 + result.cases), tmp_path).text
    assert "1 of 21 verdicts are not the expected one." in text
    assert "Only 12 of the 21 tests are drawn" in text
    assert "Where plain leaks" in text


def test_a_title_gives_a_common_share_count_once():
    plain = comparison().builds["plain"]
    other = replace(plain, kernel="other")
    assert gather([plain, other]).title == "masked-and, other with 2 shares"
    assert gather([plain, replace(other, shares=1)]).title.endswith("2 shares; other with 1 share")


def test_different_kernels_do_not_share_a_time_axis():
    plain = comparison().builds["plain"]
    charts = charts_of(gather([plain, plain, replace(plain, kernel="other")]))
    assert {chart.name: len(chart.panels) for chart in charts if chart.kind == "t"} == {
        "t": 2,
        "t-2": 1,
    }


def test_results_side_by_side(tmp_path):
    flush = comparison().builds["flush"]
    page = page_of([flush, replace(flush, model="gates"), *stored()], tmp_path)
    assert statuses(page) == ["quiet", "quiet", "leak"]
    for text in ("flush, overwrite", "flush, gates", "Measured traces", "Mixed origins"):
        assert text in page.text
    assert "masked-and with 2 shares; t.zarr; a.zarr" in page.text
    assert "CPA on a.zarr (origin unknown) recovered the key." in page.text
    for text in ("flush, gates (simulated): no leak detected", "t.zarr (measured): leak"):
        assert text in page.text
    assert "None were run on t.zarr" in page.text
    noisy = gather([flush, replace(flush, noise=2.0)])
    assert [test.label for test in noisy.tests] == ["flush, noise 0", "flush, noise 2"]


@pytest.mark.parametrize("name", ["index.html", "figures/t.png", "t-plain.png"])
def test_a_foreign_file_is_not_replaced(name, tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(leaklab.InputError, match="no leaklab report"):
        leaklab.compare(MASKED_AND, tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_no_earlier_verdict_outlives_its_report(tmp_path, monkeypatch):
    leaklab.report(stored()[2], tmp_path / "index.html")
    (tmp_path / "t-plain.png").touch()
    monkeypatch.setattr("leaklab.reports.html.page.render", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        writer.write_new(stored()[0], Destination.checked(tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["result.leaklab"]
    with pytest.raises(leaklab.InputError, match="give -o the folder"):
        leaklab.check(MASKED_AND, output=tmp_path / "index.html")


def test_a_page_named_index_finds_its_result(tmp_path):
    writer.write_new(stored()[2], Destination.checked(tmp_path / "index.html"))
    assert leaklab.load_result(tmp_path / "index.html") == stored()[2]


def test_the_json_has_no_arrays_and_no_record():
    assert list(comparison().to_json()["builds"]) == list(ALL_BUILDS)
    assert not {"t", "mean", "code", "record"} & comparison().builds["plain"].to_json().keys()


def test_the_quoted_sizes_are_those_in_the_manual():
    manual = (ROOT / "docs/extension.md").read_text()
    for core, (luts, flip_flops) in SIZES.items():
        assert re.search(rf"\| `{core}` \| {luts:,}[^|]*\|[^|]*\| {flip_flops:,}", manual)


@pytest.mark.long
def test_the_quoted_sizes_are_those_of_a_real_synthesis():
    result = leaklab.area(SIZES, jobs=1)
    assert {name: (area.luts, area.flip_flops) for name, area in result.cores.items()} == SIZES
    assert re.search(r"Yosys (\S+)", METHOD)[1] in result.yosys_version
