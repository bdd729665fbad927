"""Where a declassified value's shares meet, one of them tells nothing that the others do not."""

from collections import Counter, defaultdict
from functools import cache, reduce
from operator import and_, or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab.kernels.compile.image import Image
from leaklab.sim.circuit import Circuit
from leaklab.sim.declassifying.public_flips import public_pairs, recorded_bits
from leaklab.sim.graph import INPUT, XOR

_MOST_OPERANDS = 64


class Implied(NamedTuple):
    """The literal follows from the others and from public values. None of them is inverted."""

    literal: int
    others: frozenset[int]


def implied_literals(circuit: Circuit, image: Image) -> list[Implied]:
    """The top bits of a sum come first, since each needs all the operands below it."""
    stored = set((circuit.history[circuit.history[:, 1] > 1, 1] // 2).tolist())

    @cache
    def operands(node: int) -> frozenset[int]:
        kind, a, b = circuit.nodes[node].tolist()
        return frozenset([node]) if node in stored or kind == INPUT else below(a, b)

    def below(a: int, b: int) -> frozenset[int]:
        return operands(a // 2) | operands(b // 2)

    @cache
    def terms(node: int) -> Counter[int]:
        kind, a, b = circuit.nodes[node].tolist()
        return Counter([node]) if node in stored or kind != XOR else terms(a // 2) + terms(b // 2)

    found = []
    for bit in recorded_bits(circuit, image):
        kind, a, b = circuit.nodes[bit].tolist()
        if kind != XOR or len(every := below(a, b)) > _MOST_OPERANDS:
            continue
        summed = terms(a // 2) + terms(b // 2)
        plain = {term for term in summed if summed[term] % 2 and term in every}
        plain = plain.difference(*(operands(term) for term in summed if term not in every))
        if plain:
            others = frozenset(2 * node for node in every - {max(plain)})
            found.append(Implied(2 * max(plain), others))
    for a, b in public_pairs(circuit, image).tolist():
        if a > b:
            found.append(Implied(a, frozenset([b] if b else [])))
    return sorted(
        set(found), key=lambda rule: (-len(rule.others), -rule.literal, sorted(rule.others))
    )


def edges_with_all_shares(circuit: Circuit, image: Image) -> NDArray[np.bool_]:
    """For each clock edge of its history: whether all that a declassified bit follows from is in
    the core around it, so that a net may show that bit."""
    groups = [(rule.literal, *rule.others) for rule in implied_literals(circuit, image)]
    sources, literals = circuit.history[:, 0], circuit.history[:, 1] & ~np.uint32(1)
    states, by_source = np.cumsum(sources == 0), np.argsort(sources, kind="stable")
    is_replaced = sources[by_source[1:]] == sources[by_source[:-1]]
    until = np.full(len(states), states[-1])
    until[by_source[:-1][is_replaced]] = states[by_source[1:][is_replaced]]
    edges = defaultdict[int, int](int)  # for each literal, as the bits of a number
    for row in np.flatnonzero(np.isin(literals, list(set().union(*groups)))).tolist():
        first = max(int(states[row]) - 1, 0)
        edges[int(literals[row])] |= (1 << int(until[row])) - (1 << first)
    found = reduce(or_, (reduce(and_, map(edges.__getitem__, group)) for group in groups), 0)
    packed = np.frombuffer(found.to_bytes(int(states[-1]) // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, bitorder="little").astype(np.bool_)
