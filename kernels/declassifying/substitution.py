"""What the engines put in the place of declassified values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab._results.judged import Declassified

# Two buffers that the kernel does not know of. A manifest's names have no spaces.
VALUE = "declassified value"
"""A public input, with the bits that steer nothing."""
RECORD = "unmasked value"
"""An output, with a word for each site: what its instruction really computed."""

# As in sim/native/substitutions.h.
KEEP, SOURCES, COLUMNS = 0xFFFF_FFFF, 6, 38
WHEN_AND_WHAT = [0, 1, 2, 4]

ResultBit = tuple[int, int, int]
"""An instruction, how often it has run before, and a place in its result."""


class Site(NamedTuple):
    """One execution of an instruction whose result has declassified bits."""

    pc: int
    occurrence: int
    step: int
    bits: dict[int, tuple[int, bool]]
    """By their place in the result: the declassified bit's number, and whether it is inverted."""


@dataclass(frozen=True, eq=False)
class Substitution:
    table: NDArray[np.uint32]
    """Rows of `Substitution` in sim/native/substitutions.h, one for each site."""
    sites: list[Site]
    public_results: frozenset[tuple[int, int]]
    listing: tuple[Declassified, ...]
    from_unmasked: list[int]
    chosen: Mapping[ResultBit, int]
    """The bits that steer and were given a value. The others have that of the example."""
    outcome: Mapping[ResultBit, int]
    """All that steer."""
    record: bytes
    """In the example."""
    example: bytes
    """Its input bytes, whose path the sites are on."""
