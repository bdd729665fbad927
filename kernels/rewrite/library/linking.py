"""Assembles a library, and finds where the linker put each of its steps."""

from dataclasses import dataclass, replace
from pathlib import Path

from leaklab.kernels.compile.compiler import assemble, kept, link
from leaklab.kernels.compile.elf import read_elf
from leaklab.kernels.compile.image import Image
from leaklab.kernels.compile.layout import lay_out
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.rewrite.library.assembly import assembly_of
from leaklab.kernels.rewrite.library.flow import Flow
from leaklab.kernels.rewrite.library.original import Original
from leaklab.kernels.rewrite.library.program import Data, Library, Step

_STEP, _VARIABLES = "leaklab_step_", "leaklab_variables_"


@dataclass(frozen=True)
class Linked:
    image: Image
    steps: dict[int, Step]
    """By address."""
    symbols: dict[str, int]

    def variables(self, section: int) -> int:
        return self.symbols[f"{_VARIABLES}{section}"]


class Assembled:
    """The labels that it adds change no byte of the code."""

    def __init__(self, library: Library, flow: Flow, original: Original, folder: Path) -> None:
        self._original, self._folder, self._steps = original, folder, list[Step]()

        self.core = original.core

        def label(step: Step) -> list[str]:
            self._steps.append(step)
            return [f"{_STEP}{len(self._steps) - 1}:"]

        sections = [
            replace(section, items=[Data([f"{_VARIABLES}{number}"], []), *section.items])
            for number, section in enumerate(library.sections)
        ]
        folder.mkdir(exist_ok=True)
        source = folder / "library.s"
        source.write_text(assembly_of(replace(library, sections=sections), flow, label), "utf-8")
        self._object = assemble(source, folder / "library.o")

    def whole(self) -> Linked:
        return self._found(self._original.link_whole([self._object], self._folder))

    def link(self, kernel: Kernel, *caller: Path) -> Linked:
        """As `check` would link it."""
        core, layout = self._original.core, lay_out(kernel)
        objects = [self._object, *self._original.outside, *caller]
        elf = kept(link(kernel, layout, core, objects, self._folder))
        return self._found(Image(kernel, layout, core, elf))

    def _found(self, image: Image) -> Linked:
        symbols = read_elf(image.elf).symbols
        numbered = ((symbols.get(f"{_STEP}{n}"), step) for n, step in enumerate(self._steps))
        return Linked(image, {at: step for at, step in numbered if at is not None}, symbols)
