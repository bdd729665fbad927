"""Where control can go in a library, on any path, and which registers are still needed there."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import pairwise

from leaklab.kernels.declassifying.markers import marker_of
from leaklab.kernels.isa.instructions import GP, RA, SP, TP, ZERO, Instruction, Kind
from leaklab.kernels.rewrite.library import objects
from leaklab.kernels.rewrite.library.program import Block, Library, Step
from leaklab.kernels.rewrite.library.signatures import ARGUMENT_REGISTERS, Signature

A0 = 10
ARGUMENTS = tuple(range(A0, A0 + ARGUMENT_REGISTERS))
TEMPORARIES = (5, 6, 7, 28, 29, 30, 31)
SAVED = (8, 9, *range(18, 28))


def set_of(registers: Iterable[int]) -> int:
    """Sets of registers are bit masks."""
    return sum(1 << register for register in set(registers))


def members(registers: int) -> list[int]:
    return [register for register in range(32) if registers >> register & 1]


RESERVED = set_of((ZERO, SP, GP, TP))
EVERY_REGISTER = (1 << 32) - 1


def reads(instruction: Instruction) -> int:
    # A trap's handler may look at any register, and so may an instruction that is not known.
    if instruction.kind is Kind.OTHER and not instruction.mnemonic.startswith("fence"):
        return EVERY_REGISTER
    return (1 << instruction.rs1 | 1 << instruction.rs2) & ~1


def writes(instruction: Instruction) -> int:
    return 1 << instruction.rd & ~1


def is_call(step: Step) -> bool:
    return step.instruction.is_call


def is_return(step: Step) -> bool:
    jump = step.instruction
    is_indirect = jump.kind is Kind.JUMP_REGISTER and not step.target
    return is_indirect and (jump.rd, jump.rs1) == (ZERO, RA)


class Flow:
    """Holds until blocks are added or their transfers change."""

    def __init__(self, library: Library, signatures: Mapping[str, Signature]) -> None:
        """`signatures` are by label, and by name for what is outside."""
        self._library, self._signatures = library, signatures
        self.blocks = list(library.blocks())
        self.at = {label: block for block in self.blocks for label in block.labels}
        self.following = {
            block: after
            for section in library.sections
            for block, after in pairwise(section.items)
            if isinstance(block, Block) and isinstance(after, Block)
        }
        defined = [symbol for symbol in library.definitions if symbol.label in self.at]
        self.exported = {self.at[symbol.label] for symbol in defined if symbol.binding}
        self.address_taken = {self.at[label] for label in library.address_taken}
        self._functions = {self.at[s.label] for s in defined if s.type == objects.FUNCTION}
        known = self.exported | self._functions | set(filter(None, map(self.callee, self.blocks)))
        self._landings = self._find_landings(known)
        self.successors = {block: self._successors(block) for block in self.blocks}
        """Within a function, where a call goes on after it."""
        inner = {after for block in self._reach(known) for after in self.successors[block]}
        known |= self.address_taken - inner
        self.entries = [block for block in self.blocks if block in known]
        self.bodies = {entry: self._reach([entry]) for entry in self.entries}
        """With the functions that each jumps to."""

    def callee(self, block: Block) -> Block | None:
        last = block.transfer
        return self.at.get(last.target or "") if last and is_call(last) else None

    def leaves(self, block: Block) -> bool:
        """It calls or jumps to code that is not known."""
        last = block.transfer
        if last is None or is_return(last):
            return False
        return last.target not in self.at if last.target else is_call(last)

    def signature(self, entry: Block) -> Signature | None:
        known = (self._signatures[name] for name in entry.labels if name in self._signatures)
        return next(known, None)

    def outside_signature(self, block: Block) -> Signature | None:
        return self._signatures.get(block.steps[-1].target or "")

    def jumps_anywhere(self, block: Block) -> bool:
        last = block.transfer
        return bool(last and not (last.target or is_call(last) or is_return(last)))

    def closure(self, entry: Block) -> list[Block]:
        """All of the library's code that a call may run."""
        found = dict.fromkeys(self.bodies[entry])
        for block in (waiting := list(found)):
            for callee in self.possible_callees(block):
                waiting += [other for other in self.bodies[callee] if other not in found]
                found |= dict.fromkeys(self.bodies[callee])
        return list(found)

    def possible_callees(self, block: Block) -> list[Block]:
        last = block.transfer
        if last and not last.target and not is_return(last):
            return [entry for entry in self.entries if entry in self.address_taken]
        return [callee] if (callee := self.callee(block)) else []

    def _find_landings(self, functions: set[Block]) -> dict[Block, list[Block]]:
        """Where each jump through a register may land, other than at the start of a function."""
        linked = {
            self.following.get(block)
            for block in self.blocks
            if block.transfer and block.transfer.instruction.rd not in (ZERO, RA)
        }
        landings: dict[Block, list[Block]] = {}
        for section in self._library.sections:
            blocks = [item for item in section.items if isinstance(item, Block)]
            inner = [block for block in blocks if block in self.address_taken - functions]
            inner += [block for block in self.blocks if block in linked]
            landings |= {block: inner for block in blocks if self.jumps_anywhere(block)}
        return landings

    def _successors(self, block: Block) -> list[Block]:
        last, after = block.transfer, self.following.get(block)
        goes_on = last is None or is_call(last) or last.instruction.kind is Kind.BRANCH
        # After a call that never returns comes another function.
        if last and is_call(last) and after in self._functions:
            goes_on = False
        found = [after] if after and goes_on else []
        if last and not is_call(last) and last.target in self.at:
            found.append(self.at[last.target or ""])
        return found + self._landings.get(block, [])

    def _reach(self, starts: Iterable[Block]) -> list[Block]:
        found = dict.fromkeys(starts)
        for block in (waiting := list(found)):
            waiting += [after for after in self.successors[block] if after not in found]
            found |= dict.fromkeys(self.successors[block])
        return list(found)

    def owners(self) -> dict[Block, list[Block]]:
        """The functions that each block is part of."""
        owners = defaultdict(list)
        for entry, body in self.bodies.items():
            for block in body:
                owners[block].append(entry)
        return owners

    def results(self, entry: Block) -> int:
        signature = self.signature(entry)
        words = signature.result_words if signature else None
        return set_of(ARGUMENTS[: 2 if words is None else words])

    @cached_property
    def live_out(self) -> dict[Block, int]:
        """After each block's last step. A callee keeps what any of its callers needs."""
        owners, sites = self.owners(), defaultdict(list)
        for block in self.blocks:
            for callee in self.possible_callees(block):
                sites[callee].append(block)
        live_in, live_out = dict.fromkeys(self.blocks, 0), dict.fromkeys(self.blocks, 0)

        marked = defaultdict[Block | None, int](int)
        for symbol in self._library.definitions:
            if marker := marker_of(symbol.name):
                marked[self.at.get(symbol.label)] |= set_of(marker.registers)

        def after_return(block: Block) -> Iterator[int]:
            if not owners[block]:
                yield EVERY_REGISTER
            for entry in owners[block]:
                if entry in self.exported or entry in self.address_taken:
                    yield set_of(SAVED) | self.results(entry)
                for site in sites[entry]:
                    after = self.following.get(site) if is_call(site.steps[-1]) else None
                    yield live_in[after] if after else set_of(SAVED) | set_of(ARGUMENTS[:2])

        def needed_after(block: Block) -> Iterator[int]:
            last, callees = block.transfer, self.possible_callees(block)
            yield from (live_in[callee] for callee in callees)
            if not self.callee(block):
                yield from (live_in[after] for after in self.successors[block])
            if self.leaves(block) or self.jumps_anywhere(block):
                signature = self.outside_signature(block)
                yield set_of(ARGUMENTS[: signature.registers if signature else None]) | 1 << RA
            if last and not is_call(last) and (not last.target or self.leaves(block)):
                yield from after_return(block)
            goes_on = last is None or last.instruction.kind is Kind.BRANCH
            if goes_on and block not in self.following:  # it runs into what the linker puts there
                yield EVERY_REGISTER

        changed = True
        while changed:
            changed = False
            for block in reversed(self.blocks):
                for registers in (RESERVED, *needed_after(block)):
                    live_out[block] |= registers
                before = live_before(block.steps, live_out[block]) | marked[block]
                changed |= before != live_in[block]
                live_in[block] = before
        return live_out


def live_before(steps: list[Step], live: int) -> int:
    for step in reversed(steps):
        live = live & ~writes(step.instruction) | reads(step.instruction)
    return live | RESERVED
