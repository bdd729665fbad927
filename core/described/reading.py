"""Has Yosys read a described core in the lab's SoC, down to word-wide cells."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leaklab._cache import package_path
from leaklab._native import STATUS_FIELDS
from leaklab.core.configs import Core
from leaklab.core.described.description import Description, signals_named
from leaklab.core.yosys import try_yosys

TOP = "leaklab_described_soc"
WRAPPER = "u_wrapper."

Bit = int | str
"""A net's number, or a constant."""
Module = dict[str, Any]
"""As `write_json` gives it."""

_TAP_BITS = 256
_SOC = "leaklab_soc.sv"

# Where the RTL leaves a value open, with x or with no driver, `opt -full` chooses as in any
# synthesis. After it, no cell is left whose result two simulators could differ on.
# -nordff keeps each flip-flop of a memory in its place.
_SCRIPT = f"""
read_slang -j 1 --ignore-assertions --ignore-timing --allow-use-before-declare {{flags}} \
  --top {TOP} {{files}}
setattr -set declared 1 t:$*dff* t:$*latch* %u %co:+[Q] w:* %i
{{keep}}
synth -nofsm -noalumacc -noshare -nordff -top {TOP} -run :fine
opt -fast -full; memory_map; bmuxmap; demuxmap; opt -full
pmuxtree; bwmuxmap; chtype -map $shiftx $shift; setundef -zero -undriven; dffunmap; opt_clean
check -assert
write_json words.json
"""
# Or a multiplexer, such as a read port's last, would vanish into the flip-flops that it feeds.
_KEEP_WIDE_SIGNALS = f"opt_expr; opt_clean; setattr -set keep 1 w:{WRAPPER}* s:32:1000000 %i"


def read_design(
    description: Description, core: Core, folder: Path
) -> tuple[Module, dict[str, list[Bit]]]:
    """Also gives the nets of each signal named."""
    import jinja2

    taps = {key: WRAPPER + signal for key, signal in signals_named(description.table)}
    taps |= {"read buffer": "read_buffer_q", "write buffer": "write_buffer_q"}
    template = package_path("core", "described", "soc.sv.j2").read_text()
    text = (
        jinja2.Environment(trim_blocks=True)
        .from_string(template)
        .render(
            core=core,
            module=description.module,
            index_bits=STATUS_FIELDS["ram_index"][1],
            taps=taps.values(),
            tap_bits=_TAP_BITS,
        )
    )
    (folder / _SOC).write_text(text)
    sources = description.sources.stage(folder)
    script = _SCRIPT.format(
        flags=" ".join(sources.flags),
        files=" ".join((*sources.files, _SOC)),
        keep="" if description.table.wires else _KEEP_WIDE_SIGNALS,
    )
    if log := try_yosys(script, folder):
        raise description.error(_explained(log, text, taps))
    module: Module = json.loads((folder / "words.json").read_text())["modules"][TOP]
    return module, {key: module["ports"].pop(f"tap{n}")["bits"] for n, key in enumerate(taps)}


def _explained(log: str, soc: str, taps: Mapping[str, str]) -> str:
    if loop := re.search(r"found logic loop.*?wire \\(\S+)", log, re.DOTALL):
        return f"the core has a combinational loop, through {loop[1].removeprefix(WRAPPER)}."
    if not (errors := re.findall(r"^(\S+?):(\d+): ERROR: (.*)", log, re.MULTILINE)):
        said = re.search(r"(multiple conflicting.*)", log) or re.search(r"ERROR: (.*)", log)
        return f"Yosys cannot read this core: {said[1] if said else log.strip()[-300:]}"
    file, line, message = min(errors, key=lambda error: error[0] == _SOC)
    if file != _SOC:
        remedy = " Add its file to 'sources'." if message.startswith("unknown module") else ""
        return f"{file}:{line}: {message}.{remedy}"
    if tap := re.search(r"assign tap(\d+)", soc.splitlines()[int(line) - 1]):
        key, signal = list(taps.items())[int(tap[1])]
        return f"'{key}' names {signal.removeprefix(WRAPPER)}: {message}. Correct the name."
    return (
        f"the wrapper does not fit the lab: {message}. `leaklab new --core` writes one that does."
    )
