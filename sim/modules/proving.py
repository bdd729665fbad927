"""What is to be proved of a stand-alone design, and the search for that proof."""

from dataclasses import replace
from functools import partial

import numpy as np

from leaklab.sim.modules.causes import GlitchNetCauses, NetCauses
from leaklab.sim.modules.target import ModuleTarget
from leaklab.sim.prover.glitches.cells import cells_of
from leaklab.sim.prover.glitches.search import GlitchSearch
from leaklab.sim.prover.glitches.sweep import Reaches, Sweep, Watch, WatchedRun
from leaklab.sim.prover.goal import ProofGoal
from leaklab.sim.prover.limits import Limits
from leaklab.sim.prover.observations import FLIP, Activity, ProbeEvents, bit_by_bit
from leaklab.sim.prover.problem import Problem, pose
from leaklab.sim.prover.proof import Attempt, Proof, Searched
from leaklab.sim.prover.search import Search


def attempt(proof: Proof, target: ModuleTarget, limits: Limits) -> Attempt:
    recording = target.recording
    search = _under_glitches if target.model.glitches else _without_glitches
    size = len(recording.nodes) + sum(map(len, recording.flips))
    return proof.searched(
        partial(search, proof, target, limits), len(recording.nodes), size, limits
    )


def goal_of(target: ModuleTarget, limits: Limits) -> ProofGoal:
    """Each of its events has a gate for its probe."""
    problem = _problem_of(target)
    if not target.model.glitches:
        return _goal(target, problem, bit_by_bit(_activity(target, problem)))
    sweep = Sweep(_watched_run(target), problem, limits)
    sweep.advance()
    return _goal(target, problem, _events_of(target, sweep.reaches()))


def causes_of(target: ModuleTarget, goal: ProofGoal, most_sites: int) -> NetCauses:
    if target.model.glitches:
        return GlitchNetCauses(target, goal, most_sites, _watched_run(target))
    return NetCauses(target, goal, most_sites)


def _without_glitches(proof: Proof, target: ModuleTarget, limits: Limits) -> Searched:
    goal = goal_of(target, limits)
    search = Search(goal.real, None, goal.stored, limits)
    outcome = search.run(goal.events.observations, proof.order, is_brief=proof.is_brief)
    causes = NetCauses(target, goal, proof.most_sites)
    return goal, outcome, causes.proved(outcome), causes.undecided(outcome)


def _under_glitches(proof: Proof, target: ModuleTarget, limits: Limits) -> Searched:
    problem, run = _problem_of(target), _watched_run(target)
    search = GlitchSearch(run, problem, limits)
    reaches, outcome = search.run(proof.order, is_brief=proof.is_brief)
    goal = _goal(target, problem, _events_of(target, reaches))
    causes = GlitchNetCauses(target, goal, proof.most_sites, run)
    return goal, outcome, causes.proved_by(search, outcome), causes.undecided(outcome)


def _problem_of(target: ModuleTarget) -> Problem:
    return pose(target.recording.nodes, target.recording.arguments)


def _goal(target: ModuleTarget, problem: Problem, events: ProbeEvents) -> ProofGoal:
    return ProofGoal(problem, lambda: None, problem.literals(target.recording.stored), events)


def _activity(target: ModuleTarget, problem: Problem) -> Activity:
    recording = target.recording
    start = recording.start
    at_rest = np.column_stack([0 * start, start, np.arange(len(start), dtype=np.uint32)])
    parts = [at_rest, *recording.flips]
    flips = np.concatenate(parts)
    cycles = np.repeat(np.arange(-1, len(recording.flips), dtype=np.int32), list(map(len, parts)))
    flips = np.column_stack([problem.literals(flips[:, :2]), target.gates[flips[:, 2]]])
    is_tested = np.isin(np.arange(len(recording.flips)), target.tested)
    counts = target.weights[target.groups[flips[:, 2]]] > 0
    return Activity(flips, cycles, is_tested).only(counts & (flips[:, 0] // 2 != flips[:, 1] // 2))


def _watched_run(target: ModuleTarget) -> WatchedRun:
    """Every net is probed, whether or not it leads to an output."""
    recording, cells = target.recording, cells_of(target.design.netlist)
    watches = np.zeros(recording.lead + target.tested[-1] + 1, np.uint8)
    watches[recording.lead + target.tested] = Watch.NETS
    roots = np.concatenate([cells.roots, target.design.nets])
    return WatchedRun(replace(cells, roots=roots), recording.history, watches)


def _events_of(target: ModuleTarget, reaches: Reaches) -> ProbeEvents:
    seen = np.zeros((len(reaches.nets), 3), np.uint32)
    seen[:, FLIP] = reaches.numbers
    cycles = reaches.cycles.astype(np.int32) - target.recording.lead
    return ProbeEvents(reaches.sets, cycles, reaches.nets, seen, np.zeros_like(seen, np.int8))
