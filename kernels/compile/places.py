"""Describes instructions for a reader: their line, its text, and their disassembly."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leaklab._results.details import CodeMap
from leaklab._results.diagnostics import Place, StackFrame
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.call_stacks import Callers
from leaklab.kernels.manifest.catalogue import is_built_in

_MAX_SOURCE_BYTES = 1 << 26
_MAX_LINE = 200
_NEIGHBOURS = 3


class _Sources:
    def __init__(self, image: Image) -> None:
        self._folder = image.kernel.folder if is_built_in(image.kernel) else Path()
        self._files: dict[str, list[str]] = {}

    def around(self, source: str, reach: int) -> dict[str, str]:
        """The lines within reach of `file:line`, as far as they can be read."""
        file, _, line = source.rpartition(":")
        if file not in self._files:
            self._files[file] = self._read(self._folder / file)
        lines, middle = self._files[file], int(line)
        numbers = range(max(1, middle - reach), min(len(lines), middle + reach) + 1)
        texts = {number: lines[number - 1].expandtabs().rstrip() for number in numbers}
        return {f"{file}:{number}": text for number, text in texts.items() if middle}

    def digests(self) -> dict[str, str]:
        return {
            file: hashlib.sha256("\n".join(lines).encode()).hexdigest()
            for file, lines in self._files.items()
            if lines
        }

    @staticmethod
    def _read(path: Path) -> list[str]:
        try:
            if path.is_file() and path.stat().st_size <= _MAX_SOURCE_BYTES:
                return path.read_text("utf-8-sig", "replace").removesuffix("\n").split("\n")
        except OSError:
            pass
        return []


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text[:_MAX_LINE]))


def places_of(image: Image, pcs: Iterable[int]) -> dict[int, Place]:
    return {pc: place for (pc, _), place in places_in(image, ((pc, ()) for pc in pcs)).items()}


def places_in(
    image: Image, calls: Iterable[tuple[int, Callers]]
) -> dict[tuple[int, Callers], Place]:
    """Of instructions with their callers. Each is at the innermost line that the user wrote."""
    calls, sources = list(calls), _Sources(image)
    found = image.locate({at for pc, callers in calls for at in (pc, *callers)})
    places = {}
    for pc, callers in calls:
        chain = [found[at] for at in (pc, *callers)]
        source = next((link for link in chain if link.is_own), found[pc]).source
        stack = tuple(
            StackFrame(pc=link.pc, source=frame.line, function=frame.function)
            for link in chain
            for frame in link.frames
        )
        places[pc, callers] = Place(
            pc=pc,
            source=source,
            source_text=_printable("".join(sources.around(source, 0).values()).strip()),
            instruction=str(found[pc].instruction or ""),
            stack=stack if len(stack) > 1 else (),
        )
    return places


def code_map(image: Image, pcs: NDArray[np.uint32], own_calls: NDArray[np.int64]) -> CodeMap:
    """For each sample: its instruction, and the user's call if that is in a library."""
    distinct, steps = np.unique(
        pcs.astype(np.uint64) << 32 | own_calls.astype(np.uint64), return_inverse=True
    )
    pairs = [divmod(key, 1 << 32) for key in distinct.tolist()]
    found, sources = image.locate({at for pair in pairs for at in pair}), _Sources(image)
    shown = [found[call or pc].source for pc, call in pairs]
    lines: dict[str, str] = {}
    for source in dict.fromkeys(shown):
        lines |= sources.around(source, _NEIGHBOURS)
    return CodeMap(
        steps=steps.astype(np.int32),
        pcs=tuple(pc for pc, _ in pairs),
        instructions=tuple(str(found[pc].instruction or "") for pc, _ in pairs),
        sources=tuple(shown),
        functions=tuple(found[pc].function for pc, _ in pairs),
        lines={source: _printable(text) for source, text in lines.items()},
        digests=sources.digests(),
    )
