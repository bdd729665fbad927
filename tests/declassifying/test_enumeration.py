"""The prover on random programs that declassify, against all cases of the real code."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest

from leaklab._random import BLOCK, to_planes
from leaklab.core.signals import Group
from leaklab.kernels.builds import PLAIN
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.engine import Count, Tap
from leaklab.sim.prover.decisions import PROVED
from leaklab.sim.prover.goal import goal_of
from leaklab.sim.prover.limits import Limits
from leaklab.sim.prover.search import Search
from leaklab.sim.simulation import Simulation
from support.declassifying import in_assembly
from support.tiers import case

REGISTERS = ("t0", "t1", "t2", "a3")
ARGS = (("x", "secret", 4), ("y", "secret", 4), ("r", "random", 4))
# Each leaves in a4 and a5 two shares of a function of the secrets.
SHARINGS = {
    lambda x, y: x: "lw a4, 0(a0); lw a5, 4(a0)",
    lambda x, y: x ^ y: """lw a4, 0(a0); lw t0, 0(a1); xor a4, a4, t0
        lw a5, 4(a0); lw t1, 4(a1); xor a5, a5, t1""",
    lambda x, y: x & y: """lw t0, 0(a0); lw t1, 0(a1); lw a4, 0(a2); lw t2, 4(a1); lw a3, 4(a0)
        and a6, t0, t1; xor a5, a4, a6; and a6, t0, t2; xor a5, a5, a6
        and a6, a3, t1; xor a5, a5, a6; and a6, a3, t2; xor a5, a5, a6""",
}  # fmt: skip


def program(rng, sharing):
    """It treats all lanes alike, so one lane's five input bits give every case."""

    def noise(count):
        for _ in range(count):
            rd, rs1, rs2 = rng.choice(REGISTERS), *rng.choices((*REGISTERS, "a4", "a5"), k=2)
            place = rng.choice(("0(a0)", "4(a0)", "0(a1)", "4(a1)", "0(a2)"))
            operation = rng.choice(("and", "or", "xor"))
            yield rng.choice(
                (f"lw {rd}, {place}", f"{operation} {rd}, {rs1}, {rs2}", f"sw {rs1}, -4(sp)")
            )

    public = rng.choice(REGISTERS)
    unmask = f"xor {public}, a4, a5\nLEAKLAB_DECLASSIFY({public})"
    return "\n".join(["li t0, 0; li t1, 0", sharing, *noise(4), unmask, *noise(14)])


def leaks_given(function, target):
    """(cycles, probes, count): whether it differs for two secrets with the same public value."""
    cases = np.array(list(itertools.product((0, 255), repeat=5)), np.uint8)
    x, y = (cases[:, 0] ^ cases[:, 1]) & 1, (cases[:, 2] ^ cases[:, 3]) & 1
    inputs = np.zeros((BLOCK, len(target.image.input_offsets)), np.uint8)
    inputs[: len(cases), :20] = cases[np.argsort(2 * x + y)].repeat(4, axis=1)
    probes = target.model.probes(target.image.core)
    # The store data bus is rotated by the adder, so its lanes are not alike.
    busy = [
        i for i, p in enumerate(probes) if p.group is not Group.PIPELINE and "store" not in p.name
    ]
    taps = [Tap(*tap) for tap in itertools.product(range(len(target.tested)), busy, Count)]
    counts = target.engine.tapped(taps).simulate(to_planes(inputs), slice(0, len(cases))).samples
    seen = np.sort(counts.reshape(4, -1, len(target.tested), len(busy), len(Count)), axis=1)
    leaks = np.zeros((len(target.tested), len(probes), len(Count)), bool)
    for a, b in itertools.combinations(range(4), 2):
        if function(*divmod(a, 2)) == function(*divmod(b, 2)):
            leaks[:, busy] |= (seen[a] != seen[b]).any(axis=0)
    return leaks, np.isin(range(len(probes)), busy)


@pytest.mark.parametrize("seeds", [range(6), case(range(6, 90), long=True)])
def test_no_probe_is_proved_that_shows_more_than_the_public_value(tmp_path, seeds):
    total = Counter()
    for seed in seeds:
        rng, (function, sharing) = random.Random(seed), list(SHARINGS.items())[seed % 3]
        kernel = find_kernel(in_assembly(tmp_path, program(rng, sharing), args=ARGS))
        model = rng.choice(("overwrite", "datapath"))
        real = Simulation.of(kernel, model, engine="verilator").real_target(PLAIN)
        truth, is_compared = leaks_given(function, real)
        limits = Limits(600, 4)
        goal = goal_of(Simulation.of(kernel, model).target(PLAIN), limits)
        events = goal.events
        singles = Search(goal.real, None, goal.stored, limits).run(events.observations, 1).singles
        is_proved, chosen = singles.verdicts[events.seen] == PROVED, is_compared[events.probes]
        found = np.zeros_like(truth)
        np.logical_or.at(found, (events.cycles[chosen], events.probes[chosen]), ~is_proved[chosen])
        # A value that rests is an event only where it arrives or leaves.
        has_event = np.zeros(truth.shape[:2], bool)
        has_event[events.cycles, events.probes] = True
        assert not (truth & ~found)[has_event].any(), seed
        assert not truth[~has_event, Count.FLIPS].any(), seed
        total.update(
            zip(truth[has_event].ravel().tolist(), found[has_event].ravel().tolist(), strict=True)
        )
    assert total[True, True] > 20
    assert total[False, False] > 5 * total[False, True]
