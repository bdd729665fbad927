"""A core with all its signals on a port, built once for each engine. Models choose among them."""

import json
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leaklab import _progress
from leaklab._batch import map_in_order
from leaklab._cache import cached, code_digest, digest, is_cached, package_path
from leaklab._errors import InputError, ToolError
from leaklab.core.configs import Core
from leaklab.core.flip_flops import with_every_flip_flop
from leaklab.core.netlist import Netlist, synthesise
from leaklab.core.signals import MEMORY_WORD, NETS, Group, Probe, Signals
from leaklab.core.verilate import tools_key, verilate
from leaklab.core.yosys import compile_yosys, yosys_version
from leaklab.sim.forcing import force_netlist, force_sources
from leaklab.sim.nets import FLAGS, LEVELS, stage_netlist, with_control_port, with_every_net_probed
from leaklab.sim.top_level import TOP, stage_simulation, top_level_key

_ONCE = "(once; Yosys's very first run takes minutes)"


@cache
def netlist_key(core: Core) -> str:
    importer = code_digest("core", "netlist.py", "flip_flops.py")
    return digest([core.rtl_key, top_level_key(core), yosys_version(), importer])


def probed_key(core: Core, probes: Sequence[Probe]) -> str:
    nets = code_digest("sim", "nets.py") if NETS in probes else ""
    return digest([netlist_key(core), _words_of(core, probes).tobytes(), nets])


@cache
def signals_of(core: Core) -> Signals:
    """Those of its description, and every other flip-flop of its netlist."""
    unnamed = json.loads((_synthesised(core) / "unnamed.json").read_text())
    added = [Probe(name, Group.PIPELINE, expression) for name, expression in unnamed]
    custom = core.isa.compute and core.isa.compute.custom
    state = filter(is_in_custom_unit, added) if custom and custom.is_stateful else ()
    return replace(
        core.signals,
        flip_flops=(*core.signals.flip_flops, *added),
        state=tuple(replace(probe, group=Group.REGISTERS) for probe in state),
    )


def is_in_custom_unit(probe: Probe) -> bool:
    return ".u_compute.u_custom." in probe.expression


def load_netlist(core: Core, probes: Sequence[Probe], *, forced: bool = False) -> Netlist:
    """With just these on its `probes_o` port. If `forced`, it takes declassified values."""
    netlist = Netlist.load(_synthesised(core) / "netlist.npz")
    chosen = netlist.ports["probes_o"].reshape(-1, 32)[_words_of(core, probes)]
    netlist = replace(netlist, ports=netlist.ports | {"probes_o": chosen.ravel()})
    netlist = with_every_net_probed(netlist) if NETS in probes else netlist
    return force_netlist(netlist) if forced else netlist


def nets_of(core: Core, chosen: Callable[[Probe], bool]) -> NDArray[np.uint32]:
    """32 for each chosen word of flip-flops."""
    words = _words_of(core, list(filter(chosen, signals_of(core).flip_flops)))
    return _probed_nets(core)[words].ravel()


@cache
def _probed_nets(core: Core) -> NDArray[np.uint32]:
    return Netlist.load(_synthesised(core) / "netlist.npz").ports["probes_o"].reshape(-1, 32)


def verilated(
    core: Core, probes: Sequence[Probe], *, forced: bool = False
) -> tuple[Path, NDArray[np.uint32]]:
    """A library, and the words of its `probes_o` port that are these probes.

    The RTL has no gates, so Verilator runs the netlist where those are observed.
    """
    netlist = load_netlist(core, probes, forced=forced) if NETS in probes else None

    def build_from(netlist: Netlist | None, entry: Path) -> None:
        step = f"Building the Verilator model of the {core.label} core (once)"
        with _progress.task(step), tempfile.TemporaryDirectory(dir=entry) as scratch:
            folder, testbench = Path(scratch), package_path("sim", "native", "testbench.cpp")
            if netlist:
                sources = stage_netlist(netlist, folder)
                verilate(sources, TOP, testbench, folder, entry / "model.so", FLAGS, LEVELS)
            else:
                sources = stage_simulation(core, signals_of(core), folder)
                if forced:  # which costs time in every cycle
                    force_sources(sources, core.signals.datapath, folder)
                verilate(sources, TOP, testbench, folder, entry / "model.so")

    def build(entry: Path) -> None:
        try:
            build_from(netlist, entry)
        except ToolError:
            if netlist or not (core.isa.compute and core.isa.compute.custom):
                raise
            # A unit may have what only Yosys takes, or an unpacked array, which no probe can shift.
            build_from(load_netlist(core, signals_of(core).probes, forced=forced), entry)

    key = [
        probed_key(core, probes) if netlist else netlist_key(core),
        tools_key(),
        code_digest("core", "verilate.py"),
        code_digest("sim", "native/testbench.cpp", "native/soc.h", "native/substitutions.h"),
        code_digest("sim", "forcing.py") if forced else "",
    ]
    library = cached("verilated", key, build) / "model.so"
    if netlist:
        return library, np.arange(len(netlist.ports["probes_o"]) // 32, dtype=np.uint32)
    return library, _words_of(core, probes)


def unsynthesised(cores: Iterable[Core]) -> list[Core]:
    distinct = {netlist_key(core): core for core in cores}
    return [core for key, core in distinct.items() if not is_cached("netlist", [key])]


def synthesise_side_by_side(cores: Sequence[Core], jobs: int) -> None:
    """Yosys uses one processor."""
    with _progress.task(f"Synthesising {len(cores)} cores {_ONCE}", len(cores)) as advance:
        compile_yosys()
        for _ in map_in_order(_synthesised, cores, jobs):
            advance(1)


def _synthesised(core: Core) -> Path:
    def build(entry: Path) -> None:
        step = f"Synthesising the {core.label} core {_ONCE}"
        with _progress.task(step), tempfile.TemporaryDirectory(dir=entry) as scratch:
            sources = stage_simulation(core, core.signals, Path(scratch))
            netlist, aliases = synthesise(sources, TOP, Path(scratch))
        netlist, unnamed = with_every_flip_flop(netlist, aliases, core.signals)
        netlist = with_control_port(netlist)
        netlist.save(entry / "netlist.npz")
        (entry / "unnamed.json").write_text(json.dumps(unnamed))

    return cached("netlist", [netlist_key(core)], build)


def _words_of(core: Core, probes: Sequence[Probe]) -> NDArray[np.uint32]:
    words = {probe.expression: word for word, probe in enumerate(signals_of(core).probes)}
    chosen = [probe for probe in probes if probe not in (MEMORY_WORD, NETS)]
    if missing := [probe.name for probe in chosen if probe.expression not in words]:
        raise InputError(f"The {core.name} core has no signal '{missing[0]}'. Describe it there.")
    return np.array([words[probe.expression] for probe in chosen], np.uint32)
