"""What a circuit of either kind knows of the way that its kernel went."""

import numpy as np
from numpy.typing import NDArray

from leaklab.core.timeline import Timeline
from leaklab.sim.paths.guide import Decision
from leaklab.sim.paths.path_condition import Redraw, path_conditions_in


class PathTaken:
    timeline: NDArray[np.uint32]
    path_conditions: NDArray[np.uint32]
    decisions: NDArray[np.uint32]

    @property
    def path(self) -> tuple[Decision, ...]:
        """The way that it takes at each branch on randomness."""
        return tuple(Decision(*row) for row in self.decisions.tolist())

    @property
    def redraw(self) -> Redraw | None:
        return (
            Redraw(path_conditions_in(self.path_conditions)) if len(self.path_conditions) else None
        )

    def runs_like(self, other: "PathTaken") -> bool:
        """With the same instruction in each cycle."""
        return np.array_equal(self.timeline[:, 0], other.timeline[:, 0])

    @property
    def stopped_at(self) -> int | None:
        """The instruction at which timing, or an address beyond a table, depends on the inputs.

        The circuit then ends there, and only Verilator can run the kernel.
        """
        return None if Timeline(self.timeline).halted else int(self.timeline[-1, 0])
