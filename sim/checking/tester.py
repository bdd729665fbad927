"""The t-test of any simulated traces, its confirmation and its controls."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceSource
from leaklab._cluster import Cluster
from leaklab._errors import InputError
from leaklab._options import job_count, trace_count
from leaklab._results.diagnostics import Leak
from leaklab._results.simulation import CheckResult
from leaklab._results.statistics import MASKS_OFF
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.manifest.reference import Reference, load_reference, reference_text
from leaklab.sim.causes.of_crossings import with_statistics
from leaklab.sim.checking.check_result import TraceTest
from leaklab.sim.designs import design_for, design_named, with_publics_pinned
from leaklab.sim.engine import Engine, Tap
from leaklab.sim.source import SimulatedSource
from leaklab.sim.target import DEFAULT_TRACES
from leaklab.sim.timed.engine import TimedEngine
from leaklab.sim.timed.whole_batches import WholeBatches
from leaklab.tvla.battery import Battery, Statistic
from leaklab.tvla.checkpoints import Checkpoints
from leaklab.tvla.confirmation import CONFIRMING_LENGTHS, Crossings, confirm
from leaklab.tvla.controls import BRIEF_TRACES, designs_of
from leaklab.tvla.design import FixedVersusRandom
from leaklab.tvla.measurement import Measurement, measure
from leaklab.tvla.options import DESIGNS, TTestOptions
from leaklab.tvla.outputs import OutputAudit

if TYPE_CHECKING:
    from leaklab.tvla.specific import Specific

_MOST_SITES = 200
_NO_OUTPUT = (
    "The outputs are the same whatever the inputs, so the kernel may compute nothing. If that is "
    "right, give the manifest a 'reference'."
)


class Simulated(Protocol):
    """A program on a core, or stand-alone RTL."""

    @property
    def engine(self) -> Engine: ...

    @property
    def identity(self) -> tuple[str | bytes, ...]: ...

    def source(self, design: FixedVersusRandom, *, masked: bool = True) -> SimulatedSource: ...


class Causes(Protocol):
    """Plans the columns of a confirming run, and reads the leaks from it, like `RootCauses`."""

    taps: list[Tap]

    def leaks(
        self,
        t: NDArray[np.float64],
        first_order_t: NDArray[np.float64],
        threshold: float,
        confirmed: NDArray[np.bool_],
    ) -> list[Leak]: ...


_T = TypeVar("_T", bound=Simulated)


@dataclass(frozen=True)
class Tester(ABC, Generic[_T]):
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
    specific: "Specific | None" = None
    checkpoints: Checkpoints | None = None
    cluster: Cluster | None = None
    confirming_lengths: tuple[int, ...] = CONFIRMING_LENGTHS
    """The runs that may confirm a crossing, in turn, as multiples of the test's length."""

    @classmethod
    def of(cls, kernel: Kernel, options: TTestOptions, *, on_board: bool = False) -> Self:
        """`on_board`, a public input that varies does so as in a capture: between the classes."""
        name, specific = options.design, None
        design = design_named(name, design_for(kernel, options.seed, options.fixed_inputs))
        if options.specific is not None:
            from leaklab.tvla.specific import Specific  # which brings every attack's target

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
        return cls(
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

    @abstractmethod
    def _result(
        self, target: _T, test: TraceTest, controls: Mapping[str, CheckResult]
    ) -> CheckResult: ...

    @abstractmethod
    def _causes(self, target: _T, crossings: Crossings) -> Causes: ...

    @abstractmethod
    def _kernel(self, target: _T) -> Kernel: ...

    @abstractmethod
    def _name(self, target: _T) -> str: ...

    def with_controls(self, target: _T) -> CheckResult:
        """The t-test alone. It is no reason to ship: that takes an `Examination`."""
        test = self.t_test(target)
        return self._result(target, test, self.brief_controls(target, test))

    def run(self, target: _T) -> CheckResult:
        """Likewise, without controls."""
        return self._result(target, self.t_test(target), {})

    def brief_controls(self, target: _T, test: TraceTest) -> dict[str, CheckResult]:
        if test.trial.problem:
            return {}
        brief = replace(self, traces=min(self.length(target), BRIEF_TRACES), most_sites=0)
        return brief.controls(target)

    def controls(self, target: _T) -> dict[str, CheckResult]:
        return {
            name: replace(self, design=design, control=name, specific=None).run(target)
            for name, design in designs_of(self.design).items()
        }

    def _measure(self, target: _T, audit: OutputAudit) -> Measurement:
        return measure(
            self.source(target, target.engine, self.design, self.length(target)),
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

    def _audited(self, target: _T) -> Measurement:
        audit = OutputAudit(self.design, self.reference)
        measured = self._measure(target, audit)
        if measured.problem is None and self.reference is None and audit.outputs_never_changed:
            return replace(measured, problem=_NO_OUTPUT, has_wrong_output=True)
        return measured

    def t_test(self, target: _T) -> TraceTest:
        measured = self._audited(target)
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

    def _confirm(self, target: _T, measured: Measurement) -> tuple[int, int, list[Leak]]:
        """How many samples crossed, how many of them an independent run confirms, and why."""
        if measured.problem or measured.statistic is None:
            return 0, 0, []
        crossings = self._judged(target, Crossings.of(measured.statistic, measured.threshold))
        if not len(crossings.samples):
            return 0, 0, []
        causes = self._causes(target, crossings)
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

    def _judged(self, _target: _T, crossings: Crossings, /) -> Crossings:
        return crossings

    def _repeat(
        self,
        target: _T,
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
        traces = max(times * traces, 50 * battery.fewest_traces * self.design.classes)
        again = measure(
            self.source(target, engine, design, traces),
            traces,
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
        self, target: _T, engine: Engine, design: FixedVersusRandom, taps: Sequence[Tap] = ()
    ) -> Checkpoints | None:
        if self.checkpoints is None:
            return None
        stimulus = {field.name: getattr(design, field.name) for field in fields(design)}
        stimulus["always_random"] = sorted(design.always_random)
        for newer in ("ranges", "examples"):  # so that release 0.1.0's checkpoints keep their names
            if not stimulus[newer]:
                del stimulus[newer]
        # Its answers stand for the modules that its file imports.
        reference = self.reference and (
            reference_text(self._kernel(target)),
            [self.reference(design.fixed_input(k)) for k in range(1, design.classes)],
        )
        test = (stimulus, self.design_name, self.control, reference, taps)
        return self.checkpoints.of(*target.identity, repr(test), holders=[engine])

    def length(self, target: _T) -> int:
        engine, usual = target.engine, DEFAULT_TRACES[target.engine.name]
        return self.traces or (
            engine.usual_traces(usual) if isinstance(engine, TimedEngine) else usual
        )

    def _describe(self, target: _T, verb: str) -> str:
        control = f", {self.control} control" if self.control else ""
        return f"{verb} {self._name(target)}{control}"

    def source(
        self, target: _T, engine: Engine, design: FixedVersusRandom, traces: int
    ) -> TraceSource:
        source = replace(target.source(design, masked=self.control != MASKS_OFF), engine=engine)
        whole = WholeBatches(source, traces) if isinstance(engine, TimedEngine) else source
        return self.specific.classifying(whole) if self.specific else whole
