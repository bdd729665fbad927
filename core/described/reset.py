"""Works out the state that a reset leaves, so that every trace can start from it at once.

A flip-flop powers up at its initial value, or else at zero. Then the reset is held for a while.
"""

import json
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path

import numpy as np

from leaklab._native import Specialiser
from leaklab.core.described.clocking import Design
from leaklab.core.described.reading import TOP, Bit, Module
from leaklab.core.netlist import imported
from leaklab.core.yosys import run_yosys

RESET_CYCLES = 32

_SCRIPT = """
read_json in_reset.json
opt -fast -nosdff; techmap
dfflegalize -cell $_DFFE_PN?P_ 01
opt_clean
write_json gates.json
"""


def start_after_reset(design: Design, folder: Path) -> None:
    """Afterwards `rst_ni` does nothing but restore that state, in every flip-flop."""
    module, state = design.module, dict[Bit, str]()
    for net in module["netnames"].values():
        state.update(zip(net["bits"], net["attributes"].pop("init", "")[::-1], strict=False))
    in_reset, clocked = deepcopy(module), list[Bit]()
    for cell in in_reset["cells"].values():
        pins = cell["connections"]
        if "ARST" in pins:
            pins["D"] = list(cell["parameters"]["ARST_VALUE"][::-1].replace("x", "0"))
            state.update(zip(pins["Q"], pins["D"], strict=True))
        elif "Q" in pins:
            clocked += pins["Q"]
    if clocked:
        _restoring(in_reset, design, state, level="0")
        state.update(zip(clocked, _after_a_while(in_reset, clocked, folder), strict=True))
    _restoring(module, design, state, level="1")


def _restoring(module: Module, design: Design, state: Mapping[Bit, str], level: str) -> None:
    """Whatever else read the reset now reads that level."""
    for cell in module["cells"].values():
        pins = cell["connections"]
        for bits in pins.values():
            bits[:] = (level if bit == design.reset else bit for bit in bits)
        if "Q" in pins:
            value = "".join("1" if state.get(bit) == "1" else "0" for bit in reversed(pins["Q"]))
            polarities = {"CLK_POLARITY": "1", "ARST_POLARITY": "0"}
            cell.clear()
            cell["type"] = "$adff"
            cell["parameters"] = {"WIDTH": len(value), "ARST_VALUE": value, **polarities}
            cell["connections"] = {"CLK": [design.clock], "ARST": [design.reset]}
            cell["connections"] |= {"D": pins["D"], "Q": pins["Q"]}


def _after_a_while(module: Module, watched: list[Bit], folder: Path) -> list[str]:
    inputs = {name: port for name, port in module["ports"].items() if port["direction"] == "input"}
    module |= {"ports": inputs | {"state_o": {"direction": "output", "bits": watched}}}
    module["netnames"] = {}
    (folder / "in_reset.json").write_text(json.dumps({"modules": {TOP: module}}))
    run_yosys(_SCRIPT, folder)
    gates = json.loads((folder / "gates.json").read_text())["modules"][TOP]
    netlist, _ = imported(gates, "clk_i", "rst_ni")
    nothing, weights = np.zeros(0, np.uint32), np.ones(2, np.uint32)
    flip_flops = netlist.flip_flops.reshape(-1, 4)
    simulator = Specialiser(netlist.gates, flip_flops, nothing, weights, 0)
    for _ in range(RESET_CYCLES):
        simulator.clock_edge()
    return [str(bit) for bit in simulator.read(netlist.ports["state_o"]).ravel()]
