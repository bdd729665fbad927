"""Matches a manifest's arguments with the ports of its design."""

import re
from dataclasses import dataclass, replace

import numpy as np

from leaklab._errors import InputError
from leaklab._toml import about
from leaklab.core.modules.design import Design, Words
from leaklab.kernels.manifest.kernel import Argument, Kernel, parse_hex
from leaklab.kernels.manifest.rtl import MAX_CYCLES, Module, PortsTable
from leaklab.kernels.manifest.selection import Inputs

_MOST_BITS = 1 << 22


@dataclass(frozen=True)
class Connection:
    table: PortsTable
    bits: Words
    """(shares, width): the ports' literals. Randomness has one row."""
    valid: int | None
    ready: int | None

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def value_bits(self) -> int:
        return int(self.bits.shape[1]) * self.table.words

    @property
    def size(self) -> int:
        return -(-self.value_bits // 8)

    @property
    def signal(self) -> int | None:
        """The line of its handshake that the lab drives."""
        return self.ready if self.table.role == "output" else self.valid

    @property
    def answer(self) -> int | None:
        """The one that the design drives."""
        return self.valid if self.table.role == "output" else self.ready


@dataclass(frozen=True)
class Wiring:
    module: Module
    design: Design
    connections: tuple[Connection, ...]
    kernel: Kernel
    """Its secrets, public inputs and outputs, each rounded up to whole bytes."""

    @staticmethod
    def of(module: Module, inputs: Inputs | None = None) -> "Wiring":
        """`inputs` are held at these values."""
        table, design = module.table, Design(module.sources, module.clocks)
        with about(module.manifest):
            connections = tuple(_connection(argument, design) for argument in table.args)
            _require_one_use_each(design, connections)
            valued = (each for each in connections if each.table.role not in ("random", "control"))
            arguments = tuple(map(_argument, valued))
        kernel = Kernel(
            name=table.name,
            description=table.description,
            manifest=module.manifest,
            entry=design.top,
            shares=table.shares,
            supported_shares=(table.shares,),
            arguments=arguments,
            reference=table.reference,
            max_cycles=MAX_CYCLES,
            stack_bytes=0,
            model=table.model,
        )
        wiring = Wiring(module, design, connections, kernel).holding(inputs or {})
        for argument in wiring.kernel.inputs:
            _require_fit(wiring[argument.name], int.from_bytes(argument.held or b"", "little"))
        return wiring

    def holding(self, inputs: Inputs) -> "Wiring":
        return replace(self, kernel=self.kernel.holding(self.kernel.parse_inputs(inputs)))

    def __getitem__(self, name: str) -> Connection:
        return next(found for found in self.connections if found.name == name)

    def having(self, *roles: str) -> list[Connection]:
        return [found for found in self.connections if found.table.role in roles]


def _connection(table: PortsTable, design: Design) -> Connection:
    own, other = ("output", "input") if table.role == "output" else ("input", "output")
    shares = [design.select(port, own) for port in table.ports]
    if table.role == "random":
        shares = [np.concatenate(shares)]
    if len(widths := [len(share) for share in shares]) > widths.count(widths[0]):
        listed = ", ".join(f"{port} has {n}" for port, n in zip(table.ports, widths, strict=True))
        raise ValueError(f"the shares of '{table.name}' must have equally many bits: {listed}.")
    connection = Connection(
        table,
        np.array(shares),
        valid=None if table.valid is None else design.bit(table.valid, own),
        ready=None if table.ready is None else design.bit(table.ready, other),
    )
    if connection.value_bits > _MOST_BITS:
        raise ValueError(f"'{table.name}' has over {_MOST_BITS:,} bits. Give it fewer 'words'.")
    for number in (table.value, *(table.values or ())):
        if isinstance(number, int):
            _require_fit(connection, number)
    return connection


def _require_fit(connection: Connection, number: int) -> None:
    if number >> connection.value_bits:
        raise InputError(
            f"The value {number:#x} does not fit '{connection.name}', which has "
            f"{connection.value_bits} bits. In hex, its lowest byte comes first."
        )


def _argument(connection: Connection) -> Argument:
    table, size = connection.table, connection.size
    assert table.role != "control"
    held = None
    if isinstance(table.value, int):
        held = table.value.to_bytes(size, "little")
    elif table.value is not None:
        held = parse_hex(table.value, size, f"The value of '{table.name}'")
    return Argument(
        table.name,
        table.role,
        size,
        shares=len(connection.bits),
        held=held,
        has_value=held is not None,
        is_free=table.role == "public" and held is None,
    )


def _require_one_use_each(design: Design, connections: tuple[Connection, ...]) -> None:
    """Only data may take turns on a port, and handshakes may have one in common."""
    uses: dict[int, tuple[str, str]] = {}

    def use(literal: int, kind: str, user: str) -> None:
        earlier = uses.get(literal // 2)
        if earlier and (earlier[0] != kind or earlier[1] == user or not kind):
            name = design.net(literal // 2).name
            raise ValueError(f"the port {name} serves {earlier[1]} and {user}. Keep it in one.")
        uses[literal // 2] = kind, user

    for literal in design.resets:
        use(literal, "", "the reset")
    if design.clock is not None:
        use(design.clock, "", "the clock")
    for connection in connections:
        role, user = connection.table.role, f"'{connection.name}'"
        for literal in connection.bits.ravel().tolist() if role != "output" else ():
            use(literal, "data" if role in ("secret", "public") else "", user)
        if connection.signal is not None:
            use(connection.signal, "handshake", user)
    if unused := [bit // 2 for bit in design.input_bits.tolist() if bit // 2 not in uses]:
        net = design.net(unused[0])
        port = re.sub(r"\[-?\d+]$", "", net.name)
        whole = design.netlist.ports.get(port)
        name = port if whole is not None and set((whole // 2).tolist()) <= set(unused) else net.name
        raise InputError(
            f"{net.line}: the input {name} is in no argument of the manifest. List it as a "
            "secret, public or random one, or tie it to a value as a control."
        )
