"""`compare --models`: each build's verdict under each model."""

import pytest

import leaklab
from leaklab.core.configs import BASE
from leaklab.reports import matrix
from leaklab.sim.checking.matrix import _implied, covers
from leaklab.sim.models import MODELS
from support.cli import leaklab as command
from support.kernels import EXAMPLE

CHAIN = ["overwrite", "datapath", "gates", "glitch"]


def test_each_model_covers_those_before_it_and_values_stands_apart():
    found = {(a, b) for a in MODELS for b in MODELS if covers(MODELS[a], MODELS[b], BASE)}
    ordered = {(a, b) for number, a in enumerate(CHAIN, 1) for b in CHAIN[:number]}
    assert found == {*ordered, ("values", "values")}


@pytest.mark.parametrize(
    ("verdict", "is_proved", "implied"),
    [
        ("leak", False, ["gates", "glitch"]),
        ("no-leak-detected", True, ["overwrite"]),
        ("no-leak-detected", False, []),
        ("invalid", False, []),
    ],
)
def test_only_a_leak_or_a_proof_says_anything_of_another_model(verdict, is_proved, implied):
    known = {
        "datapath": leaklab.ModelVerdict(verdict=leaklab.Verdict(verdict), is_proved=is_proved)
    }
    others = (name for name in MODELS if name != "datapath")
    assert [name for name in others if _implied(MODELS[name], known, BASE)] == implied


def test_the_matrix_is_the_same_in_the_terminal_the_page_and_json(tmp_path):
    outcome = command("compare", EXAMPLE, "-n", "4k", "--models", "all", "-o", tmp_path / "a.html")
    result, page = leaklab.load_result(tmp_path / "a.html"), (tmp_path / "a.html").read_text()
    heading, *rows = matrix.rows(result)
    assert heading == ["Build", "values", *CHAIN]
    assert [", ".join(row) for row in rows] == [
        "plain, proved, leak, leak, leak (overwrite), leak (overwrite)",
        "flush, proved, proved, proved, leak, leak (gates)",
        "ise-area, proved, proved, leak, leak (datapath), leak (datapath)",
        "ise-latency, proved, proved, leak, leak (datapath), leak (datapath)",
        "ise-isolated, proved, proved, proved (glitch), proved (glitch), proved",
    ]
    lines = [line.split() for line in outcome.out.splitlines()]
    assert all(" ".join(row).split() in lines for row in rows)
    assert "ise-isolated is proved under values, overwrite, datapath, gates and glitch at" in page
    assert page.count(">leak (datapath)</td>") == 4
    cell = result.to_json()["matrix"]["flush"]["glitch"]
    assert (cell["verdict"], cell["follows_from"]) == ("leak", "gates")


@pytest.mark.long
def test_every_verdict_that_follows_is_what_check_says():
    for build, row in leaklab.compare(EXAMPLE, models="all", traces=4000).matrix.items():
        for model, found in row.items():
            assert leaklab.check(EXAMPLE, build, model=model, traces=4000).verdict == found.verdict


@pytest.mark.long
def test_a_leak_of_the_second_order_is_none_in_the_matrix():
    result = leaklab.compare(EXAMPLE, models=["overwrite"], order=2, traces=20_000)
    assert result.builds["flush"].verdict == "leak"
    assert result.matrix["flush"]["overwrite"].is_proved


def test_an_unknown_model_is_refused_before_any_work():
    with pytest.raises(leaklab.InputError, match="glitch"):
        leaklab.compare(EXAMPLE, models="gates,glich")
