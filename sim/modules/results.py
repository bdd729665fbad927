"""Puts the results of `check` and `prove` together for a stand-alone design."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.details import Platform
from leaklab._results.proofs import ProofResult
from leaklab._results.simulation import CheckResult
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.sim import coverage
from leaklab.sim.checking import check_result
from leaklab.sim.checking.check_result import ProbeEvidence, TraceTest
from leaklab.sim.modules.target import DESCRIPTIONS, ModuleSimulation, ModuleTarget
from leaklab.sim.prover.conclusion import NO_COUPLING, NO_GLITCHES
from leaklab.sim.prover.proof import Proof, SearchResult
from leaklab.tvla import summary
from leaklab.tvla.judge import Judgement, judge_proof

_FRESH_SHARES = "Input shares and random ports are uniform, independent and fresh for each run."
_AS_WRITTEN = "The gates are built as they are written, and each input comes from a flip-flop."


def _subject(subject: ModuleSimulation | ModuleTarget) -> dict[str, Any]:
    """The fields of a result that say what it is about."""
    kernel, design = subject.wiring.kernel, subject.wiring.design
    fields: dict[str, Any] = {
        "kernel": kernel.name,
        "shares": kernel.shares,
        "build": design.form,
        "core": design.top,
        "code_bytes": 0,
        "gates": len(design.nets),
        "flip_flops": len(design.netlist.flip_flops),
        "elf_sha256": design.staging.sha256,
        "cycles": None,
    }
    if isinstance(subject, ModuleTarget):
        fields["cycles"] = subject.recording.cycles
        fields["tested_cycles"] = ((int(subject.tested[0]), int(subject.tested[-1]) + 1),)
    return fields


def caveats_of(target: ModuleTarget, *, has_classes: bool = True) -> Iterator[Caveat]:
    if len(target.tested) <= target.recording.cycles:
        yield Caveat(
            kind=CaveatKind.NARROWED,
            text=f"Only the cycles {target.tested[0]:,} to {target.tested[-1]:,} were tested, of 0 "
            f"to {target.recording.cycles:,}: those that --cycles chose.",
        )
    if has_classes:  # without them, the traces are for an attack on a held key
        yield from coverage.of_held_secrets(target.kernel)


def _no_reference(kernel: Kernel) -> list[Caveat]:
    return [] if kernel.reference else [coverage.NO_REFERENCE]


def proof_result(
    proof: Proof,
    subject: ModuleSimulation | ModuleTarget,
    search: SearchResult,
    test: Judgement | None = None,
) -> ProofResult:
    model, kernel = subject.model, subject.wiring.kernel
    if test is not None:
        verdict, reason = judge_proof(search.verdict, search.reason, test, is_assumed=False)
        search = replace(search, verdict=verdict, reason=reason)
    caveats = [*(caveats_of(subject) if isinstance(subject, ModuleTarget) else ())]
    if held := [
        argument.name for argument in kernel.inputs if argument.role == "public" and argument.held
    ]:
        text = f"This covers one value of each public input that is held: {', '.join(held)}."
        caveats.append(Caveat(kind=CaveatKind.HELD_INPUT, text=text))
    left_out = [group for group, weight in model.named_weights.items() if not weight]
    return ProofResult(
        **vars(search) | _subject(subject),
        assumptions=(
            _FRESH_SHARES,
            _AS_WRITTEN,
            *(() if model.glitches else [NO_GLITCHES]),
            NO_COUPLING,
        ),
        caveats=(*caveats, *_no_reference(kernel)),
        model=model.name,
        left_out=() if model.glitches else tuple(left_out),
        probe="net" if model.glitches else "bit",
        order=proof.order,
    )


def result_of(
    target: ModuleTarget,
    test: TraceTest,
    controls: Mapping[str, CheckResult],
    probes: ProbeEvidence,
) -> CheckResult:
    evidence = check_result.all_evidence(test, [controls], probes)
    if not test.is_control:
        evidence = replace(evidence, unsettled=target.blind_spot)
        if evidence.wrong_output and not test.has_reference:  # of which that is the likely cause
            evidence = replace(evidence, wrong_output=target.blind_spot or evidence.wrong_output)
    return CheckResult(
        **check_result.common_fields(target.model, test, controls, probes, evidence),
        **_subject(target),
        leaks=tuple(probes.leaks or test.leaks),
        lint=(),
        constant_time=True,
        engine=target.engine.name,
        caveats=(
            *check_result.settled_crossing(test, evidence),
            *caveats_of(target),
            *summary.caveats(test.measured, test.battery),
            *_no_reference(target.kernel),
        ),
        platform=Platform(
            build_description=target.kernel.description or f"the module {target.design.top}",
            model_description=DESCRIPTIONS[target.model.name],
            luts=None,
            flip_flops=None,
            base_luts=0,
            area_method="",
            manifest=str(target.kernel.manifest),
            call=coverage.call_of(target.kernel),
            held=coverage.held_inputs(target.kernel),
        ),
    )
