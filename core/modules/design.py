"""A stand-alone design as a netlist, with the name and the line of every net."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError, suggestion
from leaklab.core.modules.clocking import Clocking
from leaklab.core.modules.elaboration import ModuleSources, Staging, elaborate
from leaklab.core.modules.hierarchy import UNDEFINED, Hierarchy, Line, Name, Scope
from leaklab.core.modules.logic import Logic
from leaklab.core.netlist import SOURCE, Netlist

Words = NDArray[np.uint32]

_SELECTION = re.compile(r"(.+?)\s*\[\s*(-?\d{1,9})\s*(?::\s*(-?\d{1,9})\s*)?]")


class Net(NamedTuple):
    name: str
    line: Line
    """Of the gate, flip-flop or cell that drives it."""
    scope: Scope


@dataclass(frozen=True)
class Clocks:
    clock: str | None
    resets: Mapping[str, bool]
    """Whether each is active high."""


class Design:
    def __init__(self, sources: ModuleSources, clocks: Clocks) -> None:
        self.top, self.staging = sources.top, Staging(sources)
        flat = self._flat = Hierarchy(elaborate(self.staging), sources.top, self.staging.files)
        logic = self._logic = Logic(flat)
        self.ports, self.form = flat.ports, "netlist" if flat.has_cells else "rtl"
        self.whole = Net(f"sum over {self.top}", flat.top.line, flat.top)
        self.clock = None if clocks.clock is None else self.bit(clocks.clock, "input")
        resets = {
            self.bit(name, "input") ^ (not high): name for name, high in clocks.resets.items()
        }
        self.resets = list(resets)
        """The literals that are true in reset."""
        clocking = self._clocking = Clocking(flat, logic, self.clock, resets)
        self.takes_falling_edge = clocking.takes_falling_edge
        self.uninitialised = np.array(clocking.uninitialised, np.uint32)
        ports = {
            name: np.array([logic.values[bit].literal for bit in port.bits], np.uint32)
            for name, port in flat.ports.items()
        }
        gates, flip_flops = np.array(logic.gates, np.uint32), clocking.flip_flops
        self.netlist = Netlist(gates, flip_flops, ports, next_states=flip_flops[:, 1].copy())
        """Unlike a core's, it has its reset as an input. Each gate comes after its operands."""

    def select(self, text: str, direction: str) -> Words:
        """The literals of a port or a part of one, from the least significant bit."""
        return np.array([self._logic.values[b].literal for b in self._bits(text, direction)], "u4")

    def bit(self, text: str, direction: str) -> int:
        if len(literals := self.select(text, direction)) != 1:
            raise InputError(f"{self.line_of(text)}: {text} has {len(literals)} bits. Name one.")
        return int(literals[0])

    def line_of(self, text: str) -> Line:
        return self.ports[self._split(text)[0]].line

    def _split(self, text: str) -> tuple[str, list[int]]:
        found = None if text in self.ports else _SELECTION.fullmatch(text)
        name = found[1] if found else text
        if name not in self.ports:
            raise InputError(
                f"{self._flat.top.line}: {self.top} has no port '{name}'."
                f"{suggestion(name, self.ports)} Its ports are: {', '.join(self.ports)}."
            )
        return name, [int(end) for end in found.groups()[1:] if end] if found else []

    def _bits(self, text: str, direction: str) -> list[int]:
        name, ends = self._split(text)
        port = self.ports[name]
        if port.direction != direction:
            raise InputError(
                f"{port.line}: {name} is an {port.direction}, and the manifest takes it for an "
                f"{direction}. Correct its role."
            )
        if any(end not in port.indices for end in ends):
            raise InputError(
                f"{port.line}: {name} has the bits [{port.indices[-1]}:{port.indices[0]}], so "
                f"there is no {text}. Correct the manifest."
            )
        places = [port.indices.index(end) for end in ends] or [0, len(port.bits) - 1]
        bits = port.bits[min(places) : max(places) + 1]
        for bit in bits:
            if self._logic.values[bit].undefined == 1:
                raise InputError(self.undefined_text(bit, "in every cycle"))
        return bits

    @cached_property
    def undefined(self) -> tuple[Words, Words, list[int]]:
        """Gates to follow the netlist's; literals that say that a signal is x; and its bit.

        One that is always x, and has no signal going in or out, is no part of the circuit.
        """
        flat, conditions = self._flat, self._logic.conditions
        named = {bit: self._logic.values[bit].undefined for bit in flat.names}
        named = {b: c for b, c in named.items() if c != 1 or b in self._logic.mixed_with_x}
        read = {bit: value.undefined for bit, value in self._clocking.stored.items()}
        cases: dict[int, int] = {}
        for bit, condition in (*named.items(), *read.items()):
            if conditions.can_hold(condition):
                cases.setdefault(conditions.placed(condition), bit)
        return conditions.rows(), np.array(list(cases), np.uint32), list(cases.values())

    @cached_property
    def stores_undefined(self) -> list[tuple[int, int, int]]:
        """Flip-flops that may take an x: the row, the literal that says when, and the bit."""
        conditions = self._logic.conditions
        return [
            (row, conditions.placed(value.undefined), bit)
            for row, (bit, value) in enumerate(self._clocking.stored.items())
            if conditions.can_hold(value.undefined)
        ]

    def undefined_text(self, bit: int, when: str) -> str:
        flat, values = self._flat, self._logic.values
        name, line = flat.describe(bit)
        # Back along what may be x, to the last signal that has a name.
        origin, seen, at = bit, {bit}, bit
        while at in flat.drivers:
            reads = (read for read in flat.drivers[at].pins.values() if values[read].undefined)
            at = next((read for read in reads if read not in seen), UNDEFINED)
            seen.add(at)
            origin = at if at > UNDEFINED and flat.names.get(at) else origin
        source, place = flat.describe(origin)
        cause = f", through {source} at {place}" if source != name else ""
        return (
            f"{line}: {name} is undriven or x {when}{cause}. Synthesis may put any share there, "
            "so give it a value."
        )

    @cached_property
    def input_bits(self) -> Words:
        inputs = (name for name, port in self.ports.items() if port.direction == "input")
        return np.concatenate([np.zeros(0, np.uint32), *map(self.netlist.ports.get, inputs)])

    @cached_property
    def output_bits(self) -> Words:
        outputs = (name for name, port in self.ports.items() if port.direction != "input")
        return np.concatenate([np.zeros(0, np.uint32), *map(self.netlist.ports.get, outputs)])

    @cached_property
    def nets(self) -> Words:
        """The gates whose outputs are wires of the design, and do not lie inside a cell."""
        flat, logic = self._flat, self._logic
        is_net = np.array([not flat.drivers[bit].scope.is_cell for bit in logic.bits[1:]], np.bool_)
        is_net = np.append(False, is_net)
        for bit, driver in flat.drivers.items():
            if driver.is_written and driver.scope.is_cell:
                is_net[logic.values[bit].literal // 2] = True
        return np.flatnonzero(is_net & (self.netlist.gates[:, 0] != SOURCE)).astype(np.uint32)

    def named_literal(self, gate: int) -> int:
        """Its literal, inverted if the net that names it is."""
        return self._names[gate][1] if gate in self._names else 2 * gate

    def net(self, gate: int) -> Net:
        driver = self._flat.drivers[self._logic.bits[gate]]
        scope, name = driver.scope, self._names.get(gate, (None,))[0]
        line = driver.line or (name.line if name and not scope.is_cell else None)
        while scope.is_cell and scope.parent:
            scope, line = scope.parent, scope.line
        if name:
            return Net(name.text, line or scope.line, scope)
        kind = driver.scope.module if driver.scope.is_cell else driver.kind.split("_")[1]
        if not (fed := self._feeds[gate]):
            return Net(f"unused {kind} output", line or scope.line, scope)
        target = self.net(fed)
        return Net(f"{kind} into {target.name}", line or target.line, scope)

    @cached_property
    def _names(self) -> dict[int, tuple[Name, int]]:
        """For each gate that has one: the name nearest to it, and that net's literal."""
        values, distances = self._logic.values, self._logic.distances
        names: dict[int, tuple[Name, int]] = {}
        for bit in sorted(self._flat.names, key=distances.__getitem__):
            names.setdefault(values[bit].literal // 2, (self._flat.names[bit][0], values[bit][0]))
        return names

    @cached_property
    def _feeds(self) -> list[int]:
        """For each gate, a named one that it leads into, or 0."""
        feeds = [0] * len(self._logic.gates)

        def readers() -> Iterator[tuple[int, list[int]]]:
            yield from ((gate, [data]) for gate, data, *_ in self.netlist.flip_flops.tolist())
            yield from ((g, list(self._logic.gates[g][1:])) for g in range(len(feeds))[::-1])

        for gate, operands in readers():
            for operand in operands:
                if fed := gate if gate in self._names else feeds[gate]:
                    feeds[operand // 2] = fed
        return feeds
