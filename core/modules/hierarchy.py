"""Flattens Yosys's modules into one table of bits, and keeps where each came from."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from leaklab._errors import InputError
from leaklab.core.modules.elaboration import StagedFile

FALSE, TRUE, UNDEFINED = range(3)
BUFFER, NOT, XOR = "$_BUF_", "$_NOT_", "$_XOR_"
PORT = "port"

_CONSTANTS = {"0": FALSE, "1": TRUE, "x": UNDEFINED, "z": UNDEFINED}
_PLACE = re.compile(r"(?:^|\|)f(\d+)\.\w+:(\d+)")
_MOST_BITS = 5_000_000


class Line(NamedTuple):
    file: StagedFile
    number: int

    def __str__(self) -> str:
        return f"{os.path.normpath(self.file.path)}:{self.number}"

    @property
    def is_in_a_cell(self) -> bool:
        return any(self.number in lines for lines in self.file.cell_lines)


@dataclass(frozen=True, eq=False)
class Scope:
    """One instance of a module."""

    path: str
    """Empty for the top level, and else it ends in a dot."""
    module: str
    line: Line
    """Where it is instantiated, or for the top level declared."""
    parent: "Scope | None" = None
    is_cell: bool = False
    """It comes from a library, so only its pins are nets of the design."""


class Driver(NamedTuple):
    kind: str
    pins: dict[str, int]
    """The bits that it reads."""
    scope: Scope
    line: Line | None = None
    is_written: bool = False
    """The designer wrote this gate. Others are parts of cells and operators, or connections."""


class Name(NamedTuple):
    text: str
    scope: Scope
    line: Line


class PortBits(NamedTuple):
    direction: str
    bits: list[int]
    indices: range
    """As declared, from the least significant bit."""
    line: Line


class Hierarchy:
    def __init__(self, modules: dict[str, Any], top: str, files: Sequence[StagedFile]) -> None:
        self._modules, self._files, self._size = modules, files, UNDEFINED + 1
        self._line = cache(self._first_line)
        self.drivers: dict[int, Driver] = {}
        self.names: dict[int, list[Name]] = defaultdict(list)
        """None of them lies inside a cell."""
        self.initial: dict[int, int] = {}
        self.has_cells = False

        module = modules[top]
        declared = self._line(module["attributes"].get("src", "")) or Line(files[0], 0)
        self.top = Scope("", top, declared)
        base, self.ports = self._place(module), dict[str, PortBits]()
        for name, port in module["ports"].items():
            bits, net = _moved(port["bits"], base), module["netnames"][name]
            line = self._line(net["attributes"].get("src", "")) or declared
            self.ports[name] = PortBits(port["direction"], bits, _indices(net), line)
        self._expand(module, base, self.top)
        for port in self.ports.values():
            for bit in port.bits if port.direction == "input" else ():
                self._drive(bit, Driver(PORT, {}, self.top, port.line))

    def _first_line(self, attribute: str) -> Line | None:
        found = _PLACE.search(attribute)
        return Line(self._files[int(found[1])], int(found[2])) if found else None

    def _place(self, module: dict[str, Any]) -> int:
        if "size" not in module:
            nets = module["netnames"].values()
            module["size"] = 1 + max(
                (bit for net in nets for bit in net["bits"] if isinstance(bit, int)), default=0
            )
        base, self._size = self._size, self._size + module["size"]
        if self._size > _MOST_BITS:
            raise InputError(
                f"{self.top.module} has over {_MOST_BITS:,} nets. Test a smaller part of it."
            )
        return base

    def _expand(self, module: dict[str, Any], base: int, scope: Scope) -> None:
        for name, net in module["netnames"].items():
            bits, attributes = _moved(net["bits"], base), net["attributes"]
            for bit, digit in zip(bits, reversed(attributes.get("init", "")), strict=False):
                if digit in "01":
                    self.initial[bit] = int(digit)
            if not (net["hide_name"] or scope.is_cell):
                declared = self._line(attributes.get("src", "")) or scope.line
                for bit, index in zip(bits, _indices(net), strict=True):
                    text = f"{scope.path}{name}[{index}]" if len(bits) > 1 else scope.path + name
                    self.names[bit].append(Name(text, scope, declared))
        for name, cell in module["cells"].items():
            pins = {pin: _moved(bits, base) for pin, bits in cell["connections"].items()}
            attribute = cell["attributes"].get("src", "")
            line = None if scope.is_cell else self._line(attribute)
            if cell["type"] in self._modules:
                self._instantiate(name, cell["type"], pins, scope, line or scope.line)
            elif not cell["type"].startswith("$"):
                raise InputError(
                    f"{line or scope.line}: the lab cannot read the primitive {cell['type']}. Give "
                    "the Liberty file of its cell instead."
                )
            elif cell["type"] == "$buf":
                for bit, source in zip(pins["Y"], pins["A"], strict=True):
                    self._drive(bit, Driver(BUFFER, {"A": source}, scope))
            elif outputs := pins.pop("Y", None) or pins.pop("Q", None):
                is_written = line is not None and "techmap.v" not in attribute
                read = {pin: bits[0] for pin, bits in pins.items() if bits}
                self._drive(outputs[0], Driver(cell["type"], read, scope, line, is_written))

    def _instantiate(
        self, name: str, kind: str, outside: dict[str, list[int]], parent: Scope, line: Line
    ) -> None:
        module = self._modules[kind]
        declared = self._line(module["attributes"].get("src", ""))
        is_cell = parent.is_cell or declared is None or declared.is_in_a_cell
        scope = Scope(
            f"{parent.path}{name}.", kind.partition("$")[0] or kind, line, parent, is_cell
        )
        if _is_black_box(module):
            raise InputError(
                f"{line}: {scope.path[:-1]} is a black box: nothing says what {scope.module} does "
                "with its inputs. Give its source, or the Liberty file of its cell."
            )
        self.has_cells |= is_cell
        base = self._place(module)
        self._expand(module, base, scope)
        for pin, port in module["ports"].items():
            inner = _moved(port["bits"], base)
            for inside, bit in zip(inner, outside.get(pin, ()), strict=False):
                is_driven = port["direction"] == "inout" and inside in self.drivers
                if port["direction"] == "output" or is_driven:
                    is_pin = is_cell and not parent.is_cell
                    self._drive(bit, Driver(BUFFER, {"A": inside}, scope, line, is_pin))
                else:
                    self._drive(inside, Driver(BUFFER, {"A": bit}, parent, line))
        if is_cell and not parent.is_cell:
            self._as_built(module, base, scope)

    def _as_built(self, module: dict[str, Any], base: int, scope: Scope) -> None:
        """A library may spell an XOR as a sum of products, and one flip-flop as two."""
        stored: dict[tuple[object, ...], int] = {}
        for cell in module["cells"].values():
            if cell["type"].startswith("$_") and "Q" in cell["connections"]:
                (bit,) = _moved(cell["connections"]["Q"], base)
                driver = self.drivers[bit]
                first = stored.setdefault(
                    (driver.kind, driver.pins.get("C"), driver.pins.get("D")), bit
                )
                if first != bit:
                    self.drivers[bit] = Driver(BUFFER, {"A": first}, scope)
        if "parities" not in module:
            module["parities"] = list(self._parities(module, base))
        for output, inputs, is_inverted in module["parities"]:
            last = base + inputs[0]
            for bit in inputs[1:]:
                self.drivers[self._size] = Driver(XOR, {"A": last, "B": base + bit}, scope)
                last, self._size = self._size, self._size + 1
            self.drivers[base + output] = Driver(NOT if is_inverted else BUFFER, {"A": last}, scope)

    def _parities(self, module: dict[str, Any], base: int) -> Iterator[tuple[int, list[int], bool]]:
        """The outputs that are the XOR of all of a cell's inputs, or its inverse."""
        inputs, outputs = (
            [bit for p in module["ports"].values() if p["direction"] == way for bit in p["bits"]]
            for way in ("input", "output")
        )
        if not 2 <= len(inputs) <= 4:
            return
        columns, parity = truth_columns(len(inputs)), 0
        ones = (1 << (1 << len(inputs))) - 1
        known = {FALSE: 0, TRUE: ones}
        for bit, column in zip(inputs, columns, strict=True):
            known[base + bit], parity = column, parity ^ column

        def table(bit: int, depth: int) -> int:
            if bit not in known:
                driver = self.drivers[bit] if depth < 32 else self.drivers[-1]
                at = {pin: table(source, depth + 1) for pin, source in driver.pins.items()}
                known[bit] = _TABLES[driver.kind](**at) & ones
            return known[bit]

        for bit in (bit for bit in outputs if isinstance(bit, int)):
            try:
                if (found := table(base + bit, 0)) in (parity, parity ^ ones):
                    yield bit, inputs, found != parity
            except KeyError:  # it stores a value, or is undriven, or is a loop
                continue

    def _drive(self, bit: int, driver: Driver) -> None:
        if bit > UNDEFINED and self.drivers.setdefault(bit, driver) is not driver:
            name, line = self.describe(bit)
            raise InputError(f"{line}: {name} has two drivers. Give it one.")

    def describe(self, bit: int) -> tuple[str, Line]:
        """Its name, or that of the nearest signal that it feeds; and its driver's line."""
        readers = defaultdict(list)
        for output, reader in self.drivers.items():
            for source in reader.pins.values():
                readers[source].append(output)
        waiting, seen = [bit], {bit}
        for found in waiting:
            if names := self.names.get(found):
                driver = self.drivers.get(bit)
                own = driver and (driver.line or (driver.scope.is_cell and driver.scope.line))
                return names[0].text, own or names[0].line
            waiting += (new for new in readers[found] if new not in seen)
            seen.update(readers[found])
        scope = self.drivers[bit].scope if bit in self.drivers else self.top
        return f"a net of {scope.path[:-1] or scope.module}", scope.line


_TABLES: dict[str, Any] = {
    BUFFER: lambda **at: at["A"],
    NOT: lambda **at: ~at["A"],
    "$_AND_": lambda **at: at["A"] & at["B"],
    "$_OR_": lambda **at: at["A"] | at["B"],
    "$_ANDNOT_": lambda **at: at["A"] & ~at["B"],
    XOR: lambda **at: at["A"] ^ at["B"],
    "$_XNOR_": lambda **at: ~(at["A"] ^ at["B"]),
    "$_MUX_": lambda **at: at["A"] & ~at["S"] | at["B"] & at["S"],
}


@cache
def truth_columns(variables: int) -> list[int]:
    """Bit i of column j is bit j of i."""
    ones = (1 << (1 << variables)) - 1
    return [ones // ((1 << (1 << j)) + 1) << (1 << j) for j in range(variables)]


def _moved(bits: list[int | str], base: int) -> list[int]:
    return [base + bit if isinstance(bit, int) else _CONSTANTS[bit] for bit in bits]


def _indices(net: dict[str, Any]) -> range:
    indices = range(net.get("offset", 0), net.get("offset", 0) + len(net["bits"]))
    return indices[::-1] if net.get("upto") else indices


def _is_black_box(module: dict[str, Any]) -> bool:
    """A filler or an antenna diode has no function either, but no two signals meet in it."""
    ports = module["ports"].values()
    inputs = {bit for port in ports if port["direction"] == "input" for bit in port["bits"]}
    outputs = [bit for port in ports if port["direction"] == "output" for bit in port["bits"]]
    is_wired = any(bit in inputs or bit in ("0", "1") for bit in outputs)
    # A variable that nothing drives gets a buffer of x.
    has_logic = any(
        cell["type"] != "$buf" or set(cell["connections"]["A"]) != {"x"}
        for cell in module["cells"].values()
    )
    is_empty = "blackbox" in module["attributes"] or not (has_logic or is_wired)
    return is_empty and (len(inputs) > 1 or bool(outputs))
