"""One verdict on a manifest and the cases that it lists."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.proofs import ProofResult, ProofVerdict
from leaklab._results.simulation import CheckResult
from leaklab.kernels.builds import Build
from leaklab.kernels.manifest.cases import listed_cases
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.checking.examination import Examination
from leaklab.sim.simulation import Simulation
from leaklab.tvla.options import TTestOptions

_Judged = TypeVar("_Judged", CheckResult, ProofResult)


def with_cases(own: _Judged, kernel: Kernel, judge: Callable[[Kernel], _Judged]) -> _Judged:
    """No case is judged after a leak."""
    results, calls = [own], [kernel]
    for case in listed_cases(kernel):
        if results[-1].verdict != "leak":
            calls.append(case.kernel)
            results.append(judge(calls[-1]))
    return joined(results, calls)


def joined(results: Sequence[_Judged], calls: Sequence[Kernel]) -> _Judged:
    """The first result that is a leak, or else the first that is no pass, or else the first."""
    own: _Judged = results[0]
    if failed := [result for result in results if not result]:
        return next((result for result in failed if result.verdict == "leak"), failed[0])
    if len(results) == 1:
        return own
    # Another entry has other code, so a line is reached if any case with this one's ran it.
    unreached: dict[str, list[str]] = {}
    for call, result in zip(calls, results, strict=True):
        known = unreached.get(call.entry, result.unreached)
        unreached[call.entry] = [line for line in known if line in result.unreached]
    text = f"So did the cases {', '.join(result.kernel for result in results[1:])}."
    note = Caveat(kind=CaveatKind.CASES, text=f"The kernel itself passed. {text}")
    lines = dict.fromkeys(line for found in unreached.values() for line in found)
    declassified = (found for result in results for found in result.declassified)
    most = {found.name: found for found in sorted(declassified, key=lambda found: found.bits)}
    return replace(
        with_weakest_proof(own, results),
        unreached=tuple(lines),
        declassified=tuple(most.values()),
        caveats=(*own.caveats, note),
    )


def checked_with_cases(
    own: CheckResult,
    simulation: Simulation,
    build: Build,
    examination: Examination,
    options: TTestOptions,
) -> CheckResult:
    """Each case is examined as the manifest's own call was, with `options`."""

    def judge(case: Kernel) -> CheckResult:
        assessment = replace(Assessment.of(case, options), cluster=examination.assessment.cluster)
        target = replace(simulation, kernel=case).target(build)
        return replace(examination, assessment=assessment).run(target)

    return with_cases(own, simulation.kernel, judge)


def with_weakest_proof(shown: _Judged, passes: Sequence[_Judged]) -> _Judged:
    """A result that stands for several is proved only as far as all of them are."""
    if isinstance(shown, ProofResult):
        ideal = next((proof for proof in passes if proof.assumes_ideal_masks), shown)
        return replace(
            shown, assumes_ideal_masks=ideal.assumes_ideal_masks, assumptions=ideal.assumptions
        )
    checks = [check for check in (shown, *passes) if isinstance(check, CheckResult)]
    weakest = min(checks, key=_strength_of_proof)
    return replace(
        shown,
        proof=weakest.proof,
        proof_result=weakest.proof_result,
        probes_proved=weakest.probes_proved,
        assumptions=weakest.assumptions,
        probe_test=weakest.probe_test,
    )


def _strength_of_proof(check: CheckResult) -> tuple[bool, bool]:
    """What a proof only assumes is also tested."""
    return check.proof is ProofVerdict.PROVED, check.probe_test is None
