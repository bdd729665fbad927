"""Stored traces, reports and campaigns of stand-alone RTL."""

import json

import numpy as np

import leaklab
from leaklab._files import open_set
from support import cli
from support.modules import AND, DOM_AND, argument, design

BARE = DOM_AND + "wire bare = a0 ^ a1;"


def test_a_sample_counts_the_flips_of_its_cycle(tmp_path):
    """With one share, a trace follows from its input."""
    manifest = design(
        tmp_path,
        "always_ff @(posedge clk) y <= rst ? 0 : x ^ x >> 1;",
        ports="input logic clk, rst, input logic [4:0] x, output logic [4:0] y",
        args=[argument("x", "secret"), argument("y", "output")],
        shares=1,
    )
    for model in ("overwrite", "gates", "glitch"):
        path = tmp_path / f"{model}.zarr"
        leaklab.simulate(manifest, output=path, model=model, traces=300, fixed_inputs=0)
        with open_set(path) as stored:
            (batch,) = stored.batches()
        x, y = batch.inputs["x"][:, 0], batch.outputs["y"][:, 0]
        assert (set(x), y.tolist()) == (set(range(32)), (x ^ x >> 1).tolist())
        ones = np.array([bin(number).count("1") for number in range(32)])
        ports = ones[x] + 1  # and the reset
        gates = ones[y & 15] + ones[y]  # four XORs, and five multiplexers for the reset
        first = {"overwrite": ports, "gates": ports + gates}
        if model in first:
            assert (batch.samples[:, 0] == first[model]).all()
        else:  # a multiplexer may open before its XOR has settled, and so pulse
            pulses = batch.samples[:, 0] - first["gates"]
            assert (pulses >= 0).all()
            assert not (pulses % 2).any()
        assert (batch.samples[:, 1:] == np.column_stack([ones[y], 0 * y, 0 * y])).all()


def test_stored_traces_are_those_that_check_tests(tmp_path):
    manifest, options = design(tmp_path, BARE), {"model": "gates", "traces": 3000, "jobs": 1}
    leaklab.simulate(manifest, output=tmp_path / "set.zarr", **options)
    checked = leaklab.check(manifest, checkpoint=tmp_path / "state", **options)
    assert np.allclose(leaklab.ttest(tmp_path / "set.zarr").t, checked.t)
    assert leaklab.check(manifest, checkpoint=tmp_path / "state", **options).max_t == checked.max_t


def test_the_report_and_the_files_for_ci(tmp_path):
    files = {name: tmp_path / f"out.{name}" for name in ("sarif", "vcd")}
    page = tmp_path / "page.html"
    result = leaklab.check(design(tmp_path, BARE), traces=2000, jobs=1, output=page, **files)
    text = page.read_text()
    assert all(words in text for words in ("top.sv:11", "a0, a1", "9 gates, 4 flip-flops"))
    (finding,) = json.loads(files["sarif"].read_text())["runs"][0]["results"]
    assert finding["locations"][0]["physicalLocation"]["region"]["startLine"] == 11
    assert all(f" {name} $end" in files["vcd"].read_text() for name in ("a0", "c1"))
    result.save(tmp_path / "result.leaklab")
    assert leaklab.load_result(tmp_path / "result.leaklab").leaks == result.leaks


def test_a_campaign(tmp_path):
    design(tmp_path / "sound", DOM_AND, reference=AND)
    design(tmp_path / "bare", BARE)
    (tmp_path / "campaign.toml").write_text(
        """traces = 2000
        tests = [
          { kernels = ["sound", "rtl-dom-and"] },
          { kernels = ["bare"], models = ["gates", "glitch"], expect = "leak" },
        ]"""
    )
    done = cli.leaklab("campaign", tmp_path / "campaign.toml", "--jobs", 1, "--json")
    models = [case["check"]["model"] for case in done.json["cases"]]
    assert (done.code, models) == (0, ["glitch", "glitch", "gates", "glitch"])


def test_the_designs_that_ship_are_listed():
    assert "rtl-aes-sbox" in cli.leaklab("list").out
