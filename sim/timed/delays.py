"""How long each gate takes. Times are whole numbers, and only their ratios matter."""

import hashlib
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError, unknown_name
from leaklab.core.netlist import AND, SOURCE

KINDS = ("unit", "fanout", "random")
_ZERO = "zero"
_LONGEST_RANDOM = 4


@dataclass(frozen=True)
class Delays:
    """Flip-flops, ports and inverters take no time, and a gate rises as fast as it falls."""

    kind: str = KINDS[0]
    seed: int = 0

    @staticmethod
    def parse(text: str) -> "Delays":
        kind, colon, seed = text.partition(":")
        if kind not in KINDS:
            raise unknown_name("choice of delays", text, KINDS)
        if colon and not (kind == "random" and re.fullmatch(r"[0-9]{1,18}", seed)):
            raise InputError(
                f"Only random delays take a seed, which is a whole number: write --delays "
                f"random:7, not '{text}'."
            )
        return Delays(kind, int(seed or 0))

    def __str__(self) -> str:
        return f"{self.kind}:{self.seed}" if self.kind == "random" else self.kind

    def of(self, gates: NDArray[np.uint32], used: NDArray[np.uint32]) -> NDArray[np.uint32]:
        """For each row of a `Netlist`'s gates. Only the `used` ones load their operands."""
        kinds = gates[:, 0]
        delays = np.full(len(gates), self.kind != _ZERO, np.uint32)
        if self.kind == "fanout":
            readers = np.bincount(gates[used, 1:].ravel() // 2, minlength=len(gates))
            delays += (kinds != AND) + np.digitize(readers, [3, 9, 33]).astype(np.uint32)
        if self.kind == "random":  # a hash, unlike numpy's generators, is the same in every version
            drawn = hashlib.shake_128(str(self).encode()).digest(len(gates))
            delays += np.frombuffer(drawn, np.uint8) % _LONGEST_RANDOM
        return np.where(kinds == SOURCE, 0, delays).astype(np.uint32)


UNIT_DELAYS = Delays()
NO_DELAYS = Delays(_ZERO)
"""Each net then changes at most once in a cycle."""
