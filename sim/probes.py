"""Probes: the RTL signals whose flips a leakage model counts, defined once for both engines."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leaklab._cache import package_path
from leaklab.core.configs import Core
from leaklab.core.sources import StagedSources, stage_sources

TOP = "sim_top"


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
    EVERY_CYCLE = auto()
    """A wire. Its flips in a sample are those that lead into the next cycle's instruction."""
    OTHER = auto()


@dataclass(frozen=True)
class Probe:
    name: str
    group: Group
    expression: str
    """SystemVerilog of at most 32 bits, in the scope of the simulation's top level."""
    writer: Writer = Writer.OTHER


MEMORY_WORD = Probe("memory word", Group.MEMORY, "", Writer.STORE)
"""Probe 0 of every model. The RAM's array is in the engines, so it has no expression."""


NETS = Probe("logic nets", Group.LOGIC, "", Writer.EVERY_CYCLE)
"""The last probe of a model that counts every net."""


@dataclass(frozen=True)
class LeakageModel:
    name: str
    description: str
    signals: Callable[[Core], list[Probe]]
    every_net: bool = False
    counts_values: bool = False
    """It sees what its signals hold in each cycle, and not how they change."""
    weights: tuple[tuple[Group, int], ...] = ()
    """How often a group's flips count, where that is not once."""
    noise: float = 0.0
    """The standard deviation of Gaussian noise in each sample."""

    def probes(self, core: Core) -> list[Probe]:
        """In the order that the engines number them."""
        return [MEMORY_WORD, *self.signals(core), *[NETS] * self.every_net]

    def probe_weights(self, core: Core) -> NDArray[np.uint32]:
        weights = dict(self.weights)
        return np.array([weights.get(probe.group, 1) for probe in self.probes(core)], np.uint32)

    def wires(self, core: Core) -> NDArray[np.bool_]:
        """For each probe: whether its flips lead into the next cycle's instruction."""
        return np.array([probe.writer is Writer.EVERY_CYCLE for probe in self.probes(core)])

    @property
    def named_weights(self) -> dict[str, int]:
        return {group.value: weight for group, weight in self.weights}


def top_level(core: Core, model: LeakageModel) -> str:
    """The module that both engines simulate: the SoC, with the model's probes as a port."""
    template = package_path("sim", "templates", f"{TOP}.sv.j2").read_text()
    import jinja2

    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    return environment.from_string(template).render(core=core, probes=model.signals(core))


def top_level_key(core: Core, model: LeakageModel) -> str:
    return package_path("sim", "templates", f"{TOP}.sv.j2").read_text() + repr(
        (core.boot_address, [probe.expression for probe in model.signals(core)])
    )


def stage_simulation(core: Core, model: LeakageModel, folder: Path) -> StagedSources:
    sources = stage_sources(core, folder)
    (folder / f"{TOP}.sv").write_text(top_level(core, model))
    return replace(sources, files=(*sources.files, f"{TOP}.sv"))
