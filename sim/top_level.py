"""The module that both engines simulate: a core's wrapper, with its signals as a port."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from leaklab._cache import package_path
from leaklab._native import STATUS_FIELDS
from leaklab.core.configs import Core
from leaklab.core.memory_map import memory_map
from leaklab.core.signals import Signals
from leaklab.core.sources import StagedSources

TOP = "sim_top"

_TEMPLATE = package_path("sim", "templates", f"{TOP}.sv.j2")


def top_level_key(core: Core) -> str:
    signals = core.signals
    facts = _values(core, signals), len(signals.flip_flops), signals.outside
    return _TEMPLATE.read_text() + repr(facts)


def stage_simulation(core: Core, signals: Signals, folder: Path) -> StagedSources:
    import jinja2

    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    sources = core.sources.stage(folder)
    text = environment.from_string(_TEMPLATE.read_text()).render(_values(core, signals))
    (folder / f"{TOP}.sv").write_text(text)
    return replace(sources, files=(*sources.files, f"{TOP}.sv"))


def _values(core: Core, signals: Signals) -> dict[str, Any]:
    return {
        "wrapper": core.wrapper,
        "parameters": core.parameters | memory_map(core),
        "status": STATUS_FIELDS,
        "retire": signals.retire,
        "datapath": signals.datapath,
        "probes": [probe.expression for probe in signals.probes],
    }
