"""The robust probing model against brute force, and on designs whose verdict is known."""

import random
from collections import Counter

import numpy as np
import pytest

from leaklab import _native
from leaklab.core.netlist import AND, MUX, XOR, Netlist
from leaklab.sim.graph import INPUT
from leaklab.sim.prover.decisions import LEAK
from leaklab.sim.prover.glitches.cells import cells_of
from leaklab.sim.prover.glitches.search import GlitchSearch
from leaklab.sim.prover.glitches.sweep import Watch, meetings
from leaklab.sim.prover.limits import Limits
from support.sequential import Design, RobustProbes, random_design, words
from support.tiers import case


def tables_of(design, oracle, problem):
    """The truth table of each of the problem's literals that the specialiser made."""
    names = {number: name for name, number in design.numbers.items()}
    inputs, tables = dict(problem.inputs.tolist()), {0: 0, 1: oracle.table(1)}
    for node, (kind, a, b) in list(enumerate(problem.nodes.tolist()))[problem.shift + 1 :]:
        if node in inputs:
            table = oracle.table(names[inputs[node]])
        else:
            table = tables[a] & tables[b] if kind == INPUT + 1 else tables[a] ^ tables[b]
        tables |= {2 * node: table, 2 * node + 1: table ^ tables[1]}
    return tables


def audit(seed, shares, order):
    design, rng = random_design(seed, shares), random.Random(seed)
    watches = [rng.choice((Watch.NETS,) * 4 + tuple(Watch)) for _ in range(design.cycles)]
    oracle, (run, problem) = RobustProbes(design), design.watched(watches)
    search = GlitchSearch(run, problem, Limits(600, 4))
    reaches, outcome = search.run(order)
    tables, expected = tables_of(design, oracle, problem), oracle.sets(watches)

    def plain(literals):
        return oracle.plain(tables[literal] for literal in literals.tolist())

    rows = zip(reaches.cycles.tolist(), reaches.nets.tolist(), reaches.numbers, strict=True)
    found = {(cycle, net): plain(reaches.sets[number][:, 0]) for cycle, net, number in rows}
    for (cycle, net), shown in expected.items():
        earlier = (seen for (when, _), seen in found.items() if when <= cycle)
        assert not shown or any(shown <= seen for seen in earlier), f"{net} is lost in {cycle}"
    is_safe = outcome.is_complete(order) and not outcome.count(LEAK)
    assert not (is_safe and oracle.any_leak(watches, order)), "a false proof"

    # A constant that the specialiser does not see cuts nothing, which errs on the safe side.
    held = problem.literals(run.history[:, 1])
    if any(not plain(literal[None]) for literal in held[held > 1]):
        return "hidden constant"
    assert all(seen == expected[place] for place, seen in found.items())
    assert is_safe or oracle.any_leak(watches, order)

    leaks = [(outcome.singles, number) for number in outcome.singles.having(LEAK).tolist()]
    for (_, number), (part, witness) in zip(leaks, search.smallest(leaks), strict=True):
        values = [problem.values(bits) for bits in witness.secrets]
        first, second = ({name: value[0] & 1 for name, value in one.items()} for one in values)
        assert oracle.distribution(plain(part), first) != oracle.distribution(plain(part), second)
        row = reaches.numbers.tolist().index(number)
        place = int(reaches.cycles[row]), int(reaches.nets[row])
        (met,) = meetings(run, problem, [(*place, part)])
        assert plain(part) <= oracle.shows(2 * met.net, met.cycle)
        sources = (oracle.value(2 * at.source, met.cycle - at.is_old) for at in met.origins)
        assert oracle.plain(sources) == plain(part)
    return "proved" if is_safe else "leak"


@pytest.mark.parametrize(
    ("shares", "order", "seeds"),
    [
        (2, 1, range(150)),
        (3, 2, range(40)),
        case(2, 1, range(150, 3000), long=True),
        case(3, 2, range(40, 600), long=True),
    ],
)
def test_random_designs_against_brute_force(shares, order, seeds):
    verdicts = Counter(audit(seed, shares, order) for seed in seeds)
    assert min(verdicts["proved"], verdicts["leak"]) > len(seeds) // 8, verdicts


def leaks(design, order=1):
    run, problem = design.watched()
    _, outcome = GlitchSearch(run, problem, Limits(600, 4)).run(order)
    assert outcome.count(LEAK) or outcome.is_complete(order)
    assert bool(outcome.count(LEAK)) == RobustProbes(design).any_leak(run.watches, order)
    return bool(outcome.count(LEAK))


def dom_and(shares, *, has_register):
    design = Design(3)
    a, b = design.held("secret", shares), design.held("secret", shares)
    fresh = {(i, j): design.held("random")[0] for i in range(shares) for j in range(i)}
    for i in range(shares):
        total = design.gate(AND, a[i], b[i])
        for j in set(range(shares)) - {i}:
            term = design.gate(XOR, design.gate(AND, a[i], b[j]), fresh[max(i, j), min(i, j)])
            total = design.gate(XOR, total, design.register(term) if has_register else term)
    return design


def test_dom_needs_its_register():
    assert not leaks(dom_and(2, has_register=True))
    assert leaks(dom_and(2, has_register=False))


def test_dom_withstands_one_probe_fewer_than_it_has_shares():
    assert leaks(dom_and(2, has_register=True), order=2)
    assert not leaks(dom_and(3, has_register=True), order=2)


@pytest.mark.parametrize("is_decoded", [False, True])
def test_a_select_cuts_only_if_it_cannot_glitch(is_decoded):
    """Two bits that change together leave their XOR at zero, but not at every moment."""
    design = Design(3)
    select = design.gate(XOR, design.port(0, 0, 1), design.port(0, 0, 1))
    design.gate(MUX, *design.held("secret", 2), select if is_decoded else design.register(select))
    assert leaks(design) == is_decoded


@pytest.mark.parametrize("clears", [False, True])
def test_an_overwrite_shows_the_old_and_the_new_value_together(clears):
    """Either alone is harmless, which is all that Coco's loose mode asks."""
    design = Design(7)
    first, second = design.argument("secret", 2)
    design.register(design.port(first, 0, 0, 0, second), design.port(1, 0, int(clears), 0, 1))
    assert leaks(design) != clears


def test_a_public_input_that_varies_cuts_nothing():
    design = Design(2)
    design.gate(MUX, *design.held("secret", 2), design.held("public")[0])
    assert leaks(design)


@pytest.mark.parametrize("shares", [2, 3, 4])
def test_the_few_shares_in_a_wide_set_are_found(shares):
    design = Design(1)
    nets = [design.held("random")[0] for _ in range(300)]
    secret = design.held("secret", shares)
    masked = [design.held("secret", 2)[0] for _ in range(100)]
    total = 0
    for net in (*nets, *secret, *masked):
        total = design.gate(XOR, total, net)
    run, problem = design.watched()
    search = GlitchSearch(run, problem, Limits(600, 4))
    _, outcome = search.run()
    ((part, _),) = search.smallest([(outcome.singles, outcome.singles.having(LEAK)[0])])
    (met,) = meetings(run, problem, [(0, total // 2, part)])
    assert sorted(2 * origin.source for origin in met.origins) == secret
    assert met.net == total // 2 - len(masked)


@pytest.mark.parametrize("seed", range(4))
def test_a_lut_shows_the_inputs_that_it_still_depends_on(seed):
    rng = random.Random(seed)
    for _ in range(50):
        size = rng.randrange(1, 7)
        table = np.array([rng.random() < rng.choice((0.05, 0.5)) for _ in range(1 << size)])
        levels = [rng.choice((0, 1, None)) for _ in range(size)]
        number = sum(int(bit) << row for row, bit in enumerate(table))
        cells = [[0] * 9] * 7 + [[size, 1, 2, 3, 4, 5, 6, number & 0xFFFFFFFF, number >> 32]]
        ones = [1 + place for place in range(size) if levels[place]]
        symbols = [(1 + place, 2 + 2 * place) for place in range(size) if levels[place] is None]
        sweep = _native.Sweep(words(cells, 9), words([7]), words(ones))
        sweep.advance(words([*symbols, (0, 0)], 2), np.array([Watch.NETS], np.uint8))
        members, bounds, reaches = (found.tolist() for found in sweep.tables())
        rows = [
            row
            for row in range(1 << size)
            if all(level in (None, row >> place & 1) for place, level in enumerate(levels))
        ]
        live = [
            [literal]
            for gate, literal in symbols
            if any(table[row] != table[row ^ 1 << gate - 1] for row in rows)
        ]
        shown = [members[bounds[n][0] : bounds[n + 1][0]] for _, net, n in reaches if net == 7]
        assert shown == [live] or (not shown and len(live) < 2)


@pytest.mark.parametrize("port", ["y_o", "status_o"])
def test_the_logic_of_every_port_is_probed(port):
    gates = words([(0, 0, 0, 0)] * 3 + [(XOR, 2, 4, 0)], 4)
    assert 3 in cells_of(Netlist(gates, gates[:0], {port: words([6])})).roots
