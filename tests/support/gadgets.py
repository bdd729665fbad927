"""Runs the gadgets on the host, and checks their probing security exhaustively."""

import ctypes
from functools import cache
from itertools import combinations, product

import numpy as np
from scipy.stats import chi2

from leaklab import _tools
from leaklab._cache import cached
from support.kernels import ROOT


@cache
def host_library(name, shares, *options):
    source = ROOT / "tests/gadgets" / name
    flags = ["-x", "c", f"-DLEAKLAB_SHARES={shares}", f"-I{ROOT / 'kernels/masked/include'}"]
    command = [_tools.CXX.find(), *flags, *options, "-Wall", "-Wextra", "-Werror", source]

    def build(entry):
        _tools.run([*command, "-shared", "-fPIC", "-o", entry / "host.so"], "Building the gadgets")

    text = _tools.run([*command, "-E", "-P"], "Reading the gadgets")
    return ctypes.CDLL(str(cached("gadgets", [text, *options], build) / "host.so"))


class Gadget:
    def __init__(self, name, shares):
        """A name that ends in `+andn` is the form for a core with that instruction."""
        name, _, has_and_not = name.partition("+")
        options = ["-DMASKED_HAS_BITMANIP=1"] if has_and_not else []
        source = "residues.c" if name.startswith("modq") else "host.c"
        self.shares, self._library = shares, host_library(source, shares, *options)
        self.random_words = ctypes.c_int.in_dll(self._library, f"{name}_random_words").value
        self._run = self._library[f"{name}_run"]

    def run(self, cases, probes=None):
        """A case is x's shares, y's shares and the random words. Gives the results' shares."""
        cases = np.ascontiguousarray(cases, np.uint32)
        results = np.empty((len(cases), self.shares), np.uint32)
        pointers = [array if array is None else array.ctypes for array in (cases, results, probes)]
        assert self._run(len(cases), self.random_words, *pointers) == self.random_words
        return results

    def trace(self, cases):
        """The results' shares, and the low byte of every operation."""
        self.run(cases[:1])
        probes = np.empty((len(cases), self._library.probes_of_last_case()), np.uint8)
        return self.run(cases, probes), probes


def pairs_that_leak(name, shares, *, bits=4, draws=20_000):
    """How many pairs of operations tell a first operand of zeros from one of ones, by sampling.

    It reaches wider words than `Probing` can, where carries show what two bits hide.
    """
    gadget, size, rng = Gadget(name, shares), 1 << bits, np.random.default_rng(0)
    cases = rng.integers(size, size=(2 * draws, 2 * shares + gadget.random_words))
    is_ones = np.arange(2 * draws) % 2
    cases[:, 0] = np.bitwise_xor.reduce(cases[:, 1:shares], axis=1) ^ is_ones * (size - 1)
    wires = np.column_stack([cases, gadget.trace(cases)[1]]).T.copy() % size
    leaks = 0
    for first, second in combinations(wires, 2):
        seen = (first * size + second) * 2 + is_ones
        counts = np.bincount(seen, minlength=2 * size**2).reshape(-1, 2)
        zeros, ones = counts[counts.any(axis=1)].T
        leaks += chi2.sf(((zeros - ones) ** 2 / (zeros + ones)).sum(), len(zeros)) < 1e-9
    return leaks


def _numbered(wire):
    """Its values, numbered as they first occur. Wires that tell the same then are the same."""
    _, first, which = np.unique(wire, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first)).astype(np.uint8)[which]


class Probing:
    """Every input sharing with every randomness, on words of a few bits.

    Only for gadgets whose low bits do not depend on their high bits, or those for a `modulus`.
    """

    def __init__(self, name, shares, *, operands=2, bits=1, modulus=None):
        gadget, size = Gadget(name, shares), modulus or 1 << bits
        self._shares, self._size = shares, size
        shape = [size] * (operands * shares) + [1] * ((2 - operands) * shares)
        cases = np.indices(shape + [size] * gadget.random_words, np.uint8)
        cases = cases.reshape(len(cases), -1).T
        results, operations = gadget.trace(cases)

        draws = size**gadget.random_words
        self._inputs = cases[::draws, : 2 * shares].reshape(-1, 2, shares)
        self._input_of_case = np.arange(len(cases), dtype=np.int32) // draws
        self._outputs = [(column % size).astype(np.uint8) for column in results.T]
        columns = (*cases.T, *operations.T)
        wires = {(_numbered(wire) if modulus else wire % size).tobytes() for wire in columns}
        self._wires = [np.frombuffer(wire, np.uint8) for wire in sorted(wires)]

    def is_pini(self):
        """Probes take one share index each, beside those of the outputs that are probed."""
        return all(
            any(self._depends_on(counts, {*outputs, *more}) for more in self._indices(wires))
            for wires, outputs, counts in self._observations()
        )

    def is_sni(self):
        """Probes take one share of each operand, and probed outputs take none."""
        return all(
            any(self._depends_on(counts, *both) for both in product(self._indices(wires), repeat=2))
            for wires, _, counts in self._observations()
        )

    def reveals_only_its_value(self):
        """Given the first operand's value, probes take one share each."""
        value = np.bitwise_xor.reduce(self._inputs[:, 0], axis=1)
        return all(
            any(self._depends_on(counts, known, given=value) for known in self._indices(wires))
            for wires, outputs, counts in self._observations()
            if not outputs
        )

    def _indices(self, count):
        return combinations(range(self._shares), count)

    def _observations(self):
        """For each set of at most n - 1 probes, their joint distribution under each input."""
        for wires in range(self._shares):
            sizes = range(wires == 0, self._shares - wires)
            for outputs in (chosen for size in sizes for chosen in self._indices(size)):
                for probed in combinations(self._wires, wires):
                    seen, bins = self._input_of_case, len(self._inputs)
                    for column in (*probed, *(self._outputs[index] for index in outputs)):
                        values = int(column.max()) + 1
                        seen, bins = seen * values + column, bins * values
                    counts = np.bincount(seen, minlength=bins).reshape(len(self._inputs), -1)
                    yield wires, outputs, counts

    def _depends_on(self, counts, of_x, of_y=None, given=0):
        """Whether inputs that agree in these shares give the same distribution."""
        known = [self._inputs[:, 0, index] for index in of_x]
        known += [self._inputs[:, 1, index] for index in (of_x if of_y is None else of_y)]
        group = np.zeros(len(counts), np.intp) + given
        for column in known:
            group = group * self._size + column
        representative = np.empty(group.max() + 1, np.intp)
        representative[group] = np.arange(len(group))
        return np.array_equal(counts, counts[representative[group]])
