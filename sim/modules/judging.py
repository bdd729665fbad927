"""All that `check` and `prove` do to a stand-alone design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from leaklab._cluster import Cluster
from leaklab._errors import InputError
from leaklab._results import diagnostics
from leaklab._results.diagnostics import Leak
from leaklab._results.proofs import ProofResult
from leaklab._results.simulation import CheckResult
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.sim.checking import check_result
from leaklab.sim.checking.check_result import ProbeEvidence, TraceTest
from leaklab.sim.checking.tester import Tester
from leaklab.sim.engine import Tap
from leaklab.sim.modules import proving
from leaklab.sim.modules.causes import leak_at
from leaklab.sim.modules.probe_tests import test_the_rest
from leaklab.sim.modules.public_values import at_each_value
from leaklab.sim.modules.results import proof_result, result_of
from leaklab.sim.modules.target import ModuleSimulation, ModuleTarget
from leaklab.sim.modules.values import PortDesign, reference_of
from leaklab.sim.modules.wiring import Wiring
from leaklab.sim.prover.glitches.of_soc import NETLISTS
from leaklab.sim.prover.goal import book_circuit
from leaklab.sim.prover.limits import LimitError, reason_for
from leaklab.sim.prover.proof import Proof, SearchResult
from leaklab.tvla.bit_tests import BitTest
from leaklab.tvla.confirmation import Crossings
from leaklab.tvla.judge import Judgement, judge
from leaklab.tvla.options import TTestOptions

_BRIEF_TRACES = 4_000  # enough to check the outputs and the controls
_NO_SECRET = "No secret varies, so nothing can show whether a probe depends on one."


class ModuleTester(Tester[ModuleTarget]):
    @staticmethod
    def for_ports(wiring: Wiring, options: TTestOptions) -> "ModuleTester":
        tester = ModuleTester.of(wiring.kernel, options)
        design = PortDesign.of(tester.design, wiring)
        return replace(tester, design=design, reference=reference_of(wiring))

    def _result(
        self, target: ModuleTarget, test: TraceTest, controls: Mapping[str, CheckResult]
    ) -> CheckResult:
        return result_of(target, test, controls, ProbeEvidence())

    def _causes(self, target: ModuleTarget, crossings: Crossings) -> "_Cycles":
        return _Cycles(target, crossings, self.most_sites)

    def _kernel(self, target: ModuleTarget) -> Kernel:
        return target.kernel

    def _name(self, target: ModuleTarget) -> str:
        return target.design.top


class _Cycles:
    """A sample sums thousands of nets. Only a look at each one can name it."""

    def __init__(self, target: ModuleTarget, crossings: Crossings, most_sites: int) -> None:
        self._target, self._most_sites = target, most_sites
        self._t = np.abs(crossings.t).max(axis=0)
        self.taps = [Tap(sample) for sample in crossings.samples.tolist()]

    def leaks(
        self,
        t: NDArray[np.float64],
        first_order_t: NDArray[np.float64],
        threshold: float,
        confirmed: NDArray[np.bool_],
    ) -> list[Leak]:
        target, leaks = self._target, []
        for place in np.flatnonzero(confirmed)[: self._most_sites].tolist():
            cycle = int(target.tested[self.taps[place].sample])
            leak = leak_at(target, target.design.whole, cycle, diagnostics.MEASURED, None)
            leaks.append(replace(leak, t=float(self._t[place])))
        return leaks


@dataclass(frozen=True)
class ModuleCheck:
    simulation: ModuleSimulation
    options: TTestOptions
    proves: bool = True

    def __post_init__(self) -> None:
        ModuleTester.for_ports(self.simulation.wiring, self.options)  # which checks the options

    def run(self, cluster: Cluster | None = None) -> CheckResult:
        return at_each_value(self.simulation, partial(self._run, cluster))

    def _run(self, cluster: Cluster | None, simulation: ModuleSimulation) -> CheckResult:
        tester = replace(ModuleTester.for_ports(simulation.wiring, self.options), cluster=cluster)
        target = simulation.target()
        test = tester.t_test(target)
        controls = tester.brief_controls(target, test)
        if test.measured.has_wrong_output:
            probes = ProbeEvidence()
        elif not target.kernel.has_varying_secret:
            probes = ProbeEvidence(untestable=_NO_SECRET)
        else:
            probes = self._probes(tester, target, test, controls)
        return result_of(target, test, controls, probes)

    def _probes(
        self,
        tester: ModuleTester,
        target: ModuleTarget,
        test: TraceTest,
        controls: Mapping[str, CheckResult],
    ) -> ProbeEvidence:
        proof = Proof.of(target.wiring.kernel, order=min(tester.battery.order, 2), time_limit=None)
        proof = replace(proof, is_brief=test.trial.found_leak)
        attempt = proving.attempt(proof, target, proof.limits()) if self.proves else None
        leaks: Sequence[Leak] = attempt.result.leaks if attempt else ()
        tests: list[BitTest] = []
        if not (leaks or test.trial.problem):
            tests, leaks = test_the_rest(tester, target, attempt, test.trial.found_leak)
        if attempt is None:
            return ProbeEvidence(tests=tests, leaks=leaks)
        evidence = replace(
            check_result.evidence_of(test, [controls]),
            probe_tests=tuple(bits.trial for bits in tests),
            unsettled=target.blind_spot,
        )
        # A crossing says nothing against a proof unless it is confirmed, at the proof's order.
        if test.trial.crossed and not (test.trial.found_leak and test.is_within(proof.order)):
            evidence = replace(evidence, t_test=replace(test.trial, crossed=False))
        result = proof_result(proof, target, attempt.result, judge(evidence))
        return ProbeEvidence(proof=result, tests=tests, leaks=leaks)


def prove_module(proof: Proof, simulation: ModuleSimulation) -> ProofResult:
    if proof.words:
        raise InputError("Stand-alone RTL is probed net by net. Leave out --probe.")
    if proof.netlist != NETLISTS[0]:
        raise InputError(
            "Stand-alone RTL is probed as it is written. Leave out --netlist, and list your own "
            "netlist in the manifest's 'sources'."
        )
    limits = proof.limits()

    def prove(simulation: ModuleSimulation) -> ProofResult:
        try:
            target = simulation.target(partial(book_circuit, limits))
        except (LimitError, MemoryError) as error:
            return proof_result(proof, simulation, SearchResult(reason=reason_for(error)))
        attempt = proving.attempt(proof, target, limits)
        if attempt.result.has_leak or attempt.reached_limit:
            return proof_result(proof, target, attempt.result)
        options = TTestOptions(traces=_BRIEF_TRACES, jobs=proof.assessment.jobs)
        tested = ModuleTester.for_ports(simulation.wiring, options).with_controls(target)
        return proof_result(proof, target, attempt.result, Judgement(tested.verdict, tested.reason))

    return at_each_value(simulation, prove)
