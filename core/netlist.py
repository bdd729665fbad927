"""A design as AND, XOR and multiplexer gates and flip-flops, from Yosys."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab.core.sources import StagedSources
from leaklab.core.yosys import run_yosys

# GateKind in sim/native/specialiser.h
SOURCE, AND, XOR, MUX = range(4)

# Without ABC, which is slow here and would tangle the selects that let whole units fold away.
# Without FSM recoding, which would replace the RTL's registers by others.
_SCRIPT = """
read_slang -j 1 {flags} --top {top} {files}
synth -flatten -noabc -nofsm -top {top}
setattr -mod -unset keep_hierarchy
flatten
dfflegalize -cell $_DFFE_PN0P_ 01 -cell $_DFFE_PN1P_ 01
opt_clean
write_json netlist.json
"""


class Alias(NamedTuple):
    """One bit of a signal of the RTL."""

    name: str
    bit: int


@dataclass(frozen=True)
class Netlist:
    """Signals are literals: twice a gate's number, plus one if inverted. Gate 0 is false.

    It describes the design after reset: `rst_ni` is true, and flip-flops start at reset values.
    """

    gates: NDArray[np.uint32]
    """Rows of kind, a, b, select. Flip-flops' outputs and input ports are sources."""
    flip_flops: NDArray[np.uint32]
    """Rows of gate, data, enable, initial value."""
    ports: dict[str, NDArray[np.uint32]]

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {"gates": self.gates, "flip_flops": self.flip_flops, **self.ports}
        np.savez(path, **arrays)

    @staticmethod
    def load(path: Path) -> "Netlist":
        with np.load(path) as stored:
            arrays = dict(stored)
        return Netlist(arrays.pop("gates"), arrays.pop("flip_flops"), arrays)


def synthesise(
    sources: StagedSources, top: str, folder: Path
) -> tuple[Netlist, dict[int, list[Alias]]]:
    """Also returns the RTL's names for each flip-flop, by its gate."""
    script = _SCRIPT.format(flags=" ".join(sources.flags), top=top, files=" ".join(sources.files))
    run_yosys(script, folder)
    module = json.loads((folder / "netlist.json").read_text())["modules"][top]
    importer = _Importer(module)
    return importer.netlist(), importer.flip_flop_names()


class _Importer:
    def __init__(self, module: dict[str, Any]) -> None:
        self._module = module
        self._cells = [
            (cell["type"], {pin: bits[0] for pin, bits in cell["connections"].items()})
            for cell in module["cells"].values()
            if cell["type"] != "$scopeinfo"
        ]
        self._literals: dict[int | str, int] = {"0": 0, "1": 1, "x": 0}
        self._literals[module["ports"]["rst_ni"]["bits"][0]] = 1
        self._copies = {
            pins["Y"]: (pins["A"], int(kind == "$_NOT_"))
            for kind, pins in self._cells
            if kind in ("$_NOT_", "$_BUF_")
        }
        # An OR is an inverted AND, and inversions cost nothing.
        self._inverted = {pins["Y"] for kind, pins in self._cells if kind in ("$_OR_", "$_XNOR_")}
        self._count = 1

    def _literal(self, bit: int | str) -> int:
        if bit not in self._literals:
            if bit in self._copies:
                source, inverted = self._copies[bit]
                self._literals[bit] = self._literal(source) ^ inverted
            else:
                self._literals[bit] = 2 * self._count + (bit in self._inverted)
                self._count += 1
        return self._literals[bit]

    def netlist(self) -> Netlist:
        gates, flip_flops = {}, []
        for kind, pins in self._cells:
            at = {pin: self._literal(bit) for pin, bit in pins.items()}
            if kind == "$_AND_":
                gates[at["Y"] // 2] = (AND, at["A"], at["B"], 0)
            elif kind == "$_OR_":
                gates[at["Y"] // 2] = (AND, at["A"] ^ 1, at["B"] ^ 1, 0)
            elif kind in ("$_XOR_", "$_XNOR_"):
                gates[at["Y"] // 2] = (XOR, at["A"], at["B"], 0)
            elif kind == "$_MUX_":
                gates[at["Y"] // 2] = (MUX, at["A"], at["B"], at["S"])
            elif kind in ("$_DFFE_PN0P_", "$_DFFE_PN1P_") and at["R"] == 1:
                flip_flops.append((at["Q"] // 2, at["D"], at["E"], int(kind == "$_DFFE_PN1P_")))
            elif kind not in ("$_NOT_", "$_BUF_"):
                raise ValueError(f"Yosys left a cell that the sliced engine cannot run: {kind}")
        ports = {
            name: np.array([self._literal(bit) for bit in port["bits"]], np.uint32)
            for name, port in self._module["ports"].items()
        }
        rows = [gates.get(number, (SOURCE, 0, 0, 0)) for number in range(self._count)]
        return Netlist(np.array(rows, np.uint32), np.array(flip_flops, np.uint32), ports)

    def flip_flop_names(self) -> dict[int, list[Alias]]:
        names: dict[int, list[Alias]] = {pins["Q"]: [] for _, pins in self._cells if "Q" in pins}
        for name, net in self._module["netnames"].items():
            for place, bit in enumerate(net["bits"]):
                if bit in names and not net["hide_name"]:
                    names[bit].append(Alias(name, place))
        return {self._literal(bit) // 2: aliases for bit, aliases in names.items()}
