"""Judges a library, has what was found repaired, and goes on until nothing is."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from leaklab import _progress
from leaklab._options import positive_number, trace_count
from leaklab._results.base import Verdict
from leaklab._results.diagnostics import TIMING, UNMASKED_VALUE, Leak
from leaklab._results.simulation import CheckResult
from leaklab.kernels.builds import Build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.taint import track_taint
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.rewrite.library.linking import Linked
from leaklab.kernels.rewrite.library.second_call import spoilt_inputs
from leaklab.kernels.rewrite.repairs.caution import LeakSite
from leaklab.kernels.rewrite.repairs.repairer import Repairer
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.checking.examination import Examination
from leaklab.sim.cores.finding import CoreName, build_for, build_to_repair
from leaklab.sim.declassifying.outcomes import Outcomes
from leaklab.sim.declassifying.substituting import substituted
from leaklab.sim.hardening.findings import as_written, findings_of, undecided_values
from leaklab.sim.hardening.trials import Trial
from leaklab.sim.models import find_model, model_for
from leaklab.sim.probes import LeakageModel
from leaklab.sim.prover.limits import GIGABYTE
from leaklab.sim.prover.proof import DEFAULT_GIGABYTES, Attempt, Proof
from leaklab.sim.segments.tables import SegmentedCircuit
from leaklab.sim.sliced import SlicedEngine
from leaklab.sim.target import DEFAULT_TRACES as CHECKED_TRACES
from leaklab.sim.target import Target, require_engine, target_of
from leaklab.sim.timed.engine import TimedEngine
from leaklab.tvla.options import TTestOptions

DEFAULT_TRACES = {"sliced": 1_000_000, "verilator": 10_000}
"""Ten times what `check` takes on the sliced engine."""

_CYCLES_TO_TEST_AS_CHECK_DOES = 1_000_000
# Enough for the outputs and the controls, where a proof has settled every probe.
_BRIEF_TRACES = {"sliced": 10_000, "verilator": 2_000}
_ALL_SITES, _MOST_COUNTED_NODES = 1_000_000, 100_000
_MOST_WORTH_PARTING = 0.1
# Each new order has new neighbours to be judged, so it must save enough to be worth a round.
_MOST_REORDERINGS, _WORTH_REORDERING = 4, 0.01

_FLAWED = (
    "The masking itself is flawed: the kernel computes a value that depends on a secret. No "
    "change of instructions repairs that. Correct the gadget."
)
_VARIABLE_TIME = (
    "The kernel's timing depends on a secret, which no change of instructions repairs. Make it "
    "constant-time."
)
_IN_SUPPORT = (
    "These leaks are in code that is not part of the output. Move its file from 'support' to "
    "'sources', or put markers around the call that is to be tested."
)
_STUCK = (
    "These leaks remain after every repair that applies, though each value is masked: the "
    "hardware combines two of them within one instruction. Keep those in other registers, or out "
    "of the registers at the same time."
)
_ON_THE_SECOND_CALL = (
    "The first call is sound, but a second one holds a value that depends on a secret. Look at "
    "what the code keeps from one call to the next."
)


@dataclass(frozen=True)
class Settings:
    build: Build
    model: LeakageModel
    engine: str
    proves: bool
    test: TTestOptions
    gigabytes: float

    @staticmethod
    def of(
        kernel: Kernel,
        build: str,
        model: str | None,
        weights: Mapping[str, int] | None,
        engine: str,
        test: TTestOptions,
        *,
        proves: bool = True,
        memory_limit: float | None = None,
        core: CoreName = "base",
    ) -> "Settings":
        """Whatever is wrong with an option shows here, before an earlier output is touched."""
        chosen = build_for(kernel, build_to_repair(build, core))
        leakage_model = find_model(model_for(kernel, model, chosen.core), weights)
        require_engine(engine)
        checked = Assessment.of(kernel, test)
        test = replace(test, seed=checked.design.seed)
        if memory_limit is None:
            machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / GIGABYTE
            memory_limit = max(DEFAULT_GIGABYTES, machine / 2)
        gigabytes = positive_number("--memory-limit", "gigabytes", memory_limit)
        proves &= engine == SlicedEngine.name
        return Settings(chosen, leakage_model, engine, proves, test, gigabytes)


@dataclass(frozen=True)
class Failure:
    check: CheckResult
    reason: str
    leaks: tuple[Leak, ...]


@dataclass
class Passed:
    checks: dict[str, CheckResult] = field(default_factory=dict)
    """By the names of the trials."""
    executed: set[int] = field(default_factory=set)
    """The instructions as written that they ran."""
    is_steered: bool = False


class _Changed(Exception):  # noqa: N818
    """The code is another now, so whatever was judged must be judged again."""


class Rounds:
    def __init__(
        self,
        repairer: Repairer,
        trials: Sequence[Trial],
        written: Image,
        settings: Settings,
        folder: Path,
    ) -> None:
        self._repairer, self._trials, self._written = repairer, list(trials), written
        self._settings, self._folder = settings, folder
        self._seeds = itertools.count(settings.test.seed + 1)
        self._reorderings, self._sound = 0, set[str]()
        self._known: dict[str, tuple[bytes, tuple[Attempt, list[LeakSite]]]] = {}
        self.count = 0

    def run(self) -> Passed | Failure:
        while True:
            self.count += 1
            with _progress.task(f"Judging, round {self.count}"):
                try:
                    return self._round()
                except _Changed:
                    continue

    def _round(self) -> Passed | Failure:
        library, passed = self._repairer.assemble(), Passed()
        for repeats in (False, True):
            chosen = [trial for trial in self._trials if trial.is_twice is repeats]
            links = [(trial, trial.link(library, self._folder)) for trial in chosen]
            attempts, findings, share = {}, list[LeakSite](), 0.0
            for trial, linked in links if self._settings.proves else ():
                # A repair for another case may have left this one's code as it was.
                code, known = self._known.get(trial.name, (None, None))
                attempt, found = (
                    known if known and code == linked.image.memory else self._attempt(linked, trial)
                )
                self._known[trial.name] = linked.image.memory, (attempt, found)
                result, attempts[trial.name] = attempt.result, attempt
                if failure := self._flaw(trial, linked, result.leaks):
                    return failure
                findings += found
                leaks = result.leaks or result.undecided
                share = max(share, sum(leak.repeats for leak in leaks) / (result.cycles or 1))
            self._answer(findings, share)
            for trial, linked in links:
                if failure := self._examine(trial, linked, attempts.get(trial.name), passed):
                    return failure
        return passed

    def _answer(self, findings: list[LeakSite], share: float) -> None:
        """`share` is that of the cycles in which they were made."""
        may_move = share > _WORTH_REORDERING and self._reorderings < _MOST_REORDERINGS
        may_move &= not self._settings.model.glitches
        self._reorderings += may_move
        if findings and self._repairer.answer(findings, may_move=may_move):
            raise _Changed

    def _target(self, image: Image, model: LeakageModel | None = None) -> Target:
        settings = self._settings
        image = substituted(image, settings.engine)
        return target_of(image, settings.build, model or settings.model, settings.engine)

    def _assessment(self, image: Image, traces: int | None) -> Assessment:
        test = replace(self._settings.test, traces=traces, seed=next(self._seeds) % 2**64)
        return replace(Assessment.of(image.kernel, test), most_sites=_ALL_SITES)

    def _attempt(self, linked: Linked, trial: Trial) -> tuple[Attempt, list[LeakSite]]:
        target = self._target(linked.image)
        # On a long kernel, counting takes longer than parting what the rules leave.
        circuit = target.specialised
        is_long = isinstance(circuit, SegmentedCircuit) or (
            circuit is not None and len(circuit.nodes) > _MOST_COUNTED_NODES
        )
        guard = self._assessment(linked.image, None)
        prover = Proof(
            guard,
            seconds=None,
            gigabytes=self._settings.gigabytes,
            most_sites=_ALL_SITES,
            is_quick=is_long,
        )
        attempt = prover.attempt(target, prover.limits())
        result = attempt.result
        # Where the prover has lost its way, parting neighbours costs cycles and does not help. In
        # two calls that is the only cause, since the same instructions have been judged in one.
        is_lost = is_long and result.probes_undecided > _MOST_WORTH_PARTING * result.probes
        # Under glitches, though, one more nop is much cheaper than testing the nets.
        is_repeat = trial.is_twice and not target.model.glitches
        is_futile = is_repeat or attempt.reached_limit or is_lost
        if is_futile and result.probes_undecided and not result.leaks:
            return attempt, []
        # What is undecided is repaired like a leak, since what is apart is easier to prove. Beside
        # leaks it is mostly their echo, and waits for the next round unless that is dear.
        findings = list(findings_of(result.leaks, linked, target))
        if not is_futile and (is_long or not result.leaks):
            findings += findings_of(
                result.undecided, linked, target, undecided_values(attempt, target)
            )
        # The goal is large, and only the test of an assumption needs it.
        return attempt if result.assumes_ideal_masks else replace(attempt, goal=None), findings

    def _examine(
        self, trial: Trial, linked: Linked, attempt: Attempt | None, passed: Passed
    ) -> Failure | None:
        """Each test has a seed of its own, so none has inputs that a repair was made for."""
        target, settings = self._target(linked.image), self._settings
        usual = DEFAULT_TRACES[target.engine.name]
        if len(target.tested) > _CYCLES_TO_TEST_AS_CHECK_DOES:
            usual = CHECKED_TRACES[target.engine.name]
        full = trace_count(settings.test.traces) or usual
        # After a proof, a t-test is for the outputs and controls. One long one cross-checks it.
        is_brief = attempt and (attempt.result.leaks or trial is not self._trials[0])
        traces = min(full, _BRIEF_TRACES[target.engine.name]) if is_brief else full
        if isinstance(target.engine, TimedEngine) and not (settings.test.traces and traces == full):
            traces = target.engine.usual_traces(traces)
        if attempt and attempt.goal is None and attempt.result.verdict == "unknown":
            attempt = None  # the whole search may yet decide the rest
        examination = Examination(
            self._assessment(linked.image, traces),
            settings.proves,
            first_attempt=attempt,
            probe_traces=full,
            gigabytes=settings.gigabytes,
        )
        check = passed.checks[trial.name] = examination.run(target)
        if check.verdict is Verdict.INVALID and trial.is_twice and not trial.clears_outputs:
            spoilt = spoilt_inputs(target.image.layout, target.taint)
            tidier = replace(trial, clears_outputs=True, spoilt=spoilt)
            self._trials[self._trials.index(trial)] = tidier
            raise _Changed
        if check.verdict is Verdict.INVALID:
            return Failure(check, check.reason or "", ())
        if check.verdict is Verdict.LEAK:
            return self._respond(trial, linked, target, check)
        others = (track_taint(*run) for run in Outcomes(target.image, settings.engine).timelines())
        for seen in (*(seen for _, seen in target.executions()), *others):
            passed.executed |= {
                linked.steps[pc].origin for pc in seen.executed if pc in linked.steps
            }
            passed.is_steered |= seen.steered
        return None

    def _respond(self, trial: Trial, linked: Linked, target: Target, check: CheckResult) -> Failure:
        if timing := [leak for leak in check.leaks if leak.kind == TIMING]:
            return Failure(check, _VARIABLE_TIME, as_written(timing, linked, self._written))
        if failure := self._flaw(trial, linked, check.leaks):
            return failure
        self._answer(list(findings_of(check.leaks, linked, target)), 0.0)
        is_outside = check.leaks and not any(leak.pc in linked.steps for leak in check.leaks)
        reason = _IN_SUPPORT if is_outside else _STUCK
        if trial.is_twice and any(leak.kind == UNMASKED_VALUE for leak in check.leaks):
            reason = _ON_THE_SECOND_CALL
        return Failure(check, reason, as_written(check.leaks, linked, self._written))

    def _flaw(self, trial: Trial, linked: Linked, leaks: Sequence[Leak]) -> Failure | None:
        """Only the `values` model can tell a flaw in the masking from the work of the hardware."""
        if trial.is_twice or trial.name in self._sound:
            return None
        if not any(leak.kind == UNMASKED_VALUE for leak in leaks):
            return None
        image = compile_kernel(trial.kernel, linked.image.core)
        target = self._target(image, find_model("values"))
        check = Examination(self._assessment(image, _BRIEF_TRACES[target.engine.name])).run(target)
        flaws = tuple(leak for leak in check.leaks if leak.kind == UNMASKED_VALUE)
        if not flaws:
            self._sound.add(trial.name)
            return None
        return Failure(check, _FLAWED, flaws)
