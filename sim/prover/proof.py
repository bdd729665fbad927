"""Proofs of one build, from its circuits to a verdict."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import unknown_name
from leaklab._options import positive_number, whole_number
from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.proofs import ProofResult, ProofVerdict
from leaklab.kernels.builds import Build
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.taint import TaintRecord
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.sim import coverage
from leaklab.sim.causes.of_proofs import ProofCauses
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.declassifying.audit import require_fit_to_declassify
from leaklab.sim.declassifying.substituting import substituted
from leaklab.sim.paths.others import OtherPaths
from leaklab.sim.probes import LeakageModel
from leaklab.sim.prover.decisions import LEAK, PROVED, UNDECIDED
from leaklab.sim.prover.goal import ProofGoal, book_circuit, goal_of
from leaklab.sim.prover.limits import LimitError, Limits, reason_for
from leaklab.sim.prover.search import Search
from leaklab.sim.public_values import Values, Variants, spelt
from leaklab.sim.sliced import SlicedEngine
from leaklab.sim.target import Target, sliced_target
from leaklab.tvla.judge import Judgement, judge_proof, judge_search
from leaklab.tvla.options import TTestOptions

PROBES = ("bit", "word")
DEFAULT_SECONDS = 600.0
DEFAULT_GIGABYTES = 4.0
TRACES_IF_ASSUMED = 100_000
"""An assumption deserves a real test."""

_MOST_SITES = 200
_BRIEF_TRACES = 4_000  # enough to check the outputs and the controls
# In place of a limit of time: a few seconds, and about as long again as the rules take.
_WORK, _WORK_PER_NODE = 6_000_000, 4

_ASSUMPTIONS = (
    "Input shares and random buffers are uniform, independent and fresh for each call.",
    "There are no glitches: a signal changes at most once in a cycle.",
    "There is no coupling: nothing leaks but the probed signals, each on its own.",
)
_STEERED = (
    "It is proved only at {count} of the values of the public {names}, which steers the code. For "
    "a proof at one value, hold it with --input."
)
_ON_SOME_PATHS = "It is proved on {count} paths, and its branches on randomness allow more."
_UNMASKED = (
    "What is declassified is public, and does not depend on the masks. The latter was tested on a "
    "sample."
)
_IDEAL_MASKS = (
    "The latency core's memory masks are uniform and independent for each address and seed, "
    "although they come from 32-bit seeds."
)


@dataclass(frozen=True)
class Attempt:
    """The search on one circuit."""

    result: ProofResult
    goal: ProofGoal | None = None
    """None if the search could not start."""
    undecided: NDArray[np.bool_] | None = None
    """For each of its observations, like the next."""
    assumed: NDArray[np.bool_] | None = None
    reached_limit: bool = False


@dataclass(frozen=True)
class Proof:
    assessment: Assessment
    """The short test that a proof must also pass: a kernel that computes nothing is leak-free."""
    words: bool = False
    order: int = 1
    seconds: float | None = DEFAULT_SECONDS
    """Without it, work is limited instead, and so the result is the same on every machine."""
    gigabytes: float = DEFAULT_GIGABYTES
    most_sites: int = _MOST_SITES
    is_brief: bool = False
    """A leak is known already, so a full list of its causes is not worth much time."""
    is_quick: bool = False
    """It leaves out the slow methods, and tries all others also once a leak is known."""

    @staticmethod
    def of(
        kernel: Kernel,
        *,
        probe: str = PROBES[0],
        order: int = 1,
        time_limit: float | None = DEFAULT_SECONDS,
        memory_limit: float = DEFAULT_GIGABYTES,
        jobs: int | None = None,
    ) -> "Proof":
        if probe not in PROBES:
            raise unknown_name("kind of probe", probe, PROBES)
        assessment = Assessment.of(kernel, TTestOptions(jobs=jobs))
        return Proof(
            replace(assessment, most_sites=0),
            probe == "word",
            whole_number("--order", order, 1, 2),
            None if time_limit is None else positive_number("--time-limit", "seconds", time_limit),
            positive_number("--memory-limit", "gigabytes", memory_limit),
        )

    def run(self, image: Image, build: Build, model: LeakageModel) -> ProofResult:
        """At every value of the public inputs that steer nothing, and at several of the others."""
        limits, model = self.limits(), replace(model, noise=0.0)
        make = partial(self._target, build=build, model=model, limits=limits)
        target = make(substituted(image, SlicedEngine.name))
        if isinstance(target, str):
            return self._nothing_known(image, build, model, target)
        require_fit_to_declassify(target)
        attempt = self.attempt(target, limits)
        results, taints, is_cut = [attempt.result], [target.taint], attempt.reached_limit
        del attempt
        variants, paths = Variants(target, 0, make), OtherPaths(target)
        others = chain(zip(repeat({}), paths), variants)
        for values, other in others if results[0].verdict is not ProofVerdict.LEAK else ():
            if isinstance(other, str):
                results.append(self._nothing_known(image, build, model, other))
                continue
            require_fit_to_declassify(other)
            results.append(found_at(self.attempt(other, limits).result, values))
            taints.append(other.taint)
            if results[-1].verdict is ProofVerdict.LEAK:
                break
        covered = () if results[-1].verdict is ProofVerdict.LEAK else paths.caveats()
        result = joined(target, results, taints, [*covered, *variants.caveats()], paths, variants)
        if result.verdict is ProofVerdict.LEAK or is_cut:
            return result
        traces = TRACES_IF_ASSUMED if result.assumes_ideal_masks else _BRIEF_TRACES
        tested = replace(self.assessment, traces=traces).with_controls(target)
        return subject_to(result, Judgement(tested.verdict, tested.reason))

    def limits(self) -> Limits:
        if self.seconds is None:
            return Limits(math.inf, self.gigabytes, _WORK)
        return Limits(self.seconds, self.gigabytes)

    def attempt(self, target: Target, limits: Limits) -> Attempt:
        unknown = partial(self._nothing_known, target.image, target.build, target.model)
        if target.circuit is None:
            return Attempt(unknown(_no_circuit(target.obstacle)))
        limits.begin(_WORK_PER_NODE * len(target.circuit.nodes))
        try:
            book_circuit(limits, target.circuit.size)
            goal = goal_of(target, limits, words=self.words, order=self.order)
            search = Search(goal.real, goal.ideal(), goal.stored, limits)
        except (LimitError, MemoryError) as error:
            return Attempt(unknown(reason_for(error)), reached_limit=True)
        outcome = search.run(
            goal.events.observations, self.order, is_brief=self.is_brief, is_quick=self.is_quick
        )
        del search

        is_complete = not outcome.count(UNDECIDED) and (self.order == 1 or outcome.all_pairs_seen)
        verdict = judge_search(leaks=bool(outcome.count(LEAK)), is_complete=is_complete)
        causes = ProofCauses(target, goal, outcome, self.most_sites)
        verdicts = outcome.singles.verdicts
        result = replace(
            unknown(outcome.obstacle if verdict is ProofVerdict.UNKNOWN else None),
            verdict=verdict,
            leaks=tuple(causes.leaks()),
            undecided=tuple(causes.undecided()),
            assumptions=(*_ASSUMPTIONS, _IDEAL_MASKS) if outcome.assumed else _ASSUMPTIONS,
            assumes_ideal_masks=outcome.assumed,
            probes=len(verdicts) - 1,
            probes_proved=int((verdicts[1:] == PROVED).sum()),
            probes_leaking=int((verdicts[1:] == LEAK).sum()),
            probes_undecided=int((verdicts[1:] == UNDECIDED).sum()),
            cycles=len(target.triggered),
            tested_cycles=target.stretches(),
        )
        undecided, assumed = verdicts == UNDECIDED, outcome.singles.is_assumed
        return Attempt(result, goal, undecided, assumed, outcome.reached_limit)

    def _target(
        self, image: Image, build: Build, model: LeakageModel, limits: Limits
    ) -> Target | str:
        """Or else, why there is none."""
        try:
            found = sliced_target(image, build, model, partial(book_circuit, limits))
        except (LimitError, MemoryError) as error:
            return reason_for(error)
        return _no_circuit(found) if isinstance(found, str) else found

    def _nothing_known(
        self, image: Image, build: Build, model: LeakageModel, reason: str | None
    ) -> ProofResult:
        return ProofResult(
            verdict=ProofVerdict.UNKNOWN,
            reason=reason,
            leaks=(),
            undecided=(),
            assumptions=_ASSUMPTIONS,
            assumes_ideal_masks=False,
            probes=0,
            probes_proved=0,
            probes_leaking=0,
            probes_undecided=0,
            caveats=tuple(coverage.of_build(image, build)),
            rewritten=image.plain is not None,
            kernel=image.kernel.name,
            shares=image.kernel.shares,
            build=build.name,
            core=image.core.name,
            cycles=None,
            code_bytes=image.code_bytes,
            elf_sha256=image.sha256,
            model=model.name,
            left_out=tuple(group for group, weight in model.named_weights.items() if not weight),
            probe=PROBES[self.words],
            order=self.order,
        )


def found_at(result: ProofResult, values: Values) -> ProofResult:
    leaks = (replace(leak, public_inputs=spelt(values) or None) for leak in result.leaks)
    return replace(result, leaks=tuple(leaks))


def joined(
    target: Target,
    results: Sequence[ProofResult],
    taints: Sequence[TaintRecord],
    caveats: Iterable[Caveat],
    paths: OtherPaths,
    variants: Variants[Any],
) -> ProofResult:
    """From the results at several values of the public inputs. The first is the target's."""
    kernel = target.image.kernel
    ranks = [ProofVerdict.LEAK, ProofVerdict.UNKNOWN, ProofVerdict.PROVED]
    worst = min(results, key=lambda result: ranks.index(result.verdict))
    gap = variants.failed_outcome or variants.outcomes_left
    if variants.steering:
        gap = gap or _STEERED.format(count=len(results), names=variants.names)
    if not paths.are_all or variants.branches_on_randomness:
        gap = gap or _ON_SOME_PATHS.format(count=len(paths.tested))
    if gap and worst.verdict is ProofVerdict.PROVED:
        worst = replace(worst, verdict=ProofVerdict.UNKNOWN, reason=gap)
    caveats, declassified = [*coverage.of_target(target), *caveats], variants.declassified
    if held := [
        argument.name for argument in kernel.inputs if argument.held and not argument.is_free
    ]:
        text = f"This covers one value of each input that is held: {', '.join(held)}."
        caveats.append(Caveat(kind=CaveatKind.HELD_INPUT, text=text))
    if kernel.reference is None:
        caveats.append(coverage.NO_REFERENCE)
    return replace(
        worst,
        assumptions=(
            *max((result.assumptions for result in results), key=len),
            *([_UNMASKED] if any(found.bits for found in declassified) else ()),
        ),
        declassified=declassified,
        assumes_ideal_masks=any(result.assumes_ideal_masks for result in results),
        probes=sum(result.probes for result in results),
        probes_proved=sum(result.probes_proved for result in results),
        probes_leaking=sum(result.probes_leaking for result in results),
        probes_undecided=sum(result.probes_undecided for result in results),
        caveats=tuple(caveats),
        paths=len(paths.tested),
        random_bits=target.image.random_bits(target.timeline),
        unreached=coverage.unreached_lines(target.image, taints),
        left_behind=coverage.left_behind(taints),
    )


def subject_to(result: ProofResult, test: Judgement) -> ProofResult:
    assumed = result.assumes_ideal_masks
    verdict, reason = judge_proof(result.verdict, result.reason, test, is_assumed=assumed)
    return replace(result, verdict=verdict, reason=reason)


def _no_circuit(obstacle: str | None) -> str:
    return f"{obstacle}, so there is no one circuit to prove. `check` tests it probe by probe."
