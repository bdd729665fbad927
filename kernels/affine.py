"""Maps between strings of bytes that are affine over GF(2), found by probing a function."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leaklab._random import BLOCK, from_planes, to_planes
from leaklab._ranges import Rows

_MOST_BITS = 1 << 16
_QUICK_TRIALS = 4


@dataclass(frozen=True, eq=False)
class AffineMap:
    terms: list[list[int]]
    """For each output bit, the input bits that it is the XOR of."""
    constant: list[int]

    def of_planes(self, planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
        result = np.empty((len(planes), len(self.terms), planes.shape[2]), np.uint8)
        result[:] = 0xFF * np.array(self.constant, np.uint8)[:, None]
        for outputs, inputs in self._layers:
            result[:, outputs] ^= planes[:, inputs]
        return result

    def of_rows(self, rows: Rows) -> Rows:
        padded = np.pad(rows, ((0, -len(rows) % BLOCK), (0, 0)))
        return from_planes(self.of_planes(to_planes(padded)))[: len(rows)]

    def hides(self, outputs: Iterable[int], secret_bits: int) -> bool:
        """Whether these bits are independent of the first inputs, if the others are uniform."""
        basis: dict[int, int] = {}
        for output in outputs:
            row = sum(1 << term for term in self.terms[output])
            while row.bit_length() in basis:
                row ^= basis[row.bit_length()]
            if row.bit_length() > secret_bits:
                basis[row.bit_length()] = row
            elif row:
                return False
        return True

    @cached_property
    def _layers(self) -> list[NDArray[np.intp]]:
        """Each has at most one term of an output."""
        layers: list[list[tuple[int, int]]] = [[] for _ in max(self.terms, key=len, default=[])]
        for output, terms in enumerate(self.terms):
            for layer, term in zip(layers, terms, strict=False):
                layer.append((output, term))
        return [np.array(layer, np.intp).T for layer in layers]


def find_affine(
    function: Callable[[bytes], bytes], bits: Sequence[int], trials: Rows
) -> AffineMap | None:
    """The map of these input `bits`, if it agrees with the function on all `trials`."""
    size = trials.shape[1]

    def at(number: int) -> int:
        return int.from_bytes(function(number.to_bytes(size, "little")), "little")

    if len(bits) > _MOST_BITS:
        return None
    zero = function(bytes(size))
    constant = int.from_bytes(zero, "little")
    some = [int.from_bytes(row.tobytes(), "little") for row in trials[-_QUICK_TRIALS:]]
    halves = sum(1 << bit for bit in bits[::2])
    if any(at(row) != at(row & halves) ^ at(row & ~halves) ^ constant for row in some):
        return None

    terms: list[list[int]] = [[] for _ in range(8 * len(zero))]
    for bit in bits:
        column = at(1 << bit) ^ constant
        while column:
            terms[column.bit_length() - 1].append(bit)
            column ^= 1 << column.bit_length() - 1
    found = AffineMap(terms, [constant >> bit & 1 for bit in range(len(terms))])
    pairs = zip(trials, found.of_rows(trials), strict=True)
    return found if all(function(row.tobytes()) == ours.tobytes() for row, ours in pairs) else None
