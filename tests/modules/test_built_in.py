"""The masked hardware that ships."""

import random
import re
import subprocess

import pytest

import leaklab
from leaklab.analysis.aes import SBOX
from leaklab.kernels.manifest.catalogue import built_in_modules, find_module
from support.kernels import ROOT
from support.modules import in_icarus
from support.tiers import case

HARDWARE = ROOT / "kernels" / "hardware"
PERMUTATIONS = {"gimli": (384, 384), "friet": (384, 128), "subterranean": (257, 257)}
"""The bits of the state, and of the randomness."""
SLOW = ("rtl-friet", "rtl-gimli")


@pytest.mark.parametrize("name", [case(name, long=name in SLOW) for name in built_in_modules()])
def test_it_is_right_and_proved_with_glitches(name):
    """A proof comes with a test of 4,000 traces against the reference."""
    result = leaklab.prove(name, jobs=1)
    assert (result.verdict, result.model, result.notes) == ("proved", "glitch", ())


@pytest.mark.parametrize("name", built_in_modules())
def test_it_passes_verilators_lint(name):
    sources = find_module(name).sources
    options = ["--lint-only", "-Wall", f"-I{sources.include_dirs[0]}", "--top-module", sources.top]
    subprocess.run(["verilator", *options, *sources.files], check=True)


@pytest.mark.parametrize("name", [case(name, long=name == "subterranean") for name in PERMUTATIONS])
def test_a_permutation_against_icarus_and_its_reference(tmp_path, name):
    (bits, randomness), chance = PERMUTATIONS[name], random.Random(name)
    state, mask = chance.getrandbits(bits), chance.getrandbits(bits)
    (expected,) = in_icarus(
        tmp_path,
        find_module(f"rtl-{name}").sources.files,
        f"""reg clk_i = 0, rst_ni = 1, start_i = 0; reg [{randomness - 1}:0] random_i = 0;
        wire [{bits - 1}:0] state0_i = {bits}'h{state ^ mask:x}, state1_i = {bits}'h{mask:x};
        wire [{bits - 1}:0] state0_o, state1_o; wire done_o;
        {name} dut (.*);
        initial begin
          #1 rst_ni = 0; #1 rst_ni = 1; start_i = 1;
          while (!done_o) begin
            #1 clk_i = 1; #1 clk_i = 0; start_i = 0; random_i = {{12{{$random}}}};
          end
          $display("%h", state0_o ^ state1_o);
        end""",
    )
    result = leaklab.run(f"rtl-{name}", inputs={"state": state.to_bytes(-(-bits // 8), "little")})
    assert result.matches_reference
    assert int.from_bytes(result.outputs["permuted"], "little") == expected


def test_every_entry_of_the_s_box(tmp_path):
    folder = HARDWARE / "rtl-aes-sbox"
    manifest = (folder / "kernel.toml").read_text().replace("words = 2", "words = 256")
    manifest = re.sub(r'"([\w./]+\.(sv|py))', rf'"{folder}/\1', manifest)
    (tmp_path / "kernel.toml").write_text(manifest)
    result = leaklab.run(tmp_path, inputs={"x": bytes(range(256))})
    assert (result.outputs["y"], result.matches_reference) == (SBOX.tobytes(), True)
