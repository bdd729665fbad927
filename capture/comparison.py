"""`compare --board`: all builds on captured traces, each beside its simulation."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from leaklab._batch import TraceBatch, TraceSource
from leaklab._board_options import BoardOptions
from leaklab._errors import InputError
from leaklab._files import GrowingSet, open_set
from leaklab._random import covering_blocks, derive_key, lanes_of, random_bytes
from leaklab._results.base import Verdict
from leaklab._results.boards import CaptureResult, CrosscheckResult
from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.diagnostics import MEASURED, TIMING, Leak
from leaklab._results.simulation import CheckResult, CompareResult, Control
from leaklab._results.statistics import MASKS_OFF, RANDOM_VS_RANDOM
from leaklab.analysis.columns import selected
from leaklab.analysis.sources import Mapped
from leaklab.capture.boards import SIMPLESERIAL, VIRTUAL
from leaklab.capture.captured_sets import measure_set, window_of
from leaklab.capture.recording import DEFAULT_TRACES, Recording
from leaklab.capture.rig import VIRTUAL_NOISE, Rig, kernel_rig
from leaklab.capture.sample_map import SampleMap, side_by_side
from leaklab.capture.setup import checked_setup
from leaklab.kernels.builds import PLAIN, compared_builds
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.cases import listed_cases
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.sim.building import build_image
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.checking.cases import joined
from leaklab.sim.declassifying.substituting import substituted
from leaklab.sim.probes import LeakageModel
from leaklab.sim.target import target_of
from leaklab.tvla import summary
from leaklab.tvla.controls import in_brief, judged
from leaklab.tvla.declassified import trial_of
from leaklab.tvla.judge import Evidence, Judgement, judge, judge_control, judge_trial
from leaklab.tvla.measurement import Measurement
from leaklab.tvla.options import TTestOptions

_MASKS_OFF_TRACES = 10_000
_DOUBTS = (CaveatKind.SET_UP, CaveatKind.SIMULATION_LEAKS)


def compare_on_board(
    kernel: Kernel,
    assessment: Assessment,
    model: LeakageModel,
    engine: str,
    board: str,
    setup: BoardOptions | None,
    folder: Path | None,
    for_cases: TTestOptions | None,
) -> CompareResult:
    """Without `for_cases`, only the manifest's own call is captured."""
    if board == VIRTUAL and not model.noise:
        model = replace(model, noise=VIRTUAL_NOISE)
    setup = checked_setup(board, setup, model)
    if board == SIMPLESERIAL:
        raise InputError("A device has one firmware and no other builds. Use `leaklab capture`.")
    if board != VIRTUAL and not (setup.bitstream and Path(setup.bitstream).is_dir()):
        raise InputError(
            "The builds need several cores. Give --bitstream the folder that `leaklab "
            f"bitstream --board {board}` wrote."
        )
    if board != VIRTUAL and folder is None:
        raise InputError("Give `output` a folder, or the captured traces would be thrown away.")
    own = _Comparison(kernel, assessment, model, engine, board, setup)
    cases = []
    if for_cases:
        for case in listed_cases(kernel):
            test = Assessment.of(case.kernel, for_cases, on_board=True)
            cases.append(replace(own, kernel=case.kernel, assessment=test))
    with tempfile.TemporaryDirectory() as scratch:
        top = folder or Path(scratch)
        results = [own.run(top)]
        results += [case.run(top / f"case-{number}") for number, case in enumerate(cases, start=1)]
    return _of_all_calls(results, [call.kernel for call in (own, *cases)])


def _of_all_calls(results: Sequence[CompareResult], calls: Sequence[Kernel]) -> CompareResult:
    """Each build shows the call that decides its verdict. The first is the manifest's own."""
    builds, crosschecks = {}, {}
    for build in results[0].builds:
        checks = [result.builds[build] for result in results]
        shown = joined(checks, calls)
        deciding = next((one for one in results if one.builds[build] is shown), results[0])
        if build in deciding.crosschecks:
            crosschecks[build] = deciding.crosschecks[build]
        builds[build] = _with_doubts_of(checks[1:], shown) if shown else shown
    return replace(results[0], builds=builds, crosschecks=crosschecks)


def _with_doubts_of(cases: Sequence[CheckResult], shown: CheckResult) -> CheckResult:
    """What weakens the pass of a case weakens that of the build."""
    doubts = (
        replace(caveat, text=f"{case.kernel}: {caveat.text}")
        for case in cases
        for caveat in case.caveats
        if caveat.kind in _DOUBTS and caveat not in shown.caveats
    )
    return replace(shown, caveats=(*shown.caveats, *doubts))


def _with_what_the_board_missed(check: CheckResult, crosscheck: CrosscheckResult) -> CheckResult:
    if not (check and crosscheck.model_only):
        return check
    first = crosscheck.model_only[0]
    text = (
        f"Its simulation leaks, as at {first.source or first.instruction}. "
        "The board may need more traces to show that."
    )
    caveat = Caveat(kind=CaveatKind.SIMULATION_LEAKS, text=text)
    return replace(check, caveats=(*check.caveats, caveat))


@dataclass(frozen=True)
class _Comparison:
    kernel: Kernel
    assessment: Assessment
    model: LeakageModel
    engine: str
    board: str
    setup: BoardOptions

    def run(self, folder: Path) -> CompareResult:
        """Its sets go in `folder`. Those that are there already are resumed."""
        traces, builds, crosschecks = self.assessment.traces or DEFAULT_TRACES, {}, {}
        rigs = {
            name: kernel_rig(self.kernel, build, self.board, self.setup, self.model)
            for name, build in compared_builds().items()
        }
        # If any build is too long for the scope, that shows before hours are spent on the others.
        longest_first = sorted(rigs, key=lambda name: -(rigs[name].request.simulated_cycles or 0))
        captures = {name: self._capture(rigs[name], folder, name, traces) for name in longest_first}
        unmasked = self._capture(
            rigs[PLAIN.name], folder, MASKS_OFF, min(traces, _MASKS_OFF_TRACES)
        )

        plain = compile_kernel(self.kernel)
        for name, build in compared_builds().items():
            image = substituted(build_image(plain, build, self.engine), self.engine)
            target = target_of(image, build, replace(self.model, noise=0.0), self.engine)
            simulated, capture = self.assessment.run(target), captures[name]
            with open_set(capture.path) as stored:
                mapping = SampleMap.of(stored, window_of(stored), target, self.assessment, None)
                measured = measure_set(stored, len(stored), self.assessment, mapping.window)
                leaks = [leak for leak in simulated.leaks if leak.kind == TIMING]
                evidence = Evidence(
                    t_test=trial_of(measured, stored.provenance), secret_timing=bool(leaks)
                )
                if measured.statistic and simulated.verdict is not Verdict.INVALID:
                    crosschecks[name] = side_by_side(stored, mapping, measured, simulated, 0)
                    leaks += _measured_leaks(crosschecks[name], mapping)
                halves = Mapped(stored, self._split_random_class)
                own = {RANDOM_VS_RANDOM: self._control(halves, len(stored), 1, simulated, mapping)}
                notes = (*stored.notes, *mapping.notes)
            if build is PLAIN:
                with open_set(unmasked.path) as stored:
                    whole = replace(mapping, window=window_of(stored))
                    classes = self.assessment.design.fixed_inputs
                    off = self._control(stored, len(stored), classes, simulated, whole)
                controls = {MASKS_OFF: off, **own}
            judgement = judge(replace(evidence, controls=judged(own, controls)))
            builds[name] = self._result(
                simulated, mapping, measured, judgement, notes, leaks, _summaries(own, capture)
            )
            if name in crosschecks:
                builds[name] = _with_what_the_board_missed(builds[name], crosschecks[name])
        return CompareResult(
            kernel=self.kernel.name,
            builds=builds,
            controls=controls,
            attacks={},
            crosschecks=crosschecks,
        )

    def _capture(self, rig: Rig, folder: Path, name: str, traces: int) -> CaptureResult:
        design, masked = self.assessment.design, name != MASKS_OFF
        with GrowingSet(folder / f"{name}.zarr", resume=True, overwrite=False) as stored:
            return Recording(stored, rig, design, self.assessment.design_name, masked).fill(traces)

    def _split_random_class(self, batch: TraceBatch) -> TraceBatch:
        """The second control needs no traces of its own."""
        numbers = range(batch.first, batch.first + len(batch))
        key = derive_key(self.assessment.design.seed, RANDOM_VS_RANDOM)
        coins = random_bytes(key, covering_blocks(numbers), 1)[lanes_of(numbers), 0] & np.uint8(1)
        return selected(replace(batch, classes=coins), np.asarray(batch.classes == 0))

    def _control(
        self, source: TraceSource, traces: int, fixed: int, like: CheckResult, mapping: SampleMap
    ) -> CheckResult:
        design = replace(self.assessment.design, fixed_inputs=fixed)
        assessment = replace(self.assessment, design=design)
        measured = measure_set(source, traces, assessment, mapping.window)
        return self._result(like, mapping, measured, judge_control(measured.trial()))

    def _result(
        self,
        like: CheckResult,
        mapping: SampleMap,
        measured: Measurement,
        judgement: Judgement,
        notes: tuple[str, ...] = (),
        leaks: Sequence[Leak] = (),
        controls: Mapping[str, Control] = {},
    ) -> CheckResult:
        """What is not a finding of the traces comes from the simulation's result."""
        statistic, tested = measured.statistic, mapping.target.tested
        max_t, threshold = measured.max_t, measured.threshold
        t = (
            mapping.by_cycle(statistic.strongest())[0][tested]
            if statistic
            else np.zeros(len(tested))
        )
        of_set_up = (Caveat(kind=CaveatKind.SET_UP, text=text) for text in notes)
        statistics = {
            name: replace(
                statistic,
                sample=int(mapping.cycles[statistic.sample]),
                paired_sample=statistic.paired_sample
                and int(mapping.cycles[statistic.paired_sample]),
            )
            for name, statistic in summary.statistics(measured).items()
        }
        return replace(
            like,
            verdict=judgement.verdict,
            reason=judgement.reason,
            t_test=judge_trial(measured.trial()).verdict,
            traces=measured.traces,
            max_t=max_t,
            threshold=threshold,
            traces_to_detection=measured.traces_to_detection if statistic else None,
            detectable_effect=measured.detectable_effect,
            leaking_samples=int((np.abs(t) > threshold).sum()),
            leaks=tuple(leaks),
            controls=controls,
            caveats=(*of_set_up, *summary.caveats(measured, self.assessment.battery)),
            simulated=self.board == VIRTUAL,
            board=self.board,
            noise=self.model.noise,
            statistics=statistics,
            classic_verdict=summary.classic_verdict(measured),
            history=summary.history(measured),
            t=t,
            mean=None if measured.mean is None else mapping.mean_by_cycle(measured.mean)[tested],
            pairs=statistic.pairs if statistic else None,
        )


def _measured_leaks(crosscheck: CrosscheckResult, mapping: SampleMap) -> list[Leak]:
    """A board shows when something leaks, and not in which signal."""
    found = sorted(
        (*crosscheck.both, *crosscheck.board_only), key=lambda finding: -abs(finding.measured_t)
    )
    return [
        Leak(
            pc=finding.pc,
            source=finding.source,
            source_text=finding.source_text,
            instruction=finding.instruction,
            stack=finding.stack,
            cycle=int(np.searchsorted(mapping.target.tested, finding.cycle)),
            signal="supply current",
            group=None,
            kind=MEASURED,
            earlier=None,
            t=finding.measured_t,
            repeats=finding.repeats,
        )
        for finding in found[:200]
    ]


def _summaries(controls: dict[str, CheckResult], capture: CaptureResult) -> dict[str, Control]:
    summaries = in_brief(controls)
    if capture.control is None:
        return summaries
    return {MASKS_OFF: Control(verdict=Verdict.LEAK, **vars(capture.control)), **summaries}
