"""From a manifest to a library that has passed: what `harden` and `rewrite` have in common."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from leaklab import _progress
from leaklab._errors import InputError, ToolError
from leaklab._results.base import Verdict
from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.repair import HardenResult, Tested
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.compile.elf import read_elf
from leaklab.kernels.compile.places import places_of
from leaklab.kernels.execution.moved_code import moved_out
from leaklab.kernels.execution.taint import track_taint
from leaklab.kernels.manifest.cases import Case, cases_of
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.manifest.selection import Inputs
from leaklab.kernels.rewrite.equivalence import Comparison
from leaklab.kernels.rewrite.library.guards import SET_SEEDS, Guarded
from leaklab.kernels.rewrite.library.original import Original
from leaklab.kernels.rewrite.repairs.repairer import Repairer
from leaklab.sim.building import execute
from leaklab.sim.coverage import lines_of
from leaklab.sim.declassifying.outcomes import outputs_by_outcome
from leaklab.sim.hardening import files
from leaklab.sim.hardening.findings import detector_for
from leaklab.sim.hardening.rounds import Failure, Passed, Rounds, Settings
from leaklab.sim.hardening.trials import Trial, trials_of
from leaklab.sim.source import example_inputs
from leaklab.tvla.judge import worst

# For the guard's frame, and for what a manifest allows the code as written.
_MORE_STACK, _SLOWDOWN, _MORE_CYCLES = 1024, 6, 5000
_CYCLES_AT_OTHER_LENGTHS = 60_000


def write_library(
    kernel: Kernel,
    inputs: Inputs,
    settings: Settings,
    folder: Path,
    describe: files.Describe,
    *,
    in_full: bool,
) -> HardenResult:
    """`in_full` protects each instruction that moves a share, and not just those that leak."""
    if kernel.elf:
        raise InputError(f"{kernel.name} is a prebuilt ELF, which cannot be changed. Give sources.")
    output = files.Output(kernel, folder, describe)
    cases = cases_of(kernel, inputs)
    output.withdraw()
    with tempfile.TemporaryDirectory() as scratch:
        return _Job(cases, settings, output, Path(scratch)).run(in_full=in_full)


def _with_room(kernel: Kernel) -> Kernel:
    cycles = _SLOWDOWN * kernel.max_cycles + _MORE_CYCLES
    return replace(kernel, max_cycles=cycles, stack_bytes=kernel.stack_bytes + _MORE_STACK)


class _Job:
    def __init__(
        self, cases: list[Case], settings: Settings, output: files.Output, scratch: Path
    ) -> None:
        self._cases, self._settings, self._output, self._scratch = cases, settings, output, scratch
        self._kernels = kernels = [case.kernel for case in cases]
        core = settings.build.core
        self._made_from = output.made_from()
        # As written, each case must link and return. Its errors then name the user's own lines.
        self._images = images = [compile_kernel(kernel, core) for kernel in kernels]
        runs = [execute(image, settings.engine, example_inputs(image)) for image in images]
        self._cycles_before = [len(run.timeline.triggered()) for run in runs]

        self._original = Original(kernels[0], core, scratch)
        if self._original.has_archives:
            self._require_the_same_members()
        self._others = [
            other
            for case, cycles in zip(cases, self._cycles_before, strict=True)
            for other in islice(case.at_other_lengths(), max(2, _CYCLES_AT_OTHER_LENGTHS // cycles))
        ]
        moved = frozenset(self._moved() if images[0].has_markers else ())
        detector = detector_for(settings.model, core)
        self._repairer = Repairer(
            self._original, kernels, self._others, detector, moved, scratch / "library"
        )
        self._bytes_before = images[0].code_bytes

    def _require_the_same_members(self) -> None:
        """Each case's link takes what its entry needs, but one library must serve them all."""
        whole = self._original.image
        for image in self._images:
            comparison = Comparison(image, whole, read_elf(whole.elf).symbols)
            if comparison.first_difference([image.kernel], {}):
                raise InputError(
                    f"{image.kernel.name} gives another result once its archives are unpacked, as "
                    "when a weak symbol has several definitions. In 'sources', list the objects "
                    "that your firmware takes in place of the archives."
                )

    def _moved(self) -> Iterator[int]:
        image = self._original.image
        timeline = execute(image, self._settings.engine, example_inputs(image)).timeline
        yield from moved_out(image, timeline.triggered(), track_taint(image, timeline).sensitive)

    def run(self, *, in_full: bool) -> HardenResult:
        repairer = self._repairer
        if in_full:
            repairer.protect_everything()
        repairer.repair()
        self._compare()
        roomy = [_with_room(kernel) for kernel in self._kernels]
        trials = list(trials_of(roomy, repairer.exported()))
        code = repairer.code()
        rounds = Rounds(repairer, trials, self._original.image, self._settings, self._scratch)
        outcome = rounds.run()
        if isinstance(outcome, Failure):
            return self._failed(outcome, rounds.count)
        if repairer.code() != code:
            self._compare()
        return self._write(outcome, trials, rounds.count)

    def _compare(self) -> None:
        repairer, (guarded, _) = self._repairer, self._repairer.guarded()
        with _progress.task("Comparing the results with those of the code as written"):
            linked = repairer.assemble().whole()
            comparison = Comparison.of_library(self._original, guarded.library, linked)
            found = comparison.first_difference(
                [*self._kernels, *self._others], repairer.exported()
            )
            call = found or next(self._differing_outcomes(), None)
        if call:
            raise ToolError(
                f"Once repaired, {call} gives another result than as written, so nothing was "
                "written. The code must keep nothing below sp, and reach code by labels and not "
                "by computed offsets. If it does, this is a bug in leaklab. Please report it."
            )
        self._compared = comparison.calls

    def _differing_outcomes(self) -> Iterator[str]:
        """No input that the comparison tries may reach the code behind a declassified branch."""
        engine = self._settings.engine
        for image in self._images:
            if before := outputs_by_outcome(image, engine):
                linked = self._repairer.assemble().link(_with_room(image.kernel))
                if before != outputs_by_outcome(linked.image, engine):
                    yield f"{image.kernel.entry}, for an outcome of what it declassifies,"

    def _failed(self, failure: Failure, rounds: int) -> HardenResult:
        check = failure.check
        hints = tuple(caveat for caveat in check.caveats if caveat.kind is CaveatKind.REGROUPED)
        return HardenResult(
            verdict=check.verdict,
            reason=failure.reason,
            leaks=failure.leaks,
            caveats=hints,
            check=check,
            proof=check.proof_result,
            rounds=rounds,
            cycles_before=self._cycles_before[0],
            cycles=check.cycles,
            code_bytes_before=self._bytes_before,
            code_bytes=check.code_bytes,
        )

    def _write(self, passed: Passed, trials: Sequence[Trial], rounds: int) -> HardenResult:
        repairer, (guarded, flow) = self._repairer, self._repairer.guarded()
        checks = [passed.checks[trial.name] for trial in trials]
        before = dict(zip((k.name for k in self._kernels), self._cycles_before, strict=True))
        origins = {step.origin for block in flow.blocks for step in block.steps}
        places = places_of(self._original.image, origins)
        untested = sorted(repairer.untested() - passed.executed)
        check = replace(checks[0], kernel=self._kernels[0].name)
        result = HardenResult(
            verdict=worst(found.verdict for found in checks),
            caveats=tuple(dict.fromkeys(self._caveats(passed, guarded))),
            check=check,
            proof=check.proof_result,
            tested=tuple(
                Tested.of(found, None if trial.is_twice else before[trial.kernel.name])
                for trial, found in zip(trials, checks, strict=True)
            ),
            unreached=lines_of(self._original.image, untested),
            exported=tuple(repairer.exported()),
            calls_compared=self._compared,
            changes=files.changes_in(repairer.library, places),
            rounds=rounds,
            core_option=self._settings.build.core.option,
            needs_seeds=repairer.needs_seeds,
            other_paths_untested=passed.is_steered,
            cycles_before=self._cycles_before[0],
            cycles=check.cycles,
            code_bytes_before=self._bytes_before,
            code_bytes=check.code_bytes,
        )
        assert result.verdict is Verdict.NO_LEAK_DETECTED
        tested = repairer.assemble().link(trials[0].kernel).image
        text = files.assembly(result, guarded, flow, places, self._output.describe)
        return self._output.write(result, text, self._cases[0], self._made_from, tested)

    def _caveats(self, passed: Passed, guarded: Guarded) -> Iterator[Caveat]:
        def duty(text: str) -> Caveat:
            return Caveat(kind=CaveatKind.CALLERS_DUTY, text=text)

        repairer = self._repairer
        if repairer.needs_seeds:
            yield duty(
                f"The code masks memory, so it calls void {SET_SEEDS}(void), which the firmware "
                "must define: it puts fresh random words in the seed CSRs 0x800 to 0x803."
            )
        if names := ", ".join(guarded.unguarded):
            yield duty(
                f"{names} may take any number of arguments on the stack, and so got no guard. "
                "Keep shares away from calls that the firmware makes there."
            )
        if names := ", ".join(guarded.unbounded):
            yield duty(
                f"The stack of {names} has no bound. It is wiped as deep as the cases went, so "
                "give one of them the longest inputs."
            )
        for name, signature in repairer.exported().items():
            if name in repairer.seen.returned_shares and (
                not signature or signature.result_words is None
            ):
                yield duty(
                    f"{name} leaves a share in a0 or a1, which may be its result. If it is not, "
                    f"put return_bytes = {{ {name} = 0 }} in the manifest."
                )
        if passed.is_steered:
            text = (
                "Public inputs, integers or variables steer this code. The verdict holds for the "
                "values in the manifest: add 'cases' for the others that you use."
            )
            yield Caveat(kind=CaveatKind.STEERING_INPUT, text=text)
        first = next(iter(passed.checks.values()))
        for caveat in first.caveats:
            is_made_up = caveat.kind is CaveatKind.NO_REFERENCE and self._kernels[0].reference
            if caveat.kind is not CaveatKind.AS_WRITTEN and not is_made_up:
                yield caveat
