"""The four builds of a kernel side by side, on simulated traces."""

from collections.abc import Sequence
from dataclasses import replace

from leaklab._results.analysis import CpaResult
from leaklab._results.base import Verdict
from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.simulation import CheckResult, CompareResult
from leaklab.kernels.builds import PLAIN, Build
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.checking.examination import Examination
from leaklab.sim.live_attack import LiveAttack
from leaklab.sim.models import find_model, model_for
from leaklab.sim.simulation import Simulation
from leaklab.tvla.options import TTestOptions


def compare_simulated(
    simulation: Simulation,
    chosen: Sequence[Build],
    examination: Examination,
    attack: LiveAttack | None,
) -> CompareResult:
    assessment = examination.assessment
    builds: dict[str, CheckResult] = {}
    controls: dict[str, CheckResult] = {}
    attacks: dict[str, CpaResult] = {}
    for build in chosen:
        target = simulation.target(build)
        if build.name == PLAIN.name:
            controls = assessment.controls(target)
        builds[build.name] = examination.run(target, controls)
        if attack and builds[build.name].verdict is not Verdict.INVALID:
            attacks[build.name] = attack.run(target, assessment.length(target))
    proofs = {name: check.proof_result for name, check in builds.items()}
    return CompareResult(
        kernel=simulation.kernel.name,
        builds=builds,
        controls=controls,
        attacks=attacks,
        proofs={name: proof for name, proof in proofs.items() if proof is not None},
    )


def beside_the_default(
    result: CompareResult,
    simulation: Simulation,
    chosen: Sequence[Build],
    options: TTestOptions,
    proves: bool,
) -> CompareResult:
    """Adds each build's verdict under the model that `check` would use, at first order."""
    kernel = simulation.kernel
    model = find_model(model_for(kernel, None))
    if model.name == simulation.model.name or not kernel.has_varying_secret:
        return result
    brief = TTestOptions(
        traces=options.traces, seed=options.seed, jobs=options.jobs, stop_early=True
    )
    examination = Examination(Assessment.of(kernel, brief), proves, stops_at_a_leak=True)
    simulation, builds, beside = replace(simulation, model=model), dict(result.builds), {}
    by_name = {build.name: build for build in chosen}
    for name, check in result.builds.items():
        beside[name] = examination.run(simulation.target(by_name[name]))
        if check.verdict is Verdict.NO_LEAK_DETECTED and beside[name].verdict is Verdict.LEAK:
            text = (
                f"Under {model.name}, which `check` uses by default, {name} still leaks "
                "until `harden` repairs it."
            )
            caveat = Caveat(kind=CaveatKind.DEFAULT_MODEL, text=text)
            builds[name] = replace(check, caveats=(caveat, *check.caveats))
    return replace(result, builds=builds, under_default=beside)
