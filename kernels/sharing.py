"""How a value is split into shares and joined again: for the engines, boards and the prover."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from leaklab._ranges import WordRange
from leaklab._registry import Registry

Words = NDArray[Any]
"""Unsigned words of the argument's `word_bytes`, or bits packed in any order if it has none."""

Bits = list[int]
"""One word's literals, lowest bit first. 0 is false, 1 is true, and `literal ^ 1` inverts."""


class Gates(Protocol):
    def and_(self, a: int, b: int) -> int: ...
    def xor(self, a: int, b: int) -> int: ...


@dataclass(frozen=True)
class Sharing(ABC):
    """Shares from 1 up are masks, and share 0 makes up the value. Each word is shared alone."""

    name: ClassVar[str]
    is_bitwise: ClassVar[bool] = False
    """Its words are single bits."""
    is_perfect: ClassVar[bool] = False
    """All shares but any one are independent of the value. The prover takes this on trust."""

    @property
    def masks(self) -> WordRange | None:
        """If there is one, what `draw` and `circuit` are given is uniform in it."""
        return None

    def draw(self, uniform: Words) -> Words:
        """A mask, from uniform bits that it must not overwrite."""
        return uniform

    @abstractmethod
    def split(self, value: Words, masks: Sequence[Words]) -> Words:
        """Share 0. It may overwrite `value`."""

    @abstractmethod
    def join(self, shares: Sequence[Words]) -> Words:
        """The value."""

    @abstractmethod
    def circuit(self, gates: Gates, value: Bits, uniform: Iterable[Bits]) -> list[Bits]:
        """All shares of one word: `draw` and `split` as gates."""


class Arithmetic(Sharing):
    name, is_perfect = "arithmetic", True

    def split(self, value: Words, masks: Sequence[Words]) -> Words:
        return reduce(operator.isub, masks, value)

    def join(self, shares: Sequence[Words]) -> Words:
        return reduce(operator.add, shares)

    def circuit(self, gates: Gates, value: Bits, uniform: Iterable[Bits]) -> list[Bits]:
        masks = []
        for mask in uniform:
            masks.append(mask)
            value = subtract(gates, value, mask)
        return [value, *masks]


class Boolean(Arithmetic):
    """On words of one bit, adding and subtracting are XOR."""

    name, is_bitwise = "boolean", True

    def split(self, value: Words, masks: Sequence[Words]) -> Words:
        return reduce(operator.ixor, masks, value)

    def join(self, shares: Sequence[Words]) -> Words:
        return reduce(operator.xor, shares)


@dataclass(frozen=True)
class Modular(Sharing):
    """Arithmetic shares under a modulus other than the word's own."""

    residues: WordRange
    is_signed: bool = False
    """Its shares are centred on zero, in two's complement."""
    name, is_perfect = "arithmetic", True

    @property
    def masks(self) -> WordRange:
        return self.residues

    def draw(self, uniform: Words) -> Words:
        if not self.is_signed:
            return uniform
        modulus = uniform.dtype.type(self.residues.modulus)
        return np.where(uniform > modulus // 2, uniform - modulus, uniform)

    def split(self, value: Words, masks: Sequence[Words]) -> Words:
        return self.draw(self._less(value, map(self._reduced, masks)))

    def join(self, shares: Sequence[Words]) -> Words:
        """Shares need not be reduced."""
        modulus = shares[0].dtype.type(self.residues.modulus)
        first, *others = map(self._reduced, shares)
        return self._less(first, (np.asarray(modulus - share) for share in others))

    def _less(self, value: Words, others: Iterable[Words]) -> Words:
        modulus = value.dtype.type(self.residues.modulus)
        for other in others:
            value = value - other + (value < other) * modulus
        return value

    def _reduced(self, share: Words) -> Words:
        modulus = share.dtype.type(self.residues.modulus)
        reduced: Words = share % modulus
        if self.is_signed:
            is_negative = share.view(f"<i{share.itemsize}") < 0
            reduced = np.where(is_negative, modulus - 1 - ~share % modulus, reduced)
        return reduced

    def circuit(self, gates: Gates, value: Bits, uniform: Iterable[Bits]) -> list[Bits]:
        masks, width = list(uniform), self.residues.number_bits
        rest, negated = value[:width], bits_of(-self.residues.modulus, width)
        for mask in masks:
            *rest, borrow = subtract(gates, [*rest, 0], [*mask[:width], 0])
            rest = subtract(gates, rest, [borrow if bit else 0 for bit in negated])
        shares = [rest + [0] * (len(value) - width), *masks]
        return [self._centred(gates, share) for share in shares] if self.is_signed else shares

    def _centred(self, gates: Gates, share: Bits) -> Bits:
        modulus, width = self.residues.modulus, self.residues.number_bits
        low = share[:width]
        is_high = subtract(gates, bits_of(modulus // 2, width + 1), [*low, 0])[-1]
        low = subtract(gates, low, [is_high if bit else 0 for bit in bits_of(modulus, width)])
        return low + [is_high] * (len(share) - width)


def bits_of(number: int, width: int) -> Bits:
    return [number >> bit & 1 for bit in range(width)]


def subtract(gates: Gates, minuend: Bits, subtrahend: Bits) -> Bits:
    difference, borrow = [], 0
    for a, b in zip(minuend, subtrahend, strict=True):
        rest = gates.xor(a, borrow) if borrow else a
        difference.append(gates.xor(rest, b))
        if len(difference) < len(minuend):
            # The majority of not a, b and the borrow.
            borrow = gates.xor(borrow, gates.and_(rest ^ 1, gates.xor(borrow, b)))
    return difference


BOOLEAN, ARITHMETIC = Boolean(), Arithmetic()
SHARINGS = Registry[Sharing]("sharing", BOOLEAN, ARITHMETIC)
