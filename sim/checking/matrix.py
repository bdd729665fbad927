"""Each build of a comparison under further models, and with other compute extensions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from leaklab._results.base import Verdict
from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.simulation import CheckResult, CompareResult, ModelVerdict
from leaklab.core.compute.custom import CUSTOM, EXT_NAMES
from leaklab.core.configs import Core
from leaklab.core.netlist import SOURCE
from leaklab.kernels.builds import Build
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.manifest.tables import read_manifest
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.checking.cases import with_cases
from leaklab.sim.checking.examination import Examination
from leaklab.sim.hardware import load_netlist
from leaklab.sim.models import MODELS, find_model, model_for
from leaklab.sim.probes import LeakageModel
from leaklab.sim.simulation import Simulation
from leaklab.sim.timed.delays import NO_DELAYS
from leaklab.sim.timed.transitions import TimedNets
from leaklab.tvla.battery import Battery
from leaklab.tvla.options import DESIGNS, TTestOptions

_ALL = "all"


def models_named(names: str | Sequence[str] | None) -> list[LeakageModel]:
    """The weakest first. A text has commas between the names."""
    listed = names.split(",") if isinstance(names, str) else names or ()
    wanted = {name.strip() for name in listed}
    chosen = [find_model(name) for name in sorted(wanted - {_ALL})]
    return [model for model in MODELS.values() if _ALL in wanted or model in chosen]


def exts_named(names: str | Sequence[str] | None, kernel: Kernel) -> list[str]:
    """Likewise. All of them include `custom` only if the kernel has one."""
    listed = [
        name.strip() for name in (names.split(",") if isinstance(names, str) else names or ())
    ]
    if _ALL not in listed:
        return list(dict.fromkeys(listed))
    return [
        name for name in EXT_NAMES if name != CUSTOM or read_manifest(kernel.manifest).extension
    ]


def covers(stronger: LeakageModel, weaker: LeakageModel, core: Core) -> bool:
    """Whether each probe of the weaker model shows no more than one of the stronger."""
    probes = weaker.probes(core)
    if stronger.measure is not weaker.measure or weaker.glitches > stronger.glitches:
        return False
    if not set(probes) <= set(stronger.probes(core)):
        return False
    if stronger.glitches == weaker.glitches:
        return True
    # Glitches are followed on the nets that lead somewhere, and a named wire may not.
    netlist = load_netlist(core, probes)
    probed = netlist.ports["probes_o"] // 2
    gates = probed[netlist.gates[probed, 0] != SOURCE]
    return bool(np.isin(gates, TimedNets.of(netlist, NO_DELAYS).observed).all())


@dataclass(frozen=True)
class Matrix:
    """Its checks are of the first order, and as `check` makes them by default, or shorter."""

    simulation: Simulation
    options: TTestOptions
    proves: bool
    models: Sequence[LeakageModel]
    variants: Sequence[Kernel] = ()
    """The kernel with each compute extension that was asked for."""
    runs_cases: bool = True

    def added_to(
        self, result: CompareResult, builds: Sequence[Build]
    ) -> tuple[CompareResult, list[CheckResult]]:
        """With every check that this took, whole."""
        kernel = self.simulation.kernel
        if not kernel.has_varying_secret:
            return result, []
        made: list[CheckResult] = []

        def checked(build: Build, model: LeakageModel, variant: Kernel = kernel) -> CheckResult:
            made.append(self._check(build, model, variant))
            return made[-1]

        checks, beside = dict(result.builds), {}
        rows: dict[str, dict[str, ModelVerdict]] = {}
        by_ext: dict[str, dict[str, ModelVerdict]] = {}
        for build in (build for build in builds if build.name in checks):
            own = checks[build.name]
            known = {own.model: own.in_brief()} if _is_as_by_default(own) else {}
            if (default := model_for(kernel, None, build.core)) != self.simulation.model.name:
                beside[build.name] = checked(build, find_model(default))
                known[default] = beside[build.name].in_brief()
                checks[build.name] = _warned(own, beside[build.name])
            for model in self.models:
                known[model.name] = (
                    known.get(model.name)
                    or _implied(model, known, build.core)
                    or checked(build, model).in_brief()
                )
                rows.setdefault(build.name, {})[model.name] = known[model.name]
            for variant in self.variants:
                is_own = variant.ext == kernel.ext and _is_as_by_default(own)
                check = own if is_own else checked(build, self.simulation.model, variant)
                by_ext.setdefault(build.name, {})[variant.ext] = check.in_brief()
        return replace(
            result, builds=checks, under_default=beside, matrix=rows, by_ext=by_ext
        ), made

    def _check(self, build: Build, model: LeakageModel, kernel: Kernel) -> CheckResult:
        judge = partial(self._check_one_call, build, model)
        return with_cases(judge(kernel), kernel, judge) if self.runs_cases else judge(kernel)

    def _check_one_call(self, build: Build, model: LeakageModel, kernel: Kernel) -> CheckResult:
        model, options = replace(model, delays=self.simulation.model.delays), self.options
        target = replace(self.simulation, kernel=kernel, model=model).target(build)
        brief = TTestOptions(
            traces=options.traces, seed=options.seed, jobs=options.jobs, stop_early=True
        )
        assessment = Assessment.of(kernel, brief)
        usual = replace(assessment, traces=None).length(target)
        if assessment.length(target) > usual:
            assessment = replace(assessment, traces=None)
        return Examination(assessment, self.proves, stops_at_a_leak=True).run(target)


def _is_as_by_default(check: CheckResult) -> bool:
    """A leak of another order or design, or a pass without some probes, says something else."""
    is_first_order = set(check.statistics) <= set(Battery().names) and check.order == 1
    return is_first_order and check.design == DESIGNS[0] and not (check.board or check.weights)


def _implied(
    model: LeakageModel, known: Mapping[str, ModelVerdict], core: Core
) -> ModelVerdict | None:
    """A leak is one under every stronger model, and a proof under every weaker. A test is not."""
    for name, found in known.items():
        other = find_model(name)
        leaks = found.verdict is Verdict.LEAK and covers(model, other, core)
        if leaks or (found.is_proved and covers(other, model, core)):
            return replace(found, follows_from=found.follows_from or name)
    return None


def _warned(check: CheckResult, by_default: CheckResult) -> CheckResult:
    if not (check and by_default.verdict is Verdict.LEAK):
        return check
    text = (
        f"Under {by_default.model}, which `check` uses by default, {check.build} still leaks "
        "until `harden` repairs it."
    )
    caveat = Caveat(kind=CaveatKind.DEFAULT_MODEL, text=text)
    return replace(check, caveats=(caveat, *check.caveats))
