"""The prover's oracle: a circuit evaluated on every assignment of its input bits.

It shares nothing with the prover, and works the other way round: it lists all shares, and derives
each case's secrets from them.
"""

from fractions import Fraction

import numpy as np

INPUT, AND, XOR = 1, 2, 3


def _is_free(argument):
    return argument.role == "public" and argument.held is None


def _is_secret(argument):
    return argument.role == "secret" and argument.held is None


class Enumeration:
    def __init__(self, nodes, arguments, widths):
        """The circuit may use only the lowest `widths[name]` bits of each share."""
        self._widths = widths
        # Public inputs take the highest places, so that rows with the same ones lie together.
        self._public_bits = sum(
            widths.get(argument.name, 0) for argument in arguments if _is_free(argument)
        )
        secret_bits = sum(
            widths.get(argument.name, 0) for argument in arguments if _is_secret(argument)
        )
        listed = [argument for argument in arguments if widths.get(argument.name)]
        total = sum(widths[argument.name] * argument.shares for argument in listed)
        cases = np.arange(1 << total)
        keep, secret = np.ones(len(cases), bool), np.zeros(len(cases), int)
        self._places, columns, column, first_input, place = {}, {}, 0, 0, 0
        public_place = secret_bits
        for argument in arguments:
            width = widths.get(argument.name, 0)
            value = np.zeros(len(cases), int)
            for share in range(argument.shares):
                part = cases >> column & (1 << width) - 1
                value = (value + part) % (1 << width) if argument.word_bytes else value ^ part
                for bit in range(width):
                    columns[first_input + 8 * argument.size * share + bit] = column + bit
                column += width
            first_input += 8 * argument.size * argument.shares
            if argument.held is not None:
                keep &= value == int.from_bytes(argument.held, "little") % (1 << width)
            elif _is_free(argument):
                secret |= value << public_place
                self._places[argument.name] = public_place
                public_place += width
            elif argument.role != "random":
                secret |= value << place
                self._places[argument.name] = place
                place += width
        cases = cases[keep][np.argsort(secret[keep], kind="stable")]
        self._shape = (1 << public_place, len(cases) >> public_place)

        self._ones = (1 << len(cases)) - 1
        self._values = []
        for kind, a, b in np.asarray(nodes).tolist():
            if kind == INPUT:
                bits = np.packbits((cases >> columns[a] & 1).astype(np.uint8), bitorder="little")
                self._values.append(int.from_bytes(bits.tobytes(), "little"))
            elif kind == AND:
                self._values.append(self._value(a) & self._value(b))
            else:
                self._values.append(self._value(a) ^ self._value(b) if kind == XOR else 0)

    def _value(self, literal):
        return self._values[literal >> 1] ^ (self._ones if literal & 1 else 0)

    def _table(self, a, b):
        count = self._shape[0] * self._shape[1]
        packed = (self._value(a) ^ self._value(b)).to_bytes(-(-count // 8), "little")
        bits = np.unpackbits(np.frombuffer(packed, np.uint8), count=count, bitorder="little")
        return bits.reshape(self._shape)

    def distributions(self, bits):
        """A row for each value of the secrets. Each bit is the XOR of two literals."""
        if len(bits) == 1:
            return self._table(*bits[0]).sum(axis=1, keepdims=True, dtype=np.int32)
        outcomes = np.zeros(self._shape, np.uint64)
        for a, b in bits:
            outcomes = outcomes << np.uint64(1) | self._table(a, b)
        return np.sort(outcomes, axis=1)

    def leaks(self, bits):
        rows = self.distributions(bits)
        rows = rows.reshape(1 << self._public_bits, -1, rows.shape[1])
        return bool((rows != rows[:, :1]).any())

    def confirms(self, bits, first, second, chances):
        """Whether the two values of the secrets differ in distribution, as claimed."""
        rows = self.distributions(bits)
        secrets = len(rows) >> self._public_bits
        if self._row(first) // secrets != self._row(second) // secrets:
            return False
        one, other = (rows[self._row(values)] for values in (first, second))
        if chances and chances != tuple(Fraction(int(n[0]), self._shape[1]) for n in (one, other)):
            return False
        return bool((one != other).any())

    def _row(self, values):
        return sum(
            int.from_bytes(values[name], "little") % (1 << self._widths.get(name, 0)) << place
            for name, place in self._places.items()
        )
