"""Whatever traces show under some delays, the prover must find, since it speaks for all delays."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from leaklab._random import BLOCK, to_planes
from leaklab.kernels.manifest.kernel import Argument
from leaklab.sim.probe_tests.nets import NetProbes
from leaklab.sim.probe_tests.run import ProbeTester
from leaklab.sim.prover.decisions import LEAK
from leaklab.sim.prover.glitches.cells import cells_of
from leaklab.sim.prover.glitches.of_soc import watched_run
from leaklab.sim.prover.glitches.search import GlitchSearch
from leaklab.sim.prover.glitches.sweep import Watch, WatchedRun
from leaklab.sim.prover.goal import problem_of
from leaklab.sim.prover.limits import Limits
from leaklab.sim.prover.problem import pose
from leaklab.sim.timed.delays import KINDS, NO_DELAYS, Delays
from leaklab.sim.timed.transitions import TimedNets, Transitions, net_taps
from support.kernels import EXAMPLE, target_of
from support.netlists import random_netlist, specialised, words
from support.tiers import case

ARGUMENTS = [Argument("x", "secret", 1, shares=2), Argument("r", "random", 1)]
# Two bits of each share, and five random ones: a block has every assignment.
USED = np.array([0, 1, 8, 9, 16, 17, 18, 19, 20])
BITS = np.zeros((BLOCK, 24), np.uint8)
BITS[:, USED] = list(itertools.product((0, 1), repeat=len(USED)))
BY_SECRET = np.argsort((BITS[:, :2] ^ BITS[:, 8:10]) @ [1, 2])
PLANES = to_planes(np.packbits(BITS, axis=1, bitorder="little"))
EDGES = 5


def finds_leak(run, problem, state, net):
    """In that cycle alone, and in nothing but what leads to that net."""
    watches = np.zeros(state + 1, np.uint8)
    watches[state] = Watch.NETS
    run = WatchedRun(replace(run.cells, roots=words([net])), run.history, watches)
    _, outcome = GlitchSearch(run, problem, Limits(np.inf, 4)).run(is_brief=True)
    return bool(outcome.count(LEAK))


def exact_leaks(netlist, delays, nodes, history):
    """Each edge and net whose number of transitions has a distribution that depends on x."""
    nets = TimedNets.of(netlist, delays)
    places = np.array(list(itertools.product(range(EDGES), nets.observed.tolist())))
    counts = np.zeros((len(places), BLOCK), np.uint16)
    Transitions(nets, nodes, history, net_taps(*places.T)).add_to(counts, PLANES)
    by_secret = np.sort(counts[:, BY_SECRET].reshape(len(places), 4, -1))
    return set(map(tuple, places[(by_secret != by_secret[:, :1]).any(axis=(1, 2))].tolist()))


@pytest.mark.parametrize("seeds", [range(40), case(range(40, 1000), long=True)], ids=str)
def test_on_random_circuits(seeds):
    by_glitches = quiet = 0
    for seed in seeds:
        rng = np.random.default_rng(seed)
        netlist = random_netlist(rng, gates=30)
        drives = rng.choice([*(2 + USED), 0, 0, 0, 1, 1, 1], (EDGES + 1, 4))
        drives = np.where(rng.random(drives.shape) < 0.5, drives[0], drives)
        nodes, history = specialised(netlist, drives)
        run, problem = WatchedRun(cells_of(netlist), history, words([])), pose(nodes, ARGUMENTS)
        settled = exact_leaks(netlist, NO_DELAYS, nodes, history)
        timed = (exact_leaks(netlist, Delays(kind, seed), nodes, history) for kind in KINDS)
        shown = settled.union(*timed)
        by_glitches += len(shown - settled)
        # The first nets of a cycle are those that no other leak leads to.
        for edge, nets in itertools.groupby(sorted(shown), lambda place: place[0]):
            for _, net in itertools.islice(nets, 2):
                assert finds_leak(run, problem, edge + 1, net), (seed, edge, net)
        quiet += not finds_leak(run, problem, EDGES, len(netlist.gates) - 1)
    assert by_glitches > 20
    assert quiet > 5


@pytest.mark.parametrize(
    ("build", "delays"),
    [("ise-area", "unit"), case("plain", "random", long=True), case("flush", "fanout", long=True)],
)
def test_on_a_kernel(build, delays):
    target = target_of(EXAMPLE, build, model="glitch", delays=delays)
    tester, probes = ProbeTester(0, 1, 1, 0), NetProbes(target)
    (test,), _ = tester.test(probes, tester.classes(target.image.kernel, 6_000), ())
    shown = probes.suspects(test)
    assert len(shown) >= 2
    run, problem = watched_run(target), problem_of(target)
    for sample, net, _, _ in shown:
        assert finds_leak(run, problem, target.engine.activity.cycles[sample] + 1, net)
