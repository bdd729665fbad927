"""`leaklab area`. Whole cores take minutes, so benchmarks/results_extension.py does those."""

import pytest

from leaklab._cache import VARIABLE
from leaklab.core import fpga
from leaklab.core.fpga import Utilisation, utilisation
from leaklab.core.sources import StagedSources
from support.cli import leaklab

# A parity of six bits fills one LUT.
KNOWN = """
module known #(parameter int Width = 1) (
  input logic clk_i, input logic [5:0] a_i[Width], input logic [Width-1:0] b_i, output logic q_o
);
  logic [Width-1:0] parities_q, sum;
  always_ff @(posedge clk_i) for (int i = 0; i < Width; i++) parities_q[i] <= ^a_i[i];
  assign sum = parities_q + b_i;
  assign q_o = ^sum[Width-1-:4];
endmodule
"""


def test_synthesis_counts_a_design_of_known_size(tmp_path):
    (tmp_path / "known.sv").write_text(KNOWN)
    measured = utilisation(StagedSources(("known.sv",), ()), "known", {"Width": 8}, tmp_path)
    # Eight parities, a LUT before each bit of the carry chain, and one after it.
    assert measured == Utilisation(luts=17, flip_flops=8, dsps=0, logic_depth=2)


@pytest.fixture
def syntheses(monkeypatch, tmp_path):
    """Stands in for Yosys, and lists what it was asked for."""
    asked = []

    def stand_in(sources, top, parameters, folder, shuffle):
        variant = parameters["Variant"].removeprefix("ise_pkg::")
        asked.append((variant, parameters["MemoryOps"]))
        sizes = {"IseNone": 10, "IseArea": 11, "IseLatency": 15, "IseIsolated": 12, "IseFence": 10}
        size = sizes[variant] - 1 + asked[-1][1]
        return Utilisation(luts=100 * size, flip_flops=size + 10, dsps=1, logic_depth=size)

    monkeypatch.setattr(fpga, "utilisation", stand_in)
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    return asked


def test_each_row_is_its_own_configuration_beside_the_published_ratios(syntheses):
    cores = leaklab("area", "--json").json["cores"]
    ratios = ("lut_ratio", "published_lut_ratio", "flip_flop_ratio", "published_flip_flop_ratio")
    rows = {
        name: [area["luts"], *(area[key] and round(area[key], 2) for key in ratios)]
        for name, area in cores.items()
    }
    assert rows == {
        "base": [1000, 1, 1, 1, 1],
        "area-class1": [1000, 1, 0.99, 1, 1],
        "area": [1100, 1.1, 1.07, 1.05, 1],
        "latency-class1": [1400, 1.4, 1.34, 1.2, 1.09],
        "latency": [1500, 1.5, 1.39, 1.25, 1.15],
        "isolated": [1200, 1.2, None, 1.1, None],
        "fence": [1000, 1, 1.01, 1, 1.01],
    }
    assert leaklab("area", "--core", "isolated").out.splitlines()[2].split()[2:4] == ["1.20x", "-"]


def test_threads_never_change_the_working_directory(syntheses, monkeypatch):
    visited = []
    monkeypatch.setattr("os.chdir", visited.append)
    assert (leaklab("area", "--jobs=5").code, len(syntheses), visited) == (0, 7, [])


def test_results_are_cached(syntheses):
    first = leaklab("area", "--core", "latency")
    assert sorted(syntheses) == [("IseLatency", 1), ("IseNone", 1)]
    assert first.out.splitlines()[2].split() == [
        *("latency", "1,500", "1.50x", "1.39x", "25", "1.25x", "1.15x", "15")
    ]
    assert leaklab("area", "--core", "latency").out == first.out
    assert len(syntheses) == 2


@pytest.mark.parametrize(
    ("option", "message"),
    [("--core=latancy", "Did you mean 'latency'?"), ("--jobs=0", "--jobs must be")],
)
def test_bad_options_start_no_synthesis(option, message, syntheses):
    outcome = leaklab("area", option)
    assert (outcome.code, message in outcome.err, syntheses) == (2, True, [])
