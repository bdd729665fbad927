"""What the SoC did in each cycle of one execution."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leaklab.core.configs import RAM_BASE


@dataclass(frozen=True)
class Timeline:
    rows: NDArray[np.uint32]
    """(cycles, 2): the `pc_o` and `status_o` ports of the simulation's top level."""
    ram_base: int = RAM_BASE

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def pc(self) -> NDArray[np.uint32]:
        """The instruction in the decode and execute stage."""
        return self.rows[:, 0]

    @property
    def word_address(self) -> NDArray[np.uint32]:
        return np.uint32(self.ram_base) + np.uint32(4) * self._field(0, 18)

    @property
    def byte_enables(self) -> NDArray[np.uint32]:
        return self._field(18, 4)

    @property
    def reads(self) -> NDArray[np.bool_]:
        return self._flag(22)

    @property
    def writes(self) -> NDArray[np.bool_]:
        return self._flag(23)

    @property
    def retires(self) -> NDArray[np.bool_]:
        return self._flag(24)

    @property
    def trigger(self) -> NDArray[np.bool_]:
        return self._flag(25)

    @property
    def executed(self) -> set[int]:
        return set(self.pc[self.retires].tolist())

    @property
    def returned(self) -> bool:
        """The harness halted with the trigger low. Its trap handler leaves the trigger high."""
        return self.halted and not self[-1:].trigger[0]

    @property
    def halted(self) -> bool:
        return bool(self[-1:]._flag(26)[0])

    def window(self) -> "Timeline":
        """The cycles with the trigger high."""
        return self[self.trigger]

    def __getitem__(self, cycles: slice | NDArray[np.bool_]) -> "Timeline":
        return Timeline(self.rows[cycles], self.ram_base)

    def _field(self, lowest: int, bits: int) -> NDArray[np.uint32]:
        return self.rows[:, 1] >> np.uint32(lowest) & np.uint32((1 << bits) - 1)

    def _flag(self, bit: int) -> NDArray[np.bool_]:
        return self._field(bit, 1).astype(np.bool_)


def ranges_of(cycles: NDArray[np.intp]) -> tuple[tuple[int, int], ...]:
    runs = np.split(cycles, np.flatnonzero(np.diff(cycles) != 1) + 1)
    return tuple((int(run[0]), int(run[-1]) + 1) for run in runs)
