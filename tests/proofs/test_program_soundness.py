"""Random programs through the compiler, the core and the prover, against exhaustive enumeration."""

import itertools
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from leaklab._random import BLOCK, to_planes
from leaklab.core.signals import Group
from leaklab.sim.engine import Count, Tap
from leaklab.sim.prover.decisions import LEAK, PROVED, UNDECIDED
from leaklab.sim.prover.goal import goal_of
from leaklab.sim.prover.limits import Limits
from leaklab.sim.prover.observations import MEMORY_PROBE
from leaklab.sim.prover.search import Search
from support.enumeration import Enumeration
from support.kernels import target_of, write_kernel
from support.tiers import case

REGISTERS = ("t0", "t1", "t2", "a3", "a4", "a5")
WORDS = (("x", "secret", 4), ("y", "secret", 4), ("r", "random", 12))


def search(target, words, tested=None):
    if tested is not None:
        target = replace(target)
        vars(target)["tested"] = tested
    circuit, limits = target.circuit, Limits(600, 4)
    goal = goal_of(target, limits, words=words)
    outcome = Search(goal.real, None, goal.stored, limits).run(goal.events.observations, 1)
    return circuit, goal, outcome.singles


def bitwise_program(rng, secure):
    """It treats all 32 lanes alike, so one lane's seven input bits give every case."""
    places = ["0(a0)", "4(a0)", "0(a1)", "4(a1)", "0(a2)", "4(a2)", "8(a2)", "16(sp)", "20(sp)"]
    lines = ["addi sp, sp, -32; li t0, 0; li t1, 0"]  # the harness leaves unequal lanes there
    for _ in range(40):
        rd, rs1, rs2 = (rng.choice(REGISTERS) for _ in range(3))
        prefix = "sec." if secure and rng.random() < 0.6 else ""
        choices = [
            *[f"lw {rd}, {rng.choice(places)}"] * 3,
            f"sw {rs1}, {rng.choice(places[-2:])}",
            f"{prefix}{rng.choice(('and', 'or', 'xor'))} {rd}, {rs1}, {rs2}",
            f"{prefix}xor {rd}, {rs1}, {rs2}",
            f"{prefix}xori {rd}, {rng.choice((rd, rs1))}, -1",
            f"li {rd}, {rng.choice((0, -1))}",
        ]
        lines.append(rng.choice(choices))
    # Chance seldom unmasks a value and leaves it at rest.
    first, second, rd = rng.sample(REGISTERS, 3)
    unmask = f"lw {first}, 0(a0); lw {second}, 4(a0); xor {rd}, {first}, {second}"
    lines.insert(rng.randrange(1, 30), unmask)
    return "\n".join([*lines, "addi sp, sp, 32"])


def leaks_on_the_rtl(target):
    """(cycles, probes, flip or before or after), from Verilator's runs on all 128 cases."""
    cases = np.array(list(itertools.product((0, 255), repeat=7)), np.uint8)
    secrets = (cases[:, 0] ^ cases[:, 1]) & 1 | (cases[:, 2] ^ cases[:, 3]) & 2
    inputs = np.zeros((BLOCK, len(target.image.input_offsets)), np.uint8)
    inputs[: len(cases), :28] = cases[np.argsort(secrets)].repeat(4, axis=1)
    probes = target.model.probes(target.image.core)
    # The others never hold data here, and each tap costs time.
    busy = [i for i, probe in enumerate(probes) if probe.name in REGISTERS or " " in probe.name]
    busy = [i for i in busy if probes[i].group is not Group.PIPELINE]
    taps = [Tap(*case) for case in itertools.product(range(len(target.tested)), busy, Count)]
    counts = target.engine.tapped(taps).simulate(to_planes(inputs), slice(0, len(cases))).samples
    by_secret = np.sort(counts.reshape(4, -1, len(target.tested), len(busy), len(Count)), axis=1)
    leaks = np.zeros((len(target.tested), len(probes), len(Count)), bool)
    leaks[:, busy] = (by_secret != by_secret[0]).any(axis=(0, 1))
    return leaks


def lanes_alike(target):
    """For each probe. The store data bus is rotated by the adder's low bits, even if idle."""
    return np.array(
        [probe.name != "store data bus" for probe in target.model.probes(target.image.core)]
    )


def audit_stretches(target, truth, words, rng):
    """A few short stretches leak in just the signals that do so on the RTL, at rest or not."""
    starts = rng.sample(range(len(truth) - 2), 3)
    tested = np.unique([start + step for start in starts for step in range(2)])
    _, goal, singles = search(target, words, tested)
    seen = goal.events
    leaking = np.zeros(truth.shape[1], bool)
    leaking[seen.probes[(singles.verdicts[seen.seen] == LEAK).any(axis=1)]] = True
    expected = truth[tested].any(axis=(0, 2))
    # A store that changes nothing is no event in memory. Its value shows in its register.
    if expected[MEMORY_PROBE] and not leaking[MEMORY_PROBE]:
        probes = target.model.probes(target.image.core)
        assert not truth[tested, MEMORY_PROBE, 0].any()
        assert any(probes[number].name in REGISTERS for number in np.flatnonzero(leaking))
        expected[MEMORY_PROBE] = False
    assert (leaking == expected)[lanes_alike(target)].all()


def audit_bitwise(folder, seed):
    rng = random.Random(seed)
    build, model = rng.choice(
        (("plain", "overwrite"), ("ise-area", "overwrite"), ("plain", "datapath"))
    )
    body = bitwise_program(rng, secure=build != "plain")
    kernel = write_kernel(folder, body, args=WORDS, extra="rewrite = false")
    truth = leaks_on_the_rtl(target_of(kernel, build, "verilator", model))
    total, target = Counter(), target_of(kernel, build, model=model)
    for words in (False, True):
        for _ in range(3):
            audit_stretches(target, truth, words, rng)
        _, goal, singles = search(target, words)
        seen = goal.events
        verdicts, expected = singles.verdicts[seen.seen], truth[seen.cycles, seen.probes]
        assert ((verdicts == LEAK) == expected)[lanes_alike(target)[seen.probes]].all()
        # Once a leak is known, only a sample of what the rules leave is counted.
        assert UNDECIDED not in verdicts[lanes_alike(target)[seen.probes]]
        # Nothing leaks where the prover has not looked, but for a value that stays where it was.
        truth_left = truth.copy()
        truth_left[seen.cycles, seen.probes] = False
        assert not truth_left[:, :, 0].any()
        assert np.array_equal(truth_left[:, :, 1], truth_left[:, :, 2])
        first = {
            probe: truth[:, probe, 2].argmax() for probe in np.flatnonzero(truth[:, :, 2].any(0))
        }
        assert not any(truth_left[cycle, probe, 2] for probe, cycle in first.items())
        total += Counter(verdicts[seen.seen != 0].tolist())
    return total


@pytest.mark.parametrize(
    "seeds",
    [case(range(a, b), long=a > 0) for a, b in itertools.pairwise((0, 8, 304, 652, 1000))],
)
def test_bitwise_programs_against_the_rtl(tmp_path, seeds):
    total = sum((audit_bitwise(tmp_path / str(seed), seed) for seed in seeds), Counter())
    assert min(total[PROVED], total[LEAK]) > 200


def arithmetic_program(rng, length):
    """On the two shares of one byte, so that there are 65,536 cases."""
    lines = ["lbu t0, 0(a0)", "lbu t1, 1(a0)"]
    for _ in range(length):
        rd, rs1, rs2 = (rng.choice(REGISTERS[:3]) for _ in range(3))
        operation = rng.choice(("add", "sub", "xor", "and", "or", "sltu", "srl", "mul"))
        choices = [
            f"{operation} {rd}, {rs1}, {rs2}",
            f"{rng.choice(('addi', 'andi', 'xori'))} {rd}, {rs1}, {rng.randrange(256)}",
            f"{rng.choice(('slli', 'srli'))} {rd}, {rs1}, {rng.randrange(1, 8)}",
            f"sb {rs1}, {rng.randrange(4)}(a1)",
        ]
        lines.append(rng.choice(choices))
    return "\n".join(lines)


def audit_arithmetic(folder, seed, model, words, length):
    rng = random.Random(seed)
    sharing = rng.choice(("", 'sharing = "arithmetic"\nword_bytes = 1'))
    args = (("x", "secret", 1, sharing), ("y", "output", 4))
    target = target_of(
        write_kernel(folder, arithmetic_program(rng, length), args=args), model=model
    )
    circuit, goal, singles = search(target, words)
    arguments = [buffer.argument for buffer in target.image.layout.inputs]
    oracle, problem = Enumeration(circuit.nodes, arguments, {"x": 8}), goal.real
    numbers = rng.sample(range(1, len(singles.verdicts)), min(len(singles.verdicts) - 1, 400))
    for number in numbers:
        bits = goal.events.observations[number].astype(int)
        bits = np.where(bits > 1, bits - 2 * problem.shift, bits).tolist()
        if singles.verdicts[number] == PROVED:
            assert not oracle.leaks(bits)
        elif singles.verdicts[number] == LEAK:
            found = singles.distinction(number)
            assert oracle.confirms(bits, *map(problem.values, found.secrets), found.chances)
    return Counter(singles.verdicts[numbers].tolist())


@pytest.mark.parametrize(
    ("model", "words", "length", "programs"),
    [("overwrite", False, 8, 6), ("datapath", True, 8, 4), ("gates", False, 3, 2)],
)
def test_arithmetic_programs_against_their_circuits(tmp_path, model, words, length, programs):
    audits = (
        audit_arithmetic(tmp_path / str(seed), seed, model, words, length)
        for seed in range(programs)
    )
    total = sum(audits, Counter())
    assert min(total[PROVED], total[LEAK]) > 10
