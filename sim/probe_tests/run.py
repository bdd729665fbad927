"""Runs the test of single probes on one target, at each value of its public inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from leaklab._random import BLOCK
from leaklab._results.diagnostics import Leak
from leaklab.kernels.manifest.kernel import Argument, Kernel
from leaklab.sim.probe_tests.aligned import AlignedProbes
from leaklab.sim.probe_tests.joint import GlitchProbes
from leaklab.sim.probe_tests.nets import NetProbes
from leaklab.sim.probe_tests.segmented import SegmentedProbes
from leaklab.sim.probe_tests.sliced import SlicedProbes
from leaklab.sim.prover.glitches.of_soc import GlitchGoal, glitch_goal_of
from leaklab.sim.prover.goal import ProofGoal, goal_of
from leaklab.sim.prover.limits import LimitError, Limits
from leaklab.sim.public_values import spelt, values_to_try
from leaklab.sim.segments.tables import SegmentedCircuit
from leaklab.sim.source import example_value
from leaklab.sim.target import Target
from leaklab.sim.timed.engine import TimedEngine
from leaklab.tvla.bit_tests import BitStatistics, BitTest, Classes, run_bit_test
from leaklab.tvla.design import FixedVersusRandom

# These tests have no checkpoint and no cluster, and keep counts for each class.
_MOST_TRACES = 10_000_000
_MOST_FIXED_INPUTS = 8
GIGABYTES_OF_SETS = 1


class Probes(Protocol):
    def count(self, classes: Classes, /) -> BitStatistics: ...

    def leaks(self, test: BitTest, classes: Classes, most_sites: int, /) -> Sequence[Leak]: ...


class _TooManySets:
    def count(self, _classes: Classes, /) -> BitStatistics:
        reason = (
            "Too many bits reach the nets together for any test to cover, and no proof does. Use a "
            "core that gates its idle units, as `ise-isolated` does, or test fewer --cycles."
        )
        return BitStatistics(0, blind_spot=reason)

    def leaks(self, _test: BitTest, _classes: Classes, _most_sites: int, /) -> Sequence[Leak]:
        return []


@dataclass(frozen=True)
class ProbeTester:
    seed: int
    fixed_inputs: int
    jobs: int
    most_sites: int

    def run(
        self,
        target: Target,
        traces: int,
        targets: int,
        goal: ProofGoal | None = None,
        chosen: NDArray[np.intp] | None = None,
    ) -> tuple[list[BitTest], Sequence[Leak]]:
        """It ends at the first leak. So many `targets` share one false-alarm rate.

        Of a circuit, only the `chosen` observations of a `goal` may be tested.
        """
        model, tests = target.model, list[BitTest]()
        classes = self.classes(target.image.kernel, traces)
        if target.specialised is None:
            aligned = AlignedProbes(target, classes, self.jobs)
            return self.test(aligned, classes, target.symbolic, targets)
        targets *= 2 if model.needs_history else 1
        if probes := self._probes(target, goal, chosen):
            tests, leaks = self.test(probes, classes, target.symbolic, targets)
            if tests[-1].trial.found_leak:
                return tests, leaks
        # The chosen delays are no evidence for all others, but may show a leak of a wide set.
        has_gap = model.glitches and any(test.trial.blind_spot for test in tests)
        if model.is_long or has_gap:
            more, leaks = self.of_nets(target, traces, targets)
            return [*tests, *more], leaks
        return tests, []

    def of_nets(
        self, target: Target, traces: int, targets: int, samples: NDArray[np.intp] | None = None
    ) -> tuple[list[BitTest], Sequence[Leak]]:
        """In these samples, or in all."""
        assert isinstance(target.engine, TimedEngine)
        classes = self.classes(target.image.kernel, target.engine.usual_traces(traces))
        return self.test(NetProbes(target, samples), classes, target.symbolic, targets)

    def _probes(
        self, target: Target, goal: ProofGoal | None, chosen: NDArray[np.intp] | None
    ) -> Probes | None:
        if chosen is None and isinstance(target.specialised, SegmentedCircuit):
            return SegmentedProbes(target, self.jobs)
        if goal is None and target.model.glitches:
            try:
                goal = glitch_goal_of(target, Limits(np.inf, GIGABYTES_OF_SETS))
            except LimitError:
                return _TooManySets()
        goal = goal or goal_of(target, Limits(np.inf, np.inf))
        chosen = np.arange(1, len(goal.events.observations)) if chosen is None else chosen
        if not len(chosen):
            return None
        if isinstance(goal, GlitchGoal):
            return GlitchProbes(target, goal, chosen, self.jobs)
        return SlicedProbes(target, goal, chosen, self.jobs)

    def test(
        self, probes: Probes, classes: Classes, free: Sequence[Argument], targets: int = 1
    ) -> tuple[list[BitTest], Sequence[Leak]]:
        """At several values of the `free` public inputs."""
        publics, tests = values_to_try(free, self.seed), []
        for number, values in enumerate(publics):
            design = replace(classes.design, held={**classes.design.held, **values})
            held = replace(classes, design=replace(design, run=f"probes {number}"))
            tests.append(run_bit_test(probes.count, held, targets * len(publics)))
            if tests[-1].trial.found_leak:
                leaks = probes.leaks(tests[-1], held, self.most_sites)
                at = spelt(values) if number else None
                return tests, [replace(leak, public_inputs=at) for leak in leaks]
        return tests, []

    def classes(self, kernel: Kernel, traces: int) -> Classes:
        inputs = kernel.inputs
        varied = {
            argument.name: argument.size
            for argument in inputs
            if argument.role == "secret" and argument.held is None
        }
        held = {
            argument.name: example_value(argument)
            for argument in inputs
            if argument.name not in varied
        }
        design = FixedVersusRandom(
            varied,
            held,
            self.seed,
            min(self.fixed_inputs, _MOST_FIXED_INPUTS),
            run="probes",
            ranges=kernel.ranges,
            examples=kernel.examples,
        )
        blocks = -(-min(traces, _MOST_TRACES) // (BLOCK * (design.classes + 1)))
        return Classes(design, BLOCK * blocks)
