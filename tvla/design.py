"""Chooses each trace's class and inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leaklab._random import BLOCK, derive_key, random_bytes
from leaklab._ranges import WordRange, picked, random_values

RANDOM_CLASS = 0


@dataclass(frozen=True)
class FixedVersusRandom:
    """A fair coin puts each trace in the random class or in one of the fixed ones.

    Fixed input 1 is all zeros, and the others are drawn from the seed: any one input may happen to
    leak as much as the average one. They are all compared with the same random class.
    """

    varied: Mapping[str, int]
    """The size of each input that differs between the classes."""
    held: Mapping[str, bytes] = field(default_factory=dict)
    seed: int = 0
    fixed_inputs: int = 4
    run: str = "test"
    """Runs of different names are independent, and have the same fixed inputs."""
    really_fixed: bool = True
    """If not, the classes are drawn as usual but every trace gets random inputs."""
    always_random: frozenset[str] = frozenset()
    """Varied inputs that are random in every class, as the plaintext is when the key is tested."""
    against_fixed: bool = False
    """Class 0 has one more fixed input, in place of random ones."""
    ranges: Mapping[str, WordRange] = field(default_factory=dict, repr=False)
    """Of the inputs that do not take every value. The first one stands in for zeros."""
    examples: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """Values that chance would never give. They are fixed input 1, and zeros come second."""

    @property
    def constant_classes(self) -> range:
        """Those whose traces all have the same inputs."""
        if self.always_random or not self.really_fixed:
            return range(0)
        return range(0 if self.against_fixed else 1, self.classes)

    @property
    def classes(self) -> int:
        return 1 + self.fixed_inputs

    @property
    def mask_key(self) -> bytes:
        return derive_key(self.seed, self.run, "masks")

    def repeated(self) -> "FixedVersusRandom":
        return replace(self, run=f"{self.run}, again")

    def fixed_input(self, fixed_class: int) -> dict[str, bytes]:
        varied = {name: table[fixed_class].tobytes() for name, table in self._fixed.items()}
        return {**self.held, **varied}

    def random_input(self, name: str, key: bytes, blocks: range) -> NDArray[np.uint8]:
        return random_values(key, blocks, self.varied[name], self.ranges.get(name))

    @cached_property
    def _fixed(self) -> dict[str, NDArray[np.uint8]]:
        """For each varied input, (classes, bytes). A random class's row is zero."""
        tables = {}
        for name, size in self.varied.items():
            drawn = self.random_input(name, derive_key(self.seed, "fixed", name), range(1))
            table = tables[name] = drawn[: self.classes].copy()
            within = self.ranges.get(name)
            table[:2] = np.frombuffer(picked(bytes(size), within), np.uint8)
            if self.examples.keys() & self.varied.keys():
                table[2:3] = table[0]
                if name in self.examples:
                    table[1:2] = np.frombuffer(self.examples[name], np.uint8)
            if not self.against_fixed:
                table[0] = 0
            elif not within:  # however short the input, it must differ from all zeros
                table[0] = drawn[0]
                table[0, 0] |= 1
            elif (drawn[0] != table[0]).any():
                table[0] = drawn[0]
            else:
                table[0] = np.frombuffer(within.pick(b"\xff" * size), np.uint8)
        return tables

    def draw(self, blocks: range) -> tuple[NDArray[np.uint8], dict[str, NDArray[np.uint8]]]:
        classes = self._draw_classes(blocks)
        keep_random = -((classes == RANDOM_CLASS) & (not self.against_fixed)).view(np.uint8)
        values = {
            name: np.broadcast_to(np.frombuffer(value, np.uint8), (len(classes), len(value)))
            for name, value in self.held.items()
        }
        for name in self.varied:
            value = self.random_input(name, derive_key(self.seed, self.run, "input", name), blocks)
            if self.really_fixed and name not in self.always_random:
                value = (value.T & keep_random | self._fixed[name].T.take(classes, axis=1)).T
            values[name] = value
        return classes, values

    def _draw_classes(self, blocks: range) -> NDArray[np.uint8]:
        if self.fixed_inputs == 0:
            return np.zeros(len(blocks) * BLOCK, np.uint8)
        coins = random_bytes(derive_key(self.seed, self.run, "class"), blocks, 1) & np.uint8(1)
        # A block with one fixed input is summed faster. In the first blocks the fixed inputs take
        # turns by trace instead, so that a short run has them all.
        numbers = np.arange(blocks.start, blocks.stop)
        turns = (numbers % self.fixed_inputs).astype(np.uint8)[:, None].repeat(BLOCK, axis=1)
        turns[numbers < self.fixed_inputs] = np.arange(BLOCK) % self.fixed_inputs
        return coins.ravel() * (turns.ravel() + np.uint8(1))
