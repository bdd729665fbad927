"""Results of the commands that simulate a kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from leaklab._results.attacks import CpaResult
from leaklab._results.base import Result, Verdict
from leaklab._results.boards import CrosscheckResult
from leaklab._results.details import CodeMap, Platform
from leaklab._results.diagnostics import Leak, LintFinding
from leaklab._results.judged import OfCode, OfTraces
from leaklab._results.proofs import ProofResult, ProofVerdict, ProvedLeak
from leaklab._results.reportable import Reportable


@dataclass(frozen=True, kw_only=True)
class Control(Result):
    verdict: Verdict
    traces: int
    max_t: float
    threshold: float


@dataclass(frozen=True, kw_only=True)
class ProbeTest(Result):
    """The test, probe by probe, of what no proof has covered."""

    verdict: Verdict
    probes: int
    traces: int
    """Over all the values of the public inputs."""
    max_t: float
    threshold: float


@dataclass(frozen=True, kw_only=True)
class CheckResult(OfCode, OfTraces):
    """A leakage test of one build. It is true only if the verdict is `no-leak-detected`.

    That rests on the t-test, the proof, the test of single probes and the controls. `max_t` and the
    figures beside it are the t-test's, in bit flips and cycles.
    """

    t_test: Verdict
    """Of the traces alone, as a scope would show them."""
    proof: ProofVerdict = ProofVerdict.NOT_RUN
    probes_proved: int = 0
    assumptions: tuple[str, ...] = ()
    """What those rest on."""
    probe_test: ProbeTest | None = None
    """None if there was no need for it: all is proved, or a leak was found."""
    leaks: tuple[ProvedLeak | Leak, ...]
    """Timing and unmasked values first. Each kind of evidence gives at most 200 instructions."""
    lint: tuple[LintFinding, ...]
    """Misused seeds in hand-written code for the latency core. They decide nothing."""
    constant_time: bool
    reference_checked: bool
    controls: Mapping[str, Control]
    cycles: int
    simulated: bool
    engine: str
    weights: Mapping[str, int]
    """The probe groups whose flips did not count once."""
    noise: float
    delays: str | None = None
    """Of the gates, in the traces of the `glitch` model."""
    fixed_inputs: int
    seed: int
    board: str | None = None
    """Where the traces were captured. `detectable_effect` is then in steps of the ADC."""
    code: CodeMap | None = field(default=None, repr=False, compare=False)
    platform: Platform | None = field(default=None, repr=False, compare=False)
    proof_result: ProofResult | None = field(default=None, repr=False, compare=False)
    """The proof, as `prove` would return it."""

    @property
    def is_proved(self) -> bool:
        """It passed, and the proof covers every statistic that was tested."""
        if not self or self.proof is not ProofVerdict.PROVED or self.board:
            return False
        proved_order = 1 if self.proof_result is None else self.proof_result.order
        tested_order = max(self.order, 2 if self.window else 1)
        return proved_order >= tested_order and "chi-squared" not in self.statistics

    def in_brief(self) -> "ModelVerdict":
        """As a cell of a comparison's `matrix`."""
        proof = self.proof_result
        return ModelVerdict(
            verdict=self.verdict,
            reason=self.reason,
            is_proved=self.is_proved,
            assumes_ideal_masks=bool(self.is_proved and proof and proof.assumes_ideal_masks),
            first_leak=next(iter(self.leaks), None),
            cycles=self.cycles,
            traces=self.traces,
        )


@dataclass(frozen=True, kw_only=True)
class ModelVerdict(Result):
    """What `check` says of one build under one model, at first order."""

    verdict: Verdict
    reason: str | None = None
    """Why it is `invalid`."""
    is_proved: bool = False
    """If not, a pass rests on tests."""
    assumes_ideal_masks: bool = False
    first_leak: ProvedLeak | Leak | None = None
    follows_from: str | None = None
    """The model that was run in its place: a stronger for a proof, and a weaker for a leak."""
    cycles: int | None = None
    traces: int | None = None


@dataclass(frozen=True, kw_only=True)
class CompareResult(Reportable):
    kernel: str
    builds: Mapping[str, CheckResult]
    controls: Mapping[str, CheckResult]
    """Both controls on the plain build, at the full number of traces."""
    attacks: Mapping[str, CpaResult]
    """If asked for: CPA on each valid build."""
    crosschecks: Mapping[str, CrosscheckResult] = field(default_factory=dict)
    """From a board: each build beside its simulation."""
    proofs: Mapping[str, ProofResult] = field(default_factory=dict)
    """What `prove` says of each build, for simulated traces from the sliced engine."""
    under_default: Mapping[str, CheckResult] = field(default_factory=dict)
    """Each build under the model that `check` would use, unless `builds` are already."""
    matrix: Mapping[str, Mapping[str, ModelVerdict]] = field(default_factory=dict)
    """By build, and then by each of the `models` that were asked for."""
    by_ext: Mapping[str, Mapping[str, ModelVerdict]] = field(default_factory=dict)
    """Likewise by each of the `exts`, under the comparison's model."""

    @property
    def valid(self) -> bool:
        return all(result.verdict is not Verdict.INVALID for result in self.builds.values())

    def __bool__(self) -> bool:
        """As the exit code: `plain` is expected to leak."""
        return self.valid


@dataclass(frozen=True, kw_only=True)
class RunResult(Result):
    outputs: Mapping[str, bytes]
    """Recombined from their shares."""
    cycles: int
    code_bytes: int
    random_bits: int | None = None
    """What it took from the lab's generator, if the manifest asks for one."""
    matches_reference: bool | None
    """None if the manifest gives no reference."""
    kernel: str
    build: str
    ext: str | None = None
    simulated: bool
    engine: str


@dataclass(frozen=True, kw_only=True)
class SimulateResult(Result):
    path: Path
    side_files: tuple[Path, ...] = ()
    traces: int
    samples: int
    kernel: str
    build: str
    ext: str | None = None
    simulated: bool
    engine: str
    model: str
    delays: str | None = None
    seed: int
    notes: tuple[str, ...]
