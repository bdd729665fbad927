"""Compiles a design and a C++ testbench into a shared library, with Verilator."""

import platform
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from leaklab import _tools
from leaklab._tools import CXX, VERILATOR
from leaklab.core.sources import StagedSources

_VERILATOR_FLAGS = ("-O3", "--x-assign", "fast", "--x-initial", "fast", "--inline-mult", "0")
_CXX_FLAGS = ("-std=c++17", "-fPIC", "-fvisibility=hidden", "-w")
# Every x86-64 processor since 2008 has it; the library may outlive this machine in a shared cache.
_POPCOUNT = ("-mpopcnt",) if platform.machine() in ("x86_64", "AMD64") else ()


def tools_key() -> str:
    return f"{VERILATOR.identity()} {CXX.identity()} {platform.machine()}"


def verilate(
    sources: StagedSources,
    top: str,
    testbench: Path,
    folder: Path,
    library: Path,
    flags: Sequence[str] = (),
    levels: tuple[str, str] = ("-O2", "-O1"),
) -> None:
    """`folder` holds the staged sources, and takes the intermediate files.

    `levels` optimise the code that runs in every cycle, and the code that runs once.
    """
    VERILATOR.version()
    verilator = VERILATOR.find()
    # Our RTL is linted by the tests. Here a newer Verilator's new warning must not stop a user.
    options = [*_VERILATOR_FLAGS, "-Wno-fatal", "-Wno-lint", *flags, *sources.flags]
    command = ["--cc", "--Mdir", "model", "--top-module", top, *options, *sources.files]
    _tools.run([verilator, *command], "Verilator", cwd=folder)
    root = _tools.run([verilator, "--getenv", "VERILATOR_ROOT"], "Verilator").strip()
    include = Path(root, "include")

    # Verilator's makefiles refuse paths with spaces, so we compile two units ourselves.
    generated = sorted((folder / "model").glob("*.cpp"))
    slow = [path for path in generated if path.stem.endswith(("__Slow", "__Syms"))]
    runtime = [include / "verilated.cpp", include / "verilated_threads.cpp"]
    units = [
        ("hot", levels[0], [*(path for path in generated if path not in slow), testbench]),
        ("cold", levels[1], [*runtime, *slow]),
    ]

    def compile_unit(name: str, level: str, files: list[Path]) -> str:
        (folder / f"{name}.cpp").write_text("".join(f'#include "{path}"\n' for path in files))
        paths = ["-Imodel", f"-I{include}", f"-I{include / 'vltstd'}"]
        command = [*_CXX_FLAGS, *_POPCOUNT, level, *paths, "-c", f"{name}.cpp"]
        _tools.run([CXX.find(), *command], "Compiling the Verilator model", cwd=folder)
        return f"{name}.o"

    with ThreadPoolExecutor() as pool:
        objects = list(pool.map(lambda unit: compile_unit(*unit), units))
    _tools.run(
        [CXX.find(), "-shared", "-pthread", *objects, "-o", library],
        "Linking the Verilator model",
        cwd=folder,
    )
