"""`leaklab compare`."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from leaklab import _progress
from leaklab._results.analysis import CpaResult
from leaklab._results.base import Verdict
from leaklab._results.simulation import CheckResult, CompareResult
from leaklab._workflows import options
from leaklab._workflows.assessment import Assessment, subject_to
from leaklab._workflows.ci_files import CiFiles, FileName, case_of
from leaklab._workflows.live_attack import LiveAttack
from leaklab._workflows.target import prepare
from leaklab.kernels.builds import BUILDS, PLAIN
from leaklab.kernels.compiler import compile_kernel
from leaklab.reports import page
from leaklab.sim.models import find_model


def compare(
    kernel: options.KernelName,
    output: str | PathLike[str] | None = None,
    *,
    traces: int | None = None,
    model: str = "overwrite",
    weights: Mapping[str, int] | None = None,
    noise: float = 0.0,
    order: int = 1,
    window: int | None = None,
    chi_squared: bool = False,
    design: str = "fixed-vs-random",
    specific: str | None = None,
    shares: int | None = None,
    inputs: options.Inputs | None = None,
    fixed_inputs: int = 4,
    stop_early: bool = False,
    cpa: bool = False,
    cpa_target: str | None = None,
    engine: str = "sliced",
    seed: int = 0,
    jobs: int | None = None,
    junit: FileName = None,
    sarif: FileName = None,
) -> CompareResult:
    """Checks all four builds of a kernel on the same inputs, and runs both controls at length.

    `output` is a folder for index.html and its figures; without it nothing is written. With
    `cpa`, each build is also attacked at first order, with as many traces. The attack follows from
    the kernel's name, unless `cpa_target` names one of those that `cpa` has. The other
    arguments and the errors are those of `check`.
    """
    leakage_model = find_model(model, weights, noise)
    options.require_engine(engine)
    loaded = options.held_kernel(kernel, shares, inputs)
    assessment = Assessment.of(
        loaded,
        traces=traces,
        order=order,
        window=window,
        chi_squared=chi_squared,
        design=design,
        specific=specific,
        fixed_inputs=fixed_inputs,
        seed=seed,
        jobs=jobs,
        stop_early=stop_early,
    )
    attack = LiveAttack.of(loaded, assessment, cpa_target) if cpa or cpa_target else None
    ci_files = CiFiles(junit, sarif)
    if output is not None:
        page.require_room(Path(output))

    plain = compile_kernel(loaded)
    builds: dict[str, CheckResult] = {}
    controls: dict[str, CheckResult] = {}
    attacks: dict[str, CpaResult] = {}
    for build in BUILDS.values():
        target = prepare(plain, build, leakage_model, engine)
        if build is PLAIN:
            controls = assessment.controls(target)
        builds[build.name] = subject_to(assessment.with_controls(target), controls)
        if attack and builds[build.name].verdict is not Verdict.INVALID:
            attacks[build.name] = attack.run(
                target, assessment.traces or options.DEFAULT_TRACES[target.engine.name]
            )

    ci_files.write([case_of(one) for one in builds.values()])
    result = CompareResult(
        kernel=loaded.name, builds=builds, controls=controls, attacks=attacks, report=None
    )
    if output is None:
        return result
    descriptions = {build.name: build.description for build in BUILDS.values()}
    with _progress.task("Drawing the report"):
        report = page.write(result, Path(output), descriptions, leakage_model.description)
    return replace(result, report=report)
