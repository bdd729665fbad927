"""A design as AND, XOR and multiplexer gates and flip-flops, from Yosys."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError
from leaklab.core.sources import StagedSources
from leaklab.core.yosys import run_yosys

# GateKind in sim/native/specialiser.h
SOURCE, AND, XOR, MUX = range(4)

LAB_PORTS = ("probes_o", "status_o", "pc_o", "computed_o")
"""What a simulation's top level adds to the design, for the engines."""

# Without ABC, which is slow here and would tangle the selects that let whole units fold away.
# Without FSM recoding, which would replace the RTL's registers by others.
_SCRIPT = """
read_slang -j 1 {flags} --top {top} {files}
synth -flatten -noabc -nofsm -top {top}
dfflegalize -cell $_DFFE_PN?P_ 01 -cell $_SDFFE_PP?P_ 01 -cell $_SDFFCE_PP?P_ 01 \
 -cell $_DFFE_PP_ 01 -cell $_DLATCH_P_ 01
opt_clean
write_json netlist.json
"""
_FLIP_FLOP = re.compile(r"\$_(DFFE|SDFFE|SDFFCE)_P(?:[NP]([01]))?P_")

Words = NDArray[np.uint32]


class Alias(NamedTuple):
    """One bit of a signal of the RTL."""

    name: str
    bit: int


@dataclass(frozen=True)
class Netlist:
    """Signals are literals: twice a gate's number, plus one if it is inverted. Gate 0 is false.

    It describes the design after one cycle of reset, which is not asserted again.
    """

    gates: Words
    """Rows of kind, a, b, select. Flip-flops' outputs and input ports are sources."""
    flip_flops: Words
    """Rows of gate, data, enable, initial value. A synchronous reset is part of both inputs."""
    ports: dict[str, Words]
    next_states: Words = field(default_factory=lambda: np.zeros(0, np.uint32))
    """Each flip-flop's input as it is built: an enable is a multiplexer, and a synchronous reset a
    gate beside that. Only glitches tell this from `data` and `enable`."""
    rtl: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(0, np.uint8), repr=False)
    """JSON for `net_names.py`: the literals of each of the `signals`, and each gate's `lines`."""

    def roots(self) -> Words:
        """Every net of the design leads to one of these."""
        ports = (bits for name, bits in self.ports.items() if name not in LAB_PORTS)
        return np.concatenate([self.next_states, 2 * self.flip_flops[:, 0], *ports])

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {f".{name}": getattr(self, name) for name in _TABLES}
        arrays |= self.ports
        np.savez(path, **arrays)

    @staticmethod
    def load(path: Path) -> "Netlist":
        with np.load(path) as stored:
            arrays = dict(stored)
        return Netlist(**{name: arrays.pop(f".{name}") for name in _TABLES}, ports=arrays)


_TABLES = [table.name for table in fields(Netlist) if table.name != "ports"]


def synthesise(
    sources: StagedSources, top: str, folder: Path
) -> tuple[Netlist, dict[int, list[Alias]]]:
    """Also returns the RTL's names for each flip-flop, by its gate."""
    script = _SCRIPT.format(flags=" ".join(sources.flags), top=top, files=" ".join(sources.files))
    run_yosys(script, folder)
    module = json.loads((folder / "netlist.json").read_text())["modules"][top]
    return imported(module, "clk_i", "rst_ni")


def imported(
    module: Mapping[str, Any], clock: str | None, reset: str | None
) -> tuple[Netlist, dict[int, list[Alias]]]:
    """The same from Yosys's JSON. A reset is active low if its name ends in `n` or `_ni`."""
    for port in (clock, reset):
        if port and len(module["ports"].get(port, {}).get("bits", ())) != 1:
            raise InputError(f"The top module has no port '{port}' of one bit. Name another.")
    idle = int(bool(reset and re.search(r"(n|_ni)$", reset, re.I)))
    importer = _Importer(module, clock, {reset: idle} if reset else {})
    netlist = importer.netlist()
    if reset:
        in_reset = _Importer(module, clock, {reset: 1 - idle}, is_resetting=True).netlist()
        netlist.flip_flops[:, 3] = _after_one_edge(in_reset)
    return netlist, importer.flip_flop_names()


def _after_one_edge(netlist: Netlist) -> list[int]:
    gates, state = netlist.gates.tolist(), dict(netlist.flip_flops[:, (0, 3)].tolist())

    @cache
    def value(literal: int) -> int:
        kind, a, b, select = gates[literal // 2]
        if kind == SOURCE:
            return int(state.get(literal // 2, 0)) ^ literal & 1
        if kind == MUX:
            return value(b if value(select) else a) ^ literal & 1
        return int((value(a) and value(b) if kind == AND else value(a) ^ value(b)) ^ literal & 1)

    rows = netlist.flip_flops.tolist()
    return [value(data if value(enable) else 2 * gate) for gate, data, enable, _ in rows]


class _Importer:
    def __init__(
        self,
        module: Mapping[str, Any],
        clock: str | None,
        tied: Mapping[str, int],
        *,
        is_resetting: bool = False,
    ) -> None:
        self._module, self._clock, self._is_resetting = module, clock, is_resetting
        self._cells = [
            (
                cell["type"],
                {pin: bits[0] for pin, bits in cell["connections"].items() if bits},
                cell["attributes"].get("src", ""),
            )
            for cell in module["cells"].values()
            if cell["type"] not in ("$scopeinfo", "$check", "$print")
        ]
        self._literals: dict[int | str, int] = {"0": 0, "1": 1, "x": 0, "z": 0}
        self._literals |= {module["ports"][port]["bits"][0]: level for port, level in tied.items()}
        self._copies = {
            pins["Y"]: (pins["A"], int(kind == "$_NOT_"))
            for kind, pins, _ in self._cells
            if kind in ("$_NOT_", "$_BUF_")
        }
        # An OR is an inverted AND, and inversions cost nothing.
        self._inverted = {
            pins["Y"] for kind, pins, _ in self._cells if kind in ("$_OR_", "$_XNOR_")
        }
        self._gates = [(SOURCE, 0, 0, 0)]
        self._lines: dict[int, str] = {}
        self._enables: dict[tuple[int, int], int] = {}

    def _literal(self, bit: int | str) -> int:
        if bit not in self._literals:
            if bit in self._copies:
                source, inverted = self._copies[bit]
                self._literals[bit] = self._literal(source) ^ inverted
            else:
                self._literals[bit] = self._add("", SOURCE) + (bit in self._inverted)
        return self._literals[bit]

    def _add(self, line: str, kind: int, a: int = 0, b: int = 0, select: int = 0) -> int:
        self._lines[len(self._gates)] = line
        self._gates.append((kind, a, b, select))
        return 2 * (len(self._gates) - 1)

    def netlist(self) -> Netlist:
        gates, stored = self._gates, []
        for kind, pins, line in self._cells:
            at = {pin: self._literal(bit) for pin, bit in pins.items()}
            if kind in ("$_NOT_", "$_BUF_"):
                continue
            if kind == "$_AND_":
                gates[at["Y"] // 2] = (AND, at["A"], at["B"], 0)
            elif kind == "$_OR_":
                gates[at["Y"] // 2] = (AND, at["A"] ^ 1, at["B"] ^ 1, 0)
            elif kind in ("$_XOR_", "$_XNOR_"):
                gates[at["Y"] // 2] = (XOR, at["A"], at["B"], 0)
            elif kind == "$_MUX_":
                gates[at["Y"] // 2] = (MUX, at["A"], at["B"], at["S"])
            elif match := _FLIP_FLOP.fullmatch(kind):
                stored.append((match, at, line, pins["Q"]))
            else:
                what = "a latch" if "LATCH" in kind else f"a cell {kind}"
                raise _unfit(what, line, "Use only gates and flip-flops.")
            self._lines[at.get("Y", at.get("Q", 0)) // 2] = line
        ports = {
            name: np.array([self._literal(bit) for bit in port["bits"]], np.uint32)
            for name, port in self._module["ports"].items()
        }
        clock, ones = ports[self._clock][0] if self._clock else None, self._initial_ones()
        rows = []
        for match, at, line, bit in stored:
            if at["C"] != clock:
                raise _unfit("another clock or edge", line, "Use one clock's rising edge.")
            rows.append(self._flip_flop(match[1], match[2], at, line, int(bit in ones)))
        table, rtl = np.array(rows, np.uint32).reshape(-1, 5), self._rtl()
        return Netlist(
            np.array(gates, np.uint32), table[:, :4].copy(), ports, table[:, 4].copy(), rtl
        )

    def _flip_flop(
        self, kind: str, reset_value: str | None, at: Mapping[str, int], line: str, initial: int
    ) -> tuple[int, ...]:
        """Its row, and then its next state."""
        output, data, enable, value = at["Q"], at["D"], at["E"], int(reset_value or 0)

        def unless_reset(net: int) -> int:
            return self._add(line, AND, net ^ value, at["R"] ^ 1) ^ value

        if kind == "DFFE" and reset_value:
            if at["R"] > 1 or (at["R"] == 0 and not self._is_resetting):
                remedy = "Drive it from the reset port alone, whose name ends in _n if active low."
                raise _unfit("an asynchronous reset that is not idle after reset", line, remedy)
            if at["R"] == 0:
                enable, initial = 0, value
        elif kind == "SDFFCE":
            data = unless_reset(data)
        built = data if enable == 1 else self._add(line, MUX, output, data, enable)
        if kind == "SDFFE":
            built, data = unless_reset(built), unless_reset(data)
            # One net for a whole register, since the engine skips idle flip-flops by their enable.
            if (enable, at["R"]) not in self._enables:
                self._enables[enable, at["R"]] = self._add(line, AND, enable ^ 1, at["R"] ^ 1) ^ 1
            enable = self._enables[enable, at["R"]]
        return output // 2, data, enable, initial, built

    def _initial_ones(self) -> set[int]:
        return {
            bit
            for net in self._module["netnames"].values()
            for bit, digit in zip(
                net["bits"], net["attributes"].get("init", "")[::-1], strict=False
            )
            if digit == "1"
        }

    def _rtl(self) -> NDArray[np.uint8]:
        signals = {
            name: [
                self._literal(bit) if bit in self._copies else self._literals.get(bit, 0)
                for bit in net["bits"]
            ]
            for name, net in self._module["netnames"].items()
            if not net["hide_name"]
        }
        lines = [self._lines.get(gate, "") for gate in range(len(self._gates))]
        return np.frombuffer(json.dumps({"signals": signals, "lines": lines}).encode(), np.uint8)

    def flip_flop_names(self) -> dict[int, list[Alias]]:
        names: dict[int, list[Alias]] = {pins["Q"]: [] for _, pins, _ in self._cells if "Q" in pins}
        for name, net in self._module["netnames"].items():
            for place, bit in enumerate(net["bits"]):
                if bit in names and not net["hide_name"]:
                    names[bit].append(Alias(name, place))
        return {self._literal(bit) // 2: aliases for bit, aliases in names.items()}


def _unfit(what: str, line: str, remedy: str) -> InputError:
    place = re.match(r"[^|]+?:\d+", line)
    where = f" at {place[0]}" if place else ""
    return InputError(f"The design has {what}{where}, which the lab cannot simulate. {remedy}")
