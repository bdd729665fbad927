"""Orders a block and chooses its registers anew, so that few neighbours need parting.

Under glitches most neighbours in compiled code do, which is too many to mend one by one. This is a
beam search over the block's values. It adds nothing: the scheduler then parts what is left.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from leaklab.kernels.isa.instructions import ZERO, Instruction, Kind
from leaklab.kernels.rewrite.library.flow import RESERVED, live_before, members, writes
from leaklab.kernels.rewrite.library.program import Reason, Step
from leaklab.kernels.rewrite.repairs import forms
from leaklab.kernels.rewrite.repairs.dependences import REGISTERS, is_movable
from leaklab.kernels.rewrite.repairs.draft import Draft
from leaklab.kernels.rewrite.repairs.glitch_hazards import GlitchDetector
from leaklab.kernels.rewrite.repairs.reach import Meeting, Unit, Use, Wake, across, wake_of, within
from leaklab.kernels.rewrite.repairs.stretches import REACH, Operation, Stretch

_WIDTH, _MOST_STATES, _MOST_DESTINATIONS = 24, 2, 3
# In cycles. Among equals, the order as written wins, since it keeps few values alive.
_NOP, _CLEARING, _MOVE, _DISPLACED = 1.0, 2.0, 1.5, 0.004

_INTERLEAVED = Reason("order and registers chosen so that related shares are no neighbours")


def interleaved(
    start: Draft, steps: Sequence[Step], live_out: int, detector: GlitchDetector
) -> list[Step]:
    states = start.states
    draft = replace(start, states=[states[0], *states[1:][1 - _MOST_STATES :]])
    result, done = list[Step](), 0
    pairs = zip(steps, _may_move(draft, steps, live_out), strict=True)
    for is_free, group in groupby(pairs, key=lambda pair: pair[1]):
        part = [step for step, _ in group]
        done += len(part)
        if is_free and len(part) > 1:
            stretch = Stretch(draft, part, live_before(list(steps[done:]), live_out))
            part = _Search(stretch, detector).best() or part
        for step in part:
            draft = draft.skimmed(step)
        result += part
    return result


def _may_move(start: Draft, steps: Sequence[Step], live_out: int) -> Iterator[bool]:
    """What only clears, and what saves or restores a caller's register, stays where it is."""
    live = [live_out]
    for step in reversed(steps):
        live.append(live_before([step], live[-1]))
    frame = start.frame
    for step, needed in zip(steps, reversed(live[:-1]), strict=True):
        instruction, before, frame = step.instruction, frame, frame.after(step)
        has_effect = writes(instruction) & needed & ~RESERVED or instruction.kind is Kind.STORE
        is_plain = is_movable(instruction) and not (step.reasons or instruction.secure)
        yield bool(has_effect) and is_plain and frame.saved == before.saved


class _Choice(NamedTuple):
    """The operations so far."""

    cost: float
    done: int
    held: tuple[int, ...]
    """The value in each register, needed or not."""
    free: int
    wake: Wake[int]
    read_buffer: int
    write_buffer: int
    last: "tuple[_Choice, int, tuple[int, int, int]] | None"
    """The choice before, and this operation with its rd, rs1 and rs2."""


class _Search:
    def __init__(self, stretch: Stretch, detector: GlitchDetector) -> None:
        self._stretch, self._detector = stretch, detector
        self._operations, self._users = stretch.operations, stretch.users
        self._swaps = [forms.swapped(op.step.instruction) is not None for op in self._operations]
        self._met: dict[tuple[frozenset[int], bool], bool] = {}
        self._own: dict[Use[int], float] = {}
        self._parting: dict[tuple[Wake[int], Use[int]], float] = {}

    def best(self) -> list[Step] | None:
        stretch = self._stretch
        free = sum(1 << register for register in REGISTERS if not self._users[register])
        buffers = stretch.read_buffer, stretch.write_buffer
        beam = [_Choice(0, 0, tuple(range(32)), free, stretch.wake, *buffers, None)]
        for _ in self._operations:
            beam = self._advanced(beam)
        endings = [
            (choice, moves) for choice in beam if (moves := self._homecoming(choice)) is not None
        ]
        if not endings:
            return None
        choice, moves = min(endings, key=lambda pair: pair[0].cost + _MOVE * len(pair[1]))
        steps = self._steps(choice)
        return [*steps, *(steps[-1].adding(move, _INTERLEAVED) for move in moves)]

    def _advanced(self, beam: list[_Choice]) -> list[_Choice]:
        """The cheapest ways on are tried first, until no other can get into the beam."""
        options = [
            (choice.cost + _DISPLACED * passed, number, place)
            for number, choice in enumerate(beam)
            for passed, place in self._ready(choice.done)
        ]
        found: dict[object, _Choice] = {}
        bound = float("inf")
        for tried, (cost, number, place) in enumerate(sorted(options), start=1):
            if cost >= bound:
                break
            for choice in self._after(beam[number], place, cost):
                key = choice.done, choice.wake, choice.read_buffer, choice.write_buffer
                if key not in found or choice.cost < found[key].cost:
                    found[key] = choice
            if len(found) >= _WIDTH and tried % 8 == 0:
                bound = sorted(choice.cost for choice in found.values())[_WIDTH - 1]
        return sorted(found.values(), key=lambda choice: choice.cost)[:_WIDTH]

    def _ready(self, done: int) -> Iterator[tuple[int, int]]:
        """Each with the number of waiting operations that it would pass."""
        waiting, passed = ~done, 0
        first = (done + 1 & waiting).bit_length() - 1
        near = waiting >> first
        for place in range(first, min(first + REACH, len(self._operations))):
            if near >> place - first & 1:
                if not self._operations[place].follows & waiting:
                    yield passed, place
                passed += 1

    def _after(self, choice: _Choice, place: int, cost: float) -> Iterator[_Choice]:
        operation, shown = self._operations[place], self._stretch.shown
        done, held = choice.done | 1 << place, choice.held
        rs1, rs2 = held.index(operation.a), held.index(operation.b)
        dying = sum({1 << r for r in (rs1, rs2) if not self._users[held[r]] & ~done})
        free = choice.free | dying
        if operation.result and not dying and not self._leaves_room(done, place, free):
            return
        is_load, is_store = operation.unit is Unit.LOAD, operation.unit is Unit.STORE
        read_buffer = operation.on_bus if is_load else choice.read_buffer
        write_buffer = operation.on_bus if is_store else choice.write_buffer
        is_dependent = choice.last is None or choice.last[2][0] in (rs1, rs2)
        orders = [(rs1, rs2), (rs2, rs1)] if self._swaps[place] else [(rs1, rs2)]
        for first, second in orders:
            best: tuple[float, int, Use[int]] | None = None
            for extra, rd in self._destinations(operation, choice, dying):
                if best and best[0] <= extra:
                    break
                use: Use[int] = Use(
                    operation.unit,
                    False,
                    shown[held[first]],
                    shown[held[second]],
                    0 if rd in (rs1, rs2) else shown[held[rd]],
                    operation.on_bus if is_load else 0,
                    choice.read_buffer if is_load or is_store else 0,
                    choice.write_buffer if is_store else 0,
                    operation.is_narrow,
                    rd == first,
                    is_dependent,
                )
                extra += self._cost(choice.wake, use)
                if best is None or extra < best[0]:
                    best = extra, rd, use
            assert best is not None
            extra, rd, chosen = best
            yield _Choice(
                cost + extra + _DISPLACED / 2 * (first != rs1),
                done,
                (*held[:rd], operation.result, *held[rd + 1 :]),
                free & ~(1 << rd),
                wake_of(chosen),
                read_buffer,
                write_buffer,
                (choice, place, (rd, first, second)),
            )

    def _leaves_room(self, done: int, place: int, free: int) -> bool:
        """For this result, and for those of all that it passes, in their order as written."""
        room = free.bit_count() - 1
        for earlier in range((done + 1 & ~done).bit_length() - 1, place):
            if room < 0:
                break
            if not done >> earlier & 1:
                operation = self._operations[earlier]
                done |= 1 << earlier
                room += sum(not self._users[v] & ~done for v in {operation.a, operation.b})
                room -= bool(operation.result)
        return room >= 0

    def _destinations(
        self, operation: Operation, choice: _Choice, dying: int
    ) -> list[tuple[float, int]]:
        """With what each will cost in moves. An operand's or a public value's meets nothing new."""
        if not operation.result:
            return [(0, ZERO)]
        stretch, free = self._stretch, choice.free | dying
        home = stretch.homes.get(operation.result)
        if home is not None and free >> home & 1:
            return [(0, home)]
        last_use, ranked = self._users[operation.result].bit_length() - 1, []
        for register in members(free):
            is_in_the_way = stretch.taken_from.get(register, last_use) < last_use
            is_quiet = dying >> register & 1 or not stretch.shown[choice.held[register]]
            extra = _MOVE if is_in_the_way or home is not None else 0
            ranked.append(
                (extra, not is_quiet, not dying >> register & 1, choice.held[register], register)
            )
        return [(row[0], row[-1]) for row in sorted(ranked)[:_MOST_DESTINATIONS]]

    def _cost(self, wake: Wake[int], use: Use[int]) -> float:
        if use not in self._own:
            self._own[use] = _CLEARING * sum(map(self._meets, within(use)))
        if self._own[use]:
            return self._own[use] + _NOP / 2
        if (wake, use) not in self._parting:
            self._parting[wake, use] = _NOP * any(map(self._meets, across(wake, use)))
        return self._parting[wake, use]

    def _meets(self, meeting: Meeting[int]) -> bool:
        if not any(meeting.old):
            return False
        numbers = frozenset(meeting.old + meeting.new) - {0}
        key = numbers, meeting.as_words
        if key not in self._met:
            states = zip(*(self._stretch.samples[number] for number in numbers), strict=True)
            self._met[key] = any(
                self._detector.meet(values, as_words=meeting.as_words) for values in states
            )
        return self._met[key]

    def _homecoming(self, choice: _Choice) -> list[Instruction] | None:
        """The moves that take each value to where it is needed. None if no register is free."""
        homes, moves = self._stretch.homes, []
        astray = {
            home: choice.held.index(value)
            for value, home in homes.items()
            if choice.held[home] != value
        }
        while astray:
            sources = set(astray.values())
            if (home := next((home for home in astray if home not in sources), None)) is not None:
                moves.append(Instruction("or", Kind.REGISTER, home, ZERO, astray.pop(home)))
                continue
            spare = next((r for r in REGISTERS if r not in {*sources, *homes.values()}), None)
            if spare is None:
                return None
            home = next(iter(astray))
            moves.append(Instruction("or", Kind.REGISTER, spare, ZERO, astray[home]))
            astray[home] = spare
        return moves

    def _steps(self, choice: _Choice) -> list[Step]:
        steps = []
        while choice.last:
            choice, place, (rd, rs1, rs2) = choice.last
            step = self._operations[place].step
            instruction = replace(step.instruction, rd=rd, rs1=rs1, rs2=rs2)
            steps.append(step if instruction == step.instruction else step.changed(instruction))
        steps.reverse()
        if steps != [operation.step for operation in self._operations]:
            steps[0] = steps[0].changed(steps[0].instruction, _INTERLEAVED)
        return steps
