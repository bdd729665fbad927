"""What a core's description says of its RTL's signals.

Each is SystemVerilog in the scope of the simulation's top level, where the wrapper is `u_soc`.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple


class Group(Enum):
    REGISTERS = "registers"
    MEMORY = "memory"
    BUFFERS = "buffers"
    PIPELINE = "pipeline"
    DATAPATH = "datapath"
    LOGIC = "logic"

    @property
    def is_combinational(self) -> bool:
        return self in (Group.DATAPATH, Group.LOGIC)


class Writer(Enum):
    """What changes a signal, and so which instruction left its previous value."""

    LOAD = auto()
    STORE = auto()
    ACCESS = auto()
    PRODUCT = auto()
    """A multiplication or division."""
    QUOTIENT = auto()
    """A division, and no multiplication."""
    INSTRUCTION = auto()
    """Any instruction, as with an operand register."""
    RESULT = auto()
    """A write to any register. Diagnostics call the signal by that register's name."""
    SEED = auto()
    """A write to the CSR of a mask seed."""
    EVERY_CYCLE = auto()
    """A wire. Its flips in a sample are those that lead into the next cycle's instruction."""
    OTHER = auto()


@dataclass(frozen=True)
class Probe:
    name: str
    group: Group
    expression: str
    """Of at most 32 bits."""
    writer: Writer = Writer.OTHER


MEMORY_WORD = Probe("memory word", Group.MEMORY, "", Writer.STORE)
"""Probe 0 of every model. The RAM's array is in the engines, so it has no expression."""

NETS = Probe("logic nets", Group.LOGIC, "", Writer.EVERY_CYCLE)
"""The output of every gate. It comes last in a model that observes it."""


@dataclass(frozen=True)
class RetirePort:
    """Which instruction does what in this cycle."""

    pc: str
    done: str
    """It is in its last cycle."""
    writes: str
    rd: str
    result: str


class WritePort(NamedTuple):
    """Of the register file."""

    writes: str
    rd: str
    result: str


NO_NET = "32'b0"
"""In a `Datapath` that lacks one."""


class Datapath(NamedTuple):
    """Where the lab puts in declassified values. Each is a module, and a net of 32 bits in it that
    an output port drives."""

    result: tuple[str, str]
    """Of any arithmetic instruction."""
    operand: tuple[str, str]
    """The second register, as all units get it."""
    sum: tuple[str, str]
    """What the adder passes on as an address."""


@dataclass(frozen=True)
class Signals:
    flip_flops: tuple[Probe, ...]
    """Those with a name or a role. The netlist supplies the rest, under their RTL names."""
    wires: tuple[Probe, ...]
    retire: RetirePort
    datapath: Datapath
    outside: str
    """A regular expression for the wrapper's own flip-flops, which are probed only if named."""
    more_writes: tuple[WritePort, ...] = ()
    """Beside that of `retire`."""
    state: tuple[Probe, ...] = ()
    """The flip-flops that instructions write besides the registers: a stateful custom unit's."""

    @property
    def results(self) -> tuple[Probe, ...]:
        """What each write port writes."""
        ports: tuple[RetirePort | WritePort, ...] = (self.retire, *self.more_writes)
        return tuple(
            Probe(
                "destination register" + (f", port {number + 1}" if number else ""),
                Group.REGISTERS,
                f"({port.writes} && {port.rd} != '0) ? {port.result} : 32'b0",
                Writer.RESULT,
            )
            for number, port in enumerate(ports)
        )

    @property
    def probes(self) -> tuple[Probe, ...]:
        """All that a model can choose from."""
        return (*self.flip_flops, *self.wires, *self.results)
