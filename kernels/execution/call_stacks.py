"""The calls that are open in each cycle of one execution."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.kernels.isa.instructions import ZERO, Kind

Callers = tuple[int, ...]
"""The address of each call, from the innermost."""

_MOST_CALLERS = 64


class CallStacks:
    def __init__(self, image: Image, timeline: Timeline) -> None:
        self._image, self._pcs = image, timeline.pc
        self._numbers: dict[Callers, int] = {(): 0}
        self._of_cycles = np.zeros(len(timeline), np.intp)
        retired = np.flatnonzero(timeline.retires)
        kinds = (Kind.JUMP, Kind.JUMP_REGISTER)
        jumps = [pc for pc in timeline.executed if image.instruction(pc).kind in kinds]
        frames: list[tuple[int, int]] = []  # each call, and where it returns to
        start, number = 0, 0
        for step in np.flatnonzero(np.isin(self._pcs[retired[:-1]], jumps)).tolist():
            cycle, following = retired[step : step + 2].tolist()
            target = int(self._pcs[following])
            self._jump(frames, int(self._pcs[cycle]), target)
            # Until the target arrives, the core holds the instruction after the jump.
            arrival = cycle + 1 + int((self._pcs[cycle + 1 : following + 1] == target).argmax())
            self._of_cycles[start:arrival] = number
            callers = tuple(pc for pc, _ in reversed(frames[-_MOST_CALLERS:]) if pc in image.text)
            start, number = arrival, self._numbers.setdefault(callers, len(self._numbers))
        self._of_cycles[start:] = number
        self._stacks = list(self._numbers)

    def _jump(self, frames: list[tuple[int, int]], pc: int, target: int) -> None:
        image = self._image
        if (jump := image.instruction(pc)).rd != ZERO:
            frames.append((pc, pc + jump.size))
        elif frames and frames[-1][1] == target:
            while frames and frames[-1][1] == target:  # with the tail calls that it has made
                if image.instruction(frames.pop()[0]).rd != ZERO:
                    break
        elif frames and image.has_size(target) and (pc, frames[-1][1]) not in frames[-8:]:
            frames.append((pc, frames[-1][1]))

    def at(self, cycle: int) -> tuple[int, Callers]:
        """The instruction, and its callers."""
        return int(self._pcs[cycle]), self._stacks[self._of_cycles[cycle]]

    @cached_property
    def own_calls(self) -> NDArray[np.int64]:
        """For each cycle in code that the user did not write: the user's call. Otherwise 0."""
        if len(self._stacks) == 1:
            return np.zeros(len(self._pcs), np.int64)
        found = self._image.locate(np.unique(self._pcs).tolist())
        calls = [next((pc for pc in stack if found[pc].is_own), 0) for stack in self._stacks]
        is_own = np.isin(self._pcs, [pc for pc in found if found[pc].is_own])
        return np.where(is_own, 0, np.array(calls, np.int64)[self._of_cycles])
