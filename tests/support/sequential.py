"""Small clocked designs, and the robust probing model on them by brute force.

The oracle shares nothing with the prover: it has no symbols, but the truth table of every net in
every cycle, over all assignments of the input bits.
"""

import random
from functools import cache
from itertools import combinations

import numpy as np

from leaklab import _native
from leaklab.core.netlist import AND, MUX, SOURCE, XOR, Netlist
from leaklab.kernels.manifest.kernel import Argument
from leaklab.sim.prover.glitches.cells import cells_of
from leaklab.sim.prover.glitches.sweep import Watch, WatchedRun
from leaklab.sim.prover.problem import pose


def words(values, *shape):
    return np.array(values, np.uint32).reshape(-1, *shape)


class Design:
    """Nets are literals. A port has a value for each cycle: 0, 1, or the name of an input bit."""

    def __init__(self, cycles):
        self.cycles, self.gates, self.flip_flops, self.ports = cycles, [(SOURCE, 0, 0, 0)], {}, {}
        self.arguments, self.numbers = [], {}

    def argument(self, role, shares=1):
        """The names of one bit's shares."""
        name, first = f"a{len(self.arguments)}", 8 * len(self.numbers)
        self.arguments.append(Argument(name, role, 1, shares))
        self.numbers |= {(name, share): first + 8 * share for share in range(shares)}
        return [(name, share) for share in range(shares)]

    def gate(self, kind, a=0, b=0, select=0):
        self.gates.append((kind, a, b, select))
        return 2 * len(self.gates) - 2

    def port(self, *values):
        """The last value stays."""
        net = self.gate(SOURCE)
        self.ports[net // 2] = [*values, *values[-1:] * self.cycles][: self.cycles]
        return net

    def held(self, role, shares=1):
        return [self.port(bit) for bit in self.argument(role, shares)]

    def register(self, data, enable=1, initial=0, output=None):
        output = output or self.gate(SOURCE)
        built = data if enable == 1 else self.gate(MUX, output, data, enable)
        self.flip_flops[output // 2] = data, enable, initial, built
        return output

    def watched(self, watches=None):
        """What the prover takes. Every gate is a root."""
        rows = words([(gate, *rest) for gate, rest in self.flip_flops.items()], 5)
        every = {"all_o": 2 * words(range(len(self.gates)))}
        netlist = Netlist(words(self.gates, 4), rows[:, :4].copy(), every, rows[:, 4].copy())
        core = _native.Specialiser(netlist.gates, netlist.flip_flops, words([]), words([1, 1]), 0)
        core.keep_history()
        for cycle in range(self.cycles):
            now = [values[cycle] for values in self.ports.values()]
            literals = [core.input(self.numbers[v]) if v in self.numbers else v for v in now]
            core.drive(2 * words(list(self.ports)), words(literals))
            core.clock_edge()
        watches = np.array(watches or [Watch.NETS] * self.cycles, np.uint8)
        run = WatchedRun(cells_of(netlist), core.history(), watches)
        return run, pose(core.nodes(), self.arguments)


class RobustProbes:
    """A value is a truth table as an integer. Bit i of a case's number is input bit i."""

    def __init__(self, design):
        self._design, self._cases = design, np.arange(1 << len(design.numbers))
        self._ones = (1 << len(self._cases)) - 1
        self._bits = {name: self._cases >> at & 1 for at, name in enumerate(design.numbers)}
        self._given = {"secret": {}, "public": {}, "random": {}}
        for argument in design.arguments:
            shares = [self._bits[argument.name, share] for share in range(argument.shares)]
            self._given[argument.role][argument.name] = sum(shares) % 2
        self.value, self.shows = cache(self._value), cache(self._shows)
        self.leaks = cache(self._leaks)

    def table(self, bit):
        if bit in (0, 1):
            return self._ones * bit
        packed = np.packbits(self._bits[bit].astype(np.uint8), bitorder="little")
        return int.from_bytes(packed.tobytes(), "little")

    def plain(self, tables):
        """Without constants and inversions, which show nothing."""
        return frozenset(min(table, table ^ self._ones) for table in tables) - {0}

    def _value(self, net, cycle):
        """Cycle -1 is the reset."""
        design, gate = self._design, net // 2
        kind, a, b, select = design.gates[gate]
        if net & 1:
            return self.value(net - 1, cycle) ^ self._ones
        if gate in design.ports:
            return self.table(design.ports[gate][cycle]) if cycle >= 0 else 0
        if gate in design.flip_flops:
            _, _, initial, built = design.flip_flops[gate]
            return self.value(built, cycle - 1) if cycle > 0 else self.table(initial)
        if kind == SOURCE:
            return 0
        a, b, select = (self.value(operand, cycle) for operand in (a, b, select))
        return {AND: a & b, XOR: a ^ b, MUX: select & b | ~select & a}[kind]

    def _shows(self, net, cycle):
        """None for a net that rests at a constant for the whole cycle, and else what reaches it."""
        kind, *operands = self._design.gates[net // 2]
        if kind == SOURCE:
            values = {self.value(net, cycle - 1), self.value(net, cycle)}
            return None if values in ({0}, {self._ones}) else self.plain(values)
        seen = [self.shows(operand, cycle) for operand in operands]
        rests = [
            None if shown is not None else self.value(operand, cycle) & 1
            for operand, shown in zip(operands, seen, strict=True)
        ]
        if kind == AND and 0 in rests[:2]:
            return None
        if kind == MUX and rests[2] is not None:
            return seen[rests[2]]
        if None not in rests or (kind == MUX and rests[0] is not None and rests[0] == rests[1]):
            return None
        return frozenset().union(*(shown for shown in seen if shown))

    def sets(self, watches):
        gates = self._design.gates
        return {
            (cycle, gate): self.shows(2 * gate, cycle) or frozenset()
            for cycle, watch in enumerate(watches)
            for gate in range(len(gates))
            if watch == Watch.NETS or (watch == Watch.SOURCES and gates[gate][0] == SOURCE)
        }

    def distribution(self, tables, given):
        chosen = np.ones(len(self._cases), bool)
        for name, values in (self._given["secret"] | self._given["public"]).items():
            chosen &= values == given[name]
        return sorted(
            tuple(table >> case & 1 for table in tables) for case in self._cases[chosen].tolist()
        )

    def _leaks(self, tables):
        publics, secrets = list(self._given["public"]), list(self._given["secret"])
        first = {}
        for values in np.ndindex(*[2] * (len(publics) + len(secrets))):
            found = self.distribution(tables, dict(zip(publics + secrets, values, strict=True)))
            if first.setdefault(values[: len(publics)], found) != found:
                return True
        return False

    def any_leak(self, watches, order):
        sets = set(self.sets(watches).values())
        widest = [seen for seen in sets if not any(seen < other for other in sets)]
        groups = combinations(widest, min(order, len(widest)))
        return any(self.leaks(frozenset().union(*group)) for group in groups)


def random_design(seed, shares=2):
    """Logic and registers for each share, under public control, with a few wires between them."""
    rng = random.Random(seed)
    design = Design(rng.randrange(3, 8))

    def schedule(choices):
        values = [rng.choice(choices)]
        while len(values) < design.cycles:
            values.append(rng.choice(choices) if rng.random() < 0.4 else values[-1])
        return design.port(*values)

    secrets = [design.argument("secret", shares) for _ in range(rng.choice((1, 2)))]
    fresh = [design.argument("random")[0] for _ in range(2)]
    domains = [[schedule([0, *[bits[share]] * 3]) for bits in secrets] for share in range(shares)]
    controls = [schedule([0, 1]) for _ in range(3)]
    common = [schedule([0, *fresh]), schedule([1, *design.argument("public")])]
    registers = [(design.gate(SOURCE), pool) for pool in (*domains, *domains, controls)]
    for output, pool in registers:
        pool.append(output)
    crossing = rng.choice((0.1, 0.3, 0.7))

    def pick(pool):
        if pool is not controls:
            stranger = rng.choice(domains) if rng.random() < crossing else pool
            pool = rng.choice((stranger, stranger, stranger, controls, common))
        return rng.choice(pool) ^ rng.randrange(2)

    for _ in range(rng.randrange(4, 30)):
        pool, kind = rng.choice((*domains, controls)), rng.choice((AND, AND, XOR, MUX))
        select = pick(rng.choice((controls, controls, pool))) if kind == MUX else 0
        pool.append(design.gate(kind, pick(pool), pick(pool), select))
    for output, pool in registers:
        enable = rng.choice((1, pick(controls), pick(controls), pick(pool)))
        design.register(pick(pool), enable, rng.randrange(2), output)
    return design
