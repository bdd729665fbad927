"""Makes probes of the flip-flops that a core's description does not name."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from leaklab._errors import ToolError
from leaklab.core.netlist import Alias, Netlist
from leaklab.core.signals import Signals


def with_every_flip_flop(
    netlist: Netlist, aliases: Mapping[int, list[Alias]], signals: Signals
) -> tuple[Netlist, list[tuple[str, str]]]:
    """The new words follow the named flip-flops. Also returns each one's name and expression."""
    named, others = np.split(netlist.ports["probes_o"], [32 * len(signals.flip_flops)])
    registers: dict[str, dict[int, int]] = defaultdict(dict)
    for gate in sorted(aliases.keys() - set((named // 2).tolist())):
        if not aliases[gate]:
            raise ToolError("Yosys made a flip-flop that has no name in the RTL to probe it by.")
        if not any(re.fullmatch(signals.outside, alias.name) for alias in aliases[gate]):
            name, bit = min(aliases[gate], key=_as_declared_first)
            registers[name][bit] = 2 * gate

    words, added = [], []
    for name, literals in sorted(registers.items()):
        for low in sorted({bit & -32 for bit in literals}):
            word = [literals.get(bit, 0) for bit in range(low, low + 32)]
            mask = sum(1 << bit for bit, literal in enumerate(word) if literal)
            title = name.removeprefix("u_soc.") + (f" from bit {low}" if low else "")
            words.append(np.array(word, np.uint32))
            added.append((title, f"32'({name} >> {low}) & 32'h{mask:x}"))
    port = np.concatenate([named, *words, others])
    return replace(netlist, ports=netlist.ports | {"probes_o": port}), added


def _as_declared_first(alias: Alias) -> tuple[bool, int, Alias]:
    """A flip-flop also goes by the name of every port and wire that it drives."""
    return not re.search(r"_q\b[^.]*$", alias.name), -alias.name.count("."), alias
