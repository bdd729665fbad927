"""Decides, leak by leak, the least that `harden` can change."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from leaklab._results.diagnostics import Leak
from leaklab.core.configs import Core
from leaklab.core.signals import Group, Probe, Writer
from leaklab.kernels.image import Image
from leaklab.kernels.profile import Profile
from leaklab.kernels.rewrite.lifter import LiftedKernel
from leaklab.kernels.rewrite.protections import Protections, maskable, sensitive_addresses
from leaklab.kernels.rewrite.rewriter import Rewriter
from leaklab.kernels.rewrite.scheduler import Pair, Schedule
from leaklab.kernels.rewrite.seeds import plan_seeds
from leaklab.reports.diagnostics import what_leaks

# Each new order has new neighbours that may leak. After so many, only nops are added.
_REORDERINGS = 40
_OFTEN = 8

_Step = tuple[set[Any], int | Pair]
"""One of the sets of repairs, and what to add to it."""


class Repairs:
    def __init__(self, lifted: LiftedKernel, profile: Profile, core: Core) -> None:
        self._lifted, self._profile, self._core = lifted, profile, core
        self.protections = Protections(
            sensitive_addresses=sensitive_addresses(lifted.instructions, profile),
            repeated={pc for pc, times in profile.executed.items() if times >= _OFTEN},
        )
        self._reasons: dict[int, dict[int | str, str]] = defaultdict(dict)
        self._to_mask: set[int] = set()
        self._schedule, self._reorderings = Schedule(lifted), 0
        self._bad: set[Pair] = set()
        self._good: set[Pair] = set()
        self._after_jumps: set[int] = set()

    def answer(self, leaks: Sequence[Leak], image: Image, probes: Sequence[Probe]) -> bool:
        """Adds repairs for the leaks of the image last built. False if none is left to try.

        The code must change: tested again as it is, a weak leak could pass on another seed.
        """
        before = self._code()
        while self._add_repairs(leaks, image, probes):
            if self._code() != before:
                return True
        return False

    def protect_blindly(self, pcs: set[int], probes: Sequence[Probe], reason: str) -> None:
        """Every repair at once, for instructions whose leaks a test cannot show."""
        wanted, code = self.protections, self._lifted.instructions
        pcs = pcs & code.keys() & self._profile.sensitive
        wanted.registers |= pcs
        wanted.accesses |= pcs
        if any(probe.writer is Writer.EVERY_CYCLE for probe in probes):
            wanted.spaced |= pcs
            wanted.separated |= pcs
            self._after_jumps |= pcs
        for pc in pcs:
            self._reasons[pc][reason] = reason

    def reasons(self) -> dict[int, list[str]]:
        """Why each changed instruction is changed."""
        reasons = {pc: list(found.values()) for pc, found in self._reasons.items()}
        for pc in self._schedule.hoisted():
            reasons.setdefault(pc, []).append("moved up, so that two shares are not used in a row")
        for pc, seed in self.protections.seeds.items():
            reasons.setdefault(pc, [f"this data is kept masked with seed {seed}"])
        return reasons

    def _code(self) -> str:
        return Rewriter(self._lifted, self.protections, self._core).assembly(lambda _: [])

    def _add_repairs(self, leaks: Sequence[Leak], image: Image, probes: Sequence[Probe]) -> bool:
        writers = {probe.name: probe.writer for probe in probes}
        neighbours = self._schedule.neighbours()
        # One round takes one step for each instruction, however many signals leak there.
        steps: list[_Step] = []
        for leak in leaks:
            pc = image.as_written(leak.pc)
            earlier = image.as_written(leak.earlier.pc) if leak.earlier else -1
            if pc not in self._lifted.instructions:
                continue
            writer = writers.get(leak.signal, Writer.OTHER)
            if writer is Writer.EVERY_CYCLE:
                steps.append(self._keep_apart(earlier, pc, neighbours))
            else:
                steps += self._clear(leak, writer, pc, earlier)
            met = f" with the value from {leak.earlier.source}" if leak.earlier else ""
            # Two instructions' operands meet on several wires at once, and one name will do.
            subject = earlier if writer is Writer.EVERY_CYCLE else leak.signal
            self._reasons[pc].setdefault(subject, f"prevents: {what_leaks(leak)}{met}")

        wanted = self.protections
        within_one = [(wanted.ordinary, pc) for chosen, pc in steps if chosen is wanted.spaced]
        progress = _take(steps) or _take(within_one)
        self._plan(neighbours)
        return progress

    def _clear(self, leak: Leak, writer: Writer, pc: int, earlier: int) -> list[_Step]:
        if leak.group == Group.REGISTERS.value:
            return [(self.protections.registers, pc)]
        if writer is Writer.PRODUCT:
            return [(self.protections.products, pc)]
        if writer is Writer.ACCESS:
            return [(self.protections.addresses, pc)]
        # Masking costs no cycle, so it is tried before a flush. On a path that the profile has not
        # seen, an ordinary load could read the masked data.
        one_path = self._profile.same_accesses and not self._profile.steered
        if self._core.has_seeds and one_path and pc not in self._to_mask:
            return [(self._to_mask, pc), (self._to_mask, earlier)]
        return [(self.protections.accesses, pc)]

    def _keep_apart(self, first: int, second: int, neighbours: set[Pair]) -> _Step:
        if first == second:
            return self.protections.spaced, second
        if (first, second) in neighbours:
            return self._bad, (first, second)
        return self._after_jumps, second

    def _plan(self, tested: set[Pair]) -> None:
        code, wanted = self._lifted.instructions, self.protections
        if self._to_mask:
            layout = self._lifted.image.layout
            wanted.seeds = plan_seeds(self._profile, layout, maskable(code), self._to_mask).seeds

        self._good |= {pair for pair in tested if pair[1] not in wanted.separated}
        self._good -= self._bad
        if self._bad and self._reorderings < _REORDERINGS:
            self._reorderings += 1
            self._schedule.avoid(self._bad, self._good)
            wanted.order = self._schedule.order()
        still_adjacent = self._schedule.neighbours() & self._bad
        wanted.separated = self._after_jumps | {second for _, second in still_adjacent}


def _take(steps: Sequence[_Step]) -> bool:
    """Whether any of them is new."""
    new = [(chosen, member) for chosen, member in steps if member not in chosen]
    for chosen, member in new:
        chosen.add(member)
    return bool(new)
