"""What is to be proved of one build under glitches."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from leaklab.core.configs import Core
from leaklab.core.signals import NETS
from leaklab.sim.declassifying.implied import implied_literals
from leaklab.sim.graph import Words
from leaklab.sim.prover.glitches.cells import Cells, cells_of, soc_netlist
from leaklab.sim.prover.glitches.luts import lut_cells
from leaklab.sim.prover.glitches.sweep import MEMORY_NET, Reaches, Sweep, Watch, WatchedRun
from leaklab.sim.prover.goal import ProofGoal, problem_of
from leaklab.sim.prover.limits import Limits
from leaklab.sim.prover.observations import MEMORY_PROBE, ProbeEvents
from leaklab.sim.prover.problem import Problem
from leaklab.sim.target import Target

NETLISTS = ("gates", "luts")


@dataclass(frozen=True)
class GlitchGoal(ProofGoal):
    """Each of its events is a row of `reaches`, whose set it has as its `FLIP`."""

    run: WatchedRun
    reaches: Reaches

    @staticmethod
    def of(
        target: Target, problem: Problem, stored: Words, run: WatchedRun, reaches: Reaches
    ) -> "GlitchGoal":
        # Like a wire's flips, a cycle's glitches belong to the sample that leads into it.
        is_store = reaches.nets == MEMORY_NET
        before = np.cumsum(target.timeline.trigger, dtype=np.int32) - target.timeline.trigger
        cycles = np.maximum(before[reaches.cycles] - ~is_store, 0, dtype=np.int32)
        nets = target.model.probes(target.image.core).index(NETS)
        probes = np.where(is_store, np.uint32(MEMORY_PROBE), np.uint32(nets))
        seen = np.zeros((len(cycles), 3), np.uint32)
        seen[:, 0] = reaches.numbers
        events = ProbeEvents(reaches.sets, cycles, probes, seen, np.zeros_like(seen, np.int8))
        return GlitchGoal(problem, lambda: None, stored, events, run, reaches)


def glitch_goal_of(target: Target, limits: Limits) -> GlitchGoal:
    """Of all tested cycles, without a search."""
    problem, run = problem_of(target), watched_run(target)
    sweep = Sweep(run, problem, limits)
    sweep.advance()
    return GlitchGoal.of(target, problem, run.stored(problem), run, sweep.reaches())


def book_history(limits: Limits, target: Target) -> None:
    """In place of `book_circuit`: no flip becomes a probe, so just tables and code are held."""
    circuit = target.circuit
    assert circuit is not None
    tables = circuit.nodes.nbytes + circuit.flips.nbytes
    limits.hold("circuit", 3 * tables + 2 * circuit.history.nbytes)


def watched_run(target: Target, netlist: str = NETLISTS[0]) -> WatchedRun:
    image, circuit = target.image, target.circuit
    assert circuit is not None
    from_reset = np.flatnonzero(target.timeline.trigger)
    tested = from_reset[target.tested]
    # What a cycle writes shows in the next. After a stop marker, only that is tested there.
    watches = np.zeros(tested[-1] + 2, np.uint8)
    watches[tested + 1] = Watch.NETS
    after_marker = from_reset[image.last_marked_cycles(target.triggered)] + 1
    watches[np.intersect1d(after_marker, tested + 1)] = Watch.SOURCES
    watches[tested] = Watch.NETS

    rows = np.flatnonzero(circuit.flips[:, 2] == MEMORY_PROBE)
    cycles = from_reset[np.searchsorted(circuit.samples[:, 0], rows, "right")]
    stores = np.column_stack([cycles, circuit.flips[rows, :2]]).astype(np.uint32)
    implied = implied_literals(circuit, image) if image.substitution else ()
    cells = cells_for(image.core, netlist)
    return WatchedRun(cells, circuit.history, watches, stores[np.isin(cycles, tested)], implied)


@cache
def cells_for(core: Core, netlist: str) -> Cells:
    return lut_cells(core) if netlist == "luts" else cells_of(soc_netlist(core))
