"""Describes instructions for a reader: their line, its text, and their disassembly."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leaklab._results.details import CodeMap
from leaklab._results.diagnostics import Place
from leaklab.kernels.compile.image import Image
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
    sources = _Sources(image)
    return {
        pc: Place(
            pc=pc,
            source=found.source,
            source_text=_printable("".join(sources.around(found.source, 0).values()).strip()),
            instruction=str(found.instruction or ""),
        )
        for pc, found in image.locate(pcs).items()
    }


def code_map(image: Image, pcs: NDArray[np.uint32]) -> CodeMap:
    """`pcs` has the instruction of each sample."""
    distinct, steps = np.unique(pcs, return_inverse=True)
    found, sources = image.locate(distinct.tolist()).values(), _Sources(image)
    lines: dict[str, str] = {}
    for source in dict.fromkeys(location.source for location in found):
        lines |= sources.around(source, _NEIGHBOURS)
    return CodeMap(
        steps=steps.astype(np.int32),
        pcs=tuple(location.pc for location in found),
        instructions=tuple(str(location.instruction or "") for location in found),
        sources=tuple(location.source for location in found),
        functions=tuple(location.function for location in found),
        lines={source: _printable(text) for source, text in lines.items()},
    )
