"""Builds Verilator executables for the tests, for a short compile and not for speed."""

import tempfile
from functools import cache
from pathlib import Path

from leaklab import _tools
from leaklab._cache import cached
from leaklab._tools import CXX, VERILATOR
from leaklab.core.verilate import tools_key

_RECIPE = Path(__file__).read_text()


@cache
def _includes():
    root = _tools.run([VERILATOR.find(), "--getenv", "VERILATOR_ROOT"], "Verilator").strip()
    return Path(root, "include"), Path(root, "include/vltstd")


def _compile(folder, name, files, *flags):
    (folder / f"{name}.cpp").write_text("".join(f'#include "{path}"\n' for path in files))
    paths = [part for path in (*_includes(), "model") for part in ("-isystem", path)]
    command = [CXX.find(), "-std=c++20", *paths, *flags, "-c", f"{name}.cpp"]
    _tools.run(command, f"Compiling {name}", cwd=folder)
    return folder / f"{name}.o"


def _runtime():
    files = [_includes()[0] / name for name in ("verilated.cpp", "verilated_threads.cpp")]
    key = [tools_key(), _RECIPE]
    entry = cached("test-runtime", key, lambda folder: _compile(folder, "runtime", files, "-w"))
    return entry / "runtime.o"


def build_simulator(key, stage, top, main):
    """`stage` fills a folder and returns Verilator's arguments. `key` must cover all of that."""

    def build(entry):
        with tempfile.TemporaryDirectory(dir=entry) as scratch:
            folder = Path(scratch)
            options = ["--cc", "--assert", "-Wno-fatal", "-Wno-lint", "--Mdir", "model"]
            command = [VERILATOR.find(), *options, "--top-module", top, *stage(folder)]
            _tools.run(command, "Verilator", cwd=folder)
            # As system headers, the generated files are spared the warnings that ours must pass.
            generated = [path.name for path in sorted((folder / "model").glob("*.cpp"))]
            unit = _compile(folder, "unit", [*generated, main], "-Wall", "-Wextra", "-Werror")
            link = [CXX.find(), "-pthread", unit, _runtime(), "-o", entry / "simulator"]
            _tools.run(link, "Linking")

    parts = [*key, top, main.read_text(), tools_key(), _RECIPE]
    return cached("test-simulator", parts, build) / "simulator"
