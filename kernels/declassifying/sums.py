"""Each bit of a value as an XOR of bits that are not looked into. Equal sums are equal bits."""

import heapq
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import xor

import numpy as np

from leaklab.kernels.declassifying.dataflow import BYTES, READ, Node, Value
from leaklab.kernels.isa.instructions import Instruction
from leaklab.kernels.rewrite.emulation.arithmetic import OPERATIONS

Bit = tuple[Node, int]
Sum = frozenset[Bit | None]
"""None stands for 1."""

ZERO: Sum = frozenset()
ONE: Sum = frozenset({None})

# How far back to look. An unmasking is a few XORs, behind any number of copies.
_REACH, _MOST_TERMS = 96, 64
_INVERTING = {"andn": "and", "orn": "or", "xnor": "xor"}
_COSTS = {
    BYTES: 0,
    "xor": 2,
    "xnor": 2,
    "rori": 1,
    "pack": 2,
    "packh": 2,
    "sll": 1,
    "srl": 1,
    "sra": 1,
}
_COST_WITH_CONSTANT, _COST_OF_OTHERS = 2, 12


class Sums:
    def __init__(self, values: Iterable[Value]) -> None:
        """It looks into what these values were computed from."""
        self._known: dict[Node, list[Sum]] = {}
        self.include(values)

    def include(self, values: Iterable[Value]) -> None:
        waiting = [(0, id(value), value) for value in set(values) if isinstance(value, Node)]
        heapq.heapify(waiting)
        found: dict[Node, None] = {}
        while waiting:
            distance, _, node = heapq.heappop(waiting)
            if node in found or node in self._known or node.operation == READ:
                continue
            found[node] = None
            operands = [operand for operand in node.operands if isinstance(operand, Node)]
            usual = _COST_OF_OTHERS if len(operands) > 1 else _COST_WITH_CONSTANT
            if (distance := distance + _COSTS.get(node.operation, usual)) < _REACH:
                for operand in operands:
                    heapq.heappush(waiting, (distance, id(operand), operand))
        for node in sorted(found, key=lambda node: node.step):
            self._known[node] = [
                frozenset({(node, place)}) if bit is None or len(bit) > _MOST_TERMS else bit
                for place, bit in enumerate(self._compute(node))
            ]

    def of(self, value: Value) -> list[Sum]:
        if isinstance(value, int):
            return [ONE if value >> place & 1 else ZERO for place in range(32)]
        if value not in self._known:
            self._known[value] = [frozenset({(value, place)}) for place in range(32)]
        return self._known[value]

    def operand_bits(self, node: Node) -> Iterator[tuple[Bit, Sum]]:
        for operand in dict.fromkeys(node.operands):
            if isinstance(operand, Node):
                yield from (((operand, place), bit) for place, bit in enumerate(self.of(operand)))

    def _compute(self, node: Node) -> list[Sum | None]:
        operands, name = [self.of(operand) for operand in node.operands], node.operation
        if name == BYTES:
            pairs = zip(operands, node.lanes, strict=False)
            bits = [bit for word, lane in pairs for bit in word[8 * lane : 8 * lane + 8]]
            fill = bits[-1] if len(node.lanes) > len(operands) else ZERO
            return [*bits, *[fill] * (32 - len(bits))]
        if node.instruction and name not in _INVERTING:
            return _in_unit(node.instruction, operands)
        a, b = operands
        if name in _INVERTING:
            name, b = _INVERTING[name], [bit ^ ONE for bit in b]
        if name == "xor" or (name == "add" and not any(x and y for x, y in zip(a, b, strict=True))):
            return [x ^ y for x, y in zip(a, b, strict=True)]
        if name == "and":
            return [_and(x, y) for x, y in zip(a, b, strict=True)]
        if name == "or":
            inverses = (_and(x ^ ONE, y ^ ONE) for x, y in zip(a, b, strict=True))
            return [None if bit is None else bit ^ ONE for bit in inverses]
        if name in ("sll", "srl", "sra") and isinstance(count := node.operands[1], int):
            padded = [*[ZERO] * 32, *a, *[a[-1] if name == "sra" else ZERO] * 32]
            return [*padded[32 + (count & 31) * (-1 if name == "sll" else 1) :][:32]]
        varying = {bit - ONE for bit in (*a, *b)} - {ZERO}
        if len(varying) <= 1 and name in OPERATIONS:  # as in -valid, or valid == 0
            low, high = (OPERATIONS[name](_at(a, case), _at(b, case)) for case in (False, True))
            only, differs = next(iter(varying), ZERO), self.of(int(low ^ high))
            return [bit ^ only if d else bit for bit, d in zip(self.of(int(low)), differs)]  # noqa: B905
        return [None, *[ZERO if name in ("slt", "sltu") else None] * 31]


def _in_unit(instruction: Instruction, operands: list[list[Sum]]) -> list[Sum | None]:
    """An affine function shows all of itself at zero and at each single bit."""
    row = instruction.operation
    if row is None or row.stateful or not row.linear:
        return [None] * 32
    probes = np.zeros((2, 65), np.uint32)
    probes[0, 1:33] = probes[1, 33:] = 1 << np.arange(32, dtype=np.uint32)
    probes[1] *= row.registers - 1
    constant, *images = row.apply(instruction.immediate, *probes)[0].tolist()
    terms = list(zip(images, (*operands[0], *operands[1]), strict=True))
    return [
        reduce(
            xor,
            (bit for image, bit in terms if (image ^ constant) >> place & 1),
            ONE if constant >> place & 1 else ZERO,
        )
        for place in range(32)
    ]


def _and(a: Sum, b: Sum) -> Sum | None:
    if ZERO in (a, b):
        return ZERO
    if ONE in (a, b) or a == b:
        return b if a == ONE else a
    return None


def _at(bits: list[Sum], case: bool) -> int:
    """The word, if the one sum in it has this value."""
    return sum(((None in bit) ^ (case and bool(bit - ONE))) << at for at, bit in enumerate(bits))
