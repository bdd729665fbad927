"""The assumption that proofs on a masked bus may need: its masks are truly random."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from leaklab.core.signals import Group, Probe, Writer
from leaklab.sim.graph import AND, INPUT, XOR, Words
from leaklab.sim.prover.problem import Problem, Role

# Several times the mask generator's.
_MAX_DEPTH = 400


def seed_probes(probes: Sequence[Probe]) -> list[int]:
    return [number for number, probe in enumerate(probes) if probe.writer is Writer.SEED]


def with_ideal_masks(problem: Problem, flips: Words, probes: Sequence[Probe]) -> Problem | None:
    """The problem with each mask bit that a store applies as a uniform bit of its own.

    A store's data comes from a register. So as long as no register holds a function of the seeds
    alone, any such function that enters the write buffer is a mask. If one does, or the kernel
    changes a seed, or nothing is masked, there is no such problem.
    """

    def written_to(numbers: list[int]) -> Words:
        return problem.literals(flips[np.isin(flips[:, 2], numbers), 1]) // np.uint32(2)

    of_seeds = _of_seeds_alone(problem.nodes)
    registers = [i for i, probe in enumerate(probes) if probe.group is Group.REGISTERS]
    if of_seeds is None or of_seeds[written_to(registers)].any():
        return None
    if len(written_to(seed_probes(probes))):
        return None

    is_buffer = (probe.group is Group.BUFFERS and probe.writer is Writer.STORE for probe in probes)
    stored = np.unique(written_to([i for i, wanted in enumerate(is_buffer) if wanted]))
    mixed = stored[(problem.nodes[stored, 0] == XOR) & ~of_seeds[stored]]
    masks = np.union1d(stored, problem.nodes[mixed, 1:] // 2)
    masks = masks[of_seeds[masks] & (problem.nodes[masks, 0] != INPUT)]
    if not len(masks):
        return None
    nodes = problem.nodes.copy()
    nodes[masks] = INPUT, Role.IDEAL_MASK, 0
    return replace(problem, nodes=nodes)


def _of_seeds_alone(nodes: Words) -> NDArray[np.bool_] | None:
    found: NDArray[np.bool_] = (nodes[:, 0] == INPUT) & (nodes[:, 1] == Role.SEED)
    gates = np.flatnonzero(np.isin(nodes[:, 0], (AND, XOR)))
    a, b = nodes[gates, 1] // 2, nodes[gates, 2] // 2
    for _ in range(_MAX_DEPTH):
        new = gates[found[a] & found[b] & ~found[gates]]
        if not len(new):
            return found
        found[new] = True
    return None
