"""Where the simulated RAM lies in the address space."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leaklab._native import STATUS_FIELDS

BANK_BYTES = 1 << 20
MOST_BANKS = (4 << STATUS_FIELDS["ram_index"][1]) // BANK_BYTES


@dataclass(frozen=True)
class Ram:
    """Aligned mebibytes, which the engines hold in one array. Nothing else is mapped."""

    banks: tuple[int, ...]
    """Their first addresses, in rising order, so that neighbours are neighbours in the array."""

    def __contains__(self, address: int) -> bool:
        return address & -BANK_BYTES in self.banks

    def offset(self, address: int) -> int:
        return self.banks.index(address & -BANK_BYTES) * BANK_BYTES + address % BANK_BYTES

    def offsets(self, *regions: range) -> NDArray[np.uint32]:
        """Of each byte of the regions."""
        found = [self.offset(region[0]) + np.arange(len(region)) for region in regions if region]
        return np.concatenate([np.zeros(0, int), *found]).astype(np.uint32)

    def addresses(self, offsets: NDArray[np.uint32]) -> NDArray[np.uint32]:
        return np.array(self.banks, np.uint32)[offsets // BANK_BYTES] + offsets % BANK_BYTES


def banks_of(*regions: range) -> set[int]:
    starts = (range(region.start & -BANK_BYTES, region.stop, BANK_BYTES) for region in regions)
    return set().union(*starts)
