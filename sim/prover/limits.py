"""The time, work and memory that a proof may take."""

import math
import time

GIGABYTE = 1 << 30
OUT_OF_WORK = "The prover has spent the work that a check allows it. `prove` goes further."


class LimitError(Exception):
    """What is decided so far stands, and the rest stays undecided."""


def reason_for(error: LimitError | MemoryError) -> str:
    if isinstance(error, LimitError):
        return str(error)
    return "The machine ran out of memory. Prove a smaller kernel."


class Limits:
    """Without a limit of time, a proof ends at the same place on every machine.

    Only counting and pairs are booked as work, in about the cost of a node of a decision diagram.
    All else takes a bounded time for each gate and probe.
    """

    def __init__(self, seconds: float, gigabytes: float, work: float = math.inf) -> None:
        self._seconds, self._gigabytes, self._work = seconds, gigabytes, work
        self._deadline = time.monotonic() + seconds
        self._held: dict[object, int] = {}

    @property
    def has_work_left(self) -> bool:
        return self._work > 0

    def can_afford(self, work: int) -> bool:
        return self._work >= work

    def begin(self, more_work: int) -> None:
        """For a new circuit, which takes the last one's place in memory."""
        self._work += more_work
        self._held.clear()

    def spend(self, work: int) -> None:
        self._work -= work

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise LimitError(
                f"The time limit of {self._seconds:g} s was reached. Give `prove` a higher "
                "--time-limit, or fewer --cycles."
            )

    def hold(self, owner: object, size: int) -> None:
        """Books memory before it is taken, in place of what that owner held before."""
        self._held[owner] = size
        if (total := sum(self._held.values())) > self._gigabytes * GIGABYTE:
            needed = float(f"{total / GIGABYTE:.2g}")
            raise LimitError(
                f"The proof needs at least {needed:g} GB, and the limit is "
                f"{self._gigabytes:g}. Give `prove` a higher --memory-limit, or a smaller kernel."
            )
