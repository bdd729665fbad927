"""Puts a `CheckResult` together from a measurement, the target's code and the controls."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from leaklab._results.base import Verdict
from leaklab._results.details import Platform
from leaklab._results.diagnostics import HIGHER_ORDER, Leak
from leaklab._results.simulation import CheckResult, Control
from leaklab.core import sizes
from leaklab.core.configs import BASE
from leaklab.kernels.places import code_map
from leaklab.sim.target import Target, held_secrets_note
from leaklab.tvla import summary
from leaklab.tvla.battery import BIVARIATE, Battery
from leaklab.tvla.campaign import Measurement
from leaklab.tvla.design import FixedVersusRandom
from leaklab.tvla.verdict import control_failure

NO_REFERENCE = "The manifest gives no reference, so outputs were only held consistent."


def of(
    target: Target,
    measured: Measurement,
    verdict: Verdict,
    reason: str | None,
    *,
    design: FixedVersusRandom,
    design_name: str,
    battery: Battery,
    has_reference: bool,
) -> CheckResult:
    """Without leaks, lint or controls."""
    image, statistic = target.image, measured.statistic
    notes = [*target.notes, *target.markers_note(), *held_secrets_note(image.kernel)]
    notes += summary.cautions(measured, battery)
    if not has_reference:
        notes.append(NO_REFERENCE)
    return CheckResult(
        verdict=verdict,
        reason=reason,
        traces=measured.traces,
        samples=measured.samples,
        max_t=measured.max_t,
        threshold=measured.threshold,
        traces_to_detection=None,
        detectable_effect=measured.detectable_effect,
        leaking_samples=0,
        leaks=(),
        lint=(),
        constant_time=not (target.engine.divergences or target.secret_timing()),
        reference_checked=has_reference,
        controls={},
        notes=tuple(notes),
        kernel=image.kernel.name,
        shares=image.kernel.shares,
        build=target.build.name,
        core=image.core.name,
        cycles=len(target.window),
        tested_cycles=target.stretches(),
        code_bytes=image.code_bytes,
        elf_sha256=image.sha256,
        simulated=True,
        engine=target.engine.name,
        model=target.model.name,
        weights=target.model.named_weights,
        noise=target.model.noise,
        order=battery.order,
        window=battery.window,
        design=design_name,
        statistics=summary.statistics(measured),
        classic_verdict=summary.classic_verdict(measured),
        history=summary.history(measured),
        fixed_inputs=design.fixed_inputs,
        seed=design.seed,
        t=statistic.strongest() if statistic else np.zeros(measured.samples),
        mean=measured.mean,
        pairs=statistic.pairs if statistic else None,
    )


def with_code(result: CheckResult, target: Target) -> CheckResult:
    """Adds what a report needs to lead from a sample to its line, and to state the cost."""
    size = sizes.SIZES.get(target.image.core.name)
    platform = Platform(
        build_description=target.build.description,
        model_description=target.model.description,
        luts=size.luts if size else None,
        flip_flops=size.flip_flops if size else None,
        base_luts=sizes.SIZES[BASE.name].luts,
        area_method=sizes.METHOD,
    )
    code = code_map(target.image, target.window.pc[target.tested])
    return replace(result, code=code, platform=platform)


def with_statistics(leaks: list[Leak], measured: Measurement) -> list[Leak]:
    """Says which test found each leak. Only one of the first order has a single cause."""
    statistic, threshold = measured.statistic, measured.threshold
    assert statistic is not None
    at_first_order = np.abs(statistic.part(statistic.names[0]).strongest()) > threshold
    cycles = np.array([leak.cycle for leak in leaks], np.intp)
    named = []
    for leak, name in zip(leaks, statistic.strongest_tests(cycles), strict=True):
        partner = int(statistic.partners(np.array([leak.cycle]))[0]) if name == BIVARIATE else None
        kind = leak.kind if at_first_order[leak.cycle] else HIGHER_ORDER
        named.append(replace(leak, statistic=name, paired_cycle=partner, kind=kind))
    return named


def subject_to(result: CheckResult, controls: Mapping[str, CheckResult]) -> CheckResult:
    """The result, or `invalid` if a control misbehaved."""
    failure = control_failure({name: (one.verdict, one.reason) for name, one in controls.items()})
    if failure is None or result.verdict is Verdict.INVALID:
        return result
    return replace(result, verdict=Verdict.INVALID, reason=failure)


def in_brief(controls: Mapping[str, CheckResult]) -> dict[str, Control]:
    return {
        name: Control(
            verdict=one.verdict, traces=one.traces, max_t=one.max_t, threshold=one.threshold
        )
        for name, one in controls.items()
    }
