"""Writes a block anew so that no shares meet in it, for as few added cycles as it can.

What is free comes first: operands change ports, a result takes another register, or a later
instruction moves up. Only then is anything added.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from leaklab.kernels.isa import RA, Kind
from leaklab.kernels.rewrite.library.flow import (
    ARGUMENTS,
    SAVED,
    TEMPORARIES,
    members,
    reads,
    writes,
)
from leaklab.kernels.rewrite.library.program import Reason, Step
from leaklab.kernels.rewrite.repairs import forms
from leaklab.kernels.rewrite.repairs.dependences import dead_before, ready, renamings
from leaklab.kernels.rewrite.repairs.draft import Draft
from leaklab.kernels.rewrite.repairs.hazards import ON_WIRES, Found, Hazard

_MOVED = Reason("moved up, so that two shares are not used in a row")
# Those of a0 to a5 come first, since short instructions can name them.
_REGISTERS = (*reversed(ARGUMENTS[:6]), *ARGUMENTS[6:], *TEMPORARIES, *SAVED, RA)
_MOST_CANDIDATES, _MOST_RENAMINGS, _MOST_SCRATCH = 8, 4, 3

_Choice = tuple[Draft, list[Step]]
"""With the steps that then still wait."""


class Scheduler:
    def __init__(self, live_out: int, *, may_move: bool, may_rename: bool) -> None:
        self._live_out, self._may_move, self._may_rename = live_out, may_move, may_rename

    def run(self, draft: Draft, steps: Sequence[Step], but_last: int = 0) -> Draft:
        """`but_last` may leave out a transfer, which nothing moves past or renames into."""
        waiting = list(steps)
        while len(waiting) > but_last:
            after, found = draft.then(waiting[0])
            if not found:
                draft, waiting = after, waiting[1:]
                continue
            free = self._for_free(draft, waiting, found) or self._by_moving(draft, waiting, found)
            draft, waiting = free or self._at_a_cost(draft, waiting, found)
        return draft

    def _for_free(self, draft: Draft, waiting: list[Step], found: Found) -> _Choice | None:
        if not self._may_move or found.keys() - ON_WIRES - {Hazard.REGISTER}:
            return None
        if found.keys() & ON_WIRES:
            if not (other := forms.swapped(waiting[0].instruction)):
                return None
            waiting = [waiting[0].changed(other, _reason(found)), *waiting[1:]]
            after, found = draft.then(waiting[0])
            if not found:
                return after, waiting[1:]
        if found.keys() == {Hazard.REGISTER}:
            for renamed in self._renamings(waiting, found):
                after, left = draft.then(renamed[0])
                if not left:
                    return after, renamed[1:]
        return None

    def _renamings(self, waiting: list[Step], found: Found) -> Iterator[list[Step]]:
        if self._may_rename and Hazard.REGISTER in found:
            options = renamings(waiting, self._live_out, _REGISTERS, _reason(found))
            yield from islice(options, _MOST_RENAMINGS)

    def _by_moving(self, draft: Draft, waiting: list[Step], found: Found) -> _Choice | None:
        places = list(ready(waiting)) if self._may_move else []
        if found.keys() & {Hazard.READ_BUFFER, Hazard.WRITE_BUFFER}:
            kind = waiting[0].instruction.kind  # only its like replaces what is in the buffer
            places = [place for place in places if waiting[place].instruction.kind is kind]
        if found.keys() & {Hazard.MEMORY, Hazard.MULTIPLIER, Hazard.DIVIDER}:
            return None  # what clears those parts the wires too
        if Hazard.WIRES not in found and not found.keys() & {Hazard.READ_BUFFER, Hazard.WRITE_BUFFER}:
            return None
        first = None
        for place in places[:_MOST_CANDIDATES]:
            step = waiting[place].changed(waiting[place].instruction, _MOVED)
            moved = [step, *waiting[:place], *waiting[place + 1 :]]
            after, left = draft.then(step)
            choice = self._for_free(draft, moved, left) if left else (after, moved[1:])
            if choice and not choice[0].then(choice[1][0])[1].keys() & found.keys():
                return choice  # it can stand between the two
            first = first or choice
        return first

    def _at_a_cost(self, draft: Draft, waiting: list[Step], found: Found) -> _Choice:
        best: _Choice | None = None
        for form, rest in self._forms(draft, waiting, found):
            attempt = draft
            for place, step in enumerate(form):
                needs_dead = Hazard.NAMED in draft.setting.watched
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
        step, rest, core, reason = waiting[0], waiting[1:], draft.setting.core, _reason(found)
        instruction = step.instruction
        twin = forms.twin(instruction, core)
        is_stored = found.keys() & {Hazard.REGISTER, Hazard.MEMORY, Hazard.WRITE_BUFFER}
        if twin and is_stored and not (twin.kind is Kind.STORE and draft.frame.is_device(twin)):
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
        scratch = [register for register in _REGISTERS if dead >> register & 1]
        own = members(writes(instruction) & ~reads(instruction))
        options = [
            form
            for register in dict.fromkeys([*own, *scratch[:_MOST_SCRATCH]])
            for form in forms.with_scratch(instruction, register)
        ]
        for form in options or forms.with_spill(instruction, _REGISTERS):
            yield [step.changed(form[0], reason), *map(step.adding, form[1:])], rest


def _cost(draft: Draft) -> tuple[int, int, int]:
    return draft.unrepaired, draft.cycles, len(draft.steps)


def _reason(found: Found) -> Reason:
    hazard = next(hazard for hazard in Hazard if hazard in found)
    return Reason(f"prevents: {hazard}", found[hazard])
