"""The `.leaklab` file, and `leaklab report`."""

import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import leaklab
from support import cli
from support.kernels import ROOT
from support.reports import Page, comparison, stored

VERSION_1 = Path(__file__).with_name("version-1.leaklab")


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("number", range(4))
def test_a_result_comes_back_as_it_was_and_draws_the_same_page(number, tmp_path):
    result = (comparison(), *stored())[number]
    result.save(tmp_path / "one.leaklab")
    again = leaklab.load_result(tmp_path / "one.leaklab")
    assert again == result
    assert again.record == result.record
    first = leaklab.report(result, tmp_path / "first.html").report
    assert cli.leaklab("report", tmp_path / "one.leaklab").code == 0
    assert (tmp_path / "one.html").read_bytes() == first.read_bytes()


def test_the_file_says_how_it_came_about_and_names_no_other_place(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT / "examples")
    command = ["check", "masked-and/kernel.toml", "-n", "2k", "--seed", "7", "-o"]
    assert cli.leaklab(*command, tmp_path / "r.html").code == 1
    text = members(tmp_path / "r.leaklab")["result.json"].decode()
    result = json.loads(text)["result"]
    assert result["record"]["command"] == f"leaklab {' '.join(command)} {tmp_path / 'r.html'}"
    assert {"leaklab", "numpy", "Ibex", "Yosys", "RISC-V GCC"} <= result["record"][
        "versions"
    ].keys()
    assert (result["seed"], len(result["elf_sha256"])) == (7, 64)
    assert text.count(str(tmp_path)) == 1
    assert str(ROOT) not in text
    assert ".cache" not in text
    assert leaklab.check("gadget-and", traces=500).record.command == (
        "leaklab.check(kernel='gadget-and', traces=500)"
    )


def test_version_1_still_reads(tmp_path):
    result = leaklab.load_result(VERSION_1)
    assert (result.kernel, result.verdict, result.traces, result.order) == (
        "masked-and",
        "leak",
        2000,
        2,
    )
    assert np.abs(result.t).max() == result.max_t
    assert result.leaks[0].source.rpartition(":")[0] == "masked-and/and.S"
    assert (result.mean.shape, result.pairs.values.shape) == ((30,), (4, 30))
    page = leaklab.report(VERSION_1, tmp_path / "r.html").report
    assert "plain leaks." in Page(page.read_text()).text


def array(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def test_what_a_later_leaklab_adds_is_passed_over(tmp_path):
    path = altered(tmp_path, {"novelty": 1})
    assert leaklab.load_result(path) == leaklab.load_result(VERSION_1)


def altered(folder, change):
    """Each key is one of the document or of its result. Bytes replace that field's array."""
    files = members(VERSION_1)
    document = json.loads(files["result.json"])
    for key, value in change.items():
        owner = document if key in document else document["result"]
        if isinstance(value, bytes):
            files[(owner if key in owner else owner["code"])[key]] = value
        else:
            owner[key] = value
    with zipfile.ZipFile(folder / "altered.leaklab", "w") as archive:
        for name, content in (files | {"result.json": json.dumps(document)}).items():
            archive.writestr(name, content)
    return folder / "altered.leaklab"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "Upgrade leaklab"),
        ({"format": "other"}, "no leaklab result"),
        ({"kind": "Path"}, "damaged"),
        ({"verdict": "fine"}, "damaged"),
        ({"traces": "many"}, "damaged"),
        ({"max_t": float("nan")}, "damaged"),
        ({"cycles": 0}, "damaged"),
        ({"t": "../elsewhere.npy"}, "damaged"),
        ({"t": array(np.array([{}], object))}, "damaged"),
        ({"t": array(np.zeros((2, 2)))}, "damaged"),
        ({"t": array(np.full(30, np.nan))}, "damaged"),
        ({"t": array(np.zeros(30))[:-8]}, "damaged"),
        ({"t": array(np.zeros(30)).replace(b"}", b" ", 1)}, "damaged"),
        ({"steps": array(np.full(30, 999, np.int32))}, "damaged"),
    ],
)
def test_a_damaged_file_gets_one_clear_error(change, message, tmp_path):
    outcome = cli.leaklab("report", altered(tmp_path, change))
    assert outcome.code == 2
    assert message in outcome.err
    assert not list(tmp_path.glob("*.html"))


def test_what_is_no_result(tmp_path):
    (tmp_path / "out.json").write_text("{}")
    assert "--json lacks" in cli.leaklab("report", tmp_path / "out.json").err
    assert "if it has -o" in cli.leaklab("report", tmp_path).err
    with pytest.raises(leaklab.InputError, match="ProofResult has no report"):
        leaklab.report(comparison().proofs["plain"], tmp_path)


def test_the_report_of_another_result_is_not_replaced(tmp_path):
    replace(stored()[0], source="other").save(tmp_path / "result.leaklab")
    outcome = cli.leaklab("report", VERSION_1, "-o", tmp_path)
    assert outcome.code == 2
    assert "another result" in outcome.err
