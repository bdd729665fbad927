"""A campaign's file: the checks to run, each with the verdict that it expects."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from leaklab._cluster import Cluster
from leaklab._errors import InputError
from leaklab._results.base import Verdict
from leaklab._results.simulation import CheckResult
from leaklab._toml import Table, read_table
from leaklab.kernels.builds import Build
from leaklab.kernels.manifest.catalogue import find_module, named_in
from leaklab.kernels.manifest.rtl import Module
from leaklab.kernels.manifest.selection import held_kernel
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.checking.cases import checked_with_cases
from leaklab.sim.checking.examination import Examination
from leaklab.sim.cores.finding import build_on, core_named_in
from leaklab.sim.modules.judging import ModuleCheck
from leaklab.sim.modules.target import ModuleSimulation
from leaklab.sim.simulation import Simulation
from leaklab.tvla.options import DESIGNS, TTestOptions

_MAX_CASES = 10_000

_Names = Annotated[list[str], Field(min_length=1)]


class _Settings(Table):
    """At the top of the file they are defaults for its tests."""

    traces: int | float | str | None = None
    order: int = 1
    window: int | None = None
    chi_squared: bool = False
    design: str = DESIGNS[0]
    specific: str | None = None
    inputs: dict[str, str] | None = None
    cycles: str | None = None
    fixed_inputs: int = 4
    stop_early: bool = False
    prove: bool = True
    noise: int | float = 0
    delays: str | None = None
    weights: dict[str, int] | None = None
    engine: str = "sliced"
    seed: int = 0


class _Test(_Settings):
    kernels: _Names
    builds: _Names = Field(default_factory=lambda: ["plain"])
    cores: _Names = Field(default_factory=lambda: ["base"])
    exts: _Names | None = None
    models: _Names | None = None
    shares: Annotated[list[int], Field(min_length=1)] | None = None
    expect: Literal["no-leak-detected", "leak", "invalid"] = "no-leak-detected"


class _Campaign(_Settings):
    tests: Annotated[list[_Test], Field(min_length=1)]


@dataclass(frozen=True)
class PlannedCheck:
    run: Callable[[Cluster | None], CheckResult]
    expected: Verdict


def _of_program(
    simulation: Simulation,
    build: Build,
    examination: Examination,
    for_cases: TTestOptions | None,
    cluster: Cluster | None,
) -> CheckResult:
    examination = replace(examination, assessment=replace(examination.assessment, cluster=cluster))
    own = examination.run(simulation.target(build))
    return checked_with_cases(own, simulation, build, examination, for_cases) if for_cases else own


def read_campaign(path: Path, running: TTestOptions) -> list[PlannedCheck]:
    """All of it is validated. `running` gives the threads and the checkpoints."""
    table, planned = read_table(path, _Campaign), list[PlannedCheck]()
    for number, test in enumerate(table.tests, start=1):
        defaults = table.model_dump(include=_Settings.model_fields.keys() - test.model_fields_set)
        checks = _checks(test.model_copy(update=defaults), path.parent, running)
        try:
            planned += itertools.islice(checks, _MAX_CASES + 1 - len(planned))
        except InputError as error:
            raise InputError(f"{path}, [[tests]] number {number}: {error}") from None
    if len(planned) > _MAX_CASES:
        raise InputError(f"{path} has over {_MAX_CASES:,} combinations. Split it.")
    return planned


def _checks(test: _Test, folder: Path, running: TTestOptions) -> Iterator[PlannedCheck]:
    options = replace(
        running,
        traces=test.traces,
        order=test.order,
        window=test.window,
        chi_squared=test.chi_squared,
        design=test.design,
        specific=test.specific,
        fixed_inputs=test.fixed_inputs,
        stop_early=test.stop_early,
        seed=test.seed,
    )
    for_cases = None if test.inputs or test.cycles or test.specific else options
    counts: list[int | None] = [*(test.shares or ())] or [None]
    models: list[str | None] = [*(test.models or ())] or [None]
    exts: list[str | None] = [*(test.exts or ())] or [None]
    cores = [core_named_in(folder, name) for name in test.cores]
    builds = [build_on(build, core) for core in cores for build in test.builds]
    for name, shares, ext in itertools.product(test.kernels, counts, exts):
        if module := find_module(named_in(folder, name), shares, ext):
            yield from _checks_of_rtl(module, test, options, models)
            continue
        kernel = held_kernel(named_in(folder, name), shares, test.inputs, ext)
        examination = Examination(Assessment.of(kernel, options), test.prove)
        for build, model in itertools.product(builds, models):
            simulation = Simulation.of(
                kernel, model, test.weights, test.noise, test.engine, test.cycles, build.core
            ).with_delays(test.delays)
            run = partial(_of_program, simulation, build, examination, for_cases)
            yield PlannedCheck(run, Verdict(test.expect))


def _checks_of_rtl(
    module: Module, test: _Test, options: TTestOptions, models: list[str | None]
) -> Iterator[PlannedCheck]:
    settings = test.weights, test.noise, test.engine, test.cycles
    for build, core, model in itertools.product(test.builds, test.cores, models):
        subject = ModuleSimulation.of(module, (build, core), test.inputs, model, *settings)
        check = ModuleCheck(subject.with_delays(test.delays), options, test.prove)
        yield PlannedCheck(check.run, Verdict(test.expect))
