"""The builds of a kernel side by side, on simulated traces."""

from collections.abc import Sequence

from leaklab._results.attacks import CpaResult
from leaklab._results.base import Verdict
from leaklab._results.simulation import CheckResult, CompareResult
from leaklab.kernels.builds import PLAIN, Build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.sim.checking.cases import checked_with_cases
from leaklab.sim.checking.examination import Examination
from leaklab.sim.cores.finding import build_for
from leaklab.sim.hardware import synthesise_side_by_side, unsynthesised
from leaklab.sim.live_attack import LiveAttack
from leaklab.sim.simulation import Simulation
from leaklab.tvla.options import TTestOptions


def compare_simulated(
    simulation: Simulation,
    chosen: Sequence[Build],
    examination: Examination,
    attack: LiveAttack | None,
    for_cases: TTestOptions | None,
) -> CompareResult:
    """Without `for_cases`, only the manifest's own call runs."""
    assessment = examination.assessment
    kernel = simulation.kernel
    missing = unsynthesised(build_for(kernel, build).core for build in chosen)
    if min(len(missing), assessment.jobs) > 1:
        compile_kernel(kernel)  # so that a fault in it shows before the wait
        synthesise_side_by_side(missing, assessment.jobs)
    builds: dict[str, CheckResult] = {}
    controls: dict[str, CheckResult] = {}
    attacks: dict[str, CpaResult] = {}
    for build in chosen:
        target = simulation.target(build)
        if build.name == PLAIN.name:
            controls = assessment.controls(target)
        builds[build.name] = examination.run(target, controls)
        if for_cases:
            builds[build.name] = checked_with_cases(
                builds[build.name], simulation, build, examination, for_cases
            )
        if attack and builds[build.name].verdict is not Verdict.INVALID:
            attacks[build.name] = attack.run(target, assessment.length(target))
    proofs = {name: check.proof_result for name, check in builds.items()}
    return CompareResult(
        kernel=kernel.name,
        builds=builds,
        controls=controls,
        attacks=attacks,
        proofs={name: proof for name, proof in proofs.items() if proof is not None},
    )
