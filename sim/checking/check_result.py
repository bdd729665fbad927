"""Puts a `CheckResult` together from all that was found out about a target."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.details import Platform
from leaklab._results.diagnostics import TIMING, UNMASKED_VALUE, Leak
from leaklab._results.judged import Declassified
from leaklab._results.proofs import ProofResult, ProofVerdict
from leaklab._results.simulation import CheckResult, ProbeTest
from leaklab.core import sizes
from leaklab.core.configs import BASE
from leaklab.core.signals import NETS, Group
from leaklab.kernels.compile.places import code_map
from leaklab.kernels.execution.taint import TaintRecord
from leaklab.sim import coverage
from leaklab.sim.causes.of_crossings import timing_leaks
from leaklab.sim.declassifying.listing import listing_of
from leaklab.sim.linting import findings_in
from leaklab.sim.probes import LeakageModel
from leaklab.sim.target import Target
from leaklab.tvla import summary
from leaklab.tvla.battery import BIVARIATE, Battery
from leaklab.tvla.bit_tests import BitTest
from leaklab.tvla.controls import in_brief, judged
from leaklab.tvla.design import FixedVersusRandom
from leaklab.tvla.judge import Evidence, Trial, judge, judge_control, judge_trial, worst
from leaklab.tvla.measurement import Measurement

# The statistics in which a proof of each order leaves nothing to find.
_RULED_OUT = {1: {"order-1"}, 2: {"order-1", "order-2", BIVARIATE}}

_WIRES_ONLY = Caveat(
    kind=CaveatKind.WIRES_ONLY,
    text="These leaks lie only on wires. `harden` repairs them; `--model overwrite`, the thesis's "
    "model, does not count them.",
)
_SETTLED = Caveat(
    kind=CaveatKind.SETTLED_CROSSING,
    text="|t| crossed the threshold by chance: no further run confirmed it, and the proof rules "
    "it out.",
)
_DECLASSIFYING = Caveat(
    kind=CaveatKind.SETTLED_CROSSING,
    text="|t| is over the threshold only where the nets may show a declassified value, or an "
    "instruction after a stop marker. The probes of those cycles were judged one by one.",
)
_STRADDLING = Caveat(
    kind=CaveatKind.SETTLED_CROSSING,
    text="|t| is over the threshold only where the wires already show an instruction after a stop "
    "marker. The other probes of that cycle were judged one by one.",
)


@dataclass(frozen=True, kw_only=True)
class TraceTest:
    """The t-test of a target's traces."""

    measured: Measurement
    trial: Trial
    leaking_samples: int
    leaks: tuple[Leak, ...]
    design: FixedVersusRandom
    design_name: str
    battery: Battery
    has_reference: bool
    is_control: bool

    def is_within(self, order: int) -> bool:
        """Whether a proof of this order leaves it nothing to find."""
        return set(self.battery.names) <= _RULED_OUT[order]


@dataclass(frozen=True, kw_only=True)
class ProbeEvidence:
    """What came of looking at single probes, at every value of the public inputs that was tried."""

    proof: ProofResult | None = None
    tests: Sequence[BitTest] = ()
    on_other_paths: Sequence[Trial] = ()
    """The t-tests where a branch on randomness goes another way."""
    paths: int = 1
    untestable: str | None = None
    leaks: Sequence[Leak] = ()
    """Also those of timing on other paths."""
    taints: Sequence[TaintRecord] = ()
    """Of the executions at other values."""
    caveats: Sequence[Caveat] = ()
    declassified: tuple[Declassified, ...] = ()

    @property
    def trials(self) -> tuple[Trial, ...]:
        if self.untestable:
            return (Trial(fewest_traces=0, problem=self.untestable),)
        return (*(test.trial for test in self.tests), *self.on_other_paths)


_NONE = ProbeEvidence()


def evidence_of(test: TraceTest, controls: Sequence[Mapping[str, CheckResult]]) -> Evidence:
    measured = test.measured
    return Evidence(
        t_test=test.trial,
        wrong_output=measured.problem if measured.has_wrong_output else None,
        controls=judged(*controls),
    )


def all_evidence(
    test: TraceTest, controls: Sequence[Mapping[str, CheckResult]], probes: ProbeEvidence
) -> Evidence:
    proof = probes.proof
    return replace(
        evidence_of(test, controls),
        proof=ProofVerdict.NOT_RUN if proof is None else proof.verdict,
        proof_covers_t_test=proof is not None
        and test.is_within(proof.order)
        and not proof.assumes_ideal_masks,
        probe_tests=probes.trials,
    )


def common_fields(
    model: LeakageModel,
    test: TraceTest,
    controls: Mapping[str, CheckResult],
    probes: ProbeEvidence,
    evidence: Evidence,
) -> dict[str, Any]:
    """Those of a `CheckResult` that are the same for a program and for stand-alone RTL."""
    measured, proof, statistic = test.measured, probes.proof, test.measured.statistic
    verdict, reason = judge_control(test.trial) if test.is_control else judge(evidence)
    return {
        "verdict": verdict,
        "reason": reason,
        "t_test": judge_trial(test.trial).verdict,
        "proof": evidence.proof,
        "probes_proved": 0 if proof is None else proof.probes_proved,
        "assumptions": proof.assumptions if proof is not None and proof.probes_proved else (),
        "probe_test": _summary(probes.tests) if probes.tests else None,
        "traces": measured.traces,
        "samples": measured.samples,
        "max_t": measured.max_t,
        "threshold": measured.threshold,
        "traces_to_detection": measured.traces_to_detection if test.leaking_samples else None,
        "detectable_effect": measured.detectable_effect,
        "leaking_samples": test.leaking_samples,
        "paths": probes.paths,
        "reference_checked": test.has_reference,
        "controls": in_brief(controls),
        "simulated": True,
        "model": model.name,
        "weights": model.named_weights,
        "noise": model.noise,
        "delays": model.named_delays,
        "order": test.battery.order,
        "window": test.battery.window,
        "design": test.design_name,
        "statistics": summary.statistics(measured),
        "classic_verdict": summary.classic_verdict(measured),
        "history": summary.history(measured),
        "fixed_inputs": test.design.fixed_inputs,
        "seed": test.design.seed,
        "t": statistic.strongest() if statistic else np.zeros(measured.samples),
        "mean": measured.mean,
        "pairs": statistic.pairs if statistic else None,
        "proof_result": proof,
    }


def of(
    target: Target,
    test: TraceTest,
    controls: Mapping[str, CheckResult],
    probes: ProbeEvidence = _NONE,
    longer_controls: Mapping[str, CheckResult] = {},
) -> CheckResult:
    image, in_depth = target.image, not test.is_control
    # Timing is judged on the code, so it would fail a control whatever the traces showed.
    timing = timing_leaks(target) if in_depth and not test.measured.has_wrong_output else []
    leaks = _merged(target, timing, test.leaks, probes.leaks)
    evidence = replace(
        all_evidence(test, [controls, longer_controls], probes),
        secret_timing=any(leak.kind == TIMING for leak in leaks),
        unsettled=image.kernel.unsettled,
    )
    taints = [*(seen for _, seen in target.executions()), *probes.taints] if in_depth else []
    return CheckResult(
        **common_fields(target.model, test, controls, probes, evidence),
        rewritten=image.plain is not None,
        unreached=coverage.unreached_lines(image, taints),
        declassified=probes.declassified or listing_of(image),
        left_behind=coverage.left_behind(image, taints),
        leaks=leaks,
        lint=findings_in(target) if in_depth else (),
        constant_time=not (target.engine.divergences or target.path or evidence.secret_timing),
        caveats=(*_caveats(target, test, evidence, leaks), *probes.caveats),
        kernel=image.kernel.name,
        shares=image.kernel.shares,
        build=target.build.name,
        core=image.core.name,
        ext=image.core.ext,
        cycles=len(target.triggered),
        tested_cycles=target.stretches(),
        code_bytes=image.code_bytes,
        elf_sha256=image.sha256,
        random_bits=image.random_bits(target.timeline),
        engine=target.engine.name,
        code=code_map(
            image, target.triggered.pc[target.tested], target.stacks.own_calls[target.tested]
        )
        if in_depth
        else None,
        platform=_platform(target) if in_depth else None,
    )


def _merged(
    target: Target, timing: Sequence[Leak], of_traces: Sequence[Leak], of_probes: Sequence[Leak]
) -> tuple[Leak, ...]:
    if of_probes and target.engine.divergences:  # the traces' cycles match no one instruction
        of_traces = ()
    nets = {leak.pc for leak in of_probes if leak.group == NETS.group.value}
    nets -= {leak.pc for leak in of_probes if leak.signal == NETS.name}
    of_traces = [leak for leak in of_traces if not (leak.signal == NETS.name and leak.pc in nets)]
    leaks: dict[tuple[object, ...], Leak] = {}
    for leak in (*timing, *of_traces, *of_probes):
        known = leaks.setdefault(key := (leak.pc, leak.source, leak.earlier, leak.signal), leak)
        if leak.kind == UNMASKED_VALUE and known.kind != UNMASKED_VALUE:  # its weight is constant
            leaks[key] = replace(leak, t=known.t)
    ranks = {TIMING: 0, UNMASKED_VALUE: 1}
    return tuple(sorted(leaks.values(), key=lambda leak: ranks.get(leak.kind, 2)))


def _summary(tests: Sequence[BitTest]) -> ProbeTest:
    closest = max(tests, key=lambda test: test.statistics.max_t - test.threshold)
    return ProbeTest(
        verdict=worst(judge_trial(test.trial).verdict for test in tests),
        probes=max(test.statistics.bits for test in tests),
        traces=sum(test.statistics.traces for test in tests),
        max_t=closest.statistics.max_t,
        threshold=closest.threshold,
    )


def settled_crossing(test: TraceTest, evidence: Evidence) -> Iterator[Caveat]:
    is_ruled_out = evidence.proof is ProofVerdict.PROVED and evidence.proof_covers_t_test
    if test.trial.is_doubtful and is_ruled_out:
        yield _SETTLED


def _caveats(
    target: Target, test: TraceTest, evidence: Evidence, leaks: Sequence[Leak]
) -> Iterator[Caveat]:
    if leaks and all(leak.group == Group.DATAPATH.value for leak in leaks):
        yield _WIRES_ONLY
    yield from settled_crossing(test, evidence)
    if test.measured.trial().crossed and not (test.trial.crossed or test.trial.problem):
        yield _DECLASSIFYING if len(target.declassifying_samples) else _STRADDLING
    yield from coverage.of_target(target)
    yield from coverage.of_held_secrets(target.image.kernel)
    yield from coverage.of_replaced_example(target.image.kernel)
    yield from summary.caveats(test.measured, test.battery)
    if not test.has_reference:
        yield coverage.NO_REFERENCE


def _platform(target: Target) -> Platform:
    size = sizes.SIZES.get(target.image.core.label)
    return Platform(
        build_description=target.build.described_with(target.image.core),
        model_description=target.model.description,
        luts=size.luts if size else None,
        flip_flops=size.flip_flops if size else None,
        base_luts=sizes.SIZES[BASE.name].luts,
        area_method=sizes.METHOD,
        manifest=str(target.image.kernel.manifest),
        call=coverage.call_of(target.image.kernel),
        held=coverage.held_inputs(target.image.kernel),
    )
