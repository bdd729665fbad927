"""Statistics on the single probes of a stand-alone design that no proof covers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from leaklab._results.diagnostics import GLITCH, UNMASKED_VALUE, Leak
from leaklab.core.signals import Group
from leaklab.sim.checking.tester import Tester
from leaklab.sim.modules import proving
from leaklab.sim.modules.causes import leak_at
from leaklab.sim.modules.target import ModuleTarget
from leaklab.sim.probe_tests.joint import JointProbes
from leaklab.sim.probe_tests.nets import CycleNetProbes
from leaklab.sim.probe_tests.run import GIGABYTES_OF_SETS, Probes, ProbeTester
from leaklab.sim.probe_tests.sliced import CircuitProbes
from leaklab.sim.prover.goal import ProofGoal
from leaklab.sim.prover.limits import LimitError, Limits
from leaklab.sim.prover.proof import Attempt
from leaklab.sim.target import DEFAULT_TRACES
from leaklab.sim.timed.engine import TimedEngine
from leaklab.tvla.bit_tests import BitStatistics, BitTest, Classes

_TOO_MANY_SETS = (
    "Too many bits reach the nets together for any test to cover, and no proof does. Test fewer "
    "--cycles, or a smaller part."
)


def test_the_rest(
    tester: Tester[ModuleTarget], target: ModuleTarget, attempt: Attempt | None, has_leak: bool
) -> tuple[list[BitTest], Sequence[Leak]]:
    """If the t-test `has_leak`, this is to name its nets."""
    design, engine = tester.design, target.engine
    runner = ProbeTester(design.seed, design.fixed_inputs, tester.jobs, tester.most_sites)
    free = [argument for argument in target.kernel.inputs if argument.is_free]
    traces = tester.traces or DEFAULT_TRACES[engine.name]
    if (probes := _undecided(target, attempt, tester.jobs)) is None:
        return [], ()
    runs = 2 if isinstance(engine, TimedEngine) else 1
    tests, leaks = runner.test(probes, runner.classes(target.kernel, traces), free, runs)
    # The chosen delays are no evidence for all others, but may show a leak of a wide set.
    has_gap = has_leak or any(test.trial.blind_spot for test in tests)
    if leaks or not (has_gap and isinstance(engine, TimedEngine)):
        return tests, leaks
    classes = runner.classes(target.kernel, engine.usual_traces(traces))
    more, leaks = runner.test(_TimedProbes(target, engine), classes, free, runs)
    return tests + more, leaks


def _undecided(target: ModuleTarget, attempt: Attempt | None, jobs: int) -> Probes | None:
    # At a limit, the search for glitches may not have come to the last cycles.
    if attempt and attempt.goal and attempt.undecided is not None and not attempt.reached_limit:
        goal, chosen = attempt.goal, np.flatnonzero(attempt.undecided)
    else:
        try:
            goal = proving.goal_of(target, Limits(np.inf, GIGABYTES_OF_SETS))
        except LimitError:
            return _TooManySets()
        chosen = np.arange(len(goal.events.observations))
    chosen = chosen[chosen > 0]
    return _GoalProbes(target, goal, chosen, jobs) if len(chosen) else None


class _GoalProbes:
    def __init__(
        self, target: ModuleTarget, goal: ProofGoal, chosen: NDArray[np.intp], jobs: int
    ) -> None:
        kind = JointProbes if target.model.glitches else CircuitProbes
        self._probes = kind(target.recording.nodes, target.layout, goal, chosen, jobs)
        self._target, self._goal = target, goal

    def count(self, classes: Classes, /) -> BitStatistics:
        return self._probes.count(classes)

    def leaks(self, test: BitTest, _classes: Classes, most_sites: int, /) -> Sequence[Leak]:
        causes = proving.causes_of(self._target, self._goal, most_sites)
        return causes.tested(self._probes.strengths(test))


class _TooManySets:
    def count(self, _classes: Classes, /) -> BitStatistics:
        return BitStatistics(0, blind_spot=_TOO_MANY_SETS)

    def leaks(self, _test: BitTest, _classes: Classes, _most_sites: int, /) -> Sequence[Leak]:
        return []


class _TimedProbes(CycleNetProbes):
    def __init__(self, target: ModuleTarget, engine: TimedEngine) -> None:
        super().__init__(engine.activity, target.layout, np.arange(len(target.tested)))
        self._target = target

    def leaks(self, test: BitTest, _classes: Classes, most_sites: int, /) -> Sequence[Leak]:
        target, leaks = self._target, []
        for sample, gate, is_bare, t in self.suspects(test)[:most_sites]:
            kind, cycle = UNMASKED_VALUE if is_bare else GLITCH, int(target.tested[sample])
            leak = leak_at(target, target.design.net(gate), cycle, kind, Group.LOGIC)
            leaks.append(replace(leak, t=t))
        return leaks
