"""What the SoC did in each cycle of one execution."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leaklab._native import STATUS_FIELDS
from leaklab.core.configs import BASE
from leaklab.core.ram import Ram


@dataclass(frozen=True)
class Timeline:
    rows: NDArray[np.uint32]
    """(cycles, 2): the `pc_o` and `status_o` ports of the simulation's top level."""
    ram: Ram = BASE.ram

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def pc(self) -> NDArray[np.uint32]:
        """The instruction on the retire port."""
        return self.rows[:, 0]

    @property
    def word_offset(self) -> NDArray[np.uint32]:
        """In the RAM's array."""
        return np.uint32(4) * self._field("ram_index")

    @property
    def word_address(self) -> NDArray[np.uint32]:
        return self.ram.addresses(self.word_offset)

    @property
    def byte_enables(self) -> NDArray[np.uint32]:
        return self._field("byte_enables")

    @property
    def reads(self) -> NDArray[np.bool_]:
        return self._flag("reads")

    @property
    def writes(self) -> NDArray[np.bool_]:
        return self._flag("writes")

    @property
    def retires(self) -> NDArray[np.bool_]:
        return self._flag("retires")

    @property
    def trigger(self) -> NDArray[np.bool_]:
        return self._flag("trigger")

    @property
    def executed(self) -> set[int]:
        return set(self.pc[self.retires].tolist())

    @property
    def returned(self) -> bool:
        """The harness halted with the trigger low. Its trap handler leaves the trigger high."""
        return self.halted and not self[-1:].trigger[0]

    @property
    def halted(self) -> bool:
        return bool(self[-1:]._flag("halted")[0])

    def triggered(self) -> "Timeline":
        """The cycles with the trigger high."""
        return self[self.trigger]

    def __getitem__(self, cycles: slice | NDArray[np.bool_]) -> "Timeline":
        return Timeline(self.rows[cycles], self.ram)

    def _field(self, name: str) -> NDArray[np.uint32]:
        lowest, bits = STATUS_FIELDS[name]
        return self.rows[:, 1] >> np.uint32(lowest) & np.uint32((1 << bits) - 1)

    def _flag(self, name: str) -> NDArray[np.bool_]:
        return self._field(name).astype(np.bool_)


def ranges_of(cycles: NDArray[np.intp]) -> tuple[tuple[int, int], ...]:
    runs = np.split(cycles, np.flatnonzero(np.diff(cycles) != 1) + 1)
    return tuple((int(run[0]), int(run[-1]) + 1) for run in runs)
