"""What the RTL calls the nets of a netlist."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from leaklab.core.netlist import SOURCE, Netlist

_WRAPPERS = re.compile(r"^(u_soc\.)?(u_wrapper\.)?(u_core\.)?")
# Of the module that Yosys makes of a described core.
_MADE_UP = re.compile(r"u_soc\.(_\d+_|word\d+|declassify_\w+)(\W.*)?")
_LINE = re.compile(r"(?:^|\|)((?!/share/|described\.v)[^|]+?:\d+)")


class NetName(NamedTuple):
    signal: str
    """With its bit. Most gates have no name, and go by the nearest signal that they lead to."""
    unit: str
    """The path of the module instance. Empty at the top."""
    line: str
    """`file:line` of the RTL, if Yosys kept it."""
    is_exact: bool = True
    """If not, the net lies in the logic before `signal`."""

    @property
    def path(self) -> str:
        return f"{self.unit}.{self.signal}" if self.unit else self.signal

    def __str__(self) -> str:
        return self.path if self.is_exact else f"logic before {self.path}"


class NetNames:
    def __init__(
        self,
        signals: Mapping[str, Sequence[int]],
        lines: Mapping[int, str],
        edges: Iterable[tuple[int, int]],
    ) -> None:
        """Each edge is a net, and a gate or flip-flop that reads it."""
        self.signals = signals
        """The literals of each signal of the RTL, by its path."""
        self._lines, self._edges = lines, edges

    @staticmethod
    def of(netlist: Netlist) -> "NetNames":
        rtl = json.loads(netlist.rtl.tobytes() or '{"signals": {}, "lines": []}')
        gates = enumerate(netlist.gates.tolist())
        edges = (
            (net // 2, gate) for gate, (kind, *nets) in gates if kind != SOURCE for net in nets
        )
        states = (netlist.next_states // 2).tolist(), netlist.flip_flops[:, 0].tolist()
        edges_and_states = chain(edges, zip(*states, strict=False))
        return NetNames(rtl["signals"], dict(enumerate(rtl["lines"])), edges_and_states)

    @cached_property
    def _aliases(self) -> Mapping[int, list[tuple[str, int]]]:
        aliases = defaultdict(list)
        for name, literals in self.signals.items():
            for bit, literal in enumerate(literals):
                if not _MADE_UP.fullmatch(name):
                    aliases[literal // 2].append((name, bit))
        return aliases

    @cached_property
    def _readers(self) -> Mapping[int, list[int]]:
        readers = defaultdict(list)
        for net, reader in self._edges:
            readers[net].append(reader)
        return readers

    def __getitem__(self, gate: int) -> NetName:
        reached, line = [gate], ""
        for net in reached:
            if not line and (place := _LINE.search(self._lines.get(net, ""))):
                line = place[1]
            if self._aliases.get(net):
                name, bit = min(self._aliases[net], key=_where_it_is_driven)
                unit, _, signal = _WRAPPERS.sub("", name).rpartition(".")
                signal += f"[{bit}]" if len(self.signals[name]) > 1 else ""
                return NetName(signal, unit, line, net == gate)
            reached += [reader for reader in self._readers[net] if reader not in reached]
        return NetName(f"net {gate}", "", line)


def _where_it_is_driven(alias: tuple[str, int]) -> tuple[bool, bool, int, tuple[str, int]]:
    """A net also goes by the name of every port and wire that it reaches."""
    name = alias[0]
    is_reader = re.search(r"(_i|\bunused\w*|\bprobes_o)$", name) is not None
    return is_reader, not re.search(r"_q\b[^.]*$", name), -name.count("."), alias
