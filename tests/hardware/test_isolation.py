"""Each measure of the isolated core stops a leak, and synthesis leaves it in."""

import json
import re
from collections import Counter

import pytest

import leaklab
from hardware.rig.countermeasures import CASES, NOTHING, prove_without
from leaklab._cache import package_path
from leaklab.core.configs import Countermeasure
from leaklab.core.fpga import utilisation
from leaklab.core.sources import StagedSources
from leaklab.core.yosys import run_yosys
from support.tiers import case


def test_the_rtl_lists_the_same_measures():
    package = package_path("core", "ibex_ise", "ise_pkg.sv").read_text()
    fields = re.findall(r"logic (\w+);", re.search(r"\{([^{]*)\} measures_t", package)[1])
    assert fields[::-1] == [measure.name.lower() for measure in Countermeasure]
    assert list(CASES) == list(Countermeasure)


@pytest.mark.parametrize("measure", Countermeasure, ids=lambda measure: measure.name)
def test_the_whole_core_is_safe_for_the_program(measure, tmp_path):
    proof = prove_without(NOTHING, CASES[measure], tmp_path)
    assert (proof.verdict, proof.rewritten) == ("proved", False)


# Each is another core to synthesise.
@pytest.mark.parametrize(
    "name", [case(each.name, long=each is not Countermeasure.RESTING_CYCLE) for each in CASES]
)
def test_the_leak_returns_without_the_measure(name, tmp_path):
    measure = Countermeasure[name]
    proof = prove_without(measure, CASES[measure], tmp_path)
    assert proof.verdict == "leak"
    assert CASES[measure].leak_in(proof)


# The multiplexer ignores the gate's output whenever the gate is closed.
REDUNDANT = """
module redundant (input logic enable_i, input logic [31:0] a_i, b_i, output logic [31:0] y_o);
  logic [31:0] gated;
  ise_gate u_gate (.enable_i, .data_i(a_i), .data_o(gated));
  assign y_o = enable_i ? gated : b_i;
endmodule
"""


@pytest.mark.parametrize(("is_marked", "luts"), [(True, 64), case(False, 32, long=True)])
def test_only_its_mark_saves_a_gate_from_the_optimiser(is_marked, luts, tmp_path):
    gate = package_path("core", "ibex_ise", "ise_gate.sv").read_text()
    text = gate if is_marked else re.sub(r"\(\*.*\*\)", "", gate)
    (tmp_path / "both.sv").write_text(text + REDUNDANT)
    assert utilisation(StagedSources(("both.sv",), ()), "redundant", {}, tmp_path).luts == luts


@pytest.mark.long
def test_each_gate_of_the_export_stays_a_lut_that_flip_flops_open(tmp_path):
    leaklab.export_rtl("isolated", tmp_path)
    readme = (tmp_path / "README.md").read_text()
    assert "What synthesis must keep" in readme
    script = re.search(r"yosys -p '(.*)'", readme)[1].replace("read_slang", "read_slang -j 1")
    run_yosys(f"{script}; write_json mapped.json", tmp_path)
    modules = json.loads((tmp_path / "mapped.json").read_text())["modules"]
    cells = modules["leaklab_core"]["cells"].values()
    stored = {cell["connections"]["Q"][0] for cell in cells if cell["type"].startswith("FD")}

    kept = Counter()
    for cell in cells:
        if kind := re.search("ise_gate|ise_one_hot_mux", cell["type"]):
            kept[kind[0]] += 1
            pins = cell["connections"]
            assert set(pins.get("enable_i") or pins["select_i"]) <= stored, cell["type"]
            inside = [part["type"][:3] for part in modules[cell["type"]]["cells"].values()]
            assert inside == ["LUT"] * len(pins.get("data_o") or pins["word_o"]), cell["type"]
    assert kept == {"ise_gate": 9, "ise_one_hot_mux": 2 * 11}
