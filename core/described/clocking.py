"""Puts every flip-flop of a described core on the one clock, or refuses the core."""

import itertools
from collections.abc import Iterator
from typing import Any

from leaklab.core.described.description import Description
from leaklab.core.described.reading import WRAPPER, Bit, Module

Cell = dict[str, Any]

_ONE_CLOCK = "The lab needs one clock, on its rising edge, through gates of a latch and an AND."


class Design:
    """A module of word-wide cells, to be changed."""

    def __init__(self, module: Module, description: Description) -> None:
        self.module, self.cells, self._description = module, module["cells"], description
        self.clock, self.reset = (module["ports"][name]["bits"][0] for name in ("clk_i", "rst_ni"))
        self.names: dict[Bit, tuple[str, int]] = {}
        """For each net, a signal and its bit there. For a register, the one that declares it."""
        for name, net in sorted(module["netnames"].items(), key=_best_last):
            if not net["hide_name"]:
                self.names |= {bit: (name, place) for place, bit in enumerate(net["bits"])}
        self.drivers = {bit: cell for cell in self.cells.values() for bit in _outputs(cell)}
        used = (bit for net in module["netnames"].values() for bit in net["bits"])
        self._numbers = itertools.count(max(bit for bit in used if isinstance(bit, int)) + 1)

    def fresh(self, width: int) -> list[Bit]:
        return [next(self._numbers) for _ in range(width)]

    def add(self, kind: str, parameters: dict[str, Any], **connections: list[Bit]) -> None:
        cell = {"type": kind, "parameters": parameters, "connections": connections}
        self.cells[f"$leaklab${next(self._numbers)}"] = cell

    def refusal(self, cell: Cell, problem: str) -> Exception:
        named = (self.names[bit][0] for bit in _outputs(cell) if bit in self.names)
        name = next(named, "a signal").removeprefix(WRAPPER)
        place = cell.get("attributes", {}).get("src", "").partition("|")[0].rpartition(":")
        at = f" at {place[0]}:{place[2].partition('.')[0]}" if place[0] else ""
        return self._description.error(f"{name}{at} {problem}")


def _best_last(item: tuple[str, dict[str, Any]]) -> tuple[bool, bool, int, str]:
    name, net = item
    is_word_of_memory = name.endswith("]")
    return "declared" in net["attributes"], is_word_of_memory, name.count("."), name


def _outputs(cell: Cell) -> list[Bit]:
    return [bit for pin in ("Y", "Q") for bit in cell["connections"].get(pin, ())]


def _is_set(cell: Cell, parameter: str) -> bool:
    return bool(int(cell["parameters"][parameter], 2))


def with_one_clock(design: Design) -> list[Bit]:
    """Clock gates become enables. Returns the outputs of all flip-flops."""
    for cell in design.cells.values():
        if not cell["type"].startswith("$"):
            raise design.refusal(cell, f"comes from {cell['type']}, a black box. Add its source.")
    stored = [cell for cell in design.cells.values() if "Q" in cell["connections"]]
    enables = [list(_enables(design, cell)) for cell in stored]
    # A gate's latch becomes a flip-flop too, so that what it holds is still observed.
    for cell, gates in zip(stored, enables, strict=True):
        pins = cell["connections"]
        for enable in gates:
            chosen = design.fresh(len(pins["Q"]))
            design.add(
                "$mux", {"WIDTH": len(chosen)}, A=[*pins["Q"]], B=pins["D"], S=[enable], Y=chosen
            )
            pins["D"] = chosen
    return [bit for cell in stored for bit in cell["connections"]["Q"]]


def _enables(design: Design, cell: Cell) -> Iterator[Bit]:
    """Of the gates that its clock goes through."""
    pins = cell["connections"]
    if cell["type"] == "$dlatch" and _is_in_a_gate(design, cell):
        yield from _gates(design, cell, _source(design, pins["EN"][0])[0])
        return
    if "latch" in cell["type"]:
        remedy = "Use flip-flops, or assign it on every path."
        raise design.refusal(cell, f"is a latch, and not that of a clock gate. {remedy}")
    is_plain = cell["type"] == "$dff"
    if cell["type"] == "$adff":
        is_plain = _source(design, pins["ARST"][0]) == (
            design.reset,
            _is_set(cell, "ARST_POLARITY"),
        )
    if not is_plain:
        remedy = "Reset it from rst_ni itself, to a constant."
        raise design.refusal(cell, f"is set asynchronously by something else. {remedy}")
    clock, is_inverted = _source(design, pins["CLK"][0])
    if is_inverted == _is_set(cell, "CLK_POLARITY"):
        raise design.refusal(cell, f"takes the falling edge. {_ONE_CLOCK}")
    yield from _gates(design, cell, clock)


def _gates(design: Design, cell: Cell, clock: Bit) -> Iterator[Bit]:
    while clock != design.clock:
        if not (gate := _gate(design, design.drivers.get(clock))):
            raise design.refusal(cell, f"has another clock. {_ONE_CLOCK}")
        clock, latch = gate
        yield latch["connections"]["D"][0]


def _gate(design: Design, cell: Cell | None) -> tuple[Bit, Cell] | None:
    """The clock and the latch, if this is the AND of a clock gate."""
    if not cell or cell["type"] not in ("$and", "$logic_and"):
        return None
    inputs = cell["connections"]["A"] + cell["connections"]["B"]
    for clock, held in (inputs, inputs[::-1]) if len(inputs) == 2 else ():
        latch = design.drivers.get(held)
        if latch and latch["type"] == "$dlatch" and latch["connections"]["Q"] == [held]:
            opened_by = _source(design, latch["connections"]["EN"][0])
            if opened_by == (clock, _is_set(latch, "EN_POLARITY")):
                return clock, latch
    return None


def _is_in_a_gate(design: Design, latch: Cell) -> bool:
    """Then nothing else reads it."""
    held = latch["connections"]["Q"][0]
    readers = (
        cell
        for cell in design.cells.values()
        if any(held in bits for pin, bits in cell["connections"].items() if pin != "Q")
    )
    gates = [_gate(design, cell) for cell in readers]
    return bool(gates) and all(gates)


def _source(design: Design, bit: Bit) -> tuple[Bit, bool]:
    """Behind any inverters, and whether they invert."""
    is_inverted = False
    while (cell := design.drivers.get(bit)) and cell["type"] in ("$not", "$logic_not"):
        if len(cell["connections"]["A"]) != 1:
            break
        bit, is_inverted = cell["connections"]["A"][0], not is_inverted
    return bit, is_inverted
