"""A warm check loads little, and what it keeps for the next one changes nothing."""

import json
import subprocess
import sys

from leaklab._workflows import reporting
from support.kernels import MASKED_AND

SLOW_TO_IMPORT = {
    *("bokeh", "dask", "distributed", "filelock", "h5py", "jinja2", "matplotlib"),
    *("numcodecs", "rich", "trsfile", "wasmtime", "zarr"),
    *("scipy.fft", "scipy.linalg", "scipy.stats"),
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


def test_the_record_has_the_version_of_a_replaced_tool(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAKLAB_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("LEAKLAB_VERILATOR", str(tool := tmp_path / "verilator"))
    for version in ("5.1", "5.20"):
        tool.write_text(f"#!/bin/sh\necho Verilator {version}\n")
        tool.chmod(0o755)
        assert reporting._simulator_versions.__wrapped__()["Verilator"] == version
