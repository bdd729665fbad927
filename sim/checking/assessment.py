"""The t-test of one build of a program."""

from collections.abc import Mapping
from dataclasses import replace

from leaklab._errors import InputError
from leaklab._results.simulation import CheckResult
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.sim.causes.of_crossings import RootCauses
from leaklab.sim.checking import check_result
from leaklab.sim.checking.check_result import TraceTest
from leaklab.sim.checking.tester import Tester
from leaklab.sim.declassifying.audit import real_batches
from leaklab.sim.sliced import SlicedEngine
from leaklab.sim.target import Target
from leaklab.tvla.confirmation import Crossings
from leaklab.tvla.measurement import Measurement
from leaklab.tvla.outputs import OutputAudit

# Timing that depends on a secret has settled the verdict, so a long kernel gets fewer traces.
_CYCLES_IF_FAILED, _FEWEST_TRACES = 25_000_000, 8
_MOST_CYCLES = 10**10


class Assessment(Tester[Target]):
    def length(self, target: Target) -> int:
        usual, cycles = super().length(target), len(target.triggered)
        if self.traces is None and target.secret_timing():
            return min(usual, max(_FEWEST_TRACES, _CYCLES_IF_FAILED // cycles))
        if self.traces is None and not target.specialised and usual * cycles > _MOST_CYCLES:
            raise InputError(
                f"{target.fallback or ''} Each trace of {target.image.kernel.name} takes "
                f"{cycles:,} cycles on Verilator, also with --cycles, so the usual {usual:,} would "
                "take hours. Give -n.".strip()
            )
        return usual

    def t_test(self, target: Target) -> TraceTest:
        test = super().t_test(target)
        return replace(
            test, trial=replace(test.trial, blind_spot=target.blind_spot or test.trial.blind_spot)
        )

    def _audited(self, target: Target) -> Measurement:
        if self.cluster and target.engine.name != SlicedEngine.name:
            raise InputError(
                f"{target.fallback or ''} A cluster runs only the sliced engine. Leave out "
                "--scheduler.".strip()
            )
        substitution = target.image.substitution
        if not (substitution and len(target.image.substitution_table)):
            return super()._audited(target)
        # A decryption rejects every trace, but it has computed the verdict that it declassifies.
        measured = self._measure(target, OutputAudit(self.design, None))
        if not (substitution.chosen or measured.problem or self.control):
            audit = OutputAudit(self.design, self.reference)
            if problem := next(filter(None, map(audit, real_batches(target, self.design))), None):
                return replace(measured, problem=problem, has_wrong_output=True)
        return measured

    def _judged(self, target: Target, crossings: Crossings, /) -> Crossings:
        return crossings if self.control else crossings.without(target.unjudged_samples())

    def _causes(self, target: Target, crossings: Crossings) -> RootCauses:
        return RootCauses(target, crossings, self.most_sites)

    def _result(
        self, target: Target, test: TraceTest, controls: Mapping[str, CheckResult]
    ) -> CheckResult:
        return check_result.of(target, test, controls)

    def _kernel(self, target: Target) -> Kernel:
        return target.image.kernel

    def _name(self, target: Target) -> str:
        return target.build.name
