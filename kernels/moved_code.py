"""Finds the work on shares that a compiler has moved out from between the markers."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from pathlib import Path, PurePath
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from leaklab.core.timeline import Timeline
from leaklab.kernels.image import Image
from leaklab.kernels.isa import RA, SP, Instruction, Kind
from leaklab.kernels.source_lines import Frame, inlined_frames

_SECTION = ".leaklab.markers"


class _Marker(NamedTuple):
    file: str
    """Without its folder, which the preprocessor and the debug information spell differently."""
    line: int
    opens: bool


def moved_out(image: Image, window: Timeline, handling: Set[int]) -> set[int]:
    """Those instructions whose lines stand between markers, but which never run there.

    `handling` are the instructions that handle a share or mask. A call counts as one.
    """
    if not image.has_markers:
        return set()
    written = image.plain or image
    inside = set(window.pc[image.marked_cycles(window)].tolist())
    executed = [pc for pc in window.executed if pc in image.text]
    origins = {pc: image.as_written(pc) for pc in executed}
    frames = inlined_frames(written.elf, sorted(set(origins.values())))
    marked = _between(sorted({*_recorded(written.elf), *_labelled(written)}), frames)
    moved = {
        origin
        for pc, origin in origins.items()
        if origin in marked
        and pc not in inside
        and _can_move(instruction := written.instruction(origin))
        and (pc in handling or _is_call(instruction))
    }
    return {pc for pc, origin in origins.items() if origin in moved}


def _is_call(instruction: Instruction) -> bool:
    return instruction.kind in (Kind.JUMP, Kind.JUMP_REGISTER) and instruction.rd == RA


def _can_move(instruction: Instruction) -> bool:
    """A marker holds accesses in place, but for those to locals."""
    if instruction.kind in (Kind.LOAD, Kind.STORE):
        return instruction.rs1 == SP
    return instruction.kind in (Kind.REGISTER, Kind.IMMEDIATE) or _is_call(instruction)


def _recorded(elf: Path) -> Iterator[_Marker]:
    """What the macros of leaklab.h have left."""
    with elf.open("rb") as file:
        section = ELFFile(file).get_section_by_name(_SECTION)
        text = section.data().decode("utf-8", "replace") if section else ""
    for kind, line, name in re.findall(r"(start|stop) (\d+) ([^\0]*)\0", text):
        yield _Marker(PurePath(name).name, int(line), kind == "start")


def _labelled(image: Image) -> Iterator[_Marker]:
    """The manifest's own labels, where inline assembly defines them."""
    kernel = image.kernel
    for source in (name for name in kernel.sources if name.endswith(".c") and kernel.markers):
        lines = (kernel.folder / source).read_text("utf-8", "replace").split("\n")
        for label, opens in kernel.markers.items():
            for number, line in enumerate(lines, start=1):
                if re.search(rf'"[^"]*(\b|\\n){label}:', line):
                    yield _Marker(PurePath(source).name, number, opens)


def _between(markers: list[_Marker], frames: Mapping[int, list[Frame]]) -> set[int]:
    by_file = defaultdict(list)
    for address, chain in frames.items():
        for frame in chain:
            file, _, line = frame.line.rpartition(":")
            by_file[PurePath(file).name].append((int(line), frame.function, address))
    found = set()
    for file, first, last in _stretches(markers):
        rows = sorted(row for row in by_file[file] if first <= row[0] <= last)
        # A stretch with one end open stops with its function.
        function = rows[0 if first else -1][1] if rows else None
        found |= {address for _, owner, address in rows if owner == function}
    return found


def _stretches(markers: list[_Marker]) -> Iterator[tuple[str, int, float]]:
    """A file, and the first and last line between two of its markers, which come in order."""
    for before, marker, after in zip([None, *markers], markers, [*markers[1:], None], strict=False):
        if marker.opens:
            is_closed = after is not None and after.file == marker.file
            yield marker.file, marker.line, after.line if after and is_closed else math.inf
        elif before is None or before.file != marker.file:
            yield marker.file, 0, marker.line
