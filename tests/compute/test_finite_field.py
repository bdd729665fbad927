"""The finite-field unit on every input, and the lattice code on it."""

import shutil

import pytest

import leaklab
from leaklab import _tools
from leaklab._tools import VERILATOR
from leaklab.core.compute.custom import built_in_extensions, find_compute
from leaklab.core.configs import BASE
from leaklab.core.export import exported_files
from support.tiers import case

# Bits above the operands' are noise. It ends with the number of wrong results.
BENCH = """
#include <cstdio>
#include "Vff_unit.h"

int main() {
  Vff_unit unit;
  const auto tick = [&] { unit.clk_i = 1, unit.eval(), unit.clk_i = 0; };
  unsigned long wrong = 0;
  unit.rst_ni = unit.enable_i = 1;
  for (unsigned all = 0; all < 1u << 26; all++) {
    const unsigned a = all % 8192, b = all / 8192, noise = all * 2654435761u;
    const unsigned expected[] = {a + b, a + 3 * 3329 - b, a * b, all};
    for (unsigned op = 0; op < 4; op++) {
      unit.op_i = op, unit.step_i = 0;
      unit.a_i = op == 3 ? all | noise << 26 : a | noise << 13;
      unit.b_i = b | noise >> 13 << 13;
      unit.eval();
      if (op == 2) tick(), unit.step_i = 1, unit.eval();
      wrong += unit.result_o != expected[op] % 3329;
    }
  }
  printf("%lu\\n", wrong);
}
"""


def wrong_results(folder, old="", new=""):
    core = BASE.computing(find_compute("custom", built_in_extensions()["ff"]))
    files = {str(path).split("/")[-1]: text for path, text in exported_files(core).items()}
    assert old.encode() in files["ff_unit.sv"]
    (folder / "custom_pkg.sv").write_bytes(files["custom_pkg.sv"])
    (folder / "ff_unit.sv").write_bytes(files["ff_unit.sv"].replace(old.encode(), new.encode()))
    (folder / "bench.cpp").write_text(BENCH)
    sources = ["custom_pkg.sv", "ff_unit.sv", "bench.cpp", "--top-module", "ff_unit"]
    built = _tools.attempt([VERILATOR.find(), "--cc", "--exe", "--build", *sources], folder)
    assert built.returncode == 0, built.stderr
    return int(_tools.attempt([shutil.which(folder / "obj_dir/Vff_unit")], folder).stdout)


@pytest.mark.long
def test_each_instruction_on_all_its_operands(tmp_path):
    assert wrong_results(tmp_path) == 0


@pytest.mark.long
def test_a_reciprocal_that_is_one_too_low_is_found(tmp_path):
    assert wrong_results(tmp_path, "(1 << 27) / 3329", "(1 << 27) / 3329 - 1") > 0


@pytest.mark.parametrize(
    ("kernel", "build", "model"),
    [
        case("mlkem-basemul", "plain", "values", long=False),
        case("gadget-modq-multiply", "plain", "values", long=True),
        case("gadget-ntt", "ise-area", "overwrite", long=True),
        case("gadget-inverse-ntt", "ise-latency", "overwrite", long=True),
    ],
)
def test_the_code_on_it_is_right_and_proved(kernel, build, model):
    result = leaklab.prove(kernel, build=build, model=model, ext="custom")
    assert result.verdict == "proved", result.reason
