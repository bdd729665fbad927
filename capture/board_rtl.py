"""The RTL of the FPGA targets: a core, the board's SoC and the boot ROM."""

import struct
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from leaklab._cache import code_digest, package_path
from leaklab._errors import unknown_name
from leaklab.core.compute.table import Compute
from leaklab.core.configs import CORES, Core, Ibex
from leaklab.core.sources import StagedSources
from leaklab.kernels.compile.compiler import assemble, link_program
from leaklab.kernels.compile.elf import read_elf

TOP = "leaklab_fpga"

_ROM_WORDS = 128
_PACKAGE = """\
// SPDX-License-Identifier: Apache-2.0

// leaklab assembled this from its boot_loader.S.
package leaklab_boot_pkg;

  localparam logic [31:0] BootRom[{count}] = '{{
{words}
  }};

endpackage
"""


@cache
def board_files() -> dict[str, str]:
    """What a board adds to a core's sources, by relative path and in compile order."""
    rtl = sorted(package_path("core", "board").glob("*.sv"))
    files = {path.name: path.read_text() for path in rtl}
    return {
        f"board/{name}": text for name, text in ({"leaklab_boot_pkg.sv": _rom()} | files).items()
    }


def board_cores(names: str | Iterable[str] | None, compute: Compute | None = None) -> list[Core]:
    """By default, all that the board's SoC can hold."""
    cores = {name: core for name, core in CORES.items() if isinstance(core, Ibex)}
    chosen = dict.fromkeys([names] if isinstance(names, str) else names or cores)
    for name in chosen.keys() - cores.keys():
        raise unknown_name("core for a board", name, cores)
    return [cores[name].computing(compute) for name in chosen]


def design_key(core: Core) -> str:
    ours = code_digest("core", "board/*.sv"), code_digest("capture", "target/boot_loader.S")
    return " ".join((core.rtl_key, *ours))


def stage_design(core: Core, folder: Path) -> StagedSources:
    sources = core.sources.stage(folder)
    (folder / "board").mkdir()
    for name, text in board_files().items():
        (folder / name).write_text(text)
    return replace(sources, files=(*sources.files, *board_files()))


def render(template: str, **values: object) -> str:
    import jinja2

    environment = jinja2.Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    text = package_path("capture", "templates", f"{template}.j2").read_text()
    return environment.from_string(text).render(**values)


def _rom() -> str:
    with tempfile.TemporaryDirectory() as scratch:
        source = package_path("capture", "target", "boot_loader.S")
        code = assemble(source, Path(scratch, "boot.o"))
        elf = link_program([code], Path(scratch, "boot.elf"), "-Wl,-Ttext=0,--entry=0x80")
        content = read_elf(elf).sections[".text"].content
    words = struct.unpack(f"<{_ROM_WORDS}I", content.ljust(4 * _ROM_WORDS, b"\0"))
    rows = (words[start : start + 4] for start in range(0, _ROM_WORDS, 4))
    lines = ("    " + ", ".join(f"32'h{word:08x}" for word in row) for row in rows)
    return _PACKAGE.format(count=_ROM_WORDS, words=",\n".join(lines))
