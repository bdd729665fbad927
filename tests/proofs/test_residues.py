"""The rules for masks modulo q, with no decision diagrams behind them, against enumeration."""

import random
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from leaklab.sim.prover.decisions import LEAK, PROVED, UNDECIDED
from leaklab.sim.prover.limits import Limits
from leaklab.sim.prover.observations import Observations
from leaklab.sim.prover.search import Search
from support.residues import Cases, ResidueCircuit, random_residue_circuit
from support.tiers import case


def whole(*words):
    return [(wire, 0) for word in words for wire in word]


def decided(circuit, groups, order=1):
    problem, stored = circuit.posed()
    seen = Observations.of(problem.literals(np.array(bits, np.uint32)) for bits in groups)
    return problem, Search(problem, None, stored, Limits(600, 4)).run(seen, order, is_quick=True)


def verdicts(circuit, *groups):
    return decided(circuit, groups)[1].singles.verdicts.tolist()


@pytest.mark.parametrize("seeds", [case(range(30), long=False), case(range(30, 2000), long=True)])
def test_each_decision_is_true(seeds):
    total = Counter()
    for seed in seeds:
        circuit, rng = random_residue_circuit(seed), random.Random(seed)
        cases, words = Cases(circuit), circuit.words
        groups = [whole(word) for word in words]
        for _ in range(20):
            a, b, c = (rng.choice(words) for _ in range(3))
            flips = list(zip(a, b, strict=False))
            wires = rng.choice(circuit.wires), rng.choice([0, *circuit.wires])
            groups += [whole(a, b), flips, [rng.choice(flips)], [wires], whole(a, b[:1], c[-1:])]
        problem, outcome = decided(circuit, groups)
        for number, bits in enumerate(groups):
            counts, verdict = cases.counts(bits), outcome.singles.verdicts[number]
            leaks = cases.leaks(counts)
            total[leaks, verdict == UNDECIDED] += 1
            assert verdict in (UNDECIDED, LEAK if leaks else PROVED), (seed, bits)
            if verdict == LEAK:
                witness = outcome.singles.distinction(number)
                pair = [cases.at(counts, problem.values(value)) for value in witness.secrets]
                assert (pair[0] != pair[1]).any(), (seed, bits)
                chances = tuple(Fraction(int(row[1]), int(row.sum())) for row in pair)
                assert witness.chances in (None, chances), (seed, bits)
    for leaks in (False, True):
        assert total[leaks, False] > max(500, 4 * total[leaks, True])


@pytest.mark.parametrize("seeds", [case(range(10), long=False), case(range(10, 300), long=True)])
def test_no_pair_that_leaks_is_proved(seeds):
    total = Counter()
    for seed in seeds:
        circuit = random_residue_circuit(seed, most_cases=1500)
        cases, rng = Cases(circuit), random.Random(seed)
        words = rng.choices(circuit.words, k=20)
        groups = [whole(word if rng.random() < 0.6 else [rng.choice(word)]) for word in words]
        groups = [bits for bits in groups if not cases.leaks(cases.counts(bits))]
        _, outcome = decided(circuit, groups, order=2)
        unproved = {
            tuple(pair)
            for pairs, decisions in outcome.pairs
            for pair in pairs[decisions.verdicts != PROVED].tolist()
        }
        for first, second in combinations(outcome.singles.having(PROVED).tolist(), 2):
            leaks = cases.leaks(cases.counts(groups[first] + groups[second]))
            total[leaks, (first, second) in unproved] += 1
            assert not total[True, False], (seed, first, second)
    assert min(total[True, True], total[False, False]) > 50


def converted_bit(circuit, mask):
    """Schneider, Paglialonga, Oder and Güneysu, PKC 2019."""
    first, second = circuit.shared_bit()
    shares = [circuit.difference([first], mask), mask]
    return circuit.flipped(second, shares)


@pytest.mark.parametrize("modulus", [5, 251])
def test_a_fresh_residue_hides_what_it_is_added_to(modulus):
    circuit = ResidueCircuit(modulus)
    a, b = (converted_bit(circuit, circuit.residue()) for _ in range(2))
    groups = whole(a[0]), whole(a[1]), whole(a[0], b[1]), whole(circuit.sum(a[0], b[0])), whole(*a)
    assert verdicts(circuit, *groups) == [PROVED] * 4 + [LEAK]


def test_a_biased_residue_does_not():
    circuit = ResidueCircuit(251)
    shares = converted_bit(circuit, circuit.residue(below=250))
    assert verdicts(circuit, whole(shares[0])) == [LEAK]


def test_nor_does_one_that_is_used_twice():
    circuit = ResidueCircuit(251)
    mask = circuit.residue()
    a, b = (converted_bit(circuit, mask) for _ in range(2))
    assert verdicts(circuit, whole(a[0]), whole(b[0]), whole(a[0], b[0])) == [PROVED, PROVED, LEAK]


def test_a_sum_must_be_reduced():
    circuit = ResidueCircuit(251)
    value, mask = circuit.sum(*circuit.shared()), circuit.residue()
    reduced = circuit.difference(value, mask)
    assert verdicts(circuit, whole(reduced), whole(circuit.words[-2])) == [PROVED, LEAK]


@pytest.mark.parametrize("shares", [2, 3])
def test_each_word_may_lack_another_share(shares):
    circuit = ResidueCircuit(13)
    a, b = circuit.shared(shares), circuit.shared(shares)
    assert verdicts(circuit, whole(*a[1:], *b[:-1]), whole(*a)) == [PROVED, LEAK]
