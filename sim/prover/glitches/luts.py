"""A SoC as Yosys maps it to an Artix-7's LUTs, over the flip-flops of the simulated netlist.

The mapping moves no flip-flop, so one history serves both netlists.
"""

import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from leaklab import _progress
from leaklab._cache import cached
from leaklab._errors import ToolError
from leaklab.core.configs import Core
from leaklab.core.memory_map import memory_map
from leaklab.core.net_names import NetNames
from leaklab.core.netlist import SOURCE, Alias, Netlist
from leaklab.core.yosys import run_yosys
from leaklab.sim.hardware import netlist_key
from leaklab.sim.prover.glitches.cells import INPUTS, Cells, soc_netlist

# As for `area`, but state machines keep their codes and memories stay flip-flops. The mapper drops
# the names of nets, so they are read just before it. Without its first flag, slang would flatten
# the modules that are marked to be kept.
_SYNTHESIS = "synth_xilinx -family xc7 -flatten -noiopad -noclkbuf -nosrl -nolutram -nobram"
_FLATTEN = "setattr -mod -unset keep_hierarchy; setattr -unset keep_hierarchy; flatten"
_SCRIPT = f"""
read_slang --best-effort-hierarchy -j 1 {{flags}} --top {{top}} {{files}}
setattr -set fsm_encoding "none" w:*
{_SYNTHESIS} -top {{top}} -run :map_luts
design -push-copy
{_FLATTEN}
json -o named.json {{top}}
design -pop
{_SYNTHESIS} -top {{top}} -run map_luts:
{_FLATTEN}
opt_merge
opt_clean
json -o mapped.json {{top}}
"""
_DSP_STAGES = ("A", "B", "C", "D", "M", "P", "AD", "INMODE", "OPMODE", "ALUMODE", "CARRYIN")

_Bit = int | str
_Cell = Mapping[str, Any]


def lut_cells(core: Core) -> Cells:
    return MappedDesign(mapped_module(core), soc_netlist(core)).cells()


def mapped_module(core: Core) -> Any:
    """Of the wrapper alone: the lab's probes would pin nets that the mapper may merge."""

    def build(entry: Path) -> None:
        step = f"Mapping the {core.name} core to LUTs (once)"
        with _progress.task(step), tempfile.TemporaryDirectory(dir=entry) as scratch:
            sources, parameters = (
                core.sources.stage(Path(scratch)),
                core.parameters | memory_map(core),
            )
            flags = [*sources.flags, *(f"-G {name}={value}" for name, value in parameters.items())]
            texts = {"flags": " ".join(flags), "files": " ".join(sources.files)}
            run_yosys(_SCRIPT.format(top=core.wrapper, **texts), Path(scratch))
            named, mapped = (
                json.loads((Path(scratch) / f"{name}.json").read_text())["modules"][core.wrapper]
                for name in ("named", "mapped")
            )
        (entry / "module.json").write_text(json.dumps(mapped | {"aliases": _aliases(named)}))

    folder = cached("luts", [netlist_key(core), _SCRIPT], build)
    return json.loads((folder / "module.json").read_text())


def _aliases(module: Mapping[str, Any]) -> dict[str, list[Alias]]:
    """The RTL's names for each flip-flop, by the name of its cell."""
    names = defaultdict(list)
    for name, net in module["netnames"].items():
        for place, bit in enumerate(() if net["hide_name"] else net["bits"]):
            names[bit].append(Alias(f"u_soc.{name}", place))
    pins = {name: cell["connections"] for name, cell in module["cells"].items()}
    return {name: names[own["Q"][0]] for name, own in pins.items() if "Q" in own}


class MappedDesign:
    """Its cells are numbered after the gates of the netlist, whose sources they read."""

    def __init__(self, module: Mapping[str, Any], netlist: Netlist) -> None:
        self._module, self._netlist = module, netlist
        self._rows = [[0] * (INPUTS + 3) for _ in netlist.gates]
        self._lines: dict[int, str] = {}
        self._literals: dict[_Bit, int] = {"0": 0, "1": 1, "x": 0}
        self.next_states: list[tuple[int, int]] = []
        """For each flip-flop: the netlist's literal for it, and the net at its input."""
        cells = [cell for cell in module["cells"].values() if cell["type"] != "$scopeinfo"]
        is_source = (netlist.gates[:, 0] == SOURCE).tolist()
        self._signals = {
            name: [literal * is_source[literal // 2] for literal in literals]
            for name, literals in NetNames.of(netlist).signals.items()
        }
        self._join_sources()
        for cell in cells:
            self._line = cell["attributes"].get("src", "")
            self._add(cell)

    def cells(self) -> Cells:
        roots = [self._net(bit) for port in self._module["ports"].values() for bit in port["bits"]]
        roots += [net for pair in self.next_states for net in pair]
        signals = self._signals | {
            name: [self._literals.get(bit, 0) for bit in net["bits"]]
            for name, net in self._module["netnames"].items()
            if not net["hide_name"]
        }
        edges = [(net, gate) for gate, row in enumerate(self._rows) for net in row[1 : 1 + row[0]]]
        edges += [(net // 2, output // 2) for output, net in self.next_states]
        gates, _, _, initial = self._netlist.flip_flops.T
        return Cells(
            np.array(self._rows, np.uint32),
            np.array(roots, np.uint32) // 2,
            gates[initial == 1],
            NetNames(signals, self._lines, edges),
        )

    def _join_sources(self) -> None:
        """A flip-flop is known by any of its names in the RTL."""
        for name, port in self._module["ports"].items():
            if port["direction"] == "input" and name in self._netlist.ports:
                self._literals |= zip(port["bits"], self._netlist.ports[name].tolist(), strict=True)
        for name, cell in self._module["cells"].items():
            for output in cell["connections"].get("Q", ()):
                aliases = self._module["aliases"].get(name, ())
                known = (self._signals.get(signal, [])[bit : bit + 1] for signal, bit in aliases)
                if not (literal := max(chain(*known), default=0)):
                    raise ToolError(
                        f"The mapping to LUTs has a flip-flop, {min(aliases, default=name)}, that "
                        "the simulated netlist lacks. Prove this core without --netlist."
                    )
                self._literals[output] = literal

    def _net(self, bit: _Bit) -> int:
        if bit not in self._literals:
            self._literals[bit] = self._new_net()
        return self._literals[bit]

    def _new_net(self) -> int:
        self._rows.append([0] * (INPUTS + 3))
        return 2 * len(self._rows) - 2

    def _lut(self, table: int, inputs: Sequence[int], output: int | None = None) -> int:
        output = self._new_net() if output is None else output
        inverted = sum((literal & 1) << place for place, literal in enumerate(inputs))
        if inverted:
            table = sum((table >> (row ^ inverted) & 1) << row for row in range(1 << len(inputs)))
        nets = [literal // 2 for literal in inputs] + [0] * (INPUTS - len(inputs))
        self._rows[output // 2] = [len(inputs), *nets, table & 0xFFFFFFFF, table >> 32]
        self._lines[output // 2] = self._line
        return output

    def _gate(self, rule: Callable[..., int], *inputs: int, output: int | None = None) -> int:
        places = range(len(inputs))
        rows = (rule(*(row >> at & 1 for at in places)) << row for row in range(1 << len(inputs)))
        return self._lut(sum(rows), inputs, output)

    def _add(self, cell: _Cell) -> None:
        kind = cell["type"]
        pins = {pin: list(map(self._net, bits)) for pin, bits in cell["connections"].items()}
        at = {pin: nets[0] for pin, nets in pins.items() if nets}
        if kind.startswith("LUT"):
            inputs = [at[f"I{place}"] for place in range(int(kind[3]))]
            self._lut(int(cell["parameters"]["INIT"].replace("x", "0"), 2), inputs, at["O"])
        elif kind == "INV":
            self._lut(0b01, [at["I"]], at["O"])
        elif kind in ("MUXF7", "MUXF8"):
            self._gate(_chosen, at["S"], at["I0"], at["I1"], output=at["O"])
        elif kind == "CARRY4":
            carry = self._gate(int.__or__, at["CI"], at["CYINIT"])
            for select, other, total, out in zip(
                *map(pins.get, ("S", "DI", "O", "CO")), strict=True
            ):
                self._gate(int.__xor__, select, carry, output=total)
                carry = self._gate(_chosen, select, other, carry, output=out)
        elif kind in ("FDCE", "FDPE", "FDRE", "FDSE"):
            state = self._gate(_chosen, at["CE"], at["Q"], at["D"])
            state = self._gate(int.__and__, state, at.get("R", 0) ^ 1)
            self.next_states.append((at["Q"], self._gate(int.__or__, state, at.get("S", 0))))
        elif kind == "DSP48E1" and not any(
            "1" in cell["parameters"].get(f"{stage}REG", "0") for stage in _DSP_STAGES
        ):
            self._add_opaque(pins, cell["port_directions"])
        else:
            raise ToolError(
                f"The mapping to LUTs has a {kind}, whose glitches the lab does not know. Prove "
                "this core without --netlist."
            )

    def _add_opaque(self, pins: Mapping[str, list[int]], directions: Mapping[str, str]) -> None:
        """Each of its outputs is never steady, and shows all its inputs."""
        everything = self._new_net()
        self._rows[everything // 2][-2] = 1
        for net in {net for pin in pins if directions[pin] == "input" for net in pins[pin]}:
            everything = self._gate(int.__xor__, everything, net)
        for net in (net for pin in pins if directions[pin] == "output" for net in pins[pin]):
            self._lut(0b10, [everything], net)


def _chosen(select: int, if_low: int, if_high: int) -> int:
    return if_high if select else if_low
