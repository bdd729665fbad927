"""Writes a block anew so that no shares meet in it, for as few added cycles as it can.

What is free comes first: operands change ports, a result takes another register, or a later
instruction moves up. Only then is anything added.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from leaklab.kernels.isa.instructions import Kind
from leaklab.kernels.rewrite.library.flow import (
    members,
    reads,
    writes,
)
from leaklab.kernels.rewrite.library.program import NOP, TRANSFERS, Reason, Step
from leaklab.kernels.rewrite.protections.twins import twin_of
from leaklab.kernels.rewrite.repairs import forms
from leaklab.kernels.rewrite.repairs.dependences import (
    REGISTERS,
    dead_before,
    is_movable,
    ready,
    renamings,
)
from leaklab.kernels.rewrite.repairs.draft import Draft
from leaklab.kernels.rewrite.repairs.hazards import ON_WIRES, Found, Hazard

_MOVED = Reason("moved up, so that two shares are not used in a row")
_MOST_CANDIDATES, _MOST_RENAMINGS, _MOST_SCRATCH = 8, 4, 3
_MOST_UNDONE, _MOST_ORDERS, _MOST_TRIES, _REACH = 7, 12, 500, 24
_MOVING_HELPS = ON_WIRES | {Hazard.READ_BUFFER, Hazard.WRITE_BUFFER, Hazard.REGISTER}

_Choice = tuple[Draft, list[Step]]
"""With the steps that then still wait."""


class Scheduler:
    def __init__(self, live_out: int, *, may_move: bool, may_rename: bool) -> None:
        self._live_out, self._may_move, self._may_rename = live_out, may_move, may_rename
        self._tries = 0

    def run(self, draft: Draft, steps: Sequence[Step], but_last: int = 0) -> Draft:
        """`but_last` may leave out a transfer, which nothing moves past or renames into."""
        waiting, recent = list(steps), list[_Choice]()
        while len(waiting) > but_last:
            if self._may_move and _is_needless_nop(draft, waiting):
                waiting = waiting[1:]
                continue
            after, found = draft.then(waiting[0])
            recent = [*recent[-_MOST_UNDONE:], (draft, waiting)]
            if not found:
                draft, waiting = after, waiting[1:]
                continue
            choice = self._as_it_stands(draft, waiting, found)
            if choice is None:
                choice = self._search(recent, found) or self._at_a_cost(draft, waiting, found)
                recent = []
            draft, waiting = choice
        return draft

    def _as_it_stands(self, draft: Draft, waiting: list[Step], found: Found) -> _Choice | None:
        """The first step, with its operands swapped or its result in another register."""
        if not self._may_move or found.keys() - ON_WIRES - {Hazard.REGISTER}:
            return None
        if found.keys() & ON_WIRES:
            if not (other := forms.swapped(waiting[0].instruction)):
                return None
            waiting = [waiting[0].changed(other, _reason(found)), *waiting[1:]]
            after, found = draft.then(waiting[0], only_if_clean=True)
            if not found:
                return after, waiting[1:]
        if found.keys() == {Hazard.REGISTER}:
            for renamed in self._renamings(waiting, found):
                after, left = draft.then(renamed[0], only_if_clean=True)
                if not left:
                    return after, renamed[1:]
        return None

    def _search(self, recent: list[_Choice], found: Found) -> _Choice | None:
        """Another order that gets past the first step that waits, undoing as little as it can."""
        stuck = recent[-1][1][0]
        if not self._may_move or found.keys() - _MOVING_HELPS or not is_movable(stuck.instruction):
            return None
        if Hazard.WIRES not in found and not found.keys() & {
            Hazard.READ_BUFFER,
            Hazard.WRITE_BUFFER,
        }:
            return None
        for undone in (0, 2, _MOST_UNDONE):
            draft, waiting = recent[max(0, len(recent) - 1 - undone)]
            self._tries = _MOST_TRIES
            # Breadth first, so that few of the later steps are spent.
            level, seen = [(draft, waiting)], set[tuple[int, ...]]()
            while level and self._tries > 0:
                following = []
                for choice in (c for old in level for c in self._free_steps(*old, stuck.origin)):
                    near = tuple(step.origin for step in choice[1][:_REACH])
                    if stuck.origin not in near:
                        return choice
                    if (key := (choice[0].steps[-1].origin, *near)) not in seen:
                        seen.add(key)
                        following.append(choice)
                level = following[:_MOST_ORDERS]
            if undone >= len(recent) - 1:
                break
        return None

    def _free_steps(self, draft: Draft, waiting: list[Step], wanted: int) -> Iterator[_Choice]:
        if waiting[0].instruction.kind in TRANSFERS:  # what was added for a call has its origin
            return
        places = [0, *islice(ready(waiting), _MOST_CANDIDATES)]
        for place in sorted(places, key=lambda place: waiting[place].origin != wanted):
            self._tries -= 1
            step = (
                waiting[place].changed(waiting[place].instruction, _MOVED) if place else waiting[0]
            )
            moved = [step, *waiting[:place], *waiting[place + 1 :]]
            after, found = draft.then(step, only_if_clean=True)
            if choice := self._as_it_stands(draft, moved, found) if found else (after, moved[1:]):
                yield choice

    def _renamings(self, waiting: list[Step], found: Found) -> Iterator[list[Step]]:
        if self._may_rename and Hazard.REGISTER in found:
            options = renamings(waiting, self._live_out, REGISTERS, _reason(found))
            yield from islice(options, _MOST_RENAMINGS)

    def _at_a_cost(self, draft: Draft, waiting: list[Step], found: Found) -> _Choice:
        if found.keys() == {Hazard.WIRES} and (early := _early_scrub(draft, waiting)):
            return early, waiting
        best: _Choice | None = None
        for form, rest in self._forms(draft, waiting, found):
            attempt = draft
            for place, step in enumerate(form):
                needs_dead = Hazard.NAMED in draft.setting.detector.watched
                dead = dead_before([*form[place:], *rest], self._live_out) if needs_dead else 0
                attempt = attempt.protected(step, dead)
            if best is None or _cost(attempt) < _cost(best[0]):
                best = attempt, rest
            # Nothing that is added takes less than a cycle.
            is_cheapest = best[0].cycles <= draft.then(waiting[0])[0].cycles + 1
            if best[0].unrepaired == draft.unrepaired and is_cheapest:
                break
        assert best is not None
        return best

    def _forms(
        self, draft: Draft, waiting: list[Step], found: Found
    ) -> Iterator[tuple[list[Step], list[Step]]]:
        step, rest, core, reason = (
            waiting[0],
            waiting[1:],
            draft.setting.detector.core,
            _reason(found),
        )
        instruction = step.instruction
        twin = twin_of(instruction, core)
        is_stored = found.keys() & {Hazard.REGISTER, Hazard.MEMORY, Hazard.WRITE_BUFFER}
        if twin and is_stored and not (twin.kind is Kind.STORE and draft.frame.is_observed(step)):
            yield [step.changed(twin, reason)], rest
        yield [step], rest
        if not found.keys() & {Hazard.REGISTER, Hazard.NAMED, Hazard.OPERANDS}:
            return
        plain = forms.ordinary(instruction, core)
        for other in filter(None, (forms.swapped(instruction), plain)):
            yield [step.changed(other, reason)], rest
        for renamed in islice(self._renamings(waiting, found), 1):
            yield renamed[:1], renamed[1:]
        instruction = plain or instruction
        dead = dead_before(waiting, self._live_out)
        scratch = [register for register in REGISTERS if dead >> register & 1]
        own = members(writes(instruction) & ~reads(instruction))
        options = [
            form
            for register in dict.fromkeys([*own, *scratch[:_MOST_SCRATCH]])
            for form in forms.with_scratch(instruction, register)
        ]
        for form in options or forms.with_spill(instruction, REGISTERS):
            yield [step.changed(form[0], reason), *map(step.adding, form[1:])], rest


def _is_needless_nop(draft: Draft, waiting: list[Step]) -> bool:
    """One from an earlier pass, between instructions that have other values by now."""
    is_ours = waiting[0].instruction == NOP and waiting[0].reasons and draft.steps
    return bool(is_ours) and len(waiting) > 1 and not draft.then(waiting[1], only_if_clean=True)[1]


def _early_scrub(draft: Draft, waiting: list[Step]) -> Draft | None:
    """A buffer that is to be cleared soon is cleared now, which spares the nop."""
    ahead, buffers = draft, {Kind.LOAD: Hazard.READ_BUFFER, Kind.STORE: Hazard.WRITE_BUFFER}
    for step in takewhile(lambda step: is_movable(step.instruction), waiting[:_REACH]):
        ahead, found = ahead.then(step)
        buffer = buffers.pop(step.instruction.kind, None)
        if (
            buffer in found
            and Hazard.MEMORY not in found
            and len(scrub := draft.clearing(buffer)) == 1
        ):
            early = draft.scrubbed(scrub, waiting[0], _reason({buffer: found[buffer]}))
            return None if early.then(waiting[0])[1] else early
        if not buffers:
            break
    return None


def _cost(draft: Draft) -> tuple[int, int, int]:
    return draft.unrepaired, draft.cycles, len(draft.steps)


def _reason(found: Found) -> Reason:
    hazard = next(hazard for hazard in Hazard if hazard in found)
    return Reason(f"prevents: {hazard}", found[hazard])
