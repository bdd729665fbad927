"""Verilog's user-defined primitives, from which libraries model their cells, as Yosys modules."""

import re
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.S)
_PRIMITIVE = re.compile(r"\bprimitive\s+\\?([^\s(]+)\s*\((.*?)\).*?\btable\b(.*?)\bendtable", re.S)
_EDGES = {"r": "01", "p": "01", "f": "10", "n": "10", "*": "??"}
_MOST_INPUTS = 10

_Bit = int | str
_Table = Mapping[tuple[int, ...], str]
"""From the inputs to 0, 1 or x. What it leaves out does not matter."""


class _Row(NamedTuple):
    inputs: list[str]
    """An edge is its two levels."""
    state: str
    output: str

    def matches(self, values: Iterable[str], state: int = 0) -> bool:
        """A level in the row matches the end of an edge too."""
        return all(
            re.fullmatch(".?" + re.sub("[?b]", ".", re.sub("[^01?b]", "x", own)), value)
            for own, value in zip([*self.inputs, self.state], [*values, str(state)], strict=False)
        )


def primitives_in(texts: Iterable[str], wanted: set[str]) -> dict[str, Any]:
    """One that is too wide, or that works on several edges, is left out."""
    modules = {}
    for text in texts if wanted else ():
        for name, header, table in _PRIMITIVE.findall(_COMMENT.sub("", text)):
            ports = [part.partition("=")[0].split()[-1] for part in header.split(",")]
            if name in wanted and len(ports) <= _MOST_INPUTS + 1:
                rows = [_row(line) for line in table.lower().split(";") if ":" in line]
                if module := _Builder(ports, rows).module():
                    modules[name] = module
    return modules


def _row(line: str) -> _Row:
    inputs, *state, output = ("".join(part.split()) for part in line.split(":"))
    symbols = [_EDGES.get(found, found.strip("()")) for found in re.findall(r"\(..\)|.", inputs)]
    return _Row(symbols, "".join(state), output)


class _Builder:
    """The output is bit 2, and the inputs follow it."""

    def __init__(self, ports: list[str], rows: list[_Row]) -> None:
        self._ports, self._rows = ports, rows
        self._inputs: list[_Bit] = list(range(3, 2 + len(ports)))
        self._cells: list[tuple[str, dict[str, _Bit]]] = []
        self._cases = list(product((0, 1), repeat=len(self._inputs)))

    def module(self) -> dict[str, Any] | None:
        if not any(row.state for row in self._rows):
            rows = [row._replace(state="?") for row in self._rows]
            table = {case: _output(rows, list(map(str, case)), 0) for case in self._cases}
            self._cells.append(("$_BUF_", {"A": self._logic(table, self._inputs), "Y": 2}))
        elif not self._add_storage():
            return None
        bits = list(range(2, 3 + len(self._inputs) + len(self._cells)))
        return {
            "attributes": {},
            "ports": {
                name: {"direction": "input" if bit > 2 else "output", "bits": [bit]}
                for bit, name in enumerate(self._ports, 2)
            },
            "netnames": {"nets": {"bits": bits, "hide_name": 1, "attributes": {}}},
            "cells": {
                str(number): {
                    "type": kind,
                    "attributes": {},
                    "connections": {pin: [bit] for pin, bit in pins.items()},
                }
                for number, (kind, pins) in enumerate(self._cells)
            },
        }

    def _add_storage(self) -> bool:
        forced = {}
        for case in self._cases:
            outputs = {_output(self._rows, list(map(str, case)), state) for state in (0, 1)}
            forced[case] = outputs.pop() if len(outputs) == 1 else "x"
        free, clocks = [case for case in self._cases if forced[case] == "x"], []
        for place, edge in product(range(len(self._inputs)), ("01", "10")):
            after = {
                (*case, state): _output(
                    self._rows, [edge if i == place else str(v) for i, v in enumerate(case)], state
                )
                for case, state in product(free, (0, 1))
                if case[place] == int(edge[1])
            }
            if any(output == str(1 - key[-1]) for key, output in after.items()):
                clocks.append((place, edge, after))
        if not clocks:
            self._cells.append(("$_DLATCH_P_", {"Q": 2}))
        elif len(clocks) == 1:
            ((place, edge, after),) = clocks
            pins = {"C": self._inputs[place], "D": self._logic(after, [*self._inputs, 2]), "Q": 2}
            for pin, level in (("S", "1"), ("R", "0")):
                table = {case: str(int(output == level)) for case, output in forced.items()}
                pins[pin] = self._logic(table, self._inputs)
            self._cells.append((f"$_DFFSR_{'P' if edge == '01' else 'N'}PP_", pins))
        return len(clocks) < 2

    def _logic(self, table: _Table, inputs: list[_Bit]) -> _Bit:
        """A tree of multiplexers, with those selects first that leave the least to decide."""
        table, inputs = _essential(table, inputs)
        if not inputs:
            return next(iter(table.values()), "x")

        def halves(place: int) -> list[tuple[_Table, list[_Bit]]]:
            parts = ({k: v for k, v in table.items() if k[place] == value} for value in (0, 1))
            return [_essential(part, inputs) for part in parts]

        first = min(range(len(inputs)), key=lambda at: sum(len(left) for _, left in halves(at)))
        low, high = (self._logic(*half) for half in halves(first))
        output = 3 + len(self._inputs) + len(self._cells)
        self._cells.append(("$_MUX_", {"A": low, "B": high, "S": inputs[first], "Y": output}))
        return output


def _output(rows: list[_Row], values: list[str], state: int) -> str:
    found = next((row.output for row in rows if row.matches(values, state)), "x")
    return str(state) if found == "-" else found


def _essential(table: _Table, inputs: list[_Bit]) -> tuple[_Table, list[_Bit]]:
    """Without the inputs that make no difference."""
    for place in reversed(range(len(inputs))):
        merged: dict[tuple[int, ...], str] = {}
        if all(merged.setdefault(k[:place] + k[place + 1 :], v) == v for k, v in table.items()):
            table, inputs = merged, inputs[:place] + inputs[place + 1 :]
    return table, inputs
