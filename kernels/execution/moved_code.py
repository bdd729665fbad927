"""Finds the work on shares that a compiler has moved out from between the markers."""

from collections.abc import Iterator, Mapping, Set
from itertools import pairwise

from leaklab._errors import InputError
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.kernels.compile.marked_lines import Line, MarkedLines, markers_in_c
from leaklab.kernels.compile.source_lines import Frame, inlined_frames
from leaklab.kernels.execution.unreached import code_of
from leaklab.kernels.isa.instructions import SP, Instruction, Kind


def moved_out(
    image: Image, triggered: Timeline, handling: Set[int], *, has_other_paths: bool = False
) -> set[int]:
    """Those instructions whose lines stand between markers, but which never run there.

    `handling` are the instructions that handle a share or mask. A call counts as one, and so does
    whatever only other paths may run.
    """
    written = image.plain or image
    if not image.has_markers or not (markers := markers_in_c(written)):
        return set()
    executed = {pc for pc in triggered.executed if pc in image.text}
    elsewhere = set(code_of(image)) - executed if has_other_paths else set()
    origins = {pc: image.as_written(pc) for pc in executed | elsewhere}
    frames = inlined_frames(written.elf, sorted(set(origins.values())))
    marked = MarkedLines(written.elf, markers, _calls(image, triggered, origins, frames))
    inside = set(triggered.pc[image.marked_cycles(triggered)].tolist())
    suspects = {
        origin
        for pc, origin in origins.items()
        if pc not in inside
        and _can_move(instruction := written.instruction(origin))
        and (pc in handling or pc in elsewhere or instruction.is_call)
    }
    unknown = [marker.line.file for marker in markers if not marked.knows(marker)]
    if unknown and not all(frames[origin] for origin in suspects):
        raise InputError(
            f"{min(unknown)} has markers and no line information, so nothing shows whether the "
            "compiler moved work on shares past them. Compile it with -g."
        )
    moved = {origin for origin in suspects if marked.hold(frames[origin])}
    return {pc for pc, origin in origins.items() if origin in moved}


def _calls(
    image: Image, triggered: Timeline, origins: Mapping[int, int], frames: Mapping[int, list[Frame]]
) -> Iterator[tuple[Line, str]]:
    for pc, target in set(pairwise(triggered.pc[triggered.retires].tolist())):
        if pc in origins and target in origins and image.instruction(pc).is_call:
            caller, callee = frames[origins[pc]], frames[origins[target]]
            if caller and callee:
                yield Line.of(caller[0]), callee[-1].function


def _can_move(instruction: Instruction) -> bool:
    """A marker holds accesses in place, but for those to locals."""
    if instruction.kind in (Kind.LOAD, Kind.STORE):
        return instruction.rs1 == SP
    return instruction.kind in (Kind.REGISTER, Kind.IMMEDIATE) or instruction.is_call
