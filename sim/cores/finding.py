"""From `--core` to a build on a processor that has passed its self-test."""

import json
from dataclasses import asdict, replace
from itertools import chain
from os import PathLike
from pathlib import Path

from leaklab import _progress
from leaklab._cache import cached, code_digest
from leaklab._errors import InputError
from leaklab.core.compute.table import Compute
from leaklab.core.configs import BASE, CORES, Core
from leaklab.core.pipeline import Pipeline, Role
from leaklab.core.signals import Writer
from leaklab.kernels.builds import BUILDS, Build, compared_builds, find_build
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.sim.cores.compute_test import mismatches, require_unit_as_described
from leaklab.sim.hardware import netlist_key

CoreName = str | PathLike[str]
"""`base`, a shipped core, or the path of a description."""


def build_on(name: str, core: CoreName) -> Build:
    build = find_build(name)
    if core in (BASE.name, build.core.name):
        return build
    if build.core is not BASE:
        others = " or ".join(other.name for other in BUILDS.values() if other.core is BASE)
        raise InputError(f"The {name} build has a core of its own. With --core, choose {others}.")
    found = find_core(core)
    description = build.description.replace("unmodified Ibex", found.name)
    return replace(build, core=found, description=description)


def builds_on(core: CoreName) -> list[Build]:
    """All that a comparison on it has. A core that comparisons leave out joins the others."""
    usual = compared_builds().values()
    asked_for = [b for b in BUILDS.values() if b.core.name == core and not b.is_compared]
    if core == BASE.name or asked_for:
        return [*usual, *asked_for]
    return [build_on(build.name, core) for build in usual if build.core is BASE]


def build_to_repair(name: str, core: CoreName) -> Build:
    """Repairs follow from the core, so one of the lab's own may stand for its build."""
    own = [build for build in BUILDS.values() if build.core.name == core != BASE.name]
    return own[0] if own and name == "flush" else build_on(name, core)


def build_for(kernel: Kernel, build: Build) -> Build:
    """On a core that has the kernel's compute extension, and has been tested with it."""
    core, compute = build.core, kernel.isa.compute
    if core.option and compute != core.isa.compute:
        return replace(build, core=find_core(core.option, compute))
    require_unit_as_described(core := core.computing(compute))
    return replace(build, core=core)


def core_named_in(folder: Path, name: str) -> CoreName:
    """For a name from a file in this folder."""
    from leaklab.core.described.description import SHIPPED

    return name if name in CORES or name in SHIPPED else folder / name


def find_core(name: CoreName, compute: Compute | None = None) -> Core:
    # Only another core than Ibex needs these, which are slow to import.
    from leaklab.core.described.core import DescribedCore
    from leaklab.core.described.description import read_description

    if isinstance(name, str) and name in CORES:
        builds = " or ".join(build.name for build in BUILDS.values() if build.core.name == name)
        raise InputError(f"The {name} core comes with its build. Use --build {builds} instead.")
    description = read_description(
        name if isinstance(name, str) else Path(name), compute.name if compute else None
    )
    if description.table.name in CORES:
        raise description.error(f"the name '{description.table.name}' is taken. Choose another.")
    core = DescribedCore.of(description, compute)

    def build(entry: Path) -> None:
        from leaklab.sim.cores.learning import learn
        from leaklab.sim.cores.self_test import SelfTest

        with _progress.task(f"Testing the description of {core.label} (once)"):
            problems = chain(
                SelfTest(core).problems(), mismatches(core, compute.operations) if compute else ()
            )
            if problem := next(problems, None):
                raise description.error(f"in the self-test, {problem}")
            facts = json.dumps(asdict(learn(core)), default=lambda writer: writer.name)
        (entry / "pipeline.json").write_text(facts)

    key = [description.key, core.ext or "", netlist_key(core), code_digest("sim", "cores/*.py")]
    facts = json.loads((cached("pipeline", key, build) / "pipeline.json").read_text())
    roles = tuple(
        Role(name, Writer[writer], lag, register, tuple(Writer[kind] for kind in feeders))
        for name, writer, lag, register, feeders in facts.pop("roles")
    )
    multiplying = tuple(facts.pop("multiplying"))
    isa = core.isa._replace(compute=compute and compute.multiplying(multiplying))
    return replace(core, isa=isa, pipeline=Pipeline(roles, **facts, multiplying=multiplying))
