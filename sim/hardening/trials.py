"""The images on which a library is judged: its cases, and two calls."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from leaklab.kernels.compile.layout import lay_out
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.rewrite.library.linking import Assembled, Linked
from leaklab.kernels.rewrite.library.second_call import assemble_caller, called_twice


@dataclass(frozen=True)
class Trial:
    kernel: Kernel
    is_twice: bool = False
    """Another trial runs nearly the same, so this one can wait until that has passed."""
    soils: bool = False
    """The caller leaves shares everywhere. An entry in `support` has no guard against that."""
    clears_outputs: bool = False
    """For code that leaves part of an output as it was, or adds to it."""
    spoilt: frozenset[str] = frozenset()
    """The inputs that the first call leaves unusable."""

    @property
    def name(self) -> str:
        return f"{self.kernel.name}{', called twice' if self.is_twice else ''}"

    def link(self, library: Assembled, folder: Path) -> Linked:
        kernel, caller = self.kernel, []
        if self.is_twice:
            keeps_state = bool(library.link(kernel).image.writable)
            kernel = called_twice(kernel, self.spoilt, keeps_state=keeps_state)
            write = partial(
                assemble_caller,
                self.kernel.entry,
                folder=folder,
                isa=library.core.isa,
                soils=self.soils,
                clears_outputs=self.clears_outputs,
            )
            caller.append(write(lay_out(kernel)))
            if kernel.in_variables:  # only a link tells where they are
                caller = [write(library.link(kernel, *caller).image.layout)]
        return library.link(replace(kernel, name=self.name), *caller)


def trials_of(cases: Sequence[Kernel], exported: Collection[str]) -> Iterator[Trial]:
    entries = set()
    for case in cases:
        yield Trial(case)
        if case.entry not in entries:
            entries.add(case.entry)
            yield Trial(case, is_twice=True, soils=case.entry in exported)
