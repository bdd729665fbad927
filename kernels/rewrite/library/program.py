"""A library as blocks of instructions that can be moved, replaced and added to."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from leaklab.kernels.isa.instructions import ZERO, Instruction, Kind

TRANSFERS = (Kind.BRANCH, Kind.JUMP, Kind.JUMP_REGISTER)


class Reason(NamedTuple):
    text: str
    earlier: int | None = None
    """The instruction as written that made the value which would have been met."""


@dataclass(frozen=True, eq=False)
class Step:
    instruction: Instruction
    origin: int
    """The address of the instruction as written that it stands for, or serves."""
    target: str | None = None
    """The label or symbol that a direct branch, jump or call goes to."""
    label: str | None = None
    """What the other half of an `auipc` refers to it by."""
    reasons: tuple[Reason, ...] = ()
    """Why it is not as written."""
    suspect: frozenset[str] = frozenset()
    """The signals on which its values are kept from every share, related or not."""
    not_after: frozenset[int] = frozenset()
    """The instructions as written that it must not directly follow."""
    follows_nop: bool = False
    """Whatever the emulator has seen on the wires."""
    is_public: bool = False
    """A store to a named variable, through which no case has put a share."""

    def adding(self, instruction: Instruction, reason: Reason | None = None) -> "Step":
        """A new step that serves this one."""
        reasons = (reason,) if reason else ()
        return Step(instruction, self.origin, reasons=reasons, suspect=self.suspect)

    def changed(self, instruction: Instruction, reason: Reason | None = None) -> "Step":
        new = (reason,) if reason and reason not in self.reasons else ()
        return replace(self, instruction=instruction, reasons=self.reasons + new)


@dataclass(eq=False)
class Block:
    """Entered only at its start. Only its last step may be a branch, jump or call."""

    labels: list[str]
    steps: list[Step]
    alignment: int = 1

    @property
    def transfer(self) -> Step | None:
        last = self.steps[-1] if self.steps else None
        return last if last and last.instruction.kind in TRANSFERS else None


@dataclass(eq=False)
class Data:
    labels: list[str]
    lines: list[str]


@dataclass(eq=False)
class Section:
    name: str
    attributes: str
    """As `.section` takes them."""
    alignment: int
    items: list[Block | Data]
    variables: range = range(0)
    """Its addresses as written, if it is writable data."""


@dataclass(eq=False)
class Definition:
    """A symbol that stands at a label."""

    name: str
    label: str
    binding: int
    type: int
    visibility: int = 0
    end: str | None = None
    """The label up to which its size reaches."""
    size: int = 0
    """If it has no such label."""


@dataclass
class Library:
    sections: list[Section] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)
    """Directives for symbols that have no label: common, absolute and weak external ones."""
    address_taken: set[str] = field(default_factory=set)
    """Labels in the code that an indirect jump or call may reach."""
    markers: set[str] = field(default_factory=set)
    """Symbols that a manifest starts or stops its test at, and nothing calls."""
    has_eh_frame: bool = False
    compresses: bool = True
    """Whether its core has the short forms of instructions."""

    def blocks(self) -> Iterator[Block]:
        for section in self.sections:
            yield from (item for item in section.items if isinstance(item, Block))

    def section_of(self, block: Block) -> Section:
        return next(section for section in self.sections if block in section.items)

    def insert(self, new: Block, *, before: Block) -> None:
        items = self.section_of(before).items
        items.insert(items.index(before), new)


def clear(register: int) -> Instruction:
    return add_immediate(register, ZERO, 0)


def add_immediate(destination: int, source: int, immediate: int) -> Instruction:
    return Instruction("addi", Kind.IMMEDIATE, destination, source, immediate=immediate)


def move(destination: int, source: int) -> Instruction:
    """As `c.mv` expands."""
    return Instruction("add", Kind.REGISTER, destination, ZERO, source)


def load(destination: int, offset: int, base: int) -> Instruction:
    return Instruction("lw", Kind.LOAD, destination, base, immediate=offset)


def store(source: int, offset: int, base: int) -> Instruction:
    return Instruction("sw", Kind.STORE, ZERO, base, source, offset)


NOP = clear(ZERO)
