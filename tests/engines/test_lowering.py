"""Lowered code against numpy, on random circuits made of words, as a processor's are."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaklab import _native
from leaklab._random import BLOCK, PLANE_BYTES, from_planes
from leaklab.analysis.sums import ClassSums

INPUT, AND, XOR = 1, 2, 3
INPUT_BITS = 96


class Words:
    def __init__(self, rng, width):
        self.rng, self.width = rng, width
        self.planes = rng.integers(0, 256, (1, INPUT_BITS, PLANE_BYTES), np.uint8)
        bits = np.unpackbits(from_planes(self.planes), axis=1, bitorder="little").T
        self.nodes, self.values = [(0, 0, 0)], [np.zeros(BLOCK, np.uint8)]
        inputs = [self.node(INPUT, number, 0, row) for number, row in enumerate(bits)]
        self.words = [rng.choice(inputs, width).tolist() for _ in range(4)]

    def node(self, kind, a, b, value):
        self.nodes.append((kind, a, b))
        self.values.append(value)
        return 2 * (len(self.nodes) - 1)

    def value(self, literal):
        return self.values[literal // 2] ^ (literal & 1)

    def both(self, a, b):
        return self.node(AND, min(a, b), max(a, b), self.value(a) & self.value(b))

    def xor(self, a, b):
        low, high = sorted((a & ~1, b & ~1))
        return self.node(XOR, low, high, self.value(low) ^ self.value(high)) ^ ((a ^ b) & 1)

    def word(self):
        """An earlier one, perhaps rotated, inverted, or with a few of its bits replaced."""
        rng = self.rng
        word = np.array(self.words[-min(rng.geometric(0.4), len(self.words))])
        word = np.roll(word, rng.integers(self.width))
        word ^= rng.random(self.width) < rng.choice([0, 0, 0.3, 1])
        odd = rng.random(self.width) < rng.choice([0, 0, 0.1])
        return np.where(odd, rng.choice([0, 1, *word]), word).tolist()

    def chosen(self):
        select = self.word()[0]
        pairs = zip(self.word(), self.word(), strict=True)
        return [self.xor(x, self.both(select, self.xor(x, y))) for x, y in pairs]

    def one_of(self):
        total = None
        for _ in range(self.rng.integers(2, 7)):
            select = self.word()[0]
            terms = [self.both(select, bit) for bit in self.word()]
            pairs = zip(total or [], terms, strict=False)
            total = [self.both(a ^ 1, b ^ 1) ^ 1 for a, b in pairs] or terms
        return total

    def step(self):
        kind = self.rng.integers(5)
        if kind < 3:
            word = list(map(self.xor if kind else self.both, self.word(), self.word()))
        else:
            word = self.chosen() if kind == 3 else self.one_of()
        self.words.append(word)
        return word


@given(seed=st.integers(0, 2**32), width=st.sampled_from([1, 7, 8, 30, 32, 32, 45]))
def test_samples_outputs_and_counts(vector_path, seed, width):
    rng = np.random.default_rng(seed)
    circuit, weights = Words(rng, width), rng.integers(0, rng.choice([2, 4]), 3).astype(np.uint32)
    flips, samples, expected = [], [], []
    for _ in range(12):
        total = np.full(BLOCK, rng.integers(40))
        constant = total[0]
        for probe in range(rng.integers(4)):
            words = [circuit.step() for _ in range(rng.integers(3))]
            after = words[-1] if words else circuit.word()
            before = circuit.word() if rng.integers(2) else [0] * width
            for a, b in zip(before, after, strict=True):
                flips.append((a, b, probe))
                total += weights[probe] * (circuit.value(a) ^ circuit.value(b))
        samples.append((len(flips), constant))
        expected.append(total)
    outputs = rng.choice(circuit.step() + circuit.word(), 16).astype(np.uint32)
    nodes = np.array(circuit.nodes, np.uint32)
    flips = np.array(flips, np.uint32).reshape(-1, 3)

    code = _native.LoweredCircuit(nodes, flips, np.array(samples, np.uint32), outputs, weights)
    found, planes = np.empty((12, BLOCK), np.uint16), np.empty((1, 16, PLANE_BYTES), np.uint8)
    code.evaluate(circuit.planes, found, planes)
    np.testing.assert_array_equal(found, expected)
    bits = np.unpackbits(from_planes(planes), axis=1, bitorder="little").T
    np.testing.assert_array_equal(bits, [circuit.value(bit) for bit in outputs.tolist()])

    classes = rng.integers(2, size=BLOCK).astype(np.uint8)
    sums = ClassSums(2)
    code.stream(circuit.planes, sums.sink(classes, 0, 12), planes)
    for number, (means, variances) in enumerate(zip(*sums.means_and_variances(), strict=True)):
        members = np.array(expected)[:, classes == number]
        np.testing.assert_allclose(means, members.mean(axis=1), rtol=1e-13)
        np.testing.assert_allclose(variances, members.var(axis=1, ddof=1), rtol=1e-10)

    pairs = flips[np.argsort(flips[:, :2].max(axis=1), kind="stable"), :2].copy()
    counts = np.zeros(len(pairs), np.uint64)
    _native.lower_counts(nodes, pairs, outputs[:0]).count(circuit.planes, counts)
    for (a, b), count in zip(pairs.tolist(), counts.tolist(), strict=True):
        assert (circuit.value(a) ^ circuit.value(b)).sum() in (count, BLOCK - count)


def test_every_pair_of_gates_and_every_gate_that_flips(vector_path):
    """Random circuits miss the rarer of these fused forms."""
    circuit = Words(np.random.default_rng(0), 8)
    xs, ys, zs = (2 + 2 * np.arange(24).reshape(3, 8)).tolist()
    gates = [(circuit.xor, 0, 0), *((circuit.both, a, b) for a in (0, 1) for b in (0, 1))]

    def word(gate, firsts, seconds):
        make, a, b = gate
        return [make(x ^ a, y ^ b) for x, y in zip(firsts, seconds, strict=True)]

    flips = []
    for inner, outer in itertools.product(gates, [None, *gates]):
        for before, inverts in itertools.product(([0] * 8, zs), ([0] * 8, [1] * 8, [0, 1] * 4)):
            after = word(outer, word(inner, xs, ys), zs) if outer else word(inner, xs, ys)
            flips.append(
                [(a, b ^ bit, 0) for a, b, bit in zip(before, after, inverts, strict=True)]
            )
    samples = np.uint32([(8 + 8 * number, 0) for number in range(len(flips))])
    nodes, table = np.uint32(circuit.nodes), np.uint32(flips).reshape(-1, 3)

    code = _native.LoweredCircuit(nodes, table, samples, np.uint32([]), np.uint32([1]))
    found = np.empty((len(flips), BLOCK), np.uint8)
    code.evaluate(circuit.planes, found, circuit.planes[:, :0].copy())
    expected = [sum(circuit.value(a) ^ circuit.value(b) for a, b, _ in row) for row in flips]
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("flips", [126, 127, 128, 255, 256])
def test_sums_of_samples_in_which_every_bit_flips(vector_path, flips):
    nodes = np.array([(0, 0, 0), (INPUT, 0, 0)], np.uint32)
    same, samples = np.tile(np.uint32([0, 2, 0]), (flips, 1)), np.uint32([[flips, 60_000]])
    code = _native.LoweredCircuit(nodes, same, samples, np.uint32([]), np.uint32([1]))
    planes = np.full((1, 1, PLANE_BYTES), 0xFF, np.uint8)
    sums, classes = ClassSums(2), (np.arange(BLOCK) < 2).astype(np.uint8)
    code.stream(planes, sums.sink(classes, 0, 1), planes[:, :0].copy())
    np.testing.assert_array_equal(sums.means_and_variances(), [[[60_000 + flips]] * 2, [[0]] * 2])
