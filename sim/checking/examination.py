"""All that `check` does to a target: the t-test, then the proof, then tests of what is left."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from leaklab import _progress
from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.diagnostics import Leak
from leaklab._results.simulation import CheckResult
from leaklab.core.signals import NETS
from leaklab.kernels.execution.taint import TaintRecord
from leaklab.kernels.execution.unreached import unreached
from leaklab.sim.causes.of_crossings import timing_leaks
from leaklab.sim.causes.regrouping import regrouping_caveats
from leaklab.sim.checking import check_result
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.checking.check_result import ProbeEvidence, TraceTest
from leaklab.sim.declassifying.audit import require_fit_to_declassify, require_one_meaning
from leaklab.sim.declassifying.outcomes import OUTCOME
from leaklab.sim.paths.others import OtherPaths
from leaklab.sim.probe_tests.run import ProbeTester
from leaklab.sim.prover.conclusion import Extent, proof_result
from leaklab.sim.prover.glitches.of_soc import GlitchGoal
from leaklab.sim.prover.limits import Limits
from leaklab.sim.prover.proof import (
    DEFAULT_GIGABYTES,
    TRACES_IF_ASSUMED,
    Attempt,
    Proof,
    SearchResult,
)
from leaklab.sim.public_values import Values, Variants, spelt
from leaklab.sim.target import DEFAULT_TRACES, Target, target_of
from leaklab.sim.timed.engine import TimedEngine
from leaklab.tvla.battery import Battery
from leaklab.tvla.bit_tests import BitTest
from leaklab.tvla.controls import BRIEF_TRACES
from leaklab.tvla.judge import Trial, judge

_USUAL_PATHS = 4  # among which the false alarms are shared
_LARGE_CIRCUIT = 1_000_000  # nodes and flips, from which a proof takes more memory than a test
_NO_SECRET = (
    "No secret varies, so nothing can show whether a probe depends on one. For a pass, do not "
    "hold every secret at one value."
)


@dataclass
class _Gathered:
    searches: list[SearchResult] = field(default_factory=list)
    tests: list[BitTest] = field(default_factory=list)
    leaks: list[Leak] = field(default_factory=list)
    taints: list[TaintRecord] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)


@dataclass(frozen=True)
class Examination:
    assessment: Assessment
    proves: bool = True
    """Never on Verilator, if that was asked for."""
    stops_at_a_leak: bool = False
    """If the t-test finds one, that will do."""
    first_attempt: Attempt | None = None
    """The search on the target itself, if it has been made already."""
    probe_traces: int | None = None
    """For the tests of single probes, if not as many as for the t-test."""
    gigabytes: float = DEFAULT_GIGABYTES

    def run(self, target: Target, longer_controls: Mapping[str, CheckResult] = {}) -> CheckResult:
        require_fit_to_declassify(target)
        test = self.assessment.t_test(target)
        controls = self.assessment.brief_controls(target, test)
        if test.measured.has_wrong_output or (self.stops_at_a_leak and test.trial.found_leak):
            probes = ProbeEvidence()
        elif not target.image.kernel.has_varying_secret:
            probes = ProbeEvidence(untestable=_NO_SECRET)
        else:
            probes = self._probes(target, test, [controls, longer_controls])
        require_one_meaning(target)
        result = check_result.of(target, test, controls, probes, longer_controls)
        if not (result and target.model.is_fitted):
            return result
        # In a test of the sum, a heavy group can drown a light one.
        equal = replace(target.model, weights=(), is_fitted=False)
        again = self.run(target_of(target.image, target.build, equal, target.engine.name))
        return result if again else again

    def _prover(self, target: Target, test: TraceTest) -> Proof | None:
        if not self.proves or (target.specialised is None and target.obstacle is None):
            return None
        order, sites = min(self.assessment.battery.order, 2), self.assessment.most_sites
        if order > 1 and target.specialised and target.specialised.size > _LARGE_CIRCUIT:
            _progress.announce(f"The proof that follows may take up to {self.gigabytes:g} GB.")
        return Proof(
            self.assessment,
            order=order,
            seconds=None,
            gigabytes=self.gigabytes,
            most_sites=sites,
            is_brief=test.trial.found_leak,
        )

    def _probes(
        self, target: Target, test: TraceTest, controls: list[Mapping[str, CheckResult]]
    ) -> ProbeEvidence:
        prover, found = self._prover(target, test), _Gathered()
        limits = prover.limits() if prover else None
        make = partial(target_of, build=target.build, model=target.model, engine=target.engine.name)
        variants = Variants(target, self.assessment.design.seed, make)
        look_at = partial(
            self._look_at,
            found,
            prover,
            limits,
            (1 + len(variants)) * (_USUAL_PATHS if target.path else 1),
        )

        # Where timing varies, only a test of like with like can name the lines.
        is_named = test.trial.found_leak and not target.engine.divergences
        look_at(target, None, may_test=not (is_named or test.trial.problem))
        found.leaks += self._named_nets(target, test, found.leaks)
        paths = OtherPaths(target, variants.note)
        if not (found.leaks or test.trial.found_leak or test.trial.problem):
            self._follow(paths, {}, found, look_at)
            for values, other in () if found.leaks else variants:
                if OUTCOME in values:
                    self._with_t_test(other, values, found, look_at)
                else:
                    require_fit_to_declassify(other)
                    look_at(other, values, may_test=True)
                self._follow(OtherPaths(other, variants.note), values, found, look_at)
                if found.leaks:
                    break

        caveats, result = [*(() if found.leaks else paths.caveats()), *variants.caveats()], None
        taints, untestable = [target.taint, *found.taints], variants.failed_outcome
        if variants.outcomes_left and unreached(target.image, taints):
            untestable = variants.outcomes_left
        if prover:
            extent = Extent.of(target, taints, caveats, paths, variants, len(found.searches))
            evidence = replace(
                check_result.evidence_of(test, controls),
                probe_tests=(*(bits.trial for bits in found.tests), *found.trials),
                unsettled=target.image.kernel.unsettled,
            )
            # A crossing says nothing against a proof unless it is confirmed, at the proof's order.
            if test.trial.crossed and not (test.trial.found_leak and test.is_within(prover.order)):
                evidence = replace(evidence, t_test=replace(test.trial, crossed=False))
            result = proof_result(prover, extent, found.searches, judge(evidence))
        if unsettled := target.image.kernel.unsettled:
            caveats.append(Caveat(kind=CaveatKind.DRAFT, text=unsettled))
        if not result:  # so there is no proof
            untestable = untestable or variants.blind_spot
        caveats += regrouping_caveats(target.image, [*test.leaks, *found.leaks], self.assessment)
        return ProbeEvidence(
            proof=result,
            tests=found.tests,
            on_other_paths=found.trials,
            paths=len(paths.tested),
            untestable=None if found.leaks else untestable,
            declassified=variants.declassified,
            leaks=[_within(target, leak) for leak in found.leaks],
            taints=found.taints,
            caveats=caveats,
        )

    def _follow(
        self, paths: OtherPaths, values: Values, found: _Gathered, look_at: Callable[..., None]
    ) -> None:
        for other in () if found.leaks else paths:
            if other.path == paths.may_give_up:  # so its outputs say nothing
                look_at(other, values, may_test=True)
            else:
                self._with_t_test(other, values, found, look_at)
            if found.leaks or any(trial.problem for trial in found.trials[-1:]):
                return
        if paths.gap:
            found.trials.append(Trial(fewest_traces=0, problem=paths.gap))

    def _with_t_test(
        self, other: Target, values: Values, found: _Gathered, look_at: Callable[..., None]
    ) -> None:
        """For a path's outputs, and the orders that no probe shows."""
        require_fit_to_declassify(other)
        assessment = replace(self.assessment, checkpoints=None, cluster=None)
        traces, held = assessment.length(other), assessment.design.held
        if assessment.battery.names == Battery().names:
            traces = min(traces, BRIEF_TRACES)
        design = replace(assessment.design, held={n: values.get(n, held[n]) for n in held})
        test = replace(assessment, design=design, traces=traces).t_test(other)
        problem = test.trial.problem
        problem = problem and f"On another path through its branches: {problem}"
        found.trials.append(replace(test.trial, problem=problem))
        found.leaks += (_found_at(leak, values) for leak in test.leaks)
        if not test.measured.has_wrong_output:
            look_at(other, values, may_test=not found.leaks)
        require_one_meaning(other)

    def _look_at(
        self,
        found: _Gathered,
        prover: Proof | None,
        limits: Limits | None,
        targets: int,
        target: Target,
        values: Values | None,
        *,
        may_test: bool,
    ) -> None:
        leaks: list[Leak] = []
        attempt = self.first_attempt if values is None else None
        if attempt is None and prover and limits:
            attempt = prover.attempt(target, limits)
        if attempt:
            result = attempt.result if values is None else attempt.result.found_at(values)
            found.searches.append(result)
            leaks += result.leaks
        if may_test and not leaks and not target.secret_timing():
            leaks += self._test_the_rest(found, target, attempt, targets)
        leaks += timing_leaks(target)
        if values is not None:
            found.taints += [seen for _, seen in target.executions()]
            leaks = [_found_at(leak, values) for leak in leaks]
        found.leaks += leaks

    def _test_the_rest(
        self, found: _Gathered, target: Target, attempt: Attempt | None, targets: int
    ) -> list[Leak]:
        traces, goal, chosen = self._probe_traces(target), None, None
        if target.specialised is None and found.tests:
            traces //= targets
        # At a limit, the search for glitches may not have come to the last cycles.
        is_cut = (
            attempt and isinstance(attempt.goal, GlitchGoal) and not attempt.goal.reaches.is_whole
        )
        if attempt and attempt.undecided is not None and attempt.assumed is not None and not is_cut:
            goal, chosen = attempt.goal, np.flatnonzero(attempt.undecided | attempt.assumed)
            chosen = chosen[chosen > 0]
            if attempt.assumed.any():
                traces = max(traces, TRACES_IF_ASSUMED)
        tests, leaks = self._tester().run(target, traces, targets, goal, chosen)
        found.tests += tests
        if target.blind_spot:
            found.trials.append(Trial(fewest_traces=traces, blind_spot=target.blind_spot))
        return list(leaks)

    def _named_nets(self, target: Target, test: TraceTest, known: list[Leak]) -> Sequence[Leak]:
        """A trace has only the sum over all nets."""
        named = {leak.pc for leak in known if leak.group == NETS.group.value}
        sums = [leak for leak in test.leaks if leak.signal == NETS.name and leak.pc not in named]
        if not (sums and isinstance(target.engine, TimedEngine)):
            return []
        samples = np.unique([leak.cycle for leak in sums])
        return self._tester().of_nets(target, self._probe_traces(target), 1, samples)[1]

    def _probe_traces(self, target: Target) -> int:
        """Only following the nets is so slow that the t-test has fewer."""
        if isinstance(target.engine, TimedEngine):
            return self.probe_traces or self.assessment.traces or DEFAULT_TRACES[target.engine.name]
        return self.probe_traces or self.assessment.length(target)

    def _tester(self) -> ProbeTester:
        assessment, design = self.assessment, self.assessment.design
        return ProbeTester(design.seed, design.fixed_inputs, assessment.jobs, assessment.most_sites)


def _found_at(leak: Leak, values: Values) -> Leak:
    texts = dict.fromkeys(filter(None, (spelt(values), leak.public_inputs)))
    return replace(leak, public_inputs=" ".join(texts) or None)


def _within(target: Target, leak: Leak) -> Leak:
    """One from another path gets a cycle of this target's: of its instruction, if that runs."""
    pcs = target.triggered.pc[target.tested]
    if leak.pc in pcs[leak.cycle : leak.cycle + 2]:
        return leak
    own = np.flatnonzero(pcs == leak.pc)
    nearest = own[np.abs(own - leak.cycle).argmin()] if len(own) else min(leak.cycle, len(pcs) - 1)
    return replace(leak, cycle=int(nearest))
