"""Each method of the prover against exhaustive enumeration: no false proof and no false leak."""

import itertools
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaklab.sim.graph import XOR
from leaklab.sim.prover import diagrams
from leaklab.sim.prover.decisions import LEAK, PROVED, UNDECIDED, Decisions
from leaklab.sim.prover.limits import Limits
from leaklab.sim.prover.observations import Observations
from leaklab.sim.prover.problem import pose
from leaklab.sim.prover.rules import Rules, walk, walk_on_factors
from leaklab.sim.prover.search import Search
from support.circuits import Builder, random_circuit
from support.tiers import case


def observations_of(circuit, rng, count):
    """Values, flips, and several of them together."""
    wires = circuit.wires

    def bit():
        return rng.choice(wires) ^ rng.randrange(2), rng.choice((0, rng.choice(wires)))

    return [[bit() for _ in range(rng.choice((1, 1, 1, 2, 2, 3, 5)))] for _ in range(count)]


def posed(circuit, rng):
    """The hints are arbitrary, since no verdict may rest on them."""
    problem = pose(circuit.table(), circuit.arguments)
    # Poor trials suggest false twins, and hide leaks from the first look.
    trials = problem.trials & np.uint64(rng.choice((2**64 - 1, 2**64 - 1, 0xF, 0)))
    kept = rng.choice((1, 1, 0.7, 0))
    stored = np.array([wire for wire in circuit.wires if rng.random() < kept], np.uint32)
    return replace(problem, trials=trials), problem.literals(stored)


def shifted(problem, groups):
    seen = Observations.of(groups)
    return replace(seen, bits=problem.literals(seen.bits))


def audit(oracle, problem, groups, decisions):
    for number, (bits, verdict) in enumerate(zip(groups, decisions.verdicts, strict=True)):
        if verdict == PROVED:
            assert not oracle.leaks(bits), f"a false proof of {bits}"
        elif verdict == LEAK:
            found = decisions.distinction(number)
            assert oracle.confirms(bits, *map(problem.values, found.secrets), found.chances), bits
    return Counter(decisions.verdicts.tolist())


def audit_rules(seed):
    rng, circuit = random.Random(seed), random_circuit(seed)
    groups, (problem, stored) = observations_of(circuit, rng, 30), posed(circuit, rng)
    seen, oracle, limits = shifted(problem, groups), circuit.enumerate(), Limits(600, 4)
    rules = Rules(problem, stored, limits, by_last_use=rng.random() < 0.3)
    everything, total = np.arange(len(seen), dtype=np.uint32), Counter()
    for name, found in (
        ("ranks", rules.decide(seen, everything)),
        ("walk", walk(problem, stored, limits, seen, everything)),
        ("factors", walk_on_factors(problem, stored, limits, seen, everything)),
    ):
        decisions = Decisions(problem, seen)
        for numbers, findings in found:
            decisions.rows[numbers] = findings
        counts = audit(oracle, problem, groups, decisions)
        total.update({(name, verdict): count for verdict, count in counts.items()})
    return total


@pytest.mark.parametrize("first", [0, case(1000, long=True)])
def test_the_rules(first):
    total = sum(map(audit_rules, range(first, first + 1000)), Counter())
    for name in ("ranks", "walk"):
        assert total[name, UNDECIDED] < 5_000 < min(total[name, PROVED], total[name, LEAK])
    assert total["factors", PROVED] > 100


@given(st.integers(min_value=2000))
def test_the_rules_on_any_seed(seed):
    audit_rules(seed)


@pytest.mark.parametrize("cofactors", [256, 1], ids=["by-secret", "by-collisions"])
def test_counting_decides_everything_rightly(monkeypatch, cofactors):
    monkeypatch.setattr(diagrams, "_MAX_COFACTORS", cofactors)
    total = Counter()
    for seed in range(150):
        rng, circuit = random.Random(seed), random_circuit(seed)
        groups, (problem, _) = observations_of(circuit, rng, 12), posed(circuit, rng)
        decisions = Decisions(problem, shifted(problem, groups))
        counter = diagrams.Diagrams(problem, Limits(600, 4))
        for number in range(len(groups)):
            decisions.counted[number] = counter.distinguish(decisions.observations[number])
            decisions.verdicts[number] = LEAK if decisions.counted[number] else PROVED
        total += audit(circuit.enumerate(), problem, groups, decisions)
    assert min(total[PROVED], total[LEAK]) > 300


def test_flips_of_a_wire_that_is_xored_in_place_are_decided_rightly():
    total = Counter()
    for seed in range(60):
        rng, circuit = random.Random(seed), random_circuit(seed)
        groups = [
            [tuple(wire ^ rng.randrange(2) for wire in rng.sample((2 * number, operand), 2))]
            for number, (kind, *operands) in enumerate(circuit.nodes)
            for operand in (operands if kind == XOR else ())
        ]
        problem, stored = posed(circuit, rng)
        outcome = Search(problem, None, stored, Limits(600, 4)).run(shifted(problem, groups), 1)
        assert not outcome.singles.observations.bits[:, 1].any()
        total += audit(circuit.enumerate(), problem, groups, outcome.singles)
    assert min(total[PROVED], total[LEAK]) > 100


def audit_pairs(seed):
    rng, circuit = random.Random(seed), random_circuit(seed)
    oracle, (problem, stored) = circuit.enumerate(), posed(circuit, rng)
    groups = [bits[:2] for bits in observations_of(circuit, rng, 16) if not oracle.leaks(bits[:2])]
    rules = Rules(problem, stored, Limits(600, 4))
    chosen = np.arange(len(groups), dtype=np.uint32)
    unproved = set(rules.unproved_pairs(shifted(problem, groups), chosen))
    proved = set(itertools.combinations(range(len(groups)), 2)) - unproved
    assert not any(oracle.leaks(groups[a] + groups[b]) for a, b in proved)
    return Counter(proved=len(proved), unproved=len(unproved))


def test_no_leaking_pair_is_passed_over():
    total = sum(map(audit_pairs, range(600)), Counter())
    assert min(total.values()) > 2_000


def verdict_on(circuit, order):
    """Of the whole search on every wire, which enumeration must confirm."""
    problem, oracle = pose(circuit.table(), circuit.arguments), circuit.enumerate()
    groups = [[(wire, 0)] for wire in circuit.wires]
    seen = shifted(problem, groups)
    outcome = Search(problem, None, seen.bits[:, 0].copy(), Limits(600, 4)).run(seen, order)
    audit(oracle, problem, groups, outcome.singles)
    for pairs, decisions in outcome.pairs:
        audit(oracle, problem, [groups[a] + groups[b] for a, b in pairs], decisions)
    if outcome.count(LEAK):
        return "leak"
    assert not outcome.count(UNDECIDED)
    if order == 2:
        assert outcome.all_pairs_seen
        assert not any(oracle.leaks(a + b) for a, b in itertools.combinations(groups, 2))
    return "proved"


@pytest.mark.parametrize("gadget", ["isw", "dom", "pini"])
@pytest.mark.parametrize(
    ("shares", "order", "expected"), [(2, 1, "proved"), (3, 2, "proved"), (2, 2, "leak")]
)
def test_published_multiplications(gadget, shares, order, expected):
    circuit = Builder()
    getattr(circuit, gadget)(circuit.secret(shares), circuit.secret(shares), circuit.fresh)
    assert verdict_on(circuit, order) == expected


@pytest.mark.parametrize(
    ("gadget", "refreshed", "expected"),
    [
        ("isw", False, "leak"),
        ("dom", False, "leak"),
        ("isw", True, "proved"),
        ("dom", True, "proved"),
        ("pini", False, "proved"),
    ],
)
@pytest.mark.parametrize("shares", [2, 3])
def test_dependent_inputs_need_a_refresh_unless_the_gadget_is_pini(
    gadget, refreshed, expected, shares
):
    circuit = Builder()
    a = circuit.secret(shares)
    getattr(circuit, gadget)(
        a, circuit.refresh(a, circuit.fresh) if refreshed else a, circuit.fresh
    )
    assert verdict_on(circuit, shares - 1) == expected


@pytest.mark.parametrize(("reused", "expected"), [(False, "proved"), (True, "leak")])
def test_reused_randomness_cancels(reused, expected):
    circuit = Builder()
    a, b, c, r = circuit.secret(2), circuit.secret(2), circuit.secret(2), circuit.fresh()
    first = circuit.dom(a, b, lambda: r)
    circuit.sharewise(first, circuit.dom(a, c, (lambda: r) if reused else circuit.fresh))
    assert verdict_on(circuit, 1) == expected


@pytest.mark.parametrize(("in_order", "expected"), [(True, "proved"), (False, "leak")])
def test_the_order_of_trichinas_sum_matters(in_order, expected):
    circuit = Builder()
    a, b, r = circuit.secret(2), circuit.secret(2), circuit.fresh()
    products = [circuit.and_(x, y) for x in a for y in b]
    circuit.xor(*([r, *products] if in_order else [*products, r]))
    assert verdict_on(circuit, 1) == expected


@pytest.mark.parametrize(("onto_operand", "expected"), [(False, "proved"), (True, "leak")])
def test_a_toffoli_gate_needs_three_independent_sharings(onto_operand, expected):
    circuit = Builder()
    a, b, c = circuit.secret(2), circuit.secret(2), circuit.secret(2)
    for _ in range(3):
        a, b, c = circuit.toffoli(a if onto_operand else c, a, b), a, b
    assert verdict_on(circuit, 1) == expected


def test_a_leak_for_one_secret_in_four_thousand_million_is_found():
    circuit = Builder()
    wire = circuit.fresh()
    for bit, (first, second) in enumerate(circuit.argument("secret", 2, 32)):
        wire = circuit.and_(wire, circuit.xor(first, second) ^ (~0xDEADBEEF >> bit & 1))
    problem = pose(circuit.table(), circuit.arguments)
    seen = shifted(problem, [[(wire, 0)]])
    found = Search(problem, None, seen.bits[:, 0].copy(), Limits(600, 4)).run(seen, 1)
    distinction = found.singles.distinction(0)
    chances = dict(zip(distinction.secrets, distinction.chances, strict=True))
    assert (chances.pop(0xDEADBEEF), *chances.values()) == (0.5, 0)


def long_chain(fresh_randomness, gadgets):
    """A toy cipher, far too deep to count: each gadget feeds the next."""
    circuit = Builder()
    state = [circuit.secret(2) for _ in range(12)]
    for step in range(gadgets):
        c, a, b = (state[(5 * step + offset) % 12] for offset in (0, 7, 3))
        if fresh_randomness:
            state[5 * step % 12] = circuit.sharewise(c, circuit.pini(a, b, circuit.fresh))
        else:
            state[5 * step % 12] = circuit.toffoli(c, a, b)
    return circuit, state


@pytest.mark.parametrize("fresh_randomness", [True, False])
def test_the_rules_alone_decide_a_long_chain_and_a_leak_at_its_end(monkeypatch, fresh_randomness):
    monkeypatch.setattr(Search, "_count", lambda *_: None)
    circuit, state = long_chain(fresh_randomness, 3000)
    problem = pose(circuit.table(), circuit.arguments)
    seen = shifted(problem, [*([(wire, 0)] for wire in circuit.wires), [tuple(state[0])]])
    outcome = Search(problem, None, seen.bits[:, 0].copy(), Limits(600, 4)).run(seen, 1)
    assert outcome.singles.verdicts.tolist() == [PROVED] * len(circuit.wires) + [LEAK]
