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
from leaklab.sim.probe_tests.sliced import SlicedProbes
from leaklab.sim.prover.goal import ProofGoal, goal_of
from leaklab.sim.prover.limits import Limits
from leaklab.sim.public_values import spelt, values_to_try
from leaklab.sim.source import example_value
from leaklab.sim.target import Target
from leaklab.tvla.bit_tests import BitStatistics, BitTest, Classes, run_bit_test
from leaklab.tvla.design import FixedVersusRandom

# These tests have no checkpoint and no cluster, and keep counts for each class.
_MOST_TRACES = 10_000_000
_MOST_FIXED_INPUTS = 8


class Probes(Protocol):
    def count(self, classes: Classes, /) -> BitStatistics: ...

    def leaks(self, test: BitTest, classes: Classes, most_sites: int, /) -> Sequence[Leak]: ...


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
        classes = self.classes(target.image.kernel, traces)
        probes: Probes
        if target.circuit is None:
            probes = AlignedProbes(target, classes, self.jobs)
        else:
            goal = goal or goal_of(target, Limits(np.inf, np.inf))
            everything = np.arange(1, len(goal.events.observations))
            probes = SlicedProbes(target, goal, everything if chosen is None else chosen, self.jobs)
        return self.test(probes, classes, target.symbolic, targets)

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
        )
        blocks = -(-min(traces, _MOST_TRACES) // (BLOCK * (design.classes + 1)))
        return Classes(design, BLOCK * blocks)
