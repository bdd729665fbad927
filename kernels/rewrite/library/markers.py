"""Keeps among the tested cycles what the compiler had moved out from between the markers."""

from collections.abc import Container

from leaklab.kernels.rewrite.library import objects
from leaklab.kernels.rewrite.library.program import Block, Data, Definition, Library


def mark_moved(library: Library, moved: Container[int]) -> None:
    """Assembly has no lines to tell such code by, so each run of it gets markers of its own."""
    for section in library.sections:
        items: list[Block | Data] = []
        is_open = False
        for item in section.items:
            if isinstance(item, Data):
                items.append(item)
                continue
            items.append(part := Block(item.labels, [], item.alignment))
            for step in item.steps:
                if (step.origin in moved) != is_open:
                    is_open = not is_open
                    if part.steps:
                        items.append(part := Block([], []))
                    name = (
                        f"leaklab_{'start' if is_open else 'stop'}_moved{len(library.definitions)}"
                    )
                    part.labels.append(f".L{name}")
                    library.definitions.append(
                        Definition(name, f".L{name}", objects.LOCAL, objects.NO_TYPE)
                    )
                part.steps.append(step)
        section.items = items
