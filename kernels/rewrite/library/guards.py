"""Puts each function that a firmware can call behind a guard, which takes its name.

Whatever the caller left in registers, buffers and the stack may be a share. The guard clears all
that the function could meet, and afterwards all that the function left. Immediates are multiples
of 32 where they can be, since their low bits name a register that read port B then reads.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from leaklab.kernels.isa.fence import EVERYTHING
from leaklab.kernels.isa.instructions import RA, SP, ZERO, Instruction, Kind, fence
from leaklab.kernels.rewrite.library import objects
from leaklab.kernels.rewrite.library.flow import (
    ARGUMENTS,
    EVERY_REGISTER,
    SAVED,
    TEMPORARIES,
    Flow,
    is_return,
    live_before,
    members,
    set_of,
    writes,
)
from leaklab.kernels.rewrite.library.frames import Frames
from leaklab.kernels.rewrite.library.program import (
    Block,
    Definition,
    Library,
    Reason,
    Step,
    add_immediate,
    clear,
    load,
    move,
    store,
)
from leaklab.kernels.rewrite.library.scrubs import (
    BUFFERS,
    CLEAR_DIVIDER,
    CLEAR_MULTIPLIER,
    DIVISIONS,
    QUIET_STEP,
    clear_misaligned_load,
    read_ports,
)

SET_SEEDS = "leaklab_set_seeds"
"""The firmware's function that puts fresh randomness in the seed CSRs."""

_T0, _T1 = TEMPORARIES[:2]
_MOST_UNROLLED_WORDS = 128
_MOST_STACK_ARGUMENTS = 256
_RETURN = Instruction("jalr", Kind.JUMP_REGISTER, ZERO, RA)


@dataclass(frozen=True)
class Observed:
    """What only running the code can tell."""

    stack_bytes: int = 0
    misaligned_loads: bool = False
    needs_seeds: bool = False
    shows_units: bool = False
    """What a caller left in the multiplier or the divider is in reach of any code."""
    shows_misaligned_load: bool = False
    """So is what its last misaligned load left."""
    has_separate_units: bool = False
    """A division may leave the multiplier as it is."""
    has_fence: bool = False
    may_use_any_register: bool = False
    """Repairs are still to come, and the final guard will clear whichever they take."""


@dataclass
class Guarded:
    library: Library
    guards: set[Block]
    unguarded: list[str]
    """Exported functions that no frame can be put around."""
    unbounded: list[str]
    """Those whose stack is wiped only as deep as it was seen to go."""


def with_guards(library: Library, flow: Flow, observed: Observed) -> Guarded:
    """The new library shares its blocks with the old one."""
    sections = {old: replace(old, items=list(old.items)) for old in library.sections}
    new = replace(library, sections=list(sections.values()), definitions=list(library.definitions))
    result, frames = Guarded(new, set(), [], []), Frames(flow)
    for number, (entry, names) in enumerate(_callable_from_outside(library, flow)):
        arguments = frames.stack_arguments(entry)
        if not _is_called(flow, entry) or all(s.name in library.markers for s in names):
            continue
        if arguments is None or arguments > _MOST_STACK_ARGUMENTS:
            result.unguarded.append(names[0].name)
            continue
        used = frames.used_words(entry)
        if used is None:
            result.unbounded.append(names[0].name)
            used = set(range(-observed.stack_bytes & ~3, 0, 4))
        guard = _Guard(flow, entry, f".Lguard{number}", arguments, used, observed)
        home = library.section_of(entry)
        guard.blocks[0].alignment = max(4, home.alignment)  # no function in it asks for more
        sections[home].items += guard.blocks
        result.guards |= set(guard.blocks)
        new.definitions = [symbol for symbol in new.definitions if symbol not in names]
        new.definitions += _renamed(names, guard.blocks, {s.name for s in new.definitions})
    return result


def _callable_from_outside(
    library: Library, flow: Flow
) -> Iterator[tuple[Block, list[Definition]]]:
    """With its names. A static function in assembly may have a calling convention of its own."""
    for entry in flow.entries:
        symbols = [s for s in library.definitions if flow.at.get(s.label) is entry]
        if entry in flow.exported:
            yield entry, [symbol for symbol in symbols if symbol.binding]
        elif entry in flow.address_taken and flow.signature(entry):
            yield entry, [symbol for symbol in symbols if symbol.type == objects.FUNCTION]


def _is_called(flow: Flow, entry: Block) -> bool:
    """Start-up code has no stack yet, and the handler of a trap must keep every register."""
    blocks = flow.bodies[entry]
    if any(step.instruction.mnemonic == "mret" for block in blocks for step in block.steps):
        return False
    leaves = (flow.leaves(block) or flow.jumps_anywhere(block) for block in blocks)
    return any(leaves) or any(block.transfer and is_return(block.transfer) for block in blocks)


def _renamed(names: list[Definition], guard: list[Block], taken: set[str]) -> Iterator[Definition]:
    first = names[0]
    body = f"{first.name}.body"
    while body in taken:  # the sources have been hardened before
        body += "_"
    yield Definition(body, first.label, objects.LOCAL, objects.FUNCTION, 0, first.end)
    start, end = guard[0].labels[0], guard[-1].labels[0]
    for symbol in names:
        yield replace(symbol, label=start, end=end, type=objects.FUNCTION)


class _Guard:
    def __init__(
        self,
        flow: Flow,
        entry: Block,
        label: str,
        arguments: int,
        used: set[int],
        observed: Observed,
    ) -> None:
        closure = flow.closure(entry)
        self._origin = next((step.origin for block in closure for step in block.steps), 0)
        self._label, self._used, self._observed = label, used, observed
        self._code = [step.instruction for block in closure for step in block.steps]
        written = named = 0
        for instruction in self._code:
            written |= writes(instruction)
            named |= set_of(port for port in read_ports(instruction) if port is not None)
        is_masked = (i.secure and i.kind in (Kind.LOAD, Kind.STORE) for i in self._code)
        self._sets_seeds = observed.needs_seeds and any(is_masked)
        if self._sets_seeds or any(map(flow.leaves, closure)):
            written |= set_of((*ARGUMENTS, *TEMPORARIES))
            named = EVERY_REGISTER
        saved = members((written | named) & set_of(SAVED))
        self._zero = _rounded(4 * arguments)
        self._slots = {name: self._zero + 8 + 4 * place for place, name in enumerate(saved)}
        self._size = _rounded(self._zero + 8 + 4 * len(saved))
        self._load_zero, self._store_zero = load(ZERO, self._zero, SP), store(ZERO, self._zero, SP)
        if observed.has_fence:
            self._load_zero = self._store_zero = fence(BUFFERS)
        self.blocks = [Block([label], [])]

        passed = live_before(entry.steps, flow.live_out[entry]) & set_of(ARGUMENTS)
        scratch = set_of((*ARGUMENTS, *TEMPORARIES))
        stale = EVERY_REGISTER if observed.may_use_any_register else written | named
        self._enter(stale & scratch & ~passed, arguments)
        self._transfer(Instruction("jal", Kind.JUMP, RA), entry.labels[0], None)
        self._leave(written & ~flow.results(entry) & (scratch | set_of(saved)))
        self.blocks.append(Block([f"{label}_end"], []))

    def _add(self, why: str | None, *instructions: Instruction) -> None:
        for place, instruction in enumerate(instructions):
            reasons = (Reason(why),) if why and not place else ()
            self.blocks[-1].steps.append(Step(instruction, self._origin, reasons=reasons))

    def _transfer(self, instruction: Instruction, target: str, then: str | None) -> None:
        step = Step(replace(instruction, symbol=target), self._origin, target)
        self.blocks[-1].steps.append(step)
        self.blocks.append(Block([then] if then else [], []))

    def _enter(self, stale: int, arguments: int) -> None:
        self._add(None, add_immediate(SP, SP, -self._size))
        self._clear_buffers("forget what the caller left in the buffers and registers")
        self._add(None, *map(clear, members(stale)), store(RA, self._zero + 4, SP))
        for register, slot in self._slots.items():
            self._add(None, store(ZERO, slot, SP), store(register, slot, SP), clear(register))
        for offset in range(0, 4 * arguments, 4):
            self._add("pass on an argument", load(_T0, self._size + offset, SP))
            self._add(None, store(ZERO, offset, SP), store(_T0, offset, SP), clear(_T0))
            self._add(None, self._load_zero)
        if self._sets_seeds:
            self._call_for_seeds()
        self._clear_units(on_entry=True)
        if not self._wipe("in") and (self._slots or arguments):
            self._add(None, self._store_zero)

    def _call_for_seeds(self) -> None:
        """The arguments wait in saved registers, which are all free by now."""
        for saved, argument in zip(SAVED, ARGUMENTS, strict=False):
            self._add(None, move(saved, argument), clear(argument))
        label = f"{self._label}_seeds"
        high = Instruction("auipc", Kind.UPPER, RA, symbol=f"%pcrel_hi({SET_SEEDS})")
        why = (Reason("the firmware puts fresh randomness in the seed CSRs"),)
        self.blocks[-1].steps.append(Step(high, self._origin, label=label, reasons=why))
        self._add(None, clear(ZERO))
        low = Instruction("jalr", Kind.JUMP_REGISTER, RA, RA, symbol=f"%pcrel_lo({label})")
        self.blocks[-1].steps.append(Step(low, self._origin, SET_SEEDS))
        self.blocks.append(Block([], []))
        self._clear_buffers("forget what that has left")
        self._add(None, *map(clear, (*TEMPORARIES, *ARGUMENTS)))
        for saved, argument in zip(SAVED, ARGUMENTS, strict=False):
            self._add(None, move(argument, saved), clear(saved))

    def _leave(self, written: int) -> None:
        self._clear_buffers("leave no share in the buffers and registers")
        self._add(None, *map(clear, members(written)))
        self._clear_units()
        self._wipe("out")
        for offset in range(0, self._zero, 4):
            self._add(None, store(ZERO, offset, SP))
        for register, slot in self._slots.items():
            self._add(None, load(register, slot, SP), self._load_zero)
            self._add(None, store(ZERO, slot, SP))
        self._add(None, load(RA, self._zero + 4, SP), add_immediate(SP, SP, self._size), _RETURN)

    def _clear_buffers(self, why: str) -> None:
        if self._observed.has_fence:
            self._add(why, fence(EVERYTHING))
        else:
            self._add(why, self._store_zero, self._load_zero)

    def _clear_units(self, *, on_entry: bool = False) -> None:
        if self._observed.has_fence:  # which has taken them with the buffers
            return
        always = on_entry and self._observed.shows_units
        names = {instruction.mnemonic for instruction in self._code}
        divides = always or bool(names & set(DIVISIONS))
        multiplies = always or any(instruction.uses_multiplier for instruction in self._code)
        if divides:
            self._add("clear the divider", CLEAR_DIVIDER)
        if multiplies and (self._observed.has_separate_units or not divides):
            self._add("clear the multiplier", CLEAR_MULTIPLIER)
        if self._observed.misaligned_loads or (on_entry and self._observed.shows_misaligned_load):
            self._add("clear what a misaligned load keeps", *clear_misaligned_load())

    def _wipe(self, name: str) -> bool:
        """sp comes down first, so that nothing is written below it."""
        if not self._used:
            return False
        depth, why = _rounded(-min(self._used)), "wipe the function's stack"
        if len(self._used) <= _MOST_UNROLLED_WORDS and depth < 2048:
            zeros = (store(ZERO, depth + word, SP) for word in sorted(self._used))
            self._add(why, add_immediate(SP, SP, -depth), *zeros, add_immediate(SP, SP, depth))
            return True
        upper = depth + 0x800 >> 12
        self._add(why, move(_T1, SP), Instruction("lui", Kind.UPPER, _T0, immediate=upper))
        self._add(None, add_immediate(_T0, _T0, depth - (upper << 12)))
        self._add(None, Instruction("sub", Kind.REGISTER, SP, SP, _T0), move(_T0, SP))
        loop = f"{self._label}_{name}"
        self.blocks.append(Block([loop], []))
        self._add(None, *(store(ZERO, offset, _T0) for offset in range(0, QUIET_STEP, 4)))
        self._add(None, add_immediate(_T0, _T0, QUIET_STEP))
        self._transfer(Instruction("bne", Kind.BRANCH, ZERO, _T0, _T1), loop, None)
        self._add(None, move(SP, _T1))
        return True


def _rounded(size: int) -> int:
    return -(-size // QUIET_STEP) * QUIET_STEP
