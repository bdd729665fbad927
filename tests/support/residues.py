"""Small circuits on words modulo q, and every case of their inputs."""

import random

import numpy as np

from leaklab._ranges import WordRange
from leaklab.kernels.sharing import Modular, bits_of, subtract
from leaklab.sim.graph import AND, INPUT
from leaklab.sim.prover.problem import pose
from support.circuits import Builder


class ResidueCircuit(Builder):
    """A word is a list of wires, lowest first. Each input is one axis of the cases."""

    def __init__(self, modulus):
        super().__init__()
        self.modulus, self.width = modulus, (modulus - 1).bit_length()
        self.words, self.axes, self.secrets = [], [], {}

    @property
    def cases(self):
        return int(np.prod([len(values) for _, values in self.axes]))

    def _input(self, role, shares, width, values, **keys):
        words = [
            list(word) for word in zip(*self.argument(role, shares, width, **keys), strict=True)
        ]
        if role != "random":
            self.secrets[self.arguments[-1].name] = (role, len(self.axes), shares, len(values))
        self.axes += [(word, values) for word in words]
        return words

    def shared(self, shares=2):
        residues = WordRange(0, self.modulus - 1, 1, self.modulus)
        keys = {"word_bytes": 1, "sharing": Modular(residues), "within": residues}
        return self._input("secret", shares, self.width, range(self.modulus), **keys)

    def shared_bit(self, shares=2):
        return [bit for (bit,) in self._input("secret", shares, 1, range(2))]

    def public_bit(self):
        return self._input("public", 1, 1, range(2))[0][0]

    def residue(self, below=None):
        within = WordRange(0, (below or self.modulus) - 1, 1, self.modulus)
        return self._input("random", 1, self.width, range(within.count), within=within)[0]

    def fresh(self):
        return self._input("random", 1, 1, range(2))[0][0]

    def store(self, word):
        self.words.append(word)
        return word

    def widened(self, word):
        return [*word, *[0] * (self.width - len(word))]

    def difference(self, a, b):
        *low, borrow = self.store(subtract(self, [*self.widened(a), 0], [*self.widened(b), 0]))
        fix = [borrow if bit else 0 for bit in bits_of(-self.modulus, self.width)]
        return self.store(subtract(self, low, fix))

    def sum(self, a, b):
        return self.difference(a, self.difference([0], b))

    def chosen(self, bit, then, otherwise):
        pairs = zip(then, otherwise, strict=True)
        return self.store([self.xor(b, self.and_(bit, self.xor(a, b))) for a, b in pairs])

    def flipped(self, bit, shares):
        """Shares of x, or of 1 - x if the bit is set."""
        ones = [1] + [0] * (len(shares) - 1)
        return [
            self.chosen(bit, self.difference([one], share), share)
            for one, share in zip(ones, shares, strict=True)
        ]

    def posed(self):
        """The problem, and its stored literals: those of the words."""
        literals = np.array([bit for word in self.words for bit in word], np.uint32)
        owners = np.repeat(np.arange(len(self.words)), [len(word) for word in self.words])
        problem = pose(self.table(), self.arguments)
        return problem.storing(literals, owners), problem.literals(literals)


class Cases:
    """Knows nothing of the host's gates: all values of the shares are listed, and joined."""

    def __init__(self, circuit):
        grid = np.indices([len(values) for _, values in circuit.axes], np.uint8)
        grid = grid.reshape(len(grid), -1)
        inputs = {
            wire // 2: (row >> place & 1).astype(bool)
            for row, (word, _) in zip(grid, circuit.axes, strict=True)
            for place, wire in enumerate(word)
        }
        self._nodes = [np.zeros(grid.shape[1], bool)]
        for number, (kind, a, b) in enumerate(circuit.nodes[1:], 1):
            gate = np.logical_and if kind == AND else np.logical_xor
            self._nodes.append(inputs[number] if kind == INPUT else gate(self[a], self[b]))
        self._names = list(circuit.secrets)
        roles, firsts, shares, self._shape = zip(*circuit.secrets.values(), strict=True)
        values = [
            grid[first : first + count].sum(axis=0) % size
            for first, count, size in zip(firsts, shares, self._shape, strict=True)
        ]
        self._given = np.ravel_multi_index(values, self._shape)
        self._at_zero = tuple(slice(1 if role == "secret" else None) for role in roles)

    def __getitem__(self, wire):
        return ~self._nodes[wire // 2] if wire & 1 else self._nodes[wire // 2]

    def counts(self, bits):
        """For each value of the secret and public inputs, how often the bits take each value."""
        seen = self._given.copy()
        for a, b in bits:
            seen = 2 * seen + (self[a] ^ self[b])
        size = int(np.prod(self._shape)) << len(bits)
        return np.bincount(seen, minlength=size).reshape(*self._shape, -1)

    def leaks(self, counts):
        return bool((counts != counts[self._at_zero]).any())

    def at(self, counts, values):
        place = zip(self._names, self._shape, strict=True)
        return counts[tuple(values[name][0] % size for name, size in place)]


def random_residue_circuit(seed, most_cases=6000):
    """Gadgets modulo q, with masks that are reused or biased, and stray sums and gates."""
    rng = random.Random(seed)
    circuit = ResidueCircuit(rng.choice((3, 3, 5, 5, 6, 7)))
    modulus, shares, care = circuit.modulus, rng.choice((2, 2, 2, 3)), rng.choice((0.6, 0.9, 1))
    bits = [circuit.shared_bit(shares)]
    values = [circuit.shared(shares)] if rng.random() < 0.5 else []
    masks, fresh_bits = [], []
    if rng.random() < 0.2:
        bits.append([circuit.public_bit(), 0, 0][:shares])

    def residue():
        if not masks or (circuit.cases * modulus <= most_cases and rng.random() < care):
            is_fair = rng.random() < care or modulus == 3
            masks.append(circuit.residue(modulus if is_fair else modulus - 1))
            return masks[-1]
        return rng.choice(masks)

    def fresh():
        if not fresh_bits or (circuit.cases * 2 <= most_cases and rng.random() < care):
            fresh_bits.append(circuit.fresh())
            return fresh_bits[-1]
        return rng.choice(fresh_bits)

    def refreshed(value):
        first, *others = value
        for place, other in enumerate(others):
            mask = residue()
            first, others[place] = circuit.difference(first, mask), circuit.sum(other, mask)
        return [first, *others]

    def from_bit(bit):
        value = [circuit.widened([bit[0]]), *[circuit.widened([])] * (shares - 1)]
        for share in bit[1:]:
            value = circuit.flipped(share, refreshed(value))
        return value

    def by_unmasking(bit):
        """As with a Boolean adder: x - r is computed under a Boolean mask, which then comes off."""
        mask, hidden = residue(), fresh()
        plain = circuit.difference([circuit.xor(*bit)], mask)
        del circuit.words[-2:]
        masked = circuit.store([circuit.xor(wire, hidden) for wire in plain])
        value = circuit.store([circuit.xor(wire, hidden) for wire in masked])
        return [value, mask, circuit.widened([])][:shares]

    def stray():
        a, b = (rng.choice(circuit.words)[: circuit.width] for _ in range(2))
        gate = rng.choice((circuit.and_, circuit.xor))
        by_gates = circuit.store([gate(x ^ rng.getrandbits(1), rng.choice(b)) for x in a])
        return circuit.widened(rng.choice((by_gates, circuit.difference(a, b))))

    values.append(rng.choice((from_bit, by_unmasking))(bits[0]))
    for _ in range(rng.randrange(1, 5)):
        a, b, bit = rng.choice(values), rng.choice(values), rng.choice(bits)
        kind = rng.choice(("sum", "refresh", "convert", "and") if rng.random() < care else ("x",))
        if kind == "sum":
            values.append(list(map(circuit.sum, a, rng.choice((b, b, b[::-1])))))
        elif kind == "refresh":
            values.append(refreshed(a))
        elif kind == "convert":
            values.append(rng.choice((from_bit, by_unmasking))(bit))
        elif kind == "and":
            first = len(circuit.nodes)
            lone = [[rng.choice(a[n]) if m == n else 0 for m in range(shares)] for n in (0, 1)]
            bits.append(circuit.pini(circuit.sharewise(*lone), bit, fresh))
            circuit.words += [[wire] for wire in circuit.wires[first - 1 :]]
        else:
            values.append([stray(), *a[1:]])
    return circuit
