"""Runs hand-written sec.* code once, for the lint of its seeds, or of its fences."""

from leaklab._errors import InputError
from leaklab._results.diagnostics import LintFinding, LintResult
from leaklab.core.configs import AREA, FENCE, LATENCY
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.compile.image import Image
from leaklab.kernels.compile.places import places_of
from leaklab.kernels.execution import lint as rules
from leaklab.kernels.execution.fence_lint import lint_fences
from leaklab.kernels.execution.taint import track_taint
from leaklab.kernels.isa.instructions import Kind
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.rewrite.rewriter import contains
from leaklab.sim.building import execute
from leaklab.sim.declassifying.outcomes import Outcomes
from leaklab.sim.declassifying.substituting import substituted
from leaklab.sim.source import example_inputs
from leaklab.sim.target import Target


def lint_kernel(kernel: Kernel, engine: str) -> LintResult:
    image = compile_kernel(kernel, LATENCY)
    if contains(image, lambda instruction: instruction.kind is Kind.FENCE):
        return _lint(substituted(compile_kernel(kernel, FENCE), engine), engine)
    try:
        return _lint(substituted(image, engine), engine)
    except InputError as fault:
        # A wrong seed garbles pointers too. The area core ignores seeds, so the kernel runs there.
        image = compile_kernel(kernel, AREA)
        try:
            result = _lint(substituted(image, engine), engine)
        except InputError:
            raise fault from None
        if not result.findings:
            raise
        return result


def findings_in(target: Target) -> tuple[LintFinding, ...]:
    """For `check`. Seeds and fences each matter on one core, and the rewriter places its own."""
    core = target.image.core
    if (core.has_seeds or core.has_fence) and target.image.plain is None:
        return _lint(target.image, target.engine.name, target.timeline).findings
    return ()


def _lint(image: Image, engine: str, timeline: Timeline | None = None) -> LintResult:
    """On the example's path, and behind each branch on a declassified value."""
    if timeline is None:
        timeline = execute(image, engine, example_inputs(image)).timeline
    violations: dict[tuple[str, int], rules.Violation] = {}
    ran: set[int] = set()
    for run in ((image, timeline), *Outcomes(image, engine).timelines()):
        seen = track_taint(*run)
        for violation in (*rules.lint(*run, seen), *lint_fences(*run, seen)):
            violations.setdefault((violation.rule, violation.pc), violation)
        ran |= seen.executed.keys()
    found = violations.values()
    places = places_of(
        image, {pc for violation in found for pc in (violation.pc, violation.earlier) if pc}
    )
    executed = [image.instruction(pc) for pc in ran]
    return LintResult(
        kernel=image.kernel.name,
        secure_accesses=sum(
            instruction.secure and instruction.kind in (Kind.LOAD, Kind.STORE)
            for instruction in executed
        ),
        fences=sum(instruction.kind is Kind.FENCE for instruction in executed),
        findings=tuple(
            LintFinding(
                **vars(places[violation.pc]),
                rule=violation.rule,
                message=violation.message,
                earlier=places[violation.earlier] if violation.earlier else None,
            )
            for violation in found
        ),
    )
