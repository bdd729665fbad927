"""Compiles a design and a C++ testbench into a shared library, with Verilator."""

import platform
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from leaklab import _tools
from leaklab._cache import cached, code_digest
from leaklab._tools import CXX, VERILATOR
from leaklab.core.sources import StagedSources

_VERILATOR_FLAGS = ("-O3", "--x-assign", "fast", "--x-initial", "fast", "--inline-mult", "0")
_CXX_FLAGS = ("-std=c++17", "-fPIC", "-fvisibility=hidden")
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
    # Our RTL is linted by the tests. Here a newer Verilator's new warning must not stop a user.
    options = [*_VERILATOR_FLAGS, "-Wno-fatal", "-Wno-lint", *flags, *sources.flags]
    command = ["--cc", "--Mdir", "model", "--top-module", top, *options, *sources.files]
    _tools.run([VERILATOR.find(), *command], "Verilator", cwd=folder)

    # Verilator's makefiles refuse paths with spaces, so we compile two units ourselves.
    generated = sorted((folder / "model").glob("*.cpp"))
    slow = [path for path in generated if path.stem.endswith(("__Slow", "__Syms"))]
    hot = [*(path for path in generated if path not in slow), testbench]
    with ThreadPoolExecutor() as pool:
        units = [
            pool.submit(compile_unit, folder / "hot.cpp", hot, levels[0], *_POPCOUNT),
            pool.submit(compile_unit, folder / "cold.cpp", slow, levels[1]),
            pool.submit(runtime),
        ]
    objects = [unit.result() for unit in units]
    link: list[str | Path] = [CXX.find(), "-shared", "-pthread", *objects, "-o", library]
    _tools.run(link, "Linking the Verilator model", cwd=folder)


def runtime() -> Path:
    """Verilator's own library, which all models share."""

    def build(entry: Path) -> None:
        files = [Path("verilated.cpp"), Path("verilated_threads.cpp")]
        compile_unit(entry / "runtime.cpp", files, "-O1")

    return cached("object", [tools_key(), code_digest("core", "verilate.py")], build) / "runtime.o"


def compile_unit(unit: Path, files: Sequence[Path], *flags: str) -> Path:
    """The files as one, with Verilator's output in `model/` beside it."""
    unit.write_text("".join(f'#include "{path}"\n' for path in files))
    root = _tools.run([VERILATOR.find(), "--getenv", "VERILATOR_ROOT"], "Verilator").strip()
    headers = (f"-isystem{path}" for path in ("model", f"{root}/include", f"{root}/include/vltstd"))
    command: list[str | Path] = [CXX.find(), *_CXX_FLAGS, *flags, *headers, "-c", unit.name]
    _tools.run(command, "Compiling the Verilator model", cwd=unit.parent)
    return unit.with_suffix(".o")
