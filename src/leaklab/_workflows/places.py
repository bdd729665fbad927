"""Describes instructions for a reader: their line, its text, and their disassembly."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from leaklab._results.diagnostics import Place
from leaklab.kernels.catalogue import is_built_in
from leaklab.kernels.image import Image

_MAX_SOURCE_BYTES = 1 << 26
_MAX_LINE = 200


def places_of(image: Image, pcs: Iterable[int]) -> dict[int, Place]:
    folder = image.kernel.folder if is_built_in(image.kernel) else Path()

    @cache
    def lines_of(file: str) -> list[str]:
        path = folder / file
        try:
            if path.is_file() and path.stat().st_size <= _MAX_SOURCE_BYTES:
                return path.read_text("utf-8-sig", "replace").split("\n")
        except OSError:
            pass
        return []

    def text_of(source: str) -> str:
        file, _, line = source.rpartition(":")
        text = "".join(lines_of(file)[int(line) - 1 : int(line)]).expandtabs().strip()
        return "".join(filter(str.isprintable, text[:_MAX_LINE]))

    return {
        pc: Place(
            pc=pc,
            source=found.source,
            source_text=text_of(found.source),
            instruction=str(found.instruction or ""),
        )
        for pc, found in image.locate(pcs).items()
    }
