"""One proof of one build, from its circuit to a verdict."""

import math
from dataclasses import dataclass, replace

from leaklab._errors import InputError, unknown_name
from leaklab._results.base import Verdict
from leaklab._results.proofs import ProofResult, ProofVerdict
from leaklab._results.simulation import CheckResult
from leaklab._workflows.checking.assessment import Assessment
from leaklab._workflows.checking.check_result import NO_REFERENCE
from leaklab._workflows.shared import options
from leaklab.kernels.builds import Build
from leaklab.kernels.image import Image
from leaklab.kernels.kernel import Kernel
from leaklab.sim.causes.of_proofs import ProofFindings
from leaklab.sim.circuit import specialise
from leaklab.sim.probes import LeakageModel
from leaklab.sim.prover.decisions import LEAK, PROVED, UNDECIDED
from leaklab.sim.prover.limits import OUT_OF_MEMORY, LimitError, Limits
from leaklab.sim.prover.question import ask, book_circuit
from leaklab.sim.prover.search import Search
from leaklab.sim.sliced import SlicedEngine
from leaklab.sim.source import known_bytes
from leaklab.sim.target import Target, build_notes, target_of
from leaklab.tvla.battery import BIVARIATE

PROBES = ("bit", "word")
DEFAULT_SECONDS = 600.0
DEFAULT_GIGABYTES = 4.0

_MOST_SITES = 200
# Enough to check the outputs and the controls. An assumption deserves a real test.
_GUARD_TRACES = 4_000
_GUARD_TRACES_IF_ASSUMED = 100_000
# The statistics in which a proof of each order leaves nothing to find.
_RULED_OUT = {1: {"order-1"}, 2: {"order-1", "order-2", BIVARIATE}}

_ASSUMPTIONS = (
    "Input shares and random buffers are uniform, independent and fresh for each call.",
    "There are no glitches: a signal changes at most once in a cycle.",
    "There is no coupling: nothing leaks but the probed signals, each on its own.",
)
_IDEAL_MASKS = (
    "The latency core's memory masks are uniform and independent for each address and seed, "
    "although they come from 32-bit seeds."
)


@dataclass(frozen=True)
class Proof:
    guard: Assessment
    """The short test that a proof must also pass: a kernel that computes nothing is leak-free."""
    words: bool = False
    order: int = 1
    seconds: float = DEFAULT_SECONDS
    gigabytes: float = DEFAULT_GIGABYTES
    most_sites: int = _MOST_SITES

    @staticmethod
    def of(
        kernel: Kernel,
        *,
        probe: str = PROBES[0],
        order: int = 1,
        time_limit: float = DEFAULT_SECONDS,
        memory_limit: float = DEFAULT_GIGABYTES,
        jobs: int | None = None,
    ) -> "Proof":
        if probe not in PROBES:
            raise unknown_name("kind of probe", probe, PROBES)
        guard = Assessment.of(kernel, traces=None, fixed_inputs=4, seed=0, jobs=jobs)
        return Proof(
            replace(guard, most_sites=0),
            probe == "word",
            options.whole_number("--order", order, 1, 2),
            _positive("--time-limit", "seconds", time_limit),
            _positive("--memory-limit", "gigabytes", memory_limit),
        )

    def run(
        self, image: Image, build: Build, model: LeakageModel, tested: CheckResult | None = None
    ) -> ProofResult:
        """`tested` is a test of the same build that has been run already."""
        return self.guarded(*self.decide(image, build, model), tested)

    def decide(
        self, image: Image, build: Build, model: LeakageModel
    ) -> tuple[ProofResult, Target | None]:
        """There is no target if the search could not start, or ended at a limit."""
        result = self._nothing_known(image, build, model)
        try:
            return self._search(image, build, replace(model, noise=0.0), result)
        except LimitError as error:
            return replace(result, reason=str(error)), None
        except MemoryError:
            return replace(result, reason=OUT_OF_MEMORY), None

    def guarded(
        self, result: ProofResult, target: Target | None, tested: CheckResult | None = None
    ) -> ProofResult:
        if target is None or result.verdict is ProofVerdict.LEAK:
            return result

        if tested and tested.leaks and tested.statistics.keys() <= _RULED_OUT[self.order]:
            return _subject_to(result, tested)

        traces = _GUARD_TRACES_IF_ASSUMED if result.assumes_ideal_masks else _GUARD_TRACES
        serves = tested and tested.statistics.keys() == _RULED_OUT[1] and not tested.noise
        if not (tested and serves and tested.traces >= traces):
            tested = replace(self.guard, traces=traces).with_controls(target)
        return _subject_to(result, tested)

    def _search(
        self, image: Image, build: Build, model: LeakageModel, result: ProofResult
    ) -> tuple[ProofResult, Target | None]:
        limits = Limits(self.seconds, self.gigabytes)
        circuit = specialise(
            image, model, known_bytes(image.layout), lambda size: book_circuit(limits, size)
        )
        if (pc := circuit.stopped_at) is not None:
            reason = (
                "Control flow, timing or an address beyond a table depends on data at "
                f"{image.locate([pc])[pc]}, so there is no one circuit to prove. `check` tells "
                "whether that leaks."
            )
            return replace(result, reason=reason), None

        # A circuit from the cache was not watched, and an engine takes more copies of it.
        book_circuit(limits, len(circuit.nodes) + len(circuit.flips))
        target = target_of(image, build, model, SlicedEngine.name)
        question = ask(
            image, model, circuit, target.tested, words=self.words, order=self.order, limits=limits
        )
        del circuit
        search = Search(question.real, question.ideal, question.stored, limits)
        outcome = search.run(question.sightings.observations, self.order)
        del search

        if outcome.count(LEAK):
            verdict = ProofVerdict.LEAK
        elif outcome.count(UNDECIDED) or (self.order > 1 and not outcome.all_pairs_seen):
            verdict = ProofVerdict.UNKNOWN
        else:
            verdict = ProofVerdict.PROVED
        findings = ProofFindings(target, question, outcome, self.most_sites)
        verdicts = outcome.singles.verdicts[1:]
        return replace(
            result,
            verdict=verdict,
            reason=outcome.obstacle if verdict is ProofVerdict.UNKNOWN else None,
            leaks=tuple(findings.leaks()),
            undecided=tuple(findings.undecided()),
            assumptions=(*_ASSUMPTIONS, *[_IDEAL_MASKS] * outcome.assumed),
            assumes_ideal_masks=outcome.assumed,
            probes=len(verdicts),
            probes_proved=int((verdicts == PROVED).sum()),
            probes_leaking=int((verdicts == LEAK).sum()),
            probes_undecided=int((verdicts == UNDECIDED).sum()),
            notes=(*result.notes, *target.markers_note()),
            cycles=len(target.window),
            tested_cycles=target.stretches(),
        ), None if outcome.reached_limit else target

    def _nothing_known(self, image: Image, build: Build, model: LeakageModel) -> ProofResult:
        held = [one.name for one in image.kernel.inputs if one.held]
        note = f"This covers one value of each input that is held: {', '.join(held)}."
        return ProofResult(
            verdict=ProofVerdict.UNKNOWN,
            reason=None,
            leaks=(),
            undecided=(),
            assumptions=_ASSUMPTIONS,
            assumes_ideal_masks=False,
            probes=0,
            probes_proved=0,
            probes_leaking=0,
            probes_undecided=0,
            notes=(*build_notes(image, build), *[note] * bool(held)),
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


def _subject_to(result: ProofResult, check: CheckResult) -> ProofResult:
    """The result, or `unknown` if the test speaks against it."""
    if not check.reference_checked:
        result = replace(result, notes=(*result.notes, NO_REFERENCE))
    if check.verdict is Verdict.NO_LEAK_DETECTED:
        return result
    found = f"A t-test of {check.traces:,} simulated traces finds a leak, which `check` names"
    if check.verdict is Verdict.INVALID:
        reason = check.reason
    elif result.verdict is ProofVerdict.UNKNOWN:
        reason = f"{result.reason} {found}."
    elif result.assumes_ideal_masks:
        reason = f"{found}. So the memory masks are not as random as a proof must assume."
    else:
        reason = f"{found}, against the proof. This is a bug in leaklab. Please report it."
    return replace(result, verdict=ProofVerdict.UNKNOWN, reason=reason)


def _positive(option: str, unit: str, value: float) -> float:
    if not (isinstance(value, int | float) and 0 < value < math.inf):
        raise InputError(f"{option} must be a number of {unit} above 0, not {value!r}.")
    return float(value)
