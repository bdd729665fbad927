"""A warm check loads little, and what it keeps for the next one changes nothing."""

import dataclasses
import json
import subprocess
import sys

import pytest

from leaklab._cli.loading import kept_methods
from leaklab._text import open_text
from leaklab._workflows import reporting
from support.kernels import MASKED_AND

SLOW_TO_IMPORT = {
    *("bokeh", "chardet", "dask", "distributed", "filelock", "h5py", "jinja2", "matplotlib"),
    *("numcodecs", "rich", "trsfile", "wasmtime", "zarr"),
    *("numpy.f2py", "numpy.random", "numpy.testing"),
    *("scipy.fft", "scipy.linalg", "scipy.special", "scipy.stats"),
    *("leaklab._files", "leaklab.analysis.targets", "leaklab.capture", "leaklab.core.described"),
    *("leaklab.reports.charts", "leaklab.reports.html", "leaklab.sim.hardening"),
    "leaklab.sim.modules",
}

CHECK = """
import atexit, gc, json, sys
atexit.register(lambda: print(json.dumps([gc.isenabled(), *sys.modules])))
from leaklab._cli.main import main
main()
"""

QUANTILES = """
import sys
from leaklab.tvla.quantiles import normal_quantile, student_quantile
ours = normal_quantile(0.9), student_quantile(12.5, 1e-9)
assert "scipy.special" not in sys.modules
from scipy import stats
assert ours == (stats.norm.ppf(0.9), stats.t.ppf(1e-9, 12.5))
"""


def python(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_warm_check_imports_nothing_slow():
    cold, warm = (python(CHECK, "check", MASKED_AND, "-n", 2000) for _ in range(2))
    *lines, last = warm.stdout.splitlines()
    assert (warm.returncode, lines) == (1, cold.stdout.splitlines()[:-1]), warm.stderr
    is_collecting, *modules = json.loads(last)
    assert is_collecting
    assert {"numpy", "leaklab.sim.prover"} <= set(modules)
    assert sorted(SLOW_TO_IMPORT.intersection(modules)) == []


def test_the_quantiles_are_scipys_and_leave_it_whole():
    done = python(QUANTILES)
    assert done.returncode == 0, done.stderr


def made(path, *fields):
    with kept_methods(path):
        return dataclasses.make_dataclass("Point", fields, frozen=True)


def test_kept_methods_follow_the_fields_and_the_defaults(tmp_path, monkeypatch):
    path = tmp_path / "kept"
    assert repr(made(path, "x")(1)) == "Point(x=1)"
    assert repr(made(path, "x", ("y", int, 2))(1)) == "Point(x=1, y=2)"
    monkeypatch.setattr("leaklab._cli.loading.compile", pytest.fail, raising=False)
    assert repr(made(path, "x", ("y", int, 3))(1)) == "Point(x=1, y=3)"
    assert "exec" not in vars(dataclasses)


@pytest.mark.parametrize("content", [b"", b"\xff", b"N"])
def test_damaged_methods_are_made_again(tmp_path, content):
    (path := tmp_path / "kept").write_bytes(content)
    assert made(path, "x")(1).x == 1
    assert path.read_bytes() != content
    assert made(path / "cannot be written", "x")(1).x == 1


def test_the_record_has_the_version_of_a_replaced_tool(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAKLAB_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("LEAKLAB_VERILATOR", str(tool := tmp_path / "verilator"))
    for version in ("5.1", "5.20"):
        tool.write_text(f"#!/bin/sh\necho Verilator {version}\n")
        tool.chmod(0o755)
        assert reporting._simulator_versions.__wrapped__()["Verilator"] == version


def test_text_that_starts_in_ascii_goes_on_in_utf_8(tmp_path):
    (path := tmp_path / "long.toml").write_text("# x\n" * 10_000 + "µ", "utf-8")
    with open_text(path) as file:
        assert file.read().endswith("µ")
