"""Lets the engines replace what a core's `Datapath` nets carry, for declassified values."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from leaklab._errors import ToolError
from leaklab.core.netlist import MUX, Netlist
from leaklab.core.signals import NO_NET, Datapath
from leaklab.core.sources import StagedSources
from leaklab.sim.top_level import TOP


def force_netlist(netlist: Netlist) -> Netlist:
    """Each net's gate moves to the end, and a multiplexer takes its place."""
    exists = netlist.ports["computed_o"] > 1
    nets = netlist.ports["computed_o"][exists]
    moved, inverted = 2 * np.arange(len(nets), dtype=np.uint32) + 2 * len(netlist.gates), nets & 1
    gates = np.concatenate([netlist.gates, netlist.gates[nets // 2]])
    forced, forcing = (
        netlist.ports["forced_i"][exists] ^ inverted,
        netlist.ports["forcing_i"].repeat(32),
    )
    gates[nets // 2] = np.column_stack([np.full(len(nets), MUX), moved, forced, forcing[exists]])
    return replace(netlist, gates=gates)


def force_sources(sources: StagedSources, datapath: Datapath, folder: Path) -> None:
    """Verilator's own `force` keeps a value past its `release`."""
    texts = {name: (folder / name).read_text("utf-8") for name in sources.files}
    for number, (module, expression) in enumerate(datapath):
        if expression == NO_NET:
            continue
        net = expression.rpartition(".")[2]
        file = next(name for name in texts if re.search(rf"^module {module}\b", texts[name], re.M))
        text, drivers = re.subn(rf"(_o\s*\(){net}\)", rf"\1{net}_unforced)", texts[file])
        if not drivers:
            raise ToolError(
                f"No output port drives {net} in {module}. Correct the core's description."
            )
        forced = f"{TOP}.forcing_i[{number}] ? {TOP}.forced_i[{32 * number}+:32]"
        lines = f"logic [31:0] {net}_unforced;\nassign {net} = {forced} : {net}_unforced;\n"
        texts[file] = text.replace("endmodule", f"{lines}endmodule", 1)
        (folder / file).write_text(texts[file], "utf-8")
