"""The prover on residues and ranges, against a list of all their sharings."""

import itertools
import operator
import random
from collections import Counter, defaultdict
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

from leaklab._ranges import WordRange
from leaklab.kernels.sharing import Modular, bits_of
from leaklab.sim.graph import AND, INPUT
from leaklab.sim.prover.decisions import LEAK, PROVED
from leaklab.sim.prover.limits import Limits
from leaklab.sim.prover.observations import Observations
from leaklab.sim.prover.problem import pose
from leaklab.sim.prover.rules import Rules
from leaklab.sim.prover.search import Search
from support.circuits import Builder
from support.tiers import case


def random_case(rng):
    """A circuit, and for each value of its secret all equally likely inputs."""
    modulus, shares, circuit = rng.choice((3, 4, 5, 6, 7)), rng.choice((2, 3)), Builder()
    low, high = rng.choice(((0, modulus - 1), (-1, 1), (1, 2)))
    residues = WordRange(0, modulus - 1, 1, modulus)
    within = WordRange(low, high, 1, modulus)
    circuit.argument("secret", shares, 3, word_bytes=1, sharing=Modular(residues), within=within)
    circuit.argument("random", width=3, within=residues)
    circuit.fresh()
    for _ in range(25):
        a, b = (wire ^ rng.getrandbits(1) for wire in rng.sample(circuit.wires, 2))
        rng.choice((circuit.and_, circuit.xor, circuit.xor))(a, b)
    cases = defaultdict(list)
    for inputs in itertools.product(*[range(modulus)] * (shares + 1), range(2)):
        cases[sum(inputs[:shares]) % modulus].append(inputs)
    return circuit, {value % modulus: cases[value % modulus] for value in range(low, high + 1)}


def wires_of(circuit, cases):
    inputs, nodes = np.array(cases), [np.zeros(len(cases), int)]
    for kind, a, b in circuit.nodes[1:]:
        if kind == INPUT:
            nodes.append(inputs[:, a // 8] >> a % 8 & 1)
        else:
            first, second = nodes[a // 2] ^ a & 1, nodes[b // 2] ^ b & 1
            nodes.append(first & second if kind == AND else first ^ second)
    return np.array(nodes)


@pytest.mark.parametrize("first", [case(0, long=False), case(100, long=True)])
def test_each_decision_is_true(first):
    total = Counter()
    for seed in range(first, first + (100 if first else 12)):
        rng = random.Random(seed)
        circuit, cases = random_case(rng)
        wires = {value: wires_of(circuit, inputs) for value, inputs in cases.items()}
        problem = pose(circuit.table(), circuit.arguments)
        stored = problem.literals(np.array(circuit.wires, np.uint32))
        for _ in range(10):
            bits = np.array(
                [rng.sample([0, *circuit.wires], 2) for _ in range(rng.choice((1, 2, 4)))]
            )
            seen = {
                value: Counter(map(tuple, (rows[bits[:, 0] // 2] ^ rows[bits[:, 1] // 2]).T))
                for value, rows in wires.items()
            }
            leaks = any(a != b for a, b in itertools.pairwise(seen.values()))
            observed = Observations.of([problem.literals(bits.astype(np.uint32))])
            found = Search(problem, None, stored, Limits(600, 4)).run(observed, 1).singles
            assert found.verdicts[0] == (LEAK if leaks else PROVED), seed
            total[leaks] += 1
            if leaks:
                witness = found.distinction(0)
                pair = [seen[problem.values(bits)["a0"][0]] for bits in witness.secrets]
                assert pair[0] != pair[1]
                chances = tuple(Fraction(counts[(1,)], counts.total()) for counts in pair)
                assert witness.chances in (None, chances)
    assert min(total[True], total[False]) > 20


@pytest.mark.parametrize("seed", [case(seed, long=seed > 3) for seed in range(40)])
def test_no_pair_that_leaks_is_passed_over(seed):
    circuit, cases = random_case(random.Random(seed))
    wires = [wires_of(circuit, inputs) for inputs in cases.values()]

    def leaks(*literals):
        counts = [
            Counter(zip(*rows[np.array(literals) // 2].tolist(), strict=True)) for rows in wires
        ]
        return any(a != b for a, b in itertools.pairwise(counts))

    problem, safe = (
        pose(circuit.table(), circuit.arguments),
        [w for w in circuit.wires if not leaks(w)],
    )
    stored = problem.literals(np.array(safe, np.uint32))
    seen = Observations.of([(wire, 0)] for wire in stored.tolist())
    rules = Rules(problem, stored, Limits(600, 4))
    left = set(rules.unproved_pairs(seen, np.arange(len(safe), dtype=np.uint32)))
    passed = set(itertools.combinations(range(len(safe)), 2)) - left
    assert passed
    assert not any(leaks(safe[a], safe[b]) for a, b in passed)


@pytest.mark.parametrize(("shares", "leaks"), [(2, True), (3, False)])
def test_second_order(shares, leaks):
    circuit, residues = Builder(), WordRange(0, 4, 1, 5)
    keys = {"word_bytes": 1, "sharing": Modular(residues), "within": residues}
    circuit.argument("secret", shares, 3, **keys)
    problem = pose(circuit.table(), circuit.arguments)
    stored = problem.literals(np.array(circuit.wires, np.uint32))
    seen = Observations.of([(wire, 0)] for wire in stored.tolist())
    outcome = Search(problem, None, stored, Limits(600, 4)).run(seen, 2)
    assert len(outcome.singles.having(PROVED)) == len(seen)
    assert (outcome.count(LEAK) > 0, outcome.all_pairs_seen) == (leaks, not leaks)


@pytest.mark.parametrize("modulus", [5, 8, 251])
def test_the_gates_of_signed_shares_match_the_engines_shares(modulus):
    sharing = Modular(WordRange(0, modulus - 1, 1, modulus), is_signed=True)
    value, uniform = np.indices((modulus, modulus), np.uint8).reshape(2, -1)
    gates = SimpleNamespace(and_=operator.and_, xor=operator.xor)
    bits = [[word >> bit & 1 for bit in range(8)] for word in (value, uniform)]
    mask = sharing.draw(uniform)
    shares = np.array([sharing.split(value, [mask]), mask])
    assert np.abs(shares.view(np.int8)).max() == modulus // 2
    for row, expected in list(enumerate(shares.T.tolist()))[:: 1 + modulus // 8]:
        first, second = ([int(bit[row]) for bit in word] for word in bits)
        assert sharing.circuit(gates, first, [second]) == [bits_of(word, 8) for word in expected]
