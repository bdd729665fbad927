"""Gathers a core's SystemVerilog: Ibex from its pinned package, patched if need be, and ours."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pythondata_cpu_ibex

from leaklab._cache import code_digest, package_path
from leaklab._errors import ToolError
from leaklab.core.configs import Core

IBEX_REVISION: str = pythondata_cpu_ibex.data_git_hash

_IBEX = Path(pythondata_cpu_ibex.data_location)
_IBEX_MODULES = (
    "pkg",
    "alu",
    "compressed_decoder",
    "controller",
    "core",
    "counter",
    "cs_registers",
    "csr",
    "decoder",
    "ex_block",
    "fetch_fifo",
    "id_stage",
    "if_stage",
    "load_store_unit",
    "multdiv_fast",
    "prefetch_buffer",
    "register_file_ff",
    "wb_stage",
)
_IBEX_INCLUDES = (
    "vendor/lowrisc_ip/dv/sv/dv_utils/dv_fcov_macros.svh",
    "vendor/lowrisc_ip/ip/prim/rtl/prim_assert.sv",
    "vendor/lowrisc_ip/ip/prim/rtl/prim_assert_dummy_macros.svh",
    "vendor/lowrisc_ip/ip/prim/rtl/prim_assert_sec_cm.svh",
    "vendor/lowrisc_ip/ip/prim/rtl/prim_flop_macros.sv",
)


@dataclass(frozen=True)
class StagedSources:
    """Paths are relative to the staging folder: Yosys runs in a sandbox that needs that."""

    files: tuple[str, ...]
    """In compile order."""
    flags: tuple[str, ...]
    """Defines and include paths, in the form that Verilator and slang both take."""


def sources_key(core: Core) -> str:
    ours = code_digest("core", "sources.py", "rtl/*", "ibex_ise/*.sv", "ibex_ise/patches/*")
    return f"{core.variant} {core.mask_rounds} {IBEX_REVISION} {ours}"


def stage_sources(core: Core, folder: Path) -> StagedSources:
    """Copies everything that `leaklab_soc` needs into `folder`."""
    ibex = [f"ibex/rtl/ibex_{module}.sv" for module in _IBEX_MODULES]
    (folder / "ibex/rtl").mkdir(parents=True)
    (folder / "ibex/include").mkdir()
    for name in ibex:
        shutil.copyfile(_IBEX / name.removeprefix("ibex/"), folder / name)
    for name in _IBEX_INCLUDES:
        shutil.copyfile(_IBEX / name, folder / "ibex/include" / Path(name).name)

    (folder / "leaklab").mkdir()
    ours = sorted(
        [*package_path("core", "ibex_ise").glob("*.sv"), *package_path("core", "rtl").glob("*.sv")],
        key=lambda path: (not path.stem.endswith("_pkg"), path.name),
    )
    for path in ours:
        shutil.copyfile(path, folder / "leaklab" / path.name)

    flags = ["-DSYNTHESIS", "-Iibex/include"]
    if core.extended:
        _patch(folder / "ibex")
        flags.append("-DLEAKLAB_ISE_HOOKS")
    return StagedSources((*ibex, *(f"leaklab/{path.name}" for path in ours)), tuple(flags))


def _patch(ibex: Path) -> None:
    import patch_ng

    for path in sorted(package_path("core", "ibex_ise", "patches").glob("*.patch")):
        patch = patch_ng.fromstring(path.read_bytes())
        # Given a root, patch_ng changes the working directory, under every other thread too.
        for item in patch.items if patch else ():
            name = item.target.decode().removeprefix("b/")
            item.source = item.target = bytes(ibex.absolute() / name)
        if not patch or not patch.apply():
            raise ToolError(
                f"{path.name} does not apply to Ibex {IBEX_REVISION[:8]}. Reinstall leaklab to "
                "get the version of pythondata-cpu-ibex that it pins."
            )
