"""`leaklab campaign`."""

import itertools
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from leaklab import _progress
from leaklab._errors import InputError
from leaklab._results.base import Verdict
from leaklab._results.repair import CampaignResult
from leaklab._toml import Table, read_table
from leaklab._workflows.check import check
from leaklab._workflows.checking.assessment import Assessment
from leaklab._workflows.shared import options
from leaklab._workflows.shared.ci_files import CiFiles, FileName, case_of
from leaklab._workflows.shared.reporting import Reporting
from leaklab.kernels.builds import find_build
from leaklab.kernels.catalogue import named_in
from leaklab.sim.models import find_model, model_for

_MAX_CASES = 10_000

_Names = Annotated[list[str], Field(min_length=1)]


class _Settings(Table):
    """At the top of the file they are defaults for its tests."""

    traces: int | float | str | None = None
    order: int = 1
    window: int | None = None
    chi_squared: bool = False
    design: str = options.DESIGNS[0]
    specific: str | None = None
    inputs: dict[str, str] | None = None
    cycles: str | None = None
    fixed_inputs: int = 4
    stop_early: bool = False
    prove: bool = True
    noise: int | float = 0
    weights: dict[str, int] | None = None
    engine: str = "sliced"
    seed: int = 0


class _Test(_Settings):
    kernels: _Names
    builds: _Names
    models: _Names | None = None
    shares: Annotated[list[int], Field(min_length=1)] | None = None
    expect: Literal["no-leak-detected", "leak", "invalid"] = "no-leak-detected"


class _Campaign(_Settings):
    tests: Annotated[list[_Test], Field(min_length=1)]


def campaign(
    file: str | PathLike[str],
    *,
    output: FileName = None,
    junit: FileName = None,
    sarif: FileName = None,
    jobs: int | None = None,
    checkpoint: FileName = None,
    scheduler: str | None = None,
) -> CampaignResult:
    """Checks each combination of kernel, build and model that a TOML file lists.

    Each has an expected verdict. The whole file is validated before the first test runs.
    `output`, `checkpoint` and `scheduler` are those of `check`.
    """
    arguments = dict(locals())
    ci_files, reporting, path = CiFiles(junit, sarif), Reporting(campaign, arguments), Path(file)
    options.job_count(jobs)
    planned = list(itertools.islice(_plan(path), _MAX_CASES + 1))
    if len(planned) > _MAX_CASES:
        raise InputError(f"{path} has over {_MAX_CASES:,} combinations. Split it.")
    cases = []
    with _progress.task("Campaign", len(planned)) as advance:
        for arguments, expected in planned:
            result = check(**arguments, jobs=jobs, checkpoint=checkpoint, scheduler=scheduler)
            cases.append(case_of(result, expected))
            advance(1)
    whole = CampaignResult(as_expected=all(case.as_expected for case in cases), cases=tuple(cases))
    whole = reporting.finish(whole, simulates=True)
    ci_files.write(cases)
    return whole


def _plan(path: Path) -> Iterator[tuple[dict[str, Any], Verdict]]:
    table, shared = read_table(path, _Campaign), set(_Settings.model_fields)
    for number, test in enumerate(table.tests, start=1):
        settings = table.model_dump(include=shared) | test.model_dump(
            include=shared, exclude_unset=True
        )
        counts: list[int | None] = [*(test.shares or ())] or [None]
        models: list[str | None] = [*(test.models or ())] or [None]
        matrix = itertools.product(test.kernels, counts, test.builds, models)
        for name, shares, build, model in matrix:
            try:
                kernel = named_in(path.parent, name)
                _validate(kernel, shares, build, model, settings)
            except InputError as error:
                raise InputError(f"{path}, [[tests]] number {number}: {error}") from None
            chosen = {"kernel": kernel, "shares": shares, "build": build, "model": model}
            yield settings | chosen, Verdict(test.expect)


def _validate(
    kernel: options.KernelName,
    shares: int | None,
    build: str,
    model: str | None,
    settings: dict[str, Any],
) -> None:
    find_build(build)
    loaded = options.held_kernel(kernel, shares, settings["inputs"])
    find_model(model_for(loaded, model), settings["weights"], settings["noise"])
    options.require_engine(settings["engine"])
    options.cycle_range(settings["cycles"])
    Assessment.asked_for(loaded, settings)
