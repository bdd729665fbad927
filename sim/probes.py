"""Probes: the RTL signals whose flips a leakage model counts, defined once for both engines."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

from leaklab._cache import package_path
from leaklab.core.configs import Core
from leaklab.core.sources import StagedSources, stage_sources

TOP = "sim_top"


class Group(Enum):
    REGISTERS = "registers"
    MEMORY = "memory"
    BUFFERS = "buffers"
    PIPELINE = "pipeline"


@dataclass(frozen=True)
class Probe:
    name: str
    group: Group
    expression: str
    """SystemVerilog of at most 32 bits, in the scope of the simulation's top level."""


MEMORY_WORD = Probe("memory word", Group.MEMORY, "")
"""Probe 0 of every model. The RAM's array is in the engines, so it has no expression."""


@dataclass(frozen=True)
class LeakageModel:
    name: str
    description: str
    signals: Callable[[Core], list[Probe]]

    def probes(self, core: Core) -> list[Probe]:
        """In the order that the engines number them."""
        return [MEMORY_WORD, *self.signals(core)]


def top_level(core: Core, model: LeakageModel) -> str:
    """The module that both engines simulate: the SoC, with the model's probes as a port."""
    template = package_path("sim", "templates", f"{TOP}.sv.j2").read_text()
    import jinja2

    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    return environment.from_string(template).render(core=core, probes=model.signals(core))


def top_level_key(core: Core, model: LeakageModel) -> str:
    return package_path("sim", "templates", f"{TOP}.sv.j2").read_text() + repr(model.signals(core))


def stage_simulation(core: Core, model: LeakageModel, folder: Path) -> StagedSources:
    sources = stage_sources(core, folder)
    (folder / f"{TOP}.sv").write_text(top_level(core, model))
    return replace(sources, files=(*sources.files, f"{TOP}.sv"))
