"""Which source lines stand between a start and a stop marker."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from elftools.elf.elffile import ELFFile

from leaklab.kernels.compile.image import Image
from leaklab.kernels.compile.source_lines import Frame

_SECTION = ".leaklab.markers"


class Line(NamedTuple):
    file: str
    """Without its folder, which the preprocessor and the debug information spell differently."""
    number: int

    @staticmethod
    def of(frame: Frame) -> "Line":
        file, _, number = frame.line.rpartition(":")
        return Line(PurePath(file).name, int(number))


class Marker(NamedTuple):
    line: Line
    closes: bool


def markers_in_c(image: Image) -> set[Marker]:
    return {*_recorded(image.elf), *_labelled(image)}


class MarkedLines:
    """A function that leaves a stretch open, or closes one, is itself a marker to its callers."""

    def __init__(self, elf: Path, markers: set[Marker], calls: Iterable[tuple[Line, str]]) -> None:
        """`calls` are those that were not inlined, each with the name of its function."""
        self._functions, inlined = _functions_and_inlined_calls(elf)
        self._starts = sorted(self._functions)
        callers = defaultdict(set)
        for line, name in (*calls, *inlined):
            callers[name].add(line)
        while True:
            self._stretches = self._paired(markers)
            passed_up = {
                Marker(line, closes=last != math.inf)
                for function, stretches in self._stretches.items()
                for first, last in stretches
                if not first or last == math.inf
                for line in callers[self._functions.get(function, "")]
            }
            if passed_up <= markers:
                break
            markers = markers | passed_up

    def hold(self, frames: Iterable[Frame]) -> bool:
        """Of an instruction's inlined calls, the innermost function with markers decides."""
        for line in map(Line.of, frames):
            if stretches := self._stretches.get(self._function_of(line)):
                return any(first <= line.number <= last for first, last in stretches)
        return False

    def knows(self, marker: Marker) -> bool:
        """Whether there is debug information for its file."""
        return self._function_of(marker.line) in self._functions

    def _function_of(self, line: Line) -> Line:
        """As its first line."""
        before = self._starts[: bisect_right(self._starts, line)]
        return before[-1] if before and before[-1].file == line.file else Line(line.file, 0)

    def _paired(self, markers: set[Marker]) -> dict[Line, list[tuple[int, float]]]:
        """An early return has a stop of its own, so a start runs to the last before the next."""
        stretches: dict[Line, list[tuple[int, float]]] = defaultdict(list)
        for line, closes in sorted(markers):
            own = stretches[self._function_of(line)]
            if closes:
                own.append((own.pop()[0] if own else 0, line.number))
            elif not own or own[-1][1] != math.inf:
                own.append((line.number, math.inf))
        return stretches


def _recorded(elf: Path) -> Iterator[Marker]:
    """What the macros of leaklab.h have left."""
    with elf.open("rb") as file:
        section = ELFFile(file).get_section_by_name(_SECTION)
        text = section.data().decode("utf-8", "replace") if section else ""
    for kind, number, name in re.findall(r"(start|stop) (\d+) ([^\0]*)\0", text):
        yield Marker(Line(PurePath(name).name, int(number)), kind == "stop")


def _labelled(image: Image) -> Iterator[Marker]:
    """The manifest's own labels, where inline assembly defines them."""
    kernel = image.kernel
    for source in (name for name in kernel.sources if name.endswith(".c") and kernel.markers):
        lines = (kernel.folder / source).read_text("utf-8", "replace").split("\n")
        for label, opens in kernel.markers.items():
            for number, line in enumerate(lines, start=1):
                if re.search(rf'"[^"]*(\b|\\n){label}:', line):
                    yield Marker(Line(PurePath(source).name, number), not opens)


def _functions_and_inlined_calls(elf: Path) -> tuple[dict[Line, str], list[tuple[Line, str]]]:
    """A function that only holds a marker has no instruction, so addr2line cannot find it."""
    functions, calls = {}, []
    with elf.open("rb") as file:
        debug = ELFFile(file).get_dwarf_info(relocate_dwarf_sections=False)
        for unit in debug.iter_CUs() if debug.has_debug_info else ():
            table: Any = debug.line_program_for_CU(unit)
            names = (
                [PurePath(_text(entry.name)).name for entry in table["file_entry"]] if table else []
            )
            files = dict(enumerate(names, start=int(unit["version"] < 5)))
            for entry in unit.iter_DIEs():
                if entry.tag == "DW_TAG_subprogram" and "DW_AT_declaration" not in entry.attributes:
                    if line := _line(entry, files, "decl"):
                        functions[line] = _name(entry)
                elif entry.tag == "DW_TAG_inlined_subroutine" and (
                    line := _line(entry, files, "call")
                ):
                    calls.append((line, _name(entry)))
    return functions, calls


def _line(entry: Any, files: dict[int, str], kind: str) -> Line | None:
    file, number = (entry.attributes.get(f"DW_AT_{kind}_{part}") for part in ("file", "line"))
    return Line(files.get(file.value, ""), number.value) if file and number else None


def _name(entry: Any) -> str:
    while "DW_AT_abstract_origin" in entry.attributes:
        entry = entry.get_DIE_from_attribute("DW_AT_abstract_origin")
    name = entry.attributes.get("DW_AT_name")
    return _text(name.value) if name else ""


def _text(name: bytes) -> str:
    return name.decode("utf-8", "replace")
