"""Ibex from its pinned package, and our RTL around it."""

from dataclasses import replace
from pathlib import Path

import pythondata_cpu_ibex

from leaklab._cache import package_path
from leaklab.core.sources import Sources

IBEX_REVISION: str = pythondata_cpu_ibex.data_git_hash
IBEX_FOLDER = Path(pythondata_cpu_ibex.data_location)

_MODULES = (
    *("pkg", "alu", "compressed_decoder", "controller", "core", "counter", "cs_registers", "csr"),
    *("decoder", "ex_block", "fetch_fifo", "id_stage", "if_stage", "load_store_unit"),
    *("multdiv_fast", "prefetch_buffer", "register_file_ff", "wb_stage"),
)
_HEADERS = (
    "vendor/lowrisc_ip/dv/sv/dv_utils/dv_fcov_macros.svh",
    "vendor/lowrisc_ip/ip/prim/rtl/prim_assert.sv",
    "vendor/lowrisc_ip/ip/prim/rtl/prim_assert_dummy_macros.svh",
    "vendor/lowrisc_ip/ip/prim/rtl/prim_assert_sec_cm.svh",
    "vendor/lowrisc_ip/ip/prim/rtl/prim_flop_macros.sv",
)
_OURS = sorted(
    [*package_path("core", "ibex_ise").glob("*.sv"), *package_path("core", "rtl").glob("*.sv")],
    key=lambda path: (not path.stem.endswith("_pkg"), path.name),
)

UNMODIFIED = Sources(
    files={f"ibex/rtl/ibex_{name}.sv": IBEX_FOLDER / f"rtl/ibex_{name}.sv" for name in _MODULES}
    | {f"leaklab/{path.name}": path for path in _OURS},
    headers={f"ibex/include/{Path(name).name}": IBEX_FOLDER / name for name in _HEADERS},
    flags=("-DSYNTHESIS", "-Iibex/include"),
)
WITH_HOOKS = replace(
    UNMODIFIED,
    flags=(*UNMODIFIED.flags, "-DLEAKLAB_ISE_HOOKS"),
    patches={"ibex/hooks.patch": package_path("core", "ibex_ise", "patches", "hooks.patch")},
)
