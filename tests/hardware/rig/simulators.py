"""Builds Verilator executables for the tests, for a short compile and not for speed."""

import tempfile
from pathlib import Path

from leaklab import _tools
from leaklab._cache import cached
from leaklab._tools import CXX, VERILATOR
from leaklab.core.verilate import compile_unit, runtime, tools_key

_RECIPE = Path(__file__).read_text()
_STRICT = ("-std=c++20", "-Wall", "-Wextra", "-Werror")


def build_simulator(key, stage, top, main):
    """`stage` fills a folder and returns Verilator's arguments. `key` must cover all of that."""

    def build(entry):
        with tempfile.TemporaryDirectory(dir=entry) as scratch:
            folder = Path(scratch)
            options = ["--cc", "--assert", "-Wno-fatal", "-Wno-lint", "--Mdir", "model"]
            command = [VERILATOR.find(), *options, "--top-module", top, *stage(folder)]
            _tools.run(command, "Verilator", cwd=folder)
            # As system headers, the generated files are spared the warnings that ours must pass.
            generated = [Path(path.name) for path in sorted((folder / "model").glob("*.cpp"))]
            unit = compile_unit(folder / "unit.cpp", [*generated, main], *_STRICT)
            link = [CXX.find(), "-pthread", unit, runtime(), "-o", entry / "simulator"]
            _tools.run(link, "Linking")

    parts = [*key, top, main.read_text(), tools_key(), _RECIPE]
    return cached("test-simulator", parts, build) / "simulator"
