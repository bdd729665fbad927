"""Small masked circuits, written gate by gate, in the form that the specialiser gives."""

import itertools
import random
from functools import reduce

import numpy as np

from leaklab.kernels.manifest.kernel import Argument
from leaklab.kernels.sharing import ARITHMETIC
from support.enumeration import AND, INPUT, XOR, Enumeration


class Builder:
    """Nothing is simplified or shared, so the prover meets every redundancy. Wires are literals."""

    def __init__(self):
        self.nodes, self.arguments, self.widths = [(0, 0, 0)], [], {}
        self._inputs = 0

    def _add(self, *node):
        self.nodes.append(node)
        return 2 * len(self.nodes) - 2

    def argument(self, role, shares=1, width=1, **more):
        """For each bit, its shares."""
        name, first = f"a{len(self.arguments)}", self._inputs
        self.arguments.append(Argument(name, role, -(-width // 8), shares, **more))
        self.widths[name], size = width, 8 * self.arguments[-1].size
        self._inputs += size * shares
        return [
            [self._add(INPUT, first + size * share + bit, 0) for share in range(shares)]
            for bit in range(width)
        ]

    def secret(self, shares):
        return self.argument("secret", shares)[0]

    def fresh(self):
        return self.argument("random")[0][0]

    @property
    def input_bits(self):
        return sum(self.widths[argument.name] * argument.shares for argument in self.arguments)

    @property
    def wires(self):
        return list(range(2, 2 * len(self.nodes), 2))

    def table(self):
        return np.array(self.nodes, np.uint32)

    def enumerate(self):
        return Enumeration(self.nodes, self.arguments, self.widths)

    def and_(self, a, b):
        return self._add(AND, a, b)

    def xor(self, *wires):
        return reduce(lambda a, b: self._add(XOR, a, b), wires)

    def sharewise(self, a, b):
        return list(map(self.xor, a, b))

    def refresh(self, a, fresh):
        """One random bit for each pair of shares."""
        c = list(a)
        for i, j in itertools.combinations(range(len(a)), 2):
            r = fresh()
            c[i], c[j] = self.xor(c[i], r), self.xor(c[j], r)
        return c

    def _multiply(self, a, b, fresh, cross_terms):
        c = list(map(self.and_, a, b))
        for i, j in itertools.combinations(range(len(a)), 2):
            first, second = cross_terms(i, j, fresh())
            c[i], c[j] = self.xor(c[i], first), self.xor(c[j], second)
        return c

    def isw(self, a, b, fresh):
        """Ishai, Sahai and Wagner, CRYPTO 2003."""

        def terms(i, j, r):
            return r, self.xor(r, self.and_(a[i], b[j]), self.and_(a[j], b[i]))

        return self._multiply(a, b, fresh, terms)

    def dom(self, a, b, fresh):
        """DOM-indep: Gross, Mangard and Korak, TIS 2016."""

        def terms(i, j, r):
            return self.xor(self.and_(a[i], b[j]), r), self.xor(self.and_(a[j], b[i]), r)

        return self._multiply(a, b, fresh, terms)

    def pini(self, a, b, fresh):
        """PINI1: Cassiers and Standaert, IEEE TIFS 15, 2020."""

        def term(i, j, r):
            return self.xor(self.and_(a[i] ^ 1, r), self.and_(a[i], self.xor(b[j], r)))

        return self._multiply(a, b, fresh, lambda i, j, r: (term(i, j, r), term(j, i, r)))

    def toffoli(self, c, a, b):
        """c ^ a b with no randomness: Daemen and others, TCHES 2020(3)."""
        return [self.xor(c[i], *(self.and_(a[i], bit) for bit in b)) for i in range(len(c))]


def random_circuit(seed, most_bits=11):
    """Gadgets on a few inputs, with randomness that runs out and is reused, and stray gates."""
    rng, circuit = random.Random(seed), Builder()
    shares = rng.choice((2, 2, 2, 3))
    values = [circuit.secret(shares)]
    while circuit.input_bits < rng.randrange(3, 8):
        values += rng.choice(_INPUTS)(rng, circuit, shares)
    spent = []

    def fresh():
        if circuit.input_bits < most_bits and rng.random() < 0.9:
            spent.append(circuit.fresh())
            return spent[-1]
        return rng.choice(spent or circuit.wires)

    stray = rng.choice((0, 0.1, 0.3, 0.9))
    for _ in range(rng.randrange(2, 12)):
        a, b, c = (rng.choice(values) for _ in range(3))
        if rng.random() < stray:
            for _ in range(3):
                x, y = (rng.choice([0, *circuit.wires]) ^ rng.randrange(2) for _ in range(2))
                wire = rng.choice((circuit.and_, circuit.xor))(x, y)
            values.append([wire, *a[1:]])
            continue
        kind = rng.choice(("xor", "xor", "not", "refresh", "isw", "dom", "pini", "toffoli"))
        if kind == "xor":
            values.append(circuit.sharewise(a, rng.choice((b, b, b[::-1]))))
        elif kind == "not":
            values.append([a[0] ^ 1, *a[1:]])
        elif kind == "refresh":
            values.append(circuit.refresh(a, fresh))
        elif kind == "toffoli":
            values.append(circuit.toffoli(c, a, b))
        else:
            values.append(getattr(circuit, kind)(a, b, fresh))
    return circuit


def _padded(bits, shares):
    return [[*bit, 0, 0][:shares] for bit in bits]


_INPUTS = (
    *[lambda _, circuit, shares: [circuit.secret(shares)]] * 5,
    lambda rng, circuit, shares: _padded([circuit.secret(rng.randrange(1, 4))], shares),
    lambda _, circuit, shares: _padded(circuit.argument("public"), shares),
    lambda rng, circuit, shares: circuit.argument("secret", shares, held=rng.randbytes(1)),
    lambda _, circuit, shares: circuit.argument(
        "secret", shares, 5 - shares, word_bytes=1, sharing=ARITHMETIC
    ),
)
