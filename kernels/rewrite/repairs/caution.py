"""Turns what a judge has found into more caution at those instructions, one degree at a time."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import replace
from typing import NamedTuple

from leaklab.kernels.rewrite.library.program import NOP, Library, Reason, Step
from leaklab.kernels.rewrite.repairs import forms
from leaklab.kernels.rewrite.repairs.hazards import Hazard

_APART, _ISOLATED, _UNNAMED, _SWAPPED, _BLIND = range(5)

BLIND = "blind"
"""Among what a step is suspect of: its block is protected as if no case had run it."""


class LeakSite(NamedTuple):
    """By the addresses of instructions as written."""

    hazard: Hazard
    origin: int
    earlier: int | None = None
    """For the wires: the instruction before it."""
    is_within_one: bool = False
    """The wires leak in one of the two by itself."""
    is_certain: bool = False
    """It is a leak, and not just undecided."""
    turn: int | None = None
    """How often the instruction had run by then, this time included."""


def suspect(library: Library, origins: Container[int], hazards: frozenset[Hazard]) -> None:
    for block in library.blocks():
        block.steps = [
            replace(step, suspect=step.suspect | hazards) if step.origin in origins else step
            for step in block.steps
        ]


class Caution:
    def __init__(self) -> None:
        self._degrees = Counter[tuple[Hazard, int, int | None]]()

    def raise_for(self, findings: Iterable[LeakSite], library: Library) -> bool:
        """False if every one is at its highest degree."""
        wanted: dict[int, list[tuple[LeakSite, int]]] = {}
        for finding in {
            finding[:3]: finding for finding in sorted(findings, key=lambda f: f[3])
        }.values():
            is_wire = finding.hazard is Hazard.WIRES
            # What the emulator has missed once, it would miss again between other neighbours.
            least = _ISOLATED if is_wire and finding.is_certain else _APART
            degree = max(self._degrees[finding[:3]], _UNNAMED if finding.is_within_one else least)
            if not is_wire and degree > _APART:
                degree = max(degree, _BLIND)
            if degree > (_BLIND if finding.is_certain else _SWAPPED):
                continue
            self._degrees[finding[:3]] = degree + 1
            wanted.setdefault(finding.origin, []).append((finding, degree))
            if degree >= _UNNAMED and finding.earlier is not None:
                wanted.setdefault(finding.earlier, []).append((finding, degree))
        for block in library.blocks():
            for place, step in enumerate(block.steps):
                for finding, degree in wanted.get(step.origin, ()):
                    block.steps[place] = _raised(block.steps[place], finding, degree)
        return bool(wanted)


def _raised(step: Step, finding: LeakSite, degree: int) -> Step:
    if degree == _BLIND:  # it happens in a turn of a loop that the emulator does not look at
        return replace(step, suspect=step.suspect | {BLIND})
    if finding.hazard is Hazard.WIRES and degree == _APART and finding.earlier is not None:
        return replace(step, not_after=step.not_after | {finding.earlier})
    if degree == _ISOLATED and step.instruction != NOP:
        return replace(step, follows_nop=True)
    hazard = {_UNNAMED: Hazard.NAMED, _SWAPPED: Hazard.OPERANDS}.get(degree, finding.hazard)
    other = forms.swapped(step.instruction)
    if hazard is Hazard.OPERANDS and hazard not in step.suspect and other:
        step = step.changed(other, Reason(f"prevents: {hazard}"))
    return replace(step, suspect=step.suspect | {hazard})
