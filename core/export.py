"""A core's sources as a folder that needs nothing of the lab."""

import re
import tempfile
from pathlib import Path

from leaklab.core.configs import Core, Registers
from leaklab.core.ibex.sources import IBEX_FOLDER, IBEX_REVISION

TOP = "leaklab_core"
FILE_LIST = "files.f"

# The Apache licence asks for this in each file that differs from the original.
_CHANGED = b"// Changed by leaklab, which adds the hooks of its extension. See ../hooks.patch.\n"

_NOTICE = """\
Everything here is under the Apache License, Version 2.0: see LICENSE.

The folder ibex/ holds part of Ibex, at revision {revision}.
Each file that was changed says so in its first line. The rest comes from leaklab.
Ibex's own notice follows.

"""

_README = """\
# The {core.label} core: {core.description}

`{top}` is the bare core, and its parameters default to this variant. `leaklab_soc` adds the
RAM buffers and the trigger pin that the lab simulates.

`{file_list}` lists the sources in order, with the macros and the include path that they need. Its
paths are relative to this folder:

    verilator --lint-only -Wno-fatal -f {file_list} --top-module {top}
    yosys -p 'read_slang --best-effort-hierarchy -f {file_list} --top {top}; synth_xilinx -flatten'

Hold `rst_ni` low over a rising clock edge. Execution starts at `boot_addr_i` + 0x80.
Define `LEAKLAB_ASSERTIONS` to check the extension's guarantees in simulation.
"""

_COMPUTE = """
## The compute extension

It is in `compute/`, and the macros in `{file_list}` turn it on. Compile for it with
`-march={march} -DLEAKLAB_EXT`, and include `software/ext.h`.
"""

_MARKS = """
## What synthesis must keep

The gates of this core change no result, so an optimiser would remove them. `ise_gate` and
`ise_one_hot_mux` are marked `keep_hierarchy` and `dont_touch`, and the flip-flops that open them
`dont_touch`. Do not retime, and flatten those modules only after the last optimisation.
Yosys honours the marks only if `read_slang` has `--best-effort-hierarchy`. They are written for
Vivado too, which has not been tried. Give any other tool its own equivalent.
"""

_FLUSH = """
## What the RAM must do

Connect `data_flush_o`. At an edge before which one of its two bits is high, the RAM must clear its
read buffer or its write buffer, as `leaklab_soc` does. Otherwise shares still meet there.
"""


def exported_files(core: Core) -> dict[str, bytes]:
    """Contents by relative path."""
    with tempfile.TemporaryDirectory() as scratch:
        sources = core.sources.stage(Path(scratch))
        paths = sorted(path for path in Path(scratch).rglob("*") if path.is_file())
        files = {path.relative_to(scratch).as_posix(): path.read_bytes() for path in paths}

    for name in sources.files:
        if name.startswith("leaklab/"):
            files[name] = default_to(core, files[name])
        elif name.startswith("ibex/") and files[name] != core.sources.files[name].read_bytes():
            files[name] = _CHANGED + files[name]
    files |= {name: patch.read_bytes() for name, patch in core.sources.patches.items()}

    options = [{"-D": "+define+", "-I": "+incdir+"}[flag[:2]] + flag[2:] for flag in sources.flags]
    readme = _README.format(core=core, top=TOP, file_list=FILE_LIST)
    if core.isa.compute:
        readme += _COMPUTE.format(file_list=FILE_LIST, march=core.isa.base + core.isa.suffix)
    if core.registers is Registers.ISOLATED:
        readme += _MARKS
    if core.has_fence:
        readme += _FLUSH
    return files | {
        FILE_LIST: "".join(f"{line}\n" for line in (*options, *sources.files)).encode(),
        "README.md": readme.encode(),
        "LICENSE": (IBEX_FOLDER / "LICENSE").read_bytes(),
        "NOTICE": _NOTICE.format(revision=IBEX_REVISION).encode()
        + (IBEX_FOLDER / "NOTICE").read_bytes(),
    }


def default_to(core: Core, source: bytes) -> bytes:
    """Otherwise an instance that sets no parameter would be the unprotected core."""
    default = rb"(parameter ise_variant_t Variant +=) IseNone"
    return re.sub(default, rb"\1 " + core.parameters["Variant"].encode(), source)
