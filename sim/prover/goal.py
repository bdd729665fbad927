"""What is to be proved of one build: its circuit's probes, in the tested cycles."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from leaklab.core.signals import NETS, Writer
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.kernels.manifest.kernel import Argument
from leaklab.sim.declassifying.public_flips import are_public
from leaklab.sim.graph import INPUT, Words
from leaklab.sim.paths.path_condition import path_conditions_in
from leaklab.sim.probes import Measure
from leaklab.sim.prover.ideal_masks import seed_probes, with_ideal_masks
from leaklab.sim.prover.limits import Limits
from leaklab.sim.prover.observations import Activity, ProbeEvents, bit_by_bit
from leaklab.sim.prover.problem import Problem, Role, pose
from leaklab.sim.prover.words import Memory, word_by_word
from leaklab.sim.target import Target

_BYTES_PER_NODE_OR_FLIP = 100


@dataclass(frozen=True)
class ProofGoal:
    real: Problem
    ideal: Callable[[], Problem | None]
    """The same with ideal masks, if that is a fair assumption. It takes time to find out."""
    stored: Words
    """The literals that reach a flip-flop or memory."""
    events: ProbeEvents


def book_circuit(limits: Limits, nodes_and_flips: int) -> None:
    limits.check_time()
    limits.hold("circuit", _BYTES_PER_NODE_OR_FLIP * nodes_and_flips)


def problem_of(target: Target) -> Problem:
    layout, circuit = target.image.layout, target.circuit
    assert circuit is not None
    arguments = [
        replace(buffer.argument, held=None) if buffer.argument.is_free else buffer.argument
        for buffer in layout.inputs
    ]
    arguments.append(Argument("generator", "random", layout.fresh_bytes))
    problem = pose(circuit.nodes, arguments, layout.seeds.argument).given(
        path_conditions_in(circuit.path_conditions)
    )
    if not problem.masks:
        return problem
    probes = target.model.probes(target.image.core)
    registers = [n for n, probe in enumerate(probes) if not probe.group.is_combinational]
    kept = np.flatnonzero(np.isin(circuit.flips[:, 2], registers))
    cycles = np.searchsorted(circuit.samples[:, 0], kept, "right")
    return problem.storing(circuit.flips[kept, 1], cycles * len(probes) + circuit.flips[kept, 2])


def goal_of(target: Target, limits: Limits, *, words: bool = False, order: int = 1) -> ProofGoal:
    """Of a target that has a circuit. Probe groups of weight 0 are left out."""
    image, model, circuit = target.image, target.model, target.circuit
    assert circuit is not None
    layout, probes = image.layout, model.probes(image.core)
    real = problem_of(target)

    # Whole masks of one seed are not independent.
    may_assume = bool(seed_probes(probes)) and not words and order <= model.ideal_masks_to_order
    # A mask at an address that varies is another node than that address's own mask.
    accesses = [number for number, probe in enumerate(probes) if probe.writer is Writer.ACCESS]
    fixed_addresses = not np.isin(circuit.flips[:, 2], accesses).any()
    may_assume &= fixed_addresses and bool(accesses)

    def ideal() -> Problem | None:
        return with_ideal_masks(real, circuit.flips, probes) if may_assume else None

    seeds = _seeds_in_place(real, layout.bytes_to_seeds_end, seed_probes(probes))
    flips = np.concatenate([seeds, circuit.flips])
    flips[len(seeds) :, :2] = real.literals(circuit.flips[:, :2])
    counts = np.diff(circuit.samples[:, 0].astype(np.int64), prepend=0)
    cycles = np.repeat(np.arange(-1, len(counts), dtype=np.int32), [len(seeds), *counts])
    is_tested = np.zeros(len(counts), np.bool_)
    is_tested[target.tested] = True
    activity = Activity(flips, cycles, is_tested, model.measure is Measure.VALUES)
    if len(last := image.last_marked_cycles(target.triggered)):
        # The wires' flips there lead into an instruction outside the markers.
        activity = activity.postponed(np.isin(cycles, last) & model.wires(image.core)[flips[:, 2]])
    activity = activity.only(model.probe_weights(image.core)[activity.flips[:, 2]] > 0)

    is_wire = np.array([probe.group.is_combinational for probe in probes])
    stored = flips[~is_wire[flips[:, 2]], 1]

    def goal(events: ProbeEvents) -> ProofGoal:
        if image.substitution:
            bits = events.observations.bits
            bits[are_public(real.in_circuit(bits), circuit, image)] = 0
        return ProofGoal(real, ideal, stored, events)

    if not words:
        return goal(bit_by_bit(activity))
    triggered = Timeline(circuit.timeline).triggered()
    loose = [number for number, probe in enumerate(probes) if probe is NETS]
    memory = (
        Memory(triggered.word_offset, _inputs_in_memory(real, image)) if fixed_addresses else None
    )
    return goal(word_by_word(activity, memory, loose, limits))


def _seeds_in_place(problem: Problem, input_bytes: int, probes: list[int]) -> Words:
    """The harness clears all else before the trigger rises. The seeds end those bytes."""
    nodes, numbers = problem.inputs.T
    is_seed = (problem.nodes[nodes, 0] == INPUT) & (problem.nodes[nodes, 1] == Role.SEED)
    if not probes:
        return np.zeros((0, 3), np.uint32)
    owners = np.array(probes)[(numbers[is_seed].astype(np.int64) - 8 * input_bytes) // 32]
    return np.column_stack([0 * owners, 2 * nodes[is_seed], owners]).astype(np.uint32)


def _inputs_in_memory(problem: Problem, image: Image) -> dict[int, list[int]]:
    offsets = image.input_offsets.tolist()
    words = defaultdict(list)
    for node, number in problem.inputs.tolist():
        if number // 8 < len(offsets):  # and is not the generator's
            words[offsets[number // 8] & ~3].append(2 * node)
    return words
