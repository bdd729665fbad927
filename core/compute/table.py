"""The description of a compute extension, from which all that the lab does with it follows."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint32]

EDGES = (0, 0xFFFF_FFFF, 0x8000_0000, 1)

_RD, _RS1, _RS2 = (31 << lowest for lowest in (7, 15, 20))


def trial_words(random: "np.random.Generator", *shape: int) -> Words:
    """Dense, sparse, short and extreme ones. On the first alone, `a == 0` looks constant."""
    dense, first, second = random.integers(0, 1 << 32, (3, *shape))
    kinds = [dense, dense & first & second, dense >> first % 32, np.take(EDGES, first % len(EDGES))]
    return np.asarray(np.choose(random.integers(0, len(kinds), shape), kinds), np.uint32)


def rotate_right(words: Words, amount: int | Words) -> Words:
    return np.asarray(words >> (amount & 31) | words << (32 - (amount & 31) & 31), np.uint32)


def rotate_left(words: Words, amount: int | Words) -> Words:
    return rotate_right(words, 32 - (amount & 31))


@dataclass(frozen=True)
class Operation:
    """One row of an instruction table."""

    mnemonic: str
    model: Callable[..., Any] = field(repr=False)
    """Takes arrays of `rs1` and `rs2`, and the immediate. If `stateful`, it also takes each word
    of the state, and returns the result followed by their new values."""
    registers: int = 2
    """How many it reads. With one, the model gets zeros for the other."""
    immediates: int = 0
    """It takes one below this number, or none."""
    linear: bool = False
    """It is affine over GF(2), so it works on Boolean shares one by one."""
    protected: bool = False
    """It has a sec.* form, as every linear one does."""
    cycles: int = 1
    stateful: bool = False
    # The rest follows from a custom instruction's place in its table.
    word: int = 0
    """Its encoding, with zeros for the operands."""
    secure_word: int | None = None
    immediate_at: int = 25
    state_words: int = 0
    uses_multiplier: bool = False
    """A described core was seen to leave its operands in the multiplier's registers."""

    def matches(self, word: int, *, secure: bool) -> bool:
        operands = _RD | _RS1 | (_RS2 if self.registers == 2 else 0)
        if self.immediates:
            if self.immediate_in(word) >= self.immediates:
                return False
            operands |= 31 << self.immediate_at
        return word & ~operands == (self.secure_word if secure else self.word)

    def immediate_in(self, word: int) -> int:
        return word >> self.immediate_at & 31 if self.immediates else 0

    def apply(self, immediate: int, *operands: int | Words) -> list[Words]:
        """From `rs1`, `rs2` and any state, to the result and any new state."""
        arrays = np.broadcast_arrays(*(np.array(value, np.uint32, ndmin=1) for value in operands))
        a, b, *state = (array.copy() for array in arrays)
        made = self.model(a, b, immediate, *state)
        return [
            np.broadcast_to(np.asarray(value).astype(np.uint32), a.shape).copy()
            for value in (made if self.stateful else [made])
        ]

    @cached_property
    def clears_state(self) -> bool:
        operands = trial_words(np.random.default_rng(0), 2 + self.state_words, 1024)
        operands[1] *= self.registers - 1
        states = (self.apply(immediate, *operands)[1:] for immediate in range(self.immediates or 1))
        return self.stateful and not any(np.any(state) for state in states)


@dataclass(frozen=True)
class Custom:
    """A kernel's own instructions."""

    name: str
    key: str
    """A digest of its two files."""
    table: Path = field(compare=False, repr=False)
    operations: tuple[Operation, ...] = field(compare=False, repr=False)

    @property
    def is_stateful(self) -> bool:
        return any(row.stateful for row in self.operations)

    @property
    def unit(self) -> Path:
        return self.table.with_suffix(".sv")


@dataclass(frozen=True)
class Compute:
    """What `--ext` chooses."""

    name: str
    standards: tuple[str, ...]
    """As `-march` names them."""
    standard_operations: tuple[Operation, ...] = field(compare=False, repr=False)
    custom: Custom | None = None

    @property
    def operations(self) -> tuple[Operation, ...]:
        return (*self.standard_operations, *(self.custom.operations if self.custom else ()))

    def multiplying(self, mnemonics: Container[str]) -> "Compute":
        rows = (
            replace(row, uses_multiplier=row.mnemonic in mnemonics)
            for row in self.standard_operations
        )
        return replace(self, standard_operations=tuple(rows))

    @property
    def label(self) -> str:
        """It tells one custom extension from another."""
        return self.custom.name if self.custom else self.name
