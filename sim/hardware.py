"""A probed core, built for each engine and cached."""

import re
import tempfile
from functools import cache
from pathlib import Path

from leaklab import _progress
from leaklab._cache import cached, code_digest, digest, package_path
from leaklab.core.configs import Core
from leaklab.core.netlist import Netlist, synthesise
from leaklab.core.sources import sources_key
from leaklab.core.verilate import tools_key, verilate
from leaklab.core.yosys import yosys_version
from leaklab.sim.nets import FLAGS, LEVELS, stage_netlist, with_every_net_probed
from leaklab.sim.probes import TOP, LeakageModel, stage_simulation, top_level_key

# The SoC's own registers: bus handshakes, the fetched word and the pins.
_OUTSIDE_THE_CORE = re.compile(r"u_soc\.\w+_q")


@cache
def netlist_key(core: Core, model: LeakageModel) -> str:
    importer = code_digest("core", "netlist.py")
    return digest([sources_key(core), top_level_key(core, model), yosys_version(), importer])


def load_netlist(core: Core, model: LeakageModel) -> Netlist:
    def build(entry: Path) -> None:
        step = f"Synthesising the {core.name} core (once; Yosys's very first run takes minutes)"
        with _progress.task(step), tempfile.TemporaryDirectory(dir=entry) as scratch:
            sources = stage_simulation(core, model, Path(scratch))
            netlist, names = synthesise(sources, TOP, Path(scratch))
        if not model.counts_values:
            _require_every_flip_flop(netlist, names, model)
        netlist.save(entry / "netlist.npz")

    netlist = Netlist.load(cached("netlist", [netlist_key(core, model)], build) / "netlist.npz")
    return with_every_net_probed(netlist) if model.every_net else netlist


def verilated_library(core: Core, model: LeakageModel) -> Path:
    def build(entry: Path) -> None:
        step = f"Building the Verilator model of the {core.name} core (once)"
        with _progress.task(step), tempfile.TemporaryDirectory(dir=entry) as scratch:
            folder, testbench = Path(scratch), package_path("sim", "native", "testbench.cpp")
            if model.every_net:
                sources = stage_netlist(load_netlist(core, model), folder)
                verilate(sources, TOP, testbench, folder, entry / "model.so", FLAGS, LEVELS)
            else:
                sources = stage_simulation(core, model, folder)
                verilate(sources, TOP, testbench, folder, entry / "model.so")

    key = [
        sources_key(core),
        top_level_key(core, model),
        tools_key(),
        code_digest("core", "verilate.py"),
        code_digest("sim", "native/testbench.cpp", "native/soc.h"),
    ]
    if model.every_net:
        key += [netlist_key(core, model), code_digest("sim", "nets.py")]
    return cached("verilated", key, build) / "model.so"


def _require_every_flip_flop(
    netlist: Netlist, names: dict[int, list[str]], model: LeakageModel
) -> None:
    """A flip-flop that no probe covers would leak unseen."""
    probed = set((netlist.ports["probes_o"] // 2).tolist())
    missed = {
        max(aliases, key=len, default="(unnamed)")
        for gate, aliases in names.items()
        if gate not in probed and not any(map(_OUTSIDE_THE_CORE.fullmatch, aliases))
    }
    if missed:
        raise ValueError(f"The {model.name} model misses flip-flops: {', '.join(sorted(missed))}")
