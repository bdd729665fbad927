"""The t-test of one target's traces, its confirmation and its controls."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial

import numpy as np

from leaklab._batch import TraceSource
from leaklab._cluster import Cluster
from leaklab._errors import InputError
from leaklab._options import job_count, trace_count
from leaklab._results.diagnostics import Leak
from leaklab._results.simulation import CheckResult
from leaklab._results.statistics import MASKS_OFF
from leaklab.analysis.sources import Mapped
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.manifest.reference import Reference, load_reference, reference_text
from leaklab.sim.causes.of_crossings import RootCauses, with_statistics
from leaklab.sim.checking import check_result
from leaklab.sim.checking.check_result import TraceTest
from leaklab.sim.declassifying.audit import real_batches
from leaklab.sim.designs import design_for, design_named, with_publics_pinned
from leaklab.sim.engine import Engine, Tap
from leaklab.sim.sliced import SlicedEngine
from leaklab.sim.target import DEFAULT_TRACES, Target
from leaklab.tvla.battery import Battery, Statistic
from leaklab.tvla.checkpoints import Checkpoints
from leaklab.tvla.confirmation import CONFIRMING_LENGTHS, Crossings, confirm
from leaklab.tvla.controls import BRIEF_TRACES, designs_of
from leaklab.tvla.design import FixedVersusRandom
from leaklab.tvla.measurement import Measurement, measure
from leaklab.tvla.options import DESIGNS, TTestOptions
from leaklab.tvla.outputs import OutputAudit
from leaklab.tvla.specific import Specific

_MOST_SITES = 200
_NO_OUTPUT = (
    "The outputs are the same whatever the inputs, so the kernel may compute nothing. If that is "
    "right, give the manifest a 'reference'."
)

# Timing that depends on a secret has settled the verdict, so a long kernel gets fewer traces.
_CYCLES_IF_FAILED, _FEWEST_TRACES = 25_000_000, 8


@dataclass(frozen=True)
class Assessment:
    design: FixedVersusRandom
    reference: Reference | None
    traces: int | None
    jobs: int
    stop_early: bool = False
    control: str | None = None
    most_sites: int = _MOST_SITES
    """For how many leaking instructions to find the signal and the cause."""
    battery: Battery = field(default_factory=Battery)
    design_name: str = DESIGNS[0]
    specific: Specific | None = None
    checkpoints: Checkpoints | None = None
    cluster: Cluster | None = None
    confirming_lengths: tuple[int, ...] = CONFIRMING_LENGTHS
    """The runs that may confirm a crossing, in turn, as multiples of the test's length."""

    @staticmethod
    def of(kernel: Kernel, options: TTestOptions, *, on_board: bool = False) -> "Assessment":
        """`on_board`, a public input that varies does so as in a capture: between the classes."""
        name, specific = options.design, None
        design = design_named(name, design_for(kernel, options.seed, options.fixed_inputs))
        if options.specific is not None:
            if name != DESIGNS[0]:
                raise InputError("--specific makes every input random. Leave out --design.")
            sizes = {value.name: value.size for value in (*kernel.inputs, *kernel.outputs)}
            specific = Specific.parse(options.specific, sizes, kernel.name)
            name = f"specific {options.specific}"
            design = replace(design, fixed_inputs=1, really_fixed=False)
        elif not on_board:
            if not kernel.has_varying_secret:
                raise InputError(
                    f"No secret input of {kernel.name} varies, and a public one that varies is no "
                    "leak. Do not hold every secret at one value."
                )
            design = with_publics_pinned(kernel, design)
        return Assessment(
            design,
            load_reference(kernel),
            trace_count(options.traces),
            job_count(options.jobs),
            options.stop_early,
            battery=options.battery(),
            design_name=name,
            specific=specific,
            checkpoints=options.checkpoints(),
        )

    def with_controls(self, target: Target) -> CheckResult:
        """The t-test alone. It is no reason to ship: that takes an `Examination`."""
        test = self.t_test(target)
        return check_result.of(target, test, self.brief_controls(target, test))

    def run(self, target: Target) -> CheckResult:
        """Likewise, without controls."""
        return check_result.of(target, self.t_test(target), {})

    def brief_controls(self, target: Target, test: TraceTest) -> dict[str, CheckResult]:
        if test.trial.problem:
            return {}
        brief = replace(self, traces=min(self.length(target), BRIEF_TRACES), most_sites=0)
        return brief.controls(target)

    def controls(self, target: Target) -> dict[str, CheckResult]:
        return {
            name: replace(self, design=design, control=name, specific=None).run(target)
            for name, design in designs_of(self.design).items()
        }

    def t_test(self, target: Target) -> TraceTest:
        if self.cluster and target.engine.name != SlicedEngine.name:
            raise InputError(
                f"{target.fallback or ''} A cluster runs only the sliced engine. Leave out "
                "--scheduler.".strip()
            )
        substitution = target.image.substitution if len(target.image.substitution_table) else None
        audit = OutputAudit(self.design, None if substitution else self.reference)
        measured = measure(
            self.source(target, target.engine, self.design),
            self.length(target),
            self.design.classes,
            jobs=self.jobs,
            description=self._describe(target, "Testing"),
            audit=audit,
            stop_early=self.stop_early,
            battery=self.battery,
            checkpoints=self._checkpoints(target, target.engine, self.design),
            cluster=self.cluster,
        )
        if substitution and not (substitution.chosen or measured.problem or self.control):
            audit = OutputAudit(self.design, self.reference)
            if problem := next(filter(None, map(audit, real_batches(target, self.design))), None):
                measured = replace(measured, problem=problem, has_wrong_output=True)
        # A decryption rejects every trace, but it has computed the verdict that it declassifies.
        is_idle = audit.outputs_never_changed and not substitution
        if measured.problem is None and self.reference is None and is_idle:
            measured = replace(measured, problem=_NO_OUTPUT, has_wrong_output=True)
        crossed, confirmed, leaks = self._confirm(target, measured)
        return TraceTest(
            measured=measured,
            trial=replace(measured.trial(bool(confirmed)), crossed=bool(crossed)),
            leaking_samples=confirmed,
            leaks=tuple(leaks),
            design=self.design,
            design_name=self.design_name,
            battery=self.battery,
            has_reference=self.reference is not None,
            is_control=self.control is not None,
        )

    def _confirm(self, target: Target, measured: Measurement) -> tuple[int, int, list[Leak]]:
        """How many samples crossed, how many of them an independent run confirms, and why."""
        if measured.problem or measured.statistic is None:
            return 0, 0, []
        crossings = Crossings.of(measured.statistic, measured.threshold)
        if not self.control:
            crossings = crossings.without(target.straddling_samples())
        if not len(crossings.samples):
            return 0, 0, []
        causes = RootCauses(target, crossings, self.most_sites)
        traces = self.length(target)
        if self.stop_early:  # a test that stops at its first crossing has no power to spare
            traces = min(traces, 4 * measured.traces)
        repeat = partial(self._repeat, target, measured.statistic, causes.taps, traces)
        confirmed, again = confirm(crossings, repeat, self.design, self.confirming_lengths)
        if again is None:
            return len(confirmed), int(confirmed.sum()), []
        first_order = again.part(again.names[0]).t
        leaks = causes.leaks(again.t, first_order, crossings.threshold_again(again), confirmed)
        return len(confirmed), int(confirmed.sum()), with_statistics(leaks, measured)

    def _repeat(
        self,
        target: Target,
        first: Statistic,
        taps: list[Tap],
        traces: int,
        design: FixedVersusRandom,
        times: int,
    ) -> Statistic | None:
        """The same tests on new traces of these columns alone."""
        battery = self.battery
        if battery.window:  # each column follows its partner, so that a window of one pairs them
            partners = first.partners(np.array([tap.sample for tap in taps])).tolist()
            taps = [tap for pair in zip(map(Tap, partners), taps, strict=True) for tap in pair]
            battery = replace(battery, window=1)
        engine = target.engine.tapped(taps)
        again = measure(
            self.source(target, engine, design),
            max(times * traces, 50 * battery.fewest_traces * self.design.classes),
            self.design.classes,
            jobs=self.jobs,
            description=self._describe(target, "Confirming"),
            battery=battery,
            keep_history=False,
            checkpoints=self._checkpoints(target, engine, design, taps),
            cluster=self.cluster,
        ).statistic
        return again.odd_columns() if again and battery.window else again

    def _checkpoints(
        self, target: Target, engine: Engine, design: FixedVersusRandom, taps: Sequence[Tap] = ()
    ) -> Checkpoints | None:
        if self.checkpoints is None:
            return None
        stimulus = {field.name: getattr(design, field.name) for field in fields(design)}
        stimulus["always_random"] = sorted(design.always_random)
        # Its answers stand for the modules that its file imports.
        reference = self.reference and (
            reference_text(target.image.kernel),
            [self.reference(design.fixed_input(k)) for k in range(1, design.classes)],
        )
        test = (stimulus, self.design_name, self.control, reference, taps)
        return self.checkpoints.of(*target.identity, repr(test), holders=[engine])

    def length(self, target: Target) -> int:
        usual = DEFAULT_TRACES[target.engine.name]
        if self.traces is None and target.secret_timing():
            return min(usual, max(_FEWEST_TRACES, _CYCLES_IF_FAILED // len(target.triggered)))
        return self.traces or usual

    def _describe(self, target: Target, verb: str) -> str:
        return f"{verb} {target.build.name}" + (f", {self.control} control" if self.control else "")

    def source(self, target: Target, engine: Engine, design: FixedVersusRandom) -> TraceSource:
        source = replace(target.source(design, masked=self.control != MASKS_OFF), engine=engine)
        return Mapped(source, self.specific.classify) if self.specific else source
