"""A described processor as the rest of the lab sees any core."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from leaklab.core.compute.table import Compute
from leaklab.core.configs import Core
from leaklab.core.described.description import SHIPPED, Description
from leaklab.core.described.flat import INDEX, VERILOG, flattened
from leaklab.core.described.reading import TOP
from leaklab.core.isa import Isa
from leaklab.core.registers import REGISTER_NAMES
from leaklab.core.signals import (
    NO_NET,
    Datapath,
    Group,
    Probe,
    RetirePort,
    Signals,
    WritePort,
    Writer,
)
from leaklab.core.sources import Sources


@dataclass(frozen=True)
class DescribedCore(Core):
    """Only one from `sim/cores/` has passed its self-test, and knows its `pipeline`."""

    described: Description = field(kw_only=True)

    @staticmethod
    def of(description: Description, compute: Compute | None = None) -> "DescribedCore":
        table = description.table
        about, isa = table.description or table.name, Isa.named(table.isa)._replace(compute=compute)
        return DescribedCore(table.name, about, isa=isa, described=description)

    @cached_property
    def _folder(self) -> Path:
        return flattened(self.described, self)

    @cached_property
    def sources(self) -> Sources:
        return Sources({VERILOG: self._folder / VERILOG})

    @property
    def wrapper(self) -> str:
        return TOP

    @property
    def parameters(self) -> dict[str, str]:
        return {}

    @property
    def option(self) -> str:
        path = self.described.path
        return self.name if SHIPPED.get(self.name) == path else str(path)

    @property
    def declassifies(self) -> bool:
        return self.described.table.declassify is not None

    @cached_property
    def signals(self) -> Signals:
        index = json.loads((self._folder / INDEX).read_text())
        taps = {key: f"u_soc.{port}" for key, port in index["taps"].items()}

        def probes(key: str, group: Group, writer: Writer) -> list[Probe]:
            ports = index.get(key, {}).items()
            return [Probe(name, group, f"u_soc.{port}", writer) for name, port in ports]

        flip_flops = [
            Probe("read buffer", Group.BUFFERS, taps["read buffer"], Writer.LOAD),
            Probe("write buffer", Group.BUFFERS, taps["write buffer"], Writer.STORE),
            *probes("flip_flops", Group.PIPELINE, Writer.OTHER),
        ]
        table = self.described.table
        unnamed = (
            Probe(f"write port {number + 1}", Group.DATAPATH, taps[f"writes[{number}].value"])
            for number, port in enumerate(table.writes)
            if table.wires and port.value not in table.wires.values()
        )
        wires = [
            *probes("wires", Group.DATAPATH, Writer.EVERY_CYCLE),
            *(replace(probe, writer=Writer.EVERY_CYCLE) for probe in unnamed),
            Probe("store data bus", Group.DATAPATH, "u_soc.ram_wdata_o", Writer.EVERY_CYCLE),
            Probe("load data bus", Group.DATAPATH, taps["read buffer"], Writer.LOAD),
        ]
        writes = tuple(
            WritePort(*(taps[f"writes[{number}].{key}"] for key in ("enable", "rd", "value")))
            for number in range(len(table.writes))
        )
        return Signals(
            tuple(map(self._with_role, flip_flops)),
            tuple(map(self._with_role, wires)),
            RetirePort(taps["retire.pc"], taps["retire.done"], *writes[0]),
            Datapath(*((TOP, taps.get(f"declassify.{net}", NO_NET)) for net in Datapath._fields)),
            outside=r"u_soc\.\w+_q",
            more_writes=writes[1:],
        )

    def _with_role(self, probe: Probe) -> Probe:
        role = self.pipeline.role_of(probe) if self.pipeline else None
        if role and role.register:
            return replace(probe, name=REGISTER_NAMES[role.register], group=Group.REGISTERS)
        return replace(probe, writer=role.writer) if role else probe
